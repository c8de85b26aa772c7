"""What five questions, answered from the ground truth, add to mean IoU: chosen, and at random.

    python bench/questions.py ../shared/data/coco/annotations/instances_test.json --model MODEL

"Random" is any class, asked of the photo or of any super-segment. "Random open" is a harder baseline: it
draws from the questions that the beliefs leave in doubt, as the chosen ones do.
"""

import argparse
import time

import numpy as np

from sceneparse import Parser
from sceneparse.data.datasets import read_dataset
from sceneparse.holistic.questions import Question
from sceneparse.report.evaluation import trials
from sceneparse.scene.description import Description
from sceneparse.scene.scores import gain_interval, mean_iou, overlap_counts
from sceneparse.scene.truth import VOID

arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("data")
arguments.add_argument("--model", default="voc20")
arguments.add_argument("--no-captions", action="store_true")
args = arguments.parse_args()

parser = Parser.load(args.model)
names, random = parser.vocabulary.names, np.random.default_rng(0)


def true_answer(dialogue, question, truth):
    index = names.index(question.label)
    if question.kind == "region":
        pixels = truth.mask[dialogue.region(question)]
        return bool((pixels == index).sum() > (pixels != VOID).sum() / 2)
    count = int(truth.counts(names)[index])
    return count if question.kind == "count" else count > 0


def at_random(dialogue):
    questions = dialogue.questions()
    return questions[random.integers(len(questions))] if questions else None


def blindly(_):
    label, parents = names[random.integers(1, len(names))], trial.evidence.regions.parents
    if random.random() < 0.5:
        return Question("presence", label)
    return Question("region", label, tuple(np.flatnonzero(parents == random.choice(parents))))


policies = {"chosen": lambda dialogue: dialogue.ask(), "random open": at_random, "random": blindly}
counts, seconds = {name: [] for name in policies}, []
choosing = {name: [] for name in policies}
for trial in trials(parser, read_dataset(args.data, parser.vocabulary)):
    for name, choose in policies.items():
        dialogue = parser.discuss(
            trial.image, trial.sight, Description() if args.no_captions else trial.description
        )
        steps = [overlap_counts(dialogue.scene.mask, trial.truth.mask, len(names))]
        for _ in range(5):
            start = time.perf_counter()
            question = choose(dialogue)
            choosing[name].append(time.perf_counter() - start)
            if question:
                answer, start = true_answer(dialogue, question, trial.truth), time.perf_counter()
                dialogue.tell(question, answer)
                seconds.append(time.perf_counter() - start)
            steps.append(overlap_counts(dialogue.scene.mask, trial.truth.mask, len(names)))
        counts[name].append(steps)

for name, photos in counts.items():
    steps = np.array(photos)
    curve = 100 * mean_iou(steps.sum(0))
    low, high = 100 * np.array(gain_interval(steps[:, 0], steps[:, -1]))
    print(f"{name}: mIoU {curve.round(1)}, gain {curve[-1] - curve[0]:+.1f} ({low:+.1f} to {high:+.1f})")
for name, times in (("an update", seconds), ("choosing", choosing["chosen"])):
    print(
        "{}: median {:.0f} ms, 95th percentile {:.0f} ms".format(name, *1000 * np.percentile(times, [50, 95]))
    )
