"""Targets whose decoder is an LLM with the audio's embeddings in its prompt."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from torch import Tensor

from bench.config.choices import Method
from bench.config.run import RunConfig
from bench.decoding.target import Target, plan_for
from bench.engine.packed import Demand, PackedEngine
from bench.engine.packing import batches, longest_first
from bench.engine.protocol import Generator, Request, Verifier
from bench.runtime.clock import Clock

MAX_DRAFT_TOKENS_PER_AUDIO_TOKEN = 3  # 30 a second or more. A longer draft is not speech, and needs no room.
WARM_UP_BATCHES = {"cuda": 3, "cpu": 1}  # full ones, so that no job pays for growing the allocator


@dataclass
class Prompts:
    """The tokens around each clip's audio, and what ends its answer."""

    prefix: list[int]
    suffixes: list[list[int]]  # for each clip
    token_limits: list[int]  # for each clip
    end_tokens: list[int]


class AudioPromptTarget(Target):
    """Makes a request of a clip's audio tokens, on either engine."""

    def __init__(self, waves: Sequence[np.ndarray], tokenizer: Any, config: RunConfig, prompts: Prompts) -> None:
        super().__init__(waves, tokenizer, plan_for(config, prompts.end_tokens, prompts.prefix))
        self.config = config
        self.prompts = prompts

    def request(self, clip: int, audio: Tensor) -> Request:
        """For a clip and its audio tokens."""
        return Request(
            clip,
            audio,
            self.prompts.suffixes[clip],
            max_new_tokens=self.prompts.token_limits[clip],
            max_draft_tokens=MAX_DRAFT_TOKENS_PER_AUDIO_TOKEN * len(audio),
        )


class PackedPromptTarget(AudioPromptTarget):
    """On the packed engine. `frames` is the encoder's work on each clip, at about 50 a second."""

    def __init__(
        self,
        waves: Sequence[np.ndarray],
        tokenizer: Any,
        config: RunConfig,
        prompts: Prompts,
        engine: PackedEngine,
        frames: np.ndarray,
    ) -> None:
        super().__init__(waves, tokenizer, config, prompts)
        self.engine = engine
        self.frames = frames

    def demand(self, audio_tokens: np.ndarray, encoder_values: int, waiting_values: int) -> Demand:
        """What the clips need, if each has so many audio tokens."""
        drafted = int(self.config.decoding.method == Method.speculative) * audio_tokens
        return Demand(
            prompts=len(self.plan.prefix) + audio_tokens + [len(suffix) for suffix in self.prompts.suffixes],
            max_drafts=MAX_DRAFT_TOKENS_PER_AUDIO_TOKEN * drafted + (drafted > 0),  # and the end token
            likely_drafts=drafted // 2,
            max_new_tokens=np.array(self.prompts.token_limits),
            encoder_values=encoder_values,
            waiting_values=waiting_values,
        )

    def batches(self, clips: Sequence[int]) -> Iterator[list[int]]:
        """The encoder's batches, longest first."""
        order = [clips[at] for at in longest_first(self.frames[list(clips)])]
        return batches(order, self.frames, self.engine.budget.encoder_frames, self.plan.batch_size)

    def warm_up_clips(self) -> list[int]:
        count = WARM_UP_BATCHES[self.engine.decoder.cache_spec.device.type]
        return [clip for batch in islice(self.batches(range(len(self.waves))), count) for clip in batch]

    def generator(self, verifier: Verifier, clock: Clock) -> Generator:
        return self.engine.scheduler(verifier, clock)
