"""What the decoding methods ask of an engine."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from torch import Tensor

from bench.runtime.clock import Clock

# 30 tokens a second. A longer draft is not speech, and engines need not make room for it.
MOST_DRAFT_TOKENS_PER_AUDIO_TOKEN = 3


@dataclass(frozen=True)
class Plan:
    """What holds for every clip of a job."""

    before: tuple[int, ...]  # the prompt up to the audio
    end: int  # the end token
    batch_size: int | None = None  # None: as many as pay off and fit
    head: str | None = None  # the CTC head that drafts: char or bpe
    uses_llm: bool = True
    beams: int = 1
    repetition_penalty: float = 1.0
    lossless: bool = False  # drafts are hints to the search, and are not judged


@dataclass
class Heard:
    """One encoder batch."""

    clips: list[int]  # positions in the list of waveforms
    states: Tensor  # in the engine's own layout, for `project`
    frames: np.ndarray
    labels: list[list[int]] = field(default_factory=list)  # greedy CTC, repeats merged, blanks removed
    entropies: list[float] = field(default_factory=list)


@dataclass
class Request:
    """One clip's question to the LLM."""

    clip: int
    audio: Tensor  # [audio tokens, hidden]
    after: list[int]  # the prompt after the audio; never empty
    limit: int  # the most tokens that the search may add
    draft: list[int] = field(default_factory=list)


@dataclass
class Answer:
    request: Request
    tokens: list[int] | None  # without the end token; None if the judge accepted the draft
    passes: int  # LLM passes that the clip took part in
    truncated: bool = False


# Given the probability of each draft token: how many of them the search keeps, or None to accept the draft.
Judge = Callable[[Request, np.ndarray], int | None]


class Engine(Protocol):
    def prepare(self, waves: Sequence[np.ndarray], prompt_tokens: int, limits: Sequence[int], plan: Plan) -> int:
        """Allocate and warm up for these clips, keeping nothing of them. Returns the most clips in flight."""

    def groups(self, count: int, plan: Plan) -> list[range]:
        """The clips that go through all stages together."""

    def listen(self, waves: Sequence[np.ndarray], plan: Plan) -> Iterator[Heard]: ...

    def project(self, heard: Heard, members: list[int]) -> list[Tensor]:
        """The audio tokens of some clips of a batch, given by their places in it."""

    def answer(self, requests: list[Request], plan: Plan, judge: Judge, clock: Clock) -> Iterator[Answer]: ...

    def release(self) -> None:
        """Free what `prepare` allocated."""
