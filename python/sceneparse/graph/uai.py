"""Models and evidence in the text format of the UAI inference competitions."""

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path

from sceneparse._core import uai
from sceneparse.graph.arrays import Ints
from sceneparse.graph.model import FactorGraph

FilePath = str | os.PathLike[str]


@contextmanager
def _reading(path: FilePath) -> Iterator[BufferedIOBase]:
    """The file, unzipped if its name ends in .gz, with its name added to any complaint about its contents."""
    try:
        with gzip.open(path) if Path(path).suffix.lower() == ".gz" else Path(path).open("rb") as file:
            yield file
    except (ValueError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{path}: {error}") from None


def parse_uai(path: FilePath) -> uai.UaiModel:
    """The first half of `read_uai`: the file's numbers, checked but not yet a graph."""
    with _reading(path) as file:
        return uai.UaiModel(file)


def read_uai(path: FilePath) -> FactorGraph:
    """Reads a MARKOV or BAYES file, which may be gzipped. Variables keep their numbers.

    Tables that are really Potts, label-to-switch or sparse become factors of those kinds.
    """
    return FactorGraph.from_frozen(parse_uai(path).build())


def read_evidence(path: FilePath, graph: FactorGraph) -> Ints:
    """Reads evidence for `graph`, in either form, as a label for each variable with -1 for the unobserved."""
    with _reading(path) as file:
        return uai.read_evidence(file, graph.num_labels)


def write_uai(graph: FactorGraph, path: FilePath, *, bayes: bool = False) -> None:
    """Writes every factor as a dense table, gzipped if the name ends in .gz. A failure keeps the old file.

    With `bayes`, each variable's conditional distribution must be a factor that lists it last, or its unary.
    """
    target = Path(path)
    partial = target.with_name(f".{target.name}.{os.urandom(4).hex()}")
    try:
        with gzip.open(partial, "wb", 6) if target.suffix.lower() == ".gz" else partial.open("wb") as file:
            uai.write(graph.freeze(), file, bayes)
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from None
    finally:
        partial.unlink(missing_ok=True)
