"""What the engine takes and gives, and what it asks of a decoder and a verifier."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from torch import Tensor

from bench.engine.cache import Cache, CacheSpec
from bench.engine.heads import Head
from bench.engine.ops.protocol import Ops, TokenLayout


@dataclass(frozen=True)
class Plan:
    """What holds for every request of a job."""

    end_tokens: tuple[int, ...]  # any of them ends an answer
    prefix: tuple[int, ...] = ()  # the prompt's start, which no audio reaches and so is computed once
    batch_size: int | None = None  # None: as many as pay off and fit
    beams: int = 1
    repetition_penalty: float = 1.0
    lossless: bool = False  # the search checks many tokens of a request's hint in each step
    awaited: bool = False  # latency counts, so no finished request is held back to overlap with a step

    @property
    def end_token(self) -> int:
        """The one that stands for them all, at a draft's end or as padding."""
        return self.end_tokens[0]

    @property
    def candidates(self) -> int:
        """How many successors of each beam a step returns: enough to fill all beams, even if the best ones end."""
        return self.beams + len(self.end_tokens)


@dataclass
class Request:
    """One answer to generate."""

    clip: int
    audio: Tensor  # [frames, hidden]: embeddings that follow the prefix, or what cross-attention reads
    prompt_suffix: list[int]  # the rest of the prompt; never empty
    max_new_tokens: int
    max_draft_tokens: int = 0  # the longest draft that there is room to verify
    draft: list[int] = field(default_factory=list)  # to verify before any search
    hint: list[int] = field(default_factory=list)  # for a lossless search
    audio_span: list[int] | None = None  # an audio token for each embedding, if other tokens stand among them


@dataclass
class Generation:
    """What came of a request."""

    request: Request
    tokens: list[int] | None  # without the end token; None if the verifier accepted the draft
    passes: int  # decoder passes that the request took part in
    truncated: bool = False


class Verifier(Protocol):
    """Decides on drafts from the decoder's logits."""

    def token_scores(self, logits: Tensor, tokens: Tensor) -> Tensor:
        """A score for each draft token, from the logits at the place before it."""

    def kept_tokens(self, request: Request, scores: np.ndarray) -> int | None:
        """How many of the draft's tokens the search continues from, or None to accept the draft."""


# Changes scores [tokens, labels] in place, given each one's history (see `Cache.history`) and its position in it.
LogitsProcessor = Callable[[Tensor, Tensor, Tensor], None]


class Decoder(Protocol):
    """All that the engine sees of a model."""

    cache_spec: CacheSpec
    head: Head
    process_logits: LogitsProcessor | None
    audio_token: int  # stands for each audio embedding in a history
    activations_per_token: int  # the most values that a pass holds at once for a token

    def embed(self, tokens: Tensor) -> Tensor:
        """[tokens] to [tokens, hidden]."""

    def store_memory(self, audio: Sequence[Tensor], sequences: Tensor, cache: Cache) -> None:
        """Fill these sequences' cross-attention keys and values, if the decoder has any."""

    def forward(self, embedded: Tensor, layout: TokenLayout, cache: Cache, ops: Ops, wanted: Tensor | None) -> Tensor:
        """Store the tokens' keys and values, and return the head's input at the `wanted` ones, or at all."""


class Generator(Protocol):
    """Turns requests into generations, in any order."""

    def submit(self, requests: Sequence[Request]) -> None:
        """Queue requests. They start in this order."""

    def step(self) -> Iterator[Generation]:
        """Do one pass, and give the requests that have finished."""

    @property
    def waiting(self) -> int:
        """How many requests have not started."""

    @property
    def busy(self) -> bool:
        """Whether any request has not finished."""
