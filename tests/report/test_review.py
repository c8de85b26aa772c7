"""The review page, in headless Chromium."""

import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from sceneparse.cli import main
from sceneparse.data.results import file_digest, write_scene
from sceneparse.report.review import write_review
from sceneparse.scene.objects import Objects
from sceneparse.scene.scene import GroundedMention, Scene

CLASSES = ("background", "cat", "dog", "<i>horse</i>")
MARKUP = "🐈 </script><b>A</b> cat & a dog."
NAME = "<b>#1 100% &amp; 'é'"
RING = np.random.default_rng(0).random((30, 20)) < 0.7


def scene(score=0.99, doubt=0.0, labels=("cat", "dog")):
    objects = Objects([[10, 0, 30, 30], [40, 5, 50, 25]], labels, [1, score], [RING, RING])
    mentions = tuple(
        GroundedMention(
            word,
            0,
            MARKUP.index(word),
            MARKUP.index(word) + 3,
            word,
            objects=((row, 0.9),),
            doubt=doubt * row,
        )
        for row, word in enumerate(("cat", "dog"))
    )
    mask = objects.mask(0, (30, 60)).astype(np.uint8)
    return Scene(
        CLASSES,
        mask,
        objects,
        captions=(MARKUP,),
        mentions=mentions,
        photo=np.full((30, 60, 3), 99, np.uint8),
    )


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    exif = Image.Exif()
    exif[0x010F] = "A private camera"
    Image.fromarray(scene().photo).save(photo := tmp_path_factory.mktemp("photos") / "a.jpg", exif=exif)
    source = {"path": str(photo), "sha256": file_digest(photo)}
    write_scene(scene(), folder / NAME, source)
    write_scene(scene(score=0.55), folder / "sub" / "unsure", source)
    write_scene(scene(doubt=0.9), folder / "wrong", source)
    write_scene(replace(scene(0.9, labels=CLASSES[2:]), captions=(), mentions=()), folder / "no photo")
    for number in range(50):
        for file in folder.glob("<b>*"):
            shutil.copy(file, folder / file.name.replace(NAME, f"copy {number}"))
    queries = [
        {"box": [x, 0, x + 30, 30], "bits": 0.5, "answer": {"plate": x / 40, "glass": 0.1}} for x in (0, 30)
    ]
    table = {
        "format_version": 1,
        "width": 60,
        "height": 30,
        "table": {},
        "queries": queries,
        "source": source,
    }
    table["objects"] = [{"label": "plate", "box": [35, 5, 55, 25], "score": 0.8}]
    (folder / "table.json").write_text(json.dumps(table))
    (folder / "notes.json").write_text("[]")
    return folder


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("needs Chromium and its driver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in (
        "--headless",
        "--window-size=1300,900",
        "--disable-dev-shm-usage",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ):
        options.add_argument(flag)
    if os.geteuid() == 0:  # Chromium's sandbox does not start as root.
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        browser.implicitly_wait(20)
        yield browser


@pytest.fixture(scope="module")
def index(results, tmp_path_factory):
    assert main(["report", str(results)]) == main(["report", str(results)]) == 0
    return (results / "review").rename(tmp_path_factory.mktemp("moved") / "review") / "index.html"


@pytest.fixture
def page(browser, index):
    browser.get(index.as_uri())
    yield browser
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []


def find(page, selector):
    return page.find_element("css selector", selector)


def texts(page, selector):
    return page.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
    )


def lit_pixels(page):
    alphas = page.execute_script(
        "return [...document.querySelector('.spot').getContext('2d').getImageData(0, 0, 60, 30).data]"
    )
    return np.reshape(alphas, (30, 60, 4))[..., 3] == 0


def test_the_doubtful_come_first_a_page_at_a_time(page):
    assert find(page, "#count").text == "55 results, 1 contradicted"
    assert texts(page, ".card .name")[:4] == ["wrong", "sub/unsure", "table", "no photo"]
    assert len(texts(page, ".card")) == 48
    find(page, "#later").click()
    assert len(texts(page, ".card")) == 7
    loaded = (
        "Promise.all([...document.images].map(i => i.decode().then(() => i.naturalWidth))).then(arguments[0])"
    )
    assert page.execute_async_script(loaded) == [60] * 14


def test_filter_by_class(page):
    find(page, "option[value='<i>horse</i>']").click()
    assert texts(page, ".card .name") == ["no photo"]
    assert texts(page, ".card .chip") == ["dog", "<i>horse</i>"]


def test_text_stays_text_and_a_phrase_lights_its_object(page):
    from selenium.webdriver import ActionChains

    find(page, "#search").send_keys("#1 100%")
    find(page, ".card").click()
    ActionChains(page, 0).move_to_element(find(page, ".phrase")).perform()
    assert (texts(page, "#name"), texts(page, ".caption")) == ([NAME], [MARKUP])
    assert (texts(page, ".phrase"), texts(page, ".box.lit")) == (["cat", "dog"], ["cat 100%"])
    np.testing.assert_array_equal(lit_pixels(page), scene().object_mask(0))


def test_contradictions_and_a_pursuit_step_by_step(page):
    find(page, ".card").click()
    assert (find(page, ".doubted").text, find(page, "#facts .alarm").text) == ("dog", "No dog seen (90%)")
    find(page, "#next").click()
    find(page, "#next").send_keys("\ue014")  # The right arrow.
    for step, plate in enumerate(("0%", "75%")):
        find(page, ".steps button:last-child").click()
        assert f"Question {step + 1} of 2" in find(page, ".answer").text
        assert texts(page, ".answer .meter") == [f"plate{plate}", "glass10%"]
        assert lit_pixels(page).all(0).tolist() == [step == 0] * 30 + [step == 1] * 30


def test_the_page_holds_no_paths_or_exif_and_overwrites_nothing(results, index, tmp_path):
    held = b"".join(file.read_bytes() for file in index.parent.rglob("*") if file.is_file())
    assert b"private camera" not in held
    assert str(results.parent).encode() not in held
    with pytest.raises(ValueError, match="holds other files"):
        write_review(results, results)
    with pytest.raises(ValueError, match="no results"):
        write_review(tmp_path, tmp_path / "review")
