import numpy as np
import pytest
from pycocotools import mask as rle
from skimage.measure import points_in_poly

from sceneparse.scene.objects import Objects, box_iou, nearest, window
from sceneparse.scene.outlines import outline

PETS = Objects([[0, 0, 4, 2], [1.5, 1, 3.2, 9]], ["cat", "dog"], [0.9, 0.4], [np.array([[True, False]])] * 2)


def test_no_objects():
    assert list(Objects()) == list(PETS[[]]) == list(PETS[PETS.scores > 1]) == []
    assert box_iou(Objects().xyxy, PETS.xyxy).shape == (0, 2)


@pytest.mark.parametrize("rows", [slice(1, None), [1], np.array([False, True]), np.array([-1])])
def test_rows_stay_together(rows):
    assert list(PETS[rows]) == [PETS[1]] == [("dog", (1.5, 1, 3.2, 9), 0.4)]
    assert PETS[rows].crops[0] is PETS.crops[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[0, 0, 1]], ["cat"]), r"shape \(1, 4\)"),
        (([[2, 0, 1, 1]], ["cat"]), "x0 <= x1"),
        (([[0, 0, np.nan, 1]], ["cat"]), "finite"),
        (([[0, 0, 1, 1]], ["cat"], [2.5]), "probabilities"),
        (([[0, 0, 1, 1]], ["cat"], None, []), "need 1 masks"),
    ],
)
def test_bad_objects(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Objects(*arguments)


@pytest.mark.parametrize(
    ("box", "rows", "columns"),
    [([1.5, 1, 3.2, 2], (1, 2), (1, 4)), ([-9, -9, 99, 99], (0, 3), (0, 5)), ([7, 7, 7, 7], (2, 3), (4, 5))],
)
def test_a_window_has_at_least_one_pixel_of_the_image(box, rows, columns):
    assert window(np.array(box), (3, 5)) == (slice(*rows), slice(*columns))


def test_a_crop_is_stretched_over_its_box():
    assert PETS.mask(0, (3, 5)).tolist() == [[1, 1, 0, 0, 0], [1, 1, 0, 0, 0], [0] * 5]
    assert nearest(np.arange(6)[None], (1, 2)).tolist() == [[1, 4]]


def test_box_iou_is_that_of_pycocotools():
    xywh = np.random.default_rng(0).uniform(0, 10, (20, 4))
    xyxy = np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])
    np.testing.assert_allclose(box_iou(xyxy, xyxy), rle.iou(xywh, xywh, [0] * 20))


@pytest.mark.parametrize("share", [0.05, 0.3, 0.5, 0.8, 1])
def test_an_outline_holds_just_the_pixels_of_its_mask(share):
    mask = np.random.default_rng(0).random((15, 20)) < share
    centres = np.argwhere(np.ones_like(mask))[:, ::-1] + [
        0.5001,
        0.50003,
    ]  # Off the cuts, which have no width.
    np.testing.assert_array_equal(points_in_poly(centres, outline(mask)), mask.ravel())
    assert len(outline(np.zeros_like(mask))) == 0
