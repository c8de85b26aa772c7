"""Each export is read by the library that people use for it, and by our own training."""

import json
import os

import numpy as np
import pytest
import supervision
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from torchvision.datasets import VOCDetection, VOCSegmentation

from sceneparse.cli import main
from sceneparse.data.datasets import read_dataset
from sceneparse.data.exports import export
from sceneparse.data.images import read_image
from sceneparse.data.jobs import plan_jobs
from sceneparse.data.results import read_scene
from sceneparse.holistic.runs import run_jobs
from sceneparse.scene.vocabulary import Vocabulary

pytestmark = pytest.mark.filterwarnings("ignore:__array__")
NAMES = ("a", "b", "sub é/c d")


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


@pytest.mark.parametrize("format", ["coco", "voc", "yolo"])
def test_training_reads_an_export_back(results, tmp_path, format):
    assert main(["export", str(results), "--format", format, "--out", str(tmp_path / "out")]) == 0
    vocabulary = Vocabulary(["motorcycle", "tree", "cat"])
    for sample, name in zip(read_dataset(tmp_path / "out", vocabulary), NAMES, strict=True):
        scene, truth = read_scene(results / f"{name}.json"), sample.truth()
        assert sample.captions == scene.captions
        assert truth.objects.labels.tolist() == ["cat", "motorcycle"]
        np.testing.assert_allclose(truth.objects.xyxy, scene.likely_objects.xyxy, atol=0.06)
        for row, value in enumerate((3, 1)):
            assert iou(truth.mask == value, scene.object_mask(row)) >= (0.97 if format == "yolo" else 1)


def test_pycocotools_scores_an_export_against_other_ids(results, tmp_path):
    export(results, tmp_path / "plain", "coco")
    truth = json.loads((tmp_path / "plain/annotations/instances_default.json").read_bytes())
    truth["categories"] = [{"id": 17, "name": "cat"}, {"id": 4, "name": "motorcycle"}]
    for image in truth["images"]:
        image["id"] += 100
    for entry in truth["annotations"]:
        entry.update(image_id=entry["image_id"] + 100, category_id={8: 17, 14: 4}[entry["category_id"]])
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    export(results, tmp_path / "out", "coco", min_score=0, photos=False, ids_from=tmp_path / "truth.json")
    found = COCO(tmp_path / "out/annotations/instances_default.json")
    np.testing.assert_array_equal(
        found.annToMask(found.anns[1]), read_scene(results / "a.json").object_mask(0)
    )
    for kind in ("bbox", "segm"):
        scoring = COCOeval(COCO(tmp_path / "truth.json"), found, kind)
        scoring.evaluate(), scoring.accumulate(), scoring.summarize()
        assert scoring.stats[0] == pytest.approx(1)
    assert not (tmp_path / "out/images").exists()


def test_torchvision_reads_voc(results, tmp_path):
    export(results, tmp_path / "VOCdevkit/VOC2012", "voc")
    scene = read_scene(results / "a.json")
    photo, mask = VOCSegmentation(tmp_path, image_set="trainval")[0]
    assert photo.size == (80, 60)
    np.testing.assert_array_equal(mask, scene.mask)
    cat = VOCDetection(tmp_path, image_set="trainval")[0][1]["annotation"]["object"][0]
    assert (cat["name"], cat["bndbox"]) == ("cat", {"xmin": "6", "ymin": "11", "xmax": "36", "ymax": "41"})


@pytest.mark.parametrize("format", ["coco", "yolo"])
def test_supervision_reads_masks(results, tmp_path, format):
    export(results, out := tmp_path / "out", format)
    if format == "coco":
        paths = (out / "images/default", out / "annotations/instances_default.json")
        dataset = supervision.DetectionDataset.from_coco(*map(str, paths), force_masks=True)
    else:
        paths = (out / "images", out / "labels", out / "data.yaml")
        dataset = supervision.DetectionDataset.from_yolo(*map(str, paths), force_masks=True)
    found, scene = dataset.annotations[min(dataset.image_paths)], read_scene(results / "a.json")
    assert [dataset.classes[number] for number in found.class_id] == ["cat", "motorbike"]
    # It fills a polygon's border pixels too, which widens these small objects by a pixel.
    assert min(iou(found.mask[row], scene.object_mask(row)) for row in (0, 1)) >= (
        0.85 if format == "yolo" else 1
    )


def test_turned_photos_are_exported_upright(parser, photos, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(photos / "a.png").save(photos / "turned.png", exif=exif)
    list(run_jobs(parser, plan_jobs([photos / "turned.png"], tmp_path / "results")))
    export(tmp_path / "results", tmp_path / "out", "yolo")
    copy = np.array(Image.open(tmp_path / "out/images/turned.jpg"))
    assert np.abs(copy.astype(int) - read_image(photos / "turned.png")).mean() < 8


def test_an_export_replaces_only_an_untouched_export(results, photos, tmp_path):
    with pytest.raises(ValueError, match="holds other files"):
        export(results, photos, "yolo")
    export(results, out := tmp_path / "out", "yolo")
    (results / "b.json").unlink()
    assert export(results, out, "yolo") == 2
    assert not (out / "labels/b.txt").exists()
    (photos / "a.png").write_bytes(b"other")
    with pytest.raises(ValueError, match=r"a\.png has changed"):
        export(results, out, "yolo")
    assert (out / "labels/a.txt").exists()
    later = (out / "labels/a.txt").stat().st_mtime + 60
    os.utime(out / "labels/a.txt", (later, later))
    with pytest.raises(ValueError, match=r"a\.txt: added or changed"):
        export(results, out, "yolo")
    with pytest.raises(ValueError, match="no results"):
        export(photos, tmp_path / "none", "coco")
