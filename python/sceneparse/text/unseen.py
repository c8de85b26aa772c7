"""Things that a caption names but does not put in the picture."""

from collections.abc import Callable

from sceneparse.text import english as en
from sceneparse.text.links import Link
from sceneparse.text.phrases import Item, Phrase, kind_of, neighbours, text_of
from sceneparse.text.words import Kind, Word

_OUT_OF = ("from", "out", "out of", "through")
_SOMEONE = ("someone", "somebody")


def mark_unseen(items: list[Item], links: list[Link], class_of: Callable[[Phrase], int | None]) -> None:
    """Clears `real` on implied people, on guesses, on prints and on vehicles that the camera is in."""
    rows = neighbours(items)
    placed = {phrase for link in links if link.spatial() for phrase in (link.subject, link.object)}
    for previous, before, phrase, after, following in rows:
        if text_of(before) in en.QUOTING:
            phrase.real = False
        elif phrase.noun in _SOMEONE and text_of(after) in ("has", "had") and kind_of(following) is Kind.VERB:
            phrase.real = False  # "someone has parked a bike"
        elif phrase.nature == "person" and phrase not in placed and _implied(phrase, before, rows[0][2]):
            phrase.real = False
        elif text_of(before) in _OUT_OF and phrase.whole.noun in en.VEHICLES and _is_view(previous):
            phrase.whole.real = False
        elif phrase.noun in en.INTERIORS and phrase.owner and phrase.owner.noun in en.ROOMY:
            phrase.owner.real = False
        if text_of(before) == "or" and isinstance(previous, Phrase) and _are_guesses(previous, phrase):
            if class_of(previous) == class_of(phrase):
                phrase.repeats = True
            else:
                previous.real = phrase.real = False
    furnished = any(phrase.noun in en.CABIN_FITTINGS for _, _, phrase, _, _ in rows)
    for link in links:
        if link.preposition == "on" and link.object.noun in en.PRINTED and not link.verb:
            link.subject.real &= link.subject.nature != "animal"
        elif _seen_from_within(link, furnished):
            link.object.real = False


def _is_view(item: Item) -> bool:
    """Whether this is the "view" or "taken" of "... from a train"."""
    return item.noun in en.VIEWS if isinstance(item, Phrase) else text_of(item) in en.VIEWING


def _are_guesses(one: Phrase, other: Phrase) -> bool:
    """ "A sheep or a goat" asserts neither."""
    return all(each.count == 1 and not (each.negated or each.elliptical) for each in (one, other))


def _implied(person: Phrase, before: Item, subject: Phrase) -> bool:
    """ "Smiling at the photographer", "begging from its owner", "petted by someone"."""
    if person is subject or not isinstance(before, Word):
        return False
    acted_on = before.kind is Kind.VERB and before.text not in en.PLACING and before.text not in en.HOLDING
    if not acted_on and before.text not in ("at", "for", "to", "toward", "towards", "by", "from"):
        return False
    if person.noun in en.ONLOOKERS:
        return person.opener.text == "the"
    return subject.nature != "person" and (person.noun in en.KEEPERS or person.noun in _SOMEONE)


def _seen_from_within(link: Link, furnished: bool) -> bool:
    """ "A man on a plane" shows a cabin, but "a man on a small red plane" shows the plane."""
    vehicle, verb = link.object, link.verb.text if link.verb else ""
    if link.subject.nature != "person" or vehicle.noun not in en.ROOMY or link.subject.noun == "pilot":
        return False
    if verb in en.BOARDING or vehicle.modifiers & (en.COLOURS | en.SIZES):
        return False
    aboard = link.preposition in ("on", "aboard", "onboard", "on board of")
    inside = link.preposition in ("in", "inside", "inside of")
    if furnished:
        return aboard or inside
    return vehicle.noun in en.AIRLINERS and (aboard or (inside and verb in en.RESTING))
