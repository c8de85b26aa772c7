"""How wrong the CRF may be about one class, as a Gaussian field over a photo's segments.

A model's errors come in patches: if it has missed part of a sofa, it has probably missed what looks like that
part. The field says how far an answer about some segments carries to the rest. That gives both the worth of a
question and the change that its answer makes.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import log_ndtr, ndtr

from sceneparse.scene.objects import Floats

# Standard deviations, in log-odds, of the errors shared by the whole photo, by like segments and by the
# segments of a box; and of those that a segment and an answer have to themselves.
_WHOLE, _ALIKE, _BOXED, _OWN, _ANSWER = 1.5, 3.5, 2.0, 1.0, 0.3
_LIKENESS = 0.2
_HONOURED = 1.0
"""The log-odds to which an answer takes its region at least."""


@dataclass(frozen=True, eq=False)
class Outlook:
    """What the answers "no" and "yes", in that order, would each mean for some questions.

    Attributes:
        chances: (2, questions) their probabilities.
        shifts: (2, questions, segments) the changes in the segments' log-odds.
        spreads: (2, questions, segments) the standard deviations that would be left.
    """

    chances: Floats
    shifts: Floats
    spreads: Floats


@dataclass(frozen=True, eq=False)
class Errors:
    """The true log-odds of a class, less the CRF's own.

    Attributes:
        mean: (segments,) what the answers so far have shown. The CRF takes it as a unary.
        covariance: (segments, segments) of what is still unknown.
    """

    mean: Floats
    covariance: Floats

    @classmethod
    def untold(cls, cosines: Floats, boxes: Floats) -> Self:
        """Before any answer, given `segment_cosines` and the (boxes, segments) coverage of its boxes."""
        alike = np.exp((cosines - 1) / _LIKENESS)
        boxes = boxes / np.sqrt(np.maximum((boxes**2).sum(0), 1))
        covariance = _WHOLE**2 + _ALIKE**2 * alike + _BOXED**2 * boxes.T @ boxes
        return cls(np.zeros(len(alike)), covariance + _OWN**2 * np.eye(len(alike), dtype=np.float32))

    @property
    def spread(self) -> Floats:
        """(segments,) standard deviations."""
        return np.sqrt(self.covariance.diagonal())

    def outlook(self, regions: Floats, odds: Floats) -> Outlook:
        """For the questions "is the mean of the true log-odds in this region above 0?".

        Args:
            regions: (questions, segments) weights that sum to 1 in each row.
            odds: (segments,) the CRF's log-odds now.
        """
        links, heights, slopes, shrinks = self._moments(regions, odds)
        spreads = np.sqrt(self.covariance.diagonal() - shrinks[..., None] * links**2)
        return Outlook(ndtr(heights), slopes[..., None] * links, spreads)

    def told(self, region: Floats, odds: Floats, answer: bool) -> Self:
        """The Gaussian with the mean and covariance that follow from one answer.

        An answer against long odds would leave its region on the fence, so it is moved on past that.
        """
        (link,), _, slopes, shrinks = self._moments(region[None], odds)
        sign, slope = (1 if answer else -1), slopes[int(answer), 0]
        slope = sign * max(sign * slope, (_HONOURED - sign * (region @ odds)) / (region @ link))
        return replace(
            self,
            mean=self.mean + slope * link,
            covariance=self.covariance - shrinks[int(answer), 0] * np.outer(link, link),
        )

    def _moments(self, regions: Floats, odds: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Each segment's covariance with each standardised answer, and the truncated normal's moments."""
        links = regions @ self.covariance
        scales = np.sqrt((links * regions).sum(1) + _ANSWER**2)
        signs = np.array([[-1], [1]], dtype=np.float32)
        heights = signs * (regions @ odds) / scales
        hazards = np.exp(-(heights**2) / 2 - log_ndtr(heights)) / np.float32(np.sqrt(2 * np.pi))
        return links / scales[:, None], heights, signs * hazards, (hazards * (hazards + heights)).clip(0, 1)
