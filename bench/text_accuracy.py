"""Scores the caption reader on `uiuc_text` and `factual`, beside word matching and SceneGraphParser.

    pip install --no-deps SceneGraphParser tabulate
    python bench/text_accuracy.py ../shared/data

Even rows of each data set were used to develop the rules, and odd rows only to check them.
"""

import argparse
import csv
import json
import re
import time
from pathlib import Path

import numpy as np
import sng_parser

from sceneparse.scene.inflection import singulars
from sceneparse.scene.vocabulary import Vocabulary
from sceneparse.text import CaptionReader, english
from sceneparse.text.english_model import model_folder

HALVES = {"all": slice(None), "held out": slice(1, None, 2)}
PREPOSITIONS = {word for word, kind in english.FUNCTION_WORDS.items() if kind == "preposition"}
PREPOSITIONS |= set(english.PREPOSITIONS)


def match_words(caption, vocabulary):
    """Counts by looking up each word and word pair: 1 for a singular and 2 for a plural, as in the paper."""
    counts = np.zeros(len(vocabulary), int)
    words = re.findall("[a-z]+", caption.lower())
    while words:
        size = 2 if " ".join(words[:2]) in vocabulary.phrases else 1
        phrase, words = " ".join(words[:size]), words[size:]
        if index := vocabulary.phrases.get(phrase):
            counts[index] += 2 if singulars(phrase) else 1
    return counts


def score_counts(data):
    vocabulary = Vocabulary.load("voc20")
    rows = [json.loads(line) for line in (data / "uiuc_text/sentences.jsonl").read_text().splitlines()]
    truth = np.array([[row["counts"].get(name, 0) for name in vocabulary.names] for row in rows])
    reader = CaptionReader(vocabulary)
    alone = iter(reader.read_many([caption] for row in rows for caption in row["captions"]))
    together = reader.read_many(row["captions"] for row in rows)
    systems = {
        "each sentence alone": [
            np.vstack([next(alone).counts(vocabulary) for _ in row["captions"]]) for row in rows
        ],
        "sentences together": [description.counts(vocabulary) for description in together],
        "word matching": [np.array([match_words(c, vocabulary) for c in row["captions"]]) for row in rows],
    }
    print("uiuc_text: presence is judged by photo, and counts by sentence")
    for half, chosen in HALVES.items():
        for name, counts in systems.items():
            cardinality, present = np.array([each.mean(axis=0) for each in counts[chosen]]), truth[chosen] > 0
            pairs = zip(counts[chosen], truth[chosen], strict=True)
            bounded = np.concatenate([(each <= true)[each > 0] for each, true in pairs])
            print(f"  {half}, {name}: count <= truth {bounded.mean():.3f}")
            for threshold in (0, 0.2):
                said = cardinality > threshold
                precision, recall = present[said].mean(), said[present].mean()
                print(f"    mean count > {threshold}: precision {precision:.3f}  recall {recall:.3f}")
            print(f"    precision at recall 0.77: {precision_at(0.77, cardinality, present):.3f}")


def precision_at(recall, scores, present):
    """Expected precision when classes are taken by falling score, with ties in random order."""
    taken = [scores >= level for level in np.unique(scores)[::-1]]
    hits = recall * present.sum()
    return hits / np.interp(hits, [present[each].sum() for each in taken], [each.sum() for each in taken])


def head(phrase):
    word = re.split("[ -]", phrase.lower().strip())[-1]
    return min([word, *singulars(word)], key=len)


def triple(subject, relation, other):
    """(head, preposition, head), with any verb dropped from the relation; None if it has no preposition."""
    relation = re.sub(r"on (the )?(side|back|edge|top) of$", "on", relation.lower())
    words = relation.replace("inside of", "inside").split()
    endings = (" ".join(words[start:]) for start in range(len(words)))
    preposition = next((ending for ending in endings if ending in PREPOSITIONS), None)
    return preposition and (head(subject), preposition, head(other))


def four_only(triples):
    meanings = ((a, english.PREPOSITIONS.get(preposition), b) for a, preposition, b in triples)
    return {each for each in meanings if each[1] not in (None, "behind")}


def true_triples(graph):
    facts = (fact.split(" , ") for fact in re.findall(r"\( (.*?) \)", graph))
    return {triple(*fact) for fact in facts if len(fact) == 3 and fact[1] != "is"} - {None}


def place(phrase):
    """ "On the side of a bus" is on the bus. The labels keep parts of the body."""
    return phrase if phrase.noun in english.BODY_PARTS else phrase.whole


def our_triples(reader, captions):
    return [
        {triple(link.subject.noun, link.preposition, place(link.object).noun) for link in reading.links}
        - {None}
        for reading in reader.analyse(captions)
    ]


def peer_triples(parser, captions):
    found = []
    for graph in map(parser.parse, captions):
        heads = [entity["head"] for entity in graph["entities"]]
        triples = {triple(heads[r["subject"]], r["relation"], heads[r["object"]]) for r in graph["relations"]}
        found.append({each for each in triples if each and each[1] != "of"})  # the labels never use "of"
    return found


def score_relations(data):
    with (data / "factual/dev.csv").open() as file:
        rows = list(csv.DictReader(file))
    captions, truth = [row["caption"] for row in rows], [true_triples(row["scene_graph"]) for row in rows]
    systems = {
        "sceneparse": (our_triples, CaptionReader(Vocabulary.load("coco80"))),
        "SceneGraphParser": (peer_triples, sng_parser.Parser("spacy", model=str(model_folder()))),
    }
    print("factual: (head noun, preposition, head noun)")
    for name, (extract, system) in systems.items():
        extract(system, captions[:5])
        start = time.process_time()
        found = extract(system, captions)
        print(f"  {name}: {(time.process_time() - start) / len(rows) * 1e3:.2f} ms a phrase")
        for scope, keep in {"any preposition": set, "the paper's four": four_only}.items():
            for half, chosen in HALVES.items():
                pairs = [(keep(a), keep(b)) for a, b in zip(found[chosen], truth[chosen], strict=True)]
                hits, said, true = np.sum([(len(a & b), len(a), len(b)) for a, b in pairs], axis=0)
                print(
                    f"    {half:9}{scope:17} precision {hits / said:.3f}  recall {hits / true:.3f}"
                    f"  F1 {2 * hits / (said + true):.3f}"
                )


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    arguments.add_argument("data", type=Path, help="the folder that holds uiuc_text and factual")
    folder = arguments.parse_args().data
    score_counts(folder)
    score_relations(folder)
