import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sklearn.metrics import jaccard_score

from sceneparse.scene.objects import Objects
from sceneparse.scene.scores import DetectionScores, class_iou, gain_interval, mean_iou, overlap_counts

LABELS = ["cat", "dog", "cow"]


def random_objects(random, count, size=20):
    corners = random.uniform(0, 40, (count, 2))
    return Objects(
        np.hstack([corners, corners + random.uniform(5, size, (count, 2))]), random.choice(LABELS, count)
    )


def as_coco(photos):
    entries = [
        {"image_id": number, "category_id": LABELS.index(label), "iscrowd": crowd, "score": score}
        | {"bbox": [x0, y0, x1 - x0, y1 - y0], "area": (x1 - x0) * (y1 - y0)}
        for number, groups in enumerate(photos)
        for crowd, objects in enumerate(groups)
        for label, (x0, y0, x1, y1), score in objects
    ]
    coco = COCO()
    coco.dataset = {
        "images": [{"id": number} for number in range(len(photos))],
        "categories": [{"id": number} for number in range(len(LABELS))],
        "annotations": [{"id": number, **entry} for number, entry in enumerate(entries, 1)],
    }
    coco.createIndex()
    return coco


@pytest.mark.parametrize("seed", range(4))
def test_average_precision_is_that_of_pycocotools(seed):
    random, ours, truths, found = np.random.default_rng(seed), DetectionScores(), [], []
    for count in range(12):
        true, crowds, strays = (random_objects(random, *size) for size in ((count,), (count % 3, 60), (4,)))
        near = true[random.integers(max(count, 1), size=2 * count)]
        boxes = np.vstack([near.xyxy + random.uniform(-2, 2, near.xyxy.shape), strays.xyxy])
        guesses = Objects(boxes, [*near.labels, *strays.labels], random.random(len(boxes)))
        ours.add(guesses, true, crowds)
        truths.append((true, crowds))
        found.append((guesses,))
    theirs = COCOeval(as_coco(truths), as_coco(found), "bbox")
    theirs.evaluate(), theirs.accumulate()
    expected = theirs.eval["precision"][..., 0, -1].mean(1)
    np.testing.assert_allclose([ours.by_class()[label] for label in LABELS], expected.T, atol=1e-9)
    assert 0.05 < ours.mean().mean() == pytest.approx(expected.mean())


def test_iou_is_that_of_scikit_learn_without_void_and_absent_classes():
    random = np.random.default_rng(0)
    true = random.choice([0, 1, 3, 255], (30, 30)).astype(np.uint8)
    predicted = random.integers(4, size=(30, 30), dtype=np.uint8)
    expected = jaccard_score(true[true != 255], predicted[true != 255], labels=[0, 1, 3], average=None)
    counts = overlap_counts(predicted, true, 4)
    np.testing.assert_allclose(class_iou(counts), np.insert(expected, 2, np.nan))
    assert mean_iou(counts) == pytest.approx(expected.mean())


def test_the_interval_of_a_gain_is_paired():
    before = np.random.default_rng(0).integers(10, 50, (30, 3, 4)) + np.array([[0], [60], [60]])
    after = before + np.array([[2], [0], [0]])
    low, high = gain_interval(before, after)
    assert gain_interval(before, before) == (0, 0)
    assert 0 < low < mean_iou(after.sum(0)) - mean_iou(before.sum(0)) < high < 2 * low
