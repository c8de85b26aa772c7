"""Each potential against its equation in the paper, and the CRF against exact inference."""

import numpy as np
import pytest
from scipy.special import expit

from sceneparse.graph import marginals
from sceneparse.holistic import crf
from sceneparse.holistic.painting import prior_weights
from sceneparse.holistic.potentials import POTENTIALS, WEIGHTS
from sceneparse.holistic.weights import Layout, applying

DOG, SOFA, CAT = 12, 18, 8
CAPTIONS = ["Two dogs on a sofa.", "Two dogs in a room."]


@pytest.fixture
def cues(stage):
    stage.put((40, 120, 360, 280), sofa=0.9).put((60, 60, 140, 180), dog=0.8, cat=0.15)
    return stage.put((220, 80, 300, 180), dog=0.6).cues(*CAPTIONS)


def only(cues, potential, weight):
    """The graph of one potential, with one of its weights at 1 and the rest at 0."""
    weights = {name: 0 * slots for name, slots in prior_weights(21).items()}
    weights[f"{potential}: {weight}"][0] = 1
    return crf.build(cues, applying(weights), off=set(POTENTIALS) - {potential})


def value(v, *settings):
    labels = np.zeros(v.graph.num_variables, int)
    for variables, label in settings:
        labels[variables] = label
    return v.graph.value(labels)


def test_pn_charges_each_segment_that_differs_from_its_super_segment(cues):
    v = only(cues, "super-segments", "gamma")
    assert value(v, (v.segments[:7], 1)) == -7
    assert value(v, (v.segments, 1), (v.super_segments, 1)) == 0


def test_a_mentioned_class_earns_its_mean_cardinality(cues):
    v = only(cues, "presence from text", "cardinality")
    assert value(v, (v.presence[DOG - 1], 1)) == 2
    assert value(v, (v.presence[SOFA - 1], 1)) == 0.5
    assert value(v, (v.presence[CAT - 1], 1)) == 0


def test_only_an_unmentioned_class_earns_a_bias_for_being_absent(cues):
    v = only(cues, "presence from text", "not_mentioned")
    assert value(v, (v.presence[CAT - 1], 1)) < value(v) == value(v, (v.presence[DOG - 1], 1))


def test_a_super_segment_is_charged_for_an_absent_class(cues):
    v = only(cues, "class-segment", "eta")
    evidence = cues.evidence
    on_dog = v.super_segments[evidence.regions.parents[evidence.segment_scores[:, DOG].argmax()]]
    assert value(v, (on_dog, v.label_of[DOG])) == -1
    assert value(v, (on_dog, v.label_of[DOG]), (v.presence[DOG - 1], 1)) == 0


def test_a_box_earns_sigma_of_its_rescored_margin(cues):
    v = only(cues, "candidate score", "sigma")
    assert value(v, (v.boxes[1], 1)) == pytest.approx(expit(1.5 * cues.box_margins[1]))


def test_a_box_is_charged_for_an_absent_class(cues):
    v, dogs = only(cues, "class-detection", "alpha"), cues.box_classes == DOG
    assert value(v, (v.boxes[dogs], 1)) == -2
    assert value(v, (v.boxes[dogs], 1), (v.presence[DOG - 1], 1)) == 0


@pytest.mark.parametrize(("weight", "by_dogs_on"), [("zeta_1", [-1, 0, 0]), ("zeta_2", [0, -1, 0])])
def test_cardinality_charges_too_few_boxes(cues, weight, by_dogs_on):
    v = only(cues, "cardinality", weight)
    dogs, sofas = v.boxes[cues.box_classes == DOG], v.boxes[cues.box_classes == SOFA]
    assert [value(v, (dogs[:count], 1), (sofas, 1)) for count in range(3)] == by_dogs_on


def test_only_the_boxes_of_a_stated_relation_get_a_preposition_score(cues):
    v = only(cues, "prepositions", "related")
    assert [value(v, (box, 1)) for box in v.boxes] == [index != CAT for index in cues.box_classes]


def test_the_shape_prior_rewards_only_segments_under_a_box_that_is_on(cues):
    v, box = only(cues, "shape prior", "joint"), np.flatnonzero(cues.box_classes == DOG)[0]
    under = cues.evidence.coverage[cues.boxes[box]] > 0.3
    assert value(v, (v.segments[under], v.label_of[DOG]), (v.boxes[box], 1)) > 0
    assert value(v, (v.segments[~under], v.label_of[DOG]), (v.boxes[box], 1)) == 0
    assert value(v, (v.segments[under], v.label_of[DOG])) == 0


def test_scene_class_rewards_a_class_by_its_frequency_in_the_scene_type(cues):
    v, room = only(cues, "scene-class", "occurrence"), cues.scene_types.names.index("room")
    expected = cues.scene_types.occurrence[room, SOFA]
    assert value(v, (v.scene, room), (v.presence[SOFA - 1], 1)) == pytest.approx(expected)


def test_learning_and_parsing_build_the_same_graph(cues):
    layout, random = Layout(WEIGHTS, 21), np.random.default_rng(0)
    vector = random.normal(size=len(layout.prior))
    object.__setattr__(cues.evidence, "shape", (120, 160))  # Small enough for the blur terms to count.
    parsed = crf.build(cues, applying(layout.named(vector))).graph
    learned = crf.build(cues, layout.weigher).graph.with_weights(vector)
    for _ in range(5):
        labels = random.integers(parsed.num_labels)
        assert learned.value(labels) == pytest.approx(parsed.value(labels), rel=1e-5)


def test_beliefs_are_close_to_exact_marginals(cues, voc20):
    off = {"neighbours", "shape prior"}  # Without these the graph is narrow enough to eliminate.
    v = crf.build(cues, applying(voc20.model.weights), off)
    exact, beliefs = marginals(v.graph), crf.infer(cues, voc20.model.weights, off)
    assert exact.exact
    np.testing.assert_allclose(beliefs.segments, exact.marginals[v.segments], atol=0.02)
    np.testing.assert_allclose(beliefs.boxes, exact.marginals[v.boxes][:, 1], atol=0.05)
