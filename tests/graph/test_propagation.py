"""Belief propagation against a linear-programming solver, closed forms, and what trips other engines."""

import copy
import itertools
import pickle

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.stats import binom

from sceneparse.graph import FactorGraph, grid_pairs, max_product, sum_product


def potts_grid(side=6, labels=4, strength=0.6, seed=0):
    graph = FactorGraph()
    x = graph.add_variables((side, side), labels)
    graph.add_unaries(x, np.random.default_rng(seed).normal(size=(side, side, labels)))
    graph.add_potts(grid_pairs(x), strength)
    return graph, x


def relaxation_optimum(unaries, factors):
    """The local-polytope LP, solved by HiGHS."""
    starts = np.cumsum([0] + [np.size(table) for table in [*unaries, *(table for _, table in factors)]])
    rows, sides = [], []

    def constrain(plus, minus, side):
        rows.append(np.zeros(starts[-1]))
        rows[-1][plus], rows[-1][minus] = 1, -1
        sides.append(side)

    for v in range(len(unaries)):
        constrain(range(starts[v], starts[v + 1]), [], 1)
    for start, (scope, table) in zip(starts[len(unaries) :], factors, strict=False):
        entries = start + np.arange(table.size).reshape(table.shape)
        for axis, v in enumerate(scope):
            for label in range(table.shape[axis]):
                constrain(entries.take(label, axis).ravel(), starts[v] + label, 0)
    costs = np.concatenate([*unaries, *(table.ravel() for _, table in factors)])
    return -linprog(-costs, A_eq=np.array(rows), b_eq=sides, method="highs").fun


def frustrated_model(seed, labels):
    rng = np.random.default_rng(seed)
    graph = FactorGraph()
    x = graph.add_variables(6, labels)
    unaries = 0.3 * rng.normal(size=(6, labels))
    graph.add_unaries(x, unaries)
    factors = [(pair, rng.normal(size=(labels, labels))) for pair in itertools.combinations(x, 2)]
    for scope, table in factors:
        graph.add_tables(scope, table)
    return graph, list(unaries), factors


@pytest.mark.parametrize("schedule", ["sequential", "parallel"])
@pytest.mark.parametrize("seed", range(5))
def test_the_bound_is_the_lp_optimum_on_binary_pairwise_models(seed, schedule):
    graph, unaries, factors = frustrated_model(seed, labels=2)
    assert max_product(graph, schedule=schedule).bound == pytest.approx(
        relaxation_optimum(unaries, factors), abs=1e-3
    )


