"""`sceneparse demo`: parses a sample photo with its caption."""

import argparse
from pathlib import Path

from sceneparse.cli.options import add_parser_options, load_parser

# scikit-image's "chelsea", photographed by Stefan van der Walt and released under CC0.
CAPTION = "A close-up of a tabby cat with green eyes."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path("sceneparse-demo"), metavar="DIR", help="default: %(default)s"
    )
    add_parser_options(parser)


def run(args: argparse.Namespace) -> int:
    from skimage.data import chelsea

    from sceneparse.data.results import result_files, write_scene

    scene = load_parser(args).parse(chelsea(), [CAPTION])
    write_scene(scene, args.out / "chelsea")
    print(f'Caption: "{CAPTION}"')
    for item in scene.likely_objects:
        print(f"Found:   {item.label} ({item.score:.0%})")
    print(f"Picture: {result_files(args.out / 'chelsea')[1]}")
    return 0
