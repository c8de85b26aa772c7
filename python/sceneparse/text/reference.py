"""Phrases that lean on others: for their noun ("a brown one"), or for their objects ("the dog" again)."""

from collections.abc import Callable

from sceneparse.scene.inflection import singulars
from sceneparse.text import english as en
from sceneparse.text.phrases import Item, Phrase, kind_of, neighbours, text_of
from sceneparse.text.words import EDGE, Kind

_REACH = 12
"""How many phrases back a reference may look."""
_BIKES = {"bike", "bikes"}
_SCENERY = en.WORN | en.PLACES | en.BODY_PARTS
_INCLUDING = ("including", "such as")
_HAULING = ("with", "pulling", "pulls", "hauling", "hauls", "has", "towing")


def borrow_nouns(items: list[Item]) -> None:
    """Gives the right noun to phrases whose own is missing or misleads."""
    earlier: list[tuple[Phrase, str]] = []
    for previous, before, phrase, after, following in neighbours(items):
        recent = earlier[-_REACH:]
        partner = following if kind_of(after) is Kind.AND and isinstance(following, Phrase) else None
        if (
            phrase.elliptical
            and phrase.head.kind is Kind.ADJECTIVE
            and partner
            and partner.adjectives
            and not partner.elliptical
        ):
            phrase.noun, phrase.real = partner.noun, partner.real  # "two brown and three white cows"
        elif phrase.elliptical:
            _fill_ellipsis(phrase, before, after, recent)
        elif phrase.noun in en.KIN:
            _find_species(phrase, partner, [each for each, _ in recent])
        elif phrase.noun in ("car", "cars"):
            train = previous if text_of(before) in _HAULING else phrase.owner
            if isinstance(train, Phrase) and train.noun in en.TRAINS:
                phrase.real = False
        elif phrase.noun == "cab" and phrase.owner:
            phrase.noun = "cockpit"
        elif phrase.noun in _BIKES and phrase.definite:
            phrase.noun = next((each.noun for each, _ in recent if each.noun in en.MOTORCYCLES), phrase.noun)
        if partner and _shares_head(phrase, partner):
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
    stands_in = phrase.head.text in ("one", "ones", "another", "other", "others", "some")
    counted = phrase.opener.kind is Kind.NUMBER and (
        kind_of(before) in (Kind.AND, Kind.COMMA, Kind.SUBORDINATOR, Kind.BE) or text_of(before) == "with"
    )
    is_age = (
        kind_of(before) is kind_of(after) is Kind.COMMA and phrase.head.text.isdecimal()
    )  # "a girl, 5, ..."
    if not earlier or not phrase.real or not (stands_in or counted) or is_age:
        return
    things = [(each, link) for each, link in earlier if each.noun not in _SCENERY] or earlier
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
    named = phrase.definite and any(phrase.adjectives & each.adjectives for each, _ in things)
    spelled_out = source.repeats or (
        source.count > 1 and (kind_of(before) in (Kind.COMMA, Kind.STOP) or phrase.definite)
    )
    phrase.repeats = named or (text_of(before) != "but" and (spelled_out or not adds))


def _find_species(phrase: Phrase, partner: Phrase | None, earlier: list[Phrase]) -> None:
    """Reads "a mother and baby elephant" and "a cow with her baby" as animals only."""
    if partner and partner.nature == "animal":
        shares_noun = partner.modifiers & en.KIN or (partner.noun in en.KIN and partner.noun != phrase.noun)
        owned = partner.opener.kind is Kind.POSSESSIVE
        if (shares_noun and not owned) or (phrase.noun == "mother" and partner.noun in en.OFFSPRING):
            phrase.noun = partner.noun
            return
    animals = [each for each in earlier if each.nature == "animal"]
    if not animals or (phrase.noun in ("calf", "calves") and animals[-1].noun not in en.CALVING):
        return
    if phrase.opener.text == "one" and animals[0].count > 1 and earlier[-1].noun == animals[0].noun:
        phrase.noun, phrase.repeats = animals[-1].noun, True  # "two giraffes, one grown and one baby"
        return
    alone = all(each.nature != "person" for each in earlier)
    owned = phrase.opener.text == "its" or (phrase.opener.text in ("her", "his", "their") and alone)
    paired = (
        alone and bool(animals[-1].modifiers & en.KIN) and phrase.noun not in ("child", "kid", "children")
    )
    # "A duck and babies", "a lion and a female"
    bare = phrase.opener is phrase.head or phrase.noun in ("male", "female")
    paired |= (
        alone and bare and animals[-1].noun not in en.PETS and phrase.noun in en.YOUNG | {"male", "female"}
    )
    if (
        (owned and ((phrase.noun != "family" and animals[-1].noun not in en.PETS) or phrase.noun in en.YOUNG))
        or paired
        or phrase.noun in ("calf", "calves", "cub", "cubs")
    ):
        phrase.noun = animals[-1].noun


