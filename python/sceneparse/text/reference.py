"""Phrases that lean on others: for their noun ("a brown one"), or for their objects ("the dog" again)."""

from collections.abc import Callable

from sceneparse.scene.inflection import singulars
from sceneparse.text import english as en
from sceneparse.text.phrases import Item, Phrase, kind_of, text_of
from sceneparse.text.words import EDGE, Kind

_REACH = 12
"""How many phrases back a reference may look."""
_HAULING = ("with", "pulling", "pulls", "hauling", "hauls", "has", "towing")


def _neighbours(items: list[Item]) -> list[tuple[Item, Item, Phrase, Item, Item]]:
    """Each phrase with the two items on either side."""
    padded = [EDGE, EDGE, *items, EDGE, EDGE]
    return [
        (padded[at], padded[at + 1], item, padded[at + 3], padded[at + 4])
        for at, item in enumerate(items)
        if isinstance(item, Phrase)
    ]


def borrow_nouns(items: list[Item]) -> None:
    """Gives the right noun to phrases whose own is missing or misleads."""
    earlier: list[tuple[Phrase, str]] = []
    for previous, before, phrase, after, following in _neighbours(items):
        recent = earlier[-_REACH:]
        if phrase.elliptical:
            _fill_ellipsis(phrase, before, after, recent)
        elif phrase.noun in en.KIN:
            partner = following if kind_of(after) is Kind.AND else None
            _find_species(phrase, partner, [each for each, _ in recent])
        elif phrase.noun in ("car", "cars"):
            train = previous if text_of(before) in _HAULING else phrase.owner
            if isinstance(train, Phrase) and train.noun in en.TRAINS:
                phrase.real = False
        elif phrase.noun in ("bike", "bikes") and phrase.definite:
            phrase.noun = next((each.noun for each, _ in recent if each.noun in en.MOTORCYCLES), phrase.noun)
        if kind_of(after) is Kind.AND and isinstance(following, Phrase) and _shares_head(phrase, following):
            phrase.real = False
        if not phrase.pronoun and (not phrase.elliptical or phrase.noun != phrase.head.text):
            earlier.append((phrase, text_of(before)))


def _shares_head(phrase: Phrase, following: Phrase) -> bool:
    """Whether this is the first modifier of "a bus and train station"."""
    if len(following.words) != 2 or following.head.text not in en.COMPOUND_HEADS or phrase.head.plural:
        return False
    pair = {phrase.noun, following.opener.text}
    return pair <= en.ANIMALS or pair <= en.VEHICLES


def _fill_ellipsis(phrase: Phrase, before: Item, after: Item, earlier: list[tuple[Phrase, str]]) -> None:
    stands_in = phrase.head.text in ("one", "ones", "another", "other", "others")
    counted = phrase.opener.kind is Kind.NUMBER and (
        kind_of(before) in (Kind.AND, Kind.COMMA, Kind.SUBORDINATOR, Kind.BE) or text_of(before) == "with"
    )
    if not earlier or not phrase.real or not (stands_in or counted):
        return
    things = [(each, link) for each, link in earlier if each.noun not in en.WORN | en.PLACES] or earlier
    parallel = [each for each, link in things if link == text_of(before) and link not in ("", "and", ",")]
    described = [each for each, _ in things if phrase.adjectives and each.adjectives]
    plural = [each for each, _ in things if each.count > 1 and not phrase.adjectives]
    if kind_of(before) not in (Kind.PREPOSITION, Kind.VERB):
        described = described[:1] if described[:1] == [things[0][0]] else described
    source = (parallel or described or plural[:1] or [things[0][0]])[-1]
    phrase.noun, phrase.real = source.noun, source.real
    adds = phrase.head.text == "another" or "another" in phrase.modifiers or bool(phrase.adjectives)
    adds = adds or (phrase.exact and text_of(before) in ("and", "but") and source.count < 2)
    adds = adds or (phrase.count > 1 and phrase.opener.kind is Kind.NUMBER and kind_of(before) is Kind.AND)
    spelled_out = source.repeats or (
        source.count > 1 and (kind_of(before) in (Kind.COMMA, Kind.STOP) or phrase.definite)
    )
    phrase.repeats = text_of(before) != "but" and (spelled_out or not adds)


