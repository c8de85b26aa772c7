"""The two stages of training that other machines can take over."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from sceneparse._progress import progress
from sceneparse.graph import Example, Objective
from sceneparse.graph.learning import DataTerm
from sceneparse.graph.options import Counting
from sceneparse.holistic.sight import NetworkSettings
from sceneparse.holistic.training.photos import NO_FOLD, Photo
from sceneparse.vision.threads import side_by_side

_Item = TypeVar("_Item")


def look_at(photo: Photo) -> None:
    """Caches as much of what the networks make of a photo as training will read."""
    if photo.fold != NO_FOLD or not photo.sample.has_mask:
        photo.sight(detect=photo.fold != NO_FOLD or not photo.sample.has_boxes)
    else:
        photo.features()


class Workers:
    """Does both in this process."""

    def look(self, photos: Sequence[Photo], networks: NetworkSettings, device: str | None) -> None:
        """Calls `look_at` on each photo. The settings are those of the photos' networks."""
        list(progress(side_by_side(look_at, photos), "running the networks", len(photos)))

    def objective(
        self, build: Callable[[_Item], Example], items: Sequence[_Item], counting: Counting
    ) -> DataTerm:
        """The data term of the examples that `build` makes of the items."""
        return Objective(map(build, progress(items, "building CRFs")), counting=counting)
