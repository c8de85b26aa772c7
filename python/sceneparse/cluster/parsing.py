"""Parsing many photos into files, on the workers of a cluster."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from sceneparse.cluster.connection import LostWorker, require_shared
from sceneparse.cluster.pool import ATTEMPTS, work_through
from sceneparse.data.jobs import Job
from sceneparse.holistic.runs import Outcome, Stages, run_job, sweeping


def run_jobs(
    load: Callable[[], Stages],
    jobs: Sequence[Job],
    out: Path,
    *,
    device: str | None = None,
    workers: int | None = None,
    force: bool = False,
) -> Iterator[Outcome]:
    """Yields the outcome of each job as it ends. Each worker makes its own parser with `load`."""
    require_shared(out)
    work = partial(run_job, force=force)
    with sweeping(jobs):
        for job, outcome in work_through(load, work, jobs, device=device, workers=workers):
            if isinstance(outcome, LostWorker):
                yield Outcome(job, "failed", f"{job.image}: {ATTEMPTS} workers died while parsing it")
            else:
                yield outcome
