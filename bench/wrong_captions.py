"""How well a model notices a wrong caption, and how much one costs it.

    python bench/wrong_captions.py ../shared/data/coco/annotations/instances_test.json

In each photo, one class that is mentioned and present is swapped, in every caption, for an absent class that
the model finds alike (a dog for a cat, a bus for a train).
"""

import argparse

import numpy as np
from sklearn.metrics import roc_auc_score

from sceneparse import Parser
from sceneparse.data.datasets import read_dataset
from sceneparse.holistic.training.captions import confusions, swap_class
from sceneparse.report.evaluation import trials
from sceneparse.scene.description import Description
from sceneparse.scene.scores import gain_interval, mean_iou, overlap_counts

arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("data")
arguments.add_argument("--model", default="voc20")
args = arguments.parse_args()

parser = Parser.load(args.model)
vocabulary, random = parser.vocabulary, np.random.default_rng(0)
plausible = confusions(parser.model.heads.class_head)
claims, silent, misled = [], [], []
for trial in trials(parser, read_dataset(args.data, vocabulary)):
    present = trial.truth.counts(vocabulary.names) > 0
    wrong, absent = swap_class(trial.description, vocabulary, present, plausible, random) or (
        trial.description,
        0,
    )
    for counts, description in ((silent, Description()), (misled, wrong)):
        scene = parser.discuss(trial.image, trial.sight, description).scene
        counts.append(overlap_counts(scene.mask, trial.truth.mask, len(vocabulary)))
    honest = parser.discuss(trial.image, trial.sight, trial.description).scene
    doubts = {m.label: m.doubt for m in (*honest.mentions, *scene.mentions) if not m.negated}
    found = trial.evidence.candidates
    for label, doubt in doubts.items():
        if present[index := vocabulary.find(label)] or index == absent:
            claims.append((index == absent, doubt, -found.scores[found.labels == label].max(initial=0)))

swapped, ours, detector = np.array(claims).T
print(f"{swapped.sum():.0f} swapped and {(1 - swapped).sum():.0f} true claims")
print(f"AUROC of doubt: {roc_auc_score(swapped, ours):.3f}")
print(f"AUROC of the detector's best score: {roc_auc_score(swapped, detector):.3f}")
for name, doubts in (("swapped", ours[swapped == 1]), ("true", ours[swapped == 0])):
    print(f"{name} claims with doubt over 0.5: {(doubts > 0.5).mean():.1%}")
low, high = 100 * np.array(gain_interval(np.array(silent), np.array(misled)))
print(f"mIoU with no captions: {100 * mean_iou(sum(silent)):.1f}")
print(f"mIoU with wrong ones: {100 * mean_iou(sum(misled)):.1f} (change {low:+.1f} to {high:+.1f})")
