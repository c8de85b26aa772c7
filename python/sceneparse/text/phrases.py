"""Words grouped into noun phrases: what each names, and how many."""

from dataclasses import dataclass, field

from sceneparse.scene.inflection import PAIRED
from sceneparse.text import english as en
from sceneparse.text.words import EDGE, OPENERS, Kind, Word

_STAND_INS = ("one", "ones", "another", "other", "others")
_LARGEST_COUNT = 200  # larger numerals are names: "747 jets", "1950 cars"
_FRAME = en.VIEWS | {"frame"}
_POSITION_WORDS = {*en.POSITIONS, "the", "far", "very", "hand", "side", "corner", "of"}


@dataclass(eq=False)
class Phrase:
    """A noun phrase without its trailing modifiers."""

    words: list[Word]
    head: Word
    noun: str
    """What is named: the head's text, or that of the noun it stands for ("a brown *one*")."""
    count: int = 1
    exact: bool = False
    real: bool = True
    """False for likenesses, and for things only spoken of ("waiting for a bus")."""
    negated: bool = False
    repeats: bool = False
    position: str | None = None
    sense: str | None = None
    """What the rest of the caption suggests that a vague noun names; empty for nothing."""
    owner: "Phrase | None" = None
    """The car in "the car's hood" and "the hood of a car"."""
    modifiers: set[str] = field(init=False)

    def __post_init__(self) -> None:
        self.modifiers = {word.text for word in self.words if word is not self.head}

    @property
    def opener(self) -> Word:
        return self.words[0]

    @property
    def definite(self) -> bool:
        return self.opener.text in en.DEFINITE or self.opener.kind is Kind.POSSESSIVE

    @property
    def pronoun(self) -> bool:
        return self.head.kind is Kind.PRONOUN

    @property
    def elliptical(self) -> bool:
        """It lacks a noun of its own: "a brown one", "another", "and two white"."""
        return not self.pronoun and (self.head.kind is not Kind.NOUN or self.head.text in _STAND_INS)

    @property
    def adjectives(self) -> set[str]:
        return {word.text for word in self.words if word.kind is Kind.ADJECTIVE}

    @property
    def nature(self) -> str:
        """One of "person", "animal" and "thing"."""
        last = self.noun if self.noun in en.IDIOMS else self.noun.rpartition(" ")[2]
        return "animal" if last in en.ANIMALS else "person" if last in en.PEOPLE else "thing"

    @property
    def whole(self) -> "Phrase":
        """What this is a part of, or else itself."""
        return self.owner.whole if self.owner and self.noun in en.PARTS else self

    @property
    def alive(self) -> bool:
        return self.nature != "thing"


@dataclass(frozen=True)
class Position:
    """A place in the picture: "on the left"."""

    name: str


Item = Phrase | Position | Word


def kind_of(item: Item) -> Kind | None:
    return item.kind if isinstance(item, Word) else None


def text_of(item: Item) -> str:
    return item.text if isinstance(item, Word) else ""


def neighbours(items: list[Item]) -> list[tuple[Item, Item, Phrase, Item, Item]]:
    """Each phrase with the two items on either side."""
    padded = [EDGE, EDGE, *items, EDGE, EDGE]
    return [
        (padded[at], padded[at + 1], item, padded[at + 3], padded[at + 4])
        for at, item in enumerate(items)
        if isinstance(item, Phrase)
    ]


def chunk(words: list[Word]) -> tuple[list[Item], list[Phrase]]:
    """Returns the caption as phrases and the words between them, and every phrase, nested ones included."""
    words = [*words, *[EDGE] * 8]
    items: list[Item] = []
    phrases: list[Phrase] = []
    at = 0
    while words[at] is not EDGE:
        if found := _position(words, at):
            items.append(found[0])
            at = found[1]
        elif _phrase_end(words, at) > at:
            phrase, at = _complex_phrase(words, at, phrases)
            items.append(phrase)
        else:
            items.append(words[at])
            at += 1
    return items, phrases


