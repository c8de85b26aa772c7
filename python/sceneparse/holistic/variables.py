"""The variables of one photo's CRF (Fidler et al., section 4)."""

import numpy as np

from sceneparse.graph import FactorGraph
from sceneparse.holistic.cues import Cues


class Variables:
    """A factor graph that has the variables of a photo, and as yet no potentials.

    Attributes:
        segments: x, the class of each segment, as a position in `cues.labels`.
        super_segments: y, likewise.
        boxes: b, whether each of `cues.boxes` is an object.
        presence: z, whether each class is in the photo. Entry k is class k + 1: background has none.
        scene: s, the scene type; empty if the model has no types.
        label_of: (classes,) the position of each class in `cues.labels`.
    """

    def __init__(self, cues: Cues) -> None:
        parents, types = cues.evidence.regions.parents, len(cues.scene_types.names)
        self.graph = FactorGraph()
        self.segments = self.graph.add_variables(len(parents), labels=len(cues.labels))
        self.super_segments = self.graph.add_variables(int(parents.max()) + 1, labels=len(cues.labels))
        self.boxes = self.graph.add_variables(len(cues.boxes), labels=2)
        self.presence = self.graph.add_variables(len(cues.seen) - 1, labels=2)
        self.scene = self.graph.add_variables(min(types, 1), labels=max(types, 1))
        self.label_of = np.full(len(cues.seen), -1)
        self.label_of[cues.labels] = np.arange(len(cues.labels))
