"""Greedy CTC, and the evidence that it leaves for a gate."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bench.engine.packing import starts_of


class Draft(NamedTuple):
    """A clip's greedy CTC transcript."""

    text: str
    entropy: float  # the peak over its frames, in nats


def best_path(chunks: Iterable[Tensor]) -> tuple[Tensor, Tensor]:
    """From chunks of logits [frames, labels]: each frame's likeliest label, and its entropy in nats."""
    paths, entropies = [], []
    for logits in chunks:
        paths.append(logits.argmax(-1))
        entropies.append(torch.special.entr(logits.float().softmax(-1)).sum(-1))
    return torch.cat(paths), torch.cat(entropies)


def collapse(path: np.ndarray, counts: np.ndarray, blank: int) -> list[list[int]]:
    """For clips of `counts` frames laid end to end: their labels, with repeats merged and blanks removed."""
    starts = starts_of(counts)
    fresh = np.diff(path, prepend=0) != 0
    fresh[starts] = True
    kept = np.flatnonzero(fresh & (path != blank))
    return [labels.tolist() for labels in np.split(path[kept], np.searchsorted(kept, starts[1:]))]


def peaks(entropies: np.ndarray, counts: np.ndarray) -> list[float]:
    """The highest of each clip's entropies."""
    return np.maximum.reduceat(entropies, starts_of(counts)).tolist()
