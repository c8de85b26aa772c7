"""The stages of training, in order."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from sceneparse.data.models import require_free
from sceneparse.data.sample import Sample
from sceneparse.holistic.model import Model
from sceneparse.holistic.painting import prior_weights
from sceneparse.holistic.sight import Networks, NetworkSettings
from sceneparse.holistic.training.cases import cross_fit, held_back_cases, is_fair_sample
from sceneparse.holistic.training.checkpoints import Checkpoints
from sceneparse.holistic.training.heads import train_heads
from sceneparse.holistic.training.photos import prepare, thumbnails
from sceneparse.holistic.training.summary import summarise
from sceneparse.holistic.training.weights import learn_weights
from sceneparse.holistic.training.workers import Workers
from sceneparse.scene.vocabulary import Vocabulary
from sceneparse.vision.threads import serial_blas


@dataclass(frozen=True)
class TrainingOptions:
    """How to train.

    Attributes:
        rounds: how many times the photos without masks are labelled by the model so far and learned from.
            With 0 they teach the class head nothing.
    """

    networks: NetworkSettings = field(default_factory=NetworkSettings)
    rounds: int = 2
    seed: int = 0
    device: str | None = None


@serial_blas
def train(
    samples: Sequence[Sample],
    vocabulary: Vocabulary,
    out: str | os.PathLike[str],
    options: TrainingOptions | None = None,
    workers: Workers | None = None,
) -> Model:
    """Trains a model and writes it to the new folder `out`.

    Features are cached by content and finished stages are kept, so the same call resumes if interrupted.
    """
    options, workers = options or TrainingOptions(), workers or Workers()
    require_free(Path(out))
    if options.rounds < 0:
        raise ValueError(f"rounds is {options.rounds}, and must be at least 0")
    photos = prepare(samples, vocabulary, Networks.of(options.networks, options.device), options.seed)
    if not any(photo.shown(vocabulary).any() for photo in photos):
        raise ValueError("nothing to learn from: no mask, box or caption shows any of the classes")
    small = thumbnails(photos) if is_fair_sample(photos) else []
    workers.look(photos + small, options.networks, options.device)

    checkpoints = Checkpoints(photos, (vocabulary.to_json(), options))
    heads = train_heads(photos, vocabulary, checkpoints, options.rounds, options.seed)
    cases = held_back_cases(photos + small, heads, options.seed)
    classifiers, cues = cross_fit(photos, cases, heads)
    weights = prior_weights(len(vocabulary))
    if cases and is_fair_sample(photos):
        weights = checkpoints.stage("weights", lambda: learn_weights(cases, cues, len(vocabulary), workers))
    model = Model(options.networks, heads.final, classifiers, weights, {})
    model = replace(model, report=summarise(model, photos, cases, cues))
    model.save(Path(out))
    checkpoints.discard()
    return model
