import numpy as np
import pytest

import sceneparse.graph as sg


def potts_grid(strength, labels=3):
    graph = sg.FactorGraph()
    pixels = graph.add_variables((4, 5), labels)
    graph.add_unaries(pixels, np.random.default_rng(0).normal(0, 0.3, (4, 5, labels)))
    graph.add_potts(sg.grid_pairs(pixels), strength)
    return graph, pixels


def test_draws_follow_the_evidence():
    graph, pixels = potts_grid(0.7)
    samples = sg.gibbs(graph, 5000, variables=pixels, evidence={6: 2})
    assert samples.labels.shape == (4, 5000, 4, 5)
    assert (samples.labels[..., 1, 1] == 2).all()
    np.testing.assert_allclose(
        samples.marginals(), sg.marginals(graph, evidence={6: 2}).marginals[pixels], atol=0.03
    )
    diagnostics = samples.diagnostics()
    assert diagnostics.r_hat.shape == (4, 5)
    assert diagnostics.r_hat.max() < 1.01
    assert diagnostics.effective_sample_size.min() > 2000


def test_stuck_chains_are_exposed():
    graph, _ = potts_grid(30.0)
    samples = sg.gibbs(graph, 100, chains=2, initial=[[0] * 20, [2] * 20])
    assert (samples.diagnostics().r_hat > 1.1).all()
    assert (samples.diagnostics().effective_sample_size < 10).all()


def test_hard_constraints_do_not_trap_a_chain():
    """Exactly one of 30 is on, and two copies must agree: no single change leads anywhere."""
    graph = sg.FactorGraph()
    choices, copies = graph.add_variables(30), graph.add_variables(2, 50)
    graph.add_cardinality(choices, np.where(np.arange(31) == 1, 0, -np.inf))
    graph.add_tables(copies, np.where(np.eye(50), 0, -np.inf))
    labels = sg.gibbs(graph, 300, chains=1, warmup=0).labels[0]
    assert (labels[:, choices].sum(axis=1) == 1).all()
    assert (labels[:, copies[0]] == labels[:, copies[1]]).all()
    assert labels[:, choices].any(axis=0).sum() > 25
    assert len(set(labels[:, copies[0]])) > 40


def test_thinning_and_warmup_pick_from_one_chain():
    graph, _ = potts_grid(0.5)
    every = sg.gibbs(graph, 1000, warmup=0).labels
    np.testing.assert_array_equal(sg.gibbs(graph, 300, warmup=100, thin=3).labels, every[:, 102::3])


def test_no_variables():
    samples = sg.gibbs(sg.FactorGraph(), 5)
    assert samples.labels.shape == (4, 5, 0)
    assert samples.diagnostics().r_hat.shape == (0,)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"chains": 0}, "at least 1"),
        ({"warmup": -1}, "negative"),
        ({"draws": 10**9}, "limit"),
        ({"variables": [20]}, "no variable 20"),
        ({"initial": [0, 1]}, "shape"),
        ({"initial": [3] * 20}, "labels 0 to 2"),
        ({"initial": [0] * 20, "evidence": {0: 1}}, "zero probability"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(ValueError, match=cause):
        sg.gibbs(potts_grid(1.0)[0], **options)


def test_contradictory_evidence():
    graph = sg.FactorGraph()
    a, b, either = graph.add_variables(3)
    graph.add_or([a, b], either)
    with pytest.raises(ValueError, match="contradict"):
        sg.gibbs(graph, evidence={a: 1, either: 0})


@pytest.mark.filterwarnings("ignore")
def test_draws_load_into_arviz_and_diagnostics_agree():
    arviz = pytest.importorskip("arviz")
    graph, pixels = potts_grid(1.0, labels=2)
    samples = sg.gibbs(graph, 501, variables=pixels)
    posterior = arviz.convert_to_dataset(samples.labels)
    ours = samples.diagnostics()
    np.testing.assert_allclose(ours.r_hat, arviz.rhat(posterior, method="split")["x"])
    np.testing.assert_allclose(
        ours.effective_sample_size, arviz.ess(posterior, method="mean")["x"], rtol=1e-3
    )
