"""Vague nouns, read by their company: a "table" beside a bed is no dining table."""

import tomllib
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from sceneparse.text import english as en
from sceneparse.text.links import Link
from sceneparse.text.phrases import Phrase
from sceneparse.text.words import Word


class _Sense(NamedTuple):
    """An entry of `senses.toml`."""

    nouns: frozenset[str]
    means: str
    cues: frozenset[str]
    unless: frozenset[str]
    company: frozenset[str]


def _forms(listed: str) -> frozenset[str]:
    words = (word.replace("_", " ") for word in listed.split())
    return frozenset(
        form for word in words for form in (en.words_for(word[1:]) if word[0] == "@" else en.inflected(word))
    )


def _sense(entry: dict[str, str]) -> _Sense:
    nouns, cues, unless, company = (
        _forms(entry.get(key, "")) for key in ("nouns", "cues", "unless", "company")
    )
    return _Sense(nouns, entry.get("means", ""), cues, unless - nouns, company)


_FILE = Path(__file__).with_name("senses.toml")
_SENSES = [_sense(entry) for entry in tomllib.loads(_FILE.read_text(encoding="utf-8"))["sense"]]

# A vague noun, the words that confirm its usual sense, and those that give it another.
_SHARED_SENSES = (
    ({"bike", "bikes"}, en.BICYCLES, en.MOTORCYCLES),
    ({"table", "tables"}, en.words_for("dining table"), {noun for noun in en.NARROW if " table" in noun}),
    ({"computer", "computers"}, en.words_for("tv"), en.words_for("laptop")),
    ({"calf", "calves"}, en.words_for("cow"), en.CALVING - en.words_for("cow")),
)


def read_cues(words: list[Word], phrases: list[Phrase], links: list[Link]) -> None:
    """Sets `sense` on the phrases to which their own caption gives an unusual one."""
    texts = [word.text for word in words]
    said = {*texts, *map(" ".join, pairwise(texts)), *(word.text.partition(" ")[0] for word in words)}
    for sense in _SENSES:
        if (sense.cues and said.isdisjoint(sense.cues)) or not said.isdisjoint(sense.unless):
            continue
        kept = {link.object for link in links if link.subject.noun in sense.company and link.spatial()}
        for phrase in phrases:
            if phrase.noun in sense.nouns and phrase.sense is None and phrase not in kept:
                phrase.sense = sense.means


def settle_senses(captions: list[list[Phrase]]) -> None:
    """Reads a vague noun by the photo's other captions: a "bike" is a motorcycle if they all say so."""
    nouns = [{each.noun for each in phrases if each.real and not each.negated} for phrases in captions]
    for vague, usual, other in _SHARED_SENSES:
        telling = [each for each in nouns if each & other]
        if (
            not telling
            or any(each & vague for each in telling)
            or any((each - vague) & usual for each in nouns)
        ):
            continue
        for phrases in captions:
            for phrase in phrases:
                if phrase.noun in vague and phrase.modifiers.isdisjoint(("dining", "dinner", "kitchen")):
                    phrase.noun = min(telling[0] & other)
