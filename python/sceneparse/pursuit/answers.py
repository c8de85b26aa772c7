"""Questions, answers, and data models: how likely each answer is, given the truth about its window."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy.optimize import minimize
from scipy.special import digamma, expit, gammaln, logit, logsumexp, softmax

from sceneparse.pursuit.annocells import Annobits
from sceneparse.pursuit.world import World
from sceneparse.scene.objects import Floats, Integers, Pixels, window

_OUTCOMES = 384
_SMALLEST = 1e-12


@dataclass(frozen=True)
class Question:
    """ "Which categories are visible in this window?"

    Attributes:
        box: the window as x0, y0, x1, y1 in pixels. It may reach past the photo's right or lower edge.
        bits: the information that was expected of its answer.
    """

    annocell: int
    box: tuple[float, float, float, float]
    bits: float = 0.0

    def patch(self, image: Pixels) -> Pixels:
        """The part of the photo that is asked about."""
        return image[window(np.array(self.box), image.shape)]


class Weights(NamedTuple):
    """The networks' answer. Each part sums to 1."""

    categories: Floats
    """CatNet's (categories + 1,) weights; the last is for "none"."""
    scales: Floats
    """ScaleNet's (scales,) weights."""


Answer = Weights | Mapping[str, float] | Collection[str]
"""The networks' weights, the names of the visible categories, or the probability that each is visible."""


class StopAsking(Exception):
    """Raised by an answerer to end the questions. The answers so far are kept."""


class Answerer(Protocol):
    """Anything that can look at a window: a network, a person, a service."""

    def __call__(self, image: Pixels, question: Question, /) -> Answer: ...


@dataclass(frozen=True)
class Trust:
    """How far answers are believed, given that overlapping windows tend to be wrong together.

    An answer's log-likelihood is multiplied by `strength / (1 + redundancy * s)`, where s sums its similarity
    to the other windows asked. A candidate's share p of the draws becomes `expit(slope * logit(p) + offset)`.
    The defaults leave the posterior as it is, which is right for independent errors.
    """

    strength: float = 1.0
    redundancy: float = 0.0
    slope: float = 1.0
    offset: float = 0.0

    def calibrated(self, shares: Floats) -> Floats:
        """Probabilities from shares of the draws."""
        return np.asarray(expit(self.slope * logit(shares) + self.offset))


class DataModel(Protocol):
    """P(answer | the window's state), with states numbered as by `Annobits.states`."""

    @property
    def trust(self) -> Trust: ...

    @property
    def channel(self) -> Floats:
        """(states, outcomes) probabilities of some outcomes that stand for all possible answers."""

    def log_likelihood(self, answer: Answer) -> Floats:
        """(states,), up to a constant."""


@dataclass(frozen=True, eq=False)
class Verdicts:
    """For an answerer that names what it sees, and is wrong about each category with probability `error`."""

    world: World
    error: float = 0.02
    trust: Trust = Trust()

    def __post_init__(self) -> None:
        if not 0 < self.error < 0.5:
            raise ValueError(f"error must be above 0 and below 0.5, not {self.error}")

    @cached_property
    def channel(self) -> Floats:
        """(states, subsets) probabilities of naming each subset."""
        return np.exp([self._given(said.astype(np.float64)) for said in self.world.annobits.subsets]).T

    def log_likelihood(self, answer: Answer) -> Floats:
        """(states,) for names, or for probabilities by name. A category that is left out was not seen."""
        return self._given(np.array(list(chances_by_name(self.world, answer).values())))

    def _given(self, said: Floats) -> Floats:
        annobits = self.world.annobits
        agreement = np.where(annobits.subsets, said, 1 - said)
        return np.repeat(np.log(self.error + (1 - 2 * self.error) * agreement).sum(1), annobits.scales)


def chances_by_name(world: World, answer: Answer) -> dict[str, float]:
    """Any kind of answer as a number for each category. Synonyms and plurals are understood."""
    names: list[str] = world.names.tolist()
    if isinstance(answer, Weights):
        return dict(zip(names, answer.categories[:-1].tolist(), strict=True))
    if not isinstance(answer, Collection):
        raise ValueError(f"an answer is some category names, or a probability by name; got {answer!r}")
    said = (
        answer
        if isinstance(answer, Mapping)
        else dict.fromkeys([answer] if isinstance(answer, str) else answer, 1.0)
    )
    chances = dict.fromkeys(names, 0.0)
    for word, chance in said.items():
        if not (index := world.vocabulary.find(str(word))):
            raise ValueError(f"{word!r} is not one of {', '.join(names)}")
        if not 0 <= chance <= 1:
            raise ValueError(f"the probability of {word!r} must be between 0 and 1, not {chance}")
        chances[names[index - 1]] = max(chances[names[index - 1]], float(chance))
    return chances


