"""Sizing a decoder's cache and batches for a job's clips and for the device's memory."""

from dataclasses import astuple, dataclass, replace

import numpy as np

from bench.engine.cache import Cache
from bench.engine.lossless import MAX_GUESSES
from bench.engine.ops.protocol import Ops
from bench.engine.passes import Passes
from bench.engine.protocol import Decoder, Plan, Verifier
from bench.engine.scheduler import Scheduler
from bench.runtime.clock import Clock
from bench.runtime.memory import free_bytes


@dataclass(frozen=True)
class Budget:
    """Pass sizes beyond which a device gets no faster."""

    encoder_frames: int
    prefill_tokens: int
    step_tokens: int
    memory_frames: int  # of all sequences with cross-attention, each of which reads its whole memory in every step


BUDGETS = {
    "cuda": Budget(encoder_frames=32_768, prefill_tokens=16_384, step_tokens=2_048, memory_frames=384_000),
    "cpu": Budget(encoder_frames=4_096, prefill_tokens=2_048, step_tokens=128, memory_frames=24_000),
}
LOSSLESS_TOKENS_PER_SEQUENCE = 16
USABLE_SHARE = 0.9  # of free memory
WIDTH_STEP = 128


@dataclass(frozen=True)
class Demand:
    """What a job's requests will need. The arrays hold a number of tokens for each clip."""

    prompts: np.ndarray  # with the prefix, and any audio that is part of the prompt
    max_drafts: np.ndarray
    likely_drafts: np.ndarray
    max_new_tokens: np.ndarray
    encoder_values: int  # the most that an encoder pass holds at once
    waiting_values: int  # the encoded audio of requests that have not started
    memory_frames: int | None = None  # the longest cross-attention memory, if not the decoder's most


@dataclass(frozen=True)
class _Size:
    sequences: int
    slots: int
    width: int
    memory_frames: int

    def holds(self, other: "_Size") -> bool:
        return all(mine >= theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True))


class PackedEngine:
    """Holds a decoder's cache and graphs from one window of a job to the next."""

    def __init__(self, decoder: Decoder) -> None:
        self.decoder = decoder
        self.budget = BUDGETS["cuda" if decoder.cache_spec.device.type == "cuda" else "cpu"]
        self.release()

    def release(self) -> None:
        """Free what `reserve` allocated."""
        self.passes: Passes | None = None
        self._asked = _Size(0, 0, 0, 0)  # memory may have granted less

    def reserve(self, demand: Demand, plan: Plan, ops: Ops) -> int:
        """Allocate and capture what is not there yet. Returns the most requests in flight."""
        longest = demand.prompts + demand.max_drafts
        min_slots = len(plan.prefix) + int((longest + plan.beams * demand.max_new_tokens).max())
        size = self._size_for(demand, plan, min_slots)
        if self.passes and self.passes.plan == plan and self.passes.ops is ops:
            asked = self._asked
            if asked.holds(size) and min_slots <= self.passes.cache.slots:
                return self.passes.cache.sequences
            # With some to spare, so that later clips seldom need another capture.
            size = _Size(
                sequences=max(size.sequences, asked.sequences),
                slots=max(size.slots * 5 // 4, asked.slots),
                width=max(size.width, asked.width),
                memory_frames=max(size.memory_frames, asked.memory_frames),
            )
        self.release()
        self.passes = self._allocate(size, min_slots, demand, plan, ops)
        self._asked = size
        return self.passes.cache.sequences

    def scheduler(self, verifier: Verifier, clock: Clock) -> Scheduler:
        """An empty scheduler over what `reserve` allocated."""
        assert self.passes, "reserve comes first"
        return Scheduler(self.passes, self.budget.prefill_tokens, verifier, clock)

    def max_sequences(self, plan: Plan, memory_frames: int | None = None) -> int:
        """The most requests in flight, if memory allows. `memory_frames` is as in `Demand`."""
        if plan.batch_size:
            return plan.batch_size
        sequences = self.budget.step_tokens // (LOSSLESS_TOKENS_PER_SEQUENCE if plan.lossless else plan.beams)
        if frames := memory_frames or self.decoder.cache_spec.memory_frames:
            sequences = min(sequences, self.budget.memory_frames // frames)
        return max(1, sequences)

    def _size_for(self, demand: Demand, plan: Plan, min_slots: int) -> _Size:
        sequences = min(self.max_sequences(plan, demand.memory_frames), len(demand.prompts))
        likely_slots = demand.prompts + demand.likely_drafts + plan.beams * demand.max_new_tokens
        slots = max(min_slots, int(np.sort(likely_slots)[-sequences:].sum()))
        width = int((demand.prompts + demand.max_drafts + demand.max_new_tokens).max())
        width = min(width, self.decoder.cache_spec.max_positions or width)
        memory_frames = demand.memory_frames or self.decoder.cache_spec.memory_frames
        return _Size(sequences, slots, -(-width // WIDTH_STEP) * WIDTH_STEP, memory_frames)

    def _allocate(self, size: _Size, min_slots: int, demand: Demand, plan: Plan, ops: Ops) -> Passes:
        spec = replace(self.decoder.cache_spec, memory_frames=size.memory_frames)
        working_bytes = self._working_bytes(self._step_tokens(size.sequences, plan), demand)
        usable_bytes = int(USABLE_SHARE * (free_bytes(spec.device) - working_bytes))
        sequences = size.sequences
        if spec.memory_frames:  # a memory serves no other sequence, so fewer slots alone would waste some
            sequence_bytes = spec.memory_bytes + spec.slot_bytes * size.slots // sequences
            sequences = max(1, min(sequences, usable_bytes // sequence_bytes))
        slots = min(size.slots, (usable_bytes - sequences * spec.memory_bytes) // spec.slot_bytes)
        cache = Cache(spec, max(min_slots, slots), sequences, plan.beams, size.width)
        return Passes(self.decoder, cache, plan, ops, self._step_tokens(sequences, plan))

    def _step_tokens(self, sequences: int, plan: Plan) -> int:
        if not plan.lossless:
            return sequences * plan.beams
        affordable = max(self.budget.step_tokens, sequences * LOSSLESS_TOKENS_PER_SEQUENCE)
        return min(sequences * (MAX_GUESSES + 1), affordable)

    def _working_bytes(self, step_tokens: int, demand: Demand) -> int:
        """What must stay free beside the cache: logits, one pass's activations, and the waiting requests' audio."""
        head = self.decoder.head
        logit_bytes = 2 * 4 * head.labels * (step_tokens + head.max_rows)  # two float32 copies
        prefill_values = self.budget.prefill_tokens * self.decoder.activations_per_token
        values = max(prefill_values, demand.encoder_values) + demand.waiting_values
        return logit_bytes + values * self.decoder.cache_spec.dtype.itemsize
