"""One game of questions about one photo."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import entr

from sceneparse.graph.questions import information, most_informative
from sceneparse.pursuit.annocells import ANNOCELLS, FINEST, WINDOWS, extent_of, in_photo, similarities
from sceneparse.pursuit.answers import Answer, DataModel, Question, StopAsking
from sceneparse.pursuit.prior import Draws, Frame, Prior
from sceneparse.pursuit.reading import Refiner, read_scene
from sceneparse.pursuit.result import Query, TableScene
from sceneparse.pursuit.world import World
from sceneparse.scene.description import Description
from sceneparse.scene.objects import Floats

QUERIES = 140
"""The usual budget of questions."""

_PER_MISSING_OBJECT = 2.0
_PER_EXTRA_OBJECT = 0.7
_MOST_COUNTED = 12


@dataclass(frozen=True)
class PursuitOptions:
    """How questions are chosen, and how hard the posterior is sampled.

    Attributes:
        order: "pursuit" asks what is most informative. "random" is a yardstick.
        rule: "information" weighs the answerer's errors; "entropy", the slides' rule, ignores them.
        least_bits: pursuit stops when no question is expected to give more.
        effort: scales the number of draws. More gives steadier scores, in proportion more slowly.
        threads: 0 takes OpenMP's default. The result depends on the seed but not on this.
    """

    order: Literal["pursuit", "random"] = "pursuit"
    rule: Literal["information", "entropy"] = "information"
    least_bits: float = 0.002
    effort: float = 1.0
    seed: int = 0
    threads: int = 0

    def __post_init__(self) -> None:
        if self.order not in ("pursuit", "random") or self.rule not in ("information", "entropy"):
            raise ValueError(f"order must be pursuit or random, and rule information or entropy: {self}")
        if not (
            0 < self.effort <= 100 and self.least_bits >= 0 and self.threads >= 0 and 0 <= self.seed < 1 << 64
        ):
            raise ValueError(
                f"effort must be in (0, 100], and least_bits, seed and threads at least 0: {self}"
            )


def count_log_likelihoods(world: World, description: Description) -> list[list[float]]:
    """For each category, the log-likelihood of the captions given 0, 1, ... objects in the photo.

    Captions leave most things out, so they count against too many objects only where they give a number or
    say that there is none.
    """
    vocabulary, counts = world.vocabulary, np.arange(_MOST_COUNTED + 1)
    stated = description.counts(vocabulary).max(0, initial=0)[1:].clip(max=_MOST_COUNTED)[:, None]
    denied = description.denied(vocabulary)[1:]
    exact = np.isin(world.names, [mention.label for mention in description.mentions if mention.exact])
    per_extra = np.where(denied, _PER_MISSING_OBJECT, exact * _PER_EXTRA_OBJECT)[:, None]
    costs = _PER_MISSING_OBJECT * (stated - counts).clip(0) + per_extra * (counts - stated).clip(0, 4)
    rows: list[list[float]] = (-costs).tolist()
    return rows


def frame_of(extent: tuple[float, float], table_log_odds: Floats) -> Frame:
    """The photo's extent, with the point that most surely shows the table for an anchor."""
    centres = (WINDOWS[-(FINEST**2) :, :2] + WINDOWS[-(FINEST**2) :, 2:]) / 2
    inside = (centres < extent).all(1)
    surety = gaussian_filter(np.maximum(table_log_odds, 0), 3, mode="constant").ravel() * inside
    x, y = centres[surety.argmax()] if surety.max() > 0 else np.divide(extent, 2)
    return *extent, float(x), float(y)


