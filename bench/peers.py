"""Runs one peer from PyPI on one model, and prints its runs as JSON. `compare.py` calls this.

Each peer has a process of its own, so it may have an interpreter of its own too. Reading the file and
compiling are left out of its time.
"""

import gzip
import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

Run = dict[str, Any]  # "seconds", and "labels", "marginals" or "updates".


def best_of(call: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The least time of a few calls, and the result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def read_tables(path: str) -> tuple[list[int], list[list[int]], list[Any]]:
    """The label counts, scopes and tables of a gzipped UAI file."""
    with gzip.open(path) as file:
        words = iter(file.read().split()[1:])

    def counted(kind: type) -> list[Any]:
        return [kind(next(words)) for _ in range(int(next(words)))]

    counts = counted(int)
    scopes = [counted(int) for _ in range(int(next(words)))]
    return counts, scopes, [np.reshape(counted(float), [counts[v] for v in scope]) for scope in scopes]


def read_ising(path: str) -> tuple[Any, Any, Any]:
    """The fields, edges and couplings of a model of spins -1 and 1."""
    _, scopes, tables = read_tables(path)
    fields = [np.log(t[1] / t[0]) / 2 for t in tables if t.ndim == 1]
    couplings = [np.log(t[0, 0] / t[0, 1]) / 2 for t in tables if t.ndim == 2]
    return np.array(fields), np.array([scope for scope in scopes if len(scope) == 2]), np.array(couplings)


def toulbar2(path: str) -> Iterator[Run]:
    import pytoulbar2

    runs = []
    while len(runs) < 3 and sum(run["seconds"] for run in runs) < 5:
        network = pytoulbar2.CFN()
        network.Read(path)
        seconds, solution = best_of(lambda network=network: network.Solve(timeLimit=10), 1)
        runs.append({"seconds": seconds, "labels": solution[0]})
    yield min(runs, key=lambda run: run["seconds"])


def highs(path: str) -> Iterator[Run]:
    """The linear programme over the local polytope, rounded."""
    import highspy

    counts, scopes, tables = read_tables(path)
    offsets = np.cumsum([0, *counts])
    costs, rows = (
        [0.0] * offsets[-1],
        [(range(offsets[v], offsets[v + 1]), [1] * n, 1) for v, n in enumerate(counts)],
    )
    for scope, table in zip(scopes, tables, strict=True):
        columns = len(costs) + np.arange(table.size).reshape(table.shape)
        costs += (-np.log(table)).ravel().tolist()
        for axis, variable in enumerate(scope):
            for label in range(counts[variable]):
                summed = columns.take(label, axis).ravel()
                rows.append(([*summed, offsets[variable] + label], [1] * len(summed) + [-1], 0))
    solver = highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.addVars(len(costs), np.zeros(len(costs)), np.ones(len(costs)))
    solver.changeColsCost(len(costs), np.arange(len(costs), dtype=np.int32), np.array(costs))
    for members, signs, total in rows:
        solver.addRow(total, total, len(signs), np.array(members, np.int32), np.array(signs, float))
    seconds, _ = best_of(solver.run, 1)
    beliefs = np.split(solver.getSolution().col_value[: offsets[-1]], offsets[1:-1])
    yield {"seconds": seconds, "labels": [belief.argmax() for belief in beliefs]}


def gco(path: str) -> Iterator[Run]:
    from gco import cut_general_graph

    costs, edges = np.load(path)["unary_costs"].astype(float), np.sort(np.load(path)["edges"])
    weights, potts = np.ones(len(edges)), 1 - np.eye(costs.shape[1])
    for cycles in (1, 2, 4):
        seconds, labels = best_of(lambda n=cycles: cut_general_graph(edges, weights, costs, potts, n_iter=n))
        yield {"seconds": seconds, "labels": labels}


def pymaxflow(path: str) -> Iterator[Run]:
    from maxflow.fastmin import aexpansion_grid

    costs = np.load(path)["unary_costs"].astype(float)
    side, potts = round(len(costs) ** 0.5), 1 - np.eye(costs.shape[1])
    for cycles in (1, 2, 4):
        seconds, labels = best_of(lambda n=cycles: aexpansion_grid(costs.reshape(side, side, -1), potts, n))
        yield {"seconds": seconds, "labels": labels.ravel()}


def pyagrum(path: str) -> Iterator[Run]:
    import pyagrum as gum

    counts, scopes, tables = read_tables(path)
    field = gum.MarkovRandomField()
    for variable, count in enumerate(counts):
        field.add(f"v{variable}", count)
    for scope, table in zip(scopes, tables, strict=True):
        factor = field.addFactor([f"v{variable}" for variable in scope])
        axes = [scope.index(int(name[1:])) for name in reversed(factor.names)]
        factor.fillWith(table.transpose(axes).ravel().tolist())

    def infer() -> Any:
        inference = gum.ShaferShenoyMRFInference(field)
        inference.setNumberOfThreads(1)
        return np.concatenate([inference.posterior(variable).toarray() for variable in range(len(counts))])

    seconds, marginals = best_of(infer)
    yield {"seconds": seconds, "marginals": marginals}


def pgmax(path: str) -> Iterator[Run]:
    import jax
    from pgmax import fgraph, fgroup, infer, vgroup

    counts, scopes, tables = read_tables(path)
    variables = vgroup.NDVarArray(num_states=np.array(counts), shape=(len(counts),))
    graph = fgraph.FactorGraph(variables)
    unaries, by_shape = np.zeros((len(counts), max(counts))), defaultdict(list)
    for scope, table in zip(scopes, tables, strict=True):
        if len(scope) == 1:
            unaries[scope[0], : len(table)] += np.log(table)
        else:
            by_shape[table.shape].append(([variables[v] for v in scope], np.log(table).ravel()))
    for shape, factors in by_shape.items():
        members, logs = zip(*factors, strict=True)
        graph.add_factors(fgroup.EnumFactorGroup(members, np.array(list(np.ndindex(shape))), np.array(logs)))
    engine = infer.build_inferer(graph.bp_state, backend="bp")
    start = engine.init(evidence_updates={variables: unaries})
    for sweeps in (3, 6, 12, 24):
        run = jax.jit(lambda arrays, n=sweeps: engine.run(arrays, num_iters=n, damping=0.0, temperature=1.0))
        seconds, end = best_of(lambda run=run: jax.block_until_ready(run(start)), 4)
        rows = np.array(infer.get_marginals(engine.get_beliefs(end))[variables])
        yield {"seconds": seconds, "marginals": rows[np.arange(max(counts)) < np.array(counts)[:, None]]}


def thrml(path: str) -> Iterator[Run]:
    import jax
    from thrml import Block, SamplingSchedule, SpinNode, sample_states
    from thrml.models import IsingEBM, IsingSamplingProgram, hinton_init

    fields, edges, couplings = read_ising(path)
    nodes = [SpinNode() for _ in fields]
    colours = [Block(nodes[0::2]), Block(nodes[1::2])]  # The grid's side is odd.
    pairs = [(nodes[a], nodes[b]) for a, b in edges]
    model = IsingEBM(nodes, pairs, *map(jax.numpy.array, (fields, couplings, 1.0)))
    program = IsingSamplingProgram(model, colours, clamped_blocks=[])

    def chain(key: Any) -> Any:
        start = hinton_init(key, model, colours, ())
        return sample_states(key, program, SamplingSchedule(10, 100, 10), start, [], [Block(nodes)])[0]

    run = jax.jit(jax.vmap(chain))
    for chains in (1, 4, 16):
        keys = jax.random.split(jax.random.key(0), chains)
        seconds, spins = best_of(lambda keys=keys: run(keys).block_until_ready())
        yield {
            "seconds": seconds,
            "updates": chains * 1000 * len(nodes),
            "labels": np.array(spins[0, -1], int),
        }


def dwave(path: str) -> Iterator[Run]:
    import dimod
    from dwave.samplers import SimulatedAnnealingSampler

    fields, edges, couplings = read_ising(path)
    model = dimod.BinaryQuadraticModel.from_numpy_vectors(-fields, (*edges.T, -couplings), 0, "SPIN")
    options = {
        "beta_schedule_type": "custom",
        "beta_schedule": [1.0] * 4000,
        "proposal_acceptance_criteria": "Gibbs",
    }
    seconds, found = best_of(
        lambda: SimulatedAnnealingSampler().sample(model, seed=1, **options).first.sample
    )
    yield {
        "seconds": seconds,
        "updates": 4000 * len(fields),
        "labels": [int(found[v] > 0) for v in range(len(fields))],
    }


PEERS = {
    "toulbar2": toulbar2,
    "HiGHS": highs,
    "gco": gco,
    "PyMaxflow": pymaxflow,
    "pyAgrum": pyagrum,
    "PGMax": pgmax,
    "THRML": thrml,
    "dwave-samplers": dwave,
}

if __name__ == "__main__":
    print(json.dumps(list(PEERS[sys.argv[1]](sys.argv[2])), default=lambda array: array.tolist()))
