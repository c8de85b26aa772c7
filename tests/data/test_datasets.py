"""One small picture, annotated in each format, always reads as the same truth."""

import base64
import io
import json

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as rle

from sceneparse.data.datasets import captions_only, read_dataset
from sceneparse.data.masks import decode_segmentation, read_mask, run_lengths
from sceneparse.scene.drawing import voc_palette
from sceneparse.scene.objects import Objects
from sceneparse.scene.vocabulary import Vocabulary

VOC = Vocabulary.load("voc20")
SHAPE = (20, 40)
BIKE, CAT = (4, 2, 24, 18), (10, 6, 16, 12)
MASK = np.zeros(SHAPE, np.uint8)
MASK[2:18, 4:24], MASK[6:12, 10:16] = 14, 8
VOC_COLOURS = np.zeros((256, 3), np.uint8)
VOC_COLOURS[[8, 14, 255]] = (64, 0, 0), (64, 128, 128), (224, 224, 192)


def put(path, content=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str | dict):
        path.write_text(content if isinstance(content, str) else json.dumps(content))
    else:
        picture = Image.new("RGB", SHAPE[::-1]) if content is None else content
        (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(path)
    return path


def corners(x0, y0, x1, y1):
    return [x0, y0, x1, y0, x1, y1, x0, y1]


def assert_clean(sample, *, mask=True, boxes=True):
    truth = sample.truth()
    assert (sample.has_mask, sample.has_boxes) == (mask, boxes)
    np.testing.assert_array_equal(truth.mask, MASK if mask else None)
    if not boxes:
        assert truth.objects is None
        return
    objects = truth.objects[np.argsort(truth.objects.labels)]
    assert objects.labels.tolist() == ["cat", "motorbike"]
    np.testing.assert_allclose(objects.xyxy, [CAT, BIKE], atol=1e-6)
    if mask:
        np.testing.assert_array_equal(objects.mask(0, SHAPE), MASK == 8)


def palette(values, colours):
    picture = Image.fromarray(values)
    picture.putpalette(colours.tobytes())
    return picture


WITH_VOID = np.where(np.arange(40) == 39, np.uint8(255), MASK)


@pytest.mark.parametrize(
    "picture",
    [
        WITH_VOID,
        WITH_VOID.astype(np.uint16),
        np.dstack([WITH_VOID] * 3),
        palette(WITH_VOID, VOC_COLOURS),
        palette(WITH_VOID, np.random.default_rng(0).integers(256, size=768, dtype=np.uint8)),
        VOC_COLOURS[WITH_VOID],
        Image.fromarray(VOC_COLOURS[WITH_VOID]).convert("RGBA"),
        Image.fromarray(VOC_COLOURS[WITH_VOID]).quantize(4),
    ],
    ids=["grey", "16-bit", "grey as RGB", "palette", "own palette", "colours", "RGBA", "renumbered palette"],
)
def test_mask_pictures(tmp_path, picture):
    np.testing.assert_array_equal(read_mask(put(tmp_path / "a.png", picture), SHAPE), WITH_VOID)


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (MASK[1:], "the mask is 40x19 but its photo is 40x20"),
        (MASK.T, "EXIF rotation"),
        (MASK * 3, "mask value 42 is an unknown class"),
        (VOC_COLOURS[MASK] + np.uint8([1, 0, 0]), r"the colour \(1, 0, 0\)"),
    ],
)
def test_bad_masks(tmp_path, picture, cause):
    put(tmp_path / "JPEGImages/a.jpg")
    put(tmp_path / "SegmentationClass/a.png", picture)
    with pytest.raises(ValueError, match=rf"a\.png: .*{cause}"):
        read_dataset(tmp_path, VOC)[0].truth()


def xml(*objects):
    edges = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    items = (
        f"<object><name>{name}</name><bndbox>{edges.format(x0 + 1, y0 + 1, x1, y1)}</bndbox></object>"
        for name, (x0, y0, x1, y1) in objects
    )
    return f"<annotation>{''.join(items)}</annotation>"


