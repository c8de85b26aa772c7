"""What a user's own networks must look like to take the place of ours."""

from typing import Protocol

from sceneparse.scene.objects import Floats, Objects, Pixels


class Segmenter(Protocol):
    """Gives class scores for a (height, width, 3) RGB photo."""

    def __call__(self, image: Pixels, /) -> Floats:
        """(rows, columns, classes) probabilities in the model's class order, on any even grid."""


class Detector(Protocol):
    """Gives candidate boxes for a (height, width, 3) RGB photo."""

    def __call__(self, image: Pixels, /) -> Objects:
        """Boxes in pixels with their probabilities. Labels that the model does not know are ignored."""
