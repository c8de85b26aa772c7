from dataclasses import replace

import numpy as np
import pytest

from sceneparse import read_scene, write_scene
from sceneparse.holistic.questions import Question
from sceneparse.scene.objects import nearest
from sceneparse.scene.scene import Answer

LEFT, MIDDLE, RIGHT = (20, 100, 120, 240), (150, 100, 250, 240), (280, 100, 380, 240)


def test_it_asks_about_the_doubtful_object_and_the_answer_settles_it(stage):
    dialogue = stage.put(LEFT, cat=0.995).put(RIGHT, cow=0.49, horse=0.49).dialogue()
    question = dialogue.ask()
    assert question.label in ("cow", "horse")
    (other,) = {"cow", "horse"} - {question.label}
    scene = dialogue.tell(question, False)
    assert (scene.classes[scene.mask[170, 330]], scene.classes[scene.mask[170, 70]]) == (other, "cat")
    assert question not in dialogue.questions()


def test_an_empty_photo_leaves_nothing_to_ask(stage):
    assert stage.dialogue().ask() is None


def test_skipping_every_question_ends_and_changes_nothing(stage):
    dialogue = stage.put(LEFT, cow=0.5, horse=0.3).dialogue()
    before = dialogue.scene
    for _ in dialogue.questions():
        if question := dialogue.ask():
            dialogue.tell(question, None)
    assert dialogue.ask() is None
    assert (dialogue.scene.mask == before.mask).mean() > 0.999


def test_a_region_is_where_its_class_is_in_doubt(stage):
    dialogue = stage.put(RIGHT, sofa=0.4).dialogue()
    question = max((q for q in dialogue.questions() if q.kind == "region"), key=lambda q: q.worth)
    assert question.text == "Is this region a sofa?"
    assert dialogue.region(question)[100:240, 280:380].sum() > 0.9 * dialogue.region(question).sum()
    scene = dialogue.tell(question, True)
    assert (scene.mask[dialogue.region(question)] == scene.classes.index("sofa")).mean() > 0.9


def region_of(dialogue, box, label):
    x0, y0, x1, y1 = box
    inside = np.zeros(dialogue.scene.mask.shape, bool)
    inside[y0:y1, x0:x1] = True
    segments = nearest(dialogue._segments, inside.shape)
    shares = np.bincount(segments[inside], minlength=segments.max() + 1) / np.bincount(segments.ravel())
    return Question("region", label, tuple(np.flatnonzero(shares > 0.5).tolist()))


def test_an_answer_carries_to_what_looks_alike_and_not_to_what_differs(stage):
    dialogue = stage.put(LEFT, sofa=0.3).put(MIDDLE, sofa=0.02, cat=0.95).put(RIGHT, sofa=0.3).dialogue()
    assert "sofa" not in dialogue.scene.counts
    scene = dialogue.tell(region_of(dialogue, LEFT, "sofa"), True)
    assert [scene.classes[index] for index in scene.mask[170, [70, 200, 330, 10]]] == [
        "sofa",
        "cat",
        "sofa",
        "background",
    ]


def test_a_region_s_answer_acts_on_the_box_over_it_and_can_be_taken_back(stage):
    dialogue = stage.put(LEFT, dog=0.9).dialogue()
    question = region_of(dialogue, LEFT, "dog")
    assert dialogue.scene.counts == {"dog": 1}
    for answer in (False, True):
        scene = dialogue.tell(question, answer)
        assert (scene.counts.get("dog", 0), scene.mask[170, 70] > 0) == (answer, answer)


def test_a_class_with_no_detector_is_found_once_it_is_said_to_be_there(stage):
    stage.put(LEFT, sofa=0.1).found.clear()
    stage.model = replace(stage.model, heads=replace(stage.model.heads, detectable=()))
    dialogue = stage.dialogue()
    assert not dialogue.scene.mask.any()
    mask = dialogue.correct("There is a sofa.").mask
    assert (mask[170, 70] > 0, mask[170, 330] > 0) == (True, False)


def test_stored_answers_give_the_same_scene_and_the_same_next_question(stage, tmp_path):
    dialogue = stage.put(LEFT, cow=0.5, horse=0.3).put(RIGHT, sheep=0.4).put(MIDDLE, dog=0.5).dialogue()
    dialogue.tell(region_of(dialogue, LEFT, "horse"), True)
    write_scene(dialogue.correct("There is one sheep."), tmp_path / "a")
    foreign = Answer("presence", "yeti", 1)
    again = stage.dialogue(answers=[*read_scene(tmp_path / "a.json").answers, foreign])
    np.testing.assert_array_equal(again.scene.mask, dialogue.scene.mask)
    assert again.scene.presence == dialogue.scene.presence
    assert again.ask() == dialogue.ask()
    assert [answer.label for answer in again.scene.answers] == ["horse", "sheep", "yeti"]


def test_a_denial_overrules_vision_and_the_caption_and_can_be_taken_back(stage):
    dialogue = stage.put(LEFT, dog=0.99).dialogue("A dog.")
    scene = dialogue.correct("There is no dog.")
    assert (scene.counts, scene.mask.any(), scene.presence["dog"], scene.mentions[0].doubt) == (
        {},
        False,
        0,
        1,
    )
    assert dialogue.correct("There is a dog.").counts == {"dog": 1}


def test_a_stated_count_is_met(stage):
    dialogue = stage.put(LEFT, sheep=0.99).put(MIDDLE, sheep=0.95).put(RIGHT, sheep=0.03).dialogue()
    assert dialogue.scene.counts == {"sheep": 2}
    assert dialogue.correct("There are three sheep.").counts == {"sheep": 3}
    assert dialogue.tell(Question("count", "sheep"), 1).counts == {"sheep": 1}


def test_an_update_starts_warm(stage):
    dialogue = stage.put(LEFT, dog=0.6, cat=0.3).dialogue()
    cold = dialogue._posterior.beliefs.run.iterations
    dialogue.correct("There is no bus.")
    assert dialogue._posterior.beliefs.run.iterations < cold


@pytest.mark.parametrize(
    ("label", "text"), [("person", "people"), ("bus", "buses"), ("sheep", "sheep"), ("cat", "cats")]
)
def test_counts_are_asked_in_the_plural(label, text):
    assert Question("count", label).text == f"How many {text}?"


def test_bad_answers_are_refused_and_change_nothing(stage):
    dialogue = stage.put(LEFT, dog=0.99).dialogue()
    before = dialogue.scene
    for act, message in (
        (lambda: dialogue.correct("What a nice day."), "none of the model's classes"),
        (lambda: dialogue.correct("Remove the dog on the left."), "by its place"),
        (lambda: dialogue.tell(Question("presence", "dog"), "no"), "True or False"),
        (lambda: dialogue.tell(Question("count", "dog"), -1), "a number"),
        (lambda: dialogue.tell(Question("presence", "yeti"), True), "unknown class"),
        (lambda: dialogue.tell(Question("region", "dog"), True), "no segment"),
    ):
        with pytest.raises(ValueError, match=message):
            act()
    assert np.array_equal(dialogue.correct("There is no bus.").mask, before.mask)
