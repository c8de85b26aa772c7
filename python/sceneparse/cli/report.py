"""`sceneparse report`: a static page on which to review results."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", type=Path, metavar="RESULTS", help="the --out folder of parse or pursue")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="a new folder, or an earlier report (default: RESULTS/review)"
    )


def run(args: argparse.Namespace) -> int:
    from sceneparse.report.review import write_review

    if not args.results.is_dir():
        raise ValueError(f"{args.results}: not a folder of results")
    print(f"Open {write_review(args.results, args.out or args.results / 'review')}")
    return 0
