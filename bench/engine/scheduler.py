"""Which clips the LLM works on next: new ones are prefilled and judged as searching ones finish."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from bench.engine.lossless import LosslessSearch
from bench.engine.packing import Download, batches, longest_first, one_behind, ranges, starts_of, upload
from bench.engine.passes import Passes
from bench.engine.protocol import Answer, Judge, Request
from bench.engine.search import BeamSearch
from bench.runtime.clock import Clock

REFILL = 4  # wait until newcomers number a quarter of the searching clips: a small prefill is mostly overhead


@dataclass
class _Seated:
    request: Request
    seat: int
    owned: np.ndarray  # slots, reserved up to the token limit, so that a search never runs out
    slots: np.ndarray  # by position, for the prompt and the draft
    kept: int = 0  # draft tokens that the search continues from


class Scheduler:
    def __init__(self, passes: Passes, seats: int, prefill_tokens: int, clock: Clock) -> None:
        self.passes, self.llm, self.cache, self.plan = passes, passes.llm, passes.cache, passes.plan
        self.seats, self.prefill_tokens, self.clock = seats, prefill_tokens, clock
        self.free_seats = list(range(seats))[::-1]
        self.searching: dict[int, _Seated] = {}

    def run(self, requests: list[Request], judge: Judge) -> Iterator[Answer]:
        plan = self.plan
        self.search = (
            LosslessSearch(self.passes.most_tokens, plan.end)
            if plan.lossless
            else BeamSearch(self.seats, plan.beams, max(request.limit for request in requests), plan.end)
        )
        # Long clips go first, so that short ones fill the seats while they finish.
        waiting = [requests[at] for at in longest_first([len(request.audio) for request in requests])]
        claimed = np.cumsum([0, *map(self._claim, waiting)])
        stage = "verify" if any(map(self._judged, requests)) else "prefill"
        self.clock.enter(stage)
        self._store_prefix()
        admitted, finished = 0, list[int]()
        while admitted < len(waiting) or self.searching:
            fitting = np.searchsorted(claimed, claimed[admitted] + self.cache.free, "right") - 1 - admitted
            count = min(int(fitting), len(self.free_seats))
            if count and (count * REFILL >= len(self.searching) or admitted + count == len(waiting)):
                self.clock.enter(stage)
                yield from self._admit(waiting[admitted : admitted + count], judge)
                admitted += count
            elif len(self.searching) > len(finished):
                self.clock.enter("search")
                step = self.passes.step(self.search.inputs())
                yield from map(self._finish, finished)  # while the device works
                finished = self.search.advance(*step.wait())
            elif finished:
                yield from map(self._finish, finished)
                finished = []
            else:
                raise torch.OutOfMemoryError("the cache cannot hold one clip with its token limit")

    def _judged(self, request: Request) -> list[int]:
        return [] if self.plan.lossless else request.draft

    def _fed(self, request: Request) -> int:
        """How many tokens the prefill takes: all but the last, whose successor nobody asks for yet."""
        return len(request.audio) + len(request.after) + len(self._judged(request)) - 1

    def _claim(self, request: Request) -> int:
        return self._fed(request) + self.plan.beams * request.limit

    def _store_prefix(self) -> None:
        self.cache.clear()
        self.prefix = self.cache.take(len(self.plan.before))
        if len(self.prefix):
            self.cache.assign([0], [self.prefix])
            self._prefill(np.array(self.plan.before), [0], 0, np.array([len(self.prefix)]), np.array([0]), None)

    def _admit(self, requests: list[Request], judge: Judge) -> Iterator[Answer]:
        sizes = [self._fed(request) for request in requests]
        groups = batches(range(len(requests)), sizes, self.prefill_tokens, None)
        for group, scored in one_behind(self._start([requests[at] for at in group]) for group in groups):
            judged = np.cumsum([len(self._judged(clip.request)) for clip in group])
            probabilities = np.split(scored.wait()[0] if scored else np.empty(0), judged[:-1])
            rows, slots = list[int](), list[np.ndarray]()
            for clip, of_draft in zip(group, probabilities, strict=True):
                kept = judge(clip.request, of_draft) if len(of_draft) else 0
                if kept is None:
                    self._unseat(clip)
                    yield Answer(clip.request, None, passes=1)
                else:
                    rows += range(clip.seat * self.plan.beams, (clip.seat + 1) * self.plan.beams)
                    slots += self._begin_search(clip, kept)
            if rows:
                self.cache.assign(rows, slots)

    def _start(self, requests: list[Request]) -> tuple[list[_Seated], Download | None]:
        group, tokens, drafts = [], list[int](), list[int]()
        for request in requests:
            owned, draft = self.cache.take(self._claim(request)), self._judged(request)
            slots = np.concatenate([self.prefix, owned[: self._fed(request)]])
            group.append(_Seated(request, self.free_seats.pop(), owned, slots))
            tokens += [self.llm.audio_token] * len(request.audio) + (request.after + draft)[:-1]
            drafts += draft
        rows = [clip.seat * self.plan.beams for clip in group]
        self.cache.assign(rows, [clip.slots for clip in group])
        counts = np.array([self._fed(request) for request in requests])
        wanted = np.array([len(self._judged(request)) for request in requests])
        hidden = self._prefill(np.array(tokens), rows, len(self.prefix), counts, wanted, requests)
        if not drafts:
            return group, None
        return group, Download(self.llm.probabilities(hidden, upload(np.array(drafts), self.cache.device)))

    def _prefill(
        self,
        tokens: np.ndarray,
        rows: list[int],
        first_position: int,
        counts: np.ndarray,
        wanted: np.ndarray,
        requests: list[Request] | None,
    ) -> torch.Tensor:
        """Feed `counts` tokens to each row, and return the states of its last `wanted`."""
        cache, device, starts = self.cache, self.cache.device, starts_of(counts)
        ids, token_rows = upload(tokens, device), upload(np.repeat(rows, counts), device)
        positions = upload(ranges(np.full(len(rows), first_position), counts), device)
        cache.tokens[cache.table[token_rows, positions]] = ids
        embedded = self.llm.embed(ids.masked_fill(ids == self.llm.audio_token, 0))
        if requests:
            audio_at = upload(ranges(starts, np.array([len(request.audio) for request in requests])), device)
            embedded.index_copy_(0, audio_at, torch.cat([request.audio for request in requests]))
        wanted_at = upload(ranges(starts + counts - wanted, wanted), device)
        return self.passes.prefill(embedded, token_rows, positions, counts, wanted_at)

    def _begin_search(self, clip: _Seated, kept: int) -> list[np.ndarray]:
        """Search on from the cache that the prefill left. Returns each beam's slots."""
        request, clip.kept = clip.request, kept
        position = len(self.prefix) + len(request.audio) + len(request.after) + kept - 1
        self.search.seat(clip.seat, (request.after + request.draft[:kept])[-1], position, request.limit, request.draft)
        self.searching[clip.seat] = clip
        # The beams' slots alternate, so that a short answer stays within a small stretch of memory.
        ahead = clip.owned[self._fed(request) :].reshape(-1, self.plan.beams).T
        return [np.concatenate([clip.slots[:position], own]) for own in ahead]

    def _finish(self, seat: int) -> Answer:
        clip, found = self.searching.pop(seat), self.search.found(seat)
        self._unseat(clip)
        return Answer(clip.request, clip.request.draft[: clip.kept] + found.tokens, 1 + found.steps, found.truncated)

    def _unseat(self, clip: _Seated) -> None:
        self.cache.give_back(clip.owned)
        self.free_seats.append(clip.seat)
