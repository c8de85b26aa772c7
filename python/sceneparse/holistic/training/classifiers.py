"""Fitting the classifiers and statistics to held-back photos."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sceneparse.holistic import features
from sceneparse.holistic.claims import Claims
from sceneparse.holistic.cues import Classifiers, Statistics
from sceneparse.holistic.scene_types import SceneTypes
from sceneparse.holistic.svm import PolynomialSvm
from sceneparse.holistic.training.targets import Targets
from sceneparse.scene.description import PREPOSITIONS, Description
from sceneparse.scene.evidence import Evidence
from sceneparse.scene.objects import Floats, Integers
from sceneparse.scene.scores import HIT, IGNORED
from sceneparse.scene.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Case:
    """A held-back photo's out-of-fold evidence and its truth, with one choice of captions.

    Attributes:
        reduced: it is a small copy of the photo.
        guessed: its mask was made from its true boxes.
    """

    evidence: Evidence
    targets: Targets
    description: Description
    fold: int
    reduced: bool
    guessed: bool


def _fit(examples: Sequence[tuple[Floats, Integers]]) -> PolynomialSvm:
    """Fits to blocks of features and their outcomes: HIT, MISS or IGNORED."""
    if not examples:
        return PolynomialSvm.unfitted()
    rows, outcomes = (np.concatenate(part) for part in zip(*examples, strict=True))
    return PolynomialSvm.fit(rows[outcomes != IGNORED], outcomes[outcomes != IGNORED] == HIT)


def fit_classifiers(
    cases: Sequence[Case], vocabulary: Vocabulary, scene_types: SceneTypes, statistics: Statistics
) -> Classifiers:
    """Fits them all. One that has too few examples passes its input's own score through."""
    boxes_seen, classes_seen, mentions = [], {}, []
    pairs_seen: dict[str, list[tuple[Floats, Integers]]] = {name: [] for name in PREPOSITIONS}
    for case in cases:
        evidence, claims = case.evidence, Claims.of(case.description, vocabulary)
        boxes = features.choose_candidates(evidence, claims.cardinality, None)
        outcomes = case.targets.boxes[boxes]
        boxes_seen.append((features.box_features(evidence, boxes, claims), outcomes))
        for preposition, pairs in features.related_pairs(evidence, boxes, claims).items():
            pairs_seen[preposition].append(
                (features.pair_features(evidence, boxes[pairs]), outcomes[pairs].min(1))
            )
        if evidence not in classes_seen:
            classes_seen[evidence] = (features.presence_features(evidence), case.targets.presence)
        mentions.append((evidence, claims))

    presence = _fit([(rows[1:], outcomes[1:]) for rows, outcomes in classes_seen.values()])
    said = [
        (
            features.support_features(evidence, presence(classes_seen[evidence][0]), claims)[
                claims.mentioned
            ],
            classes_seen[evidence][1][claims.mentioned],
        )
        for evidence, claims in mentions
        if claims.mentioned.any()
    ]
    prepositions = {name: _fit(examples) for name, examples in pairs_seen.items()}
    support = _fit_support(said, Classifiers.unfitted(vocabulary, statistics).support)
    return Classifiers(vocabulary, presence, support, _fit(boxes_seen), prepositions, scene_types, statistics)


def _fit_support(said: Sequence[tuple[Floats, Integers]], prior: Floats) -> Floats:
    """Logistic regression of a mentioned class's presence on its `support_features`."""
    from sklearn.linear_model import LogisticRegression

    if said:
        rows, present = (np.concatenate(part) for part in zip(*said, strict=True))
        if min((present == HIT).sum(), (present != HIT).sum()) >= 30:
            return np.asarray(LogisticRegression(fit_intercept=False).fit(rows, present == HIT).coef_[0])
    return prior
