"""Which photo each caption is about, and what is left over on either side."""

import logging
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from sceneparse.data.captions import Captioned, NoCaptionsError, read_captions

_CAPTION_FILES = re.compile(
    r"(metadata|captions|sentences)\.(jsonl|csv|tsv)|captions\.(json|txt)", re.IGNORECASE
)

_log = logging.getLogger("sceneparse")


def note(names: Sequence[object], what: str) -> None:
    """Tells the user how many things `what` is true of, and the first few; nothing if there are none."""
    if names:
        _log.warning("%s: %s (%s)", what, f"{len(names):,}", _some(names))


def _some(names: Sequence[object]) -> str:
    return ", ".join([*map(str, names[:3]), "..."][: len(names)])


def absolute(path: str | os.PathLike[str]) -> Path:
    """The path from the root, without `..`. Links keep the names that captions use."""
    return Path(os.path.normpath(Path(path).absolute()))


def caption_files(photos: Mapping[Path, str]) -> list[Path]:
    """The files such as `metadata.jsonl` in the photos' folders, up to where their names start."""
    folders: set[Path] = set()
    for path, name in photos.items():
        folders.update(path.parents[: name.count("/") + 1])
    return [file for folder in sorted(folders) for file in caption_files_in(folder)]


def caption_files_in(folder: Path) -> list[Path]:
    """The files such as `metadata.jsonl` in one folder."""
    return sorted(path for path in folder.glob("[cmsCMS]*") if _CAPTION_FILES.fullmatch(path.name))


def match_captions(
    files: Iterable[Path], photos: Mapping[Path, str], *, discovered: bool = False
) -> dict[Path, Captioned]:
    """What the files say of each photo. Rows that match no photo are counted in a warning.

    Args:
        photos: each photo's `absolute` path, and its name within the folder that the user gave.
        discovered: the user did not name the files, so they may hold no captions, and speak only of the
            photos under their own folder.
    """
    said: dict[Path, Captioned] = {}
    index = None
    for file in files:
        try:
            rows = read_captions(file)
        except NoCaptionsError as error:
            if not discovered:
                raise
            _log.warning("%s; not used", error)
            continue
        index = index or PhotoIndex(photos)
        folder, strays = absolute(file).parent, []
        earlier = {path: set(photo.captions) for path, photo in said.items()}
        for name, row in rows.items():
            found = index.find(name, folder, within=discovered)
            if len(found) > 1:
                raise ValueError(f"{file}: {name} could be any of {_some(found)}; add its folder to the name")
            if not found:
                strays += [name] * len(row.captions)
                continue
            photo = said.setdefault(found[0], Captioned())
            photo.captions += [text for text in row.captions if text not in earlier.get(found[0], ())]
            photo.scene_type = row.scene_type or photo.scene_type
        if strays:
            names = _some(list(dict.fromkeys(strays)))
            _log.warning("%s: captions that match no photo: %s (%s)", file, f"{len(strays):,}", names)
    return said


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


class PhotoIndex:
    """Finds photos by names as people write them: in any case, with or without folders and extension."""

    def __init__(self, photos: Mapping[Path, str]) -> None:
        self._names = photos
        self._by_ending: dict[str, list[Path]] = defaultdict(list)
        for path in photos:
            for ending in {_folded(path.name), _folded(path.stem)}:
                self._by_ending[ending].append(path)

    def find(self, name: str, folder: Path, *, within: bool = False) -> list[Path]:
        """The photos that fit a name best, in a file that lies in `folder`, and if need be `within` it."""
        beside = absolute(folder / name)
        if beside in self._names:
            return [beside]
        parts = PurePosixPath(_folded(name)).parts
        fits: dict[tuple[int, bool], list[Path]] = defaultdict(list)
        for path in self._by_ending.get(parts[-1], ()) if parts else ():
            if within and not path.is_relative_to(folder):
                continue
            if fit := self._fit(path, parts[:-1], beside):
                fits[fit, path.name == beside.name].append(path)
        return fits[max(fits)] if fits else []

    def _fit(self, path: Path, folders: tuple[str, ...], beside: Path) -> int:
        """How well the `folders` of a written name, which leads to `beside`, fit a photo; 0 is not at all."""
        own = PurePosixPath(_folded(self._names[path])).parts[:-1]
        if _folded(str(beside.parent)) == _folded(str(path.parent)):
            return 5
        if folders == own:
            return 4
        if os.path.lexists(beside):
            return 3 * (beside.resolve() == path.resolve())
        if not folders or PurePosixPath(_folded(path.parent.as_posix())).parts[-len(folders) :] == folders:
            return 2
        # A full path on another machine, such as C:/photos/cats/1.jpg, still ends as ours does.
        elsewhere = bool(folders) and (folders[0] == "/" or folders[0].endswith(":"))
        ending = own or (_folded(path.parent.name),)
        return int(elsewhere and folders[-len(ending) :] == ending)
