"""The learned prior P(T) P(W) P(Z | T), and the sampler of its posterior."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sceneparse._core import pursuit as _core
from sceneparse.pursuit.field import Mesh, learn_weights, log_normaliser
from sceneparse.pursuit.world import CAMERA_PARAMETERS, World
from sceneparse.scene.objects import Flags, Floats, Integers

Frame = tuple[float, float, float, float]
"""The photo's width and height in the unit square, and the x and y of a point in it that shows the table."""


class Draws(NamedTuple):
    """Scenes from the posterior, chain by chain, with all their objects in parallel arrays."""

    tables: Integers
    """(draws,) which table size."""
    cameras: Floats
    """(draws, camera parameters)."""
    owners: Integers
    """(objects,) which draw."""
    categories: Integers
    seen: Flags
    places: Floats
    """(objects, 2) metres from the table's centre."""
    boxes: Floats
    """(objects, 4) in the unit square; zeros if not seen."""

    @classmethod
    def of(cls, posterior: _core.Posterior) -> "Draws":
        """The sampler's latest draws."""
        views, objects = posterior.draws()
        views, objects = views.reshape(-1, 1 + len(CAMERA_PARAMETERS)), objects.reshape(-1, 9)
        owners, categories, seen = objects[:, :3].astype(np.intp).T
        return cls(
            views[:, 0].astype(np.intp),
            views[:, 1:],
            owners,
            categories,
            seen > 0,
            objects[:, 3:5],
            objects[:, 5:],
        )


def generated_scenes(world: World, mesh: Mesh, count: int, random: np.random.Generator) -> list[list[int]]:
    """The sites of `count` scenes from the generator."""
    layouts = world.generator.sample(np.tile(mesh.size, (count, 1)), random)
    sites = mesh.sites(world.indices(layouts.labels), layouts.places)
    return [part.tolist() for part in np.split(sites, np.searchsorted(layouts.scenes, np.arange(1, count)))]


@dataclass(frozen=True, eq=False)
class Prior:
    """A world, with the weights and log normaliser of the Gibbs model for each of its table sizes."""

    world: World
    weights: tuple[Floats, ...]
    log_normalisers: tuple[float, ...]

    @classmethod
    def learn(cls, world: World, seed: int = 0, scenes: int = 20000) -> "Prior":
        """Learns each table size's Gibbs model from that many scenes of the generator."""
        random = np.random.default_rng(seed)
        weights = [
            learn_weights(mesh, generated_scenes(world, mesh, scenes, random), random)
            for mesh in world.meshes
        ]
        normalisers = (log_normaliser(mesh, w, random) for mesh, w in zip(world.meshes, weights, strict=True))
        return cls(world, tuple(weights), tuple(normalisers))

    @cached_property
    def _tables(self) -> list[tuple[_core.Field, float, float]]:
        parts = zip(self.world.meshes, self.weights, self.world.tables, self.log_normalisers, strict=True)
        return [(mesh.field(weights), np.log(table.share), log_z) for mesh, weights, table, log_z in parts]

    def sampler(
        self,
        frame: Frame,
        table_log_odds: Floats,
        count_log_likelihoods: Sequence[Sequence[float]] | None = None,
        *,
        chains: int = 8,
        seed: int = 0,
        threads: int = 0,
        plain: bool = False,
    ) -> _core.Posterior:
        """Chains for one photo, before any answer. The C++ `Evidence` documents the arguments."""
        world = self.world
        return _core.Posterior(
            self._tables,
            world.camera_ranges,
            [category.shape for category in world.categories],
            world.annobits.native,
            frame,
            table_log_odds,
            count_log_likelihoods or [[0.0]] * len(world.categories),
            chains,
            seed,
            threads,
            plain,
        )