def _position(words: list[Word], at: int) -> tuple[Position, int] | None:
    """Reads "on the far left of the picture", but not "on the back of a horse" or "in the front seat"."""
    if words[at].text.partition(" ")[0] not in ("on", "in", "at", "to"):
        return None
    texts, end = words[at].text.split()[1:], at + 1  # "on the left of" is one word
    while texts[-1:] != ["of"] and set(words[end].text.split() or [""]) <= _POSITION_WORDS:
        if texts and words[end].text == "the":  # "on the left the dog sleeps"
            break
        texts += words[end].text.split()
        end += 1
    names = [en.POSITIONS[text] for text in texts if text in en.POSITIONS]
    if not names or texts[0] == "top":
        return None
    position = Position(next((name for name in names if name in ("left", "right")), names[0]))
    if texts[-1] == "of":
        return (position, end + 2) if words[end].text == "the" and words[end + 1].text in _FRAME else None
    return None if words[end].kind in (Kind.NOUN, Kind.ADJECTIVE) else (position, end)


def _phrase_end(words: list[Word], first: int) -> int:
    """Where the simple noun phrase that begins at `first` ends; `first` if none does."""
    if words[first].kind is Kind.PRONOUN:
        return first + 1
    end = first
    while words[end].kind in OPENERS:
        end += 1
        if words[end].text in ("or", "to") and words[end - 1].kind is words[end + 1].kind is Kind.NUMBER:
            end += 1
    opened = complete = end
    has_noun = False
    while True:
        before, word, after = words[end - 1 : end + 2] if end else (EDGE, *words[:2])
        if word.kind is Kind.NOUN or (word.text == "one" and end > opened and not has_noun):
            if has_noun and before.text in en.AGENTS and word.text in en.AGENTS and before.text not in en.KIN:
                break  # a lost comma: "man woman and dog"
            if has_noun and words[complete - 1].plural and words[complete - 1].text not in en.ATTRIBUTIVE:
                lost_apostrophe = words[first].text in en.SINGULAR or before.text in en.LIVING
                if complete < end or not lost_apostrophe:
                    break
            has_noun, complete = True, end + 1
        elif word.kind is Kind.ADJECTIVE:
            if (
                has_noun
                and word.text in en.COLOURS
                and before.text in en.LIVING
                and words[first].text in en.COLOURS
            ):
                break  # "brown cow white cow"
            complete = end + 1 if opened > first and not has_noun else complete
        elif word.kind is Kind.NUMBER:
            if not (end > first and (before.kind is Kind.ADJECTIVE or word.text.isdecimal())):
                break
        elif word.kind in (Kind.AND, Kind.COMMA):
            joins = after.kind is Kind.ADJECTIVE or (after.kind is Kind.AND and word.kind is Kind.COMMA)
            joins = joins or (after.kind is Kind.NOUN and opened > first and not has_noun)
            if end == first or not joins or before.kind not in (Kind.ADJECTIVE, Kind.COMMA):
                break
        elif word.kind is not Kind.ADVERB or has_noun or end == first or after.kind is not Kind.ADJECTIVE:
            break
        end += 1
    return complete


def _complex_phrase(words: list[Word], at: int, phrases: list[Phrase]) -> tuple[Phrase, int]:
    """Reads a chain of phrases joined by "'s" and "of", and returns the one that the chain is about."""
    before = words[at - 1]
    opens = before.text == "." or all(phrase.pronoun or phrase.elliptical for phrase in phrases[-2:])
    chain: list[Phrase] = []
    owner = None
    while True:
        end = _phrase_end(words, at)
        phrase = _simple_phrase(words[at:end], words[at - 1], words[end])
        if owner:
            phrase.owner, owner.real = owner, owner.real and not _owner_is_away(owner, phrase)
            owner = None
        phrases.append(phrase)
        phrases += _implied(phrase)
        link = words[end]
        goes_on = _phrase_end(words, end + 1) > end + 1
        if link.kind is Kind.GENITIVE and goes_on:
            owner = phrase
        else:
            chain.append(phrase)
            if link.text != "of" or not goes_on:
                break
        at = end + 1
    hangs = words[end].text in ("hangs", "hanging") or (
        words[end].text == "on" and words[end + 2].text == "wall"
    )
    is_this_photo = (opens and not hangs) or before.text in en.PHOTOGRAPHING
    about = chain[-1]
    for outer in reversed(chain[:-1]):
        about = _join_of(outer, about, is_this_photo)
    return about, end