def test_voc_with_splits_and_other_spellings(tmp_path):
    for name, split in (("a", "trainval"), ("b", "test")):
        put(tmp_path / f"JPEGImages/{name}.JPG")
        put(tmp_path / f"ImageSets/Segmentation/{split}.txt", f"{name}\r\n")
    put(tmp_path / "SegmentationClass/a.png", MASK)
    put(tmp_path / "SegmentationObject/a.png", (MASK == 14) + (MASK == 8) * np.uint8(2))
    put(tmp_path / "Annotations/a.xml", xml(("Motorcycle", BIKE), ("cats", CAT)))
    put(tmp_path / "metadata.csv", "file_name;caption\na.jpg;A cat.\n")
    (sample,) = read_dataset(tmp_path, VOC)
    assert_clean(sample)
    assert sample.captions == ("A cat.",)
    assert [sample.image.name for sample in read_dataset(tmp_path, VOC, default_split="test")] == ["b.JPG"]
    assert len(read_dataset(tmp_path, VOC, "all")) == 2
    with pytest.raises(ValueError, match="choose --split from test, trainval, all"):
        read_dataset(tmp_path, VOC, "val")
    coco80 = Vocabulary.load("coco80")
    assert coco80.names[read_dataset(tmp_path, coco80)[0].truth().mask[2, 4]] == "motorcycle"
    put(tmp_path / "Annotations/a.xml", xml(("yeti", CAT)))
    with pytest.raises(ValueError, match=r"a\.xml: unknown class 'yeti'"):
        read_dataset(tmp_path, VOC)[0].truth()


@pytest.mark.parametrize("photos", ["JPEGImages", "."])
def test_cvat_segmentation_masks(tmp_path, photos, caplog):
    labels = "# label:color_rgb:parts:actions\nbackground:0,0,0::\ncat:250,50,83::\nmotorcycle:128,0,0::\n"
    put(tmp_path / "labelmap.txt", labels + "tree:1,2,3::\n")
    put(tmp_path / "ImageSets/Segmentation/default.txt", "a\nb c\n")
    colours = np.zeros((256, 3), np.uint8)
    colours[[0, 8, 14]] = (1, 2, 3), (250, 50, 83), (128, 0, 0)
    for name, shown in (("a", 1), ("b c", 0)):
        put(tmp_path / photos / f"{name}.jpg")
        put(tmp_path / f"SegmentationClass/{name}.png", colours[MASK] * np.uint8(shown))
        put(tmp_path / f"SegmentationObject/{name}.png", VOC_COLOURS[MASK] * np.uint8(shown))
        put(tmp_path / f"Annotations/{name}.xml", xml())
    drawn, blank = read_dataset(tmp_path, VOC)
    assert_clean(drawn)
    assert not (blank.has_mask or blank.has_boxes)
    assert "count as background: 1 (tree)" in caplog.text
    assert "taken as unlabelled: 1 (b c.jpg)" in caplog.text


def packed(pixels):
    return {"size": list(SHAPE), "counts": rle.encode(np.asfortranarray(pixels, np.uint8))["counts"].decode()}


def unpacked(pixels):
    turns = np.flatnonzero(np.diff(pixels.T.ravel(), prepend=False))
    return {"size": list(SHAPE), "counts": np.diff(turns, prepend=0, append=pixels.size).tolist()}


def coco(cat_segmentation, names=("a.jpg",), **extra):
    bike = {
        "category_id": 90,
        "bbox": [4, 2, 20, 16],
        "segmentation": [corners(*BIKE)] if cat_segmentation else [],
    }
    cat = {"category_id": 3, "bbox": [10, 6, 6, 6], "segmentation": cat_segmentation, "iscrowd": 0, **extra}
    kite = {"category_id": 41, "bbox": [30, 0, 5, 5], "segmentation": bike["segmentation"]}
    return {
        "images": [
            {"id": k + 5, "file_name": name, "height": 20, "width": 40} for k, name in enumerate(names)
        ],
        "categories": [
            {"id": 3, "name": "cat"},
            {"id": 41, "name": "kite"},
            {"id": 90, "name": "motorcycle"},
        ],
        "annotations": [{"image_id": 5, **entry} for entry in (cat, bike, kite)],
    }


SEGMENTATIONS = {
    "polygon": [corners(*CAT)],
    "flat polygon": corners(*CAT),
    "parts": [corners(10, 6, 13, 12), corners(13, 6, 16, 12)],
    "degenerate parts": [[1, 1, 5, 5], [], corners(*CAT), [30, 3, 30, 3, 30, 3]],
    "compressed": packed(MASK == 8),
    "uncompressed": unpacked(MASK == 8),
    "boxes only": [],
}


