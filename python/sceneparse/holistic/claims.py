"""What a photo's captions claim about each class, as arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sceneparse.scene.description import Description
from sceneparse.scene.objects import Flags, Floats, Integers
from sceneparse.scene.vocabulary import Vocabulary

_ENOUGH_CAPTIONS = 5


@dataclass(frozen=True, eq=False)
class Claims:
    """Arrays of shape (classes,).

    Attributes:
        cardinality: the number of objects, averaged over the captions.
        share: the share of the captions that mention the class.
        stated: the number of objects where a caption gives it outright, else 0.
        denied: a caption says that there is none.
        silence: how much it means that the class is not mentioned: 0 if it is, or with no caption, and rising
            with the number of captions to 1.
    """

    description: Description
    cardinality: Floats
    share: Floats
    stated: Integers
    denied: Flags
    silence: Floats

    @classmethod
    def of(cls, description: Description, vocabulary: Vocabulary) -> Self:
        """Sums up a description."""
        counts, captions = description.counts(vocabulary), len(description.captions)
        stated = np.zeros(len(vocabulary), dtype=np.intp)
        for mention in description.mentions:
            if mention.exact and not mention.negated:
                index = vocabulary.names.index(mention.label)
                stated[index] = max(stated[index], counts[mention.caption, index])
        share = (counts > 0).sum(0) / max(captions, 1)
        silence = (share == 0) * np.sqrt(min(captions / _ENOUGH_CAPTIONS, 1))
        silence[0] = 0
        return cls(
            description,
            description.cardinality(vocabulary),
            share,
            stated,
            description.denied(vocabulary),
            silence,
        )

    @property
    def mentioned(self) -> Flags:
        """Whether any caption says that the class is present."""
        return self.share > 0
