"""Sentences that correct a scene: "remove the dog", "the horse is really a cow"."""

from collections.abc import Callable

from sceneparse.text import english as en
from sceneparse.text.phrases import Item, Phrase, kind_of, text_of
from sceneparse.text.words import EDGE, Kind


def mark_corrections(items: list[Item], class_of: Callable[[Phrase], int | None]) -> None:
    """Negates the phrases that a sentence asks to take out of the scene."""
    items = [EDGE, *(item for item in items if kind_of(item) is not Kind.ADVERB), *[EDGE] * 4]
    for at, item in enumerate(items[:-4]):
        opens = kind_of(items[at - 1]) in (Kind.STOP, Kind.COMMA)
        if opens and text_of(item) in en.REMOVING:
            following = at + 1
            while (
                isinstance(phrase := items[following], Phrase)
                and kind_of(items[following + 1]) is not Kind.BE
            ):
                _withdraw(phrase)
                if kind_of(items[following + 1]) not in (Kind.AND, Kind.COMMA):
                    break
                following += 2
        elif opens and isinstance(item, Phrase) and item.definite and _is_mistaken(items, at, class_of):
            _withdraw(item)


def _withdraw(phrase: Phrase) -> None:
    """ "Remove one sheep" says neither that there is a sheep nor that there is none."""
    if phrase.exact and not phrase.definite:
        phrase.real = False
    else:
        phrase.negated, phrase.exact = True, False


def _is_mistaken(items: list[Item], at: int, class_of: Callable[[Phrase], int | None]) -> bool:
    """Whether the subject at `at` "is wrong", "is a cow" though called a horse, or "is not a horse"."""
    subject, rest = (
        items[at],
        [item for item in items[at + 1 : at + 6] if kind_of(item) is not Kind.AUXILIARY],
    )
    if rest and not isinstance(rest[0], Phrase) and kind_of(rest[0]) is None:  # "on the left"
        del rest[0]
    verb, said, then, *_ = [*rest, EDGE, EDGE, EDGE]
    if not isinstance(subject, Phrase) or kind_of(verb) is not Kind.BE or not (label := class_of(subject)):
        return False
    if kind_of(said) is Kind.NOT:
        return isinstance(then, Phrase) and then.noun == subject.noun and not then.adjectives
    if not isinstance(said, Phrase):
        return text_of(said) in en.MISTAKEN
    other = class_of(said)
    # "The dog is a good friend" corrects nothing.
    return said.noun in en.MISTAKEN or (
        other not in (None, label) and said.noun not in en.KIN | en.GENERAL - {"person"}
    )