@pytest.mark.parametrize("form", SEGMENTATIONS)
@pytest.mark.parametrize("crowd", [0, 1])
def test_coco_segmentations(tmp_path, form, crowd):
    put(tmp_path / "val/a.jpg")
    said = {
        "images": [{"id": 5, "file_name": "a.jpg"}],
        "annotations": [{"image_id": 5, "caption": "A cat."}],
    }
    put(tmp_path / "annotations/captions_val.json", said)
    path = put(tmp_path / "annotations/instances_val.json", coco(SEGMENTATIONS[form], iscrowd=crowd))
    (sample,) = read_dataset(path, VOC)
    assert sample.captions == ("A cat.",)
    assert read_dataset(path.with_name("captions_val.json"), VOC) == captions_only([sample])
    assert read_dataset(path, None) == captions_only([sample])
    if crowd:
        assert sample.truth().crowds.labels.tolist() == ["cat"]
        np.testing.assert_array_equal(sample.truth().mask, None if form == "boxes only" else MASK)
    else:
        assert_clean(sample, mask=form != "boxes only")


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ({"category_id": 4}, "unknown category id 4"),
        ({"segmentation": {"size": [20, 40], "counts": [5, 5]}}, "do not add up"),
        ({"segmentation": {"size": [10, 10], "counts": [100]}}, "is 10x10 but its photo is 40x20"),
        ({"segmentation": [[0, 0, 1e9, 0, 5, 5]]}, "far outside"),
        ({"bbox": [1, 2]}, "not a COCO instances file"),
    ],
)
def test_bad_coco(tmp_path, extra, cause):
    put(tmp_path / "a.jpg")
    with pytest.raises(ValueError, match=rf"x\.json: .*{cause}"):
        read_dataset(put(tmp_path / "x.json", coco([corners(*CAT)], **extra)), VOC)[0].truth()


def test_cvat_coco_export_with_photos_not_yet_drawn_on(tmp_path):
    for name in "abc":
        put(tmp_path / f"images/default/{name}.jpg")
    put(
        tmp_path / "metadata.jsonl",
        "".join(f'{{"file_name": "{name}.jpg", "text": "{name}"}}\n' for name in "abc"),
    )
    put(tmp_path / "annotations/instances_default.json", coco(unpacked(MASK == 8), ("a.jpg", "b.jpg")))
    drawn, *rest = read_dataset(tmp_path, VOC)
    assert_clean(drawn)
    assert [(sample.captions, sample.has_mask, sample.has_boxes) for sample in rest] == [
        (("b",), False, False),
        (("c",), False, False),
    ]


def cvat_xml(*shapes):
    labels = "".join(f"<label><name>{name}</name></label>" for name in ("cat", "motorcycle", "tree"))
    image = f'<image id="0" name="a.jpg" width="40" height="20">{"".join(shapes)}</image>'
    return f"<annotations><meta><task><labels>{labels}</labels></task></meta>{image}</annotations>"


def cvat_polygon(label, box, extra=""):
    points = ";".join(f"{x},{y}" for x, y in np.reshape(corners(*box), (-1, 2)))
    return f'<polygon label="{label}" points="{points}" {extra}/>'


@pytest.mark.parametrize(
    "cat",
    [
        cvat_polygon("cat", CAT) + '<points label="cat" points="1,1"/><tag label="tree"/>',
        "".join(cvat_polygon("cat", (x, 6, x + 3, 12), 'group_id="1"') for x in (10, 13)),
        '<mask label="cat" rle="8, 6, 1, 6, 1, 6, 1, 6, 1, 6, 1, 6" left="9" top="5" width="7" height="7"/>',
    ],
    ids=["polygon", "group", "brush"],
)
def test_cvat_s_own_format(tmp_path, cat):
    put(tmp_path / "images/a.jpg")
    put(tmp_path / "annotations.xml", cvat_xml(cat, cvat_polygon("motorcycle", BIKE)))
    assert_clean(*read_dataset(tmp_path, VOC))


def test_cvat_s_turned_shapes_and_errors(tmp_path):
    def read(content):
        put(tmp_path / "a.jpg")
        return read_dataset(put(tmp_path / "annotations.xml", content), VOC)[0].truth()

    mask = read(cvat_xml('<ellipse label="cat" cx="20" cy="10" rx="12" ry="2" rotation="45"/>')).mask
    assert (mask[16, 26], mask[4, 26]) == (8, 0)
    boxed = read(cvat_xml('<box label="cat" xtl="10" ytl="8" xbr="20" ybr="12" rotation="90"/>'))
    np.testing.assert_allclose(boxed.objects.xyxy, [(13, 5, 17, 15)])
    for content, cause in (
        ("<annotations><track/></annotations>", "CVAT for images"),
        (cvat_xml('<mask label="cat" rle="1, 2" left="0" top="0" width="7" height="7"/>'), "does not fit"),
    ):
        with pytest.raises(ValueError, match=rf"annotations\.xml: .*{cause}"):
            read(content)


