import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

from sceneparse.data.jobs import plan_jobs
from sceneparse.holistic.runs import run_jobs

stand_in = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("stand_in.py"))))


@pytest.fixture
def parser():
    return stand_in.ColourParser()


@pytest.fixture
def photos(tmp_path):
    """A folder of three photos, of which two have captions."""
    folder = tmp_path / "photos"
    (folder / "sub é").mkdir(parents=True)
    for seed, name in enumerate(("a.png", "b.JPG", "sub é/c d.png")):
        Image.fromarray(stand_in.picture(seed)).save(folder / name)
    (folder / "a.txt").write_text("A cat <b>&</b> a café.\n", encoding="utf-8")
    (folder / "b.txt").write_text("A horse by a motorbike.\n")
    return folder


@pytest.fixture
def results(tmp_path, photos, parser):
    """Those photos, parsed."""
    outcomes = run_jobs(parser, plan_jobs([photos], tmp_path / "results"))
    assert [outcome.status for outcome in outcomes] == ["parsed"] * 3
    return tmp_path / "results"
