"""Building graphs: what each call means, and what it refuses."""

import itertools

import numpy as np
import pytest

from sceneparse.graph import FactorGraph, Feature, grid_pairs, max_product, sum_product


def test_each_kind_scores_as_documented():
    rng = np.random.default_rng(0)
    unaries, table, switch, counts = (rng.normal(size=shape) for shape in [(2, 3), (3, 2, 3), (2, 2, 2), 4])
    graph = FactorGraph()
    x, b = graph.add_variables(2, labels=3), graph.add_variables(3)
    graph.add_unaries(x, unaries)
    graph.add_unaries(x[0], [1, 0, 0])
    graph.add_potts([x], 0.7)
    graph.add_tables([x[1], b[0], x[0]], table)
    graph.add_label_switches(x, b[1], [2, 0], switch)
    graph.add_cardinality(b, counts)
    graph.add_or(b[:2], b[2])
    graph.add_sparse_tables([b[0], x[0]], [[1, 2], [0, 0], [0, 1]], [5, 6, 7])
    for labels in itertools.product(range(3), range(3), *[range(2)] * 3):
        x0, x1, b0, b1, b2 = labels
        expected = unaries[0, x0] + unaries[1, x1] + (x0 == 0) - 0.7 * (x0 != x1) + table[x1, b0, x0]
        expected += switch[0, int(x0 == 2), b1] + switch[1, int(x1 == 0), b1] + counts[b0 + b1 + b2]
        expected += {(1, 2): 5, (0, 0): 6, (0, 1): 7}.get((b0, x0), -np.inf)
        assert graph.value(labels) == pytest.approx(expected if b2 == (b0 or b1) else -np.inf)


def test_features_stand_for_their_values_in_every_kind():
    rng = np.random.default_rng(1)
    weights = rng.normal(size=12)
    graphs = FactorGraph(weights), FactorGraph()

    def add(method, *arguments, shape):
        values, index, offset = rng.normal(size=shape), rng.integers(12, size=shape[-1:]), rng.normal()
        getattr(graphs[0], method)(*arguments, offset - 2 * Feature(values, index) + Feature(1, 3))
        getattr(graphs[1], method)(*arguments, offset - 2 * values * weights[index] + weights[3])

    for graph in graphs:
        x, b = graph.add_variables(3, labels=3), graph.add_variables(3)
    add("add_unaries", x, shape=(3, 3))
    add("add_potts", [x[:2], x[1:]], shape=(2,))
    add("add_potts", [x[:2], x[1:]], shape=())
    add("add_tables", np.c_[x, b], shape=(3, 3, 2))
    add("add_tables", np.c_[x, b], shape=(3, 2))
    add("add_label_switches", x, b, 1, shape=(3, 2, 2))
    add("add_cardinality", b, shape=(4,))
    add("add_cardinality", b[:0], shape=(1,))
    add("add_sparse_tables", [b[:2], b[1:]], [[0, 0], [1, 1], [1, 0]], shape=(2, 3))
    inputs, index = rng.normal(size=(3, 4)), np.arange(12).reshape(4, 3)
    graphs[0].add_unaries(x, Feature.dot(inputs, index))
    graphs[1].add_unaries(x, inputs @ weights[index])
    for labels in itertools.product(*[range(3)] * 3, *[range(2)] * 3):
        assert graphs[0].value(labels) == pytest.approx(graphs[1].value(labels))


@pytest.mark.parametrize("batch", [(), (2,)])
def test_tables_keep_their_values_whatever_kind_they_are_recognised_as(batch):
    for table in np.eye(3), np.array([[1, 2], [3, 4], [1, 2]]), np.where(np.eye(9, k=1), 1, -np.inf):
        graph = FactorGraph()
        x = graph.add_variables((2, 2), labels=table.shape)
        graph.add_tables(x, np.broadcast_to(table, batch + table.shape))
        for first, second in np.ndindex(table.shape):
            assert graph.value([first, second] * 2) == 2 * table[first, second]


def test_weights_change_without_a_rebuild():
    graph = FactorGraph()
    graph.add_unaries(graph.add_variables(1), Feature([0, 1], 1))
    with pytest.raises(ValueError, match="no weights"):
        max_product(graph)
    with pytest.raises(ValueError, match="use weight 1"):
        max_product(graph.with_weights([1]))
    graph.set_weights([0, 2])
    assert graph.with_weights([0, 5]).value([1]) == 5
    assert graph.value([1]) == 2


