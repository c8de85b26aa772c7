"""The parser on real photos, through the pretrained networks."""

import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.numpy import save_file
from skimage import data

import sceneparse as sp
from sceneparse.data.models import SHIPPED
from sceneparse.scene.objects import nearest


@pytest.fixture(scope="module")
def parser():
    return sp.Parser.load("voc20", backbone_size=224, detector_size=320)


def test_a_cat_is_found_with_or_without_a_caption(parser):
    for captions in (None, "A cat looks to the side."):
        scene = parser.parse(data.chelsea(), captions)
        assert scene.counts == {"cat": 1}
        assert 0.6 < (scene.mask == 8).mean() < 0.98
    assert scene.mentions[0].objects[0] == (0, pytest.approx(1, abs=0.05))


def test_your_own_scores_and_boxes_take_the_place_of_the_networks(parser):
    scores = np.zeros((600, 902, 21), np.float32)
    scores[:, :451, 12] = scores[:, 451:, 0] = 1
    boxes = sp.Objects([[0, 0, 225, 300], [0, 0, 50, 50]], ["puppy", "unicorn"], [0.99, 0.9])
    own = sp.Parser.load(backbone_size=112, segmenter=lambda _: scores, detector=lambda _: boxes)
    for scene in (parser.parse(data.chelsea(), scores=scores, boxes=boxes), own.parse(data.chelsea())):
        assert scene.counts == {"dog": 1}
        assert (scene.mask[:, :200] == 12).mean() > 0.9
        assert not scene.mask[:, 260:].any()


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (np.ones((4, 4, 3)) / 3, r"\(rows, columns, 21\), got \(4, 4, 3\)"),
        (np.ones((4, 4, 21)), "softmax"),
        (np.full((4, 4, 21), np.nan), "probabilities"),
    ],
)
def test_bad_scores_are_refused(parser, scores, message):
    with pytest.raises(ValueError, match=message):
        parser.parse(data.chelsea(), scores=scores)


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (2500, 3)])
def test_any_shape_of_photo_gets_a_mask_of_its_size(parser, shape):
    assert parser.parse(np.zeros((*shape, 3), np.uint8), ["A dog."]).mask.shape == shape


def test_a_photo_of_100_megapixels_is_parsed_as_its_small_twin(parser, tmp_path):
    Image.fromarray(data.chelsea()).resize((12300, 8200), Image.Resampling.NEAREST).save(tmp_path / "a.jpg")
    scene, small = parser.parse(tmp_path / "a.jpg"), parser.parse(data.chelsea())
    assert (scene.mask.shape, scene.counts) == ((8200, 12300), small.counts)
    assert (nearest(scene.mask, small.mask.shape) == small.mask).mean() > 0.95


def test_a_saved_model_is_the_same_model(parser, tmp_path):
    parser.model.save(tmp_path / "copy")
    assert sp.Parser.load(tmp_path / "copy").fingerprint == parser.fingerprint != sp.Parser.load().fingerprint
    with pytest.raises(ValueError, match="never overwritten"):
        parser.model.save(tmp_path / "copy")


def test_a_version_1_model_opens_and_scores_each_patch_alone(parser, tmp_path):
    settings, arrays = parser.model.contents()
    added = (
        "/reach",
        "/area",
        ": overrule",
        ": unfamiliar",
        ": sliver",
        *(f"segments from text: {name}" for name in ("mentioned", "faint", "silence")),
    )
    old = {name: array for name, array in arrays.items() if not name.endswith(added)}
    save_file(old | {"support/weights": old["support/weights"][:3]}, tmp_path / "weights.safetensors")
    (tmp_path / "model.json").write_text(json.dumps({"format_version": 1, "kind": "holistic", **settings}))
    opened = sp.Parser.load(tmp_path)
    dialogue = opened.dialogue(data.chelsea(), "A cat.")
    assert dialogue.scene.counts == {"cat": 1}
    assert all(np.isfinite(question.worth) for question in dialogue.questions())
    head, features = opened.model.heads.class_head, np.random.default_rng(0).normal(size=(4, 5, 768))
    alone = head(torch.tensor(features).float()).softmax(-1)
    np.testing.assert_allclose(head.scores(features), alone, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "upgrade"),
        ({"kind": "other"}, "holistic model is needed"),
        ({"vocabulary": [{"name": "cat", "synonyms": []}]}, "damaged"),
        (None, "damaged"),
    ],
)
def test_a_bad_model_is_named(tmp_path, change, message):
    folder = shutil.copytree(SHIPPED / "voc20", tmp_path / "model")
    if change:
        (folder / "model.json").write_text(
            json.dumps(json.loads((folder / "model.json").read_text()) | change)
        )
    else:
        (folder / "weights.safetensors").write_bytes((folder / "weights.safetensors").read_bytes()[:999])
    with pytest.raises(ValueError, match=message) as error:
        sp.Parser.load(folder)
    assert str(folder) in str(error.value)
