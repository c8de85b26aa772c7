"""`sceneparse parse`: photos and their captions to masks, objects and pictures."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sceneparse.cli import complain
from sceneparse.cli.options import add_parser_options, add_ray_option, load_parser, ray_connection

if TYPE_CHECKING:
    from sceneparse.data.jobs import Job
    from sceneparse.holistic.runs import Outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="photos, or folders of them")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="where the results go")
    parser.add_argument(
        "--caption", action="append", default=[], metavar="TEXT", help="a caption of every photo; may repeat"
    )
    parser.add_argument(
        "--captions",
        type=Path,
        metavar="FILE",
        help="COCO JSON, or JSON Lines, CSV or TSV with file_name and caption",
    )
    parser.add_argument(
        "--no-captions", action="store_true", help="don't look for metadata.jsonl, photo.txt and the like"
    )
    parser.add_argument("--force", action="store_true", help="redo results that are up to date")
    parser.add_argument(
        "--workers", type=int, metavar="N", help="photos parsed at once (a core each, up to 4)"
    )
    add_parser_options(parser)
    add_ray_option(parser)


def run(args: argparse.Namespace) -> int:
    from sceneparse.data.jobs import plan_jobs
    from sceneparse.holistic.runs import run_jobs
    from sceneparse.vision.threads import sharing_cores

    if args.out.exists() and not args.out.is_dir():
        raise ValueError(f"{args.out}: --out must be a folder")
    if args.workers is not None and args.workers < 1:
        raise ValueError(f"--workers must be at least 1, got {args.workers}")
    jobs = plan_jobs(
        args.inputs,
        args.out,
        captions=[text.strip() for text in args.caption if text.strip()],
        captions_file=args.captions,
        find_captions=not args.no_captions,
    )
    if args.ray:
        with ray_connection(args.ray):
            from sceneparse.cluster import parsing

            settings = {"device": args.device, "workers": args.workers, "force": args.force}
            return _follow(
                parsing.run_jobs(lambda: load_parser(args), jobs, args.out, **settings), jobs, args.out
            )
    parser = load_parser(args)
    with sharing_cores(len(jobs), args.workers) as workers:
        return _follow(run_jobs(parser, jobs, workers=workers, force=args.force), jobs, args.out)


def _follow(outcomes: "Iterable[Outcome]", jobs: "Sequence[Job]", out: Path) -> int:
    """Shows a run's progress, failures and totals, and gives its exit status."""
    from tqdm import tqdm

    from sceneparse._progress import progress
    from sceneparse.data.matching import note

    note(
        [job.stem.name for job in jobs if job.stem.name != job.image.stem],
        "results that keep their photo's extension, as the shorter name is taken",
    )
    totals: Counter[str] = Counter()
    for outcome in progress(outcomes, "parsing", len(jobs)) if len(jobs) > 1 else outcomes:
        totals[outcome.status] += 1
        if outcome.error:
            with tqdm.external_write_mode(sys.stderr):
                complain(outcome.error)
    print(
        f"{totals['parsed']:,} parsed, {totals['skipped']:,} up to date, {totals['failed']:,} failed: {out}"
    )
    return int(totals["failed"] > 0)
