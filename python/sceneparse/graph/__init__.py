"""Factor graphs: inference, learning and sampling."""

from sceneparse.graph.diagnostics import Diagnostics as Diagnostics
from sceneparse.graph.diagnostics import diagnose as diagnose
