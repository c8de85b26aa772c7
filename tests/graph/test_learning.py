"""Learning against optima found by other means."""

import itertools

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

from sceneparse.graph import Evaluation, Example, FactorGraph, Feature, Objective, fit, grid_pairs

EMISSION, TRANSITION = np.arange(6).reshape(2, 3), np.arange(6, 15).reshape(3, 3)
LABELLINGS = np.array(list(itertools.product(range(3), repeat=4)))


def chain(inputs):
    graph = FactorGraph()
    x = graph.add_variables(len(inputs), labels=3)
    graph.add_unaries(x, Feature.dot(inputs, EMISSION))
    graph.add_tables(grid_pairs(x), Feature(1, TRANSITION))
    return graph


def statistics(inputs):
    """The feature vector of every labelling of a chain of four."""
    picks = np.eye(3)[LABELLINGS]
    emitted, moved = (
        np.einsum("nd,ynk->ydk", inputs, picks),
        np.einsum("ynj,ynk->yjk", picks[:, :-1], picks[:, 1:]),
    )
    return np.c_[emitted.reshape(-1, 6), moved.reshape(-1, 9)]


@pytest.fixture(scope="module")
def chains():
    rng = np.random.default_rng(0)
    labels = np.cumsum(rng.random((20, 4)) < 0.4, axis=1) % 3
    return rng.normal(size=(20, 4, 2)) + np.array([[0, 0], [1, 0], [0, 1]])[labels], labels


def exact_objective(chains, temperature=1.0, loss=0.0):
    """Its value, by enumeration, without the regulariser."""
    inputs, labels = chains
    features = np.array([statistics(sequence) for sequence in inputs])
    wrong = ((labels[:, None] != LABELLINGS) & (labels[:, None] >= 0)).sum(-1)

    def objective(weights):
        scores = features @ weights
        free, clamped = scores + loss * wrong, np.where(wrong == 0, scores, -np.inf)
        if temperature == 0:
            return (free.max(1) - clamped.max(1)).sum()
        return temperature * (logsumexp(free / temperature, 1) - logsumexp(clamped / temperature, 1)).sum()

    return objective


def examples_of(chains, **keywords):
    return [Example(chain(inputs), labels, **keywords) for inputs, labels in zip(*chains, strict=True)]


@pytest.mark.parametrize("hidden", [False, True])
def test_the_log_loss_reaches_the_regularised_maximum_likelihood(chains, hidden):
    inputs, labels = chains
    data = inputs, np.where(hidden & (np.arange(4) == 1), -1, labels)
    l2, prior = np.linspace(0.5, 2, 15), np.full(15, 0.3)
    lower = np.r_[np.full(6, -np.inf), np.zeros(9)]
    objective = exact_objective(data)
    best = minimize(
        lambda w: objective(w) + l2 @ (w - prior) ** 2 / 2,
        prior,
        bounds=[(b, None) for b in lower],
        tol=1e-12,
    )
    result = fit(examples_of(data), l2=l2, prior=prior, lower_bounds=lower)
    assert result.stop_reason == "converged" and (result.weights == 0).any()
    assert result.objective == pytest.approx(best.fun, rel=1e-5)
    np.testing.assert_allclose(result.weights, best.x, atol=5e-3)


def test_temperature_zero_reaches_the_structured_svm(chains):
    smooth, hinge = exact_objective(chains, 1e-3, loss=1), exact_objective(chains, 0, loss=1)
    best = minimize(lambda w: smooth(w) + w @ w / 2, np.zeros(15)).x
    weights = fit(examples_of(chains, loss=1), temperature=0).weights
    assert hinge(weights) + weights @ weights / 2 == pytest.approx(hinge(best) + best @ best / 2, rel=2e-3)


def test_costs_per_label_are_the_same_as_a_hamming_loss(chains):
    inputs, labels = chains[0][0], chains[1][0]
    weights = np.linspace(-1, 1, 15)
    by_label = Example(chain(inputs), labels, loss=[(range(4), 2 - 2 * np.eye(3)[labels])])
    by_number = Example(chain(inputs), dict(enumerate(labels)), loss=2)
    assert Objective([by_label]).evaluate(weights).value == Objective([by_number]).evaluate(weights).value


def test_the_scale_of_a_feature_does_not_slow_learning(chains):
    inputs, labels = chains
    scales = np.array([1e4, 1e-4])
    plain = fit(examples_of(chains))
    units = np.r_[np.repeat(scales, 3), np.ones(9)]
    scaled = fit(examples_of((inputs * scales, labels)), l2=units**2)
    assert scaled.iterations <= plain.iterations + 2
    np.testing.assert_allclose(scaled.weights * units, plain.weights, atol=1e-3)


def test_shards_that_exchange_only_gradients_learn_the_same_weights(chains):
    examples = examples_of(chains)

    class Sharded:
        counting, num_weights = "tree_reweighted", 15
        shards = Objective(examples[:7]), Objective(examples[7:])

        def evaluate(self, *query):
            return Evaluation(*map(sum, zip(*(shard.evaluate(*query) for shard in self.shards), strict=True)))

    np.testing.assert_allclose(fit(Sharded()).weights, fit(examples).weights, atol=1e-6)


def noisy_square(seed):
    rng = np.random.default_rng(seed)
    truth = np.zeros((12, 12), int)
    truth[rng.integers(5) : rng.integers(7, 12), rng.integers(5) : rng.integers(7, 12)] = 1
    graph = FactorGraph()
    x = graph.add_variables(truth.shape)
    graph.add_unaries(x, Feature((2 * truth - 1 + 1.2 * rng.normal(size=truth.shape))[..., None] * [0, 1], 0))
    graph.add_potts(grid_pairs(x), Feature(1, 1))
    return graph, truth.ravel()


def test_interleaved_sweeps_reach_the_optimum_of_converged_inference_and_the_result_predicts():
    examples = [Example(*noisy_square(seed)) for seed in range(6)]
    result, converged = fit(examples), fit(examples, inference_tolerance=1e-6)
    np.testing.assert_allclose(result.weights, converged.weights, rtol=0.02)

    graph, truth = noisy_square(10)
    assert (result.predict(graph) == truth).mean() > 0.93
    assert result.marginals(graph)[:][np.arange(144), truth].mean() > 0.85


def test_a_callback_stops_learning(chains):
    seen = []
    result = fit(examples_of(chains), callback=lambda progress: seen.append(progress) or len(seen) == 2)
    assert (result.stop_reason, result.iterations) == ("callback", 2)
    assert seen[-1].weights.tolist() == result.weights.tolist()


def test_bad_training_data_is_named(chains):
    good = examples_of(chains)[0]
    graph = chain(chains[0][0])
    graph.add_potts([0, 1], np.inf)
    with pytest.raises(ValueError, match="example 1: factor 3 forbids its labels"):
        fit([good, Example(graph, [0, 1, 1, 1])])
    with pytest.raises(ValueError, match="was given 3"):
        Example(graph, [0, 0, 0, 3])
    with pytest.raises(ValueError, match="use weight 14"):
        fit([good], np.zeros(3))
    with pytest.raises(ValueError, match="l2 has 2 numbers"):
        fit([good], l2=[1, 2])
    with pytest.raises(ValueError, match="no examples"):
        fit([])