def test_empty_batches_and_empty_graphs_are_legal():
    graph = FactorGraph()
    none = graph.add_variables(0, labels=5)
    graph.add_unaries(none, np.zeros((0, 5)))
    graph.add_potts([], [])
    graph.add_potts(grid_pairs(none), Feature([], 0))
    graph.add_tables(np.zeros((0, 3), int), np.zeros((0, 2, 2, 2)))
    graph.add_label_switches([], [], [], np.zeros((0, 2, 2)))
    graph.add_sparse_tables(np.zeros((0, 2), int), [[0, 0]])
    graph.add_cardinality(np.zeros((0, 2), int), [0, 0, 0])
    graph.add_and([], [])
    assert graph.num_factors == 0
    assert max_product(graph).exact and max_product(graph).value == 0
    assert sum_product(graph).log_z == 0 and sum_product(graph).marginals[none].shape == (0, 0)


def test_grid_pairs_join_neighbours_along_each_axis():
    assert grid_pairs([[0, 1, 2], [3, 4, 5]]).tolist() == [
        [0, 3],
        [1, 4],
        [2, 5],
        [0, 1],
        [1, 2],
        [3, 4],
        [4, 5],
    ]


MISTAKES = {
    "nan": lambda g: g.add_unaries([0], [[0, np.nan]]),
    "hold inf": lambda g: g.add_tables([0, 1], [[0, np.inf], [0, 0]]),
    r"shape \(1, 2\)": lambda g: g.add_unaries([0], [[0, 1, 2]]),
    r"shape \(2, 3\)": lambda g: g.add_tables([0, 2], np.zeros((3, 2))),
    r"shape \(\.\.\., 2\)": lambda g: g.add_potts([[0, 1, 2]], 1),
    "no variable 3": lambda g: g.add_potts([[0, 1], [0, 3]], 1),
    "no variable -1": lambda g: g.add_unaries([-1], [0, 0]),
    "out of range": lambda g: g.add_potts([[0, 2**32 + 1]], 1),
    "must be integers": lambda g: g.add_potts([[0.5, 1]], 1),
    "repeated": lambda g: g.add_cardinality([0, 1, 0], np.zeros(4)),
    "Potts factor needs equal": lambda g: g.add_potts([[0, 2]], 1),
    "together need equal": lambda g: g.add_unaries([0, 2], 0),
    "must be binary": lambda g: g.add_or([0, 1], 2),
    "watches label 3": lambda g: g.add_label_switches(2, 0, 3, 0),
    "do not broadcast": lambda g: g.add_label_switches([2, 2], [0, 1, 0], 0, 0),
    "has label 2": lambda g: g.add_sparse_tables([0, 1], [[0, 2]]),
    "labels, got 0": lambda g: g.add_variables(1, labels=0),
    "cannot add": lambda g: g.add_variables((10**6, 10**6)),
    "the limit is": lambda g: g.add_variables(10**8, labels=1000),
    "feature is nan": lambda g: g.add_potts([[0, 1]], Feature(np.nan, 0)),
    "indices run from -1": lambda g: g.add_unaries([0], Feature(1, -1)),
    "was given 2": lambda g: max_product(g, evidence={0: 2}),
    "no variable 7": lambda g: max_product(g, evidence={7: 0}),
    "2 labels for 3": lambda g: g.value([0, 0]),
    "one of bethe": lambda g: sum_product(g, counting="kikuchi"),
    "counting number is 0": lambda g: sum_product(g, counting=0),
    "temperature is 0": lambda g: sum_product(g, temperature=0),
    "damping is 1": lambda g: sum_product(g, damping=1),
    "threads is -1": lambda g: sum_product(g, threads=-1),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named_and_changes_nothing(message):
    graph = FactorGraph()
    graph.add_variables(3, labels=[2, 2, 3])
    with pytest.raises(ValueError, match=message):
        MISTAKES[message](graph)
    assert (graph.num_variables, graph.num_factors, graph.num_weights) == (3, 0, 0)
    assert sum_product(graph).log_z == pytest.approx(np.log(12))


def test_a_table_too_large_to_store_is_refused_before_it_is_broadcast():
    graph = FactorGraph()
    x = graph.add_variables(4, labels=1000)
    for potentials in 0, Feature(1, 0):
        with pytest.raises(ValueError, match="the limit is"):
            graph.add_tables(x, potentials)


def test_an_unknown_option_is_a_type_error():
    with pytest.raises(TypeError, match="dampng"):
        sum_product(FactorGraph(), dampng=0.5)
