"""A parser without networks, for which red is a cat, green a motorbike and blue an unlikely dog."""

import re

import numpy as np

from sceneparse.data.masks import bounding_box
from sceneparse.scene.description import Description
from sceneparse.scene.objects import Objects, window
from sceneparse.scene.scene import GroundedMention, Scene
from sceneparse.scene.vocabulary import Vocabulary

SCORES = {"cat": 0.95, "motorbike": 0.7, "dog": 0.2}


def picture(seed):
    """A cat with a hole in it, a motorbike in two parts, and a dog."""
    pixels = np.zeros((60, 80, 3), np.uint8)
    y, x = np.indices(pixels.shape[:2])
    distance = np.hypot(x - 20 - seed % 7, y - 25)
    pixels[(distance < 16) & (distance > 5), 0] = 255
    pixels[30:60, 50:60, 1] = pixels[40:55, 66:80, 1] = 255
    pixels[2:12, 55:70, 2] = 255 - seed % 100
    return pixels


class ColourParser:
    fingerprint = "colours"
    vocabulary = Vocabulary.load("voc20")

    def read(self, captions):
        if any(len(caption) > 5000 for caption in captions):
            raise ValueError("a caption is too long")
        return Description(tuple(captions))

    def look(self, pixels):
        return (pixels > 127).transpose(2, 0, 1)

    def interpret(self, pixels, sight, description, answers=()):
        names, mask = self.vocabulary.names, np.zeros(pixels.shape[:2], np.uint8)
        boxes = np.array([bounding_box(part) for part in sight])
        crops = [part[window(box, mask.shape)] for part, box in zip(sight, boxes, strict=True)]
        mask[sight[0]], mask[sight[1]] = names.index("cat"), names.index("motorbike")
        mentions = [
            GroundedMention(
                word[0],
                number,
                *word.span(),
                word[0],
                objects=((list(SCORES).index(word[0]), 0.9),) if word[0] in SCORES else (),
                doubt=1 - SCORES.get(word[0], 0.02),
            )
            for number, caption in enumerate(description.captions)
            for word in re.finditer("cat|motorbike|dog|horse", caption)
        ]
        objects = Objects(boxes, list(SCORES), list(SCORES.values()), crops)
        said = (description.captions, tuple(mentions))
        return Scene(names, mask, objects, SCORES, {"home": 1.0}, *said, photo=pixels, answers=tuple(answers))
