"""COCO instances with run-length masks, and COCO captions."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from pycocotools import mask as rle

from sceneparse.data.exports.item import Item
from sceneparse.data.files import json_bytes, read_json, replacing, write_json
from sceneparse.data.matching import PhotoIndex, absolute
from sceneparse.data.results import naming_result
from sceneparse.scene.vocabulary import Vocabulary

_INFO = {"description": "Model-labelled by sceneparse"}


class _BorrowedIds:
    """The image and category ids of another COCO file."""

    def __init__(self, path: Path) -> None:
        content, self._path = read_json(path), path
        try:
            self._categories = [(str(entry["name"]), entry["id"]) for entry in content["categories"]]
            self._images = {absolute(path / image["file_name"]): image["id"] for image in content["images"]}
        except (KeyError, TypeError) as error:
            raise ValueError(f"{path}: not a COCO instances file: missing or wrong {error}") from error
        self._root = absolute(path)
        self._index = PhotoIndex(
            {image: image.as_posix().removeprefix(f"{self._root.as_posix()}/") for image in self._images}
        )
        self._used: set[Path] = set()

    def categories(self, classes: tuple[str, ...]) -> dict[str, int]:
        """The id of each class that the file has under any spelling."""
        vocabulary = Vocabulary(classes[1:])
        by_synonym = {
            classes[index]: number
            for name, number in self._categories[::-1]
            if (index := vocabulary.find(name))
        }
        return by_synonym | {name: number for name, number in self._categories if name in classes[1:]}

    def image(self, item: Item) -> Any:
        """The id of a result's photo."""
        found = self._index.find(item.name, self._root) or self._index.find(Path(item.name).name, self._root)
        if len(found) != 1 or found[0] in self._used:
            raise ValueError(f"{self._path}: no one image is the photo of {item.path}")
        self._used.add(found[0])
        return self._images[found[0]]


def write_coco(items: Iterable[Item], folder: Path, ids_from: Path | None = None) -> None:
    """Writes `annotations/instances_default.json`, its captions file and `images/default`, as CVAT does."""
    borrowed = _BorrowedIds(ids_from) if ids_from else None
    images: list[Any] = []
    captions: list[Any] = []
    categories: dict[str, int] = {}
    count = 0
    with TemporaryFile(dir=folder) as annotations:  # They may be gigabytes.
        for item in items:
            if not images:
                own = {name: index for index, name in enumerate(item.classes) if index}
                categories = borrowed.categories(item.classes) if borrowed else own
            number = borrowed.image(item) if borrowed else len(images) + 1
            name = item.place_photo(folder / "images" / "default")
            images.append({"id": number, "file_name": name, "height": item.shape[0], "width": item.shape[1]})
            for text in item.captions:
                captions.append({"id": len(captions) + 1, "image_id": number, "caption": text})
            with naming_result(item.path):
                for entry in (entry for entry in item.entries if entry["label"] in categories):
                    count += 1
                    ids = {"id": count, "image_id": number, "category_id": categories[entry["label"]]}
                    annotations.write(b"," * (count > 1) + json_bytes(ids | _instance(entry)))
        head = {"info": _INFO, "licenses": [], "images": images}
        listed = [{"id": number, "name": name, "supercategory": ""} for name, number in categories.items()]
        annotations.seek(0)
        with replacing(folder / "annotations" / "instances_default.json") as path, path.open("wb") as file:
            file.write(
                json_bytes({**head, "categories": listed}).removesuffix(b"}\n") + b', "annotations": [\n'
            )
            shutil.copyfileobj(annotations, file)
            file.write(b"]}\n")
    if captions:
        write_json(folder / "annotations" / "captions_default.json", {**head, "annotations": captions})


def _instance(entry: Any) -> dict[str, Any]:
    x0, y0, x1, y1 = entry["box"]
    return {
        "bbox": [round(value, 2) for value in (x0, y0, x1 - x0, y1 - y0)],
        "segmentation": entry["mask"],
        "area": int(rle.area(entry["mask"])),
        "iscrowd": 0,
        "score": entry["score"],
    }
