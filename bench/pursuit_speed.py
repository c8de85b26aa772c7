"""How fast pursuit asks, and how much better its sampler mixes than single-site Gibbs.

python bench/pursuit_speed.py [PHOTO...]
"""

import argparse
import time
from dataclasses import replace

import numpy as np

from sceneparse.graph import diagnose
from sceneparse.pursuit import Pursuer, Pursuit, PursuitOptions
from sceneparse.pursuit.annocells import extent_of
from sceneparse.pursuit.answers import Trust, Weights
from sceneparse.pursuit.model import Model
from sceneparse.pursuit.prior import Draws
from sceneparse.pursuit.session import QUERIES, frame_of
from sceneparse.pursuit.simulation import SHAPE, simulate

CHAINS, DRAWS = 4, 250


def clocks():
    return np.array([time.perf_counter(), time.process_time()])


def summaries(model, draws, annocells):
    """(chains, draws, n) for each kind of quantity that the chains should mix on."""
    annobits, count = model.prior.world.annobits, len(draws.tables)
    counts, bits = np.zeros((count, annobits.categories)), []
    np.add.at(counts, (draws.owners, draws.categories), draws.seen)
    for index in range(count):
        own = (draws.owners == index) & draws.seen
        bits.append(annobits.states(draws.categories[own], draws.boxes[own])[annocells] >= annobits.scales)
    bits = np.array(bits, dtype=float)
    areas = np.array([table.length * table.width for table in model.prior.world.tables])[draws.tables]
    kinds = {"annobits": bits, "counts": counts, "camera and table": np.c_[draws.cameras[:, [3, 6]], areas]}
    return {name: values.reshape(CHAINS, DRAWS, -1) for name, values in kinds.items()}


def mixing(model, odds, asked, values, seconds):
    """For each sampler and kind of quantity, the median effective samples in a second of processor time."""
    rates, doubtful = {}, None
    for plain in (False, True):
        sampler = model.prior.sampler(
            frame_of(extent_of(SHAPE), odds), odds, chains=CHAINS, threads=1, plain=plain
        )
        sampler.set_answers(asked, values)
        start = time.process_time()
        sampler.sample(20, 1, 1)
        rounds = seconds / (time.process_time() - start) * 21
        sampler.sample(round(rounds / 3), 1, 1)
        start = time.process_time()
        sampler.sample(0, DRAWS, max(round(rounds / DRAWS), 1))
        spent = time.process_time() - start
        if doubtful is None:
            empty = sampler.beliefs().reshape(1036, -1)[:, 0]
            doubtful = np.argsort(abs(empty - 0.5))[:20]
        # A quantity that never moves has been sampled once a chain at best.
        rates[plain] = {
            name: np.median(np.where(x.var((0, 1)) > 0, diagnose(x).effective_sample_size, CHAINS)) / spent
            for name, x in summaries(model, Draws.of(sampler), doubtful).items()
        }
    return rates


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="*")
    parser.add_argument("--scenes", type=int, default=8)
    parser.add_argument(
        "--seconds", type=float, default=1.0, help="for each sampler on each scene; 0 skips them"
    )
    args = parser.parse_args()
    model, random = Model.load(), np.random.default_rng(0)
    world, dirichlets = model.prior.world, replace(model.dirichlets, trust=Trust())
    table = [size[:2] for size in world.tables].index((1.5, 1.5))

    times, rates = [], []
    for _ in range(args.scenes):
        true, odds = simulate(world, random, table)
        answers = dirichlets.sample(
            world.annobits.states(world.indices(true.labels), true.xyxy / max(SHAPE)), random
        )
        pursuit, asked = Pursuit(model.prior, SHAPE, odds, dirichlets, PursuitOptions(least_bits=0)), []
        start = clocks()
        while len(asked) < QUERIES and (questions := pursuit.ask()):
            asked.append(questions[0].annocell)
            pursuit.tell(questions[0], Weights(*(part[asked[-1]] for part in answers)))
        times.append((clocks() - start) / len(asked))
        for count in (40, QUERIES) if args.seconds else ():
            values = dirichlets.log_likelihood(answers)[asked[:count]]
            rates.append(mixing(model, odds, asked[:count], values, args.seconds))
    wall, processor = 1e3 * np.mean(times, 0)
    print(f"a question on a 1.5 x 1.5 m table: {wall:.1f} ms ({processor:.1f} ms of CPU)")
    for name in rates[0][False] if rates else ():
        ours, plain = (np.array([rate[kind][name] for rate in rates]) for kind in (False, True))
        print(
            f"effective samples a second, {name}: {np.median(ours):.0f} against {np.median(plain):.1f}; "
            f"ratio {np.median(ours / plain):.1f} in the median, {min(ours / plain):.1f} at worst"
        )

    if args.photos:
        pursuer = Pursuer(model)
        pursuer.pursue(args.photos[0], queries=0)  # Loads the backbone.
        for photo in args.photos:
            start = clocks()
            scene = pursuer.pursue(photo)
            wall, processor = clocks() - start
            print(f"{photo}: {len(scene.queries)} questions in {wall:.2f} s ({processor:.2f} s of CPU)")


if __name__ == "__main__":
    main()