def test_labelme_s_coco_folder_and_a_file_of_nothing_but_crowds(tmp_path):
    put(tmp_path / "JPEGImages/a.jpg")
    content = coco(unpacked(MASK == 8), ("JPEGImages/a.jpg",))
    for entry in content["annotations"]:
        entry["iscrowd"] = 1
    put(tmp_path / "annotations.json", content)
    assert_clean(*read_dataset(tmp_path, VOC))


@pytest.mark.parametrize("ending", ["", "PNG"])
@pytest.mark.parametrize(
    "names",
    [
        {"class_names.txt": "_background_\nmotorbike\ncat"},
        {"labelmap.txt": "background:::\nmotorbike:::\ncat:::"},
    ],
)
def test_palette_masks_of_classes_and_objects_without_xml(tmp_path, ending, names):
    values = palette(np.uint8((MASK > 0).astype(int) + (MASK == 8)), voc_palette())
    masks = {f"Segmentation{kind}{ending}/a.png": values for kind in ("Class", "Object")}
    for name, content in {"JPEGImages/a.jpg": None, **masks, **names}.items():
        put(tmp_path / name, content)
    assert_clean(*read_dataset(tmp_path, VOC))


def shape(label, kind, points, **extra):
    return {"label": label, "shape_type": kind, "points": np.reshape(points, (-1, 2)).tolist(), **extra}


def white_png(width, height):
    file = io.BytesIO()
    Image.new("1", (width, height), 1).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


@pytest.mark.parametrize(
    "cat",
    [
        [shape("Cat", "polygon", corners(*CAT)), shape("nose", "point", [1, 1])],
        [shape("cat", "rectangle", [16, 12, 10, 6])],
        [shape("cat", "mask", [10, 6, 15, 11], mask=white_png(6, 6))],
        [shape("cat", "polygon", corners(x, 6, x + 3, 12), group_id=0) for x in (10, 13)],
    ],
    ids=["polygon", "rectangle", "mask", "group"],
)
def test_labelme_among_captioned_photos(tmp_path, cat):
    for name in "ab":
        put(tmp_path / f"{name}.jpg")
        put(tmp_path / f"{name}.txt", f"Photo {name}.")
    put(tmp_path / "a.json", {"shapes": [*cat, shape("motorcycle", "polygon", corners(*BIKE))]})
    put(tmp_path / "b.json", {"format_version": 1, "objects": []})
    put(tmp_path / "b.mask.png", MASK)
    put(tmp_path / "b.overlay.png")
    drawn, plain = read_dataset(tmp_path, VOC)
    assert_clean(drawn)
    assert (drawn.captions, plain.captions, plain.has_mask) == (("Photo a.",), ("Photo b.",), False)


def test_labelme_circles_void_boxes_and_typing_errors(tmp_path):
    def read(*shapes, **extra):
        put(tmp_path / "a.json", {"shapes": shapes, **extra})
        return read_dataset(put(tmp_path / "a.jpg").parent, VOC)[0]

    truth = read(
        shape("cat", "circle", [20, 10, 20, 18]), shape("__ignore__", "rectangle", [0, 0, 2, 2])
    ).truth()
    y, x = np.indices(SHAPE) + 0.5
    assert ((truth.mask == 8) != (np.hypot(x - 20, y - 10) < 8)).sum() <= 6
    assert (truth.mask[0, 0], len(truth.objects)) == (255, 1)
    assert_clean(read(shape("cat", "rectangle", CAT), shape("motorbike", "rectangle", BIKE)), mask=False)
    with pytest.raises(ValueError, match=r"a\.json: unknown class 'catt'"):
        read(shape("catt", "rectangle", CAT))
    with pytest.raises(ValueError, match="EXIF rotation"):
        read(shape("cat", "rectangle", CAT), imageHeight=40, imageWidth=20).truth()


BOXES = "{} 0.325 0.45 0.15 0.3\n{} 0.35 0.5 0.5 0.8\n"


@pytest.mark.parametrize(
    ("photo", "labels", "files", "ids"),
    [
        ("images/a.jpg", "labels/a.txt", {"data.yaml": "names: [motorcycle, cat]"}, (1, 0)),
        ("train/images/a.jpg", "train/labels/a.txt", {"x.yaml": "names: {0: cat, 5: motorbike}"}, (0, 5)),
        ("obj_train_data/a.jpg", "obj_train_data/a.txt", {"obj.names": "cat\nmotorbike\n"}, (0, 1)),
        ("a.jpg", "a.txt", {}, (7, 13)),
    ],
)
def test_yolo_boxes(tmp_path, photo, labels, files, ids):
    for name, content in {photo: None, labels: BOXES.format(*ids), **files}.items():
        put(tmp_path / name, content)
    (sample,) = read_dataset(tmp_path, VOC)
    assert_clean(sample, mask=False)
    assert sample.captions == ()


