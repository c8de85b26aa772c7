"""What the captions of one photo say: objects, how many, and how they stand to each other."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sceneparse.scene.vocabulary import Vocabulary

PREPOSITIONS = ("near", "in", "on", "in front of")
POSITIONS = ("left", "right", "middle", "top", "bottom", "front", "back")


@dataclass(frozen=True)
class Mention:
    """Words of a caption that name objects of one class."""

    label: str
    """The class name."""
    caption: int
    """Which caption; `text` is that caption's `[start:end]`."""
    start: int
    end: int
    text: str
    count: int = 1
    """How many objects: a lower bound unless `exact`, and 0 if `negated`."""
    exact: bool = False
    """The number was stated: "one dog", "a pair of dogs", but not "a dog" or "several dogs"."""
    negated: bool = False
    """The caption says that there is none, or none at `position`: "remove the dog on the left"."""
    position: str | None = None
    """Where in the picture, as one of `POSITIONS`."""
    repeats: bool = False
    """Another mention in the caption already counts these objects: "two men, *one man* in a hat"."""


@dataclass(frozen=True)
class Relation:
    """`subject` and `object` index a description's mentions; `preposition` is one of `PREPOSITIONS`."""

    subject: int
    preposition: str
    object: int


@dataclass(frozen=True)
class Description:
    """The captions of one photo, with what was read from them."""

    captions: tuple[str, ...] = ()
    mentions: tuple[Mention, ...] = ()
    relations: tuple[Relation, ...] = ()

    def counts(self, vocabulary: Vocabulary) -> NDArray[np.int64]:
        """(captions, classes): the fewest objects of each class that each caption needs."""
        counts = np.zeros((len(self.captions), len(vocabulary)), np.int64)
        for mention in self.mentions:
            if not (mention.negated or mention.repeats) and (index := vocabulary.find(mention.label)):
                counts[mention.caption, index] += mention.count
        return counts

    def cardinality(self, vocabulary: Vocabulary) -> NDArray[np.float64]:
        """(classes,): the count averaged over captions (Fidler et al., section 3); zeros with no caption."""
        total: NDArray[np.float64] = self.counts(vocabulary).sum(axis=0, dtype=np.float64)
        return total / max(len(self.captions), 1)

    def denied(self, vocabulary: Vocabulary) -> NDArray[np.bool_]:
        """(classes,): whether a caption says that the class is absent, and none says that it is present."""
        denied = np.zeros(len(vocabulary), np.bool_)
        for mention in self.mentions:
            if mention.negated and not mention.position and (index := vocabulary.find(mention.label)):
                denied[index] = True
        denied[self.counts(vocabulary).any(axis=0)] = False
        return denied

    def select(self, captions: Iterable[int]) -> "Description":
        """What was read from these captions, in this order, without reading them again."""
        texts: list[str] = []
        mentions: list[Mention] = []
        relations: list[Relation] = []
        for caption in captions:
            moved: dict[int, int] = {}
            for index, mention in enumerate(self.mentions):
                if mention.caption == caption % len(self.captions):
                    moved[index] = len(mentions)
                    mentions.append(replace(mention, caption=len(texts)))
            relations += [
                Relation(moved[relation.subject], relation.preposition, moved[relation.object])
                for relation in self.relations
                if relation.subject in moved
            ]
            texts.append(self.captions[caption])
        return Description(tuple(texts), tuple(mentions), tuple(relations))

    def first(self, n: int) -> "Description":
        """The description from the first `n` captions, or from all if there are fewer."""
        return self.select(range(min(n, len(self.captions))))
