"""Runs pursuit and its rivals on simulated scenes and on real photos."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sceneparse._progress import progress
from sceneparse.data.cache import cached, fingerprint
from sceneparse.data.images import read_image
from sceneparse.pursuit.annocells import ANNOCELLS, WINDOWS
from sceneparse.pursuit.answers import Dirichlets, Question, Trust, Weights
from sceneparse.pursuit.baseline import classifiers_alone
from sceneparse.pursuit.model import Model, TableEvidence
from sceneparse.pursuit.networks import Look
from sceneparse.pursuit.photos import TablePhoto
from sceneparse.pursuit.prior import Prior
from sceneparse.pursuit.pursuer import Pursuer
from sceneparse.pursuit.scoring import Case, calibrate, on_tables, outcomes
from sceneparse.pursuit.session import QUERIES, Pursuit, PursuitOptions
from sceneparse.pursuit.simulation import SHAPE, simulate
from sceneparse.pursuit.training import HeldOut, fit_data_models
from sceneparse.pursuit.world import World
from sceneparse.scene.objects import Objects
from sceneparse.text import CaptionReader
from sceneparse.vision.detector import Detr

Method = tuple[str, int | None]
"""A name, and the number of questions if it asks any."""

Trials = dict[Method, list[Case]]
"""For each method, what it found in each photo."""

PURSUIT, RANDOM, ENTROPY, CAPTIONS = "pursuit", "random order", "entropy rule", "pursuit with captions"
ALL: Method = (RANDOM, ANNOCELLS)
_OPTIONS = {ENTROPY: PursuitOptions(rule="entropy"), RANDOM: PursuitOptions(order="random")}


class Plan(NamedTuple):
    """After how many questions each way of asking is scored, and how many it chooses at a time."""

    budgets: Mapping[str, Sequence[int]]
    batch: int = 1


FULL = Plan(
    {PURSUIT: (0, 40, 80, QUERIES), ENTROPY: (40,), RANDOM: (QUERIES, 350, 600, ANNOCELLS), CAPTIONS: (40,)}
)
BRIEF = Plan({PURSUIT: (QUERIES,), RANDOM: (QUERIES, 3 * QUERIES, ANNOCELLS)}, batch=4)


def _play(
    plan: Plan, name: str, start: Callable[[PursuitOptions], Pursuit], answers: Weights, seed: int
) -> dict[Method, Objects]:
    """What one way of asking has found at each of its budgets, given the answers for all the annocells."""

    def answer(question: Question) -> Weights:
        return Weights(*(part[question.annocell] for part in answers))

    pursuit, found = start(replace(_OPTIONS.get(name, PursuitOptions()), seed=seed)), dict[Method, Objects]()
    for budget in plan.budgets[name]:
        pursuit.run(answer, budget, ANNOCELLS if name == RANDOM else plan.batch)
        found[name, budget] = pursuit.scene().objects
    return found


def _collected(photos: Sequence[dict[Method, Case]]) -> Trials:
    return {method: [photo[method] for photo in photos] for method in photos[0]}


def on_simulated_scenes(model: Model, scenes: int, plan: Plan = FULL, seed: int = 0) -> Trials:
    """Answers are drawn from the model's Dirichlets. They err independently, so nothing is corrected for."""
    world, random = model.prior.world, np.random.default_rng(seed)
    dirichlets, results = replace(model.dirichlets, trust=Trust()), []
    for index in progress(range(scenes), "scenes"):
        true, odds = simulate(world, random)
        answers = dirichlets.sample(
            world.annobits.states(world.indices(true.labels), true.xyxy / max(SHAPE)), random
        )
        found: dict[Method, Objects] = {("classifiers alone", None): classifiers_alone(world, SHAPE, answers)}
        for name in (name for name in plan.budgets if name != CAPTIONS):
            found |= _play(plan, name, partial(Pursuit, model.prior, SHAPE, odds, dirichlets), answers, index)
        results.append({method: (objects, true, Objects()) for method, objects in found.items()})
    return _collected(results)


class _Rivals:
    """Every method, on one real photo at a time."""

    def __init__(self, prior: Prior, plan: Plan) -> None:
        self._prior, self._detr, self._reader = prior, Detr(), CaptionReader(prior.world.vocabulary)
        self._seeds, self._plan = itertools.count(), plan

    def __call__(
        self, photo: TablePhoto, look: Look, dirichlets: Dirichlets, table: TableEvidence
    ) -> dict[Method, Case]:
        world, answers = self._prior.world, Weights(*look.classify(WINDOWS))
        found: dict[Method, Objects] = {
            ("classifiers alone", None): classifiers_alone(world, look.shape, answers),
            ("classifiers, boxes refined", None): classifiers_alone(world, look.shape, answers, look.refine),
            ("DETR", None): self._detect(world, photo),
        }
        seed = next(self._seeds)
        for name in self._plan.budgets:
            description = self._reader.read(photo.sample.captions) if name == CAPTIONS else None
            start = partial(look.pursuit, self._prior, table, dirichlets, description=description)
            found |= _play(self._plan, name, start, answers, seed)
        names = world.names[photo.labelled].tolist()
        return {method: on_tables(objects, photo, names) for method, objects in found.items()}

    def _detect(self, world: World, photo: TablePhoto) -> Objects:
        image = read_image(photo.sample.image)
        queries = cached(self._detr.recipe, fingerprint(image), lambda: self._detr.queries(image))
        found = self._detr.best_readings(queries["xyxy"], queries["chances"])
        indices = np.array([world.vocabulary.find(label) or 0 for label in found.labels])
        return Objects(found.xyxy, world.names[indices - 1], found.scores)[indices > 0]


def on_photos(pursuer: Pursuer, photos: Sequence[TablePhoto], plan: Plan = FULL) -> Trials:
    """A finished model on photos that it was not trained on."""
    model, rivals = pursuer.model, _Rivals(pursuer.model.prior, plan)
    return _collected(
        [
            rivals(photo, pursuer.look(read_image(photo.sample.image)), model.dirichlets, model.table)
            for photo in progress(photos, "photos")
        ]
    )


def by_cross_validation(prior: Prior, held_out: Sequence[HeldOut], plan: Plan = FULL) -> Trials:
    """Each photo's heads, data models, table threshold and calibration all come from the other folds."""
    rivals, folds = _Rivals(prior, plan), sorted({each.fold for each in held_out})
    models = {fold: fit_data_models(prior.world, [e for e in held_out if e.fold != fold]) for fold in folds}
    photos = [each for each in held_out if each.photo.is_complete]
    trials = _collected([rivals(e.photo, e.look, *models[e.fold]) for e in progress(photos, "photos")])
    usual = list(zip(photos, trials[PURSUIT, QUERIES], strict=True))
    trusts = {
        fold: calibrate(Trust(), *outcomes([case for e, case in usual if e.fold != fold])) for fold in folds
    }
    for (_, budget), cases in trials.items():
        for index, (found, *truth) in enumerate(cases if budget is not None else ()):
            scores = trusts[photos[index].fold].calibrated(found.scores)
            cases[index] = (Objects(found.xyxy, found.labels, scores), truth[0], truth[1])
    return trials
