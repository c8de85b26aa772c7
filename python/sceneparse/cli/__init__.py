"""The `sceneparse` command.

Each command is a module here with `add_arguments(parser)` and `run(args) -> int`. Only the chosen one is
imported, and it imports torch and spaCy inside `run`, so that help and usage errors come at once.
"""

import argparse
import importlib
import sys
from collections.abc import Sequence

COMMANDS = {
    "demo": "parse a sample photo with its caption",
    "parse": "parse photos, with or without captions",
    "report": "write a page on which to review results",
    "export": "write results as a COCO, VOC or YOLO data set",
    "ask": "improve a photo's scene by answering questions",
    "text": "show the counts and relations that sentences state",
    "train": "train a model on your own data",
    "evaluate": "score a model, with ablations",
    "solve": "solve a graphical model in a UAI file",
    "pursue": "find what is on a table by asking questions",
    "train-pursuit": "train a model for pursue",
}


def complain(error: Exception | str) -> None:
    """Tells the user of a fault, in one line on standard error."""
    if isinstance(error, OSError) and error.filename:
        error = f"{error.filename}: {error.strerror}"
    print("sceneparse: error:", " ".join(str(error).splitlines()), file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command. Bad input, raised as ValueError or OSError, ends in one line and exit status 1."""
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="sceneparse", description="Parse photos and their captions.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        if words[:1] == [name]:
            command = importlib.import_module(f"sceneparse.cli.{name.replace('-', '_')}")
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    args = parser.parse_args(words)
    try:
        return int(args.run(args))
    except (ValueError, OSError) as error:
        complain(error)
        return 1
    except KeyboardInterrupt:
        return 130
