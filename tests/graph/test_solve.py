import os
import signal
import threading
from pathlib import Path

import numpy as np
import pytest

import sceneparse.graph as sg

UAI = Path(__file__).resolve().parents[3] / "shared/data/uai"


def spin_glass(shape, strength=2.0, seed=0):
    random = np.random.default_rng(seed)
    graph = sg.FactorGraph()
    spins = graph.add_variables(shape)
    pairs = sg.grid_pairs(spins)
    fields, couplings = random.uniform(-1, 1, (*shape, 2)), random.uniform(-strength, strength, len(pairs))
    graph.add_unaries(spins, fields)
    graph.add_potts(pairs, couplings)
    return graph, fields, couplings


def transfer_matrix(fields, couplings, combine):
    """Log Z or the best value of a grid, by a dynamic programme over whole rows."""
    rows, columns = fields.shape[:2]
    down = couplings[: (rows - 1) * columns].reshape(rows - 1, columns)
    across = couplings[(rows - 1) * columns :].reshape(rows, columns - 1)
    states = np.indices((2,) * columns, np.int8)
    table = np.zeros((2,) * columns)
    for row in range(rows):
        for column in range(columns if row else 0):
            table = combine(table, np.flip(table, column) - down[row - 1, column])
        for column in range(columns):
            table = table + fields[row, column][states[column]]
            if column:
                table = table - across[row, column - 1] * (states[column] != states[column - 1])
    return combine.reduce(table.ravel())


def test_frustrated_grid_is_solved_exactly():
    graph, fields, couplings = spin_glass((30, 12), strength=6)
    assert not sg.max_product(graph).exact
    best, total = sg.most_probable(graph, time_limit=60), sg.log_partition(graph, time_limit=60)
    assert best.exact
    assert best.value == pytest.approx(transfer_matrix(fields, couplings, np.maximum), abs=1e-5)
    assert best.value == graph.value(best.labels) <= best.bound
    assert (total.exact, total.method) == (True, "elimination")
    assert total.log_z == pytest.approx(transfer_matrix(fields, couplings, np.logaddexp), abs=1e-8)


def test_twenty_by_twenty_grid_is_exact_within_a_small_memory_limit():
    graph, *_ = spin_glass((20, 20))
    assert sg.log_partition(graph, time_limit=120, memory_limit=200 << 20).exact


def test_search_finds_the_optimum_without_elimination():
    graph, fields, couplings = spin_glass((12, 12), strength=6)
    found = sg.most_probable(graph, time_limit=1, memory_limit=0)
    assert (found.exact, found.stop_reason) == (False, "time_limit")
    assert found.value == pytest.approx(transfer_matrix(fields, couplings, np.maximum))
    assert found.bound > found.value


def test_approximation_beats_loopy_propagation():
    graph, *_ = spin_glass((14, 14), strength=5)
    truth = sg.marginals(graph, time_limit=60)
    found = sg.marginals(graph, time_limit=3, memory_limit=40_000)
    loopy = sg.sum_product(graph)
    assert truth.exact
    assert not found.exact
    error, loopy_error = (
        np.abs(result.marginals.flat - truth.marginals.flat).mean() for result in (found, loopy)
    )
    assert error < loopy_error / 3
    assert found.log_z == pytest.approx(truth.log_z, abs=0.5)
    assert found.bound >= truth.log_z


def test_long_narrow_models_are_exact_and_wide_ones_say_that_they_are_not():
    strip, fields, couplings = spin_glass((1500, 3))
    assert sg.marginals(strip).log_z == pytest.approx(transfer_matrix(fields, couplings, np.logaddexp))
    assert sg.marginals(strip).exact
    wide = sg.marginals(spin_glass((70, 70), strength=0.5)[0])
    assert (wide.method, wide.stop_reason) == ("belief propagation", "converged")


def test_trees_are_exact_even_where_tables_would_not_fit():
    graph = sg.FactorGraph()
    graph.add_cardinality(graph.add_variables(200), np.where(np.arange(201) == 1, 0, -np.inf))
    result = sg.marginals(graph)
    assert result.exact
    np.testing.assert_allclose(result.marginals[:][:, 1], 1 / 200)


def test_evidence_ties_batches_and_empty_graphs():
    graph = sg.FactorGraph()
    triangle = graph.add_variables(3, 3)
    graph.add_tables([[0, 1], [1, 2], [2, 0]], np.where(np.eye(3), -np.inf, 0))
    assert sorted(sg.most_probable(graph).labels) == [0, 1, 2]
    result = sg.marginals(graph, evidence={0: 2})
    np.testing.assert_allclose(result.marginals[triangle], [[0, 0, 1], [0.5, 0.5, 0], [0.5, 0.5, 0]])
    assert [each.log_z for each in sg.log_partition([graph, sg.FactorGraph()])] == pytest.approx(
        [np.log(6), 0]
    )
    assert sg.most_probable(sg.FactorGraph()).exact
    for solver in (sg.most_probable, sg.marginals, sg.log_partition):
        with pytest.raises(ValueError, match="contradict"):
            solver(graph, evidence={0: 1, 1: 1})
        with pytest.raises(ValueError, match="time_limit"):
            solver(graph, time_limit=-1)


def test_impossible_constraints_are_proved_impossible_by_search():
    graph = sg.FactorGraph()
    graph.add_variables(100, 4)
    pigeons = [(a, b) for a in range(5) for b in range(a)]
    graph.add_tables(pigeons, np.where(np.eye(4), -np.inf, 0))
    with pytest.raises(ValueError, match="zero probability"):
        sg.most_probable(graph)


@pytest.mark.parametrize("solver", [sg.most_probable, sg.marginals, sg.log_partition])
def test_no_time_still_gives_an_answer(solver):
    result = solver(spin_glass((30, 30), strength=6)[0], time_limit=0)
    assert result.stop_reason == "time_limit"


@pytest.mark.parametrize("solver", [sg.most_probable, sg.marginals])
def test_ctrl_c_stops_a_long_call(solver):
    graph, *_ = spin_glass((50, 50), strength=10)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        solver(graph, time_limit=600)


@pytest.mark.skipif(not UAI.exists(), reason="needs the competition models")
@pytest.mark.parametrize(
    "name", ["Pedigree/Pedigree_11", "Promedus/Promedus_11", "Segmentation/Segmentation_11", "CSP/CSP_12"]
)
def test_competition_answers(name):
    graph = sg.read_uai(UAI / f"{name}.uai.gz")
    evidence = sg.read_evidence(UAI / f"{name}.uai.evid", graph)
    answer = {task: (UAI / f"{name}.uai.{task}").read_text().split()[1:] for task in ("MAP", "MAR", "PR")}
    best = sg.most_probable(graph, evidence=evidence)
    assert best.exact
    assert best.value == pytest.approx(graph.value(np.array(answer["MAP"][1:], int)))
    result = sg.marginals(graph, evidence=evidence)
    counts = np.cumsum(graph.num_labels + 1) - graph.num_labels - 1
    np.testing.assert_allclose(
        result.marginals.flat, np.delete(np.array(answer["MAR"][1:], float), counts), atol=1e-5
    )
    assert result.log_z / np.log(10) == pytest.approx(float(answer["PR"][0]), abs=1e-3)
