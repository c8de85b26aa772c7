import threading

import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from sceneparse.vision.threads import in_order, serial_blas, side_by_side


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture
def two_cores():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    with threadpool_limits(2, "blas"):
        yield
    torch.set_num_threads(before)


def test_results_come_in_order_though_the_second_ends_first():
    second_done = threading.Event()

    def work(number):
        if number == 0:
            assert second_done.wait(30)
        second_done.set()
        return -number

    assert list(in_order(work, range(100), 2)) == [-number for number in range(100)]


def test_an_error_stops_the_work():
    begun = []

    def work(number):
        begun.append(number)
        return 1 / number

    with pytest.raises(ZeroDivisionError):
        list(in_order(work, range(1000), 2))
    assert len(begun) < 20


def test_each_photo_gets_its_share_of_the_cores_and_they_come_back(two_cores):
    assert list(side_by_side(lambda _: torch.get_num_threads(), "abc")) == [1, 1, 1]
    assert list(side_by_side(lambda _: torch.get_num_threads(), "a")) == [2]
    assert torch.get_num_threads() == 2


def test_blas_is_restored_after_calls_that_overlap(two_cores):
    inside, leave = threading.Event(), threading.Event()

    @serial_blas
    def stay():
        inside.set()
        leave.wait(30)

    @serial_blas
    def begin():
        other.start()
        assert inside.wait(30)
        return blas_threads()

    other = threading.Thread(target=stay)
    assert begin() == {1}
    leave.set()
    other.join()
    assert blas_threads() == {2}