def _owner_is_away(owner: Phrase, owned: Phrase) -> bool:
    """ "A child's book" and "the dog's bowl" show nobody, unlike "a child's hand"."""
    if not owner.alive or owned.noun in en.PARTS or owned.noun in en.WORN:
        return False
    if owner.nature == "animal":
        return owned.noun in en.COMPOUND_HEADS
    return (
        owned.noun in en.PLACES
        or owner.noun in en.KEEPERS
        or (owner.noun in en.NOMINAL_OWNERS and not owner.definite)
    )


def _simple_phrase(words: list[Word], before: Word, after: Word) -> Phrase:
    head = words[-1]
    nouns = [word for word in words if word.kind is Kind.NOUN]
    if len(nouns) > 1 and nouns[-1] is head and after.text != "of":
        young = head.text in en.KIN and nouns[-2].text in en.ANIMALS and nouns[-2].text != "pet"
        measure = head.text in ("herd", "flock", "slice", "slices", "bunch", "couple", "pair", "group")
        if young or measure:  # "elephant calf", "sheep herd"
            phrase = Phrase(words, nouns[-2], nouns[-2].text)
            phrase.count, phrase.exact = _how_many(words, before, after)
            if head.text in en.COLLECTIVES:
                phrase.count, phrase.exact = max(phrase.count, 2), False
            elif measure:
                phrase.count, phrase.exact = 1, False
            return phrase
    phrase = Phrase(words, head, head.text)
    phrase.count, phrase.exact = _how_many(words, before, after)
    parts = {part for text in phrase.modifiers for part in text.split()}
    fake = parts & en.FAKE or (phrase.alive and parts & en.MATERIALS)
    # "Stuffed peppers" are real, and a class may itself be a toy: "a plush teddy bear".
    phrase.real = (
        not fake
        or (fake == {"stuffed"} and not phrase.alive)
        or head.text in en.TOYS
        or head.last in en.LIKENESSES
    )
    if head.text == "glasses" and before.text in ("wearing", "wears", "in", "with") and not phrase.exact:
        phrase.noun, phrase.count = "eyeglasses", 1
    if head.text in en.GAMES and len(words) == 1 and not head.plural:
        phrase.real = not (before.text.startswith("play") or before.text == "of")
    phrase.negated = phrase.opener.text in en.DENYING
    if head.text in ("nobody", "no one"):
        phrase.noun, phrase.negated = "person", True
    for word in words[1:-1]:
        if phrase.opener.text == "the" and word.text in en.POSITIONS and head.text not in en.PARTS:
            phrase.position = en.POSITIONS[word.text]
    return phrase


def _implied(phrase: Phrase) -> list[Phrase]:
    """The few modifiers that do show their noun: "horse-drawn cart", "car door"."""
    implied = []
    for word, after in zip(phrase.words, phrase.words[1:], strict=False):
        noun = word.text.removesuffix(" drawn")
        if noun != word.text or (word.kind is Kind.NOUN and after.text == "drawn"):
            head = Word(noun, word.start, word.start + len(noun), "NN", Kind.NOUN)
            implied.append(Phrase([head], head, noun, real=phrase.real))
        elif after is phrase.head and word.kind is Kind.NOUN and _shows_whole(word, after):
            whole = Phrase([Word("the", word.start, word.start, "DT", Kind.DETERMINER), word], word, noun)
            if not phrase.negated:
                whole.real = phrase.real
                phrase.owner = whole
                implied.append(whole)
    return implied


