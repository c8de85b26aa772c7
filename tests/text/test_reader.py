import io
import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from sceneparse.cli import main
from sceneparse.scene.description import POSITIONS, PREPOSITIONS, Description
from sceneparse.scene.vocabulary import Vocabulary
from sceneparse.text import MAX_CAPTION_LENGTH, CaptionReader

VOC = Vocabulary.load("voc20")
READER = CaptionReader(VOC)
CAT, DOG, SOFA = map(VOC.find, ("cat", "dog", "sofa"))


def test_no_captions_need_no_spacy():
    code = """import sys
from sceneparse.scene.vocabulary import Vocabulary
from sceneparse.text import CaptionReader
CaptionReader(Vocabulary.load("voc20")).read([])
assert "spacy" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)
    assert READER.read([]) == Description()
    assert Description().cardinality(VOC).tolist() == [0] * 21


def test_cardinality_is_the_mean_over_captions():
    description = READER.read(["Three dogs.", "A dog on a sofa.", "There is no cat and no sofa.", ""])
    assert description.cardinality(VOC)[[DOG, SOFA, CAT]].tolist() == [1, 0.25, 0]
    assert description.denied(VOC).nonzero()[0].tolist() == [CAT]


def test_selecting_captions_equals_reading_them_alone():
    captions = ["A dog near a car.", "No cat.", "Two people on a sofa."]
    description = READER.read(captions)
    assert description.select([2, 0]) == READER.read([captions[2], captions[0]])
    assert [description.first(n) for n in (0, 2, 9)] == READER.read_many([[], captions[:2], captions])


def test_spans_index_the_original_caption():
    caption = "\ufeff  \u0130stanbul \U0001f600: TWO Dirt-Bikes\n by a potted  plant"
    mentions = READER.read([caption]).mentions
    assert [caption[each.start : each.end] for each in mentions] == ["Dirt-Bikes", "potted  plant"]


@pytest.mark.parametrize(
    ("caption", "count", "exact"),
    [
        ("a dog", 1, False),
        ("one dog", 1, True),
        ("a pair of dogs", 2, True),
        ("a pack of dogs", 2, False),
        ("at least four dogs", 4, False),
        ("there are three dogs", 3, True),
        ("there is no dog", 0, True),
    ],
)
def test_stated_numbers_are_exact(caption, count, exact):
    (mention,) = READER.read([caption]).mentions
    assert (mention.count, mention.exact, mention.negated) == (count, exact, count == 0)


@pytest.mark.parametrize(
    ("caption", "positions"),
    [
        ("the person on the left", ["left"]),
        ("a man in a hat on the far right of the picture", ["right"]),
        ("the leftmost dog and the dog in the middle", ["left", "middle"]),
        ("a cow with a horse in the background", [None, "back"]),
        ("In the foreground, a cat sleeps", ["front"]),
        ("a boy on the back of a horse", [None, None]),
        ("a dog looking to the left", [None]),
        ("on the left the dog sleeps", ["left"]),
        ("a cat in the top right corner of the photo", ["right"]),
        ("a cat on the left of a dog", [None, None]),
    ],
)
def test_positions(caption, positions):
    assert [mention.position for mention in READER.read([caption]).mentions] == positions


@pytest.mark.parametrize(
    ("captions", "labels"),
    [
        (["a red bike", "a red motorcycle"], ["motorbike", "motorbike"]),
        (["a red bike", "a bike and a motorcycle"], ["bicycle", "bicycle", "motorbike"]),
        (["a table", "a coffee table"], []),
    ],
)
def test_other_captions_settle_vague_nouns(captions, labels):
    assert [mention.label for mention in READER.read(captions).mentions] == labels


@pytest.mark.parametrize(
    ("correction", "denied", "stated"),
    [
        ("remove the dog", ["dog"], {}),
        ("that is not a dog", ["dog"], {}),
        ("no dogs", ["dog"], {}),
        ("the dog is wrong", ["dog"], {}),
        ("it's a cow, not a horse", ["horse"], {"cow": (1, False)}),
        ("replace the horse with a cow", ["horse"], {"cow": (1, False)}),
        ("only one person", [], {"person": (1, True)}),
        ("there are three sheep", [], {"sheep": (3, True)}),
        ("remove the dog on the left", [], {}),
        ("remove one sheep", [], {}),
        ("the dog is not on the left", [], {"dog": (1, False)}),
    ],
)
def test_corrections(correction, denied, stated):
    description = READER.read([correction])
    assert [VOC.names[index] for index in description.denied(VOC).nonzero()[0]] == denied
    assert {m.label: (m.count, m.exact) for m in description.mentions if not m.negated} == stated


def test_long_captions():
    longest = "a dog and " * (MAX_CAPTION_LENGTH // 10)
    assert READER.read([longest]).counts(VOC)[0, DOG] == MAX_CAPTION_LENGTH // 10
    with pytest.raises(ValueError, match="limit is 5,000"):
        READER.read([longest + "a"])


def test_any_jumble_of_words_gives_a_consistent_description():
    words = Path(__file__).with_name("sentences.txt").read_text(encoding="utf-8").split()
    rng = random.Random(0)
    captions = [" ".join(rng.choices(words, k=rng.randint(1, 14))) for _ in range(1000)]
    description = READER.read(captions)
    assert len(description.mentions) > 1000
    for each in description.mentions:
        assert each.text and captions[each.caption][each.start : each.end] == each.text
        assert (each.count == 0) == each.negated and each.position in (None, *POSITIONS)
    for relation in description.relations:
        one, other = description.mentions[relation.subject], description.mentions[relation.object]
        assert relation.preposition in PREPOSITIONS
        assert one.caption == other.caption and not (one.negated or other.negated)


def test_command_prints_a_line_for_each_line(capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("A cat on a sofa.\r\n\nno dog"))
    assert main(["text"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        '{"counts": {"cat": 1, "sofa": 1}, "relations": [["cat", "on", "sofa"]]}',
        *['{"counts": {}, "relations": []}'] * 2,
    ]


def test_command_takes_a_model_folder(capsys, tmp_path):
    assert main(["text", "--model", str(tmp_path), "two zebras"]) == 1
    assert str(tmp_path) in capsys.readouterr().err
    settings = {"format_version": 1, "vocabulary": Vocabulary(["zebra"]).to_json()}
    (tmp_path / "model.json").write_text(json.dumps(settings))
    assert main(["text", "--model", str(tmp_path), "two zebras and a cat"]) == 0
    assert json.loads(capsys.readouterr().out) == {"counts": {"zebra": 2}, "relations": []}
