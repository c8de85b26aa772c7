"""The report that ends training: held-back scores, weak classes, and the photos to label next."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import entr

from sceneparse._progress import progress
from sceneparse.holistic.crf import infer
from sceneparse.holistic.cues import Cues
from sceneparse.holistic.model import Model
from sceneparse.holistic.painting import pixel_chances
from sceneparse.holistic.training.classifiers import Case
from sceneparse.holistic.training.photos import Photo
from sceneparse.scene.objects import Floats
from sceneparse.scene.scores import class_iou, overlap_counts

_WEAKEST, _SUGGESTED, _LOOKED_AT = 5, 10, 300


def summarise(
    model: Model, photos: Sequence[Photo], cases: Sequence[Case], cues: Sequence[Cues]
) -> dict[str, Any]:
    """Plain values for JSON. An IoU is None for a class with no held-back mask."""
    names = model.vocabulary.names
    counts, scored = np.zeros((3, len(names)), dtype=np.intp), set()
    for case, cue in zip(cases, cues, strict=True):
        if not (case.guessed or case.reduced or case.evidence in scored):
            scored.add(case.evidence)
            chances = pixel_chances(cue, infer(cue, model.weights), model.weights)
            counts += overlap_counts(cue.labels[chances.argmax(0)], case.targets.mask, len(names))
    iou = class_iou(counts)
    masks = sum(
        (photo.areas > 0 for photo in photos if photo.areas is not None), np.zeros(len(names), np.intp)
    )
    boxes = sum(
        (photo.counts > 0 for photo in photos if photo.sample.has_boxes and photo.counts is not None),
        0 * masks,
    )
    mentions = sum(photo.description.counts(model.vocabulary).any(0) for photo in photos) + 0 * masks
    need = 1 - np.nan_to_num(iou)
    return {
        "photos": len(photos),
        "with_masks": sum(photo.sample.has_mask for photo in photos),
        "with_boxes": sum(photo.sample.has_boxes for photo in photos),
        "with_captions": sum(bool(photo.sample.captions) for photo in photos),
        "held_back_masks": len(scored),
        "held_back_mean_iou": float(np.nanmean(iou)) if counts.any() else None,
        "classes": {
            name: {
                "iou": None if np.isnan(iou[index]) else float(iou[index]),
                "masks": int(masks[index]),
                "boxes": int(boxes[index]),
                "captioned": int(mentions[index]),
                "omission": float(model.classifiers.statistics.omission[index]),
            }
            for index, name in enumerate(names)
            if index
        },
        "weak_classes": [
            names[index + 1]
            for index in np.argsort(-need[1:], kind="stable")[:_WEAKEST]
            if need[index + 1] > 0.4
        ],
        "label_next": _label_next(model, [photo for photo in photos if not photo.sample.has_mask], need),
    }


def _label_next(model: Model, photos: Sequence[Photo], need: Floats) -> list[dict[str, str]]:
    """The photos where the model is least sure of a weak class said to be there, varied over classes."""
    classes = len(need)
    known = np.array([photo.shown(model.vocabulary) for photo in photos]).reshape(-1, classes)
    rows = np.argsort(-(known * need / np.maximum(known.sum(0), 1)).max(1), kind="stable")[:_LOOKED_AT]
    value = np.zeros((len(rows), classes))
    for place, row in enumerate(progress(rows, "choosing photos to label")):
        scores = model.heads.class_head.scores(photos[row].features())
        value[place] = np.sqrt((entr(scores) + entr(1 - scores)).mean((0, 1))) * known[row] * need
    chosen: list[dict[str, str]] = []
    while len(chosen) < _SUGGESTED and value.any():
        place, index = divmod(int(value.argmax()), classes)
        chosen.append(
            {"photo": photos[rows[place]].sample.image.name, "class": model.vocabulary.names[index]}
        )
        value[place] = 0
        value[:, index] *= 0.5
    return chosen
