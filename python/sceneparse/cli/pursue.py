"""`sceneparse pursue`: the tableware in a photo, and the questions that found them."""

import argparse
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from sceneparse.cli import complain

if TYPE_CHECKING:
    from sceneparse.pursuit import TableScene


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", type=Path, metavar="IMAGE", help="photos, or folders of them")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="where the results go")
    parser.add_argument(
        "--queries", type=int, default=140, metavar="N", help="the most questions to ask (default: 140)"
    )
    parser.add_argument("--order", choices=["pursuit", "random"], default="pursuit", help="default: pursuit")
    parser.add_argument(
        "--rule",
        choices=["information", "entropy"],
        default="information",
        help="what pursuit maximises (default: information)",
    )
    parser.add_argument("--batch", type=int, default=1, metavar="N", help="choose N questions at a time")
    parser.add_argument(
        "--caption", action="append", default=[], metavar="TEXT", help="a caption of every photo; may repeat"
    )
    parser.add_argument(
        "--ask-me", action="store_true", help="answer the questions yourself, at the terminal"
    )
    parser.add_argument("--model", default="tables", metavar="M", help="a shipped model or a model folder")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    parser.add_argument(
        "--device", help="where the backbone runs: cpu or cuda (default: cuda when there is one)"
    )


def run(args: argparse.Namespace) -> int:
    if args.queries < 0 or args.batch < 1 or args.seed < 0:
        raise ValueError("--queries and --seed must be at least 0, and --batch at least 1")
    stems = _stems(args.images, args.out)
    args.out.mkdir(parents=True, exist_ok=True)

    from sceneparse.data.images import read_image
    from sceneparse.pursuit import Pursuer, PursuitOptions, write_table_scene
    from sceneparse.pursuit.terminal import TerminalAnswerer

    options = PursuitOptions(order=args.order, rule=args.rule, seed=args.seed)
    pursuer = Pursuer.load(args.model, args.device)
    person = (
        TerminalAnswerer(pursuer.model.prior.world, args.out / "question.window.png") if args.ask_me else None
    )
    failed = False
    for path, stem in stems.items():
        try:
            _require_replaceable(Path(f"{stem}.json"))
            image = read_image(path)
        except (ValueError, OSError) as error:
            complain(error)
            failed = True
            continue
        scene = pursuer.pursue(
            image, args.caption, queries=args.queries, batch=args.batch, answerer=person, options=options
        )
        write_table_scene(scene, path, stem)
        print(f"{path}: {_summary(scene)}: {stem}.json")
    return int(failed)


def _stems(inputs: list[Path], out: Path) -> dict[Path, Path]:
    """Each photo, and the stem of its results. Namesakes keep their extensions, or are refused."""
    from sceneparse.data.images import find_images

    names: dict[Path, Path] = {}
    for given in inputs:
        if given.is_dir():
            if not (found := find_images(given)):
                raise ValueError(f"{given}: no photos found")
            names |= {path: path.relative_to(given) for path in found}
        else:
            names[given] = Path(given.name)
    rivals = Counter(str(name.with_suffix("")).casefold() for name in names.values())
    stems, owners = {}, dict[str, Path]()
    for path, name in names.items():
        stems[path] = out / (
            name if rivals[str(name.with_suffix("")).casefold()] > 1 else name.with_suffix("")
        )
        if (owner := owners.setdefault(str(stems[path]).casefold(), path)) != path:
            raise ValueError(
                f"{owner} and {path} would both write {stems[path]}.json; give their common folder"
            )
    return stems


def _require_replaceable(record: Path) -> None:
    from sceneparse.data.files import read_json

    if record.exists() and not (
        isinstance(old := read_json(record), dict) and {"table", "queries"} <= old.keys()
    ):
        raise ValueError(f"{record}: already exists and is not a result of pursue; choose another --out")


def _summary(scene: "TableScene") -> str:
    if scene.table is None:
        return "no table found"
    counts = Counter(item.label for item in scene.objects if item.score >= 0.5)
    found = ", ".join(f"{label} x{count}" for label, count in counts.items())
    return f"{found or 'a table, with no object more likely than not'} after {len(scene.queries)} questions"
