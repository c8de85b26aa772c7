"""PASCAL VOC's class masks, instance masks and boxes, with the `labelmap.txt` that CVAT asks for."""

from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from sceneparse.data.exports.item import Item
from sceneparse.data.files import write_bytes
from sceneparse.data.masks import mask_png, read_mask
from sceneparse.data.results import result_files
from sceneparse.scene.drawing import voc_palette
from sceneparse.scene.objects import Objects, window
from sceneparse.scene.truth import VOID


def write_voc(items: Iterable[Item], folder: Path) -> None:
    """Writes a VOC folder whose one split is `trainval`."""
    names = []
    classes: tuple[str, ...] = ()
    for item in items:
        photo, objects, classes = (
            item.place_photo(folder / "JPEGImages", jpeg=True),
            item.objects(),
            item.classes,
        )
        instances = np.zeros(item.shape, dtype=np.uint8)
        for row in range(min(len(objects), VOID - 1))[::-1]:  # The likeliest is painted last.
            instances[window(objects.xyxy[row], item.shape)][objects.crop(row, item.shape)] = row + 1
        mask = read_mask(result_files(item.path.with_suffix(""))[0], item.shape)
        write_bytes(folder / "SegmentationClass" / f"{item.name}.png", mask_png(mask))
        write_bytes(folder / "SegmentationObject" / f"{item.name}.png", mask_png(instances))
        write_bytes(folder / "Annotations" / f"{item.name}.xml", _annotation(photo, item.shape, objects))
        item.note_captions(folder, photo)
        names.append(item.name)
    listing = "".join(f"{name}\n" for name in names).encode(errors="surrogateescape")
    for task in ("Main", "Segmentation"):
        write_bytes(folder / "ImageSets" / task / "trainval.txt", listing)
    rows = (
        f"{name}:{red},{green},{blue}::\n"
        for name, (red, green, blue) in zip(classes, voc_palette(), strict=False)
    )
    write_bytes(folder / "labelmap.txt", f"# label:color_rgb:parts:actions\n{''.join(rows)}".encode())


def _annotation(photo: str, shape: tuple[int, int], objects: Objects) -> bytes:
    def add(parent: Element, **fields: object) -> Element:
        for tag, value in fields.items():
            SubElement(parent, tag).text = str(value)
        return parent

    root = add(Element("annotation"), folder="JPEGImages", filename=photo, segmented=1)
    add(SubElement(root, "size"), width=shape[1], height=shape[0], depth=3)
    for item in objects:
        rows, columns = window(np.round(item.box), shape)
        entry = add(SubElement(root, "object"), name=item.label, pose="Unspecified", truncated=0, difficult=0)
        add(
            SubElement(entry, "bndbox"),
            xmin=columns.start + 1,
            ymin=rows.start + 1,
            xmax=columns.stop,
            ymax=rows.stop,
        )
    indent(root)
    return tostring(root) + b"\n"
