"""The time of each stage of a parse, beside stock `transformers` on the same two checkpoints.

    python bench/stages.py ../shared/data/coco/annotations/instances_train.json

Each photo goes through both systems in turn. With --learning, it times learning the CRF's weights instead.
"""

import argparse
import resource
import time
from collections import defaultdict
from contextlib import contextmanager

import numpy as np
import torch
from PIL import Image

from sceneparse import Parser
from sceneparse.data.datasets import read_dataset
from sceneparse.data.images import read_image
from sceneparse.holistic.assembly import assemble, paint
from sceneparse.holistic.crf import infer
from sceneparse.holistic.painting import Guide
from sceneparse.holistic.training.classifiers import Case
from sceneparse.holistic.training.targets import targets_of
from sceneparse.holistic.training.weights import learn_crf
from sceneparse.report.evaluation import trials
from sceneparse.vision.regions import find_regions

arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("data", nargs="+")
arguments.add_argument("--photos", type=int)
arguments.add_argument("--learning", action="store_true")
arguments.add_argument("--backbone-size", type=int)
arguments.add_argument("--detector-size", type=int)
args = arguments.parse_args()

parser = Parser.load(
    "voc20", device="cpu", backbone_size=args.backbone_size, detector_size=args.detector_size
)
model, networks, names = parser.model, parser.networks, parser.vocabulary.names
samples = [sample for path in args.data for sample in read_dataset(path, parser.vocabulary)]
seconds = defaultdict(list)


@contextmanager
def timed(stage):
    start = time.perf_counter()
    yield
    seconds[stage].append(time.perf_counter() - start)


def time_learning(samples):
    cases, cues = [], []
    for trial in trials(parser, [sample for sample in samples if sample.has_mask][: args.photos or 600]):
        targets = targets_of(trial.evidence, trial.truth.mask, trial.truth, names, -1)
        cases.append(Case(trial.evidence, targets, trial.description, fold=0, reduced=False, guessed=False))
        cues.append(parser.cues(trial.evidence, trial.description))
    with timed("learning"):
        learn_crf(cases, cues, len(names))
    print(f"building {len(cases)} CRFs and learning their weights: {seconds['learning'][0]:.1f} s")


def time_stages(sample):
    with timed("decoding"):
        image = read_image(sample.image)
    with timed("captions"):
        description = parser.read(sample.captions)
    with timed("backbone"):
        features = networks.backbone(image)
    with timed("detector"):
        networks.detector(image)
    with timed("regions"):
        find_regions(image, features)
    sight = parser.look(image)
    with timed("heads"):
        evidence = model.heads.evidence(sight)
    with timed("CRF: classifiers, building, solving"):
        cues = parser.cues(evidence, description)
        beliefs = infer(cues, model.weights)
    with timed("painting"):
        mask = paint(cues, beliefs, Guide(image, sight.regions.segments.shape), model.weights)
    with timed("instances, grounding, checking"):
        assemble(image, mask, cues, beliefs, names)


def race(samples):
    from transformers import AutoImageProcessor, AutoModel, AutoModelForObjectDetection

    stock = [
        (AutoImageProcessor.from_pretrained(name), kind.from_pretrained(name).eval())
        for name, kind in (
            (networks.backbone.name, AutoModel),
            (networks.detector.name, AutoModelForObjectDetection),
        )
    ]
    for sample in samples:
        with timed("parse"):
            parser.parse(sample.image, sample.captions)
        with timed("stock transformers"), torch.inference_mode():
            image = Image.open(sample.image).convert("RGB")
            for processor, network in stock:
                network(**processor(images=image, return_tensors="pt"))


if args.learning:
    time_learning(samples)
else:
    chosen = samples[:: len(samples) // (args.photos or 15)]
    for sample in chosen:
        time_stages(sample)
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")
    race(chosen)
    medians = {stage: np.median(times[1:]) for stage, times in seconds.items()}
    for stage, median in medians.items():
        print(f"{stage:40}{1000 * median:8.1f} ms")
    ratio = medians["stock transformers"] / medians["parse"]
    print(f"parse is {ratio:.1f}x as fast, on {torch.get_num_threads()} threads")
