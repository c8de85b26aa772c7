"""The generative attributed graph: a multi-type branching process over category and place.

The table is the root. It has children along its edges and all over its top, and each object has children of
its own, placed in its frame: across, and inward from the nearest edge. Offspring are Poisson in number. An
object that falls off the table, or too near an older one of its category, is dropped, and has no children.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial import KDTree

from sceneparse.scene.objects import Flags, Floats, Integers

TABLE, EDGE = "table", "edge"

_INWARD = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])
_GENERATIONS = 12
_APART = 100.0  # Metres between scenes, when they share one tree of neighbours.
_REACH = 0.8  # No child is looked for further from its parent.


@dataclass(frozen=True)
class Rule:
    """One kind of offspring. Lengths are in metres.

    Attributes:
        parent: a category, `"edge"` or `"table"`.
        rate: the mean number of children for each parent, metre of edge or square metre of table.
        across: to the left or right of a parent object, with equal chances.
        inward: from a parent object or the edge.
        deviation: of the normal error on both.
    """

    parent: str
    child: str
    rate: float
    across: float = 0.0
    inward: float = 0.0
    deviation: float = 0.05


class Layouts(NamedTuple):
    """Objects on some tables, without their parents. Each table is centred on the origin."""

    sizes: Floats
    """(scenes, 2) length along x and width along y."""
    scenes: Integers
    """(objects,) which table."""
    labels: np.typing.NDArray[np.str_]
    places: Floats
    """(objects, 2)."""

    def where(self, kept: Flags | Integers) -> "Layouts":
        """The same tables with some of the objects."""
        return Layouts(self.sizes, self.scenes[kept], self.labels[kept], self.places[kept])

    def depths(self) -> Floats:
        """(objects, 4) distances inward from each edge."""
        return np.asarray(self.places @ _INWARD.T + np.repeat(self.sizes[self.scenes], 2, axis=1) / 2)

    def frames(self) -> Floats:
        """(objects, 2, 2) unit vectors across and inward."""
        inward = _INWARD[self.depths().argmin(1)]
        return np.stack([inward[:, ::-1], inward], 1).astype(np.float64)

    def tree(self) -> KDTree:
        """For finding neighbours on the same table."""
        return KDTree(np.column_stack([self.places, self.scenes * _APART]))


def _joined(parts: Sequence[Layouts]) -> Layouts:
    scenes, labels, places = (np.concatenate(column) for column in zip(*(p[1:] for p in parts), strict=True))
    return Layouts(parts[0].sizes, scenes, labels, places)


def _exposure(rule: Rule, layouts: Layouts) -> Floats:
    """What the rule's rate multiplies: for each table, each edge or each parent."""
    if rule.parent == TABLE:
        return np.asarray(layouts.sizes.prod(1))
    if rule.parent == EDGE:
        return np.repeat(layouts.sizes[:, ::-1], 2, axis=1).ravel()
    return np.asarray(layouts.labels == rule.parent, dtype=np.float64)


def _children(rule: Rule, parents: Layouts, random: np.random.Generator) -> Layouts:
    numbers = random.poisson(rule.rate * _exposure(rule, parents))
    source: Integers = np.repeat(np.arange(len(numbers)), numbers)
    offsets = random.normal([rule.across, rule.inward], rule.deviation, (len(source), 2))
    if rule.parent in (TABLE, EDGE):
        scenes = source // 4 if rule.parent == EDGE else source
        places = (random.random((len(source), 2)) - 0.5) * parents.sizes[scenes]
        if rule.parent == EDGE:
            inward = _INWARD[source % 4]
            places = np.where(inward != 0, inward * (offsets[:, 1:] - parents.sizes[scenes] / 2), places)
    else:
        offsets[:, 0] *= random.choice([-1, 1], len(source))
        chosen = parents.where(source)
        scenes, places = chosen.scenes, chosen.places + np.einsum("nk,nkd->nd", offsets, chosen.frames())
    return Layouts(parents.sizes, scenes, np.full(len(source), rule.child), places)


def _links(rule: Rule, layouts: Layouts) -> tuple[Integers, Floats, Floats]:
    """Each way the rule could have made an object: which one, its (links, 2) offset, and the intensity."""
    children: Integers = np.flatnonzero(layouts.labels == rule.child)
    if rule.parent == TABLE:
        return children, np.zeros((len(children), 2)), np.full(len(children), rule.rate)
    if rule.parent == EDGE:
        depths = layouts.where(children).depths().ravel()
        children, offsets = (
            np.repeat(children, 4),
            np.column_stack([np.full_like(depths, rule.across), depths]),
        )
        normaliser = np.sqrt(2 * np.pi) * rule.deviation
    else:
        parents: Integers = np.flatnonzero(layouts.labels == rule.parent)
        near = (
            layouts.where(children)
            .tree()
            .sparse_distance_matrix(layouts.where(parents).tree(), _REACH, output_type="ndarray")
        )
        near = near[children[near["i"]] != parents[near["j"]]]
        children, source = children[near["i"]], layouts.where(parents[near["j"]])
        offsets = np.einsum("nd,nkd->nk", layouts.places[children] - source.places, source.frames())
        children, offsets = np.tile(children, 2), np.vstack([offsets, offsets * [-1, 1]])
        normaliser = 4 * np.pi * rule.deviation**2
    errors = ((offsets - [rule.across, rule.inward]) ** 2).sum(1) / rule.deviation**2
    return children, offsets, rule.rate * np.exp(-errors / 2) / normaliser


