import numpy as np
import pytest

from sceneparse.cluster import ShardedObjective
from sceneparse.graph import Example, FactorGraph, Feature, fit, grid_pairs


def example(seed):
    """A noisy picture of two halves. Odd ones have a row without labels, and the last has one more weight."""
    rng, graph = np.random.default_rng(seed), FactorGraph()
    x = graph.add_variables((5, 6), 3)
    truth = rng.permutation(3)[x % 6 // 3]
    graph.add_unaries(x, Feature(np.eye(3)[truth] + rng.normal(size=(5, 6, 3)), 0))
    graph.add_potts(grid_pairs(x), Feature(1, 1 + (seed == 6)))
    truth[: seed % 2] = -1
    return Example(graph, truth, loss=0.1)


def test_sharded_learning_matches_one_process(cluster):
    expected = fit(map(example, range(7)))
    with ShardedObjective(example, range(7)) as objective:
        result = fit(objective)
    assert len(result.weights) == 3 and result.weights.min() > 0.1
    assert result.weights == pytest.approx(expected.weights, abs=1e-6)
    assert result.objective == pytest.approx(expected.objective, rel=1e-9)
