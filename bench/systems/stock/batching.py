"""Which clips share a padded batch."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
import torch

from bench.config.choices import EngineName
from bench.config.run import RunConfig
from bench.decoding.batchwise import stored_batches
from bench.engine.packing import batches, longest_first
from bench.records import SAMPLE_RATE

BUDGETS_S = {"cuda": 600.0, "cpu": 6.0}  # of audio in a batch; a CPU is slower on anything that outgrows its cache


def clip_batches(
    waves: Sequence[np.ndarray], clips: Sequence[int], config: RunConfig, may_pad: bool, budget_scale: float = 1
) -> Iterator[list[int]]:
    """Longest first. Unless the model `may_pad` with no effect, only clips of one length go together."""
    if config.engine == EngineName.transformers:
        yield from stored_batches(clips, config.batch_limit)
        return
    durations_s = [len(wave) / SAMPLE_RATE for wave in waves]
    order = [clips[at] for at in longest_first([len(waves[clip]) for clip in clips])]
    budget_s = budget_scale * BUDGETS_S[torch.device(config.device).type]
    for _, alike in groupby(order, lambda clip: may_pad or len(waves[clip])):
        yield from batches(alike, durations_s, budget_s, config.batch_limit)
