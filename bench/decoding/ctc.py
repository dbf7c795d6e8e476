"""Greedy CTC, and the evidence that it leaves for a gate."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from bench.engine.packing import starts_of
from bench.evidence import RENYI_ORDER, Frames, word_starts

WORD_MARKS = "▁Ġ"  # what subword vocabularies write for a space


class Alphabet(NamedTuple):
    """A drafter's labels."""

    size: int
    blank: int
    piece: Callable[[int], str]  # what a label writes; only its spaces, and whether it is empty, must be exact
    merges_repeats: bool = True


def best_path(chunks: Iterable[Tensor], detailed: bool = False) -> list[Tensor]:
    """From chunks of logits [frames, labels]: each frame's likeliest label, and its entropy in nats.

    If `detailed`, the other columns that `frames_of` takes follow them.
    """
    found = []
    for logits in chunks:
        path = logits.argmax(-1)
        probabilities = logits.float().softmax(-1)
        entropy = torch.special.entr(probabilities).sum(-1)
        found.append([path, entropy, *(frame_details(probabilities, path) if detailed else ())])
    return [torch.cat(column) for column in zip(*found, strict=True)]


def frame_details(probabilities: Tensor, path: Tensor) -> list[Tensor]:
    """The probability of each frame's label, the runner-up, its probability, and Rényi's entropy. Spoils its input."""
    renyi_entropy = probabilities.pow(RENYI_ORDER).sum(-1).log() / (1 - RENYI_ORDER)
    best = probabilities.gather(1, path[:, None])[:, 0]
    second, runner_up = probabilities.scatter_(1, path[:, None], -1).max(-1)
    return [best, runner_up, second, renyi_entropy]


def frames_of(columns: Sequence[np.ndarray], counts: np.ndarray, alphabet: Alphabet) -> Sequence[Frames | None]:
    """Each clip's share of what `best_path` gave, or None for each if that was not `detailed`."""
    path, _, *details = columns
    if not details:
        return [None] * len(counts)
    pieces = {label: alphabet.piece(label) for label in np.unique(path).tolist() if label != alphabet.blank}
    found = []
    for start, count in zip(starts_of(counts).tolist(), counts.tolist(), strict=True):
        label, entropy, best, runner_up, second, renyi = (column[start : start + count].copy() for column in columns)
        fresh = np.diff(label, prepend=-1) != 0 if alphabet.merges_repeats else True
        written = np.flatnonzero(fresh & (label != alphabet.blank))
        frames = Frames(
            label=label.astype(np.int32),
            probability=best,
            runner_up=runner_up.astype(np.int32),
            runner_up_probability=second,
            entropy=entropy,
            renyi_entropy=renyi,
            word_starts=written[word_starts([pieces[one] for one in label[written].tolist()])].astype(np.int32),
            blank=alphabet.blank,
            vocabulary_size=alphabet.size,
            merges_repeats=alphabet.merges_repeats,
        )
        found.append(frames)
    return found


def piece_of(tokenizer: Any, token: int) -> str:
    """A token as its vocabulary spells it, with a space for a word mark."""
    piece = tokenizer.convert_ids_to_tokens(token) or ""
    if piece == getattr(tokenizer, "word_delimiter_token", None):
        return " "
    return f" {piece[1:]}" if piece.startswith(tuple(WORD_MARKS)) else piece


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
