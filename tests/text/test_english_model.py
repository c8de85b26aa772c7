import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sceneparse.text import english_model


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("SCENEPARSE_CACHE", str(tmp_path))


async def unreachable(scratch):
    (scratch / "half").touch()
    raise RuntimeError("no route")


def test_a_failed_download_says_why_and_leaves_nothing(monkeypatch, tmp_path):
    monkeypatch.setattr(english_model, "_fetch_package", unreachable)
    with pytest.raises(OSError, match=r"could not download.*no route"):
        english_model.model_folder()
    assert not list(tmp_path.iterdir())


def test_simultaneous_first_uses_leave_one_model_that_works_offline(monkeypatch, tmp_path):
    both_fetching = threading.Barrier(2, timeout=10)

    async def fetch(scratch):
        (scratch / "model").mkdir()
        (scratch / "model/meta.json").touch()
        both_fetching.wait()
        return scratch / "model"

    monkeypatch.setattr(english_model, "_fetch_package", fetch)
    with ThreadPoolExecutor(2) as pool:
        (folder,) = set(pool.map(lambda _: english_model.model_folder(), range(2)))
    monkeypatch.setattr(english_model, "_fetch_package", unreachable)
    assert list(tmp_path.iterdir()) == [folder] == [english_model.model_folder()]
    assert (folder / "meta.json").exists()
