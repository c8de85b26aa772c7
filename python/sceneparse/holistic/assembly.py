"""Putting a `Scene` together from a CRF's beliefs."""

from collections.abc import Collection, Mapping

import numpy as np

from sceneparse.holistic import checking
from sceneparse.holistic.crf import Beliefs
from sceneparse.holistic.cues import Cues
from sceneparse.holistic.dividing import Candidate, divided
from sceneparse.holistic.grounding import ground
from sceneparse.holistic.painting import PAINTING, Guide, instance_masks, pixel_chances, segment_mask
from sceneparse.scene.objects import Floats, Objects, Pixels, nearest
from sceneparse.scene.scene import GroundedMention, Scene


def paint(
    cues: Cues, beliefs: Beliefs, guide: Guide, weights: Mapping[str, Floats], off: Collection[str] = ()
) -> Pixels:
    """The class mask, at the guide's size."""
    if PAINTING in off:
        return segment_mask(cues, beliefs, guide.shape)
    return cues.labels.astype(np.uint8).take(guide.likeliest(pixel_chances(cues, beliefs, weights)))


def scored_objects(cues: Cues, beliefs: Beliefs, names: tuple[str, ...]) -> tuple[Objects, list[Candidate]]:
    """The boxes under their probabilities, likeliest first, and the same with their classes and shapes."""
    found = sorted(divided(cues, beliefs.boxes.clip(0, 1)), key=lambda one: -one.chance)
    boxes, labels = [one.xyxy for one in found], [names[one.kind] for one in found]
    return Objects(boxes, labels, [one.chance for one in found]), found


def assemble(photo: Pixels, mask: Pixels, cues: Cues, beliefs: Beliefs, names: tuple[str, ...]) -> Scene:
    """The scene, with instance masks and with its mentions grounded and checked."""
    evidence, description = cues.evidence, cues.claims.description
    found, candidates = scored_objects(cues, beliefs, names)
    classes, shapes = [one.kind for one in candidates], [one.shape for one in candidates]
    crops = instance_masks(found, classes, shapes, mask, evidence.shape)
    objects = Objects(found.xyxy, found.labels, found.scores, crops)
    mentions = [
        GroundedMention(
            **vars(mention),
            objects=links,
            doubt=checking.doubt(mention, names.index(mention.label), cues),
            count_doubt=checking.count_doubt(mention, names.index(mention.label), cues),
        )
        for mention, links in zip(
            description.mentions, ground(description, objects, evidence.shape), strict=True
        )
    ]
    return Scene(
        names,
        nearest(mask, evidence.shape),
        objects,
        dict(zip(names[1:], beliefs.presence[1:].tolist(), strict=True)),
        dict(zip(cues.scene_types.names, beliefs.scene.tolist(), strict=True)),
        description.captions,
        tuple(mentions),
        description.relations,
        checking.unmentioned(objects, cues, names),
        photo,
    )
