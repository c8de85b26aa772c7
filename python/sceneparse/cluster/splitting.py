"""Cutting a graph that fits in memory into parts that can be sent to actors."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sceneparse._core import factors
from sceneparse._core.factors import Kind
from sceneparse._core.graph import Graph, GraphBuilder
from sceneparse.cluster.part import Part
from sceneparse.cluster.ragged import Ids, entries
from sceneparse.graph import FactorGraph
from sceneparse.graph.arrays import Floats, Ints, as_ints


class _Batch(NamedTuple):
    """Factors that one call adds. `parameters` has a row for each, or one for all."""

    kind: int
    scopes: Ints
    parameters: Floats
    details: Ints

    def add_to(self, builder: GraphBuilder) -> None:
        match Kind(self.kind):
            case Kind.table:
                builder.add_tables(self.scopes, self.parameters)
            case Kind.sparse_table:
                listed = self.details.reshape(-1, self.scopes.shape[1] + 1)
                builder.add_sparse_tables(self.scopes, listed[:, :-1], self.parameters[:, listed[:, -1]])
            case Kind.potts:
                builder.add_potts(self.scopes, self.parameters)
            case Kind.label_switch:
                builder.add_label_switches(self.scopes, self.details, self.parameters)
            case Kind.cardinality:
                builder.add_cardinalities(self.scopes, self.parameters)
            case Kind.or_gate:
                builder.add_ors(self.scopes)
            case Kind.and_gate:
                builder.add_ands(self.scopes)
            case _:
                raise NotImplementedError(f"factors of kind {Kind(self.kind)} cannot be split")


@dataclass(frozen=True, eq=False)
class Blueprint:
    """A part as plain arrays. Scopes hold the whole graph's ids."""

    ids: Ids
    num_labels: Ints
    unaries: Floats
    batches: list[_Batch]

    def build(self) -> Part:
        """The part."""
        builder = GraphBuilder()
        builder.add_mixed_variables(self.num_labels)
        builder.add_unaries(np.arange(len(self.ids), dtype=np.int32), self.unaries)
        for batch in self.batches:
            batch._replace(scopes=np.searchsorted(self.ids, batch.scopes).astype(np.int32)).add_to(builder)
        return Part(FactorGraph.from_frozen(builder.freeze()), self.ids)


def blueprints(graph: FactorGraph, parts: int | ArrayLike) -> Iterator[Blueprint]:
    """A factor goes with its variable that has the fewest factors, so hubs are shared, not their spokes."""
    frozen, num_labels = graph.freeze(), graph.num_labels
    homes = _homes(parts, frozen.num_variables)
    records, scopes = factors.records(frozen).reshape(-1, 6), factors.scopes(frozen)
    constant = factors.parameters(frozen)[records[records[:, 1] == 0, 4]].sum()
    records = records[records[:, 1] > 0]
    keys = np.bincount(scopes)[scopes] * len(scopes) + np.arange(len(scopes))
    owners = homes[scopes[np.minimum.reduceat(keys, records[:, 3]) % max(len(scopes), 1)]]
    for part in np.unique(homes):
        own = records[owners == part]
        held = homes == part
        held[scopes[entries(own[:, 3], own[:, 1])]] = True
        ids = np.flatnonzero(held)
        unaries = frozen.unaries[entries(frozen.label_offsets[ids], num_labels[ids])]
        unaries[np.repeat(homes[ids] != part, num_labels[ids])] = 0
        unaries[: num_labels[ids[0]]] += constant
        constant = 0
        yield Blueprint(ids, num_labels[ids], unaries, list(_batches(frozen, num_labels, own)))


def _homes(parts: int | ArrayLike, count: int) -> Ids:
    homes = as_ints(parts, "parts").astype(np.int64)
    if homes.ndim == 0:
        if not 1 <= homes <= count:
            raise ValueError(f"cannot split {count} variables into {homes} parts")
        return np.asarray(np.arange(count) * homes // count)
    if homes.size != count:
        raise ValueError(f"parts must be a number, or one for each of {count} variables, got {homes.size}")
    return homes.ravel()


def _batches(graph: Graph, num_labels: Ints, records: Ints) -> Iterator[_Batch]:
    all_scopes, parameters, details = factors.scopes(graph), factors.parameters(graph), factors.details(graph)
    for alike in _groups(records[:, :3]):
        kind, arity, size = records[alike[0], :3].tolist()
        _, _, _, scope_at, parameters_at, details_at = records[alike].T
        scopes = all_scopes[scope_at[:, None] + np.arange(arity)]
        sparse = Kind(kind) == Kind.sparse_table
        # Factors that share one large table go on sharing it.
        shared = (np.bincount(parameters_at)[parameters_at] > 1) & (size > 4)
        keys = [num_labels[scopes], np.where(shared, parameters_at, -1), details_at * sparse]
        for rows in _groups(np.column_stack(keys)):
            starts = parameters_at[rows[:1] if shared[rows[0]] else rows]
            own = details[details_at[rows]] if Kind(kind) == Kind.label_switch else details[:0]
            if sparse:
                own = details[details_at[rows[0]] :][: (size - 1) * (arity + 1)]
            yield _Batch(kind, scopes[rows], parameters[starts[:, None] + np.arange(size)], own)


def _groups(keys: Ints) -> list[Ids]:
    """The indices of each set of equal rows."""
    order = np.lexsort(keys.T)
    changes = np.flatnonzero(np.diff(keys[order], axis=0).any(axis=1)) + 1
    return np.split(order, changes) if len(order) else []
