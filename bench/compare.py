"""Races the engine against its peers from PyPI on one core, and draws time against quality.

    python bench/compare.py --data ../shared/data --out comparison.png [--pgmax-python PATH]

Our times include recognising structure, or building from arrays, and freezing. A peer that is not installed
is skipped. PGMax needs an environment of its own, with jax 0.4.30 and numpy 1.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from peers import PEERS, Run

import sceneparse.graph as sg
from sceneparse.graph.uai import parse_uai

OURS = "sceneparse"
Solver = Callable[[sg.FactorGraph], Any]


@dataclass
class Job:
    title: str
    model: str
    #: From rough to good. The last is the one in the table, and the reference for marginals.
    solvers: list[Solver]
    peers: list[str]


def by_iterations(solver: Callable[..., Any], counts: list[int]) -> list[Solver]:
    return [partial(solver, max_iterations=count) for count in counts]


def by_seconds(limits: list[float]) -> list[Solver]:
    return [partial(sg.most_probable, time_limit=limit) for limit in limits]


PROVE = [*by_iterations(sg.max_product, [1, 3, 10]), sg.most_probable]
SEARCH = [*by_seconds([0.002, 0.005, 0.01]), sg.most_probable]
JOBS = [
    Job("scene0, MAP", "synthetic/scene0.uai.gz", PROVE, ["toulbar2", "HiGHS"]),
    Job("scene1, MAP", "synthetic/scene1.uai.gz", PROVE, ["toulbar2"]),
    Job("scene2, MAP", "synthetic/scene2.uai.gz", PROVE, ["toulbar2"]),
    Job("Segmentation_11, MAP", "uai/MAP_Segmentation/Segmentation_11.uai.gz", PROVE, ["toulbar2"]),
    Job("potts_easy, MAP", "synthetic/potts_easy.npz", PROVE, ["gco", "PyMaxflow"]),
    Job(
        "potts_hard, MAP",
        "synthetic/potts_hard.npz",
        [*by_iterations(sg.max_product, [1, 3, 10]), *by_seconds([0.05, 0.1])],
        ["gco", "PyMaxflow"],
    ),
    Job("Grids_18, MAP", "uai/MAP_Grids/Grids_18.uai.gz", by_seconds([0.01, 0.1, 1]), ["toulbar2"]),
    Job("Promedas_69, MAP", "uai/MAP_Promedas/Promedas_69.uai.gz", SEARCH, ["toulbar2"]),
    Job(
        "linkage_14, MAP",
        "uai/linkage/linkage_14.uai.gz",
        SEARCH,
        ["toulbar2"],
    ),
    Job(
        "scene0, loopy marginals",
        "synthetic/scene0.uai.gz",
        by_iterations(sg.sum_product, [1, 2, 4, 8, 100]),
        ["PGMax"],
    ),
    Job(
        "Segmentation_11, exact marginals",
        "uai/Segmentation/Segmentation_11.uai.gz",
        [sg.sum_product, sg.marginals],
        ["pyAgrum"],
    ),
    Job(
        "ising, Gibbs",
        "synthetic/ising.uai.gz",
        [partial(sg.gibbs, draws=100, thin=10, warmup=0, chains=n) for n in (1, 4, 16)],
        ["THRML", "dwave-samplers"],
    ),
]


def load(path: Path) -> Callable[[], sg.FactorGraph]:
    """Reads the numbers, and returns the step that makes a graph of them."""
    if path.suffix != ".npz":
        numbers = parse_uai(path)
        return lambda: sg.FactorGraph.from_frozen(numbers.build())
    unaries, edges = -np.load(path)["unary_costs"].astype(float), np.load(path)["edges"]

    def build() -> sg.FactorGraph:
        graph = sg.FactorGraph()
        graph.add_unaries(graph.add_variables(*unaries.shape), unaries)
        graph.add_potts(edges, 1.0)
        return graph

    return build


def time_ours(path: Path, solver: Solver, repeats: int = 5) -> tuple[float, Any]:
    """The least time of a few runs, or of one that takes over half a second, and the result."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < 0.5:
        build = load(path)
        start = time.perf_counter()
        result = solver(build())
        times.append(time.perf_counter() - start)
    return min(times), result


