from importlib.util import find_spec

import pytest

collect_ignore_glob = [] if find_spec("ray") else ["test_*.py"]


@pytest.fixture(scope="package")
def instance():
    """One private Ray instance of two cores."""
    from sceneparse.cluster import connect

    with connect(cpus=2):
        yield


@pytest.fixture
def cluster(instance, request):
    """That instance, able to run the test module's functions, which its workers cannot import."""
    from ray import cloudpickle

    cloudpickle.register_pickle_by_value(request.module)
