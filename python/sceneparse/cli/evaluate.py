"""`sceneparse evaluate`: scores and ablations."""

import argparse
from pathlib import Path

from sceneparse.cli.options import add_parser_options, load_parser


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        required=True,
        action="extend",
        nargs="+",
        metavar="PATH",
        help="a VOC folder or COCO instances file",
    )
    parser.add_argument("--split", help="the list to take from VOC folders, or 'all' (default: test)")
    parser.add_argument(
        "--thumbnail", type=int, metavar="N", help="reduce each photo's longer side to N pixels"
    )
    parser.add_argument("--quick", action="store_true", help="leave out the ablations")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures to FILE")
    add_parser_options(parser)


def run(args: argparse.Namespace) -> int:
    from sceneparse.data.datasets import read_dataset
    from sceneparse.data.files import write_json
    from sceneparse.data.models import read_vocabulary

    if args.thumbnail is not None and args.thumbnail < 1:
        raise ValueError(f"--thumbnail is {args.thumbnail}, and must be at least 1")
    vocabulary = read_vocabulary(args.model)
    samples = [
        sample
        for path in args.data
        for sample in read_dataset(path, vocabulary, args.split, default_split="test")
    ]

    from sceneparse.report import conditions
    from sceneparse.report.evaluation import evaluate
    from sceneparse.report.evaluation_tables import figures, format_evaluation

    chosen = conditions.HEADLINE if args.quick else conditions.ALL
    result = evaluate(load_parser(args), samples, chosen, args.thumbnail)
    print(format_evaluation(result))
    if args.json:
        write_json(args.json, figures(result))
    return 0