def _find_species(phrase: Phrase, partner: Item | None, earlier: list[Phrase]) -> None:
    """Reads "a mother and baby elephant" and "a cow with her baby" as animals only."""
    if isinstance(partner, Phrase) and partner.nature == "animal":
        shares_noun = partner.modifiers & en.KIN or (partner.noun in en.KIN and partner.noun != phrase.noun)
        if shares_noun and partner.opener.kind is not Kind.POSSESSIVE:
            phrase.noun = partner.noun
            return
    animals = [each for each in earlier if each.nature == "animal"]
    if not animals or (phrase.noun in ("calf", "calves") and animals[-1].noun not in en.CALVING):
        return
    alone = all(each.nature != "person" for each in earlier)
    owned = phrase.opener.text == "its" or (phrase.opener.text in ("her", "his", "their") and alone)
    paired = (
        alone and bool(animals[-1].modifiers & en.KIN) and phrase.noun not in ("child", "kid", "children")
    )
    if (
        (owned and ((phrase.noun != "family" and animals[-1].noun not in en.PETS) or phrase.noun in en.YOUNG))
        or paired
        or phrase.noun in ("calf", "calves", "cub", "cubs")
    ):
        phrase.noun = animals[-1].noun


def mark_repeats(items: list[Item], phrases: list[Phrase], class_of: Callable[[Phrase], int | None]) -> None:
    """Marks the phrases whose objects an earlier phrase of the same class has counted."""
    surroundings = {phrase: (previous, before) for previous, before, phrase, _, _ in _neighbours(items)}
    counted: dict[int, list[Phrase]] = {}
    room: dict[int, int] = {}  # how many of a group's members are still to be spelled out
    for phrase in phrases:
        if (label := class_of(phrase)) is None or phrase.negated:
            continue
        earlier = counted.setdefault(label, [])[-_REACH:]
        previous, before = surroundings.get(phrase, (EDGE, EDGE))
        if earlier and not phrase.elliptical:
            group = earlier[-1]
            introduced = kind_of(before) is Kind.COMMA or text_of(before) in ("including", "such as")
            general = group.noun in en.GENERAL or group.nature != "person" or text_of(before) != ","
            if previous is group and introduced and general and group.count > phrase.count:
                room[label] = group.count if group.exact else group.count + _REACH
            one_of = phrase.opener.text == "one" and kind_of(before) is not Kind.AND
            if one_of and group.count > 1 and _same_noun(phrase, group):
                room[label] = group.count
            listed = kind_of(before) in (Kind.AND, Kind.COMMA) or one_of or introduced
            if listed and room.get(label, 0) >= phrase.count:
                room[label] -= phrase.count
                phrase.repeats = True
            elif kind_of(before) is Kind.BE and previous in earlier:  # "the man is a skier"
                phrase.repeats = True
            elif phrase.definite and not (kind_of(before) is Kind.AND and previous is group):
                phrase.repeats = _already_counted(phrase, earlier)
        if not phrase.repeats:
            counted[label].append(phrase)


def _same_noun(one: Phrase, other: Phrase) -> bool:
    return not {one.noun, *singulars(one.noun)}.isdisjoint({other.noun, *singulars(other.noun)})


def _already_counted(phrase: Phrase, earlier: list[Phrase]) -> bool:
    """Whether a definite phrase fits objects that were named before."""
    if phrase.owner in earlier:
        return False
    general = phrase.noun in en.CLASS_NAMES
    fitting = [each for each in earlier if general or _same_noun(phrase, each) or each.noun in en.CLASS_NAMES]
    if phrase.count > 1 or any(each.count > 1 for each in fitting):
        return sum(each.count for each in fitting) >= phrase.count and not (
            phrase.count > 1 and phrase.modifiers & en.CONTRASTING
        )
    if phrase.modifiers & en.CONTRASTING:
        return len(fitting) > 1
    return any(
        not (phrase.adjectives and each.adjectives and phrase.adjectives.isdisjoint(each.adjectives))
        and (not phrase.position or not each.position or phrase.position == each.position)
        for each in fitting
    )
