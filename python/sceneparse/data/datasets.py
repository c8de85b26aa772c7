"""Finds out which layout a path is in, and reads it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from sceneparse.data.captions import read_captions, read_sidecar
from sceneparse.data.coco import coco_scene_type, image_folder, read_coco
from sceneparse.data.cvat import cvat_as_coco
from sceneparse.data.files import is_ours, read_json
from sceneparse.data.images import find_images, find_images_and_masks, image_shape
from sceneparse.data.labelme import read_labelme
from sceneparse.data.matching import absolute, caption_files, caption_files_in, match_captions, note
from sceneparse.data.sample import Sample
from sceneparse.data.voc import Legend, read_legend, read_voc, read_voc_boxes
from sceneparse.data.yolo import read_yolo
from sceneparse.scene.truth import VOID, Truth
from sceneparse.scene.vocabulary import Vocabulary

_COCO_FILES = (
    "annotations/instances*.json",
    "instances*.json",
    "_annotations.coco.json",
    "*/_annotations.coco.json",
    "annotations.xml",
)
_MAYBE_COCO_FILES = ("annotations.json", "labels.json", "result.json")
"""What LabelMe's converter, FiftyOne and Label Studio call theirs."""
_SPLITS = {"trainval": ("train", "val", "valid"), "val": ("val", "valid")}


def read_dataset(
    source: str | os.PathLike[str],
    vocabulary: Vocabulary | None,
    split: str | None = None,
    *,
    default_split: str = "trainval",
) -> list[Sample]:
    """The photos of a folder, a COCO instances file or a captions file, as docs/data.md describes them.

    Args:
        vocabulary: the classes of its annotations; with None, only the photos and captions are read.
        split: which part of a data set that has parts to take, or "all".
        default_split: the part to take when `split` is None.
    """
    path = absolute(source)
    if not path.exists():
        raise ValueError(f"{source}: no such file or folder")
    if path.is_dir():
        samples = _read_folder(path, vocabulary, split, default_split)
    else:
        samples = _read_file(path, vocabulary)
    if not samples:
        raise ValueError(f"{source}: no photos found")
    for sample in samples:
        if not sample.image.is_file():
            raise ValueError(f"{source}: the photo {sample.image} is missing")
    if any(sample.captions for sample in samples):
        note(
            [sample.image.name for sample in samples if not sample.captions],
            f"{source}: photos with no caption",
        )
    return samples


def captions_only(samples: list[Sample]) -> list[Sample]:
    """The same photos with their captions, and without masks, boxes or scene types."""
    return [
        Sample(sample.image, sample.captions, seen_by_detector=sample.seen_by_detector) for sample in samples
    ]


def _read_file(path: Path, vocabulary: Vocabulary | None, *, whole_folder: bool = False) -> list[Sample]:
    content = None
    if path.suffix.lower() == ".xml":
        content = cvat_as_coco(path)
    elif path.suffix.lower() == ".json" and "caption" not in path.name.lower():
        content = read_json(path)
    if isinstance(content, dict) and ("categories" in content or path.name.startswith("instances")):
        samples, root = read_coco(path, content, vocabulary)
        samples = [replace(sample, image=absolute(sample.image)) for sample in samples]
        if whole_folder:
            listed = {sample.image for sample in samples}
            samples += [Sample(image) for image in find_images(root) if image not in listed]
        named = path.with_name(path.name.replace("instances", "captions"))
        if named != path and named.is_file():
            return _captioned(samples, root, named=named)
        return _captioned(
            samples, root, [path.parent, *([path.parent.parent] * (path.parent.name == "annotations"))]
        )
    if isinstance(content, dict) and "shapes" in content:
        raise ValueError(f"{path}: for LabelMe files, give the folder that holds them and their photos")
    root = image_folder(path, list(read_captions(path)))
    samples = [Sample(image, scene_type=coco_scene_type(image.name)) for image in find_images(root)]
    return [sample for sample in _captioned(samples, root, named=path) if sample.captions]


