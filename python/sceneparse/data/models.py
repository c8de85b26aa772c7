"""Model folders: `model.json` beside `weights.safetensors`. Nothing in them is ever executed."""

import os
import shutil
import uuid
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from sceneparse.data.cache import Arrays
from sceneparse.data.files import read_json, write_json
from sceneparse.scene.vocabulary import Vocabulary

FORMAT_VERSION = 2
SHIPPED = Path(__file__).parents[1] / "models"

ModelSource = str | os.PathLike[str]


def model_folder(source: ModelSource) -> Path:
    """The folder of a shipped model's name, or of a path. `./voc20` is a path."""
    shipped = sorted(path.parent.name for path in SHIPPED.glob("*/model.json"))
    if source in shipped:
        return SHIPPED / source
    if not (Path(source) / "model.json").is_file():
        raise ValueError(f"{source}: neither a model folder nor a shipped model ({', '.join(shipped)})")
    return Path(source)


def read_settings(source: ModelSource, kind: str | None = None) -> dict[str, Any]:
    """The content of `model.json`, which must be of a known version and, if given, of that `kind`."""
    path = model_folder(source) / "model.json"
    settings = read_json(path)
    if not isinstance(settings, dict) or not isinstance(settings.get("format_version"), int):
        raise ValueError(f"{path}: not a sceneparse model: it has no format_version")
    if settings["format_version"] > FORMAT_VERSION:
        raise ValueError(
            f"{path}: format version {settings['format_version']} is newer than {FORMAT_VERSION}; "
            "upgrade sceneparse"
        )
    if kind is not None and settings.get("kind") != kind:
        raise ValueError(f"{path}: this is a {settings.get('kind')} model, and a {kind} model is needed")
    return settings


def read_vocabulary(source: ModelSource) -> Vocabulary:
    """The classes of a model, without loading its weights."""
    return Vocabulary.from_json(read_settings(source)["vocabulary"])


def read_model(source: ModelSource, kind: str) -> tuple[dict[str, Any], Arrays]:
    """The settings and weights of a model."""
    settings = read_settings(source, kind)
    path = model_folder(source) / "weights.safetensors"
    try:
        return settings, load_file(path)
    except SafetensorError as error:
        raise ValueError(f"{path}: damaged weights: {error}") from error


def require_free(folder: Path) -> None:
    """Raises unless a model can be written to `folder` without replacing anything."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ValueError(f"{folder}: already exists and is not empty; a model is never overwritten")


def write_model(folder: Path, kind: str, settings: dict[str, Any], weights: Arrays) -> None:
    """Writes a model folder, whole or not at all."""
    require_free(folder)
    folder = folder.resolve()
    draft = folder.with_name(f".{uuid.uuid4().hex}.part")
    try:
        write_json(draft / "model.json", {"format_version": FORMAT_VERSION, "kind": kind, **settings})
        save_file(
            {name: array.copy(order="C") for name, array in weights.items()}, draft / "weights.safetensors"
        )
        shutil.copymode(draft / "model.json", draft / "weights.safetensors")
        draft.replace(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
