"""Granite's own CTC heads: characters at every frame, or the LLM's tokens at every fourth."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.config.choices import DraftHead
from bench.decoding.ctc import Alphabet, collapse, frames_of, peaks, piece_of
from bench.engine.heads import Head
from bench.engine.packing import ranges, starts_of, upload
from bench.evidence import Draft
from bench.systems.granite.checkpoint import Checkpoint

BLANK = 0
POOL = 4  # frames to a step of the BPE head
CODE_POINTS = 256  # the character labels below this are code points
FIRST_KATAKANA = 0x30A1  # the label after those


def ctc_heads(checkpoint: Checkpoint) -> dict[DraftHead, Head]:
    """The heads that the checkpoint has."""
    out = checkpoint.model.model.encoder.out
    heads = {DraftHead.char: Head(out.weight, out.bias)}
    if checkpoint.bpe_head:
        heads[DraftHead.bpe] = Head(checkpoint.bpe_head["weight"], checkpoint.bpe_head["bias"])
    return heads


def windows(frames: Tensor, starts: np.ndarray, counts: np.ndarray, size: int) -> Tensor:
    """Some clips' frames as [windows, size, ...], each clip's last window filled with zeros."""
    padded = -(-counts // size) * size
    source = upload(ranges(starts, counts), frames.device)
    target = upload(ranges(starts_of(padded), counts), frames.device)
    out = frames.new_zeros(int(padded.sum()), *frames.shape[1:])
    return out.index_copy_(0, target, frames.index_select(0, source)).unflatten(0, (-1, size))


def pooled(states: Tensor, speech: Tensor, starts: np.ndarray, counts: np.ndarray) -> tuple[Tensor, np.ndarray]:
    """The BPE head's input and each clip's steps: windows' means, weighted by each frame's chance of no blank."""
    weights = windows(speech, starts, counts, POOL)
    weights = weights / (weights.sum(-1, keepdim=True) + 1e-8)
    means = torch.sum(windows(states, starts, counts, POOL) * weights[..., None], -2)
    return means.to(states.dtype), -(-counts // POOL)


def drafts(columns: list[np.ndarray], counts: np.ndarray, head: DraftHead, labels: int, tokenizer: Any) -> list[Draft]:
    """From `best_path` of clips laid end to end, by a head with so many labels."""

    def piece(label: int) -> str:
        return piece_of(tokenizer, label - 1) if head == DraftHead.bpe else spell([label], head, tokenizer)

    path, entropies, *_ = columns
    texts = [spell(written, head, tokenizer).strip() for written in collapse(path, counts, BLANK)]
    frames = frames_of(columns, counts, Alphabet(size=labels, blank=BLANK, piece=piece))
    return list(map(Draft, texts, peaks(entropies, counts), frames))


def spell(labels: list[int], head: DraftHead, tokenizer: Any) -> str:
    """The text of a head's labels."""
    if head == DraftHead.bpe:
        return tokenizer.decode([label - 1 for label in labels], skip_special_tokens=True)
    return "".join([chr(label if label < CODE_POINTS else FIRST_KATAKANA + label - CODE_POINTS) for label in labels])
