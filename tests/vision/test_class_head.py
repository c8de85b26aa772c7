import numpy as np
import torch

from sceneparse.vision.class_head import WhitenedPatches

CPU = torch.device("cpu")


def clusters(count, seed):
    """Two classes that part along a weak axis, far from the origin, under strong noise on another."""
    random = np.random.default_rng(seed)
    labels = np.arange(count) % 2
    features = 20 + random.normal(size=(count, 12)) * [10, *[0.05] * 11]
    features[:, 1] += labels
    return torch.tensor(features).float(), labels


def test_a_head_learned_on_whitened_patches_reads_plain_ones():
    features, labels = clusters(600, 0)
    head = WhitenedPatches(features, torch.eye(2)[labels], 8).train(np.arange(600), 60, 0.1, 0, CPU)
    features, labels = clusters(200, 1)
    assert (head(features).argmax(1).numpy() == labels).mean() > 0.98


def test_scores_are_the_logits_averaged_over_like_patches():
    features, labels = clusters(100, 0)
    head = WhitenedPatches(features, torch.eye(2)[labels], 8).train(np.arange(100), 5, 0.25, 0, CPU)
    grid = np.random.default_rng(0).normal(size=(30, 40, 12)).astype(np.float32)  # More than one batch.
    flat = grid.reshape(-1, 12)
    unit = flat / np.linalg.norm(flat, axis=1, keepdims=True)
    weights = np.exp(unit @ unit.T / 0.25)
    odds = np.exp(weights @ head(torch.tensor(flat)).numpy() / weights.sum(1, keepdims=True))
    np.testing.assert_allclose(head.scores(grid).reshape(-1, 2), odds / odds.sum(1, keepdims=True), atol=0.01)
