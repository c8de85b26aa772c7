import numpy as np
import pytest
import torch
from skimage import data

from sceneparse.scene.evidence import pool_grid
from sceneparse.scene.objects import nearest
from sceneparse.scene.resampling import paste, stretch
from sceneparse.vision.proposals import propose
from sceneparse.vision.regions import find_regions


def test_segments_follow_edges_and_super_segments_follow_features():
    horse = ~data.horse()
    image = np.repeat(np.where(horse, 40, 200).astype(np.uint8)[..., None], 3, 2)
    share = stretch(horse.astype(np.float32), (60, 80))
    regions = find_regions(image, np.stack([share, 1 - share], 2))
    truth = nearest(horse, regions.segments.shape).ravel()
    for labels, purity in ((regions.segments, 0.98), (regions.parents[regions.segments], 0.96)):
        inside, sizes = np.bincount(labels.ravel(), truth), np.bincount(labels.ravel())
        assert np.maximum(inside, sizes - inside).sum() > purity * truth.size
    assert regions.parents.max() < len(regions.parents) / 2


def test_enlarging_and_pooling_agree_with_torch():
    grid = np.random.default_rng(0).random((5, 7, 3), np.float32)
    large = torch.nn.functional.interpolate(
        torch.tensor(grid).permute(2, 0, 1)[None], (20, 31), mode="bilinear"
    )[0].numpy()
    np.testing.assert_allclose(stretch(grid.transpose(2, 0, 1), (20, 31)), large, atol=1e-5)
    segments = np.arange(20 * 31).reshape(20, 31) // 100
    np.testing.assert_allclose(
        pool_grid(segments, grid), [large[:, segments == k].mean(1) for k in range(7)], atol=1e-5
    )


def test_a_pasted_shape_has_its_box_s_area():
    pasted = paste(np.ones((28, 28)), np.array([2.25, 3.5, 9.5, 4.0]), (slice(3, 4), slice(2, 10)))
    assert pasted.sum() == pytest.approx(7.25 * 0.5)


def test_each_blob_of_class_scores_is_a_candidate_even_if_faint():
    scores = np.zeros((20, 30, 4), np.float32)
    scores[2:8, 3:9, 1], scores[12:16, 20:28, 1], scores[10:14, 2:6, 2] = 0.9, 0.8, 0.1
    boxes, classes, chances = propose(scores, np.array([1, 2, 3]))
    np.testing.assert_allclose(boxes, [[3, 2, 9, 8], [20, 12, 28, 16], [2, 10, 6, 14]])
    assert classes.tolist() == [1, 1, 2]
    np.testing.assert_allclose(chances, [0.9, 0.8, 0.1], rtol=0.15)
