"""Prepositions between phrases, and which of them place one thing relative to another."""

from typing import NamedTuple

from sceneparse.text import english as en
from sceneparse.text.phrases import Phrase
from sceneparse.text.words import Word


class Link(NamedTuple):
    """A preposition between two phrases, as written ("on" for riding), and the verb it follows, if any."""

    subject: Phrase
    preposition: str
    object: Phrase
    verb: Word | None = None

    def spatial(self) -> tuple[Phrase, str, Phrase] | None:
        """The link in terms of the paper's four prepositions, if it says one of them."""
        meaning = en.PREPOSITIONS.get(self.preposition)
        verb, target = self.verb.text if self.verb else "", self.object.head.last
        aimed = verb in en.LOOKING or (verb in en.GREETING and target not in en.SURFACES)
        if aimed and self.preposition in ("at", "in", "into", "inside", "inside of"):
            return None
        using = verb in en.USING or (target in en.DEVICES and self.subject.nature == "person")
        if using and self.preposition in ("on", "into") and not (self.subject.alive and target in en.SEATS):
            return None
        if self.verb and self.preposition == "by" and self.verb.passive and verb not in en.RESTING:
            return (self.object, "on", self.subject) if verb in en.RIDING else None
        if meaning == "behind":
            return self.object, "in front of", self.subject
        return (self.subject, meaning, self.object) if meaning else None
