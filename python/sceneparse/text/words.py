"""A caption as words with parts of speech.

spaCy's small model learned from prose, and captions are fragments: it reads "a bird lands" as two nouns and
"a white sink" as a verb. So its tag is one witness here, beside word lists and agreement in number.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from sceneparse.scene.inflection import PAIRED, singulars
from sceneparse.text import english as en

_TOKEN = re.compile(
    r"(?:[^\W\d_]\.){2,}|t\.v\b|\d+(?:[.,:]\d+)+|[^\W_]+?(?=n't\b)|n't\b|'(?:s|re|m)\b|[^\W_]+(?:[-_][^\W_]+)*|\S",
    re.IGNORECASE,
)
_LOOKALIKES = str.maketrans("\u2019\u2018`\u2010\u2011", "'''--")
_NO_APOSTROPHE = {"isnt": "not", "arent": "not", "dont": "not", "doesnt": "not", "theres": "there"}


class Kind(Enum):
    """Parts of speech. The values of function words name their lists in `english.toml`."""

    NOUN = "noun"
    ADJECTIVE = "adjective"
    NUMBER = "number"
    VERB = "verb"
    ADVERB = "adverb"
    DETERMINER = "determiner"
    POSSESSIVE = "possessive"
    GENITIVE = "'s"
    PRONOUN = "pronoun"
    BE = "be"
    AUXILIARY = "auxiliary"
    NOT = "not"
    AND = "and"
    RELATIVE = "relative"
    SUBORDINATOR = "subordinator"
    THERE = "there"
    PREPOSITION = "preposition"
    COMMA = "comma"
    STOP = "stop"


_PUNCTUATION = dict.fromkeys(",:()-\u2013\u2014", Kind.COMMA) | dict.fromkeys(".;!?", Kind.STOP)
_FIXED = (
    {word: Kind(name) for word, name in en.FUNCTION_WORDS.items()}
    | dict.fromkeys(en.PREPOSITIONS, Kind.PREPOSITION)
    | dict.fromkeys(en.NUMBERS, Kind.NUMBER)
    | dict.fromkeys(("close up", "no one", "nobody", "t shirt", "bird s eye", "others", "ones"), Kind.NOUN)
    | dict.fromkeys(("has", "have", "had", "get rid of"), Kind.VERB)
    | _PUNCTUATION
)
OPENERS = (Kind.DETERMINER, Kind.POSSESSIVE, Kind.NUMBER)
"""The kinds that can only begin a noun phrase."""


class Token(NamedTuple):
    """Lower-case text, and its span in the caption."""

    text: str
    start: int
    end: int


@dataclass(slots=True)
class Word:
    """A token, or several that act as one ("in front of", "hot dog"), with spaces for hyphens."""

    text: str
    start: int
    end: int
    tag: str
    """The tagger's Penn Treebank tag."""
    kind: Kind

    @property
    def last(self) -> str:
        return self.text.rpartition(" ")[2]

    @property
    def plural(self) -> bool:
        """Whether this, as a noun, is plural in form."""
        noun = self.text.partition(" of ")[0].rpartition(" ")[2]
        if noun in en.PLURAL or noun in ("geese", "mice", "oxen", "teeth", "feet", "glasses"):
            return True
        if noun.endswith("men"):
            return noun in en.PEOPLE
        return noun not in PAIRED and not noun.endswith("is") and bool(singulars(noun))

    @property
    def participle(self) -> bool:
        return self.kind is Kind.VERB and (self.text.endswith("ing") or self.passive)

    @property
    def passive(self) -> bool:
        return self.tag == "VBN" or (self.text.endswith(("ed", "ridden")) and not self.text.endswith("eed"))


EDGE = Word("", 0, 0, ".", Kind.STOP)
"""What lies before the first word and after the last."""


def tokenize(caption: str) -> list[Token]:
    """Splits a caption. Case is dropped: captions come in any, and the tagger takes capitals for names."""
    tokens: list[Token] = []
    for match in _TOKEN.finditer(caption.translate(_LOOKALIKES)):
        text = match[0].lower()
        if text[0].isalnum():
            text = _NO_APOSTROPHE.get(text, text if text[0].isdigit() else text.replace(".", ""))
        elif text == "'":
            if not (tokens and tokens[-1].end == match.start() and tokens[-1].text.endswith("s")):
                continue
            text = "'s"
        elif text not in _FIXED and text != "'s":
            continue
        tokens.append(Token(text, *match.span()))
    return tokens