def _read_folder(
    folder: Path, vocabulary: Vocabulary | None, split: str | None, default_split: str
) -> list[Sample]:
    files = [path for pattern in _COCO_FILES for path in sorted(folder.glob(pattern))]
    files = files or [folder / name for name in _MAYBE_COCO_FILES if _is_coco(folder / name)]
    if any((folder / part).is_dir() for part in ("SegmentationClass", *(() if files else ("JPEGImages",)))):
        samples, root = read_voc(folder, vocabulary, split, default_split)
    elif files:
        if len(files) == 1:
            return _read_file(files[0], vocabulary, whole_folder=True)
        parts = [
            (path.stem.partition("instances_")[2] or path.parent.name).rstrip("0123456789") for path in files
        ]
        chosen = _in_split(folder, parts, split or default_split)
        return [
            sample
            for path, kept in zip(files, chosen, strict=True)
            if kept
            for sample in _read_file(path, vocabulary)
        ]
    else:
        # UIUC Pascal Sentences keeps `sentence/CLASS/NAME.txt` for `dataset/CLASS/NAME.jpg`.
        root = (
            folder / "dataset"
            if all((folder / part).is_dir() for part in ("dataset", "sentence"))
            else folder
        )
        samples = _read_photos(root, vocabulary)
        known = ("train", "val", "valid", "test")
        parts = [next((p for p in s.image.relative_to(root).parts[:-1] if p in known), "") for s in samples]
        if len(set(parts)) > 1 and all(parts):
            chosen = _in_split(folder, parts, split or default_split)
            samples = [sample for sample, kept in zip(samples, chosen, strict=True) if kept]
    return _captioned(samples, root, [folder], sentences=folder / "sentence")


def _is_coco(path: Path) -> bool:
    return path.is_file() and isinstance(content := read_json(path), dict) and "categories" in content


def _in_split(folder: Path, parts: Sequence[str], split: str) -> list[bool]:
    """Which of the parts, named as in `train` or `valid`, belong to a split."""
    chosen = [split in ("all", part) or part in _SPLITS.get(split, ()) for part in parts]
    if not any(chosen):
        raise ValueError(
            f"{folder}: no split {split}; choose --split from {', '.join(sorted(set(parts)))}, all"
        )
    return chosen


def _read_photos(folder: Path, vocabulary: Vocabulary | None) -> list[Sample]:
    """The photos of a folder, each with its LabelMe, YOLO or VOC file and its mask, if it has them."""
    if inner := next(
        (path.parent for path in folder.glob("[!.]*/SegmentationClass") if not is_ours(path.parent)), None
    ):
        raise ValueError(
            f"{inner}: a VOC data set within a folder of photos; move it out, and give it as --data"
        )
    masks = find_images_and_masks(folder)
    if vocabulary is None:
        return list(map(Sample, masks))
    boxed = {sample.image: sample for sample in read_yolo(folder, list(masks), vocabulary)}
    legend, samples = read_legend(folder, vocabulary, voc=False), []
    for image, mask in masks.items():
        sample = boxed.get(image, Sample(image))
        if (path := image.with_suffix(".xml")).is_file():
            sample = read_voc_boxes(image, path, legend) or sample
        if (path := image.with_suffix(".json")).is_file():
            sample = read_labelme(image, path, vocabulary) or sample
        if mask and not sample.has_mask:
            sample = replace(
                sample, truth=partial(_with_mask, sample.truth, image, mask, legend), has_mask=True
            )
        samples.append(sample)
    return samples


def _with_mask(rest: Callable[[], Truth], image: Path, path: Path, legend: Legend) -> Truth:
    mask = legend.class_mask(path, image_shape(image))
    if len(legend.vocabulary) == 2 and not (mask == 1).any():  # The one class, in white on black.
        mask = (mask == VOID).astype(np.uint8)
    return replace(rest(), mask=mask)


def _captioned(
    samples: list[Sample],
    root: Path,
    folders: Sequence[Path] = (),
    *,
    named: Path | None = None,
    sentences: Path | None = None,
) -> list[Sample]:
    """The photos under `root` with captions from the `named` file, else from any there or in `folders`."""
    photos = {sample.image: Path(os.path.relpath(sample.image, root)).as_posix() for sample in samples}
    if named:
        said = match_captions([named], photos)
    else:
        files = [*caption_files(photos), *(file for folder in folders for file in caption_files_in(folder))]
        said = match_captions(dict.fromkeys(files), photos, discovered=True)
    texts = {path.stem: path for path in sentences.rglob("*.txt")} if sentences else {}
    captioned = []
    for sample in samples:
        if photo := said.get(sample.image):
            sample = replace(
                sample, captions=tuple(photo.captions), scene_type=photo.scene_type or sample.scene_type
            )
        if not (sample.captions or named):
            sidecar = texts.get(sample.image.stem, sample.image.with_suffix(".txt"))
            sample = replace(sample, captions=read_sidecar(sidecar))
        captioned.append(sample)
    return captioned
