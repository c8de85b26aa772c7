"""The part of vision that no training changes: features, regions and detections."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from sceneparse.data.cache import Arrays, cached, fingerprint
from sceneparse.scene.evidence import Regions
from sceneparse.scene.objects import Floats, Objects, Pixels
from sceneparse.vision import regions
from sceneparse.vision.backbone import DEFAULT_BACKBONE, Backbone, FeatureMap
from sceneparse.vision.detector import DEFAULT_DETECTOR, Detr

_Fetch = Callable[[str, Callable[[], Arrays]], Arrays]
"""Gives the arrays of a recipe, from a cache or by computing them."""


@dataclass(frozen=True)
class NetworkSettings:
    """The frozen networks, by Hugging Face name or folder. Each sees about its size squared in pixels."""

    backbone: str = DEFAULT_BACKBONE
    backbone_size: int = 448
    detector: str | None = DEFAULT_DETECTOR
    detector_size: int = 692

    def __post_init__(self) -> None:
        for name, size in (("backbone_size", self.backbone_size), ("detector_size", self.detector_size)):
            if not 64 <= size <= 1600:
                raise ValueError(f"{name} is {size}, and must be between 64 and 1600")


@dataclass(frozen=True, eq=False)
class Sight:
    """What the frozen networks make of a photo of `shape`.

    Attributes:
        detections: under the detector's own class names; None if no detector ran.
        scores: a user's own class scores, which take the place of the class head's.
    """

    shape: tuple[int, int]
    features: FeatureMap
    regions: Regions
    detections: Objects | None
    scores: Floats | None = None


@dataclass(frozen=True)
class Networks:
    """The frozen networks. `detector` is None for a model without one."""

    backbone: Backbone
    detector: Detr | None

    @classmethod
    def of(cls, settings: NetworkSettings, device: str | None = None) -> Self:
        """The networks that the settings name."""
        detector = Detr(settings.detector, settings.detector_size, device) if settings.detector else None
        return cls(Backbone(settings.backbone, settings.backbone_size, device), detector)

    def look(self, image: Pixels, *, detect: bool = True) -> Sight:
        """Runs the networks on a photo."""
        return self._look(image.shape, lambda: image, detect, lambda _, compute: compute())

    def recall(self, key: str, shape: tuple[int, ...], image: Callable[[], Pixels], *, detect: bool) -> Sight:
        """As `look`, through the cache: the photo, whose `fingerprint` is `key`, is read only on a miss."""
        return self._look(shape, image, detect, lambda recipe, compute: cached(recipe, key, compute))

    def recall_features(self, key: str, image: Callable[[], Pixels]) -> FeatureMap:
        """The features alone, through the cache."""
        return self._features(image, lambda recipe, compute: cached(recipe, key, compute))

    def own_detections(self, image: Pixels) -> Objects | None:
        """The detector's output as it is usually scored, through the cache."""
        if (detector := self.detector) is None:
            return None
        return detector.best_readings(
            **cached(detector.recipe, fingerprint(image), lambda: detector.queries(image))
        )

    def _features(self, image: Callable[[], Pixels], fetch: _Fetch) -> FeatureMap:
        return fetch(self.backbone.recipe, lambda: {"features": self.backbone(image())})["features"]

    def _look(
        self, shape: tuple[int, ...], image: Callable[[], Pixels], detect: bool, fetch: _Fetch
    ) -> Sight:
        backbone, detector = self.backbone, self.detector
        features = self._features(image, fetch)
        parts = fetch(
            f"{regions.RECIPE} {backbone.recipe}", lambda: vars(regions.find_regions(image(), features))
        )
        detections = None
        if detect and detector:
            detections = detector.candidates(**fetch(detector.recipe, lambda: detector.queries(image())))
        return Sight((shape[0], shape[1]), features, Regions(**parts), detections)
