"""Joining a Ray cluster or starting a private one, and what is asked of its machines."""

import logging
import os
import re
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

_PATIENCE = 10
_PRIVATE = {
    # Listen on loopback alone, and don't ask the route to a public DNS server for this machine's address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
}


class LostWorker(ConnectionError):
    """A worker's process or machine is gone."""


@contextmanager
def connect(address: str | None = None, *, cpus: int | None = None) -> Iterator[None]:
    """Joins the cluster at `address`: HOST:PORT of its head, or "auto" for the one this machine is in.

    With no address, or "local", it runs an instance that listens on loopback and contacts no other host, with
    `cpus` cores (by default all). If this process is already connected to Ray, that connection is used.
    """
    if ray.is_initialized():
        yield
        return
    if address and not re.fullmatch(r"local|auto|[^/]+:\d{1,5}", address):
        raise ValueError(f"the Ray address is {address!r}, but must be HOST:PORT, auto or local")
    try:
        if not address or address == "local":
            _start_private(cpus)
        else:
            host, _, port = address.rpartition(":")
            if host:  # Ray would go on trying a wrong address for minutes.
                socket.create_connection((host.strip("[]"), int(port)), _PATIENCE).close()
            ray.init(address, logging_level=logging.ERROR)
    except Exception as error:  # Ray reports a start that times out as a bare Exception.
        ray.shutdown()
        raise ConnectionError(f"cannot reach Ray at {address or 'local'}: {error}") from error
    try:
        yield
    finally:
        ray.shutdown()


def _start_private(cpus: int | None) -> None:
    # Even with the dashboard and usage statistics off, Ray's API server asks three clouds' metadata services
    # where it runs. No option stops that, and nothing here needs the server, so it is not started. Should Ray
    # rename what is patched, this fails before anything starts.
    with (
        mock.patch.dict(os.environ, _PRIVATE),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        # Finding out about TPUs also takes the metadata service.
        ray.init(
            "local", num_cpus=cpus, resources={"TPU": 0}, include_dashboard=False, logging_level=logging.ERROR
        )


def machines() -> list[dict[str, Any]]:
    """Ray's records of the machines that can take work."""
    if not ray.is_initialized():
        raise RuntimeError("not connected to Ray: do this inside `with sceneparse.cluster.connect():`")
    found = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]  # type: ignore[no-untyped-call]
    if not found:
        raise ConnectionError("the Ray cluster has no machine with a CPU")
    return found


def total(resource: str) -> int:
    """How many of "CPU" or "GPU" the cluster has."""
    return int(sum(node["Resources"].get(resource, 0) for node in machines()))


def fetch(references: Any) -> Any:
    """`ray.get`, which raises a worker's exception as itself, and LostWorker for a worker that died."""
    try:
        return ray.get(references)
    except RayTaskError as error:
        raise error.cause from error
    except RayError as error:
        raise LostWorker(f"a Ray worker was lost: {error}") from error


def require_shared(folder: Path) -> None:
    """Makes the folder, and checks that every machine sees this very folder at the same path."""
    folder.mkdir(parents=True, exist_ok=True)
    marker = folder.absolute() / f".{uuid.uuid4().hex}.shared"
    look, nodes = ray.remote(num_cpus=0)(_exists), machines()
    marker.touch()
    try:
        places = (NodeAffinitySchedulingStrategy(node["NodeID"], soft=False) for node in nodes)
        seen = fetch([look.options(scheduling_strategy=place).remote(marker) for place in places])
    finally:
        marker.unlink()
    if not all(seen):
        host = nodes[seen.index(False)]["NodeManagerHostname"]
        raise ValueError(f"{folder}: every machine must share this folder, but {host} does not see it")


def _exists(path: Path) -> bool:
    return path.exists()
