import json

from PIL import Image

from sceneparse.cli import main


def test_the_demo_finds_the_cat_and_says_where_the_picture_is(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path)]) == 0
    with Image.open(capsys.readouterr().out.split("Picture: ")[1].strip()) as picture:
        assert picture.width >= 640
    assert json.loads((tmp_path / "chelsea.json").read_text())["counts"] == {"cat": 1}
