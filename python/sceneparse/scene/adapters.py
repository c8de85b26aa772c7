"""Other libraries' networks' outputs as `scores` and `boxes`, and scenes for supervision."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit, softmax

from sceneparse.scene.objects import Floats, Objects, as_array, window
from sceneparse.scene.scene import LIKELY, Scene
from sceneparse.scene.vocabulary import Vocabulary

if TYPE_CHECKING:
    import supervision

Names = Mapping[int, str] | Sequence[str]
"""A network's class names by id: `model.config.id2label`, or torchvision's `weights.meta["categories"]`."""


def scores_from(output: Any, names: Names, vocabulary: Vocabulary) -> Floats:
    """A segmenter's output for one photo, as (rows, columns, classes) probabilities for `Parser.parse`.

    Args:
        output: what a torchvision segmenter or a Hugging Face one (SegFormer and the like, MaskFormer,
            Mask2Former) returns, or (classes, rows, columns) logits. The photo must not be cropped or padded.
        names: the segmenter's classes. Those that are not in `vocabulary` count as background.
    """
    if isinstance(output, Mapping) and "masks_queries_logits" in output:
        kinds = softmax(_one_photo(output["class_queries_logits"], 2), axis=1)[:, :-1]
        chances = np.tensordot(kinds.T, expit(_one_photo(output["masks_queries_logits"], 3)), 1)
    else:
        if isinstance(output, Mapping):
            if not output.keys() & {"out", "logits"}:
                raise ValueError(f"a segmenter's output needs 'out' or 'logits', got {list(output)}")
            output = output["out" if "out" in output else "logits"]
        logits = _one_photo(output, 3)
        chances = expit(logits) if len(logits) == 1 else softmax(logits, axis=0)
    if len(chances) != len(names):
        raise ValueError(
            f"{len(names)} names need scores of shape ({len(names)}, rows, columns), got {chances.shape}"
        )
    classes = np.array([vocabulary.find(name) or 0 for name in _named(range(len(names)), names)])
    if not classes.any():
        raise ValueError(f"none of the segmenter's classes is one of {', '.join(vocabulary.names[1:])}")
    scores = np.tensordot(chances, np.eye(len(vocabulary), dtype=np.float32)[classes], (0, 0))
    scores[..., 0] += np.maximum(1 - scores.sum(2), 0)  # What no query claims is background.
    return np.asarray(scores / scores.sum(2, keepdims=True))


def boxes_from(output: Any, names: Names | None = None) -> Objects:
    """A detector's output for one photo, as `Objects` for `Parser.parse`.

    Args:
        output: what a torchvision detector, Hugging Face's `post_process_object_detection` or its
            object-detection pipeline returns, or `supervision.Detections`, whose masks are kept.
        names: the detector's classes, where the output holds only their ids.
    """
    masks = None
    if hasattr(output, "xyxy"):
        labels = output.data.get("class_name") if names is None else output.class_id
        boxes, scores, masks = output.xyxy, output.confidence, output.mask
        labels = output.class_id if labels is None else labels
    elif isinstance(output, Sequence) and all("box" in item for item in output):
        boxes = [[item["box"][edge] for edge in ("xmin", "ymin", "xmax", "ymax")] for item in output]
        labels, scores = [item["label"] for item in output], [item["score"] for item in output]
    else:
        if isinstance(output, Sequence) and len(output) == 1:
            output = output[0]
        if not isinstance(output, Mapping) or "boxes" not in output:
            raise ValueError(
                "expected one photo's 'boxes', 'labels' and 'scores'; is the output post-processed?"
            )
        boxes, scores = output["boxes"], output["scores"]
        labels = output.get("text_labels") or output["labels"]
    labels, boxes = as_array(labels), as_array(boxes)
    if labels.size and labels.dtype.kind not in "US" and not isinstance(labels.flat[0], str):
        if names is None or labels.flat[0] is None:
            raise ValueError("the detections need class names, or class ids and `names`")
        labels = _named(labels.tolist(), names)
    crops = (
        None
        if masks is None
        else [mask[window(box, mask.shape)].copy() for mask, box in zip(masks, boxes, strict=True)]
    )
    return Objects(boxes, labels, None if scores is None else as_array(scores), crops)


def to_supervision(scene: Scene, min_score: float = LIKELY) -> "supervision.Detections":
    """A scene's likely objects with their masks. `class_id` indexes `scene.classes`."""
    import supervision

    objects, shape = scene.objects[scene.objects.scores >= min_score], scene.mask.shape
    masks = np.zeros((len(objects), *shape), dtype=np.bool_)
    for row, box in enumerate(objects.xyxy):
        masks[row][window(box, shape)] = objects.crop(row, shape)
    return supervision.Detections(
        xyxy=objects.xyxy.astype(np.float32),
        mask=masks,
        confidence=objects.scores.astype(np.float32),
        class_id=np.array([scene.classes.index(label) for label in objects.labels], dtype=int),
        data={"class_name": objects.labels},
    )


def _one_photo(values: Any, dimensions: int) -> Floats:
    array = as_array(values).astype(np.float32, copy=False)
    if array.ndim == dimensions + 1 and len(array) == 1:
        return np.asarray(array[0])
    if array.ndim != dimensions:
        raise ValueError(f"expected the output for one photo, got shape {array.shape}")
    return array


def _named(ids: Sequence[int], names: Names) -> list[str]:
    known = (
        {int(key): name for key, name in names.items()}
        if isinstance(names, Mapping)
        else dict(enumerate(names))
    )
    if unknown := [number for number in ids if number not in known]:
        raise ValueError(f"class id {unknown[0]} is not among the {len(names)} names")
    # ADE20K and ImageNet list synonyms, as in "car, auto, automobile".
    return [known[number].partition(",")[0].strip() for number in ids]
