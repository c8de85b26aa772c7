"""Files of captions: COCO JSON, JSON Lines, CSV, TSV, and a text file beside a photo."""

import ast
import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from sceneparse.data.files import read_lines, read_text

# Columns and keys, in order of preference, in lower case without spaces or punctuation.
_NAME_KEYS = (
    *("filename", "imagefilename", "imagefile", "imagename", "imagepath", "filepath"),
    *("file", "image", "photo", "path", "imageid"),
)
_CAPTION_KEYS = (r"(captions?|text)\d*", r"(sentences?|descriptions?|alttext|alt|comment)\d*")
_DELIMITERS = ",;\t|"
_HEADER_ROWS = 30
"""How far down a table its header may be."""
_NUMBERS = re.compile(r"\d+(\.0*)?(\s+[-+]?[\d.]+(e[-+]?\d+)?){4,}", re.IGNORECASE)

_Row = tuple[str, Iterable[str], Iterable[Any]]
"""Where in the file a row is, its keys and its values."""


@dataclass
class Captioned:
    """What a captions file says about one photo."""

    captions: list[str] = field(default_factory=list)
    scene_type: str | None = None


def read_captions(path: Path) -> dict[str, Captioned]:
    """The captions of each photo, by its file name with forward slashes. Repeated names add up."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers", ".parquet"):
        raise ValueError(f"{path}: save this table as CSV")
    photos: dict[str, Captioned] = {}
    captioned = False
    for place, keys, values in _rows(path):
        cells = list(values)
        name_column, caption_columns, type_column = _columns(tuple(keys))
        if name_column is None or not str(cells[name_column] or "").strip():
            if name_column is not None and not any(cells[column] for column in caption_columns):
                continue
            raise ValueError(f"{path}: {place} has no file_name")
        photo = photos.setdefault(str(cells[name_column]).strip().replace("\\", "/"), Captioned())
        captioned |= bool(caption_columns) or type_column is not None
        if type_column is not None:
            photo.scene_type = str(cells[type_column] or "").strip() or photo.scene_type
        for column in caption_columns:
            texts = _texts(cells[column])
            if not all(isinstance(text, str) for text in texts):
                raise ValueError(f"{path}: {place}: a caption must be text or a list of texts")
            photo.captions += [text.strip() for text in texts if text.strip()]
    if photos and not captioned:
        raise NoCaptionsError(f"{path}: no row has a caption, captions or text")
    return photos


class NoCaptionsError(ValueError):
    """A file is readable, but is about something other than captions."""


def read_sidecar(path: Path) -> tuple[str, ...]:
    """The captions in a text file, one a line; none if there is no such file or it holds YOLO boxes."""
    lines = read_lines(path)
    return () if holds_boxes(lines) else lines


def holds_boxes(lines: tuple[str, ...]) -> bool:
    """Whether the lines of a text file are rows of numbers, as YOLO's are."""
    return bool(lines) and bool(_NUMBERS.fullmatch(lines[0]))


@lru_cache(64)
def _columns(keys: tuple[str, ...]) -> tuple[int | None, list[int], int | None]:
    """Which of the keys are the file name, the captions and the scene type."""
    plain = [re.sub(r"[\W_]", "", key.lower()) for key in keys]
    captions = ([k for k, key in enumerate(plain) if re.fullmatch(form, key)] for form in _CAPTION_KEYS)
    return (
        next((plain.index(key) for key in _NAME_KEYS if key in plain), None),
        next(filter(None, captions), []),
        plain.index("scenetype") if "scenetype" in plain else None,
    )


def _texts(value: Any) -> list[Any]:
    """The captions in a value. A table's cell may hold a list, as pandas and `json.dumps` write one."""
    if isinstance(value, str) and re.fullmatch(r"""\s*\[\s*(["'].*["']\s*)?\]\s*""", value, re.DOTALL):
        for parse in (json.loads, ast.literal_eval):
            try:
                return list(parse(value.strip()))
            except (ValueError, SyntaxError):
                continue
    if isinstance(value, list):
        return [text for text in value if text is not None]
    return [] if value is None or value != value else [value]  # pandas writes NaN for a missing caption.


def _rows(path: Path) -> Iterator[_Row]:
    text = read_text(path)
    if not text.strip():
        return
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv") or not ("json" in suffix or text.lstrip()[0] in "[{"):
        yield from _table_rows(path, text)
        return
    for place, row in _json_rows(path, text):
        if not isinstance(row, dict):
            raise ValueError(f"{path}: {place} is not an object with a file_name")
        yield place, row.keys(), row.values()


def _json_rows(path: Path, text: str) -> Iterator[tuple[str, Any]]:
    """The rows of JSON Lines, a JSON list, COCO captions, or an object from file name to captions."""
    decoder, space, values = json.JSONDecoder(), re.compile(r"\s*"), []
    position, line = 0, 1
    try:
        while (start := space.match(text, position).end()) < len(text):  # type: ignore[union-attr]
            line += text.count("\n", position, start)
            value, position = decoder.raw_decode(text, start)
            values.append((f"line {line}", value))
            line += text.count("\n", start, position)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{path}: not valid JSON: {error}") from error
    content = values[0][1]
    if len(values) > 1 or (isinstance(content, dict) and _columns(tuple(content))[0] is not None):
        yield from values
    elif isinstance(content, list):
        yield from ((f"item {number}", row) for number, row in enumerate(content, 1))
    elif not isinstance(content, dict):
        yield from values
    elif "annotations" in content or "images" in content:
        yield from _coco_rows(path, content)
    else:
        yield from ((name, {"file_name": name, "caption": said}) for name, said in content.items())


def _coco_rows(path: Path, content: Any) -> Iterator[tuple[str, Any]]:
    try:
        names = {str(image["id"]): image["file_name"] for image in content["images"]}
        for number, note in enumerate(content["annotations"], 1):
            name = names.get(str(note["image_id"]), f"image id {note['image_id']}")
            yield f"annotation {number}", {"file_name": name, "caption": note["caption"]}
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path}: not a COCO captions file: missing or wrong {error}") from error


def _table_rows(path: Path, text: str) -> Iterator[_Row]:
    delimiter, start = _find_header(path, text)
    lines = islice(io.StringIO(text), start, None)
    table = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        header = next(table)
        line += 1
        for cells in table:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise csv.Error(f"more cells than the header has; put quotes around text with {delimiter!r}")
            if any(cell.strip() for cell in cells) and cells != header:
                yield f"line {line}", header, cells + [""] * (len(header) - len(cells))
            line = start + table.line_num + 1
    except csv.Error as error:
        hint = "" if "quotes" in str(error) else "; is a quote unmatched?"
        raise ValueError(f"{path}: line {line}: {error}{hint}") from error


def _find_header(path: Path, text: str) -> tuple[str, int]:
    """The delimiter under which a line near the top names the columns, and how many lines precede it."""
    for number, line in enumerate(islice(io.StringIO(text), _HEADER_ROWS)):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            name, captions, scene_type = _columns(tuple(cells))
            if name is not None and (captions or scene_type is not None):
                return delimiter, number
    raise NoCaptionsError(f"{path}: no header row with the columns file_name and caption, captions or text")
