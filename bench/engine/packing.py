"""Index arithmetic for sequences laid end to end, and moving it to and from the device without waiting."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

T = TypeVar("T")


def starts_of(counts: np.ndarray) -> np.ndarray:
    """Where each sequence starts: [2, 3] gives [0, 2]."""
    return np.cumsum(counts) - counts


def places(counts: np.ndarray) -> np.ndarray:
    """Each element's place within its sequence: [2, 3] gives [0, 1, 0, 1, 2]."""
    return np.arange(counts.sum()) - np.repeat(starts_of(counts), counts)


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The runs start, start + 1, ... of the given lengths, end to end."""
    return np.repeat(starts, counts) + places(counts)


def spaced_out(counts: np.ndarray, gap: int) -> np.ndarray:
    """Each element's place if `gap` empty places part the sequences."""
    return np.arange(counts.sum()) + np.repeat(np.arange(len(counts)) * gap, counts)


def pieces(counts: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut every sequence into pieces of `size` and a remainder. Returns their starts and lengths."""
    per_sequence = -(-counts // size)
    offsets = places(per_sequence) * size
    starts = np.repeat(starts_of(counts), per_sequence) + offsets
    return starts, np.minimum(np.repeat(counts, per_sequence) - offsets, size)


def batches(
    order: Iterable[int], sizes: Sequence[float] | np.ndarray, budget: float, max_count: int | None
) -> Iterator[list[int]]:
    """Consecutive runs of `order` within a total size and a count. An oversized item goes alone."""
    batch: list[int] = []
    used = 0.0
    for index in order:
        if batch and (used + sizes[index] > budget or len(batch) == max_count):
            yield batch
            batch, used = [], 0
        batch.append(index)
        used += sizes[index]
    if batch:
        yield batch


def longest_first(sizes: Sequence[int] | np.ndarray) -> list[int]:
    """The sizes' positions, from the largest down."""
    return np.argsort(-np.asarray(sizes), kind="stable").tolist()


def one_behind(items: Iterable[T]) -> Iterator[T]:
    """Start each item's successor before handing it over, so that the device works while the host does."""
    waiting: list[T] = []
    for item in items:
        yield from waiting
        waiting = [item]
    yield from waiting


def upload(array: np.ndarray, device: torch.device) -> Tensor:
    """The array on the device, without waiting for it."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    # A copy from pageable memory would wait for all the work queued before it.
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


class Download:
    """Tensors on their way to the host."""

    def __init__(self, *tensors: Tensor) -> None:
        self._tensors = [tensor.to("cpu", non_blocking=True) for tensor in tensors]
        self._arrived = torch.cuda.current_stream().record_event() if tensors[0].is_cuda else None

    def wait(self) -> list[np.ndarray]:
        """The tensors, once they have arrived."""
        if self._arrived is not None:
            self._arrived.synchronize()
        return [tensor.numpy() for tensor in self._tensors]
