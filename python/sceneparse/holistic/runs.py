"""Parsing many photos into files. A few threads each take a photo from file to result."""

import errno
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Protocol

from sceneparse.data.files import UNFINISHED
from sceneparse.data.images import read_image
from sceneparse.data.jobs import Job
from sceneparse.data.results import write_scene
from sceneparse.scene.description import Description
from sceneparse.scene.objects import Pixels
from sceneparse.scene.scene import Answer, Scene
from sceneparse.vision.threads import in_order

_BAD_NAME = (errno.ENAMETOOLONG, errno.EISDIR, errno.EINVAL, errno.EILSEQ)

_reading = threading.Lock()


class Stages(Protocol):
    """What a run needs of a `Parser`."""

    @property
    def fingerprint(self) -> str: ...
    def read(self, captions: Sequence[str], /) -> Description: ...
    def look(self, pixels: Pixels, /) -> Any: ...
    def interpret(
        self, pixels: Pixels, sight: Any, description: Description, answers: Sequence[Answer], /
    ) -> Scene: ...


@dataclass(frozen=True, slots=True)
class Outcome:
    """How a job ended. If it failed, `error` is one line that names the file and the cause."""

    job: Job
    status: Literal["parsed", "skipped", "failed"]
    error: str | None = None


def run_job(parser: Stages, job: Job, *, force: bool = False) -> Outcome:
    """Parses one photo into its files, unless they are up to date. It may be repeated, from any process.

    Raises:
        OSError: for what would fail for every photo, such as a full disk or a network that won't download.
    """
    if job.fault:
        return Outcome(job, "failed", job.fault)
    try:
        source = job.source(parser.fingerprint)
    except OSError as error:
        return Outcome(job, "failed", f"{job.image}: {error.strerror}")
    try:
        if not force and job.reuse(source):
            return Outcome(job, "skipped")
        pixels = read_image(job.image)
        with _reading:
            description = parser.read(job.captions)
        scene = parser.interpret(pixels, parser.look(pixels), description, job.answers(source))
        write_scene(scene, job.stem, source)
    except OSError as error:
        if error.filename != str(job.image) and error.errno not in _BAD_NAME:
            raise
        return Outcome(job, "failed", f"{error.filename or job.image}: {error.strerror}")
    except Exception as error:  # Whatever one photo sets off, the others still get their turn.
        cause = str(error) if isinstance(error, ValueError) else repr(error)
        return Outcome(job, "failed", f"{job.image}: {cause.removeprefix(f'{job.image}: ')}")
    return Outcome(job, "parsed")


def run_jobs(
    parser: Stages, jobs: Sequence[Job], *, workers: int = 1, force: bool = False
) -> Iterator[Outcome]:
    """Yields the outcome of each job, in order. At most `workers` photos are in memory."""
    with sweeping(jobs):
        yield from in_order(partial(run_job, parser, force=force), jobs, workers)


@contextmanager
def sweeping(jobs: Sequence[Job]) -> Iterator[None]:
    """Removes the temporary files of killed runs. It does so last, in case their writer is alive."""
    folders = {job.stem.parent for job in jobs}
    remains = [path for folder in folders for path in folder.glob(UNFINISHED)]
    yield
    for path in remains:
        path.unlink(missing_ok=True)