def dirichlet_log_density(alphas: Floats, points: Floats) -> Floats:
    """(..., models) for (models, k) parameters at (..., k) points of the simplex."""
    logs = np.log(np.maximum(points, _SMALLEST))
    return np.asarray(logs @ (alphas - 1).T + gammaln(alphas.sum(1)) - gammaln(alphas).sum(1))


def fit_dirichlet(points: Floats) -> Floats:
    """(k,) maximum-likelihood parameters for (n, k) points of the simplex."""
    mean_logs = np.log(np.maximum(points, _SMALLEST)).mean(0)

    def cost(log_alpha: Floats) -> tuple[float, Floats]:
        alpha = np.exp(log_alpha)
        value = gammaln(alpha).sum() - gammaln(alpha.sum()) - alpha @ mean_logs
        return value, alpha * (digamma(alpha) - digamma(alpha.sum()) - mean_logs)

    start = np.zeros(len(mean_logs))
    return np.asarray(np.exp(minimize(cost, start, jac=True, bounds=[(-7, 7)] * len(start), tol=1e-12).x))


@dataclass(frozen=True, eq=False)
class Dirichlets:
    """The networks' data model.

    Attributes:
        categories: (subsets, categories + 1) parameters of CatNet's answer, given the visible categories.
        scales: (scales, scales) parameters of ScaleNet's answer, given the size interval. For an empty window
            it is an even mixture of these, so it says nothing about existence by itself.
    """

    categories: Floats
    scales: Floats
    trust: Trust = Trust()

    @classmethod
    def fit(cls, annobits: Annobits, answers: Weights, states: Integers) -> "Dirichlets":
        """Maximum likelihood, from many windows' stacked answers and (windows,) true states.

        Each model also gets a few made-up, middling answers, which keep a subset that is rare or unseen
        defined.
        """
        random = np.random.default_rng(0)
        subset, scale = np.divmod(states, annobits.scales)

        def fitted(points: Floats, right: Floats) -> Floats:
            return fit_dirichlet(np.vstack([points, random.dirichlet(0.4 + 1.5 * right, 5)]))

        rights = np.column_stack([annobits.subsets, ~annobits.subsets.any(1)]).astype(np.float64)
        return cls(
            np.array([fitted(answers.categories[subset == k], right) for k, right in enumerate(rights)]),
            np.array(
                [
                    fitted(answers.scales[(subset > 0) & (scale == k)], right)
                    for k, right in enumerate(np.eye(annobits.scales))
                ]
            ),
        )

    def log_likelihood(self, answer: Answer) -> Floats:
        """(..., states) for one answer, or for stacked ones."""
        shapes = (self.categories.shape[1], len(self.scales))
        if not isinstance(answer, Weights) or tuple(np.shape(part)[-1] for part in answer) != shapes:
            raise ValueError(
                f"this pursuit expects Weights of lengths {shapes}; for other answers use Verdicts"
            )
        of_scale = dirichlet_log_density(self.scales, answer.scales)[..., None, :]
        of_subset = dirichlet_log_density(self.categories, answer.categories)[..., None]
        joint = of_subset + of_scale
        joint[..., :1, :] = (
            of_subset[..., :1, :] + np.logaddexp.reduce(of_scale, -1, keepdims=True) - np.log(shapes[1])
        )
        return np.asarray(joint.reshape(*joint.shape[:-2], -1))

    def sample(self, states: Integers, random: np.random.Generator) -> Weights:
        """Stacked, independent answers for windows in these states."""
        subset, scale = np.divmod(states, len(self.scales))
        scale = np.where(subset > 0, scale, random.integers(len(self.scales), size=len(states)))
        draws = (random.gamma(alphas) + _SMALLEST for alphas in (self.categories[subset], self.scales[scale]))
        return Weights(*(draw / draw.sum(1, keepdims=True) for draw in draws))

    @cached_property
    def channel(self) -> Floats:
        """A fixed sample of answers from all the states, weighted for each state by importance sampling."""
        states = len(self.categories) * len(self.scales)
        # Most windows are nearly sure to be empty, so the empty state gets more of the sample.
        sources = np.r_[np.arange(max(_OUTCOMES, 2 * states)) % states, np.zeros(64, np.intp)]
        values = self.log_likelihood(self.sample(sources, np.random.default_rng(0)))
        mixture = logsumexp(values, 1, np.bincount(sources), keepdims=True)
        return np.asarray(softmax(values - mixture, 0).T, dtype=np.float32, order="C")
