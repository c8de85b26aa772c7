"""The classifiers and statistics whose outputs the CRF's potentials weigh."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from sceneparse.holistic import features
from sceneparse.holistic.claims import Claims
from sceneparse.holistic.scene_types import SceneTypes
from sceneparse.holistic.svm import PolynomialSvm
from sceneparse.scene.description import PREPOSITIONS, Description
from sceneparse.scene.evidence import Evidence
from sceneparse.scene.objects import Floats, Integers
from sceneparse.scene.vocabulary import Vocabulary

TEXT_RESCORING = "text rescoring"

_FAINTEST_LABEL = 0.08


@dataclass(frozen=True, eq=False)
class Statistics:
    """Arrays of shape (classes,), counted on the training photos.

    Attributes:
        frequency: the share of photos that show the class.
        area: the mean share of a photo that it covers.
        omission: the chance that a pixel of the class is in a photo whose captions leave the class out.
    """

    frequency: Floats
    area: Floats
    omission: Floats


@dataclass(frozen=True, eq=False)
class Cues:
    """Everything that the potentials read about one photo.

    Attributes:
        labels: the classes that its segments may take, background first. The rest have no evidence at all,
            and leaving them out makes the CRF several times smaller.
        boxes: the candidates in the CRF, in order of score.
        box_margins: (boxes,) their rescored log-odds.
        relation_margins: (boxes,) each box's best preposition score; NaN for a box in no relation.
        seen: (classes,) log-odds that the class is present, by vision alone.
        doubt: (classes,) the chance that the class is absent although a caption mentions it.
        scene_margins: (scene types,) the text classifier's scores; None with no caption.
        numbers: (classes,) how many objects there are, by most of the captions that mention the class.
    """

    evidence: Evidence
    claims: Claims
    statistics: Statistics
    scene_types: SceneTypes
    labels: Integers
    boxes: Integers
    box_margins: Floats
    relation_margins: Floats
    seen: Floats
    doubt: Floats
    scene_margins: Floats | None
    numbers: Integers

    @property
    def box_classes(self) -> Integers:
        """(boxes,) the class of each box."""
        return self.evidence.classes[self.boxes]

    @property
    def trust(self) -> float:
        """The chance that the captions are about this photo. Those that name what is not there say little."""
        return float(np.prod(1 - self.claims.share * self.doubt))


@dataclass(frozen=True, eq=False)
class Classifiers:
    """The fitted classifiers.

    Attributes:
        presence: is a class present, by vision alone?
        support: the weights of `support_features`: is a mentioned class present?
        rescorer: is a box right?
        prepositions: for each preposition, are both boxes of a pair right?
    """

    vocabulary: Vocabulary
    presence: PolynomialSvm
    support: Floats
    rescorer: PolynomialSvm
    prepositions: dict[str, PolynomialSvm]
    scene_types: SceneTypes
    statistics: Statistics

    @classmethod
    def unfitted(cls, vocabulary: Vocabulary, statistics: Statistics) -> Self:
        """Classifiers that pass vision's own scores through, and know no scene types."""
        plain = PolynomialSvm.unfitted()
        prepositions = dict.fromkeys(PREPOSITIONS, plain)
        support = np.array([1.3, 4.0, -0.4, 1.5, 0.0, -1.0])
        return cls(
            vocabulary, plain, support, plain, prepositions, SceneTypes.fit((), [], vocabulary), statistics
        )

    def cues(
        self,
        evidence: Evidence,
        description: Description,
        cap: int | None = None,
        off: Collection[str] = (),
        least: Integers | int = 0,
    ) -> Cues:
        """Runs the classifiers on a photo.

        Args:
            cap: the most boxes that a class is given.
            off: may name TEXT_RESCORING.
            least: (classes,) the number of objects that each class is known to have at least.
        """
        claims = Claims.of(description, self.vocabulary)
        box_claims = Claims.of(Description(), self.vocabulary) if TEXT_RESCORING in off else claims
        boxes = features.choose_candidates(evidence, np.maximum(box_claims.cardinality, least), cap)

        relation_margins = np.full(len(boxes), np.nan)
        for preposition, pairs in features.related_pairs(evidence, boxes, claims).items():
            margins = self.prepositions[preposition](features.pair_features(evidence, boxes[pairs]))
            np.fmax.at(relation_margins, pairs, margins[:, None])

        possible = claims.mentioned | (least > 0) | (evidence.segment_scores.max(0) > _FAINTEST_LABEL)
        possible[[0, *evidence.classes[boxes]]] = True
        seen = self.presence(features.presence_features(evidence))
        return Cues(
            evidence,
            claims,
            self.statistics,
            self.scene_types,
            np.flatnonzero(possible),
            boxes,
            self.rescorer(features.box_features(evidence, boxes, box_claims)),
            relation_margins,
            seen,
            expit(-features.support_features(evidence, seen, claims) @ self.support),
            self.scene_types.margins(description, self.vocabulary) if description.captions else None,
            (box_claims.cardinality / np.maximum(box_claims.share, 1e-9) + 0.2).astype(np.intp),
        )