def run_ours(path: Path, solver: Solver) -> Run:
    seconds, result = time_ours(path, solver)
    if isinstance(result, sg.Samples):
        return {"seconds": seconds, "updates": result.labels.size * 10, "labels": result.labels[0, -1]}
    if isinstance(result, sg.MapResult):
        return {"seconds": seconds, "labels": result.labels}
    return {"seconds": seconds, "marginals": result.marginals.flat}


def run_peer(name: str, path: Path, python: str) -> list[Run]:
    done = subprocess.run(
        [python, Path(__file__).with_name("peers.py"), name, path], capture_output=True, text=True
    )
    if done.returncode:
        print(f"skipped {name}: {done.stderr.strip().rpartition(chr(10))[2]}", file=sys.stderr)
        return []
    return json.loads(done.stdout.splitlines()[-1])


def score(runs: dict[str, list[Run]], graph: sg.FactorGraph) -> str:
    """Gives each run a "quality" to draw and a "note" to print, and returns the name of the quality."""
    everything, ours = [run for found in runs.values() for run in found], runs[OURS][-1]
    if "marginals" in ours:
        for run in everything:
            run["quality"] = np.abs(run["marginals"] - ours["marginals"]).max()
            run["note"] = f"within {run['quality']:.0e} of our last"
        return "largest error of a probability"
    energies = [-graph.value(run["labels"]) for run in everything]
    for run, energy in zip(everything, energies, strict=True):
        run["quality"], run["note"] = energy - min(energies), f"energy {energy:.4f}"
        if "updates" in run:
            run["quality"] = run["updates"] / run["seconds"] / 1e6
            run["note"] = f"{run['quality']:.0f} million updates a second; last {run['note']}"
    return "million updates a second" if "updates" in ours else "energy above the best found"


def draw(axes: Any, title: str, quality: str, runs: dict[str, list[Run]]) -> None:
    for name, found in runs.items():
        colour = f"C{[OURS, *PEERS].index(name)}"
        axes.plot(
            [run["seconds"] for run in found],
            [run["quality"] for run in found],
            "o-",
            color=colour,
            label=name,
        )
    axes.set(title=title, xlabel="seconds", ylabel=quality, xscale="log")
    if "updates" not in quality:
        small = 1e-6 if "probability" in quality else 0.1
        axes.set_yscale("symlog", linthresh=small)
        axes.set_ylim(-0.3 * small, 2 * max(axes.get_ylim()[1], small))
    axes.tick_params(which="minor", labelbottom=False)
    axes.legend(frameon=False)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds synthetic/ and uai/")
    parser.add_argument("--out", type=Path, default=Path("comparison.png"))
    parser.add_argument("--pgmax-python", default=sys.executable)
    parser.add_argument("--only", default="", help="runs only the jobs whose title holds this")
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    figure, grid = plt.subplots(4, 3, figsize=(13, 13), layout="constrained")
    print("| job | solver | ms | result |\n| --- | --- | ---: | --- |")
    for job, axes in zip(JOBS, grid.flat, strict=True):
        if args.only not in job.title:
            continue
        path = args.data / job.model
        graph, observed = load(path)(), path.with_suffix(".evid")  # toulbar2 finds this file by itself.
        options = {"threads": 1, "evidence": sg.read_evidence(observed, graph) if observed.exists() else None}
        runs = {OURS: [run_ours(path, partial(solver, **options)) for solver in job.solvers]}
        for name in job.peers:
            if found := run_peer(name, path, args.pgmax_python if name == "PGMax" else sys.executable):
                runs[name] = found
        draw(axes, job.title, score(runs, graph), runs)
        for name, found in runs.items():
            sign = -1 if "updates" in found[0] else 1
            best = min(found, key=lambda run, sign=sign: (round(sign * run["quality"], 4), run["seconds"]))
            shown = found[-1] if name == OURS else best
            print(f"| {job.title} | {name} | {shown['seconds'] * 1e3:.1f} | {shown['note']} |", flush=True)
    figure.savefig(args.out, dpi=80)


if __name__ == "__main__":
    main()
