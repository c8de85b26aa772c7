"""Writing files whole or not at all, and reading text and JSON with errors that name the file."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ftfy

UNFINISHED = "." + "[0-9a-f]" * 32 + ".part"
"""The glob pattern of the temporary files that a killed process leaves behind."""

_MARK = ".sceneparse"
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary path beside `path`, and moves it there if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield temporary
        temporary.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        temporary.unlink(missing_ok=True)


def json_bytes(content: Any) -> bytes:
    """A line of UTF-8 JSON. The stray bytes of a file name that is not UTF-8 become JSON escapes."""
    return (json.dumps(content, ensure_ascii=False) + "\n").encode(errors="backslashreplace")


def write_bytes(path: Path, content: bytes) -> None:
    """Writes a file atomically."""
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def write_json(path: Path, content: Any) -> None:
    """Writes UTF-8 JSON atomically."""
    write_bytes(path, json_bytes(content))


def read_text(path: str | os.PathLike[str]) -> str:
    """A file in UTF-8, UTF-16 or Windows-1252, with `\\n` for every line ending."""
    text = ftfy.guess_bytes(Path(path).read_bytes())[0]
    if "\0" in text:
        raise ValueError(f"{path}: not a text file; save it as UTF-8 text or CSV")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_lines(path: Path) -> tuple[str, ...]:
    """The lines of a text file that are not blank, stripped; none if there is no such file."""
    lines = read_text(path).split("\n") if path.is_file() else []
    return tuple(line.strip() for line in lines if line.strip())


def read_json(path: str | os.PathLike[str]) -> Any:
    """The content of a JSON file."""
    try:
        return json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{path}: not valid JSON: {error}") from error


@contextmanager
def rebuilding(folder: Path, purpose: str) -> Iterator[Path]:
    """Yields an empty folder whose content takes the place of `folder`'s if the block ends without an error.

    `folder` must be new, empty, or built earlier for the same `purpose` and untouched since: people correct
    exported labels in place, and that work must not be lost.
    """
    mark, draft = folder / _MARK, folder / f"{_MARK}.part"
    old = list(folder.glob("[!.]*"))
    if old and read_lines(mark) != (purpose,):
        raise ValueError(f"{folder}: holds other files than an earlier {purpose}; choose a new folder")
    for path in (path for top in old for path in (top, *top.rglob("[!.]*"))):
        if not path.is_dir() and path.lstat().st_mtime_ns > mark.stat().st_mtime_ns:
            raise ValueError(f"{path}: added or changed since the {purpose}; choose a new folder")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        yield draft
        new = list(draft.iterdir())
        write_bytes(mark, f"{purpose}\n".encode())
        (draft / ".old").mkdir()
        for path in old:
            path.rename(draft / ".old" / path.name)
        for path in new:
            path.rename(folder / path.name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def is_ours(folder: Path) -> bool:
    """Whether a folder is one of our exports or review pages, whose pictures are copies."""
    return (folder / _MARK).is_file()


def walk(folder: Path) -> Iterator[Path]:
    """The files under a folder, without hidden ones and without our own exports and review pages.

    Links to folders are followed, unless they lead back to a folder above.
    """

    def visit(place: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        if (real := place.resolve()) in above:
            return
        for entry in sorted(os.scandir(place), key=lambda entry: entry.name):
            path = place / entry.name
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                continue
            if not entry.is_dir():
                yield path
            elif not is_ours(path):
                yield from visit(path, (*above, real))

    return visit(folder, tuple(folder.resolve().parents))
