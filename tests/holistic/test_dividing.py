"""Touching objects of a class that no detector knows."""

from dataclasses import replace

import numpy as np
import pytest


@pytest.fixture
def flock(stage):
    """Three sheep side by side, in one blob."""
    stage.put((50, 100, 350, 220), sheep=0.95).found.clear()
    stage.model = replace(stage.model, heads=replace(stage.model.heads, detectable=()))
    return stage


def test_a_stated_number_divides_a_blob_and_its_pixels(flock):
    assert flock.parse("A sheep.").counts == {"sheep": 1}
    scene = flock.parse("Three sheep.")
    boxes = scene.likely_objects.xyxy
    np.testing.assert_allclose(
        boxes[boxes[:, 0].argsort()], [(x, 100, x + 100, 220) for x in (50, 150, 250)], atol=12
    )
    owners = sum(scene.object_mask(row).astype(int) for row in range(3))
    assert owners.max() == 1
    assert owners.sum() > 0.9 * np.count_nonzero(scene.mask)


def test_a_position_word_picks_a_part(flock):
    scene = flock.parse("Two sheep.", "Two sheep, and the sheep on the right is asleep.")
    assert scene.objects[scene.mentions[-1].objects[0][0]].box[0] > 180


def test_a_correction_overrules_the_caption_s_number(flock):
    dialogue = flock.dialogue("Three sheep.")
    assert dialogue.correct("There are two sheep.").counts == {"sheep": 2}
    assert dialogue.correct("There is only one sheep.").counts == {"sheep": 1}


def test_blobs_that_already_make_the_number_stay_whole(flock):
    flock.put((50, 250, 350, 295), sheep=0.95).found.clear()
    widths = np.ptp(flock.parse("Two sheep.").likely_objects.xyxy[:, ::2], axis=1)
    np.testing.assert_allclose(widths, [300, 300], atol=12)
