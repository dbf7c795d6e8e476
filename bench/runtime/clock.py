"""The one clock behind every RTFx."""

import time
from collections import defaultdict
from pathlib import Path

import torch

SCHEDULER_STATISTICS = Path("/proc/thread-self/schedstat")


def waited_s() -> float:
    """How long this thread has been ready to run with no core free. Only Linux tells; elsewhere it is 0."""
    return int(SCHEDULER_STATISTICS.read_text().split()[1]) / 1e9 if SCHEDULER_STATISTICS.exists() else 0.0


class Clock:
    """Wall time by stage. The device is synchronized at every change of stage, so the stages sum to the whole."""

    def __init__(self, device: torch.device) -> None:
        self.stage_s: dict[str, float] = defaultdict(float)
        self._device = device
        self._stage: str | None = None
        self._since = 0.0

    def enter(self, stage: str | None) -> None:
        """Count the time from now on toward this stage, or toward none."""
        if stage == self._stage:
            return
        if self._device.type == "cuda":
            torch.cuda.synchronize(self._device)
        now = time.perf_counter()
        if self._stage is not None:
            self.stage_s[self._stage] += now - self._since
        self._stage = stage
        self._since = now

    def stop(self) -> float:
        """Stop, and return the total."""
        self.enter(None)
        return sum(self.stage_s.values())
