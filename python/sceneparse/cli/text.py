"""`sceneparse text`: what sentences say, as one JSON line each."""

import argparse
import importlib
import json
import sys

from sceneparse.scene.description import Description
from sceneparse.scene.vocabulary import SHIPPED, Vocabulary
from sceneparse.text import CaptionReader


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sentences", nargs="*", metavar="SENTENCE", help="default: one a line from standard input"
    )
    parser.add_argument(
        "--model",
        default="voc20",
        metavar="M",
        help="whose classes: a shipped name or a model folder (voc20)",
    )


def _summary(description: Description, vocabulary: Vocabulary) -> dict[str, object]:
    counts, mentions = description.counts(vocabulary)[0], description.mentions
    present = [mention.label for mention in mentions if not mention.negated]
    relations = [
        (mentions[relation.subject].label, relation.preposition, mentions[relation.object].label)
        for relation in description.relations
    ]
    return {
        "counts": {label: max(int(counts[vocabulary.names.index(label)]), 1) for label in present},
        "relations": list(dict.fromkeys(relations)),
    }


def _import_spacy_without_torch() -> None:
    """spaCy imports torch if it can, which would more than double this command's time and memory."""
    if "torch" not in sys.modules:
        sys.modules["torch"] = None  # type: ignore[assignment]
        try:
            importlib.import_module("spacy")
        finally:
            del sys.modules["torch"]


def run(args: argparse.Namespace) -> int:
    from sceneparse.data.models import read_vocabulary

    vocabulary = Vocabulary.load(args.model) if args.model in SHIPPED else read_vocabulary(args.model)
    reader = CaptionReader(vocabulary)
    _import_spacy_without_torch()
    for sentence in args.sentences or sys.stdin:
        print(json.dumps(_summary(reader.read([sentence]), vocabulary)), flush=True)
    return 0
