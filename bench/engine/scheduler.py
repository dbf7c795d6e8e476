"""Continuous batching: new requests are prefilled and verified as searching ones finish."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from bench.engine.lossless import LosslessSearch
from bench.engine.packing import Download, batches, one_behind, ranges, starts_of, upload
from bench.engine.passes import Passes
from bench.engine.protocol import Generation, Request, Verifier
from bench.engine.search import BeamSearch
from bench.runtime.clock import Clock

REFILL = 4  # wait until newcomers number a quarter of the searching requests: a small prefill is mostly overhead


@dataclass
class _Running:
    request: Request
    sequence: int
    owned: np.ndarray  # slots, reserved up to the token limit, so that a search never runs out
    slots: np.ndarray  # by position, for the prompt and the draft
    kept: int = 0  # draft tokens that the search continues from


class Scheduler:
    """The packed engine's `Generator`. It has the cache to itself while it is in use."""

    def __init__(self, passes: Passes, prefill_tokens: int, verifier: Verifier, clock: Clock) -> None:
        self._passes = passes
        self._decoder = passes.decoder
        self._cache = passes.cache
        self._plan = passes.plan
        self._prefill_tokens = prefill_tokens
        self._verifier = verifier
        self._clock = clock
        self._search: BeamSearch | LosslessSearch
        end_tokens = self._plan.end_tokens
        if self._plan.lossless:
            self._search = LosslessSearch(passes.max_step_tokens, end_tokens)
        else:
            self._search = BeamSearch(self._cache.sequences, self._plan.beams, self._cache.width, end_tokens)
        self._waiting: deque[tuple[Request, int]] = deque()  # each with the slots that it needs
        self._searching: dict[int, _Running] = {}
        self._finished: list[int] = []  # sequences whose results are not handed over yet
        self._free_sequences = list(reversed(range(self._cache.sequences)))
        self._cache.clear()
        self._prefix = self._cache.take(len(self._plan.prefix))
        self._prefix_is_stored = not self._plan.prefix

    @property
    def waiting(self) -> int:
        """How many requests have not started."""
        return len(self._waiting)

    @property
    def busy(self) -> bool:
        """Whether any request has not finished."""
        return bool(self._waiting or self._searching)

    def submit(self, requests: Sequence[Request]) -> None:
        """Queue requests. Long ones had best come first, so that short ones fill the batch while they finish."""
        self._waiting.extend((request, self._slots_needed(request)) for request in requests)

    def step(self) -> Iterator[Generation]:
        """Admit new requests or advance the search, and give the requests that have finished."""
        count = self._admissible()
        if count and (count * REFILL >= len(self._searching) or count == len(self._waiting)):
            yield from self._admit([self._waiting.popleft()[0] for _ in range(count)])
        elif len(self._searching) > len(self._finished):
            self._clock.enter("search")
            step = self._passes.step(self._search.inputs())
            yield from self._hand_over()  # while the device works
            self._finished = self._search.advance(*step.wait())
            if self._plan.awaited:
                yield from self._hand_over()
        elif self._finished:
            yield from self._hand_over()
        elif self._waiting:
            raise torch.OutOfMemoryError("the cache cannot hold one clip with its token limit")

    def _hand_over(self) -> Iterator[Generation]:
        finished, self._finished = self._finished, []
        return map(self._finish, finished)

    def _admissible(self) -> int:
        count, free_slots = 0, self._cache.free
        for _, needed in islice(self._waiting, len(self._free_sequences)):
            free_slots -= needed
            if free_slots < 0:
                break
            count += 1
        return count

    def _audio_span(self, request: Request) -> list[int]:
        """The tokens between the prompt's prefix and its suffix."""
        if self._decoder.cache_spec.memory_frames:
            return []
        return request.audio_span or [self._decoder.audio_token] * len(request.audio)

    def _prefilled(self, request: Request) -> int:
        """How many tokens the prefill takes: all but the last, whose successor nobody asks for yet."""
        return len(self._audio_span(request)) + len(request.prompt_suffix) + len(request.draft) - 1

    def _slots_needed(self, request: Request) -> int:
        return self._prefilled(request) + self._plan.beams * request.max_new_tokens

    def _admit(self, requests: list[Request]) -> Iterator[Generation]:
        self._clock.enter("verify" if any(request.draft for request in requests) else "prefill")
        if not self._prefix_is_stored:
            self._store_prefix()
        sizes = [self._prefilled(request) for request in requests]
        groups = batches(range(len(requests)), sizes, self._prefill_tokens, None)
        started = (self._start([requests[at] for at in group]) for group in groups)
        for group, download in one_behind(started):
            yield from self._verify(group, download.wait()[0] if download else np.empty(0))

    def _store_prefix(self) -> None:
        self._cache.assign([0], [self._prefix])
        counts = np.array([len(self._prefix)])
        self._prefill(
            np.array(self._plan.prefix), [0], first_position=0, counts=counts, wanted=np.array([0]), with_audio=[]
        )
        self._prefix_is_stored = True

    def _start(self, requests: list[Request]) -> tuple[list[_Running], Download | None]:
        """Begin the requests' prefill. The download holds the scores of their drafts' tokens, end to end."""
        group, tokens, draft_tokens = [], list[int](), list[int]()
        for request in requests:
            owned = self._cache.take(self._slots_needed(request))
            slots = np.concatenate([self._prefix, owned[: self._prefilled(request)]])
            group.append(_Running(request, self._free_sequences.pop(), owned, slots))
            tokens += self._audio_span(request)
            tokens += (request.prompt_suffix + request.draft)[:-1]
            draft_tokens += request.draft
        if self._decoder.cache_spec.memory_frames:
            sequences = upload(np.array([running.sequence for running in group]), self._cache.device)
            self._decoder.store_memory([request.audio for request in requests], sequences, self._cache)
        fed = [running for running in group if self._prefilled(running.request)]
        if not fed:
            return group, None
        rows = [running.sequence * self._plan.beams for running in fed]
        self._cache.assign(rows, [running.slots for running in fed])
        states = self._prefill(
            np.array(tokens),
            rows,
            first_position=len(self._prefix),
            counts=np.array([self._prefilled(running.request) for running in fed]),
            wanted=np.array([len(running.request.draft) for running in fed]),
            with_audio=[] if self._decoder.cache_spec.memory_frames else [running.request for running in fed],
        )
        if not draft_tokens:
            return group, None
        on_device = upload(np.array(draft_tokens), self._cache.device)
        return group, Download(self._decoder.head.score(states, on_device, self._verifier.token_scores))

    def _prefill(
        self,
        tokens: np.ndarray,
        rows: list[int],
        first_position: int,
        counts: np.ndarray,
        wanted: np.ndarray,
        with_audio: list[Request],
    ) -> Tensor:
        """Feed `counts` tokens to each row, and return the states of its last `wanted`.

        `with_audio` holds each row's request, if the rows start with their audio.
        """
        cache, starts = self._cache, starts_of(counts)
        ids = upload(tokens, cache.device)
        token_rows = upload(np.repeat(rows, counts), cache.device)
        positions = upload(ranges(np.full(len(rows), first_position), counts), cache.device)
        cache.tokens[cache.table[token_rows, positions]] = ids
        # The audio token need not be in the vocabulary.
        embedded = self._decoder.embed(ids.masked_fill(ids == self._decoder.audio_token, 0))
        if with_audio:
            spans = ranges(starts, np.array([len(self._audio_span(request)) for request in with_audio]))
            audio_at = upload(spans[tokens[spans] == self._decoder.audio_token], cache.device)
            embedded.index_copy_(0, audio_at, torch.cat([request.audio for request in with_audio]))
        wanted_at = upload(ranges(starts + counts - wanted, wanted), cache.device)
        return self._passes.prefill(embedded, token_rows, positions, counts, wanted_at)

    def _verify(self, group: list[_Running], scores: np.ndarray) -> Iterator[Generation]:
        """Give the requests whose drafts are accepted, and start a search for each of the others."""
        ends = np.cumsum([len(running.request.draft) for running in group])
        beams, rows, slots = self._plan.beams, list[int](), list[np.ndarray]()
        for running, draft_scores in zip(group, np.split(scores, ends[:-1]), strict=True):
            kept = self._verifier.kept_tokens(running.request, draft_scores) if len(draft_scores) else 0
            if kept is None:
                self._free(running)
                yield Generation(running.request, None, passes=1)
            else:
                rows += range(running.sequence * beams, (running.sequence + 1) * beams)
                slots += self._begin_search(running, kept)
        if rows:
            self._cache.assign(rows, slots)

    def _begin_search(self, running: _Running, kept: int) -> list[np.ndarray]:
        """Search on from the cache that the prefill left. Returns each beam's slots."""
        request = running.request
        running.kept = kept
        position = len(self._prefix) + len(self._audio_span(request)) + len(request.prompt_suffix) + kept - 1
        limit = request.max_new_tokens
        if max_positions := self._decoder.cache_spec.max_positions:
            limit = min(limit, max_positions - position - 1)
        last_token = (request.prompt_suffix + request.draft[:kept])[-1]
        self._search.add(running.sequence, last_token, position, limit, request.hint)
        self._searching[running.sequence] = running
        # The beams' slots alternate, so that a short answer stays within a small stretch of memory.
        ahead = running.owned[self._prefilled(request) :].reshape(-1, self._plan.beams).T
        return [np.concatenate([running.slots[:position], own[:limit]]) for own in ahead]

    def _finish(self, sequence: int) -> Generation:
        running = self._searching.pop(sequence)
        found = self._search.result(sequence)
        self._free(running)
        tokens = running.request.draft[: running.kept] + found.tokens
        return Generation(running.request, tokens, passes=1 + found.steps, truncated=found.truncated)

    def _free(self, running: _Running) -> None:
        self._cache.give_back(running.owned)
        self._free_sequences.append(running.sequence)
