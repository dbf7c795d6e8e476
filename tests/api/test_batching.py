import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from bench.runner.batching import Batcher


def queued(calls, run):
    """The futures of calls that all arrive, in order, while another is running; and the batches that they made."""
    batches = []
    go = threading.Event()

    def held(works):
        if works == ["first"]:
            go.wait()
            return works
        batches.append(works)
        return run(works)

    batcher = Batcher(held)
    futures = []
    with ThreadPoolExecutor(len(calls) + 1) as pool:
        for call in [("first", None, 0), *calls]:
            futures.append(pool.submit(batcher.submit, *call))
            while len(batcher._queue) < len(futures):
                time.sleep(0.001)
        go.set()
    return futures[1:], batches


def inverses(numbers):
    return [1 / number for number in numbers]


def test_waiting_calls_of_a_kind_share_a_batch_until_it_is_full():
    calls = [(1, "a", 0.4), (2, "b", 0.1), (4, "a", 0.4), (5, "a", 0.4), (8, None, 0), (10, None, 0)]
    futures, batches = queued(calls, inverses)
    assert [future.result() for future in futures] == [1, 0.5, 0.25, 0.2, 0.125, 0.1]
    assert batches == [[1, 4], [2], [5], [8], [10]]


def test_only_the_call_at_fault_fails():
    (before, bad, after), _ = queued([(number, "a", 0) for number in (1, 0, 2)], inverses)
    assert (before.result(), after.result()) == (1, 0.5)
    with pytest.raises(ZeroDivisionError):
        bad.result()


def test_an_interrupt_ends_only_the_call_that_gets_it():
    def run(numbers):
        if 1 in numbers:
            raise KeyboardInterrupt
        return inverses(numbers)

    (interrupted, other), batches = queued([(1, "a", 0), (2, "a", 0)], run)
    assert isinstance(interrupted.exception(), KeyboardInterrupt)
    assert (other.result(), batches) == (0.5, [[1, 2], [2]])
