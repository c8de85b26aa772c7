"""`sceneparse export`: results as a data set for other tools."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", type=Path, metavar="RESULTS", help="the --out folder of sceneparse parse")
    parser.add_argument("--format", required=True, choices=("coco", "voc", "yolo"))
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="a new folder, or an earlier export"
    )
    parser.add_argument(
        "--min-score",
        type=float,
        default=0.5,
        metavar="P",
        help="leave out less likely objects (default: %(default)s)",
    )
    parser.add_argument(
        "--no-photos", action="store_true", help="write the labels without copying the photos"
    )
    parser.add_argument(
        "--ids-from", type=Path, metavar="FILE", help="take the ids of this COCO file, to score against it"
    )


def run(args: argparse.Namespace) -> int:
    from sceneparse.data.exports import export

    count = export(
        args.results,
        args.out,
        args.format,
        min_score=args.min_score,
        photos=not args.no_photos,
        ids_from=args.ids_from,
    )
    print(f"{count:,} exported: {args.out}")
    return 0
