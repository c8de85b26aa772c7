import json
import math
import subprocess
import sys

import pytest

from sceneparse.cli import main


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.uai").write_text("MARKOV 2 2 3 2 1 0 2 0 1 2 1 3 6 10 0 0 1 2 7")
    (tmp_path / "e.evid").write_text("1 1 0")
    (tmp_path / "impossible.evid").write_text("2 0 0 1 1")


@pytest.mark.parametrize(
    ("arguments", "answer"),
    [
        ("MAP", [2, 1, 2]),
        ("MAP --evidence e.evid", [2, 0, 0]),
        ("MAR", [2, 2, 0.25, 0.75, 3, 13 / 40, 6 / 40, 21 / 40]),
        ("MAR --evidence e.evid --threads 2", [2, 2, 10 / 13, 3 / 13, 3, 1, 0, 0]),
        ("PR --time-limit 0", [math.log10(40)]),
    ],
)
def test_prints_the_answer(capsys, arguments, answer):
    assert main(["solve", "m.uai", "--task", *arguments.split()]) == 0
    out, errors = capsys.readouterr()
    task, numbers = out.splitlines()
    assert (task, errors) == (arguments.split()[0], "")
    assert list(map(float, numbers.split())) == pytest.approx(answer)


def test_summary(tmp_path):
    assert main(["solve", "m.uai", "--task", "MAP", "--summary", "s.json"]) == 0
    summary = json.loads((tmp_path / "s.json").read_text())
    assert (summary["exact"], summary["stop_reason"]) == (True, "solved")
    assert summary["value"] == summary["bound"] == pytest.approx(math.log(21))
    assert 0 < summary["seconds"] < 10


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.uai", "missing.uai: No such file"),
        ("e.evid", "e.evid: line 1: expected MARKOV or BAYES"),
        (
            "m.uai --evidence impossible.evid",
            "m.uai with impossible.evid: every labelling has zero probability",
        ),
        ("m.uai --summary m.uai", "would overwrite"),
    ],
)
def test_faults_take_one_line(capsys, arguments, cause):
    assert main(["solve", "--task", "MAR", *arguments.split()]) == 1
    out, errors = capsys.readouterr()
    assert (out, errors.count("\n")) == ("", 1)
    assert cause in errors


def test_loads_nothing_heavy():
    code = (
        "import sys; from sceneparse.cli import main; main(['solve', 'm.uai', '--task', 'PR']);"
        "assert not {'torch', 'spacy', 'scipy', 'PIL'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
