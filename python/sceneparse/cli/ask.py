"""`sceneparse ask`: improves one photo's scene by asking at the terminal."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from sceneparse.cli import complain
from sceneparse.cli.options import add_parser_options, load_parser

if TYPE_CHECKING:
    from sceneparse.holistic.dialogue import Dialogue
    from sceneparse.holistic.questions import Question

_HELP = 'Answer y, n or a number, or type a correction ("there is no dog"). Enter skips, and q ends.'
_YES_OR_NO = {"y": True, "yes": True, "n": False, "no": False}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", type=Path, metavar="IMAGE")
    parser.add_argument(
        "--caption",
        action="append",
        default=[],
        metavar="TEXT",
        help="may be repeated (default: those in the result)",
    )
    parser.add_argument("--captions", type=Path, metavar="FILE", help="a captions file, as for parse")
    parser.add_argument(
        "--questions", type=int, default=5, metavar="N", help="at most this many (default: 5)"
    )
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="the result is kept up to date here"
    )
    add_parser_options(parser)


def _take(dialogue: "Dialogue", question: "Question | None", reply: str) -> None:
    if question and not reply:
        dialogue.tell(question, None)
    elif question and question.kind == "count" and reply.isdecimal():
        dialogue.tell(question, int(reply))
    elif question and question.kind != "count" and reply.lower() in _YES_OR_NO:
        dialogue.tell(question, _YES_OR_NO[reply.lower()])
    else:
        dialogue.correct(reply)


def run(args: argparse.Namespace) -> int:
    from sceneparse.data.files import replacing
    from sceneparse.data.jobs import plan_jobs
    from sceneparse.data.results import result_files, write_scene

    if args.image.is_dir():
        raise ValueError(f"{args.image}: ask takes one photo, not a folder")
    (job,) = plan_jobs([args.image], args.out, captions=args.caption, captions_file=args.captions)
    if job.fault:
        raise ValueError(job.fault)
    parser, stem = load_parser(args), job.stem
    source = job.source(parser.fingerprint)
    earlier, classes = job.earlier(source), list(parser.vocabulary.names)
    if earlier.get("classes", classes) != classes:
        raise ValueError(
            f"{result_files(stem)[2]}: has other classes than {args.model}; give the --model that made it"
        )
    job = replace(job, captions=job.captions or tuple(earlier.get("captions", ())))
    dialogue = parser.dialogue(job.image, job.captions, answers=job.answers(source))
    # With its source recorded, the mended result counts as up to date, and a later `parse` leaves it alone.
    if not job.reuse(source):
        write_scene(dialogue.scene, stem, source)
    region_file = Path(f"{stem}.question.png")
    print(f"The scene so far is in {result_files(stem)[1]}\n{_HELP}")
    asked = 0
    while True:
        question = dialogue.ask() if asked < args.questions else None
        prompt = question.text if question else "No more questions. Any correction?"
        if question and question.kind == "region":
            with replacing(region_file) as temporary:
                dialogue.picture(question).save(temporary, "PNG")
            prompt += f" (see {region_file})"
        try:
            reply = input(f"\n{dialogue.scene}\n{prompt} ").strip()
        except EOFError:
            break
        if reply.lower() in ("q", "quit") or (question is None and reply.lower() in ("", "n", "no")):
            break
        try:
            _take(dialogue, question, reply)
        except ValueError as error:
            complain(f"{error}. {_HELP}")
            continue
        asked += 1
        if reply:
            write_scene(dialogue.scene, stem, source)
    region_file.unlink(missing_ok=True)
    print(f"\nThe result is {result_files(stem)[2]}")
    return 0
