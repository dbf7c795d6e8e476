"""What the cascade asks of the main model, the target of speculation."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from bench.config.choices import Method
from bench.config.run import RunConfig
from bench.engine.protocol import Generation, Generator, Plan, Request, Verifier
from bench.evidence import Draft
from bench.records import Route, Transcript
from bench.runtime.clock import Clock


@dataclass
class Encoded:
    """One encoder batch."""

    clips: list[int]  # positions in the target's waveforms
    states: Tensor  # in the target's own layout
    drafts: list[Draft] | None = None  # by the model's own CTC head


def plan_for(config: RunConfig, end_tokens: int | Sequence[int], prefix: Sequence[int] = ()) -> Plan:
    """The engine's share of a job's settings. `end_tokens` is as a generation config holds them."""
    return Plan(
        end_tokens=tuple(dict.fromkeys(np.ravel(end_tokens).tolist())),
        prefix=tuple(prefix),
        batch_size=config.batch_limit,
        beams=config.decoding.num_beams or 1,
        repetition_penalty=config.decoding.repetition_penalty or 1.0,
        lossless=config.decoding.method == Method.lossless,
        awaited=not config.offline,
    )


class Target(ABC):
    """A model with a decoder, set up for one job and one list of clips."""

    max_waiting: float = math.inf  # requests that may be encoded and not yet started

    def __init__(self, waves: Sequence[np.ndarray], tokenizer: Any, plan: Plan) -> None:
        self.waves = waves
        self.tokenizer = tokenizer
        self.plan = plan

    @abstractmethod
    def reserve(self) -> int:
        """Allocate for these clips. Returns the most clips in flight."""

    @abstractmethod
    def warm_up_clips(self) -> list[int]:
        """A few clips that meet every kernel and the largest batches."""

    @abstractmethod
    def encode(self, clips: list[int]) -> Iterator[Encoded]:
        """These clips, batch by batch, in any order."""

    @abstractmethod
    def requests(self, encoded: Encoded, members: list[int]) -> list[Request]:
        """A request without a draft for some clips of a batch, given by their places in it."""

    @abstractmethod
    def generator(self, verifier: Verifier, clock: Clock) -> Generator:
        """What runs the requests."""

    def draft_tokens(self, texts: list[str]) -> list[list[int]]:
        """Each text as the model would start its answer with it."""
        return self.tokenizer(texts, add_special_tokens=False, return_attention_mask=False)["input_ids"]

    def finish(self, generation: Generation, tokens: list[int]) -> Transcript | None:
        """The clip's transcript from a search's tokens, or None if the clip needs a follow-up."""
        text = self.tokenizer.decode(tokens, skip_special_tokens=True)
        return Transcript(text, Route.ar, truncated=generation.truncated, llm_passes=generation.passes)

    def follow_ups(self, clock: Clock) -> list[Request]:
        """The next request of each clip that `finish` has left open since the last call."""
        return []