class Pursuit:
    """The posterior for one photo, updated as answers come: `ask`, `tell`, and at any time `scene`.

    Args:
        shape: the photo's height and width.
        table_log_odds: (29, 29) evidence that each finest annocell's centre is on the table. None means that
            there is no table: nothing is asked, and the scene is empty.
        data_model: how the answerer errs.
        description: what the captions say.
        refine: improves final boxes from the image.
    """

    def __init__(
        self,
        prior: Prior,
        shape: tuple[int, ...],
        table_log_odds: Floats | None,
        data_model: DataModel,
        options: PursuitOptions | None = None,
        description: Description | None = None,
        refine: Refiner | None = None,
    ) -> None:
        self._world, self._shape, self._data_model, self._refine = prior.world, shape, data_model, refine
        self._options = options = options or PursuitOptions()
        self._has_table = table_log_odds is not None
        odds = np.zeros((FINEST, FINEST)) if table_log_odds is None else table_log_odds
        self._frame = frame_of(extent_of(shape), odds)
        counts = count_log_likelihoods(prior.world, description or Description())
        self._sampler = prior.sampler(self._frame, odds, counts, seed=options.seed, threads=options.threads)
        self._open = in_photo(extent_of(shape)) & self._has_table
        self._shuffled = np.random.default_rng(options.seed).permutation(ANNOCELLS)
        self._queries: list[Query] = []
        self._asked: list[int] = []
        self._log_likelihoods = np.zeros((ANNOCELLS, len(data_model.channel)))
        self._crowding = np.zeros(ANNOCELLS)
        self._entropies: dict[int, float] = {}
        self._warm_up = 150

    def ask(self, count: int = 1) -> list[Question]:
        """The next `count` questions, or fewer; none when nothing more is worth asking.

        A question may come again until its answer is told.
        """
        if not self._open.any():
            return []
        self._sample(draws=16, thinning=1)
        beliefs, options = self._beliefs(), self._options
        if options.order == "random":
            return [
                self.question(annocell) for annocell in self._shuffled[self._open[self._shuffled]][:count]
            ]
        if options.rule == "entropy":
            bits = information(self._subset_beliefs(beliefs), threads=options.threads)
        else:
            bits = information(beliefs, self._data_model.channel, threads=options.threads)
            bits /= 1 + self._data_model.trust.redundancy * self._crowding
        chosen = most_informative(
            bits * self._open, count, least=options.least_bits, similarity=lambda k: 0.9 * similarities()[k]
        )
        return [self.question(annocell, bits[annocell]) for annocell in chosen]

    def question(self, annocell: int, bits: float = 0.0) -> Question:
        """The question about any annocell, for telling an answer that was not asked for."""
        if not 0 <= annocell < ANNOCELLS:
            raise ValueError(f"annocell must be from 0 to {ANNOCELLS - 1}, not {annocell}")
        x0, y0, x1, y1 = (WINDOWS[annocell] * max(self._shape[:2])).tolist()
        return Question(int(annocell), (x0, y0, x1, y1), float(bits))

    def tell(self, question: Question, answer: Answer) -> None:
        """Adds an answer to the evidence. One that is refused changes nothing."""
        annocell = self.question(question.annocell).annocell
        if not self._open[annocell]:
            raise ValueError(
                f"annocell {annocell} is already answered, or shows nothing that can be asked about"
            )
        values = self._data_model.log_likelihood(answer)
        if not np.isfinite(values).all():
            raise ValueError(f"the answer for annocell {annocell} must hold finite numbers")
        self._queries.append(Query.of(self._world, question, answer))
        self._log_likelihoods[len(self._asked)] = values
        self._asked.append(annocell)
        self._open[annocell] = False
        self._crowding += similarities()[annocell]
        self._warm_up = min(self._warm_up + 2, 400)

    def run(self, answer: Callable[[Question], Answer], budget: int, batch: int = 1) -> None:
        """Asks and tells, `batch` at a time, until `budget` are answered in all or none is worth asking."""
        if budget < 0 or batch < 1:
            raise ValueError(
                f"the budget must be at least 0 and the batch at least 1, not {budget} and {batch}"
            )
        with suppress(StopAsking):
            while (left := budget - len(self._asked)) > 0 and (questions := self.ask(min(batch, left))):
                for question in questions:
                    self.tell(question, answer(question))

    def scene(self) -> TableScene:
        """The table and objects, given the answers so far."""
        height, width = self._shape[:2]
        if not self._has_table:
            return TableScene(width, height)
        self._warm_up += 30
        self._sample(draws=96, thinning=3)
        self._beliefs()
        table, objects, places = read_scene(
            self._world,
            Draws.of(self._sampler),
            self._frame,
            max(width, height),
            self._data_model.trust,
            self._refine,
        )
        return TableScene(width, height, table, objects, places, tuple(self._queries), dict(self._entropies))

    def _sample(self, draws: int, thinning: int) -> None:
        trust, effort = self._data_model.trust, self._options.effort
        weights = trust.strength / (1 + trust.redundancy * (self._crowding[self._asked] - 1))
        self._sampler.set_answers(self._asked, weights[:, None] * self._log_likelihoods[: len(weights)])
        self._sampler.sample(round(self._warm_up * effort), max(round(draws * effort), 1), thinning)
        self._warm_up = 0

    def _beliefs(self) -> Floats:
        """(annocells, states) from the latest draws. Notes their entropy."""
        beliefs = self._sampler.beliefs().reshape(ANNOCELLS, -1)
        self._entropies[len(self._asked)] = float(entr(self._subset_beliefs(beliefs)).sum() / np.log(2))
        return beliefs

    def _subset_beliefs(self, beliefs: Floats) -> Floats:
        scales = self._world.annobits.scales
        return np.asarray(sum(beliefs[:, scale::scales] for scale in range(scales)))
