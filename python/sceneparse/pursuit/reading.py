"""From the posterior's draws to objects with probabilities, and one table to show them on."""

from collections.abc import Callable

import numpy as np

from sceneparse._core import pursuit as _core
from sceneparse.pursuit.answers import Trust
from sceneparse.pursuit.field import CELL
from sceneparse.pursuit.prior import Draws, Frame
from sceneparse.pursuit.result import Table
from sceneparse.pursuit.world import CAMERA_PARAMETERS, World
from sceneparse.scene.objects import Floats, Integers, Objects, box_iou

Refiner = Callable[[Floats, Integers], Floats]
"""From (n, 4) rough boxes in the unit square and their (n,) categories to better boxes."""

_GROUPING_OVERLAP = 0.3
_SAME_OBJECT = 0.6
_LEAST_SHARE = 0.01
_VIEWS_TRIED = 48
_SIZING = [CAMERA_PARAMETERS.index(name) for name in ("elevation", "log_span")]


def candidates(draws: Draws, refine: Refiner | None) -> tuple[Floats, Integers, Floats]:
    """Boxes, categories, and the share of the draws that hold each, likeliest first."""
    owners, categories, boxes = (
        draws.owners[draws.seen],
        draws.categories[draws.seen],
        draws.boxes[draws.seen],
    )
    groups = _core.group_sightings(owners, categories, boxes, _GROUPING_OVERLAP)
    sizes = np.bincount(groups + 1, minlength=1)[1:]
    kept = np.argsort(-sizes, kind="stable")[: (sizes >= _LEAST_SHARE * len(draws.tables)).sum()]
    members = [np.flatnonzero(groups == group) for group in kept]
    found = np.array([boxes[rows].mean(0) for rows in members]).reshape(-1, 4)
    kinds = np.array([categories[rows[0]] for rows in members], dtype=np.intp)
    if refine is not None:
        found = refine(found, kinds)

    # Candidates that come to the same box are one object, present in any draw that held either.
    same = (box_iou(found, found) > _SAME_OBJECT) & (kinds[:, None] == kinds)
    held = np.zeros((len(found), len(draws.tables)), dtype=np.bool_)
    for index, rows in enumerate(members):
        first = np.flatnonzero(same[index, :index] & held[:index].any(1))
        held[first[0] if len(first) else index, owners[rows]] = True
    counts = held.sum(1)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return found[order], kinds[order], (counts[order] + 0.5) / (len(draws.tables) + 1)


def _homography(view: _core.View, height: float) -> Floats:
    return np.reshape(view.homography(height), (3, 3))


def _places(world: World, view: _core.View, boxes: Floats, categories: Integers) -> Floats:
    """(n, 2) where objects with these boxes stand. A ray that never meets the table ends far beyond it."""
    inverses = np.linalg.inv([_homography(view, category.height / 2) for category in world.categories])
    centres = np.column_stack([(boxes[:, :2] + boxes[:, 2:]) / 2, np.ones(len(boxes))])
    points = np.einsum("nij,nj->ni", inverses[categories], centres)
    return np.asarray(points[:, :2] / np.maximum(points[:, 2:], 1e-3))


def _view(world: World, draws: Draws, draw: int, frame: Frame) -> tuple[_core.View, tuple[float, float]]:
    size = world.tables[draws.tables[draw]][:2]
    return _core.View(draws.cameras[draw].tolist(), size, frame), size


def _heat(world: World, draws: Draws, draw: int, frame: Frame) -> dict[str, Floats]:
    """The seen objects of all the draws, carried through the photo onto the table of one."""
    view, size = _view(world, draws, draw, frame)
    mesh, categories = world.meshes[draws.tables[draw]], draws.categories[draws.seen]
    places = _places(world, view, draws.boxes[draws.seen], categories)
    on_table = (abs(places) < np.divide(size, 2)).all(1)
    counts = np.bincount(mesh.sites(categories[on_table], places[on_table]), minlength=np.prod(mesh.shape))
    y, x = ((np.arange(cells) + 0.5 - cells / 2) * CELL for cells in mesh.shape[1:])
    u, v, depth = np.tensordot(_homography(view, 0), np.broadcast_arrays(x, y[:, None], 1.0), 1)
    shown = (u > 0) & (u < frame[0] * depth) & (v > 0) & (v < frame[1] * depth)
    heat = counts.reshape(mesh.shape) / len(draws.tables)
    return dict(zip(world.names.tolist(), np.where(shown | heat.any(0), heat, np.nan), strict=True))


def read_scene(
    world: World, draws: Draws, frame: Frame, side: int, trust: Trust, refine: Refiner | None
) -> tuple[Table, Objects, Floats]:
    """The table, the objects in pixels of a photo whose longer side is `side`, and their places.

    The draws disagree on which way round the table lies, so their places cannot be averaged. The table shown
    is that of one draw, of middling distance and elevation, on which the likely objects all fit.
    """
    boxes, categories, shares = candidates(draws, refine)
    sizing = draws.cameras[:, _SIZING]
    unusual = ((sizing - np.median(sizing, 0)) ** 2 / (sizing.var(0) + 1e-9)).sum(1)

    def misfit(draw: int) -> float:
        view, size = _view(world, draws, draw, frame)
        off_table = (abs(_places(world, view, boxes, categories)) > np.divide(size, 2)).any(1)
        return float(shares**2 @ off_table + 0.1 * unusual[draw])

    draw = min(range(0, len(draws.tables), max(len(draws.tables) // _VIEWS_TRIED, 1)), key=misfit)
    view, size = _view(world, draws, draw, frame)
    camera = dict(zip(CAMERA_PARAMETERS, draws.cameras[draw].tolist(), strict=True))
    table = Table(
        size, np.diag([side, side, 1]) @ _homography(view, 0), camera, _heat(world, draws, draw, frame)
    )
    places = _places(world, view, boxes, categories).clip(-np.divide(size, 2), np.divide(size, 2))
    return table, Objects(boxes * side, world.names[categories], trust.calibrated(shares)), places
