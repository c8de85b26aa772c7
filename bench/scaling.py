"""How the engine scales: with the size of a grid, with threads, over a batch, and down to a tiny model.

Usage: python bench/scaling.py [size] [threads] [small]
"""

import multiprocessing
import resource
import sys
import time

import numpy as np
from scenes import TRAINED, scene

from sceneparse.graph import FactorGraph, grid_pairs, max_product, most_probable, sum_product

ITERATIONS = 10


def potts_grid(side, labels=21):
    """A noisy image of square regions."""
    rng = np.random.default_rng(0)
    truth = rng.integers(labels, size=(side // 16, side // 16)).repeat(16, 0).repeat(16, 1)
    unaries = rng.normal(size=(side, side, labels))
    unaries[*np.indices(truth.shape), truth] += 1.5
    graph = FactorGraph()
    x = graph.add_variables((side, side), labels)
    graph.add_unaries(x, unaries)
    graph.add_potts(grid_pairs(x), 1.5)
    return graph, unaries


def fastest(call, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def measure_size(side, solve):
    """Runs in a process of its own, whose peak memory includes the caller's copy of the unaries."""
    graph, _unaries = potts_grid(side)
    seconds = fastest(lambda: solve(graph, threads=1, max_iterations=ITERATIONS, tolerance=0), 3072 // side)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def size():
    print(f"Potts grids of 21 labels, {ITERATIONS} iterations with set-up, one thread")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for solve in max_product, sum_product:
            for side in 128, 256, 512, 1024:
                seconds, peak = pool.apply(measure_size, (side, solve))
                each = 1e6 * seconds / side**2
                print(f"{solve.__name__} {side:5}: {seconds:.3f} s, {each:.2f} us each, {peak / 1e6:.0f} MB")


def threads():
    print("Seconds with set-up on one thread and on two")
    fixed = {"max_iterations": 20, "tolerance": 0}
    jobs = {
        "512 x 512 grid": potts_grid(512)[0],
        "1024 x 1024 grid": potts_grid(1024)[0],
        "64 scenes": [scene(seed, weights=TRAINED)[0] for seed in range(64)],
    }
    for name, job in jobs.items():
        for solve in max_product, sum_product:
            one, two = (fastest(lambda n=n: solve(job, threads=n, **fixed), 2) for n in (1, 2))  # noqa: B023
            print(f"{solve.__name__} {name:>16}: {one:.3f}, {two:.3f}, ratio {one / two:.2f}")


def small():
    rng = np.random.default_rng(0)
    unaries, tables = rng.normal(size=(10, 3)), rng.normal(size=(10, 3, 3))
    ring = np.c_[np.arange(10), np.roll(np.arange(10), 1)]

    def build():
        graph = FactorGraph()
        graph.add_unaries(graph.add_variables(10, labels=3), unaries)
        graph.add_tables(ring, tables)
        return graph

    print("A ring of ten variables through Python, microseconds")
    print(f"build: {1e6 * fastest(build, 2000):.1f}")
    for solve in max_product, sum_product, most_probable:
        print(f"build and {solve.__name__}: {1e6 * fastest(lambda: solve(build()), 2000):.1f}")  # noqa: B023


if __name__ == "__main__":
    for part in size, threads, small:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
