import csv
import json
import secrets
import signal

import numpy as np
import pytest
from PIL import Image, ImageDraw

_COLOURS = {"lemon": (245, 220, 40), "plum": (110, 30, 120)}


def _draw_fruit(folder, count, masks, seed=0):
    """A folder of captioned photos of lemons and plums. The first `masks` have a LabelMe file."""
    folder.mkdir(parents=True)
    random, rows = np.random.default_rng(seed), [("file_name", "caption")]
    for number in range(count):
        cloth = random.integers(90, 200, (6, 8, 1)) + random.integers(-15, 15, 3)
        photo = Image.fromarray(cloth.astype(np.uint8)).resize((320, 240), Image.Resampling.BICUBIC)
        labels, shapes = [["lemon"], ["plum"], ["lemon", "plum"]][number % 3], []
        for label, x in zip(labels, random.permutation([80, 240]), strict=False):
            turn = np.linspace(0, 2 * np.pi, 24, endpoint=False)
            outline = np.c_[np.cos(turn), np.sin(turn)] * random.uniform(45, 70, 2) + (
                x,
                random.uniform(75, 165),
            )
            ImageDraw.Draw(photo).polygon(outline.ravel().tolist(), _COLOURS[label])
            shapes.append({"label": label, "points": outline.tolist(), "shape_type": "polygon"})
        name = f"{number:03d}.jpg"
        photo.save(folder / name, quality=92)
        rows.append((name, f"A {' and a '.join(labels)} on a cloth."))
        if number < masks:
            labelme = {
                "version": "5.5.0",
                "shapes": shapes,
                "imagePath": name,
                "imageHeight": 240,
                "imageWidth": 320,
            }
            (folder / name).with_suffix(".json").write_text(json.dumps(labelme))
    with (folder / "captions.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder


@pytest.fixture(scope="session")
def draw_fruit():
    return _draw_fruit


@pytest.fixture(scope="session", autouse=True)
def ctrl_c():
    """A shell starts a background job with SIGINT ignored, and the tests of Ctrl-C would then never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def ray_token():
    """Keeps Ray from writing a token in the home folder. A process must keep the first token that it used."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        yield
