"""Table scenes with known truth: the generator's layouts, seen by cameras from the prior."""

from typing import NamedTuple

import numpy as np

from sceneparse._core import pursuit as _core
from sceneparse.pursuit.annocells import FINEST
from sceneparse.pursuit.world import World
from sceneparse.scene.objects import Floats, Objects

SHAPE = (480, 640)
_TABLE_SIGNAL = 0.5
"""The mean of TableNet's simulated output on the table, and minus that off it, in units of its noise."""


class SimulatedScene(NamedTuple):
    """A photo of `SHAPE` that was never taken."""

    objects: Objects
    """The objects whose centres are in it, in pixels."""
    table_log_odds: Floats
    """A noisy TableNet's evidence."""


def simulate(world: World, random: np.random.Generator, table: int | None = None) -> SimulatedScene:
    """One scene, on the table size of that index or on one from the prior."""
    if table is None:
        shares = np.array([size.share for size in world.tables])
        table = int(random.choice(len(shares), p=shares / shares.sum()))
    size, frame = world.tables[table][:2], (1, SHAPE[0] / SHAPE[1], *random.uniform([0.25, 0.3], [0.75, 0.6]))
    view = _core.View(_core.sample_camera(world.camera_ranges, int(random.integers(1 << 62))), size, frame)
    if not view.valid():
        return simulate(world, random, table)

    layouts = world.generator.sample(np.array([size]), random)
    boxes, labels = [], []
    for index, place in zip(world.indices(layouts.labels), layouts.places, strict=True):
        category = world.categories[index]
        marks = random.normal(0, [category.size_deviation, category.aspect_deviation])
        if box := view.box(category.shape, [*place, *marks]):
            boxes.append(np.multiply(box, SHAPE[1]))
            labels.append(category.name)

    first, end = np.array(view.table_annobits()).T[..., None]
    on_table = (first <= np.arange(FINEST)) & (np.arange(FINEST) < end)
    outputs = random.normal(np.where(on_table, _TABLE_SIGNAL, -_TABLE_SIGNAL))
    outputs[(np.arange(FINEST) + 2) / 32 >= frame[1]] = 0
    return SimulatedScene(Objects(boxes, labels), 2 * _TABLE_SIGNAL * outputs)
