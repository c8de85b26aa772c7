"""Runs the examples in the README and docs: Python blocks, and the `$ sceneparse` lines of console blocks."""

import io
import re
import shlex
import shutil
from pathlib import Path

import pytest
from PIL import Image
from pycocotools.coco import COCO
from skimage import data

from sceneparse.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def examples(page):
    found = []
    for language, text in blocks(page):
        if language == "python":
            found.append(compile(text, page.name, "exec"))
        elif language == "console":
            found += re.findall(r"^\$ sceneparse (.*)", text, re.MULTILINE)
    return found


def run_page(page, folder):
    names = {"__name__": "__main__"}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr("sys.stdin", io.StringIO("y\nThere is no dog.\n"))
        for example in examples(page):
            if isinstance(example, str):
                assert main(shlex.split(example, comments=True)) == 0, example
            else:
                exec(example, names)


@pytest.fixture(scope="module")
def after_tutorial(tmp_path_factory, draw_fruit):
    folder = tmp_path_factory.mktemp("tutorial")
    draw_fruit(folder / "photos", 6, masks=4)
    (folder / "classes.txt").write_text(
        [text for language, text in blocks(TUTORIAL) if language == "text"][1]
    )
    run_page(TUTORIAL, folder)
    return folder


def test_the_tutorial_exports_masks_for_the_photos_that_had_none(after_tutorial):
    exported = COCO(after_tutorial / "dataset/annotations/instances_default.json")
    (last,) = [image["id"] for image in exported.imgs.values() if image["file_name"] == "005.jpg"]
    areas = {exported.cats[note["category_id"]]["name"]: note["area"] for note in exported.imgToAnns[last]}
    assert areas.keys() == {"lemon", "plum"}
    assert all(5000 < area < 17000 for area in areas.values())
    assert (after_tutorial / "review/index.html").is_file()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page != TUTORIAL and examples(page)], ids=lambda page: page.name
)
def test_examples_run(page, after_tutorial, tmp_path):
    for name in ("photos", "fruit", "results"):
        shutil.copytree(after_tutorial / name, tmp_path / name)
    for name in ("classes.txt", "photos/captions.csv"):
        shutil.copy(after_tutorial / name, tmp_path)
    Image.fromarray(data.chelsea()).save(tmp_path / "photo.jpg")
    Image.fromarray(data.coffee()).save(tmp_path / "table.jpg")
    run_page(page, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
