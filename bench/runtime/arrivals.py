"""Requests that arrive one by one, and the time until each is answered."""

import time
from collections import deque
from collections.abc import Sequence

from bench.runtime.clock import Clock


class Arrivals:
    """Hands a system its clips as they arrive. Time starts when the system first asks for one."""

    def __init__(
        self, requests: Sequence[Sequence[int]], planned_s: Sequence[float] | None, most_in_flight: int, clock: Clock
    ) -> None:
        """Each request is the positions of its clips: several, if a recording was cut.

        `planned_s` ascends. Without it, each request arrives when the one before is answered.
        """
        self.latency_s: dict[int, float] = {}  # by request
        self._requests = requests
        self._planned_s = planned_s
        self._most_in_flight = most_in_flight
        self._clock = clock
        self._began: float | None = None
        self._arrived_s: list[float] = []
        self._queue: deque[int] = deque()
        self._in_flight = 0
        self._request_of = {clip: request for request, clips in enumerate(requests) for clip in clips}
        self._unanswered = [len(clips) for clips in requests]

    @property
    def pending(self) -> bool:
        """Whether any clip is not answered yet, or is still to come."""
        return len(self.latency_s) < len(self._requests)

    @property
    def due_in_s(self) -> float | None:
        """The time until the next arrival; None if no arrival is planned."""
        if self._planned_s is None or len(self._arrived_s) == len(self._requests):
            return None
        return max(0.0, self._planned_s[len(self._arrived_s)] - self._now_s())

    def take(self) -> list[int]:
        """The clips that have arrived, oldest first, as far as there is room in flight.

        With nothing in flight it waits for one, and the clock rests meanwhile.
        """
        self._collect()
        while not (self._queue or self._in_flight) and self.pending:
            self._clock.stop()
            time.sleep(self.due_in_s or 0)
            self._clock.enter("other")
            self._collect()
        count = min(len(self._queue), self._most_in_flight - self._in_flight)
        self._in_flight += count
        return [self._queue.popleft() for _ in range(count)]

    def answer(self, clip: int) -> None:
        """Note that this clip's text is there. The runner calls it, for each transcript that a system gives."""
        request = self._request_of[clip]
        self._in_flight -= 1
        self._unanswered[request] -= 1
        if not self._unanswered[request]:
            self.latency_s[request] = self._now_s() - self._arrived_s[request]

    def _collect(self) -> None:
        if self._planned_s is not None:
            while self.due_in_s == 0:
                self._arrive(self._planned_s[len(self._arrived_s)])  # as planned, however late the system looks
        elif self.pending and len(self.latency_s) == len(self._arrived_s):
            self._arrive(self._now_s())

    def _arrive(self, at_s: float) -> None:
        self._queue.extend(self._requests[len(self._arrived_s)])
        self._arrived_s.append(at_s)

    def _now_s(self) -> float:
        if self._began is None:
            self._began = time.perf_counter()
        return time.perf_counter() - self._began
