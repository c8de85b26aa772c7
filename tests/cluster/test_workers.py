import os
import runpy
import signal
import socket
from pathlib import Path

import numpy as np
import pytest
import ray
from PIL import Image
from threadpoolctl import threadpool_limits

from sceneparse.cli import main, parse
from sceneparse.cluster import connect, connection

stand_in = runpy.run_path(str(Path(__file__).parents[1] / "data" / "stand_in.py"))


class Fragile(stand_in["ColourParser"]):
    """A caption that names a file kills its worker if the file exists, and deletes it."""

    def read(self, captions):
        for caption in captions:
            if caption == "always" or (caption.endswith("fuse") and Path(caption).exists()):
                Path(caption).unlink(missing_ok=True)
                os.kill(os.getpid(), signal.SIGKILL)
        return super().read(captions)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(parse, "load_parser", lambda args: Fragile())
    Path("photos").mkdir()
    for seed in range(6):
        Image.fromarray(stand_in["picture"](seed)).save(f"photos/{seed}.png")
    return Path("photos")


def test_parsing_survives_a_killed_worker_and_gives_the_same_files(cluster, photos, capsys):
    (photos / "2.txt").write_text("fuse")
    (photos / "broken.jpg").write_text("not a photo")
    assert main(["parse", "photos", "--out", "alone"]) == 1
    Path("fuse").touch()
    assert main(["parse", "photos", "--out", "spread", "--ray"]) == 1
    assert not Path("fuse").exists()
    assert contents(Path("spread")) == contents(Path("alone"))
    assert "6 parsed, 0 up to date, 1 failed: spread" in capsys.readouterr().out


def test_a_photo_that_kills_every_worker_fails_alone(cluster, photos, capsys):
    (photos / "0.txt").write_text("always")
    assert main(["parse", "photos", "--out", "out", "--ray", "--workers", "1"]) == 1
    said = capsys.readouterr()
    assert "5 parsed, 0 up to date, 1 failed" in said.out
    assert "0.png: 3 workers died while parsing it" in said.err


def test_a_folder_that_a_machine_cannot_see_is_refused(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "_exists", lambda path: False)
    with pytest.raises(ValueError, match="every machine must share this folder"):
        connection.require_shared(tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_private_instance_stays_on_this_machine(cluster):
    """Ray bundles psutil. Its API server is the process that would call clouds' metadata services."""
    import psutil

    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    servers = [one for one in family if one.is_running() and one.name() in ("raylet", "gcs_server")]
    hosts = {own.laddr.ip for one in servers for own in one.net_connections()}
    assert hosts and hosts <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert "dashboard" not in ray._private.worker._global_node.all_processes


def test_an_address_that_is_no_address_is_refused(monkeypatch):
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    with pytest.raises(ValueError, match="must be HOST:PORT"), connect("photos/"):
        pass


def test_an_address_where_nothing_listens_is_refused_at_once(monkeypatch):
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    monkeypatch.setattr(ray, "shutdown", lambda: None)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=f"cannot reach Ray at {address}"), connect(address):
            pass


@pytest.fixture
def one_thread():
    """As in a worker. Another number of threads rounds sums differently."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield
    torch.set_num_threads(threads)


def test_workers_fill_the_cache_that_training_reads(cluster, photos, tmp_path, monkeypatch, one_thread):
    from transformers import Dinov2Config, Dinov2Model

    from sceneparse.cluster import pool
    from sceneparse.cluster.training import RayWorkers
    from sceneparse.data.sample import Sample
    from sceneparse.holistic.sight import Networks, NetworkSettings
    from sceneparse.holistic.training.photos import Photo
    from sceneparse.holistic.training.workers import Workers
    from sceneparse.scene.description import Description

    Dinov2Model(Dinov2Config(hidden_size=16, num_hidden_layers=2, num_attention_heads=2)).save_pretrained(
        "tiny"
    )
    settings = NetworkSettings("tiny", 112, None)
    networks = Networks.of(settings, "cpu")
    listed = [
        Photo(Sample(path), networks, path.stem, "", (60, 80), Description(), np.zeros(2), None)
        for path in photos.iterdir()
    ]
    monkeypatch.setattr(pool, "_capacity", lambda device: (1, 0))  # Each worker takes seconds to load torch.
    for name, workers in (("spread", RayWorkers), ("alone", Workers)):
        monkeypatch.setenv("SCENEPARSE_CACHE", name)
        workers().look(listed, settings, "cpu")
    assert len(contents(tmp_path / "alone")) == 2 * len(listed)
    assert contents(tmp_path / "spread") == contents(tmp_path / "alone")
