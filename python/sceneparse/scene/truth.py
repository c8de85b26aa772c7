"""What is known to be in a photo."""

from dataclasses import dataclass, field

import numpy as np

from sceneparse.scene.objects import Flags, Objects, Pixels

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

    def counts(self, names: tuple[str, ...]) -> "np.typing.NDArray[np.intp] | None":
        """(classes,) number of objects of each class; from a mask alone, 1 for each class in it."""
        if self.objects is not None:
            labels = [names.index(label) for label in (*self.objects.labels, *self.crowds.labels)]
            return np.bincount(np.array(labels, dtype=np.intp), minlength=len(names))
        if self.mask is not None:
            present: Flags = np.bincount(self.mask.ravel(), minlength=VOID + 1)[: len(names)] > 0
            present[0] = False
            return present.astype(np.intp)
        return None
