"""How often a mention is linked to the object that it means, in photos with several of its class.

    python bench/grounding.py ../shared/data/coco/annotations

The answers in grounding_labels.json are model-labelled. A link is right at box IoU 0.5.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import numpy as np

from sceneparse import Parser
from sceneparse.data.datasets import read_dataset
from sceneparse.report.evaluation import trials
from sceneparse.scene.objects import box_iou

arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("annotations", type=Path)
arguments.add_argument("--split", choices=["test", "train"], default="test")
args = arguments.parse_args()

parser = Parser.load("voc20")
labels = defaultdict(list)
for label in json.loads(Path(__file__).with_name("grounding_labels.json").read_text())[args.split]:
    labels[f"{label['image_id']:012d}"].append(label)
samples, boxes, captions = [], {}, {}
for name in ["test"] if args.split == "test" else ["train", "boxes"]:
    instances = args.annotations / f"instances_{name}.json"
    samples += [
        sample for sample in read_dataset(instances, parser.vocabulary) if sample.image.stem in labels
    ]
    boxes |= {note["id"]: note["bbox"] for note in json.loads(instances.read_text())["annotations"]}
    said = json.loads((args.annotations / f"captions_{name}.json").read_text())["annotations"]
    captions |= {note["id"]: note["caption"] for note in said}

photos = []
for trial in trials(parser, samples):
    tally = np.zeros(3)
    for label in labels[trial.sample.image.stem]:
        scene = parser.discuss(trial.image, trial.sight, parser.read(captions[label["caption_id"]])).scene
        x, y, width, height = boxes[label["annotation_id"]]
        answer = np.array([[x, y, x + width, y + height]])
        same = [
            m
            for m in scene.mentions
            if m.label == label["label"] and m.start < label["end"] and label["start"] < m.end
        ]
        linked = scene.objects[[row for mention in same[:1] for row, _ in mention.objects[:1]]]
        top = trial.evidence.candidates[trial.evidence.candidates.labels == label["label"]][:1]
        tally += [1, *((box_iou(found.xyxy, answer) >= 0.5).any() for found in (linked, top))]
    photos.append(tally)

mentions, ours, top = np.sum(photos, 0)
draws = np.array(photos)[np.random.default_rng(0).integers(len(photos), size=(2000, len(photos)))].sum(1)
low, high = 100 * np.percentile((draws[:, 1] - draws[:, 2]) / draws[:, 0], [2.5, 97.5])
print(f"{mentions:.0f} mentions in {len(photos)} photos")
print(f"grounding {ours / mentions:.1%}, top-scoring box {top / mentions:.1%} ({low:+.1f} to {high:+.1f})")
