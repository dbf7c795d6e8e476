"""A decoder's two kinds of pass over one job's cache, each as a CUDA graph where one fits."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from bench.engine.cache import Cache
from bench.engine.graphs import Graphs
from bench.engine.heads import top_tokens
from bench.engine.ops.protocol import Ops
from bench.engine.packing import Download, upload
from bench.engine.protocol import Decoder, Plan

PREFILL_SIZES = (64, 128, 192, 256, 384, 512, 768, 1024)


def step_sizes(max_tokens: int) -> list[int]:
    """Token counts to capture. Steps are padded to the next: by little where arithmetic is the cost."""
    sizes = [1, 2, 4, 8, 16, 32, 48, 64, 96, 128, *range(192, 512, 64), *range(512, max_tokens, 128)]
    return [size for size in sizes if size < max_tokens] + [max_tokens]


class Passes:
    """Runs steps of up to `max_step_tokens` tokens, and prefills of any size."""

    def __init__(self, decoder: Decoder, cache: Cache, plan: Plan, ops: Ops, max_step_tokens: int) -> None:
        self.decoder = decoder
        self.cache = cache
        self.plan = plan
        self.ops = ops
        self.max_step_tokens = max_step_tokens
        # These hold no reference to `self`, so that dropping it frees the cache at once.
        self._step = partial(_step, decoder, cache, plan, ops)
        self._step_graphs: Graphs | None = None
        self._prefill_graphs: Graphs | None = None
        if ops.CAPTURABLE:
            self._capture()

    def _capture(self) -> None:
        decoder, cache, ops = self.decoder, self.cache, self.ops

        def prefill(embedded: Tensor, rows: Tensor, positions: Tensor) -> tuple[Tensor]:
            return (decoder.forward(embedded, ops.token_layout(cache.table, rows, positions, None), cache, ops, None),)

        def prefill_inputs(step_inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            tokens, rows, _, positions = (column.clone() for column in step_inputs.T)
            return decoder.embed(tokens), rows, positions

        idle = torch.tensor([[0, cache.spare_row, cache.spare_row, 0]], device=cache.device)
        sample = torch.tensor([[self.plan.end_token, 0, 0, 0]], device=cache.device)
        cache.assign([0], [cache.take(1)])
        paddings = ((idle.expand(size, -1),) for size in step_sizes(self.max_step_tokens))
        self._step_graphs = Graphs(self._step, paddings, (sample,))
        prefill_paddings = (prefill_inputs(idle.expand(size, -1)) for size in PREFILL_SIZES)
        self._prefill_graphs = Graphs(prefill, prefill_paddings, prefill_inputs(sample))
        # The kernel for larger prefills compiles now, not in the clock.
        embedded, rows, positions = prefill_inputs(idle)
        decoder.forward(embedded, ops.token_layout(cache.table, rows, positions, np.array([1])), cache, ops, None)
        cache.clear()

    def step(self, inputs: np.ndarray) -> Download:
        """Start to feed some tokens. It gives the scores and ids of the best successors of each.

        inputs: [4, tokens]: each token, its row, the row that it continues, and its position.
        Scores are log-probabilities in a beam search; otherwise only their order means anything.
        """
        on_device = upload(inputs.T, self.cache.device)
        replayed = self._step_graphs.replay(on_device) if self._step_graphs else None
        return Download(*(replayed or self._step(on_device)))

    def prefill(self, embedded: Tensor, rows: Tensor, positions: Tensor, counts: np.ndarray, wanted: Tensor) -> Tensor:
        """Feed runs of `counts` tokens, and return the head's input at the `wanted` ones."""
        if self._prefill_graphs and (replayed := self._prefill_graphs.replay(embedded, rows, positions)):
            return replayed[0][wanted]
        layout = self.ops.token_layout(self.cache.table, rows, positions, counts)
        return self.decoder.forward(embedded, layout, self.cache, self.ops, wanted)


def _step(decoder: Decoder, cache: Cache, plan: Plan, ops: Ops, inputs: Tensor) -> tuple[Tensor, Tensor]:
    tokens, rows, parents, positions = (column.clone() for column in inputs.T)  # kernels want them dense
    if plan.beams > 1:
        cache.inherit(rows, parents, positions)
    layout = ops.token_layout(cache.table, rows, positions, None)
    scores = decoder.head(decoder.forward(decoder.embed(tokens), layout, cache, ops, None))
    if plan.beams > 1:
        scores = scores.log_softmax(-1)
    if plan.repetition_penalty != 1 or decoder.process_logits:
        cache.tokens[cache.table[rows, positions]] = tokens
        history = cache.history(rows, positions)
        if plan.repetition_penalty != 1:
            _penalize(scores, history, plan.repetition_penalty)
        if decoder.process_logits:
            decoder.process_logits(scores, history, positions)
    return top_tokens(scores, plan.candidates)


def _penalize(scores: Tensor, history: Tensor, penalty: float) -> None:
    """As `generate` does it: to the prompt's tokens too."""
    repeats = scores.gather(1, history)
    scores.scatter_(1, history, torch.where(repeats < 0, repeats * penalty, repeats / penalty))
