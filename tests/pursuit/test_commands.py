"""`train-pursuit` and `pursue`, on drawn photos of two made-up categories and a small random backbone."""

import io
import json

import numpy as np
import pytest
import timm
import torch
from PIL import Image, ImageDraw
from safetensors.torch import save_file

from sceneparse.cli import main
from sceneparse.pursuit.world import World
from sceneparse.scene.objects import box_iou

COLOURS = {"tomato": "red", "plum": "blue"}


def photo(random, has_table=True):
    picture, boxes = Image.new("RGB", (160, 128), "black"), []
    if has_table:
        boxes.append(("dining table", [8, int(random.integers(10, 30)), 152, 124]))
        for (name, left), y in zip(
            zip(random.permutation(list(COLOURS)), (14, 86), strict=True),
            random.integers(36, 84, 2).tolist(),
            strict=True,
        ):
            x = left + int(random.integers(28))
            boxes.append((name, [x, y, x + 32, y + 32]))
    for name, box in boxes:
        ImageDraw.Draw(picture).rectangle(box, COLOURS.get(name, "wheat"))
    return picture, boxes


def world_file(path, **changes):
    content = World.load().to_json() | {
        "categories": [{"name": name, "diameter": 0.12, "height": 0.08} for name in COLOURS],
        "rules": [{"parent": "table", "child": name, "rate": 2} for name in COLOURS],
        "tables": [{"length": 0.6, "width": 0.6, "share": 1}],
    }
    path.write_text(json.dumps(content | changes))
    return str(path)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds a trained `model`, and `new.png` and `empty.png`, which it has not seen."""
    folder, random = tmp_path_factory.mktemp("pursuit"), np.random.default_rng(0)
    names, images, notes = ["dining table", *COLOURS], [], []
    for index in range(14):
        picture, boxes = photo(random, index < 12)
        picture.save(folder / f"{index}.png")
        images.append({"id": index, "file_name": f"{index}.png", "width": 160, "height": 128})
        for name, (x0, y0, x1, y1) in boxes:
            notes.append(
                {"image_id": index, "category_id": names.index(name), "bbox": [x0, y0, x1 - x0, y1 - y0]}
            )
    categories = [{"id": index, "name": name} for index, name in enumerate(names)]
    (folder / "instances.json").write_text(
        json.dumps({"images": images, "annotations": notes, "categories": categories})
    )
    picture, boxes = photo(random)
    picture.save(folder / "new.png")
    (folder / "truth.json").write_text(json.dumps(dict(boxes[1:])))
    photo(random, False)[0].save(folder / "empty.png")

    (backbone := folder / "backbone").mkdir()
    torch.manual_seed(0)
    save_file(timm.create_model("test_resnet").state_dict(), backbone / "model.safetensors")
    (backbone / "config.json").write_text('{"architecture": "test_resnet"}')
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCENEPARSE_CACHE", str(folder / "cache"))
        data = ["--data", str(folder / "instances.json"), "--world", world_file(folder / "world.json")]
        options = ["--backbone", str(backbone), "--backbone-size", "160", "--epochs", "8", "--folds", "2"]
        assert main(["train-pursuit", *data, *options, "--out", str(folder / "model")]) == 0
    return folder


def pursue(folder, out, *words):
    return main(["pursue", "--model", str(folder / "model"), "--out", str(out), *map(str, words)])


def test_a_trained_model_finds_its_own_categories_and_draws_them(folder, tmp_path):
    assert pursue(folder, tmp_path, folder / "new.png", "--queries", 40, "--batch", 2) == 0
    result = json.loads((tmp_path / "new.json").read_text())
    assert 0 < len(result["queries"]) <= 40
    for name, box in json.loads((folder / "truth.json").read_text()).items():
        best = next(item for item in result["objects"] if item["label"] == name)
        assert best["score"] > 0.5
        assert box_iou(np.array([best["box"]]), np.array([box])) > 0.4
    assert Image.open(tmp_path / "new.questions.gif").n_frames > 1
    assert all((tmp_path / f"new.{name}.png").is_file() for name in ("detections", "table", "entropy"))


def test_no_table_is_said_and_a_bad_photo_does_not_stop_the_rest(folder, tmp_path, capsys):
    (tmp_path / "bad.jpg").write_text("no")
    assert pursue(folder, tmp_path, tmp_path / "bad.jpg", folder / "empty.png") == 1
    result, said = json.loads((tmp_path / "empty.json").read_text()), capsys.readouterr()
    assert (result["table"], result["objects"]) == (None, [])
    assert "no table found" in said.out
    assert "bad.jpg" in said.err


def test_a_person_answers_until_they_quit(folder, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("cat\nTomatoes plum\n\nq\n"))
    assert pursue(folder, tmp_path, folder / "new.png", "--ask-me") == 0
    queries = json.loads((tmp_path / "new.json").read_text())["queries"]
    assert [query["answer"] for query in queries] == [{"tomato": 1, "plum": 1}, {"tomato": 0, "plum": 0}]
    assert "'cat' is not one of" in capsys.readouterr().out


def test_someone_elses_file_is_never_replaced(folder, tmp_path, capsys):
    (tmp_path / "new.json").write_text('{"shapes": []}')
    assert pursue(folder, tmp_path, folder / "new.png") == 1
    assert (tmp_path / "new.json").read_text() == '{"shapes": []}'
    assert pursue(folder, tmp_path, folder / "1.png", tmp_path / "1.png") == 1
    assert "would both write" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"tables": [{"length": 1, "width": 0.6, "share": 1}]}, "multiples of 0.15"),
        ({"rules": [{"parent": "table", "child": "fig", "rate": 1}]}, "unknown category"),
        ({"core": 0}, "core must be"),
        ({"camera": {}}, "'along' is missing"),
    ],
)
def test_a_bad_world_is_named_with_its_cause(tmp_path, changes, cause):
    with pytest.raises(ValueError, match=f"world.json: .*{cause}"):
        World.load(world_file(tmp_path / "world.json", **changes))
