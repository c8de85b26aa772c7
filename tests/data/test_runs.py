import errno
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sceneparse.data.images import read_image
from sceneparse.data.jobs import plan_jobs
from sceneparse.data.results import find_results, read_scene, scene_to_json
from sceneparse.holistic.runs import run_jobs


def run(parser, inputs, out, **options):
    return {
        done.job.image.name: done.status
        for done in run_jobs(parser, plan_jobs(inputs, out, **options), workers=2)
    }


def redone(statuses):
    return [name for name, status in statuses.items() if status != "skipped"]


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_results_mirror_the_folder_and_read_back(parser, photos, results):
    stems = ("a", "b", "sub é/c d")
    assert set(contents(results)) == {
        s + end for s in stems for end in (".json", ".mask.png", ".overlay.png")
    }
    pixels, scene = read_image(photos / "a.png"), read_scene(results / "a.json")
    direct = parser.interpret(pixels, parser.look(pixels), parser.read(["A cat <b>&</b> a café."]))
    assert scene_to_json(scene) == scene_to_json(direct)
    mask = Image.open(results / "a.mask.png")
    assert mask.mode == "P"
    np.testing.assert_array_equal(mask, direct.mask)


def test_a_rerun_redoes_just_what_changed(parser, photos, results):
    assert redone(run(parser, [photos], results)) == []
    (photos / "b.txt").write_text("A dog.")
    assert redone(run(parser, [photos], results)) == ["b.JPG"]
    shutil.copy(photos / "sub é/c d.png", photos / "a.png")
    assert redone(run(parser, [photos], results)) == ["a.png"]
    parser.fingerprint = "retrained"
    assert len(redone(run(parser, [photos], results))) == 3
    whole = contents(results)
    for damaged in ("a.json", "a.mask.png", "a.overlay.png"):
        for damage in (lambda path: os.truncate(path, 50), Path.unlink):
            damage(results / damaged)
            assert redone(run(parser, [photos], results)) == ["a.png"]
            assert contents(results) == whole


