"""Finds out which layout a path is in, and reads it."""

import os
from dataclasses import replace
from pathlib import Path

from sceneparse.data.captions import read_captions, read_sidecar
from sceneparse.data.coco import coco_scene_type, image_folder, read_coco
from sceneparse.data.images import find_images
from sceneparse.data.sample import Sample
from sceneparse.data.voc import read_voc
from sceneparse.scene.vocabulary import Vocabulary

_CAPTION_FILES = ("metadata.jsonl", "metadata.csv", "sentences.jsonl")


def read_dataset(
    source: str | os.PathLike[str],
    vocabulary: Vocabulary,
    split: str | None = None,
    *,
    default_split: str = "trainval",
) -> list[Sample]:
    """The photos of a VOC folder, a COCO file, a captions file or a folder of captioned photos.

    Args:
        split: which list of a VOC folder to take, or "all". Other layouts have no lists.
        default_split: the list to take when `split` is None.
    """
    path = Path(source)
    if not path.exists():
        raise ValueError(f"{path}: no such file or folder")
    if path.is_dir():
        samples = _read_folder(path, vocabulary, split, default_split)
    elif path.suffix.lower() == ".json" and "caption" not in path.name.lower():
        samples = read_coco(path, vocabulary)
    else:
        photos = read_captions(path)
        folder = image_folder(path, list(photos))
        samples = [
            Sample(folder / name, tuple(photo.captions), photo.scene_type or coco_scene_type(name))
            for name, photo in photos.items()
        ]
    if not samples:
        raise ValueError(f"{path}: no photos found")
    for sample in samples:
        if not sample.image.is_file():
            raise ValueError(f"{path}: the photo {sample.image} is missing")
    return samples


def captions_only(samples: list[Sample]) -> list[Sample]:
    """The same photos with their captions, and without masks, boxes or scene types."""
    return [
        Sample(sample.image, sample.captions, seen_by_detector=sample.seen_by_detector) for sample in samples
    ]


def _read_folder(folder: Path, vocabulary: Vocabulary, split: str | None, default_split: str) -> list[Sample]:
    if (root := folder / "JPEGImages").is_dir():
        samples = read_voc(folder, vocabulary, split, default_split)
    else:
        root = (
            folder / "dataset" if (folder / "dataset").is_dir() and (folder / "sentence").is_dir() else folder
        )
        samples = [Sample(path) for path in find_images(root)]
    # UIUC Pascal Sentences keeps `sentence/CLASS/NAME.txt` for `dataset/CLASS/NAME.jpg`.
    sentences = {path.stem: path for path in (folder / "sentence").rglob("*.txt")}
    listed = {}
    for file in (folder / name for name in _CAPTION_FILES if (folder / name).is_file()):
        for name, photo in read_captions(file).items():
            image = root / name if (root / name).is_file() else folder / name
            if not image.is_file():
                raise ValueError(f"{file}: the photo {name} is missing")
            listed[image] = photo
    return [
        replace(sample, captions=tuple(photo.captions), scene_type=photo.scene_type)
        if (photo := listed.get(sample.image))
        else replace(
            sample, captions=read_sidecar(sentences.get(sample.image.stem, sample.image.with_suffix(".txt")))
        )
        for sample in samples
    ]