def mark_repeats(items: list[Item], phrases: list[Phrase], class_of: Callable[[Phrase], int | None]) -> None:
    """Marks the phrases whose objects an earlier phrase of the same class has counted."""
    surroundings = {phrase: (previous, before) for previous, before, phrase, _, _ in neighbours(items)}
    for at, item in enumerate(items):
        if isinstance(item, Phrase) and item.count > 1 and class_of(item):
            for member in _members(item, items[at + 1 : at + 2 * _REACH], class_of):
                member.repeats = True
    counted: dict[int, list[Phrase]] = {}
    for phrase in phrases:
        if (label := class_of(phrase)) is None or phrase.negated or phrase.repeats:
            continue
        earlier = counted.setdefault(label, [])[-_REACH:]
        previous, before = surroundings.get(phrase, (EDGE, EDGE))
        listed = kind_of(before) is Kind.AND
        if earlier and not phrase.elliptical:
            if phrase.opener.text == "one":  # "two dogs play, and one dog barks"
                adjoins = listed and previous is earlier[-1]
                groups = (each for each in earlier if each.count > 1 and _same_noun(phrase, each))
                phrase.repeats = not adjoins and any(_alike(phrase, each) for each in groups)
            elif kind_of(before) is Kind.BE and previous in earlier:  # "the man is a skier"
                phrase.repeats = True
            elif phrase.definite and not (listed and previous is earlier[-1]):
                phrase.repeats = _already_counted(phrase, earlier)
        if not phrase.repeats:
            counted[label].append(phrase)


def _members(group: Phrase, following: list[Item], class_of: Callable[[Phrase], int | None]) -> list[Phrase]:
    """The phrases that spell out a group: "two people, *a man* and *a woman*"."""
    members: list[Phrase] = []
    opening: list[str] = []
    for item in following:
        if isinstance(item, Phrase) and opening and class_of(item) == class_of(group):
            members.append(item)
        elif kind_of(item) is Kind.COMMA or text_of(item) in _INCLUDING:
            opening += [] if members else [text_of(item)]
        elif not (members and kind_of(item) is Kind.AND):
            break
    total = sum(member.count for member in members)
    if not set(opening).isdisjoint(_INCLUDING):
        return members if total <= group.count or not group.exact else []
    general = group.noun in en.GENERAL or group.nature != "person" or opening != [","]
    adds_up = total == group.count and len(members) > 1
    return members if general and adds_up and all(_alike(group, member) for member in members) else []


def _alike(one: Phrase, other: Phrase) -> bool:
    """Whether the adjectives and positions allow both to be the same thing."""
    if one.position and other.position and one.position != other.position:
        return False
    return not (one.adjectives and other.adjectives and one.adjectives.isdisjoint(other.adjectives))


def _same_noun(one: Phrase, other: Phrase) -> bool:
    return not {one.noun, *singulars(one.noun)}.isdisjoint({other.noun, *singulars(other.noun)})


def _already_counted(phrase: Phrase, earlier: list[Phrase]) -> bool:
    """Whether a definite phrase fits objects that were named before."""
    if phrase.owner in earlier:
        return False
    general = phrase.noun in en.CLASS_NAMES
    fitting = [
        each
        for each in earlier
        if general
        or _same_noun(phrase, each)
        or each.noun in en.CLASS_NAMES
        or (each.count > 1 and each.noun in en.GENERAL)
    ]
    if phrase.count > 1 or any(each.count > 1 for each in fitting):
        return sum(each.count for each in fitting) >= phrase.count and not (
            phrase.count > 1 and phrase.modifiers & en.CONTRASTING
        )
    if phrase.modifiers & en.CONTRASTING:
        return len(fitting) > 1
    return any(_alike(phrase, each) for each in fitting)
