"""The options that every command which parses photos shares."""

import argparse
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from sceneparse import DEFAULT_MODEL

if TYPE_CHECKING:
    from sceneparse.holistic.parser import Parser


def add_network_options(parser: argparse.ArgumentParser) -> None:
    """Where the networks run, and on how many pixels."""
    parser.add_argument("--device", help="cpu or cuda (default: cuda when there is one)")
    for network in ("backbone", "detector"):
        parser.add_argument(
            f"--{network}-size",
            type=int,
            metavar="N",
            help=f"scale photos to about N x N pixels for the {network}; larger is slower and sees more",
        )


def add_parser_options(parser: argparse.ArgumentParser) -> None:
    """The model and its settings."""
    parser.add_argument(
        "--model",
        default=DEFAULT_MODEL,
        metavar="M",
        help="a shipped model or a model folder (default: %(default)s)",
    )
    add_network_options(parser)
    parser.add_argument(
        "--max-boxes-per-class", type=int, metavar="N", help="default: no cap; the paper's is 3"
    )


def add_ray_option(parser: argparse.ArgumentParser) -> None:
    """The cluster to work on."""
    parser.add_argument(
        "--ray",
        nargs="?",
        const="local",
        metavar="ADDRESS",
        help="work on the Ray cluster at HOST:PORT or auto; with no address, on a private local one",
    )


def ray_connection(address: str) -> AbstractContextManager[None]:
    """The connection that `--ray` asks for."""
    try:
        from sceneparse.cluster import connect
    except ModuleNotFoundError as error:
        raise ValueError(str(error)) from error
    return connect(address)


def load_parser(args: argparse.Namespace) -> "Parser":
    """The parser that `add_parser_options` describes."""
    from sceneparse.holistic.parser import Parser

    return Parser.load(
        args.model,
        device=args.device,
        backbone_size=args.backbone_size,
        detector_size=args.detector_size,
        max_boxes_per_class=args.max_boxes_per_class,
    )
