import io
import json

from PIL import Image
from skimage import data

from sceneparse.cli import main


def test_a_correction_is_saved_and_survives_parse_without_touching_other_files(tmp_path, monkeypatch, capsys):
    Image.fromarray(data.chelsea()).save(tmp_path / "cat.jpg")
    (tmp_path / "cat.json").write_text('{"shapes": []}')
    settings = f"{tmp_path}/cat.jpg --out {tmp_path} --backbone-size 112 --detector-size 128".split()
    monkeypatch.setattr("sys.stdin", io.StringIO("perhaps\nThere is no cat.\nq\n"))
    assert main(["ask", *settings]) == 0
    printed = capsys.readouterr()
    assert "1 cat" in printed.out
    assert "names none of the model's classes" in printed.err
    assert main(["parse", *settings]) == 0
    assert json.loads((tmp_path / "cat.jpg.json").read_text())["presence"]["cat"] == 0
    assert (tmp_path / "cat.json").read_text() == '{"shapes": []}'


def test_answers_outlast_a_second_ask_and_a_parse_with_other_settings(tmp_path, monkeypatch):
    Image.fromarray(data.chelsea()).save(tmp_path / "cat.jpg")
    settings = f"{tmp_path}/cat.jpg --out {tmp_path}/out --backbone-size 112 --detector-size 128".split()
    for replies in ("There is no cat.\nq\n", "There is a dog.\nq\n"):
        monkeypatch.setattr("sys.stdin", io.StringIO(replies))
        assert main(["ask", *settings]) == 0
    assert main(["parse", *settings, "--caption", "A cat.", "--force"]) == 0
    result = json.loads((tmp_path / "out/cat.json").read_text())
    assert (result["captions"], result["presence"]["cat"], result["presence"]["dog"]) == (["A cat."], 0, 1)