def _shows_whole(modifier: Word, head: Word) -> bool:
    if modifier.text in en.LIVING:  # a lost apostrophe: "a horses nose"
        return head.text in en.BODY_PARTS and modifier.plural and modifier.text != "birds"
    return head.text in en.TELLING_PARTS


def _how_many(words: list[Word], before: Word, after: Word) -> tuple[int, bool]:
    """A lower bound on the number of objects, and whether it was stated."""
    head = words[-1]
    texts = [word.text for word in words]
    several = not en.SEVERAL.isdisjoint(texts) or "couple" in texts[:-1] or "twin" in texts[:-1]
    for at, word in enumerate(words):
        if word.kind is not Kind.NUMBER:
            continue
        value = en.NUMBERS.get(word.text) or int(word.text)
        following = words[at + 1 : -1]
        is_name = value > _LARGEST_COUNT or (at > 0 and words[at - 1].kind is Kind.NOUN)
        is_measure = bool(following) and following[0].text in en.UNITS and not following[0].plural
        could_be_many = (
            head.plural or head.last in en.UNMARKED or head.last in PAIRED or head.kind is not Kind.NOUN
        )
        sloppy = at == 0 and not word.text.isdecimal()  # "two woman"
        if value and not is_name and not is_measure and (value == 1 or could_be_many or sloppy):
            if at and texts[at - 1] in ("a", "an"):
                break
            if head.text in en.CROWDS and after.text != "of":
                return 2 * value, False
            if before.text in ("more than", "over"):
                return value + (before.text == "more than"), False
            if before.text in ("at most", "no more than", "fewer than", "less than"):
                return 1, False
            return value, before.text not in en.VAGUE and "or" not in texts and "to" not in texts
    if "both" in texts or (head.text == "couple" and after.text != "of"):
        return 2, "both" in texts
    if texts[0] in en.SINGULAR and not several and head.text not in en.CROWDS:
        return 1, not {"single", "lone", "solitary"}.isdisjoint(texts) or before.text == "only"
    if head.last in en.UNMARKED:
        bare = words[0].kind not in OPENERS and before.kind in (Kind.VERB, Kind.PREPOSITION)
        plural_verb = after.text in ("are", "were") or (
            after.kind is Kind.VERB and not after.participle and not after.text.endswith("s")
        )
        several = several or "some" in texts or plural_verb or (bare and before.text != "of")
    return 2 if several or head.plural or head.text in en.CROWDS else 1, False


def _join_of(outer: Phrase, inner: Phrase, is_this_photo: bool) -> Phrase:
    """Settles "outer of inner", and returns whichever the whole names."""
    noun = outer.head.text
    if inner.elliptical and inner.exact and noun in en.COLLECTIVES:  # "a family of four"
        outer.count, outer.exact, inner.real = inner.count, True, False
        return outer
    if noun in en.LIKENESSES or (noun in en.VIEWS and not is_this_photo and noun not in ("view", "scene")):
        inner.real = False
        return outer
    if outer.elliptical:  # "one of the dogs"
        inner.count = max(inner.count, outer.count)
    elif noun in en.COLLECTIVES and not inner.exact:
        groups = outer.count if outer.exact else 1
        size = en.GROUP_SIZES.get(noun, 2)
        if noun in ("pair", "pairs", "set", "sets") and inner.head.last in PAIRED:
            size = 1
        elif noun == "dozens" or not (inner.count > 1 or inner.alive or inner.head.last in en.UNMARKED):
            size = 2 if noun in en.GROUP_SIZES else inner.count  # "a pile of broccoli"
        inner.count = groups * size
        inner.exact = (
            noun in en.GROUP_SIZES and "couple" not in noun and (outer.exact or not outer.head.plural)
        )
    elif noun not in en.COLLECTIVES and noun not in en.PORTIONS and noun not in en.VIEWS:
        outer.owner = outer.owner or inner
        inner.real &= outer.real
        inner.negated |= outer.negated and not inner.definite
        return outer
    inner.negated |= outer.negated
    inner.real &= outer.real or noun in en.VIEWS
    outer.real &= noun not in en.VIEWS and noun not in en.CROWDS
    return inner
