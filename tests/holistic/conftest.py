"""A small drawn scene whose scores and boxes each test sets, so that no network runs."""

from dataclasses import replace

import numpy as np
import pytest

from sceneparse import Objects, Parser
from sceneparse.holistic.sight import Sight
from sceneparse.vision.regions import find_regions

HEIGHT, WIDTH = 300, 400


class Stage:
    """Coloured rectangles on grey, each with what the head and the detector make of it."""

    def __init__(self, model):
        self.model = replace(model, heads=replace(model.heads, shape_head=None))
        self.names = model.vocabulary.names
        self.image = np.full((HEIGHT, WIDTH, 3), 120, np.uint8)
        self.scores = np.zeros((HEIGHT // 5, WIDTH // 5, len(self.names)), np.float32)
        self.scores[..., 0] = 1
        self.found = []

    def put(self, box, **chances):
        x0, y0, x1, y1 = box
        self.image[y0:y1, x0:x1] = np.random.default_rng(box).choice([20, 230], 3)
        cells = self.scores[y0 // 5 : y1 // 5, x0 // 5 : x1 // 5]
        cells[:] = 0
        cells[..., 0] = 1 - sum(chances.values())
        for label, chance in chances.items():
            cells[..., self.names.index(label)] = chance
            self.found.append((box, label, chance))
        return self

    def sight(self):
        regions = find_regions(self.image, np.sqrt(self.scores))
        found = Objects(*zip(*self.found, strict=True))
        return Sight((HEIGHT, WIDTH), self.scores, regions, found, self.scores)

    def evidence(self):
        return self.model.heads.evidence(self.sight())

    def cues(self, *captions):
        parser = Parser(self.model)
        return parser.cues(self.evidence(), parser.read(captions))

    def dialogue(self, *captions, answers=(), **settings):
        parser = Parser(self.model, **settings)
        return parser.discuss(self.image, self.sight(), parser.read(captions), answers)

    def parse(self, *captions, **settings):
        return self.dialogue(*captions, **settings).scene


@pytest.fixture(scope="session")
def voc20():
    return Parser.load("voc20", device="cpu")


@pytest.fixture
def stage(voc20):
    return Stage(voc20.model)
