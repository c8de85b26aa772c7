"""The sampler against exact sums, on tables of two and four cells.

The geometry here is written afresh from the definitions, and the continuous parts (the camera's position, and
each object's place in its cell and its marks) are integrated by quadrature.
"""

import itertools
from functools import cache

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm, qmc

from sceneparse._core import pursuit as core
from sceneparse.graph import diagnose
from sceneparse.pursuit.annocells import WINDOWS
from sceneparse.pursuit.prior import Draws

CELL, CORE, EDGE = 0.2, 0.6, 0.45
TABLES = [(1, 2), (2, 2)]  # rows, columns
TABLE_PRIOR = np.log([0.6, 0.4])
SHAPES = [(0.12, 0.03, 0.3, 0.15), (0.07, 0.1, 0.25, 0.25)]
FRAME = (1.0, 0.75, 0.5, 0.375)
ALONG, ACROSS = (0, 1e3, -0.1, 0.45), (0, 1e3, -0.3, 0.3)
YAW, ELEVATION = 0.5, 0.8
SPAN = (-0.6, 0.4, -1.1, -0.2)
SPAN_BINS = np.linspace(*SPAN[2:], 5)
ASKED = [0, 7, 9, 12]
WEIGHTS = np.array([-0.6, -1.1, -0.3, 0.5, -0.4, 0.6, -0.7])
COUNTS = [[-0.8, 0.0], [0.0, 0.2, -0.5]]
RANDOM = np.random.default_rng(1)
ANSWERS = RANDOM.normal(0, 0.8, (len(ASKED), 8))
TABLE_ODDS = RANDOM.normal(0.002, 0.02, (29, 29))


def field(rows, columns):
    """A block is a category's column, and a region is a whole category."""
    category, _, column = np.indices((2, rows, columns)).reshape(3, -1)
    pairs = [[-1, 6, 5, -1], [6, -1, -1, 5], [5, -1, -1, 6], [-1, 5, 6, -1]]
    indices = [2 * category + column, [0, 0, 1, 1], category + (column == 1), [3] * 4, [4, 4], pairs]
    return core.Field((2, rows, columns), CELL, indices, WEIGHTS)


def energy(z):
    blocks = z.any(1)
    own = (z * WEIGHTS[[[0, 1], [1, 2]]][:, None]).sum()
    pairs = WEIGHTS[5] * blocks.all(0).sum() + WEIGHTS[6] * blocks.all(1).sum()
    return own + WEIGHTS[3] * blocks.sum() + WEIGHTS[4] * blocks.any(1).sum() + pairs


def scenes(rows, columns):
    return np.array(list(itertools.product([0, 1], repeat=2 * rows * columns))).reshape(-1, 2, rows, columns)


def camera(target, log_span):
    """The rotation and position of a camera of focal length 1 that looks at a point of the table."""
    forward = np.array(
        [-np.sin(YAW) * np.cos(ELEVATION), np.cos(YAW) * np.cos(ELEVATION), -np.sin(ELEVATION)]
    )
    right = np.array([np.cos(YAW), np.sin(YAW), 0])
    return np.array([right, np.cross(forward, right), forward]), [*target, 0] - np.exp(log_span) * forward


def project(points, rotation, position):
    seen = (points - position) @ rotation.T
    return seen[:, :2] / seen[:, 2:] + FRAME[2:]


def looks(category, corner, view, uniforms):
    """For objects all over one cell: whether each is seen, which asked windows show it, and its size."""
    diameter, height, *deviations = SHAPES[category]
    points = np.column_stack([corner + CELL * uniforms[:, :2], np.full(len(uniforms), height / 2)])
    centres = project(points, *view)
    dx, dy, dz = ((project(points + step, *view) - centres) / 1e-6 for step in 1e-6 * np.eye(3))
    size, aspect = (norm.ppf(uniforms[:, 2:]) * deviations).T
    half = (diameter * np.hypot(dx, dy) + height * abs(dz)) / 2 * np.exp([size + aspect, size - aspect]).T
    low, high = np.maximum(centres - half, 0), np.minimum(centres + half, FRAME[:2])
    seen = ((centres >= 0) & (centres < FRAME[:2])).all(1)
    trim = (high - low) * (1 - CORE) / 2
    shown = ((low + trim)[:, None] >= WINDOWS[ASKED, :2]) & ((high - trim)[:, None] <= WINDOWS[ASKED, 2:])
    return seen, shown.all(2) & seen[:, None], (high - low).max(1)


def table_log_likelihood(view, half_size):
    v, u = (np.indices((29, 29)).reshape(2, -1) + 2) / 32
    rays = np.column_stack([u - FRAME[2], v - FRAME[3], np.ones_like(u)]) @ view[0]
    hits = view[1] - rays * view[1][2] / rays[:, 2:]
    return TABLE_ODDS.ravel()[(abs(hits[:, :2]) < half_size).all(1)].sum()