@dataclass(frozen=True)
class Generator:
    """The rules, and the least distance between two objects of each category."""

    rules: tuple[Rule, ...]
    spacing: Mapping[str, float]

    def __post_init__(self) -> None:
        for rule in self.rules:
            if rule.child not in self.spacing or rule.parent not in (TABLE, EDGE, *self.spacing):
                raise ValueError(f"the rule {rule.parent} -> {rule.child} names an unknown category")
            if not (rule.rate > 0 and rule.deviation > 0):
                raise ValueError(f"the rule {rule.parent} -> {rule.child} needs a rate and deviation above 0")
        if not any(rule.parent in (TABLE, EDGE) for rule in self.rules):
            raise ValueError('some rule must have "table" or "edge" for its parent')

    def sample(self, sizes: Floats, random: np.random.Generator) -> Layouts:
        """A scene for each of (scenes, 2) table sizes, with the objects in order of scene."""
        everything = newest = Layouts(sizes, np.zeros(0, np.intp), np.zeros(0, np.str_), np.zeros((0, 2)))
        for generation in range(_GENERATIONS):
            rules = [rule for rule in self.rules if (rule.parent in (TABLE, EDGE)) == (generation == 0)]
            born = [_children(rule, newest, random) for rule in rules]
            if not any(len(part.scenes) for part in born):
                break
            newest = _joined(born)
            newest = newest.where(newest.depths().min(1) > 0)
            older = len(everything.scenes)
            everything = _joined([everything, newest])
            everything = everything.where(self._has_room(everything))
            newest = everything.where(np.arange(older, len(everything.scenes)))
        return everything.where(np.argsort(everything.scenes, kind="stable"))

    def _has_room(self, layouts: Layouts) -> Flags:
        kept = np.ones(len(layouts.scenes), dtype=np.bool_)
        for label, spacing in self.spacing.items():
            rows = np.flatnonzero(layouts.labels == label)
            kept[rows[layouts.where(rows).tree().query_pairs(spacing, output_type="ndarray")[:, 1]]] = False
        return kept

    def fit(self, layouts: Layouts, steps: int = 40, seed: int = 0) -> Self:
        """Fits the rules' numbers, from their present values, to layouts whose parent links are unknown.

        Expectation-maximisation shares each object among its possible parents. That alone ignores the dropped
        objects, so each step moves by the difference between its update on the layouts and its update on as
        many scenes of the generator's own. The two agree at the true parameters.
        """
        random = np.random.default_rng(seed)
        sizes = np.tile(layouts.sizes, (-(-1000 // len(layouts.sizes)), 1))
        values = np.array([[np.log(r.rate), r.across, r.inward, np.log(r.deviation)] for r in self.rules])
        path = []
        for _ in range(steps):
            current = self._with(values)
            values = values + current._maximised(layouts) - current._maximised(current.sample(sizes, random))
            path.append(values)
        return self._with(np.mean(path[-max(steps // 4, 1) :], axis=0))

    def _with(self, values: Floats) -> Self:
        rules = (
            replace(rule, rate=float(np.exp(rate)), across=abs(x), inward=y, deviation=float(np.exp(spread)))
            for rule, (rate, x, y, spread) in zip(self.rules, values.tolist(), strict=True)
        )
        return replace(self, rules=tuple(rules))

    def _maximised(self, layouts: Layouts) -> Floats:
        """(rules, 4) log rate, across, inward and log deviation after a step of expectation-maximisation."""
        links = [_links(rule, layouts) for rule in self.rules]
        total = sum(np.bincount(children, intensity, len(layouts.scenes)) for children, _, intensity in links)
        values = []
        for rule, (children, offsets, intensity) in zip(self.rules, links, strict=True):
            # One made-up child at the present values keeps a rule defined where the layouts never use it.
            shares = np.append(intensity / (np.asarray(total)[children] + 1e-300), 1)
            offsets = np.vstack([offsets, [rule.across, rule.inward]])
            mean = np.average(offsets, 0, shares)
            scatter = shares @ ((offsets - mean) ** 2).sum(1) / (1 if rule.parent == EDGE else 2)
            variance = 1 if rule.parent == TABLE else (scatter + rule.deviation**2) / shares.sum()
            rate = shares.sum() / (_exposure(rule, layouts).sum() + 1 / rule.rate)
            values.append([np.log(rate), *mean, np.log(variance) / 2])
        return np.array(values)
