"""Matching found objects to true ones on tables, and the calibration of their scores."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit

from sceneparse.pursuit.answers import Trust
from sceneparse.pursuit.photos import TablePhoto, joined
from sceneparse.scene.objects import Flags, Floats, Objects
from sceneparse.scene.scores import HIT, IGNORED, match_objects

OVERLAP = 0.3
"""A box is right if it overlaps a true one by this much."""

LEAST_SCORE = 0.1
"""Calibration is judged on the candidates that score at least this."""

Case = tuple[Objects, Objects, Objects]
"""The found, true and ignored objects of one photo."""


def on_tables(found: Objects, photo: TablePhoto, names: Sequence[str]) -> Case:
    """The objects of those categories. Any, found or true, whose box touches no table's box is ignored."""
    true = photo.objects[np.isin(photo.objects.labels, names)]
    counted = photo.touches_table(true.xyxy)
    kept = photo.touches_table(found.xyxy) & np.isin(found.labels, names)
    return found[kept], true[counted], joined(true[~counted], photo.crowds)


def outcomes(cases: Sequence[Case]) -> tuple[Floats, Flags]:
    """The score of every found object that is not ignored, and whether it is right."""
    scores = np.concatenate([found.scores for found, _, _ in cases])
    outcome = np.concatenate([match_objects(*case, [OVERLAP])[0] for case in cases])
    return scores[outcome != IGNORED], outcome[outcome != IGNORED] == HIT


def calibration_error(scores: Floats, right: Flags) -> float:
    """The gap between score and share right, averaged over bins of 0.1 from `LEAST_SCORE` up by count."""
    kept = scores >= LEAST_SCORE
    gaps = np.bincount((scores[kept] * 10).astype(np.intp).clip(max=9), scores[kept] - right[kept])
    return float(abs(gaps).sum() / max(kept.sum(), 1))


def calibrate(trust: Trust, shares: Floats, right: Flags) -> Trust:
    """Platt scaling: the slope and offset that best predict which are right, drawn mildly to 1 and 0."""
    log_odds, sign = logit(shares), np.where(right, -1, 1)

    def cost(line: Floats) -> float:
        return float(
            np.logaddexp(0, sign * (line[0] * log_odds + line[1])).sum() + ((line - [1, 0]) ** 2).sum()
        )

    slope, offset = minimize(cost, [1, 0], bounds=[(0.05, None), (None, None)]).x.tolist()
    return replace(trust, slope=slope, offset=offset)
