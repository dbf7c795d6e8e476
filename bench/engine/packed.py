"""The tuned engine: no padding, each stage batched by size, and every clip's result that of the clip alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from bench.engine.checkpoint import Checkpoint
from bench.engine.encoder import Encoder
from bench.engine.features import FrontEnd, frame_count
from bench.engine.heads import collapse
from bench.engine.llm import LLM
from bench.engine.lossless import MOST_GUESSES
from bench.engine.ops import ops_for
from bench.engine.packing import Download, batches, longest_first, one_behind, starts_of
from bench.engine.passes import Passes
from bench.engine.protocol import MOST_DRAFT_TOKENS_PER_AUDIO_TOKEN, Answer, Heard, Judge, Plan, Request
from bench.engine.scheduler import Scheduler
from bench.runtime.clock import Clock
from bench.runtime.memory import free_bytes


@dataclass(frozen=True)
class Budget:
    """Pass sizes beyond which a device gets no faster."""

    frames: int
    prefill_tokens: int
    step_tokens: int


BUDGETS = {"cuda": Budget(32_768, 16_384, 2_048), "cpu": Budget(4_096, 2_048, 128)}
LOSSLESS_TOKENS_PER_CLIP = 16


class PackedEngine:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.device = checkpoint.model.device
        ops = ops_for(self.device)
        self.budget = BUDGETS[self.device.type]
        self.encoder, self.llm = Encoder(checkpoint, ops), LLM(checkpoint.model, ops)
        self.front_end = FrontEnd(self.encoder.config.input_dim // 2, self.device)
        self.release()

    def release(self) -> None:
        self.passes: Passes | None = None
        self.warmed: Plan | None = None
        self.seats = self.slots_asked = 0

    def prepare(self, waves: Sequence[np.ndarray], prompt_tokens: int, limits: Sequence[int], plan: Plan) -> int:
        frames = np.array([frame_count(len(wave)) for wave in waves])
        if plan.uses_llm:
            self._make_room(frames, prompt_tokens, np.array(limits), plan)
        if self.warmed != plan:
            # Full batches, so that the first job of a sweep does not pay for growing the allocator.
            planned = list(self._encoder_batches(frames, plan))
            sample = [at for batch in planned[: 3 if self.device.type == "cuda" else 1] for at in batch]
            self._warm_up([waves[at] for at in sample], plan)
            self.warmed = plan
        if plan.uses_llm:
            return min(self.seats, len(waves))
        return max(map(len, self._encoder_batches(frames, plan)))

    def _make_room(self, frames: np.ndarray, prompt_tokens: int, limits: np.ndarray, plan: Plan) -> None:
        projector = self.encoder.projector
        audio_tokens = -(-frames // projector.window_size) * projector.num_queries
        prompts, judged = prompt_tokens + audio_tokens, bool(plan.head) and not plan.lossless
        longest = prompts + judged * (MOST_DRAFT_TOKENS_PER_AUDIO_TOKEN * audio_tokens + 1)
        least = len(plan.before) + int((longest + plan.beams * limits).max())
        per_clip = LOSSLESS_TOKENS_PER_CLIP if plan.lossless else plan.beams
        seats = min(plan.batch_size or max(1, self.budget.step_tokens // per_clip), len(frames))
        likely_claims = prompts + judged * audio_tokens // 2 + plan.beams * limits
        slots = max(least, int(np.sort(likely_claims)[-seats:].sum()))
        width = int((longest + limits).max())
        if (old := self.passes) and old.plan == plan:
            if (
                seats <= self.seats
                and slots <= self.slots_asked
                and width <= old.cache.width
                and least <= old.cache.slots
            ):
                return
            # With some to spare, so that later clips seldom need another capture.
            seats, slots, width = (
                max(seats, self.seats),
                max(slots * 5 // 4, self.slots_asked),
                max(width, old.cache.width),
            )
        self.passes = old = None
        tokens = seats * plan.beams
        if plan.lossless:
            tokens = min(seats * (MOST_GUESSES + 1), max(self.budget.step_tokens, seats * per_clip))
        spare = free_bytes(self.device) - self._working_bytes(tokens, int(audio_tokens.sum()))
        granted = max(least, min(slots, int(0.9 * spare) // self.llm.slot_bytes))
        cache = self.llm.new_cache(granted, seats * plan.beams, -(-width // 128) * 128)
        self.passes, self.seats, self.slots_asked = Passes(self.llm, cache, plan, tokens), seats, slots

    def _working_bytes(self, step_tokens: int, audio_tokens: int) -> int:
        """What must stay free beside the cache: logits, one pass's activations, and the waiting clips' audio."""
        text, size = self.llm.config, self.llm.stock.dtype.itemsize
        logits = 2 * 4 * self.llm.head.labels * (step_tokens + self.llm.head.most_rows)
        prefill = self.budget.prefill_tokens * (3 * text.intermediate_size + 6 * text.hidden_size)
        encoder = self.budget.frames * 16 * self.encoder.config.hidden_dim
        return logits + size * (max(prefill, encoder) + audio_tokens * text.hidden_size)

    def _warm_up(self, waves: list[np.ndarray], plan: Plan) -> None:
        """Run every stage, whichever routes the clips would take, so that nothing compiles inside the clock."""
        requests = []
        for heard in self.listen(waves, plan):
            if plan.uses_llm:
                audio = self.project(heard, list(range(len(heard.clips))))
                requests += [
                    Request(0, tokens, [0], 1, [0] * (len(tokens) // 3 if plan.head else 0)) for tokens in audio
                ]
        for _ in self.answer(requests, plan, lambda *_: 0, Clock(self.device)):
            pass

    def groups(self, count: int, plan: Plan) -> list[range]:
        return [range(count)]

    def _encoder_batches(self, frames: np.ndarray, plan: Plan) -> Iterator[list[int]]:
        return batches(longest_first(frames), frames, self.budget.frames, plan.batch_size)

    def listen(self, waves: Sequence[np.ndarray], plan: Plan) -> Iterator[Heard]:
        frames = np.array([frame_count(len(wave)) for wave in waves])

        def start(clips: list[int]) -> tuple[Heard, tuple[Download, np.ndarray] | None]:
            states, speech = self.encoder(self.front_end.frames([waves[at] for at in clips]), frames[clips])
            heard = Heard(clips, states, frames[clips])
            if plan.head is None:
                return heard, None
            path, entropies, steps = self.encoder.draft(states, speech, heard.frames, plan.head)
            return heard, (Download(path, entropies), steps)

        for heard, drafted in one_behind(map(start, self._encoder_batches(frames, plan))):
            if drafted:
                path, entropies = drafted[0].wait()
                heard.labels, heard.entropies = collapse(path, entropies, drafted[1])
            yield heard

    def project(self, heard: Heard, members: list[int]) -> list[Tensor]:
        return self.encoder.project(heard.states, starts_of(heard.frames)[members], heard.frames[members])

    def answer(self, requests: list[Request], plan: Plan, judge: Judge, clock: Clock) -> Iterator[Answer]:
        if requests:
            assert self.passes and self.passes.plan == plan, "prepare comes first"
            yield from Scheduler(self.passes, self.seats, self.budget.prefill_tokens, clock).run(requests, judge)
