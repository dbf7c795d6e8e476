"""Verifying and searching a whole batch at a time, for models that run on stock transformers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
from torch import Tensor

from bench.config.run import RunConfig
from bench.engine.packing import upload
from bench.engine.protocol import Generation, Plan, Request, Verifier
from bench.runtime.clock import Clock

LEADERBOARD_BATCH_SIZE = 16  # its scripts' default


def stored_batches(clips: Sequence[int], batch_size: int | None) -> list[list[int]]:
    """The leaderboard's batches: consecutive clips."""
    size = batch_size or LEADERBOARD_BATCH_SIZE
    return [list(clips[start : start + size]) for start in range(0, len(clips), size)]


def search_options(config: RunConfig) -> dict[str, Any]:
    """The job's search, as `generate` takes it."""
    beams = config.decoding.num_beams or 1
    penalty = config.decoding.repetition_penalty
    return {"num_beams": beams, "early_stopping": beams > 1, "repetition_penalty": penalty, "do_sample": False}


class BatchGenerator(ABC):
    """A `Generator` whose step finishes all that was submitted."""

    def __init__(self, plan: Plan, verifier: Verifier, clock: Clock) -> None:
        self.plan = plan
        self._verifier = verifier
        self._clock = clock
        self._requests: list[Request] = []

    @abstractmethod
    def draft_logits(self, requests: list[Request]) -> Tensor:
        """The float32 logits before each token of the requests' drafts, end to end."""

    @abstractmethod
    def search(self, requests: list[Request], kept: list[list[int]]) -> list[list[int]]:
        """What `generate` adds after each request's prompt and kept draft tokens, with any end token and padding."""

    @property
    def waiting(self) -> int:
        """How many requests have not started."""
        return len(self._requests)

    @property
    def busy(self) -> bool:
        """Whether any request has not finished."""
        return bool(self._requests)

    def submit(self, requests: Sequence[Request]) -> None:
        """Add requests to the next batch."""
        self._requests += requests

    def step(self) -> Iterator[Generation]:
        """Verify the batch's drafts, then search for the rest."""
        requests, self._requests = self._requests, []
        rejected, kept = [], []
        for request, count in zip(requests, self._verify(requests), strict=True):
            if count is None:
                yield Generation(request, None, passes=1)
            else:
                rejected.append(request)
                kept.append(request.draft[:count])
        if rejected:
            self._clock.enter("search")
            yield from map(self._generation, rejected, kept, self.search(rejected, kept))

    def _verify(self, requests: list[Request]) -> list[int | None]:
        tokens = [token for request in requests for token in request.draft]
        if not tokens:
            return [0] * len(requests)
        self._clock.enter("verify")
        logits = self.draft_logits(requests)
        scores = self._verifier.token_scores(logits, upload(np.array(tokens), logits.device)).cpu().numpy()
        ends = np.cumsum([len(request.draft) for request in requests])
        return [
            self._verifier.kept_tokens(request, draft_scores) if request.draft else 0
            for request, draft_scores in zip(requests, np.split(scores, ends[:-1]), strict=True)
        ]

    def _generation(self, request: Request, kept: list[int], added: list[int]) -> Generation:
        added = added[: request.max_new_tokens]
        answer = list(takewhile(lambda token: token not in self.plan.end_tokens, added))
        ended = len(answer) < len(added)
        passes = bool(request.draft) + len(answer) + ended
        return Generation(request, kept + answer, passes, truncated=not ended)
