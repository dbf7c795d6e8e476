"""A simulation of the packed engine under arrivals: newcomers are served first, and searches share their steps."""

import bisect
import heapq
import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Requests:
    """What each request would take by itself."""

    draft_s: np.ndarray  # until the gate has decided
    prefill_s: np.ndarray  # from there until the verifier has, or the search starts; 0 if the gate accepts it
    steps: np.ndarray  # of its search

    def __getitem__(self, positions: np.ndarray) -> "Requests":
        return Requests(self.draft_s[positions], self.prefill_s[positions], self.steps[positions])


@dataclass(frozen=True)
class Engine:
    """How work gets cheaper when requests share it."""

    most_in_flight: int
    step_s: float  # of one search
    token_s: float  # what each further search adds to a step
    added_share: float  # of its own time, which each further request adds to a draft or a prefill

    def lone_latencies_s(self, requests: Requests) -> np.ndarray:
        """With one request at a time."""
        return requests.draft_s + requests.prefill_s + requests.steps * self.step_s

    def queued_latencies_s(self, requests: Requests, arrivals_s: np.ndarray) -> np.ndarray:
        """With the requests arriving at these times, which ascend."""
        due_s = arrivals_s.tolist()  # a loop over lists is several times quicker
        draft_s = requests.draft_s.tolist()
        prefill_s = requests.prefill_s.tolist()
        steps = requests.steps.tolist()
        answers_s = [0.0] * len(due_s)
        searching: list[tuple[int, int]] = []  # the step that ends each search, and its request
        now_s = 0.0
        step = 0
        begun = 0
        while begun < len(due_s) or searching:
            if not searching:
                now_s = max(now_s, due_s[begun])
            room = min(self.most_in_flight - len(searching), len(due_s) - begun)
            stop = bisect.bisect_right(due_s, now_s, begun, begun + room)
            if stop > begun:
                drafted_s = now_s + self._together_s(draft_s[begun:stop])
                now_s = drafted_s + self._together_s(prefill_s[begun:stop])
                for at in range(begun, stop):
                    answers_s[at] = now_s if prefill_s[at] else drafted_s
                    if steps[at]:
                        heapq.heappush(searching, (step + steps[at], at))
                begun = stop
                continue
            step_s = self.step_s + (len(searching) - 1) * self.token_s
            count = searching[0][0] - step
            if room and step_s:
                count = min(count, math.ceil((due_s[begun] - now_s) / step_s))
            now_s += count * step_s
            step += count
            while searching and searching[0][0] == step:
                answers_s[heapq.heappop(searching)[1]] = now_s
        return np.array(answers_s) - arrivals_s

    def _together_s(self, times_s: list[float]) -> float:
        longest_s = max(times_s)
        return longest_s + self.added_share * (sum(times_s) - longest_s)
