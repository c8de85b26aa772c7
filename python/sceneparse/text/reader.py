"""Captions to a `Description`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from sceneparse.scene.description import Description, Mention, Relation
from sceneparse.scene.inflection import singulars
from sceneparse.scene.vocabulary import Vocabulary
from sceneparse.text import english as en
from sceneparse.text.clauses import find_links
from sceneparse.text.corrections import mark_corrections
from sceneparse.text.english_model import load_tagger
from sceneparse.text.links import Link
from sceneparse.text.phrases import Phrase, chunk
from sceneparse.text.reference import borrow_nouns, mark_repeats
from sceneparse.text.senses import read_cues, settle_senses
from sceneparse.text.unseen import mark_unseen
from sceneparse.text.words import Token, WordReader, tokenize

MAX_CAPTION_LENGTH = 5000
"""Characters. A long paragraph about one photo has about 1,000."""


class Reading(NamedTuple):
    """Every noun phrase of a caption, whether or not it names a class, and the links between them."""

    phrases: list[Phrase]
    links: list[Link]


class CaptionReader:
    """Finds in English captions the classes of a vocabulary, their counts and their relations.

    spaCy loads, and its model downloads if need be, when the first caption is read.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._words = WordReader(vocabulary.phrases)

    def read(self, captions: Sequence[str]) -> Description:
        """Reads the captions of one photo."""
        return self.read_many([captions])[0]

    def read_many(self, photos: Iterable[Sequence[str]]) -> list[Description]:
        """Reads the captions of many photos, several times faster than one photo at a time."""
        groups = [(captions,) if isinstance(captions, str) else tuple(captions) for captions in photos]
        readings = self.analyse([caption for captions in groups for caption in captions])
        descriptions = []
        for captions in groups:
            mentions: list[Mention] = []
            relations: list[Relation] = []
            own = list(islice(readings, len(captions)))
            settle_senses([reading.phrases for reading in own])
            for index, caption in enumerate(captions):
                self._describe(own[index], index, caption, mentions, relations)
            descriptions.append(Description(captions, tuple(mentions), tuple(relations)))
        return descriptions

    def analyse(self, captions: Sequence[str]) -> Iterator[Reading]:
        """The grammar of each caption, over all nouns. For study: its types may change between releases."""
        for caption in captions:
            if len(caption) > MAX_CAPTION_LENGTH:
                raise ValueError(
                    f"a caption has {len(caption):,} characters and the limit is {MAX_CAPTION_LENGTH:,}: "
                    f"{caption[:40]!r}..."
                )
        tokenized = [tokenize(caption) for caption in captions]
        tags = _tag([tokens for tokens in tokenized if tokens])
        for tokens in tokenized:
            words = self._words.read(tokens, next(tags) if tokens else [])
            items, phrases = chunk(words)
            borrow_nouns(items)
            links = find_links(items)
            read_cues(words, phrases, links)
            mark_unseen(items, links, self._class_of)
            mark_corrections(items, self._class_of)
            mark_repeats(items, phrases, self._class_of)
            yield Reading(phrases, links)

    def _class_of(self, phrase: Phrase) -> int | None:
        known = self.vocabulary.phrases
        if phrase.pronoun or (phrase.elliptical and phrase.noun == phrase.head.text):
            return None
        if not phrase.real or (phrase.noun in en.IDIOMS and phrase.noun not in known):
            return None
        if phrase.sense is not None:
            return known.get(phrase.sense) or self._class_named(phrase.head.last)
        if phrase.noun in en.NARROW and phrase.noun not in known:
            return self._class_named(phrase.head.last)
        words = phrase.noun.split()
        return known.get(phrase.noun) or known.get("".join(words)) or known.get(words[-1])

    def _class_named(self, noun: str) -> int | None:
        """The class whose own name this is. A class "table" has every table; "dining table" does not."""
        index = self.vocabulary.phrases.get(noun)
        return index if index and self.vocabulary.names[index].lower() in (noun, *singulars(noun)) else None

    def _describe(
        self, reading: Reading, index: int, caption: str, mentions: list[Mention], relations: list[Relation]
    ) -> None:
        """Appends one caption's mentions and relations."""
        found: dict[Phrase, int] = {}
        for phrase in sorted(reading.phrases, key=lambda phrase: phrase.head.start):
            label = self._class_of(phrase)
            # "Not three dogs" and "no other dogs" do not deny that there are dogs.
            partial = (phrase.exact and phrase.count > 1) or phrase.modifiers & en.CONTRASTING
            if label is None or (phrase.negated and partial):
                continue
            if not phrase.negated:
                found[phrase] = len(mentions)
            start, end = phrase.head.start, phrase.head.end
            mentions.append(
                Mention(
                    self.vocabulary.names[label],
                    index,
                    start,
                    end,
                    caption[start:end],
                    count=0 if phrase.negated else phrase.count,
                    exact=phrase.exact or phrase.negated,
                    negated=phrase.negated,
                    position=phrase.position,
                    repeats=phrase.repeats,
                )
            )

        def mention_of(phrase: Phrase, preposition: str) -> int | None:
            """A part stands for its whole, but what is in someone's arms is not in them."""
            if phrase in found or (preposition == "in" and phrase.whole.alive):
                return found.get(phrase)
            return found.get(phrase.whole)

        stated = []
        for link in reading.links:
            if spatial := link.spatial():
                subject, other = mention_of(spatial[0], ""), mention_of(spatial[2], spatial[1])
                if subject is not None and other is not None and subject != other:
                    stated.append(Relation(subject, spatial[1], other))
        relations += dict.fromkeys(stated)


def _tag(captions: list[list[Token]]) -> Iterator[list[str]]:
    """The tagger's tags. Being a generator, this loads spaCy only once a caption is asked for."""
    from spacy.tokens import Doc

    tagger = load_tagger()
    docs = (Doc(tagger.vocab, words=[token.text for token in tokens]) for tokens in captions)
    for doc in tagger.pipe(docs, batch_size=64):
        yield [token.tag_ for token in doc]