class WordReader:
    """Joins tokens into words and settles their parts of speech, given the nouns that name classes."""

    def __init__(self, class_nouns: Collection[str]) -> None:
        self._nouns = en.KNOWN_NOUNS | en.IDIOMS | en.NARROW | set(class_nouns)
        self._units = {*_FIXED, *en.IDIOMS, *en.NARROW, *class_nouns}
        self._prefixes = {unit[: space.start()] for unit in self._units for space in re.finditer(" ", unit)}

    def read(self, tokens: Sequence[Token], tags: Sequence[str]) -> list[Word]:
        words = self._join(tokens, tags)
        padded = [EDGE, *words, EDGE, EDGE]
        opening = 1  # of the noun phrase under way
        for at, word in enumerate(words, 1):
            before, after = padded[at - 1], padded[at + 1]
            if before.kind not in (*OPENERS, Kind.ADJECTIVE, Kind.NOUN, Kind.ADVERB) and not (
                before.kind in (Kind.AND, Kind.COMMA) and padded[at - 2].kind is Kind.ADJECTIVE
            ):
                opening = at
            if word.kind in OPENERS and before.kind not in OPENERS:
                opening = at
            if word.text in ("that", "'s", "can", "her", "down", "inside", "outside", "nearby", "like"):
                word.kind = _two_faced(word, before, after)
            elif word.text not in _FIXED and word.kind is not Kind.NUMBER:
                word.kind = self._open_class(padded, at, opening)
        return words

    def _join(self, tokens: Sequence[Token], tags: Sequence[str]) -> list[Word]:
        texts = [re.sub("[-_]", " ", token.text) if len(token.text) > 1 else token.text for token in tokens]
        words = []
        first = 0
        while first < len(tokens):
            last, text = first, texts[first]
            end, run = first, text
            while run in self._prefixes and (end := end + 1) < len(tokens):
                run += " " + texts[end].lstrip("'")
                is_clause = texts[first - 1] == "a" and texts[end].endswith("s") and texts[end] in en.VERBS
                if run in self._units and not is_clause:  # "a bus stops"
                    last, text = end, run
            tag = "NN" if last > first else tags[first]
            words.append(Word(text, tokens[first].start, tokens[last].end, tag, self._guess(text, tag)))
            first = last + 1
        return words

    def _guess(self, text: str, tag: str) -> Kind:
        """The part of speech without regard to context."""
        if text in _FIXED:
            return _FIXED[text]
        if text.isdecimal() and len(text) < 10:
            return Kind.NUMBER
        if text in en.COLOURS:
            return Kind.ADJECTIVE
        if text in self._nouns or text.rpartition(" ")[2] in self._nouns:
            return Kind.NOUN
        if " " in text:
            return Kind.NOUN if tag.startswith("NN") else Kind.ADJECTIVE
        by_tag = {"VB": Kind.VERB, "JJ": Kind.ADJECTIVE, "RB": Kind.ADVERB, "RP": Kind.ADVERB}
        return (by_tag | {"IN": Kind.ADVERB, "UH": Kind.ADVERB, "WR": Kind.ADVERB}).get(tag[:2], Kind.NOUN)

    def _open_class(self, words: list[Word], at: int, opening: int) -> Kind:
        before, word, after = words[at - 1 : at + 2]
        goes_on = after.kind in (Kind.NOUN, Kind.ADJECTIVE)
        expects_noun = (
            before.kind in (*OPENERS, Kind.GENITIVE) or (before.kind is Kind.ADJECTIVE and opening < at - 1)
        ) and before.text not in ("one", "another", "both", "all", "each", "other")
        if word.text in en.REMOVING and (before.kind is Kind.STOP or before.text == "please"):
            return Kind.VERB
        if word.text in en.ALSO_ADJECTIVES:
            return Kind.ADJECTIVE if _is_adjective(words, at, opening) else Kind.NOUN
        if word.text in en.COLOURS or (before.kind is Kind.NOUN and word.text in en.COMPOUNDING and goes_on):
            return Kind.ADJECTIVE
        if word.text.endswith("ing") and word.text not in en.KNOWN_NOUNS and len(word.text) > 4:
            if word.tag == "VBG" or word.text in en.VERBS or word.text in en.ING_NOUNS:
                return _ing_form(before, word, after, expects_noun)
        elif word.kind is Kind.VERB and word.passive:
            attributive = before.kind in (*OPENERS, Kind.ADJECTIVE, Kind.PREPOSITION, Kind.STOP, Kind.VERB)
            return Kind.ADJECTIVE if attributive and (goes_on or expects_noun) else Kind.VERB
        if word.kind is Kind.ADVERB and expects_noun and word.text in en.PARTS:
            return Kind.NOUN
        could_be_verb = word.text in en.VERBS or word.text in en.THING_VERBS or word.tag.startswith("VB")
        if before.kind is Kind.NOUN:
            if word.kind is Kind.ADJECTIVE and word.text in en.COMPOUND_HEADS and not goes_on:
                return Kind.NOUN
            if word.kind in (Kind.ADJECTIVE, Kind.ADVERB) and not (could_be_verb and not goes_on):
                return word.kind
            return Kind.VERB if self._follows_subject(words, at, opening, could_be_verb) else Kind.NOUN
        if not could_be_verb or word.kind is Kind.ADJECTIVE:
            ends_phrase = expects_noun and not goes_on and after.kind is Kind.PREPOSITION
            return Kind.NOUN if ends_phrase and word.text in en.PARTS else word.kind
        if expects_noun or (before.kind is Kind.ADJECTIVE and word.kind is Kind.NOUN):
            return Kind.NOUN
        return Kind.VERB if self._stands_as_verb(words, at) else Kind.NOUN

    def _follows_subject(self, words: list[Word], at: int, opening: int, could_be_verb: bool) -> bool:
        """Whether a word after a noun is its verb ("a bus stops") and not its head ("two bus stops")."""
        before, word, after = words[at - 1 : at + 2]
        opener = words[opening]
        is_thing = word.kind is Kind.NOUN and word.last in self._nouns
        one = opener.text in en.SINGULAR and words[opening + 1].text not in ("few", "couple")
        many = not one and (opener.text in en.SEVERAL or opener.kind is Kind.NUMBER)
        takes_object = after.kind in (*OPENERS, Kind.PRONOUN)
        alive = before.text in en.LIVING
        if is_thing and word.text not in en.THING_VERBS and not (word.tag.startswith("VB") and takes_object):
            return False
        if after.kind is Kind.BE or after.text == "of":
            return False
        if before.plural and before.text not in en.ATTRIBUTIVE:
            if is_thing and (
                one
                or _verb_ahead(words, at)
                or word.plural
                or (after.kind is Kind.STOP and before.text not in en.PLURAL)
            ):
                return False  # a lost apostrophe: "a kids bike"
            return could_be_verb
        if word.text.endswith("s") and (word.plural or word.text == "skis"):
            if is_thing and after.kind in (Kind.AND, Kind.COMMA) and before.text not in en.AGENTS:
                return False
            if one or (could_be_verb and takes_object):
                return could_be_verb or word.text not in en.COMPOUND_HEADS
            if many or not could_be_verb:
                return False
            if before.text in en.AGENTS or (alive and word.text in ("stands", "rides")):
                return True
            if is_thing or word.text in en.COMPOUND_HEADS:
                is_subject = words[opening - 1].kind in (Kind.STOP, Kind.SUBORDINATOR)
                return not is_thing and word.text in en.VERBS and is_subject and not _verb_ahead(words, at)
            return True
        if not could_be_verb:
            return False
        joint_subject = _plural_subject_waits(words, opening) or (before.text in en.UNMARKED and not one)
        if one and not joint_subject and after.kind is Kind.NOUN:  # "a horse head mask"
            return False
        if is_thing:
            return joint_subject and before.text in en.AGENTS
        if word.text in en.COMPOUND_HEADS:
            if word.text in ("stand", "ride") and (takes_object or before.text in en.AGENTS):
                return True
            if word.text == "stand":
                return alive or (joint_subject and word.kind is Kind.VERB)
            return (
                word.text in en.VERBS and joint_subject and (takes_object or (alive and word.text == "ride"))
            )
        if word.text in ("cut", "set", "open", "pass") and after.kind is Kind.PREPOSITION:
            return True
        return word.kind is Kind.VERB or takes_object or (word.text in en.VERBS and (joint_subject or alive))

    def _stands_as_verb(self, words: list[Word], at: int) -> bool:
        """Whether a word that could be a verb is one, when neither a noun nor a determiner precedes it."""
        before, word, after = words[at - 1 : at + 2]
        if before.kind in (Kind.PRONOUN, Kind.RELATIVE, Kind.AUXILIARY):
            return True
        takes_object = after.kind in (*OPENERS, Kind.PRONOUN)
        if before.text == "to":
            if word.text in self._nouns and word.text not in en.THING_VERBS:
                return takes_object
            purpose = words[at - 2].kind in (Kind.VERB, Kind.ADJECTIVE, Kind.ADVERB)
            return takes_object or word.tag == "VB" or (purpose and word.text in en.VERBS)
        if before.kind is Kind.PREPOSITION:
            return False
        if word.text in self._nouns:
            return takes_object and before.kind is not Kind.STOP and word.text in en.THING_VERBS
        if before.kind is Kind.STOP and not word.participle:
            return takes_object
        if before.kind in (Kind.STOP, Kind.VERB):
            return word.kind is Kind.VERB and after.text != "of"
        moves_on = (
            after.kind is Kind.PREPOSITION and after.text != "of" and word.text not in en.COMPOUND_HEADS
        )
        return word.kind is Kind.VERB or takes_object or (word.text in en.VERBS and moves_on)


