"""Finding spaCy's English model, and fetching it on first use."""

import asyncio
import functools
import hashlib
import importlib.util
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from sceneparse._cache import cache_folder

if TYPE_CHECKING:
    from spacy.language import Language

_NAME = "en_core_web_sm"
_VERSION = "3.8.0"


async def _fetch_package(scratch: Path) -> Path:
    """Unpacks conda-forge's package of the model under `scratch`, and returns the model's folder."""
    from rattler import Client, Gateway, package_streaming

    spec = f"spacy-model-{_NAME} =={_VERSION}"
    gateway = Gateway(cache_dir=scratch / "index")
    found = await gateway.query(["conda-forge"], ["noarch"], [spec], recursive=False)
    record = max((record for records in found for record in records), key=lambda record: record.build_number)
    archive = scratch / record.file_name
    with (
        archive.open("wb") as file,
        tqdm.wrapattr(file, "write", record.size, desc="Downloading spaCy's English model") as writer,
    ):
        await package_streaming.download_to_writer(Client(), record.url, writer)
    if hashlib.sha256(archive.read_bytes()).digest() != record.sha256:
        raise OSError("the download is damaged")
    extract = package_streaming.extract if archive.suffix == ".conda" else package_streaming.extract_tar_bz2
    extract(archive, scratch / "package")
    return scratch / "package" / "site-packages" / _NAME / f"{_NAME}-{_VERSION}"


def model_folder() -> Path:
    """The cached model, fetched if need be. It appears in one rename, so it is whole or absent."""
    folder = cache_folder() / f"{_NAME}-{_VERSION}"
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        try:
            with ThreadPoolExecutor(1) as thread:  # a notebook's own thread already runs an event loop
                fetched = thread.submit(asyncio.run, _fetch_package(Path(scratch))).result()
        except Exception as error:  # rattler's errors have no common base
            raise OSError(
                f"could not download spaCy's English model, which is needed once to read captions ({error}); "
                f"check the network, or install {_NAME} {_VERSION} yourself"
            ) from error
        try:
            fetched.rename(folder)
        except OSError:
            if not folder.exists():  # otherwise another process got there first
                raise
    return folder


@functools.cache
def load_tagger() -> "Language":
    """The English pipeline, cut down to part-of-speech tags."""
    import spacy

    source = _NAME if importlib.util.find_spec(_NAME) else model_folder()
    return spacy.load(source, exclude=["parser", "senter", "ner", "lemmatizer", "attribute_ruler"])
