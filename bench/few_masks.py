"""Mean IoU on `coco` test against masks a class, with and without captions, and with no detector.

    python bench/few_masks.py ../shared/data --classes voc20
    python bench/few_masks.py ../shared/data --classes other

"other" is the ten COCO classes outside VOC that the training captions mention most, of those with ten masks.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from sceneparse import Parser, Vocabulary
from sceneparse.data.datasets import captions_only, read_dataset
from sceneparse.holistic.sight import NetworkSettings
from sceneparse.holistic.training.run import TrainingOptions, train
from sceneparse.report.conditions import CAPTIONS, HEADLINE, NO_CAPTIONS
from sceneparse.report.evaluation import evaluate
from sceneparse.report.evaluation_tables import figures
from sceneparse.report.tables import percent
from sceneparse.text import CaptionReader

arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("data", type=Path)
arguments.add_argument("--classes", choices=["voc20", "other"], default="voc20")
arguments.add_argument("--masks", type=int, nargs="+", default=[0, 1, 3, 10])
arguments.add_argument("--draw", type=int, default=0, help="the seed by which the masks are picked")
args = arguments.parse_args()


def coco(split, vocabulary):
    return read_dataset(args.data / f"coco/annotations/instances_{split}.json", vocabulary)


def other_classes():
    every, voc = Vocabulary.load("coco80"), Vocabulary.load("voc20")
    masked = coco("train", every)
    masks = sum(sample.truth().counts(every.names) > 0 for sample in masked)
    said = CaptionReader(every).read_many([sample.captions for sample in masked + coco("boxes", every)])
    mentions = sum(description.counts(every).any(0) for description in said)
    ranked = [every.names[index] for index in np.argsort(-mentions, kind="stable") if masks[index] >= 10]
    return Vocabulary([name for name in ranked if voc.find(name) is None][:10])


def pick(pool, vocabulary, each):
    """`each` photos for every class, drawn from those in which it is large enough to be worth drawing."""
    pool = [sample for sample in pool if sample.has_mask]
    areas = np.array([np.bincount(s.truth().mask.ravel(), minlength=256) / s.truth().mask.size for s in pool])
    order, rows = np.random.default_rng(args.draw).permutation(len(pool)), set()
    for index in range(1, len(vocabulary)):
        shown = sorted((row for row in order if areas[row, index]), key=lambda row: areas[row, index] < 0.02)
        rows |= set(shown[:each])
    return [pool[row] for row in sorted(rows)]


def score(samples, vocabulary, test):
    with tempfile.TemporaryDirectory() as folder:
        model = train(samples, vocabulary, folder, TrainingOptions(NetworkSettings(detector=None)))
    found = figures(evaluate(Parser(model), test, {name: HEADLINE[name] for name in (NO_CAPTIONS, CAPTIONS)}))
    return [percent(found[name]["mean_iou"]) for name in (NO_CAPTIONS, CAPTIONS)]


vocabulary = Vocabulary.load("voc20") if args.classes == "voc20" else other_classes()
pool = (
    read_dataset(args.data / "voc2007", vocabulary) if args.classes == "voc20" else coco("train", vocabulary)
)
captioned, test = (
    captions_only(coco("train", vocabulary) + coco("boxes", vocabulary)),
    coco("test", vocabulary),
)
print(", ".join(vocabulary.names[1:]))
print("masks a class | photos | trained without captions: parsed without, with | trained with: the same")
for each in args.masks:
    if each == 3 and args.classes == "voc20":
        masks = read_dataset(args.data / "few_masks", vocabulary)
    else:
        masks = pick(pool, vocabulary, each) if each else []
    silent = [replace(sample, captions=()) for sample in masks]
    alone = score(silent, vocabulary, test) if masks else ["-", "-"]
    print(each, len(masks), *alone, *score(masks + captioned, vocabulary, test), sep=" | ", flush=True)
