"""The review page: static files that show a folder of results, the most doubtful first.

The page in `page/` draws everything from data. It loads `index.js`, with a short row for each result, and a
result's pictures and `results/N.js` only when they are shown. They are scripts so that it works from a disk.
"""

import json
import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from PIL import Image

from sceneparse._progress import progress
from sceneparse.data.files import rebuilding
from sceneparse.data.images import opened, orientation, read_preview
from sceneparse.data.matching import note
from sceneparse.data.results import file_digest, find_results, naming_result, result_files
from sceneparse.scene import drawing
from sceneparse.scene.scene import LIKELY

_SIDE = 1024
"""The longer side of the page's pictures, at most."""
_LISTED = 0.2
"""Less likely objects are left out, unless a phrase may mean them."""
_BATCH = 64


def write_review(results: str | os.PathLike[str], out: str | os.PathLike[str]) -> Path:
    """Writes the page for a folder of `parse` or `pursue` results, and returns its `index.html`.

    Args:
        out: a new folder, or an earlier page, which is replaced. It needs no other file, so it can be moved.
    """
    colours: dict[str, drawing.Colour] = {}

    def entries() -> Iterator[tuple[int, Path, Any]]:
        for number, (path, content) in enumerate(progress(find_results(Path(results)), "reviewing")):
            with naming_result(path):
                names = content.get("classes") or next((q["answer"] for q in content["queries"]), ())
                if not colours.keys() >= set(names):
                    colours.update(drawing.class_colours(list(names)) | colours)
            yield number, path, content

    with rebuilding(Path(out), "report") as folder, ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        for part in ("results", "photos", "masks"):
            (folder / part).mkdir()
        write, waiting = partial(_write_result, Path(results), folder, Path(out), colours), entries()
        rows: list[dict[str, Any]] = []
        while batch := list(islice(waiting, _BATCH)):
            rows += pool.map(write, *zip(*batch, strict=True))
        if not rows:
            raise ValueError(f"{results}: no results of `sceneparse parse` or `pursue` found")
        note(
            [row["name"] for row in rows if row["drawn"]],
            "results shown without their photo, which moved or changed",
        )
        title = Path(results).resolve().name
        _write_script(folder / "index.js", "showIndex", {"title": title, "colours": colours, "rows": rows})
        for file in Path(__file__).with_name("page").iterdir():
            shutil.copyfile(file, folder / file.name)
    return Path(out) / "index.html"


def uncertainty(content: Any) -> float:
    """The share of a result's labels that are expected to be wrong or missing, by its own probabilities."""
    chances = [*content.get("presence", {}).values(), *(item["score"] for item in content["objects"])]
    wrong = sum(min(chance, 1 - chance) for chance in chances)
    right = sum(chance for chance in chances if chance >= LIKELY)
    return float(wrong / (wrong + max(right, 1)))


def _write_script(path: Path, function: str, content: Any) -> None:
    text = json.dumps(json.dumps(content, separators=(",", ":"), allow_nan=False))
    path.write_text(f"{function}(JSON.parse({text}));\n", encoding="ascii")


def _write_result(
    results: Path,
    folder: Path,
    earlier: Path,
    colours: dict[str, drawing.Colour],
    number: int,
    path: Path,
    content: Any,
) -> dict[str, Any]:
    """Writes a result's pictures and details, and returns its row of the index."""
    stem = path.with_suffix("")
    photo = _copy_photo(content.get("source"), folder, earlier, number)
    with naming_result(path):
        size, mentions = (content["width"], content["height"]), content.get("mentions", [])
        if "classes" in content:
            shades = [colours[name] for name in content["classes"]]
            _write_mask(result_files(stem)[0], shades, folder / "masks" / f"{number}.png")
        meant = {row for mention in mentions for row, _ in mention["objects"]}
        objects = [
            item if item["score"] >= _LISTED or row in meant else None
            for row, item in enumerate(content["objects"])
        ]
        details = {key: content.get(key) for key in ("mentions", "relations", "unmentioned", "queries")}
        _write_script(
            folder / "results" / f"{number}.js", "showDetails", {"id": number, "objects": objects, **details}
        )
        likely = [item for item in content["objects"] if item["score"] >= LIKELY]
        worst = max(mentions, key=_doubt, default=None)
        return {
            "id": number,
            "name": stem.relative_to(results).as_posix(),
            "size": size,
            "photo": photo or _copy_drawing(stem, size, folder, number),
            "drawn": photo is None,
            "masked": "classes" in content,
            "sceneType": content.get("scene_type"),
            "captions": content.get("captions", []),
            "labels": [item["label"] for item in likely],
            "present": [name for name, chance in content.get("presence", {}).items() if chance >= LIKELY],
            "boxes": [] if "classes" in content else [item["box"] for item in likely],
            "questions": len(content["queries"]) if "queries" in content else None,
            "doubt": round(_doubt(worst), 3) if worst else 0,
            "doubted": worst["text"] if worst else None,
            "uncertainty": round(uncertainty(content), 3),
        }


def _doubt(mention: Any) -> float:
    return float(min(mention["doubt"] + mention["count_doubt"], 1))


def _copy_photo(source: Any, folder: Path, earlier: Path, number: int) -> str | None:
    """The name of a reduced copy of a result's photo; None if that is no longer where it was."""
    try:
        name, photo = f"photos/{number}-{int(source['sha256'][:16], 16):x}.jpg", Path(source["path"])
        kept = (earlier / name).is_file()
        if not kept and file_digest(photo) != source["sha256"]:
            return None
        photo = earlier / name if kept else photo
        with opened(photo) as image:
            ready = (image.format, image.mode, orientation(image)) == ("JPEG", "RGB", 1)
            # The page may be passed on, and EXIF can say where a photo was taken.
            ready &= max(image.size) <= _SIDE and not image.info.keys() & {
                "exif",
                "xmp",
                "photoshop",
                "comment",
            }
        small = None if ready else read_preview(photo, _SIDE)
    except (OSError, ValueError, KeyError, TypeError):
        return None
    if small:
        small.info.clear()
        small.save(folder / name, quality=85)
    else:
        shutil.copyfile(photo, folder / name)
    return name


def _copy_drawing(stem: Path, size: tuple[int, int], folder: Path, number: int) -> str | None:
    """The name of a copy of the result's own picture, without its captions; None if it has none."""
    for path in (result_files(stem)[1], Path(f"{stem}.detections.png")):
        if path.is_file():
            with opened(path) as image:
                width, height = drawing.canvas_size(size)
                left = (image.width - width) // 2
                image.convert("RGB").crop((left, 0, left + width, height)).save(
                    folder / f"photos/{number}.jpg"
                )
            return f"photos/{number}.jpg"
    return None


def _write_mask(path: Path, colours: list[drawing.Colour], target: Path) -> None:
    """A reduced copy of a mask in the classes' colours, with the background clear."""
    with opened(path) as mask:
        mask.thumbnail((_SIDE, _SIDE), Image.Resampling.NEAREST)
        mask.putpalette([channel for colour in colours for channel in colour])
        mask.save(target, transparency=0, compress_level=1)
