import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from sceneparse.pursuit.field import Mesh, learn_weights, log_normaliser, statistics
from sceneparse.pursuit.prior import generated_scenes
from sceneparse.pursuit.world import World

WORLD = World.load()


def test_fitting_recovers_the_generators_parameters():
    random, true = np.random.default_rng(0), WORLD.generator
    layouts = true.sample(np.tile([[1.5, 0.9], [1.2, 1.2]], (1000, 1)), random)
    wrong = [
        replace(rule, rate=1.3, across=0.08, inward=rule.inward + 0.04, deviation=0.09) for rule in true.rules
    ]
    fitted = replace(true, rules=tuple(wrong)).fit(layouts)
    for rule, found in zip(true.rules, fitted.rules, strict=True):
        assert found.rate == pytest.approx(rule.rate, rel=0.12)
        if rule.parent != "table":
            assert (found.inward, found.deviation) == pytest.approx((rule.inward, rule.deviation), abs=0.008)
        if rule.parent not in ("table", "edge"):
            assert found.across == pytest.approx(rule.across, abs=0.008)


def test_generated_objects_are_on_the_table_and_plates_keep_apart():
    layouts = WORLD.generator.sample(np.tile([0.9, 0.6], (300, 1)), np.random.default_rng(0))
    assert (abs(layouts.places) < [0.45, 0.3]).all()
    plates = layouts.where(layouts.labels == "plate")
    assert len(plates.scenes) > 300
    assert not plates.tree().query_pairs(WORLD.generator.spacing["plate"])


def assert_same_statistics(mesh, weights, random):
    """Chains from the empty table against scenes of the generator that the weights were not learned from."""
    field = mesh.field(weights)
    generated = statistics(field, generated_scenes(WORLD, mesh, 4000, random))
    drawn = statistics(field, field.advance([[]] * 1000, 2000, 1))
    errors = (drawn.mean(0) - generated.mean(0)) / np.sqrt(
        generated.var(0) / 4000 + drawn.var(0) / 1000 + 1e-5
    )
    assert abs(errors).max() < 4.5
    assert errors.std() < 1.4


def test_the_gibbs_model_reproduces_the_generators_statistics():
    random, mesh = np.random.default_rng(0), Mesh(4, (1.2, 0.75))
    assert_same_statistics(
        mesh, learn_weights(mesh, generated_scenes(WORLD, mesh, 20000, random), random), random
    )


def test_features_keep_the_tables_symmetries():
    mesh, random = Mesh(3, (1.05, 1.05)), np.random.default_rng(0)
    field, z = mesh.field(np.zeros(mesh.weights)), random.random(mesh.shape) < 0.03
    turned = [
        np.flatnonzero(image).tolist() for image in (z, z[:, ::-1], z[:, :, ::-1], z.transpose(0, 2, 1))
    ]
    counts = statistics(field, turned)
    assert (counts == counts[0]).all()
    blocks = z.reshape(3, 7, 3, 7, 3).any((2, 4))
    regions = np.pad(blocks, ((0, 0), (1, 1), (1, 1))).reshape(3, 3, 3, 3, 3).any((2, 4))
    pairs = sum(abs(a - b)[1:].max() <= 1 for a, b in itertools.combinations(np.argwhere(blocks), 2))
    assert counts[0].sum() == z.sum() + blocks.sum() + regions.sum() + pairs


def test_the_normaliser_and_the_chains_match_enumeration():
    mesh, random = Mesh(1, (0.3, 0.15)), np.random.default_rng(0)
    weights = random.normal(0, 0.7, mesh.weights)
    weights[mesh.cell_weights] -= 1.5
    field = mesh.field(weights)
    counts = statistics(field, [scene for n in range(19) for scene in itertools.combinations(range(18), n)])
    assert log_normaliser(mesh, weights, random) == pytest.approx(logsumexp(counts @ weights), abs=0.04)
    drawn = statistics(field, field.advance([[]] * 4000, 200, 0))
    np.testing.assert_allclose(drawn.mean(0), softmax(counts @ weights) @ counts, atol=0.07)
