"""The processes that torchrun starts for one command. Without torchrun there is one."""

import heapq
import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby
from typing import TypeVar

import torch.distributed as distributed

T = TypeVar("T")


@dataclass(frozen=True)
class Workers:
    """This process among those that share a command's rows."""

    rank: int = 0
    count: int = 1

    @classmethod
    def join(cls) -> "Workers":
        """Meet the other workers, if torchrun started any."""
        if int(os.environ.get("WORLD_SIZE", 1)) == 1:
            return cls()
        if not distributed.is_initialized():
            # Only small objects pass, so gloo serves GPUs too. A worker waits as long as the slowest shard takes.
            distributed.init_process_group("gloo", timeout=timedelta(days=7))
        return cls(distributed.get_rank(), distributed.get_world_size())

    def leave(self) -> None:
        """Call before exiting: a worker that exits with gloo's threads running can abort, and stop the others."""
        if self.count > 1:
            distributed.destroy_process_group()

    @property
    def leads(self) -> bool:
        """Whether this is the worker that stores runs and prints."""
        return self.rank == 0

    def exchange(self, value: T) -> list[T]:
        """Every worker's value, by rank. Waits for all of them."""
        values = [value] * self.count
        if self.count > 1:
            distributed.all_gather_object(values, value)
        return values

    def shard(self, indices: Sequence[int], durations_s: Sequence[float | None], together: int = 1) -> list[int]:
        """This worker's rows. Each group of `together`, longest first, goes to whoever has the least audio."""

        def audio_s(group: list[int]) -> float:
            return sum(durations_s[index] or 1 for index in group)

        groups = [list(group) for _, group in groupby(indices, key=lambda index: index // together)]
        loads = [(0.0, rank) for rank in range(self.count)]
        mine = []
        for group in sorted(groups, key=audio_s, reverse=True):
            load_s, rank = loads[0]
            heapq.heapreplace(loads, (load_s + audio_s(group), rank))
            if rank == self.rank:
                mine += group
        return sorted(mine)
