"""Primal-dual learning against the same optimiser with inference run to convergence at every step.

Usage: python bench/learning.py [interleaving] [large]
"""

import sys
import time

import numpy as np
from scenes import training_set

from sceneparse.graph import Objective, fit

L2 = 1.0


def true_objective(judge, weights):
    """With converged inference, whatever the learner believed."""
    return judge.evaluate(weights, sweeps=1000, tolerance=1e-5).value + L2 * weights @ weights / 2


def race(examples, counting):
    runs = {}
    for name, tolerance in ("interleaved", None), ("converged to 1e-4", 1e-4), ("converged to 1e-3", 1e-3):
        steps = runs[name] = []
        fit(
            examples,
            l2=L2,
            counting=counting,
            inference_tolerance=tolerance,
            threads=1,
            callback=steps.append,
        )
    judge = Objective(examples, counting=counting)
    best = min(true_objective(judge, steps[-1].weights) for steps in runs.values())
    print(f"counting={counting}: time to come within 1% of the lowest objective, {best:.1f}")
    times = {}
    for name, steps in runs.items():
        # The learner's own figure tells where to start looking.
        near = (step for step in steps if step.objective <= 1.1 * best)
        first = next((step for step in near if true_objective(judge, step.weights) <= 1.01 * best), None)
        if first is None:
            print(f"  {name:>18}: never")
            continue
        times[name] = first.seconds
        ratio = first.seconds / times.get("interleaved", np.nan)
        print(f"  {name:>18}: {first.seconds:.3f} s, {first.iteration} steps, {ratio:.1f}x")


def interleaving():
    print("10 scene-shaped graphs of 115 variables and 21 labels, one thread")
    examples = training_set(10, side=8, boxes=21, labels=21)
    for counting in "tree_reweighted", "ones":
        race(examples, counting)


def large():
    examples = training_set(600, unlabelled=0.3)
    start, processor = time.perf_counter(), time.process_time()
    result = fit(examples, l2=L2)
    print(
        f"600 graphs of about 590 variables, 30% with no segment labelled: {result.stop_reason} after "
        f"{result.iterations} steps at {result.objective:.0f}, {time.perf_counter() - start:.1f} s "
        f"({time.process_time() - processor:.1f} s of processor time)"
    )


if __name__ == "__main__":
    for part in interleaving, large:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
