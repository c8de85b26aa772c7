"""Times a run of `parse` against the networks alone, and follows its memory over many photos.

python bench/long_runs.py speed ../shared/data/coco/annotations/captions_test.json
python bench/long_runs.py memory ../shared/data/coco/annotations/captions_test.json --size 64
"""

import argparse
import resource
import tempfile
import time
from contextlib import nullcontext
from itertools import cycle, islice
from pathlib import Path

import torch

from sceneparse import Parser
from sceneparse.data.datasets import read_dataset
from sceneparse.data.images import read_image
from sceneparse.data.jobs import Job
from sceneparse.holistic.runs import run_jobs
from sceneparse.vision import runtime
from sceneparse.vision.threads import sharing_cores, side_by_side


def outcomes(parser, samples):
    """Parses the photos, from their files to results on disk."""
    with tempfile.TemporaryDirectory() as out, sharing_cores(len(samples)) as workers:
        jobs = [Job(sample.image, sample.captions, Path(out, str(k))) for k, sample in enumerate(samples)]
        for outcome in run_jobs(parser, jobs, workers=workers):
            assert outcome.status == "parsed", outcome.error
            yield outcome


def speed(parser, samples, rounds):
    photos = [read_image(sample.image) for sample in samples]

    def networks(photo):
        parser.networks.backbone(photo)
        parser.networks.detector(photo)

    def in_batches():
        """The best case for batching: every photo is given the first one's shape."""
        backbone, detector = parser.networks.backbone, parser.networks.detector
        for start in range(0, len(photos), 8):
            for network, patch in ((backbone, 14), (detector, 1)):
                shape = runtime.scaled_shape(photos[0].shape, network.size, patch)
                batch = [
                    runtime.network_input(photo, shape, network.device) for photo in photos[start : start + 8]
                ]
                precision = runtime.fast_precision(network.device) if network is backbone else nullcontext()
                with torch.inference_mode(), precision:
                    network._network(torch.cat(batch))

    ways = {
        "networks alone, in batches of 8": in_batches,
        "networks alone, all cores on each photo": lambda: list(map(networks, photos)),
        "networks alone, a photo on each core": lambda: list(side_by_side(networks, photos)),
        "the whole run": lambda: list(outcomes(parser, samples)),
    }
    parser.parse(photos[0], samples[0].captions)
    times = {name: [] for name in ways}
    for _ in range(rounds):
        for name, way in ways.items():
            wall, cpu = time.perf_counter(), time.process_time()
            way()
            times[name].append(
                ((time.perf_counter() - wall) / len(photos), (time.process_time() - cpu) / len(photos))
            )
    for name, taken in times.items():
        print("{}: {:.3f} s a photo, {:.3f} s of CPU".format(name, *min(taken)))


def memory(parser, samples):
    step, wall, cpu = len(samples) // 10, time.perf_counter(), time.process_time()
    for done, _ in enumerate(outcomes(parser, samples), 1):
        if done % step == 0:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            each = (time.perf_counter() - wall) / step, (time.process_time() - cpu) / step
            print(
                "{:5} photos: peak {:.0f} MB; {:.3f} s a photo, {:.3f} s of CPU".format(done, peak, *each),
                flush=True,
            )
            wall, cpu = time.perf_counter(), time.process_time()


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("measure", choices=("speed", "memory"))
    options.add_argument("data", help="photos with captions; they are repeated as needed")
    options.add_argument("--photos", type=int, help="default: 24 for speed, 2,000 for memory")
    options.add_argument("--size", type=int, help="the input size of both networks")
    options.add_argument("--rounds", type=int, default=2)
    args = options.parse_args()
    parser = Parser.load(backbone_size=args.size, detector_size=args.size)
    count = args.photos or {"speed": 24, "memory": 2000}[args.measure]
    samples = list(islice(cycle(read_dataset(args.data, parser.vocabulary)), count))
    if args.measure == "speed":
        speed(parser, samples, args.rounds)
    else:
        memory(parser, samples)
