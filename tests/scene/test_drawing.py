import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from sceneparse.scene.objects import Objects
from sceneparse.scene.scene import Scene


def scene(shape, caption):
    objects = Objects([[0, 0, *shape[::-1]]], ["ñandú"], crops=[np.ones((1, 1), bool)])
    photo = np.full((*shape, 3), 99, np.uint8)
    return Scene(("background", "ñandú"), np.ones(shape, np.uint8), objects, captions=(caption,), photo=photo)


@pytest.mark.parametrize("shape", [(1, 1), (2, 9000), (3000, 2), (480, 640)])
def test_any_photo_and_caption_give_a_picture_of_a_sensible_size(shape):
    picture = scene(shape, "x" * 300 + " \0\udcff\u202e 猫 🐈\n" + "word " * 900).overlay()
    assert 320 <= picture.width <= 1600
    assert picture.height <= 2300


@pytest.mark.parametrize(("first", "second"), [("é", "ñ"), ("кот", "пёс"), ("猫", "犬"), ("🐈", "🐕")])
def test_letters_are_not_all_the_same_box(first, second):
    assert scene((4, 4), first).overlay() != scene((4, 4), second).overlay()


def test_a_notebook_shows_the_overlay():
    shown = scene((40, 60), "A bird.")
    assert Image.open(io.BytesIO(shown._repr_png_())).tobytes() == shown.overlay().tobytes()
    assert replace(shown, photo=None).overlay().size == shown.overlay().size