@pytest.mark.parametrize("seed", [1, 4, 9])
def test_annealing_frees_a_stalled_bound(seed):
    graph, unaries, factors = frustrated_model(seed, labels=5)
    optimum = relaxation_optimum(unaries, factors)
    assert max_product(graph).bound > optimum + 0.1
    assert max_product(graph, anneal=True).bound == pytest.approx(optimum, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_bounds_of_every_kind_close_in_on_the_lp_optimum(seed):
    graph, unaries, factors = frustrated_model(seed, labels=3)
    rng = np.random.default_rng(seed)
    b = graph.add_variables(4)
    unaries += [np.zeros(2)] * 4
    counts, switches = rng.normal(size=5), rng.normal(size=(4, 2, 2))
    graph.add_cardinality(b, counts)
    graph.add_label_switches(range(4), b, 1, switches)
    graph.add_potts([4, 5], -1)
    factors += [(b, counts[np.indices((2,) * 4).sum(0)]), ((4, 5), 1 - np.eye(3))]
    factors += [((v, b[v]), switches[v][[0, 1, 0]]) for v in range(4)]
    optimum = relaxation_optimum(unaries, factors)

    assert max_product(graph).bound >= optimum - 1e-9
    assert max_product(graph, anneal=True).bound == pytest.approx(optimum, abs=1e-3)
    result = None
    for temperature in 0.1, 0.01, 0.001:
        result = sum_product(
            graph, counting="ones", temperature=temperature, warm_start=result, tolerance=1e-8
        )
    entropy = sum(np.log(np.size(table)) for table in [*unaries, *(table for _, table in factors)])
    assert optimum <= result.bound <= optimum + 0.001 * entropy


def test_zero_probabilities_give_exact_zeros_and_no_nan():
    graph, x = potts_grid()
    graph.add_unaries(x[0], [-np.inf, 0, 0, 0])
    graph.add_potts(x[1, :2], np.inf)
    for counting in "bethe", "tree_reweighted", "ones":
        marginals = sum_product(graph, counting=counting, tolerance=1e-9).marginals
        assert (marginals[x[0]][:, 0] == 0).all()
        np.testing.assert_allclose(marginals[x].sum(-1), 1)
        np.testing.assert_allclose(marginals[x[1, 0]], marginals[x[1, 1]], atol=1e-5)


def test_lone_variables_and_separate_parts_are_solved():
    graph = FactorGraph()
    x = graph.add_variables(5, labels=[1, 3, 2, 2, 4])
    graph.add_potts(x[2:4], np.log(3))
    result = sum_product(graph)
    assert result.exact and result.log_z == pytest.approx(np.log(3 * (2 + 2 / 3) * 4))
    np.testing.assert_allclose(result.marginals[x[:2]], [[1, 0, 0], [1 / 3] * 3])
    assert np.asarray(result.marginals).shape == (5, 4)


def test_a_grid_whose_neighbours_must_differ_is_coloured():
    graph = FactorGraph()
    x = graph.add_variables((9, 9), labels=3)
    graph.add_tables(grid_pairs(x), np.where(np.eye(3), -np.inf, 0))
    result = max_product(graph)
    assert result.exact and result.value == 0


def test_hundreds_of_labels_and_huge_potentials_do_not_overflow():
    graph = FactorGraph()
    x = graph.add_variables(3, labels=700)
    graph.add_unaries(x, 2000.0 * (np.arange(700) == np.array([[5], [6], [5]])) + 1e5)
    graph.add_potts(grid_pairs(x), 1500)
    result = sum_product(graph)
    assert result.log_z == pytest.approx(304000)
    np.testing.assert_allclose(result.marginals[x][:, 5], 1)


def test_a_huge_finite_penalty_acts_as_a_constraint():
    graph = FactorGraph()
    x = graph.add_variables(2, labels=3)
    graph.add_unaries(x[0], np.log([0.2, 0.3, 0.5]))
    graph.add_tables(x, np.where(np.eye(3)[::-1], 0, -1e30))
    np.testing.assert_allclose(sum_product(graph).marginals[x[1]], [0.5, 0.3, 0.2])


def test_repeated_edges_add():
    (single, _), (double, x) = potts_grid(strength=0.6), potts_grid(strength=0.3)
    double.add_potts(grid_pairs(x)[:, ::-1], 0.3)
    assert max_product(double).value == pytest.approx(max_product(single).value)


def test_a_cardinality_factor_of_a_thousand_variables_is_exact():
    graph = FactorGraph()
    x = graph.add_variables(1000)
    graph.add_unaries(x, np.log([0.7, 0.3]))
    graph.add_cardinality(x, np.where(np.arange(1001) == 250, 0, -np.inf))
    result = sum_product(graph)
    assert result.log_z == pytest.approx(binom.logpmf(250, 1000, 0.3))
    np.testing.assert_allclose(result.marginals[x][:, 1], 0.25, atol=1e-6)
    assert max_product(graph).labels.sum() == 250


def test_a_switch_on_hundreds_of_variables_converges_with_tree_reweighting():
    graph, x = potts_grid(side=16, labels=3, strength=1)
    switches = graph.add_variables(4)
    graph.add_label_switches(x.reshape(-1, 1), switches, 1, [[0, -1.5], [0, 3]])
    result = sum_product(graph, counting="tree_reweighted", tolerance=1e-5)
    assert result.stop_reason == "converged"
    assert result.log_z == pytest.approx(result.bound, abs=0.01)


@pytest.mark.parametrize("solve", [max_product, sum_product])
def test_contradictory_evidence_is_an_error(solve):
    graph, x = potts_grid(strength=np.inf)
    with pytest.raises(ValueError, match="zero probability"):
        solve(graph, evidence={x[0, 0]: 0, x[5, 5]: 1})


def test_evidence_and_extra_unaries_last_one_call():
    graph, x = potts_grid()
    before = sum_product(graph)
    clamped = sum_product(graph, evidence={x[2, 2]: 3}, warm_start=before)
    pushed = sum_product(graph, extra_unaries=[(x[2, 2], [0, 0, 0, 100])])
    assert clamped.marginals[x[2, 2]].tolist() == [0, 0, 0, 1]
    np.testing.assert_allclose(clamped.marginals[x], pushed.marginals[x], atol=1e-5)
    assert sum_product(graph, extra_unaries=np.ones((6, 6, 4))).log_z == pytest.approx(before.log_z + 36)
    assert sum_product(graph).log_z == before.log_z


def test_results_cross_process_boundaries_and_graphs_copy():
    graph, x = potts_grid()
    result = sum_product(graph)
    assert (pickle.loads(pickle.dumps(result)).marginals[x] == result.marginals[x]).all()
    copy.copy(graph).add_unaries(x, 1)
    assert sum_product(graph).log_z == result.log_z


def test_a_batch_gives_what_each_graph_gives_alone():
    graphs = [potts_grid(seed=seed)[0] for seed in range(5)]
    assert [r.log_z for r in sum_product(graphs, threads=2)] == [sum_product(g).log_z for g in graphs]
    assert max_product([]) == []


@pytest.mark.parametrize("solve", [max_product, sum_product])
def test_a_run_says_why_it_stopped(solve):
    graph, _ = potts_grid(side=20, strength=1.5)
    seen = []
    result = solve(graph, callback=lambda progress: seen.append(progress) or progress.iteration == 3)
    assert (result.stop_reason, [progress.iteration for progress in seen]) == ("callback", [1, 2, 3])
    assert solve(graph, max_iterations=2).stop_reason == "iteration_limit"
    assert solve(graph, time_limit=0).stop_reason == "time_limit"
    with pytest.raises(ZeroDivisionError):
        solve([graph, graph], threads=2, callback=lambda progress: 1 / 0)
