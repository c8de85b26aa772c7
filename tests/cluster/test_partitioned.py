import itertools

import numpy as np
import pytest

from sceneparse.cluster import Part, PartitionedGraph, partitioned, results
from sceneparse.cluster.splitting import blueprints
from sceneparse.graph import FactorGraph, grid_pairs, max_product, sum_product

SIDE, LABELS = 16, 4
IDS = np.arange(SIDE * SIDE).reshape(SIDE, SIDE)
SCORES = np.random.default_rng(0).normal(size=(SIDE, SIDE, LABELS))


class InProcess:
    """Actors without processes, for the many cases that test the mathematics."""

    def __init__(self, factory, build, items, threads):
        self.held = [factory(build, item, 1) for item in items]

    def call(self, method, *shared, each=None):
        own = [()] * len(self.held) if each is None else zip(each)
        return [getattr(held, method)(*first, *shared) for held, first in zip(self.held, own, strict=True)]

    finish = call

    def close(self):
        pass


@pytest.fixture
def in_process(monkeypatch):
    monkeypatch.setattr(partitioned, "Actors", InProcess)
    monkeypatch.setattr(results, "fetch", lambda rows: rows)


def grid():
    graph = FactorGraph()
    graph.add_unaries(graph.add_variables(IDS.shape, LABELS), SCORES)
    graph.add_potts(grid_pairs(IDS), 0.7)
    return graph


def band(rows):
    """These rows of the grid, and the row below them without its unaries or its own edges."""
    first, end = rows
    graph, ids = FactorGraph(), IDS[first : end + 1]
    x = graph.add_variables(ids.shape, LABELS)
    graph.add_unaries(x[: end - first], SCORES[first:end])
    pairs = grid_pairs(x)
    graph.add_potts(pairs[pairs[:, 0] < (end - first) * SIDE], 0.7)
    return Part(graph, ids * 10**10 - 7)


def every_kind(seed):
    """Eight variables with factors of each kind, forbidden labels, a shared table and a constant."""
    rng, graph = np.random.default_rng(seed), FactorGraph()
    x, b = graph.add_variables(3, 3), graph.add_variables(5)
    graph.add_unaries(x, rng.normal(size=(3, 3)))
    graph.add_unaries(b, rng.normal(size=(5, 2)))
    graph.add_unaries(x[1], [0, -np.inf, 0])
    graph.add_potts([x[:2]], 0.4)
    graph.add_tables([x[1:], x[[2, 0]]], rng.normal(size=(3, 3)) / 2)
    graph.add_tables([[x[0], b[1]], [x[2], b[4]]], rng.normal(size=(2, 3, 2)) / 2)
    allowed = [[2, 1], [0, 0], [1, 1], [1, 0], [0, 1]]
    graph.add_sparse_tables([[x[2], b[0]], [x[0], b[3]]], allowed, rng.normal(size=(2, 5)) / 2)
    graph.add_label_switches(x, b[:3], [2, 0, 1], rng.normal(size=(3, 2, 2)) / 2)
    graph.add_cardinality(b[1:4], rng.normal(size=4) / 2)
    graph.add_cardinality(b[:0], [1.5])
    graph.add_or(b[:2], b[2])
    graph.add_and(b[2:4], b[4])
    return graph


def labellings(graph):
    return np.array(list(itertools.product(*map(range, graph.num_labels))))


def test_parts_built_in_actors_match_the_whole_graph(cluster):
    whole, ids = grid(), IDS * 10**10 - 7
    with PartitionedGraph(band, [(0, 5), (5, 11), (11, 16)]) as graph:
        soft, hard = graph.sum_product(counting=0.5), graph.max_product()
        assert graph.bytes_per_round == 2 * 2 * SIDE * LABELS * 16
    expected = sum_product(whole, counting=0.5)
    assert soft.stop_reason == "converged"
    assert soft.marginals[ids] == pytest.approx(expected.marginals[IDS], abs=1e-4)
    assert soft.log_z == pytest.approx(expected.log_z, abs=1e-6)
    best = max_product(whole)
    assert best.exact and hard.stop_reason == "solved"
    assert whole.value(hard.labels[ids].ravel()) == pytest.approx(hard.value) == best.value
    held, labels = hard.labels.part(1)
    assert (held == ids[5:12].ravel()).all() and (labels == hard.labels[held]).all()
    with pytest.raises(ValueError, match="no part has a variable with the id 3"):
        hard.labels[[3]]
    with pytest.raises(ValueError, match="closed"):
        graph.max_product()