def test_yolo_polygons_splits_and_errors(tmp_path):
    rows = [[number, *np.divide(corners(*box), SHAPE[::-1] * 4)] for number, box in ((7, CAT), (13, BIKE))]
    for split in ("train", "val", "test"):
        put(tmp_path / f"images/{split}/a.jpg")
        put(tmp_path / f"labels/{split}/a.txt", "\n".join(" ".join(map(str, row)) for row in rows))
    assert [sample.image.parent.name for sample in read_dataset(tmp_path, VOC)] == ["train", "val"]
    assert_clean(*read_dataset(tmp_path, VOC, "test"))
    for row, cause in (("20 0.5 0.5 0.1 0.1", "20 is an unknown class"), ("1 10 6 16 12", "fractions")):
        put(tmp_path / "labels/test/a.txt", row)
        with pytest.raises(ValueError, match=rf"a\.txt: .*{cause}"):
            read_dataset(tmp_path, VOC, "test")[0].truth()


def test_masks_and_xml_in_a_plain_folder(tmp_path):
    put(tmp_path / "images/a.jpg")
    put(tmp_path / "images/a.xml", xml(("motorbike", BIKE), ("cat", CAT)))
    put(tmp_path / "masks/a.png", MASK)
    (sample,) = read_dataset(tmp_path, VOC)
    np.testing.assert_array_equal(sample.truth().mask, MASK)
    np.testing.assert_array_equal(sample.truth().objects.xyxy, [BIKE, CAT])
    (tmp_path / "images/a.xml").unlink()
    put(tmp_path / "masks/a.png", (MASK == 8) * np.uint8(255))
    np.testing.assert_array_equal(read_dataset(tmp_path, Vocabulary(["cat"]))[0].truth().mask, MASK == 8)


def test_uiuc_sentences(tmp_path):
    put(tmp_path / "dataset/cat/a.jpg")
    put(tmp_path / "sentence/cat/a.txt", "A cat.\nIt sleeps.\n")
    assert read_dataset(tmp_path, VOC)[0].captions == ("A cat.", "It sleeps.")


def test_leftovers_on_both_sides_are_counted(tmp_path, caplog):
    for name in ("a.jpg", "sub/b.jpg", "sub/c.jpg"):
        put(tmp_path / name)
    put(
        tmp_path / "metadata.csv",
        "file_name,caption,scene_type\na.jpg,A cat.,home\ngone.jpg,One.,\ngone.jpg,Two.,",
    )
    put(tmp_path / "sub/metadata.jsonl", {"file_name": "b.jpg", "text": "A dog."})
    samples = read_dataset(tmp_path, VOC)
    assert [(s.captions, s.scene_type) for s in samples] == [
        (("A cat.",), "home"),
        (("A dog.",), None),
        ((), None),
    ]
    assert "captions that match no photo: 2 (gone.jpg)" in caplog.text
    assert "photos with no caption: 1 (c.jpg)" in caplog.text


@pytest.mark.parametrize("seed", range(20))
def test_run_lengths_are_those_of_pycocotools(seed):
    random = np.random.default_rng(seed)
    box = [0, 0, 40, 20] if seed < 6 else np.sort(random.uniform(-5, 45, (2, 2)), 0).ravel()
    objects = Objects([box], ["cat"], crops=[random.random((5, 7)) < seed % 3 / 2])
    assert run_lengths(objects, 0, SHAPE) == packed(objects.mask(0, SHAPE))
    np.testing.assert_array_equal(
        decode_segmentation(run_lengths(objects, 0, SHAPE), SHAPE), objects.mask(0, SHAPE)
    )


def test_coco_files_in_split_folders(tmp_path):
    for split in ("train", "valid", "test"):
        put(tmp_path / split / "a.jpg")
        put(tmp_path / split / "_annotations.coco.json", coco([corners(*CAT)]))
    assert [sample.image.parent.name for sample in read_dataset(tmp_path, VOC)] == ["train", "valid"]
    assert_clean(*read_dataset(tmp_path, VOC, "test"))


def test_a_voc_folder_among_photos_is_not_read_with_the_wrong_colours(tmp_path):
    put(tmp_path / "a.jpg")
    put(tmp_path / "export/SegmentationClass/a.png", MASK)
    with pytest.raises(ValueError, match="export: a VOC data set within"):
        read_dataset(tmp_path, VOC)
