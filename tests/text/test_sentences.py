"""Each line of `sentences.txt` is a sentence and all that it says."""

from pathlib import Path

import pytest

from sceneparse.scene.vocabulary import SHIPPED, Vocabulary
from sceneparse.text import CaptionReader


def cases():
    for line in Path(__file__).with_name("sentences.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            name = line.strip("[]")
            reader = CaptionReader(Vocabulary.load(name) if name in SHIPPED else Vocabulary(name.split(", ")))
        elif not line.startswith("#"):
            sentence, counts, relations, *_ = (part.strip() for part in (line + "|").split("|"))
            yield pytest.param(reader, sentence, counts, relations, id=sentence)


@pytest.mark.parametrize(("reader", "sentence", "counts", "relations"), list(cases()))
def test_sentence(reader, sentence, counts, relations):
    description = reader.read([sentence])
    found = zip(reader.vocabulary.names, description.counts(reader.vocabulary)[0], strict=True)
    labels = [mention.label for mention in description.mentions]
    said = {f"{name} {count}" for name, count in found if count}
    said |= {f"{labels[r.subject]} {r.preposition} {labels[r.object]}" for r in description.relations}
    assert said == {*counts.split(", "), *relations.split(", ")} - {""}