def test_an_actors_error_arrives_as_itself(cluster):
    with pytest.raises(ValueError, match=r"^a part gives the id 0 to two of its variables$"):
        PartitionedGraph(lambda _: Part(grid(), IDS // 2), [0])


@pytest.mark.parametrize("seed", range(3))
def test_split_parts_sum_to_the_whole(seed):
    graph = every_kind(seed)
    parts = [plan.build() for plan in blueprints(graph, np.random.default_rng(seed).integers(3, size=8))]
    for labels in labellings(graph):
        total = sum(part.graph.value(labels[part.ids]) for part in parts)
        assert total == pytest.approx(graph.value(labels))


@pytest.mark.parametrize("counting", ["bethe", "ones", 0.5])
@pytest.mark.parametrize(
    ("graph", "parts", "temperature"),
    [
        (grid(), 1, 1),
        (grid(), IDS // 128 * 2 + IDS % 16 // 8, 1),
        (grid(), IDS % 5, 2),
        (every_kind(0), 3, 1),
        (every_kind(1), 8, 1),
    ],
)
def test_marginals_match_the_whole_graphs(in_process, monkeypatch, graph, parts, temperature, counting):
    monkeypatch.setattr(partitioned, "_IDS_AT_ONCE", 100)
    options, ids = {"counting": counting, "temperature": temperature}, np.arange(graph.num_variables)
    result, expected = (
        PartitionedGraph.split(graph, parts).sum_product(**options),
        sum_product(graph, **options),
    )
    assert result.stop_reason == "converged"
    assert result.marginals[ids] == pytest.approx(expected.marginals[ids], abs=1e-4)
    assert result.log_z == pytest.approx(expected.log_z, abs=1e-4)


@pytest.mark.parametrize("max_rounds", [1, 1000])
@pytest.mark.parametrize("seed", range(6))
def test_the_bound_holds_whenever_the_run_stops(in_process, seed, max_rounds):
    graph = every_kind(seed)
    best = max(map(graph.value, labellings(graph)))
    result = PartitionedGraph.split(graph, 2 + seed % 3).max_product(max_rounds=max_rounds)
    assert result.value - 1e-9 <= best <= result.bound + 1e-9
    if max_rounds > 1:
        assert graph.value(result.labels[np.arange(8)]) == pytest.approx(result.value)
        assert result.bound <= max_product(graph).bound + 0.01


def test_limits_stop_a_run(in_process):
    graph = PartitionedGraph.split(grid(), 4)
    early, late = graph.sum_product(max_rounds=2), graph.sum_product(time_limit=0)
    assert (early.stop_reason, early.rounds) == ("iteration_limit", 2)
    assert (late.stop_reason, late.rounds) == ("time_limit", 1)


def lone(labels):
    graph = FactorGraph()
    return Part(graph, graph.add_variables(1, labels))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PartitionedGraph(lone, []), "at least one part"),
        (lambda: PartitionedGraph(lone, [2, 3]), "variable 0 has 2 labels in one part and 3 in another"),
        (lambda: PartitionedGraph(lambda _: Part(grid(), [1]), [0]), "256 variables"),
        (lambda: PartitionedGraph.split(grid(), 257), "cannot split 256 variables into 257"),
        (lambda: PartitionedGraph.split(grid(), [0, 1]), "one for each of 256"),
        (lambda: PartitionedGraph.split(grid(), 2).sum_product(counting="tree_reweighted"), "one number"),
    ],
)
def test_mistakes_are_named(in_process, call, message):
    with pytest.raises(ValueError, match=message):
        call()
