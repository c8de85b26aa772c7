"""The Gibbs model of one table size: its features, how their weights are tied, and how they are learned."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sceneparse._core import pursuit as _core
from sceneparse.scene.objects import Floats, Integers

CELL = 0.05
BLOCK = 3 * CELL
_LONGEST = 4.5


def _numbered(*keys: Any) -> Integers:
    """Numbers the distinct tuples of some broadcast arrays of small integers, from 0."""
    columns = [key - key.min() for key in np.broadcast_arrays(*keys)]
    codes = np.ravel_multi_index(columns, [column.max() + 1 for column in columns])
    return np.unique(codes.ravel(), return_inverse=True)[1]


def _from_edge(count: int) -> Integers:
    return np.minimum(np.arange(count), np.arange(count)[::-1])


@dataclass(frozen=True)
class Mesh:
    """A table cut into 5 cm cells, 15 cm blocks and 45 cm regions. Regions at the edges may be smaller.

    The features are each cell, block and region holding a category, and each pair of the same or neighbouring
    blocks holding two. Features share a weight if they have the same categories and lie alike relative to the
    edges, so the model keeps all the symmetries of the table.
    """

    categories: int
    size: tuple[float, float]

    def __post_init__(self) -> None:
        if not all(
            0 < side <= _LONGEST and abs(side / BLOCK - round(side / BLOCK)) < 1e-6 for side in self.size
        ):
            raise ValueError(
                f"a table's sides must be multiples of 0.15 m up to {_LONGEST} m, not {self.size}"
            )

    @property
    def shape(self) -> tuple[int, int, int]:
        """Categories, rows and columns of cells."""
        return self.categories, round(self.size[1] / CELL), round(self.size[0] / CELL)

    @cached_property
    def _indices(self) -> list[Integers]:
        _, rows, columns = self.shape
        category = np.arange(self.categories)[:, None, None]
        down, along = np.arange(rows // 3), np.arange(columns // 3)
        regions = [(blocks + len(blocks) % 3) // 3 for blocks in (down, along)]

        def tied(height: int, width: int, reach: int) -> Integers:
            y, x = _from_edge(height).clip(max=reach)[:, None], _from_edge(width).clip(max=reach)
            return _numbered(category, np.minimum(x, y), np.maximum(x, y))

        weights = [
            tied(rows, columns, 5),
            tied(len(down), len(along), 2),
            tied(regions[0][-1] + 1, regions[1][-1] + 1, 1),
        ]
        c, y, x = np.indices((self.categories, len(down), len(along))).reshape(3, -1)
        depth = np.minimum(_from_edge(len(down))[y], _from_edge(len(along))[x]).clip(max=2)
        near = (abs(y[:, None] - y) <= 1) & (abs(x[:, None] - x) <= 1)
        a, b = np.nonzero(np.triu(near, 1))
        pairs = np.full(near.shape, -1)
        if len(a):
            deeper = np.where(c[a] == c[b], abs(depth[b] - depth[a]), depth[b] - depth[a])
            steps = abs(y[a] - y[b]) + abs(x[a] - x[b])
            pairs[a, b] = pairs[b, a] = _numbered(c[a], c[b], steps, deeper)
        starts = np.cumsum([0, *(part.max() + 1 for part in weights)])
        return [
            _numbered(category, np.arange(rows)[:, None] // 3, np.arange(columns) // 3),
            _numbered(category, regions[0][:, None], regions[1]),
            *(part + start for part, start in zip(weights, starts, strict=False)),
            np.where(pairs < 0, -1, pairs + starts[-1]),
        ]

    @property
    def cell_weights(self) -> Integers:
        """(sites,) the weight of each cell's own feature. These weights come first."""
        return self._indices[2]

    @property
    def weights(self) -> int:
        """The number of weights."""
        return max(int(part.max()) for part in self._indices[2:]) + 1

    def field(self, weights: Floats) -> _core.Field:
        """The Gibbs model with these weights."""
        return _core.Field(self.shape, CELL, self._indices, weights)

    def sites(self, categories: Integers, places: Floats) -> Integers:
        """(objects,) the site of each object on the table."""
        column, row = ((places + np.array(self.size) / 2) / CELL).astype(np.intp).T
        return np.asarray(np.ravel_multi_index((categories, row, column), self.shape, mode="clip"))


def statistics(field: _core.Field, scenes: list[list[int]]) -> Floats:
    """(scenes, weights): how many of each weight's features are on."""
    return np.array([field.statistics(scene) for scene in scenes])


def learn_weights(
    mesh: Mesh, scenes: list[list[int]], random: np.random.Generator, steps: int = 80
) -> Floats:
    """Maximum likelihood by stochastic gradient: the scenes' mean statistics less those of persistent chains.

    The likelihood's curvature is the covariance of the statistics, which scales the steps.
    """
    weights = np.zeros(mesh.weights)
    field = mesh.field(weights)
    observed = statistics(field, scenes)
    target, covariance = observed.mean(0), np.cov(observed.T)
    sharing = np.bincount(mesh.cell_weights)
    weights[: len(sharing)] = np.log((target[: len(sharing)] + 1e-3) / sharing)
    chains, path = scenes[:512], []
    moves = 100 + 30 * round(np.mean([len(scene) for scene in scenes]))
    for _ in range(steps):
        field.set_weights(weights)
        chains = field.advance(chains, moves, int(random.integers(1 << 62)))
        drawn = statistics(field, chains)
        curvature = covariance + np.cov(drawn.T) + 4e-3 * np.eye(len(weights))
        step = 0.5 * np.linalg.solve(curvature, target - drawn.mean(0))
        weights = weights + step / max(abs(step).max() / 0.3, 1)
        path.append(weights)
    return np.asarray(np.mean(path[steps // 2 :], axis=0))


def log_normaliser(mesh: Mesh, weights: Floats, random: np.random.Generator, draws: int = 4096) -> float:
    """The log of the sum of exp(energy) over all scenes, by thermodynamic integration from the empty table.

    Multiplying each scene's weight by t to the number N of its objects gives a normaliser Z(t) with Z(0) = 1,
    so log Z(1) is the integral of E_t[N] / t from 0 to 1.
    """
    field = mesh.field(weights)
    is_cell = np.arange(len(weights)) <= mesh.cell_weights.max()
    nodes, shares = np.polynomial.legendre.leggauss(8)
    chains: list[list[int]] = [[] for _ in range(draws)]
    total = 0.0
    for t, share in zip((nodes + 1) / 2, shares / 2, strict=True):
        field.set_weights(weights + np.log(t) * is_cell)
        moves = 200 + 40 * sum(map(len, chains)) // draws
        chains = field.advance(chains, moves, int(random.integers(1 << 62)))
        total += share * sum(map(len, chains)) / draws / t
    return total