def test_answers_stay_with_their_photo_even_if_a_rerun_breaks_off(parser, photos, results, monkeypatch):
    content = json.loads((results / "a.json").read_bytes())
    content["answers"] = [{"kind": "count", "label": "cat", "value": 2, "region": None}]
    (results / "a.json").write_text(json.dumps(content))
    parser.fingerprint, move = "retrained", Path.replace

    def break_off(path, target):
        if target.name == "a.mask.png":
            raise KeyboardInterrupt
        return move(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", break_off)
        with pytest.raises(KeyboardInterrupt):
            run(parser, [photos], results)
    assert results / "a.json" not in dict(find_results(results))
    run(parser, [photos], results)
    assert [answer.value for answer in read_scene(results / "a.json").answers] == [2]
    shutil.copy(photos / "sub é/c d.png", photos / "a.png")
    run(parser, [photos], results)
    assert read_scene(results / "a.json").answers == ()


def test_moved_photos_are_not_parsed_again(parser, photos, results):
    moved = photos.rename(photos.with_name("moved"))
    assert redone(run(parser, [moved], results)) == []
    assert json.loads((results / "a.json").read_bytes())["source"]["path"] == str(moved / "a.png")


def test_bad_photos_are_reported_and_the_rest_are_parsed(parser, photos, tmp_path):
    (photos / "0.jpg").write_text("not a photo")
    (photos / "a.txt").write_text("long " * 2000)
    (photos / "b.txt").write_bytes(b"\0\0\0")
    shutil.copy(photos / "a.png", photos / f"{'n' * 250}.png")
    jobs = plan_jobs([photos, tmp_path / "gone.jpg"], tmp_path / "out")
    errors = [outcome.error for outcome in run_jobs(parser, jobs, workers=2)]
    assert errors == [
        f"{photos}/0.jpg: not an image in a known format",
        f"{photos}/a.png: a caption is too long",
        f"{photos}/b.txt: not a text file; save it as UTF-8 text or CSV",
        f"{tmp_path}/out/{'n' * 250}.overlay.png: File name too long",
        None,
        f"{tmp_path}/gone.jpg: No such file or directory",
    ]
    assert len(contents(tmp_path / "out")) == 3


def test_where_captions_come_from(photos, tmp_path, caplog):
    def captions(**options):
        return [job.captions for job in plan_jobs([photos], tmp_path / "out", **options)][1:]

    assert captions() == [("A horse by a motorbike.",), ()]
    assert "photos with no caption: 1 (sub é/c d.png)" in caplog.text
    (photos / "metadata.csv").write_text("file_name,text\nb.JPG,Listed.\n")
    assert captions() == [("Listed.",), ()]
    assert captions(find_captions=False) == [(), ()]
    assert captions(captions=["All."]) == [("All.",), ("All.",)]
    (tmp_path / "c.tsv").write_text("file_name\tcaption\nc d.png\tNamed.\nz.png\tStray.\n")
    assert captions(captions_file=tmp_path / "c.tsv") == [("A horse by a motorbike.",), ("Named.",)]
    assert "captions that match no photo: 1 (z.png)" in caplog.text


def test_no_two_photos_share_a_result(parser, tmp_path):
    names = ["x/1.png", "y/1.png", "x/2.png", "x/2.bmp", "x/2.png.png", "x/A.png", "x/a.png", "x/3.png"]
    for shade, name in enumerate([*names, "z/3.png"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("L", (4, 4), shade).save(tmp_path / name)
    inputs, out = [tmp_path / "x", tmp_path / "y", tmp_path / "x/3.png"], tmp_path / "out"
    stems = [job.stem for job in plan_jobs(inputs, out)]
    assert len({str(stem).lower() for stem in stems}) == len(stems) == len(names)
    run(parser, inputs, out)
    first = contents(out)
    run(parser, [tmp_path / "z"], out)
    assert first.items() < contents(out).items()
    assert [job.stem for job in plan_jobs([*inputs, tmp_path / "z"], out)] == [*stems, out / "3.png"]
    assert redone(run(parser, [*inputs, tmp_path / "z"], out)) == []


def test_parsing_into_the_photos_own_folder_overwrites_nothing(parser, photos):
    (photos / "a.json").write_text('{"shapes": []}')
    shutil.copy(photos / "a.png", photos / "b.mask.png")
    before = contents(photos)
    assert len(run(parser, [photos], photos)) == 3
    assert before.items() < contents(photos).items()
    assert run(parser, [photos], photos) == dict.fromkeys(("a.png", "b.JPG", "c d.png"), "skipped")


def test_photos_are_parsed_side_by_side(parser, photos, tmp_path):
    look, meeting, calls = parser.look, threading.Barrier(2, timeout=20), []

    def look_together(pixels):
        calls.append(None)
        if len(calls) > 1:  # The first goes alone.
            meeting.wait()
        return look(pixels)

    parser.look = look_together
    assert set(run(parser, [photos], tmp_path / "out").values()) == {"parsed"}


@pytest.mark.parametrize("room", [100, 3000])
def test_a_full_disk_stops_the_run_and_keeps_the_old_results(parser, photos, results, tmp_path, room):
    old, limits = contents(results), resource.getrlimit(resource.RLIMIT_FSIZE)
    parser.fingerprint = "retrained"
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))  # Writes are cut short, as on a full disk.
    try:
        with pytest.raises(OSError, match=r"results/a\.") as caught:
            run(parser, [photos], results)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG
    assert contents(results) == old
    run(parser, [photos], results)
    run(parser, [photos], tmp_path / "unbroken")
    assert contents(results) == contents(tmp_path / "unbroken")


# Each line of input starts a run in a fresh fork, which saves importing for every kill. With a number, the
# run kills itself just before that many of its changes to the file system.
RUNNER = """
import itertools, os, signal, sys
from stand_in import ColourParser
from sceneparse.data.jobs import plan_jobs
from sceneparse.holistic.runs import run_jobs

for line in sys.stdin:
    if not (child := os.fork()):
        changes = itertools.count(1)
        def watch(event, arguments):
            changing = event in ("os.rename", "os.remove") or (event == "open" and ".part" in str(arguments))
            if changing and next(changes) == int(line):
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(watch)
        print(os.getpid(), flush=True)
        parser = ColourParser()
        parser.fingerprint = "retrained"
        list(run_jobs(parser, plan_jobs([sys.argv[1]], sys.argv[2]), workers=2))
        sys.stdin.readline() if int(line) == 0 else os._exit(0)
    print(os.waitpid(child, 0)[1], flush=True)
"""


def test_a_run_killed_at_any_point_resumes_to_the_same_results(parser, photos, results, tmp_path):
    stale, parser.fingerprint = contents(results), "retrained"
    (photos / "b.txt").write_text("A dog.")
    Image.open(photos / "a.png").rotate(180).save(photos / "a.png")
    run(parser, [photos], tmp_path / "unbroken")
    unbroken, chance = contents(tmp_path / "unbroken"), random.Random(0)
    paths = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    with subprocess.Popen(
        [sys.executable, "-c", RUNNER, photos, results],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, "PYTHONPATH": paths},
    ) as runner:
        for point in [*range(1, 9), *chance.sample(range(9, 30), 3), 0, 0, 0]:
            for name, content in stale.items():
                (results / name).write_bytes(content)
            print(point, file=runner.stdin, flush=True)
            child = int(runner.stdout.readline())
            if not point:
                time.sleep(chance.uniform(0, 0.1))
                os.kill(child, signal.SIGKILL)
            assert int(runner.stdout.readline()) == signal.SIGKILL
            left = contents(results)
            for path, _ in find_results(results):
                own = [
                    name for name in stale if name.startswith(f"{path.relative_to(results).with_suffix('')}.")
                ]
                assert any(all(left[name] == version[name] for name in own) for version in (stale, unbroken))
            run(parser, [photos], results)
            assert contents(results) == unbroken