def mean_likelihoods(z, view, rows, columns, seed):
    """(scenes,) the likelihood of the answers and counts, averaged over the objects' places and marks."""
    sites = list(np.ndindex(2, rows, columns))
    uniforms = qmc.Sobol(4 * len(sites), seed=seed).random(64).reshape(-1, len(sites), 4)
    corners = [(np.array([x - columns / 2, y - rows / 2])) * CELL for _, y, x in sites]
    each = [looks(c, corners[k], view, uniforms[:, k]) for k, (c, _, _) in enumerate(sites)]
    seen, shown, sizes = (np.array(part, dtype=float) for part in zip(*each, strict=True))
    on = [z.reshape(len(z), -1) * (np.array(sites)[:, 0] == c) for c in range(2)]
    counts = [np.tensordot(part, shown, 1) for part in on]
    summed = np.tensordot(on[0] + on[1], shown * sizes[..., None], 1)
    large = summed > EDGE * (WINDOWS[ASKED, 2] - WINDOWS[ASKED, 0]) * (counts[0] + counts[1])
    total = ANSWERS[np.arange(len(ASKED)), 2 * (counts[0] > 0) + 4 * (counts[1] > 0) + large].sum(2)
    for row, part in zip(COUNTS, on, strict=True):
        total += np.take(row, (part @ seen).astype(int), mode="clip")
    return np.exp(total).mean(1)


@cache
def exact():
    """The log normalisers, and P(T), P(T, span bin) and P(T, site is on) in one vector."""
    low, high = np.array([ALONG, ACROSS, SPAN]).T[2:]
    cameras = qmc.scale(qmc.Sobol(3, seed=0).random(256), low, high)
    cameras = cameras[cameras[:, 2].argsort()]
    normalisers, masses = [], []
    for (rows, columns), log_prior in zip(TABLES, TABLE_PRIOR, strict=True):
        z = scenes(rows, columns)
        energies = np.array([energy(scene) for scene in z])
        normalisers.append(logsumexp(energies))
        joint = []
        size = np.array([columns, rows]) * CELL
        for seed, point in enumerate(cameras):
            view = camera(point[:2] * size, point[2])
            fit = table_log_likelihood(view, size / 2) - ((point[2] - SPAN[0]) / SPAN[1]) ** 2 / 2
            joint.append(
                np.exp(log_prior + fit + energies - normalisers[-1])
                * mean_likelihoods(z, view, rows, columns, seed)
            )
        joint = np.array(joint)
        masses.append(np.r_[joint.sum(), joint.reshape(4, -1).sum(1), joint.sum(0) @ z.reshape(len(z), -1)])
    return normalisers, np.concatenate(masses) / sum(mass[0] for mass in masses)


def posterior(plain=False, threads=0):
    fixed = [(value, 1, value, value) for value in (YAW, ELEVATION, 0, 0)]
    tables = [(field(*shape), *logs) for shape, *logs in zip(TABLES, TABLE_PRIOR, exact()[0], strict=True)]
    annobits = core.Annobits(2, CORE, [EDGE])
    sampler = core.Posterior(
        tables,
        [ALONG, ACROSS, *fixed, SPAN],
        SHAPES,
        annobits,
        FRAME,
        TABLE_ODDS,
        COUNTS,
        4,
        3,
        threads,
        plain,
    )
    sampler.set_answers(ASKED, ANSWERS)
    return sampler


@pytest.mark.parametrize("plain", [False, True])
def test_marginals_of_cells_cameras_and_table_sizes_are_exact(plain):
    sampler = posterior(plain)
    sampler.sample(100, 10000, 2)
    draws, events = Draws.of(sampler), []
    for index, (rows, columns) in enumerate(TABLES):
        here = draws.tables == index
        on, own = np.zeros((len(here), 2, rows, columns), dtype=bool), here[draws.owners]
        x, y = (draws.places[own] / CELL + [columns / 2, rows / 2]).astype(int).T
        on[draws.owners[own], draws.categories[own], y, x] = True
        bins = np.digitize(draws.cameras[:, -1], SPAN_BINS)[:, None] == [1, 2, 3, 4]
        events += [here[:, None], here[:, None] & bins, on.reshape(len(here), -1)]
    events = np.hstack(events).astype(float)
    errors = np.sqrt(events.var(0) / diagnose(events.reshape(4, 10000, -1)).effective_sample_size)
    assert errors.max() < 0.008
    np.testing.assert_array_less(abs(events.mean(0) - exact()[1]), 3.5 * errors + 0.002)


def test_a_seed_gives_the_same_draws_at_any_thread_count():
    one, three = posterior(threads=1), posterior(threads=3)
    for sampler in (one, three):
        sampler.sample(5, 20, 1)
    np.testing.assert_array_equal(one.draws()[1], three.draws()[1])
