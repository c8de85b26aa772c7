"""What the shipped model makes of drawn scenes and their captions."""

from dataclasses import replace

import numpy as np
import pytest

from sceneparse import Parser
from sceneparse.holistic.cues import Classifiers
from sceneparse.holistic.painting import prior_weights

LEFT, RIGHT = (40, 100, 140, 240), (260, 100, 360, 240)


def classes_in(scene):
    return {scene.classes[index] for index in np.unique(scene.mask)} - {"background"}


def test_an_empty_photo_has_an_empty_scene(stage):
    scene = stage.parse()
    assert (classes_in(scene), scene.counts, scene.mask.shape) == (set(), {}, (300, 400))


def test_the_mask_follows_the_photo_s_edges_more_closely_than_the_scores_do(stage):
    stage.put((100, 100, 200, 200), dog=0.98)
    stage.image[:] = 120
    stage.image[103:203, 103:203] = 250
    truth = stage.image[..., 0] > 200
    assert ((stage.parse().mask > 0) != truth).sum() < 0.6 * (np.roll(truth, (-3, -3), (0, 1)) != truth).sum()


@pytest.mark.parametrize("said", ["cow", "horse"])
def test_a_caption_settles_what_vision_cannot(stage, said):
    scene = stage.put(LEFT, cow=0.49, horse=0.49).parse(f"A {said} in a field.")
    assert (classes_in(scene), scene.counts, scene.scene_type) == ({said}, {said: 1}, "field")


def test_a_wrong_caption_is_doubted_and_paints_nothing(stage):
    scene = stage.put(LEFT, cat=0.99).parse("A dog sleeping.", "A dog.", "A small dog.")
    assert (classes_in(scene), scene.counts) == ({"cat"}, {"cat": 1})
    assert all(mention.doubt > 0.7 for mention in scene.mentions)
    assert [scene.objects[row].label for row, _ in scene.unmentioned] == ["cat"]


def test_a_sure_box_is_painted_even_if_the_head_never_learned_its_class(stage):
    zoo = type(stage)(Parser.load("coco80").model).put(LEFT, horse=0.4, zebra=1e-4)
    zoo.found = [(LEFT, "zebra", 0.999)]
    assert classes_in(zoo.parse("A zebra.")) == {"zebra"}


@pytest.mark.parametrize("box", [(100, 100, 110, 110), (100, 100, 160, 105)])
def test_a_sure_object_that_fills_no_segment_is_painted(stage, box):
    court = type(stage)(Parser.load("coco80").model).put(box, kite=1e-3)
    court.found = [(box, "kite", 0.99)]
    drawn = (court.image != court.image[0, 0]).any(2)
    assert np.array_equal(court.parse("A kite.").mask, drawn * court.names.index("kite"))


def test_with_the_prior_weights_and_no_detector_a_wrong_caption_changes_nothing_plain(stage):
    model = stage.put(LEFT, cat=0.95, dog=0.01).put(RIGHT, bird=0.25).model
    stage.found.clear()
    unfitted = Classifiers.unfitted(model.vocabulary, model.classifiers.statistics)
    blind = replace(model.heads, detectable=())
    stage.model = replace(model, heads=blind, classifiers=unfitted, weights=prior_weights(21))
    assert classes_in(stage.parse()) == classes_in(stage.parse(*["A dog."] * 5)) == {"cat"}
    assert classes_in(stage.parse(*["A cat and a bird."] * 5)) == {"cat", "bird"}


def test_a_true_caption_is_not_doubted(stage):
    scene = stage.put(LEFT, cat=0.99).put(RIGHT, cat=0.99).parse("Two cats.")
    assert max(scene.mentions[0].doubt, scene.mentions[0].count_doubt) < 0.1
    assert scene.unmentioned == ()


@pytest.mark.parametrize("caption", ["Four cats.", "Only one cat."])
def test_a_wrong_count_is_doubted(stage, caption):
    assert stage.put(LEFT, cat=0.99).put(RIGHT, cat=0.99).parse(caption).mentions[0].count_doubt > 0.5


def test_a_false_denial_is_doubted(stage):
    scene = stage.put(LEFT, cat=0.99).parse("There is no cat and no dog.")
    assert [mention.doubt > 0.5 for mention in scene.mentions] == [True, False]


def test_a_crowd_is_kept_unless_boxes_are_capped(stage):
    for x in range(10, 390, 30):
        stage.put((x, 100, x + 25, 220), person=0.99)
    assert stage.parse("People in a row.").counts == {"person": 13}
    assert stage.parse("People in a row.", max_boxes_per_class=3).counts == {"person": 3}


def test_a_mention_brings_in_a_box_below_the_threshold(stage):
    stage.put(LEFT, bird=0.02)
    assert len(stage.cues().boxes) == 0
    assert len(stage.cues("A bird.").boxes) == 1


def test_objects_share_out_their_class_s_pixels(stage):
    scene = stage.put((100, 100, 200, 240), sheep=0.99).put((200, 100, 300, 240), sheep=0.99).parse()
    first, second = scene.object_mask(0), scene.object_mask(1)
    assert not (first & second).any()
    assert (scene.mask[first | second] == scene.classes.index("sheep")).all()
    assert min(first.sum(), second.sum()) > 0.9 * 100 * 140


@pytest.mark.parametrize(("side", "box"), [("left", LEFT), ("right", RIGHT)])
def test_a_position_word_chooses_the_object(stage, side, box):
    scene = stage.put(LEFT, person=0.99).put(RIGHT, person=0.99).parse(f"The person on the {side} is waving.")
    row, chance = scene.mentions[0].objects[0]
    assert (scene.objects[row].box, chance > 0.8) == (box, True)


def test_a_relation_chooses_the_smaller_object(stage):
    stage.put((220, 150, 390, 280), sofa=0.99).put((280, 130, 340, 190), cat=0.99).put(LEFT, cat=0.99)
    for caption, box in (("A cat.", LEFT), ("The cat on the sofa.", (280, 130, 340, 190))):
        scene = stage.parse(caption)
        assert scene.objects[scene.mentions[0].objects[0][0]].box == box


def test_two_mentions_take_two_objects(stage):
    scene = stage.put((20, 60, 180, 280), person=0.99).put(RIGHT, person=0.99).parse("A man and a woman.")
    assert {mention.objects[0][0] for mention in scene.mentions} == {0, 1}


def test_an_unknown_switch_is_named(stage):
    with pytest.raises(ValueError, match="cannot switch off 'potts'"):
        stage.parse(off=["potts"])
