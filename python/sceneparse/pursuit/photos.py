"""Annotated photos of tables, for training and for scoring."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sceneparse.data.datasets import read_dataset
from sceneparse.data.files import read_json
from sceneparse.data.sample import Sample
from sceneparse.pursuit.world import World
from sceneparse.scene.objects import Flags, Floats, Objects, box_intersection
from sceneparse.scene.vocabulary import Vocabulary

PLATES = Path(__file__).with_name("plates.json")
"""Model-labelled plates in some COCO photos. COCO itself has none."""

_TABLE = "dining table"


@dataclass(frozen=True, eq=False)
class TablePhoto:
    """A photo's annotations, in pixels.

    Attributes:
        tables: with their masks, if the data set has any.
        labelled: (categories,) whether each was looked for in this photo.
    """

    sample: Sample
    objects: Objects
    crowds: Objects
    tables: Objects
    labelled: Flags

    @property
    def is_complete(self) -> bool:
        """Whether it has a table, and every category was looked for."""
        return len(self.tables) > 0 and bool(self.labelled.all())

    def touches_table(self, xyxy: Floats) -> Flags:
        """(n,) whether each box touches the box of some table."""
        return np.asarray(box_intersection(xyxy, self.tables.xyxy).max(1, initial=0) > 0)


def joined(*parts: Objects) -> Objects:
    """The boxes, labels and scores of all the parts."""
    columns = zip(*((part.xyxy, part.labels, part.scores) for part in parts), strict=True)
    xyxy, labels, scores = map(np.concatenate, columns)
    return Objects(xyxy, labels, scores)


def read_photos(sources: Sequence[str | os.PathLike[str]], world: World) -> list[TablePhoto]:
    """The photos with boxes in some data sets, with the shipped plate labels where they apply.

    A category that a data set never names counts as not looked for there, rather than as absent.
    """
    vocabulary = Vocabulary({**{c.name: c.synonyms for c in world.categories}, _TABLE: ()})
    plate = world.vocabulary.find("plate")
    plates = read_json(PLATES)["boxes"] if plate else {}
    photos = []
    for source in sources:
        samples = [sample for sample in read_dataset(source, vocabulary) if sample.has_boxes]
        if not samples:
            raise ValueError(f"{source}: its photos have no boxes")
        found = [
            (truth.objects or Objects(), truth.crowds) for truth in (sample.truth() for sample in samples)
        ]
        named = np.isin(world.names, np.concatenate([objects.labels for objects, _ in found]))
        for sample, (objects, crowds) in zip(samples, found, strict=True):
            ware, labelled = joined(objects[objects.labels != _TABLE]), named.copy()
            if plate and not named[plate - 1] and (boxes := plates.get(sample.image.name)) is not None:
                ware, labelled[plate - 1] = (
                    joined(ware, Objects(boxes, [world.names[plate - 1]] * len(boxes))),
                    True,
                )
            photos.append(
                TablePhoto(
                    sample, ware, crowds[crowds.labels != _TABLE], objects[objects.labels == _TABLE], labelled
                )
            )
    return photos
