"""Calls from many threads, answered together."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

Work = TypeVar("Work")
Result = TypeVar("Result")


@dataclass(eq=False)
class _Call(Generic[Work, Result]):
    work: Work
    kind: Hashable | None
    share: float
    result: Result | None = None


class Batcher(Generic[Work, Result]):
    """The thread at the head of the queue does the work of all that wait with it.

    No call waits for company, and there is no thread to stop. An interrupt ends only the call that gets it.
    """

    def __init__(self, run: Callable[[list[Work]], list[Result]]) -> None:
        """`run` gives a result for each piece of work, and is called by one thread at a time."""
        self._run = run
        self._queue: list[_Call[Work, Result]] = []
        self._changed = threading.Condition()

    def submit(self, work: Work, kind: Hashable | None, share: float) -> Result:
        """The work's result. It takes `share` of a full batch, with others of its `kind`, or alone if that is None."""
        call: _Call[Work, Result] = _Call(work, kind, share)
        try:
            with self._changed:
                self._queue.append(call)
                self._changed.wait_for(lambda: call.result is not None or self._queue[0] is call)
            while call.result is None:
                self._lead()
            return call.result
        finally:
            with self._changed:
                self._queue = [other for other in self._queue if other is not call and other.result is None]
                self._changed.notify_all()

    def _lead(self) -> None:
        batch = self._next_batch()
        try:
            results = self._run([call.work for call in batch])
        except Exception:
            if len(batch) == 1:
                raise
            for call in batch:  # each tries again alone, so that only the one at fault fails
                call.kind = None
            return
        with self._changed:
            for call, result in zip(batch, results, strict=True):
                call.result = result

    def _next_batch(self) -> list[_Call[Work, Result]]:
        with self._changed:
            head, *others = self._queue
        batch = [head]
        filled = head.share
        for call in others:
            if head.kind is not None and call.kind == head.kind and filled + call.share <= 1:
                batch.append(call)
                filled += call.share
        return batch
