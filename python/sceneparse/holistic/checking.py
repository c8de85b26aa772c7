"""Where the captions and the photo disagree."""

from functools import reduce

import numpy as np
from scipy.special import expit

from sceneparse.holistic.cues import Cues
from sceneparse.scene.description import Mention
from sceneparse.scene.objects import Floats, Objects, box_area

_WRONG_COUNT = 0.15
"""How often a stated number is wrong, before the photo is looked at."""

_PROMINENT_SHARE = 0.03


def count_distribution(chances: Floats) -> Floats:
    """(boxes + 1,) the probability of each number of objects, if boxes are right independently."""
    return np.asarray(reduce(np.convolve, np.stack([1 - chances, chances], 1), np.ones(1)))


def doubt(mention: Mention, index: int, cues: Cues) -> float:
    """The probability that class `index` is absent although mentioned, or present although denied."""
    return float(expit(cues.seen[index] - 2) if mention.negated else cues.doubt[index])


def count_doubt(mention: Mention, index: int, cues: Cues) -> float:
    """The probability that the number of a plural or counted mention is wrong.

    The detector's own scores give the distribution of the count, for the CRF's have heard the caption. A
    writer may pass over small objects, so only those as large as the counted ones can be too many.
    """
    found = cues.evidence.candidates[(cues.evidence.classes == index) & cues.evidence.detected]
    if mention.negated or not len(found) or (mention.count < 2 and not mention.exact):
        return 0.0
    weight = np.sort(box_area(found.xyxy) * found.scores)[::-1]
    alike = box_area(found.xyxy) > 0.4 * weight[: mention.count][-1]

    sure = found.scores**3  # DETR's middling scores are mostly duplicates.
    fits = count_distribution(sure)[mention.count :].sum()
    if mention.exact:
        fits *= count_distribution(sure[alike])[: max(cues.claims.stated[index], mention.count) + 1].sum()
    fits = float(np.clip(fits, 0.04, 0.96))
    wrong = _WRONG_COUNT * (1 - fits)
    return float((1 - cues.doubt[index]) * wrong / (wrong + (1 - _WRONG_COUNT) * fits))


def unmentioned(objects: Objects, cues: Cues, names: tuple[str, ...]) -> tuple[tuple[int, float], ...]:
    """The rows and probabilities of the prominent objects of classes that the captions leave out."""
    silent = np.isin(objects.labels, np.array(names)[cues.claims.silence > 0])
    prominent = box_area(objects.xyxy) >= _PROMINENT_SHARE * np.prod(cues.evidence.shape)
    return tuple(
        (int(row), float(objects.scores[row]))
        for row in np.flatnonzero(silent & prominent & (objects.scores > 0.3))
    )
