"""The classes of a model, and the words for each."""

import functools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import ftfy

from sceneparse.scene.inflection import plurals, singulars

BACKGROUND = "background"
SHIPPED = ("voc20", "coco80")
MAX_CLASSES = 254
"""Masks are 8-bit, with 0 for background and 255 for void."""

_MAX_FILE_BYTES = 1 << 20
_FOLDER = Path(__file__).parent / "vocabularies"
# Names that mean a whole shipped class, unlike "puppy" or "taxi", which mean a part of one.
_OTHER_NAMES = {
    "airplane": ("plane", "aircraft"),
    "bicycle": ("bike",),
    "cell phone": ("phone", "mobile phone"),
    "cow": ("cattle",),
    "dining table": ("table",),
    "donut": ("doughnut",),
    "person": ("human",),
    "potted plant": ("plant",),
    "refrigerator": ("fridge",),
    "sports ball": ("ball",),
    "tv": ("television",),
}

_Classes = dict[str, tuple[str, ...]]


def _plain(phrase: str) -> str:
    """Lower case, with single spaces for hyphens, underscores and the like."""
    return " ".join(re.findall(r"[^\W_]+", phrase.lower()))


def _inflected(phrase: str, *, plural: bool) -> list[str]:
    """A plain phrase with its head noun in the other number: "glass of wine" -> "glasses of wine"."""
    head, of, rest = phrase.partition(" of ")
    modifiers, space, noun = head.rpartition(" ")
    return [modifiers + space + form + of + rest for form in (plurals if plural else singulars)(noun)]


def _checked(entries: Iterable[tuple[str, Sequence[str]]]) -> _Classes:
    classes: _Classes = {}
    owners: dict[str, str] = {}
    for name, synonyms in entries:
        if not _plain(name):
            raise ValueError(f"a class has no name: {name!r}")
        if _plain(name) == BACKGROUND:
            raise ValueError(f"{name!r} is always class 0, so it cannot come after other classes")
        if _plain(name) in map(_plain, classes):
            raise ValueError(f"the class {name!r} is listed twice")
        classes[name] = tuple(word for word in synonyms if _plain(word))
        for word in (name, *classes[name]):
            if (owner := owners.setdefault(_plain(word), name)) != name:
                raise ValueError(f"{word!r} is a word for both {owner!r} and {name!r}; keep it for one")
        if len(classes) > MAX_CLASSES:
            raise ValueError(f"more than {MAX_CLASSES} classes")
    if not classes:
        raise ValueError("no classes")
    return classes


def _read(path: Path) -> _Classes:
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise ValueError("a class file may hold at most 1 MB")
    text = ftfy.guess_bytes(path.read_bytes())[0].removeprefix("\ufeff")
    entries = []
    for number, line in enumerate(text.splitlines(), 1):
        name, _, synonyms = (part.strip() for part in line.partition("#")[0].partition(":"))
        if re.search(r"[,;\t\0]", name) or ":" in synonyms or name.isdigit():
            raise ValueError(f"line {number} is not `name` or `name: synonym, synonym`: {line[:60]!r}")
        if name or synonyms:
            entries.append((name, [word.strip() for word in re.split("[,;]", synonyms)]))
    if entries and _plain(entries[0][0]) == BACKGROUND:
        del entries[0]
    return _checked(entries)


@functools.cache
def _everyday_synonyms() -> _Classes:
    """The shipped vocabularies' words for a class, under each plain name of that class."""
    known = {name: (name, *words) for name, words in _read(_FOLDER / "coco80.txt").items()}
    for name, words in _read(_FOLDER / "voc20.txt").items():
        known[name] = (*words, *(synonym for word in (name, *words) for synonym in known.get(word, ())))
    known |= {other: known[name] for name, others in _OTHER_NAMES.items() for other in others}
    return {name.replace(" ", ""): tuple(map(_plain, words)) for name, words in known.items()}


class Vocabulary:
    """Class names in mask order, with background at 0, and the words that captions use for them.

    A class also takes the everyday synonyms of any shipped class that it names, except those words that
    another of its own classes claims.
    """

    def __init__(self, classes: Mapping[str, Sequence[str]] | Iterable[str]) -> None:
        """`classes` is names, or names with their synonyms, without the background."""
        entries = classes.items() if isinstance(classes, Mapping) else ((name, ()) for name in classes)
        self._classes = _checked(entries)
        self.names: tuple[str, ...] = (BACKGROUND, *self._classes)

        own = {
            _plain(word): index
            for index, (name, synonyms) in enumerate(self._classes.items(), 1)
            for word in (name, *synonyms)
        }
        own = {form: own[word] for word in own for form in _inflected(word, plural=False)} | own
        everyday = _everyday_synonyms()
        inherited = {new: own[word] for word in own for new in everyday.get(word.replace(" ", ""), ())}
        self._phrases: dict[str, int] = {}
        for words in (inherited, own):  # later entries win
            self._phrases |= {form: words[word] for word in words for form in _inflected(word, plural=True)}
            self._phrases |= words
        self._unspaced = {phrase.replace(" ", ""): index for phrase, index in self._phrases.items()}

    @classmethod
    def load(cls, source: str | os.PathLike[str]) -> "Vocabulary":
        """Reads a shipped vocabulary by name, or a file of lines `name` or `name: synonym, synonym`."""
        path = _FOLDER / f"{source}.txt" if source in SHIPPED else Path(source)
        if not path.exists():
            raise ValueError(f"{source}: neither a class file nor one of {', '.join(SHIPPED)}")
        try:
            return cls(_read(path))
        except ValueError as error:
            raise ValueError(f"{source}: {error}") from None

    @classmethod
    def from_json(cls, value: Any) -> "Vocabulary":
        """The inverse of `to_json`."""
        try:
            return cls(_checked((entry["name"], entry["synonyms"]) for entry in value))
        except (TypeError, KeyError, AttributeError):
            raise ValueError('a vocabulary is a list of {"name": ..., "synonyms": [...]}') from None

    def to_json(self) -> list[dict[str, Any]]:
        """The classes as they were given, as plain values for `json.dump`."""
        return [{"name": name, "synonyms": list(synonyms)} for name, synonyms in self._classes.items()]

    @property
    def phrases(self) -> Mapping[str, int]:
        """The class index of every word and phrase, in lower case, singular and plural."""
        return self._phrases

    def find(self, category: str) -> int | None:
        """The index of the class that a data set or detector calls `category`, in whatever spelling."""
        phrase = _plain(category)
        if phrase == BACKGROUND:
            return 0
        return self._phrases.get(phrase) or self._unspaced.get(phrase.replace(" ", ""))

    def __len__(self) -> int:
        return len(self.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self.names)

    def __repr__(self) -> str:
        return f"Vocabulary({list(self._classes)})"
