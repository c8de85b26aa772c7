"""Training from end to end, on drawn photos of two new classes, through a very small backbone input."""

import json
from dataclasses import replace

import numpy as np
import pytest

import sceneparse as sp
from sceneparse.cli import main
from sceneparse.data.datasets import captions_only, read_dataset
from sceneparse.holistic.painting import prior_weights
from sceneparse.holistic.sight import NetworkSettings
from sceneparse.holistic.training import run
from sceneparse.holistic.training.pseudo_labels import omission_rates
from sceneparse.report import conditions
from sceneparse.report.evaluation import evaluate
from sceneparse.report.evaluation_tables import figures
from sceneparse.scene.description import Description, Mention

FRUIT = sp.Vocabulary(["lemon", "plum"])
OPTIONS = run.TrainingOptions(NetworkSettings(backbone_size=140, detector=None), rounds=1)


@pytest.fixture(scope="module")
def folders(tmp_path_factory, draw_fruit):
    """30 captioned photos of which 6 have masks, and 6 others that all have."""
    root = tmp_path_factory.mktemp("fruit")
    with pytest.MonkeyPatch.context() as patch:
        # Every other test shares the user's cache, which holds the English model.
        patch.setattr("sceneparse.data.cache.cache_folder", lambda: root / "cache")
        yield draw_fruit(root / "train", 30, masks=6), draw_fruit(root / "test", 6, masks=6, seed=1)


def mean_iou(model, folder):
    result = evaluate(sp.Parser(model), read_dataset(folder, FRUIT), conditions.HEADLINE)
    return figures(result)[conditions.CAPTIONS]["mean_iou"]


def test_a_few_masks_and_captions_teach_new_classes_and_an_interrupted_run_resumes(
    folders, tmp_path, monkeypatch
):
    samples = read_dataset(folders[0], FRUIT)
    whole = run.train(samples, FRUIT, tmp_path / "whole", OPTIONS)
    assert mean_iou(whole, folders[1]) > 0.75
    assert whole.report["held_back_masks"] == 6
    unmasked = {sample.image.name for sample in samples if not sample.has_mask}
    assert set() < {entry["photo"] for entry in whole.report["label_next"]} <= unmasked

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(run, "summarise", interrupt)
        with pytest.raises(KeyboardInterrupt):
            run.train(samples, FRUIT, tmp_path / "resumed", OPTIONS)
    assert not (tmp_path / "resumed").exists()
    monkeypatch.setattr("sceneparse.holistic.training.heads.Patches", interrupt)
    monkeypatch.setattr("sceneparse.vision.backbone.Backbone.__call__", interrupt)
    run.train(samples, FRUIT, tmp_path / "resumed", OPTIONS)
    assert sp.Parser.load(tmp_path / "resumed").fingerprint == sp.Parser.load(tmp_path / "whole").fingerprint


def test_weights_are_learned_from_a_fair_sample_and_not_from_a_chosen_few(folders, tmp_path, monkeypatch):
    monkeypatch.setattr("sceneparse.holistic.training.cases._FEWEST", 6)
    samples, priors = read_dataset(folders[0], FRUIT), prior_weights(len(FRUIT))
    for count, learned in ((30, False), (10, True)):
        model = run.train(samples[:count], FRUIT, tmp_path / str(count), OPTIONS)
        assert any((model.weights[name] != priors[name]).any() for name in priors) == learned
        assert mean_iou(model, folders[1]) > 0.75


def test_captions_only_ignores_labels_of_other_classes(folders, tmp_path, capsys):
    (tmp_path / "plums.txt").write_text("plum\n")
    train = f"train --captions-only {folders[0]} --classes {tmp_path}/plums.txt --out {tmp_path}/m"
    assert main([*train.split(), "--detector", "none", "--backbone-size", "140", "--rounds", "0"]) == 0
    assert "30 photos: 0 with masks" in capsys.readouterr().out


def test_captions_alone_find_the_classes(folders, tmp_path):
    samples = captions_only(read_dataset(folders[0], FRUIT))
    model = run.train(samples, FRUIT, tmp_path / "model", OPTIONS)
    assert model.report["held_back_mean_iou"] is None
    assert mean_iou(model, folders[1]) > 0.5


def test_boxes_teach_a_class_head_too(folders, tmp_path):
    def without_mask(sample):
        truth = sample.truth()
        return replace(sample, has_mask=False, truth=lambda: replace(truth, mask=None), captions=())

    samples = [sample for folder in folders for sample in read_dataset(folder, FRUIT) if sample.has_mask]
    model = run.train(samples[:2] + list(map(without_mask, samples[2:6])), FRUIT, tmp_path / "model", OPTIONS)
    assert mean_iou(model, folders[1]) > 0.6


def test_omission_is_the_share_of_a_class_s_area_that_captions_leave_out():
    def photo(mentioned):
        mentions = tuple(Mention("lemon", caption, 0, 0, "") for caption in range(5 * mentioned))
        return Description(("",) * 5, mentions), np.array([0.5, 0.5, 0])

    rates = omission_rates([photo(True)] * 300 + [photo(False)] * 100, FRUIT)
    assert rates[1:] == pytest.approx([0.25, 0.1], abs=0.01)


def test_the_commands_train_and_evaluate(folders, tmp_path, capsys):
    (tmp_path / "classes.txt").write_text("lemon\nplum\nkumquat\n")
    train = f"train --data {folders[0]} --classes {tmp_path}/classes.txt --out {tmp_path}/m --detector none"
    assert main([*train.split(), "--backbone-size", "140", "--rounds", "0"]) == 0
    assert "No mask, box or caption shows: kumquat" in capsys.readouterr().out
    assert (
        main(f"evaluate --data {folders[1]} --model {tmp_path}/m --json {tmp_path}/scores.json".split()) == 0
    )
    printed, scores = capsys.readouterr().out, json.loads((tmp_path / "scores.json").read_text())
    assert all(f"Table {number}" in printed for number in (1, 2, 3, 4))
    assert set(scores) == set(conditions.ALL)
    assert scores["+ segments from text"] == scores["with captions"] == scores["sentences: 5"]
    assert scores["sentences: 0"] == scores["no captions"]
    assert set(scores["no captions"]["class_iou"]) == {"background", "lemon", "plum"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train --data {data} --classes {tmp}/plums.txt --out {tmp}/m", "lemon"),
        ("train --data {tmp}/nowhere --classes voc20 --out {tmp}/m", "nowhere"),
        ("train --data {data} --classes nothing --out {tmp}/m", "nothing"),
        ("train --data {data} --classes voc20 --out {data}", "never overwritten"),
        ("train --data {data}/captions.csv --classes voc20 --out {tmp}/m", "nothing to learn from"),
        ("evaluate --data {data} --model {tmp}/nowhere", "neither a model folder"),
        ("ask {tmp}/missing.jpg --out {tmp}/m", "missing.jpg"),
    ],
)
def test_bad_input_gets_one_line(folders, tmp_path, capsys, command, message):
    (tmp_path / "plums.txt").write_text("plum\n")
    assert main(command.format(data=folders[0], tmp=tmp_path).split()) == 1
    (line,) = [line for line in capsys.readouterr().err.splitlines() if line.startswith("sceneparse: error")]
    assert message in line
    assert not (tmp_path / "m").exists()
