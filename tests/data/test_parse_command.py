import json
import subprocess
import sys

import pytest

from sceneparse.cli import main


@pytest.fixture
def parse(parser, monkeypatch, tmp_path):
    monkeypatch.setattr("sceneparse.cli.parse.load_parser", lambda args: parser)
    return lambda *words: main(["parse", "--out", str(tmp_path / "out"), *map(str, words)])


def test_one_photo_with_captions(parse, photos, tmp_path):
    assert parse(photos / "b.JPG", "--caption", "A cat.", "--caption", "A dog.") == 0
    assert json.loads((tmp_path / "out/b.json").read_bytes())["captions"] == ["A cat.", "A dog."]


def test_a_bad_photo_is_one_line_and_a_failing_status(parse, photos, capsys):
    (photos / "0.jpg").touch()
    for words, totals in (
        ([], "3 parsed, 0 up to date"),
        ([], "0 parsed, 3 up to date"),
        (["--force"], "3 parsed"),
    ):
        assert parse(photos, *words) == 1
        output = capsys.readouterr()
        assert output.out.startswith(totals)
        assert f"sceneparse: error: {photos}/0.jpg: not an image in a known format\n" in output.err


def test_a_bad_captions_file_stops_the_run_before_it_starts(parse, photos, tmp_path, capsys):
    assert parse(photos, "--captions", photos / "a.txt") == 1
    assert "a.txt: no header row" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("words", [[], ["parse"], ["export"], ["report"]])
def test_help_loads_no_large_library(words):
    command = [sys.executable, "-X", "importtime", "-m", "sceneparse", *words, "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "usage:" in result.stdout
    assert "numpy" not in result.stderr
