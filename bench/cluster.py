"""The partitioned solver and sharded learning on Ray, against one process.

python bench/cluster.py GRID.npz... [--ray ADDRESS]

A grid file has `unary_costs` for a square of pixels, whose neighbours pay 1 for differing.
"""

import argparse
import math
import time
from pathlib import Path

import numpy as np
import scenes
from ray import cloudpickle

from sceneparse.cluster import PartitionedGraph, ShardedObjective, connect
from sceneparse.cluster.consensus import Boundary, Consensus
from sceneparse.graph import Example, FactorGraph, fit, grid_pairs, max_product, sum_product


def traffic(run):
    """Bytes on Linux's loopback, whoever sent them, for each of the steps that `run` counts."""

    def sent():
        lines = Path("/proc/net/dev").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.split()[0] == "lo:")

    before, steps = sent(), run()
    return (sent() - before) / steps


def solve(path):
    costs = np.load(path)["unary_costs"]
    side, whole = math.isqrt(len(costs)), FactorGraph()
    x = whole.add_variables((side, side), costs.shape[1])
    whole.add_unaries(x.ravel(), -costs)
    whole.add_potts(grid_pairs(x), 1)
    rows, columns = np.indices(x.shape) * 2 // side
    with PartitionedGraph.split(whole, 2 * rows + columns) as graph:
        print(f"{path.stem} in four tiles: {graph.bytes_per_round:,} bytes a round")
        for counting in ("bethe", 0.5, "ones"):
            one, many = sum_product(whole, counting=counting), graph.sum_product(counting=counting)
            print(
                f"  {counting}: {one.iterations} iterations in {one.seconds:.2f} s, "
                f"{many.rounds} rounds in {many.seconds:.2f} s ({many.stop_reason}); "
                f"marginals differ by {np.abs(many.marginals[x] - one.marginals[x]).max():.0e}, "
                f"log Z by {abs(many.log_z - one.log_z):.0e}"
            )
        each = traffic(lambda: graph.sum_product(tolerance=0, max_rounds=50).rounds)
        print(f"  {each:,.0f} bytes on loopback a round")
        one, many = max_product(whole), graph.max_product()
        for name, result, steps in (("one process", one, one.iterations), ("parts", many, many.rounds)):
            print(
                f"  MAP, {name}: value {result.value:.3f}, bound {result.bound:.3f}, "
                f"{result.stop_reason} after {steps} in {result.seconds:.2f} s"
            )


def driver(machines=10, side=1000, labels=21):
    """The driver's own work in a round, for a square of square tiles. No part is built."""
    seam = np.arange(side)
    down, across = np.arange(2 * machines * machines).reshape(2, machines, machines)
    ids = []
    for i, j in np.ndindex(machines, machines):
        seams = [
            *down[max(i - 1, 0) : min(i + 1, machines - 1), j],
            *across[i, max(j - 1, 0) : min(j + 1, machines - 1)],
        ]
        ids.append(np.concatenate([side * number + seam for number in seams]))
    boundary = Boundary(ids, [np.full(len(own), labels) for own in ids], [np.ones_like(own) for own in ids])
    consensus, beliefs = Consensus(boundary), np.random.default_rng(0).random(boundary.size)
    stiffness, start = np.ones(boundary.size), time.process_time()
    for _ in range(3):
        consensus.surplus(1)
        consensus.pool(beliefs, 1, stiffness)
    seconds = (time.process_time() - start) / 3
    print(
        f"{machines**2} tiles of {side} x {side}: "
        f"{16 * boundary.size:,} bytes and {seconds:.2f} s in the driver a round"
    )


def example(seed):
    return Example(*scenes.scene(seed))


def learn(size=40):
    cloudpickle.register_pickle_by_value(scenes)
    one = fit(map(example, range(size)), threads=1)
    with ShardedObjective(example, range(size), shards=2) as objective:
        many = fit(objective)
        each = traffic(lambda: len([objective.evaluate(many.weights) for _ in range(50)]))
    print(f"{each:,.0f} bytes on loopback an evaluation")
    print(
        f"learning {len(one.weights)} weights from {size} scenes: "
        f"{one.iterations} steps in {one.seconds:.1f} s, "
        f"and in two shards {many.iterations} in {many.seconds:.1f} s; "
        f"weights differ by {np.abs(many.weights - one.weights).max():.0e}, "
        f"the objective by {abs(many.objective / one.objective - 1):.0e} of itself"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grids", nargs="*", type=Path)
    parser.add_argument("--ray", metavar="ADDRESS")
    args = parser.parse_args()
    with connect(args.ray):
        for grid in args.grids:
            solve(grid)
        learn()
    driver()
