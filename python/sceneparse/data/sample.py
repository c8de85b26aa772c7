"""One photo of a data set."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sceneparse.scene.truth import Truth


@dataclass(frozen=True)
class Sample:
    """A photo and whatever came with it.

    Attributes:
        truth: reads the photo's mask and objects when called, so a large data set takes little memory.
        has_mask, has_boxes: what `truth` will hold.
        seen_by_detector: the photo is from COCO's training split, where detectors score too well.
    """

    image: Path
    captions: tuple[str, ...] = ()
    scene_type: str | None = None
    truth: Callable[[], Truth] = Truth
    has_mask: bool = False
    has_boxes: bool = False
    seen_by_detector: bool = False
