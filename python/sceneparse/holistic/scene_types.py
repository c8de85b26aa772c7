"""Scene type from text, and how often each class occurs in each type (Fidler et al., section 4.4)."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sceneparse.holistic.svm import RbfSvm
from sceneparse.scene.description import Description
from sceneparse.scene.objects import Floats, Integers
from sceneparse.scene.vocabulary import Vocabulary

_MOST_WORDS = 2000


def _words(description: Description) -> set[str]:
    return {
        word.removesuffix("s") for word in re.findall(r"[^\W\d_]{3,}", " ".join(description.captions).lower())
    }


def _bag(description: Description, vocabulary: Vocabulary, index: dict[str, int], rarity: Floats) -> Floats:
    """The captions' words, weighted by rarity and scaled to unit length, then each class's cardinality."""
    bag = np.zeros(len(index), dtype=np.float32)
    found = [index[word] for word in _words(description) if word in index]
    bag[found] = rarity[found] / max(float(np.linalg.norm(rarity[found])), 1e-9)
    return np.append(bag, description.cardinality(vocabulary).clip(0, 1).astype(np.float32) * 0.4)


@dataclass(frozen=True, eq=False)
class SceneTypes:
    """An RBF SVM on words and cardinalities, with the training set's statistics.

    Attributes:
        names: the scene types; none if the training data had none.
        words, rarity: the bag's words, and the inverse document frequency of each.
        frequency: (types,) share of the photos that have each type.
        occurrence: (types, classes) share of a type's photos that show each class.
    """

    names: tuple[str, ...]
    words: tuple[str, ...]
    rarity: Floats
    machine: RbfSvm
    frequency: Floats
    occurrence: Floats

    @classmethod
    def fit(
        cls,
        names: tuple[str, ...],
        photos: Sequence[tuple[str, Description, Integers]],
        vocabulary: Vocabulary,
    ) -> Self:
        """Fits to the type, captions and (classes,) object counts of some photos."""
        types = np.array([names.index(name) for name, _, _ in photos], dtype=np.intp)
        occurrence = np.zeros((len(names), len(vocabulary)))
        for row, (_, _, counts) in zip(types, photos, strict=True):
            occurrence[row] += counts > 0
        sizes = np.bincount(types, minlength=len(names))

        rows = [row for row, (_, description, _) in enumerate(photos) if description.captions]
        uses = Counter(word for row in rows for word in sorted(_words(photos[row][1])))
        words = tuple(word for word, count in uses.most_common(_MOST_WORDS) if count > 1)
        rarity = np.log((len(rows) + 1) / np.array([uses[word] for word in words], dtype=np.float32))
        index = {word: column for column, word in enumerate(words)}
        bags = np.array([_bag(photos[row][1], vocabulary, index, rarity) for row in rows], dtype=np.float32)
        machine = RbfSvm.fit(bags.reshape(len(rows), len(words) + len(vocabulary)), types[rows], len(names))
        frequency = (sizes + 1) / (sizes + 1).sum()
        return cls(names, words, rarity, machine, frequency, occurrence / np.maximum(sizes, 1)[:, None])

    @cached_property
    def _index(self) -> dict[str, int]:
        return {word: column for column, word in enumerate(self.words)}

    def margins(self, description: Description, vocabulary: Vocabulary) -> Floats:
        """(types,) the SVM's score for each type."""
        return self.machine(_bag(description, vocabulary, self._index, self.rarity))
