"""What is known to be in a photo."""

from dataclasses import dataclass, field

import numpy as np

from sceneparse.scene.objects import Flags, Integers, Objects, Pixels, nearest
from sceneparse.scene.resampling import box_on_grid

VOID = 255


@dataclass(frozen=True, eq=False)
class Truth:
    """A photo's annotations. What was not annotated is None, which is not the same as empty.

    Attributes:
        mask: (height, width) class indices, `VOID` where unlabelled.
        objects: every single object of the vocabulary's classes.
        crowds: boxes in which a detection is neither right nor wrong: crowds and "difficult" objects.
    """

    mask: Pixels | None = None
    objects: Objects | None = None
    crowds: Objects = field(default_factory=Objects)

    def counts(self, names: tuple[str, ...]) -> Integers | None:
        """(classes,) number of objects of each class; from a mask alone, 1 for each class in it."""
        if self.objects is not None:
            labels = [names.index(label) for label in (*self.objects.labels, *self.crowds.labels)]
            return np.bincount(np.array(labels, dtype=np.intp), minlength=len(names))
        if self.mask is not None:
            present: Flags = np.bincount(self.mask.ravel(), minlength=VOID + 1)[: len(names)] > 0
            present[0] = False
            return present.astype(np.intp)
        return None

    def resized(self, shape: tuple[int, int], original: tuple[int, int]) -> "Truth":
        """The mask and boxes of a photo of the `original` (height, width), for a copy of another `shape`."""

        def scaled(objects: Objects) -> Objects:
            return Objects(box_on_grid(objects.xyxy, original, shape), objects.labels)

        return Truth(
            None if self.mask is None else nearest(self.mask, shape),
            None if self.objects is None else scaled(self.objects),
            scaled(self.crowds),
        )
