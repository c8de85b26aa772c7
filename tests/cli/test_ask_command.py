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


def test_ask_goes_on_from_the_result_of_a_folder_with_its_captions_and_classes(tmp_path, monkeypatch, capsys):
    photo = tmp_path / "photos/2024/06/trip/cat.jpg"
    photo.parent.mkdir(parents=True)
    Image.fromarray(data.chelsea()).save(photo)
    (tmp_path / "photos/captions.csv").write_text("file_name,caption\ncat.jpg,A cat.\n")
    settings = f"--out {tmp_path}/out --backbone-size 112 --detector-size 128".split()
    assert main(["parse", f"{tmp_path}/photos", *settings]) == 0
    (result,) = (tmp_path / "out").rglob("*.json")
    parsed = result.read_bytes()

    monkeypatch.setattr("sys.stdin", io.StringIO("There is a dog.\nq\n"))
    assert main(["ask", str(photo), *settings, "--model", "coco80"]) == 1
    assert "give the --model that made it" in capsys.readouterr().err
    assert result.read_bytes() == parsed

    assert main(["ask", str(photo), *settings]) == 0
    assert list((tmp_path / "out").rglob("*.json")) == [result]
    mended = json.loads(result.read_text())
    assert (mended["captions"], mended["presence"]["dog"]) == (["A cat."], 1)
    assert main(["parse", f"{tmp_path}/photos", *settings]) == 0
    assert "1 up to date" in capsys.readouterr().out
