"""Equation 1 of Fidler et al.: the holistic CRF of one photo, and its marginals."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Final

import numpy as np

from sceneparse.graph import MarginalResult, sum_product
from sceneparse.holistic.cues import Cues
from sceneparse.holistic.potentials import POTENTIALS
from sceneparse.holistic.variables import Variables
from sceneparse.holistic.weights import Weigher, applying
from sceneparse.scene.objects import Floats

COUNTING: Final = "bethe"


@dataclass(frozen=True, eq=False)
class Beliefs:
    """The marginals of a photo's CRF.

    Attributes:
        segments: (segments, labels), over `cues.labels`.
        boxes: (boxes,) that each of `cues.boxes` is an object.
        presence: (classes,) that each class is in the photo.
        scene: (scene types,).
        run: the solver's result, to warm-start another.
    """

    segments: Floats
    boxes: Floats
    presence: Floats
    scene: Floats
    run: MarginalResult


def build(cues: Cues, weigher: Weigher, off: Collection[str] = ()) -> Variables:
    """The photo's variables with every potential that is not named in `off`."""
    variables, blur = Variables(cues), cues.evidence.blur
    for name, potential in POTENTIALS.items():
        if name not in off:
            potential.add(variables, cues, weigher(name, blur))
    return variables


def infer(cues: Cues, weights: Mapping[str, Floats], off: Collection[str] = ()) -> Beliefs:
    """Builds the CRF and finds its marginals."""
    return solve(build(cues, applying(weights), off))


def solve(variables: Variables, warm_start: Beliefs | None = None) -> Beliefs:
    """Runs belief propagation, from the messages of earlier beliefs on the same factors if there are any."""
    result = sum_product(
        variables.graph,
        counting=COUNTING,
        tolerance=2e-3,
        max_iterations=20,
        threads=1,
        warm_start=warm_start.run if warm_start else None,
    )
    marginals = result.marginals
    return Beliefs(
        marginals[variables.segments],
        marginals[variables.boxes].reshape(-1, 2)[:, 1],
        np.append(1, marginals[variables.presence][:, 1]),
        marginals[variables.scene].ravel(),
        result,
    )
