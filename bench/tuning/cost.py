"""The time that a setting would take, from the stage times of the trace's own pass.

Drafting costs the same at every setting but plain AR. A gated clip skips the main model's encoder if a separate model
drafted it, and else only the projector.

The verifier and the search each have a cost per pass, taken from one short clip alone,
and a cost per token, which is what remains of the stage's measured time.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bench.records import SAMPLE_RATE
from bench.store.traces import Trace
from bench.tuning.outcomes import Cell

AUDIO_TOKENS_PER_S = 10
PROMPT_TOKENS = 16
PROJECTOR_SHARE = 0.06  # of Granite's encode stage, as measured on a CPU and on a GPU


class _Work(NamedTuple):
    passes: float
    tokens: float


class _Rates(NamedTuple):
    pass_s: float
    token_s: float

    @classmethod
    def fitted(cls, measured_s: float, lone_pass_s: float, work: _Work) -> "_Rates":
        pass_s = min(lone_pass_s, measured_s / work.passes)
        return cls(pass_s, (measured_s - pass_s * work.passes) / work.tokens)

    def time_s(self, work: _Work) -> float:
        return self.pass_s * work.passes + self.token_s * work.tokens


class CostModel:
    """For the trace of one model on one data set. `encoded_s` gives the audio that it works on for each duration."""

    def __init__(self, trace: Trace, encoded_s: Callable[[np.ndarray], np.ndarray], has_drafter: bool) -> None:
        clips, stage_s = trace.clips, trace.stage_s
        self.batch_size = trace.batch_size
        self.window_starts = np.flatnonzero(np.diff([clip.window for clip in clips], prepend=-1))
        durations_s = np.array([clip.stop - clip.start for clip in clips]) / SAMPLE_RATE
        self.prompts = encoded_s(durations_s) * AUDIO_TOKENS_PER_S + PROMPT_TOKENS
        self.drafts = np.array([clip.draft_tokens for clip in clips])

        verify_s = stage_s.get("verify", 0.0) + stage_s.get("prefill", 0.0)
        search_s = stage_s.get("search", 0.0)
        self.skippable_s = stage_s.get("encode", 0.0) * (1 if has_drafter else PROJECTOR_SHARE)
        self.draft_s = stage_s.get("draft", 0.0)
        self.fixed_s = sum(stage_s.values()) - verify_s - search_s - self.skippable_s - self.draft_s
        steps = np.array([clip.searches[0][2] for clip in clips])
        everything = np.ones(len(clips), bool)
        # A lone clip takes two passes: one for the prompt's fixed start, and its own.
        self.verify_rates = _Rates.fitted(verify_s, trace.lone_verify_s / 2, self._verify_work(everything, True))
        self.search_rates = _Rates.fitted(search_s, trace.lone_step_s, self._search_work(np.maximum(steps, 1)))

    def time_s(self, cell: Cell, gates: bool, verifies: bool) -> float:
        """Of a run with this cell's outcomes. Unless it `verifies`, no draft tokens are scored."""
        draft_s = self.draft_s if gates or verifies else 0.0
        encode_s = self.skippable_s * (self.prompts @ cell.unsure) / self.prompts.sum()
        verify_s = self.verify_rates.time_s(self._verify_work(cell.unsure, verifies))
        search_s = self.search_rates.time_s(self._search_work(cell.steps))
        return float(self.fixed_s + draft_s + encode_s + verify_s + search_s)

    def _verify_work(self, unsure: np.ndarray, verifies: bool) -> _Work:
        """Each window has one pass more, for the prompt's fixed start."""
        counts = np.add.reduceat(unsure.astype(int), self.window_starts)
        passes = np.ceil(counts / self.batch_size) + (counts > 0)
        tokens = self.prompts + self.drafts if verifies else self.prompts
        return _Work(passes.sum(), tokens @ unsure)

    def _search_work(self, steps: np.ndarray) -> _Work:
        """A window takes as many passes as its longest answer, or as fill the batch."""
        longest = np.maximum.reduceat(steps, self.window_starts)
        total = np.add.reduceat(steps, self.window_starts)
        return _Work(np.maximum(longest, total / self.batch_size).sum(), total.sum())