def _plural_subject_waits(words: list[Word], opening: int) -> bool:
    """Whether the phrase at `opening` ends a plural subject that lacks a verb: "two men on a boat sail"."""
    plural = False
    for word in reversed(words[max(opening - 12, 0) : opening]):
        if word.kind in (Kind.STOP, Kind.SUBORDINATOR):
            break
        if word.kind in (Kind.VERB, Kind.BE) and not word.participle:
            return False
        plural = plural or word.kind is Kind.AND or (word.kind is Kind.NOUN and word.plural)
    return plural


def _verb_ahead(words: list[Word], at: int) -> bool:
    """Whether the next word is a verb, so that this one is not."""
    return words[at + 1].kind is Kind.VERB or words[at + 1].text in en.VERBS


def _ing_form(before: Word, word: Word, after: Word, expects_noun: bool) -> Kind:
    goes_on = after.kind in (Kind.NOUN, Kind.ADJECTIVE)
    if word.text in en.ING_NOUNS:
        doing = before.kind is Kind.BE or before.text in en.AGENTS
        return Kind.VERB if not expects_noun and (doing or after.kind in OPENERS) else Kind.NOUN
    if expects_noun or (before.kind is Kind.ADJECTIVE and goes_on):
        if goes_on or after.kind in (Kind.COMMA, Kind.AND):
            return Kind.ADJECTIVE
        return Kind.VERB if before.kind in (Kind.NUMBER, Kind.ADJECTIVE) else Kind.NOUN
    attributive = before.kind is Kind.STOP or before.text in ("of", "with", "on", "in", "near")
    return Kind.ADJECTIVE if goes_on and attributive else Kind.VERB


