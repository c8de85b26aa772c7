import numpy as np
import pytest

from sceneparse.holistic.questions import Question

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
    cold = dialogue._beliefs.run.iterations
    dialogue.correct("There is no bus.")
    assert dialogue._beliefs.run.iterations < cold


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
    ):
        with pytest.raises(ValueError, match=message):
            act()
    assert np.array_equal(dialogue.correct("There is no bus.").mask, before.mask)