def _is_adjective(words: list[Word], at: int, opening: int) -> bool:
    """Tells "an orange and white cat" and "dressed in orange" from "an orange"."""
    before, word, after, then = words[at - 1 : at + 3]
    if after.kind in (Kind.AND, Kind.COMMA) and then.kind is Kind.ADJECTIVE:
        return word.text in en.COLOURS and then.text in en.COLOURS
    if after.kind is Kind.ADJECTIVE and then.kind in (Kind.NOUN, Kind.ADJECTIVE, Kind.AND):
        return True
    if after.kind is Kind.NOUN:
        return word.text in en.COLOURS and after.text not in en.PORTIONS and after.text not in en.VERBS
    if before.kind in (Kind.AND, Kind.COMMA):
        return words[at - 2].kind is Kind.ADJECTIVE
    bare = words[opening].kind not in OPENERS and before.kind is not Kind.NOUN
    return bare and before.text != "of" and words[opening - 1].kind is not Kind.STOP


def _two_faced(word: Word, before: Word, after: Word) -> Kind:
    """Function words with a second use."""
    starts_phrase = after.kind in (Kind.NOUN, Kind.ADJECTIVE, Kind.NUMBER)
    determined = before.kind in (Kind.DETERMINER, Kind.POSSESSIVE, Kind.ADJECTIVE)
    match word.text:
        case "that" if before.kind in (Kind.NOUN, Kind.COMMA):
            return Kind.RELATIVE
        case "that":
            return Kind.DETERMINER if starts_phrase else Kind.PRONOUN
        case "'s" if before.text == "it" and starts_phrase and after.kind is Kind.NOUN:
            before.text, before.kind = "its", Kind.POSSESSIVE
            return Kind.ADVERB
        case "'s":
            verbal = after.kind in (Kind.DETERMINER, Kind.PREPOSITION, Kind.NOT)
            return Kind.GENITIVE if before.kind is Kind.NOUN and not verbal else Kind.BE
        case "her":
            return Kind.POSSESSIVE if starts_phrase or after.passive else Kind.PRONOUN
        case "like":  # "a ghost like figure"
            compound = before.kind is Kind.NOUN and not before.plural and starts_phrase
            return Kind.ADJECTIVE if compound else Kind.PREPOSITION
        case "can":
            return Kind.NOUN if determined or word.tag != "MD" else Kind.AUXILIARY
    if before.kind is Kind.DETERMINER or (before.text == "on" and word.text == "inside"):
        return Kind.ADJECTIVE if starts_phrase else Kind.NOUN
    return Kind.PREPOSITION
