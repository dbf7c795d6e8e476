"""What Granite's targets on the two engines share: the prompt around the audio, and each clip's limits."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from bench.config.run import RunConfig
from bench.decoding.target import Target, plan_for
from bench.engine.protocol import Request
from bench.records import SAMPLE_RATE
from bench.systems.granite.prompts import Prompt

MIN_TOKEN_LIMIT = 200
MAX_DRAFT_TOKENS_PER_AUDIO_TOKEN = 3  # 30 a second. A longer draft is not speech, and needs no room.


def token_limit(wave: np.ndarray, config: RunConfig) -> int:
    """What a search may add."""
    by_length = math.ceil(len(wave) * config.task.tokens_per_s / SAMPLE_RATE)
    return config.decoding.max_new_tokens or max(MIN_TOKEN_LIMIT, by_length)


class GraniteTarget(Target):
    """`answered` holds the start of each clip's answer, if it has one."""

    def __init__(
        self, waves: Sequence[np.ndarray], config: RunConfig, prompt: Prompt, answered: Sequence[str] | None
    ) -> None:
        prefix, suffix = prompt.tokens()
        tokenizer: Any = prompt.tokenizer
        super().__init__(waves, tokenizer, plan_for(config, tokenizer.eos_token_id, prefix))
        self.config = config
        self.head = config.decoding.draft
        self.prompt_suffixes = [prompt.tokens(text)[1] for text in answered] if answered else [suffix] * len(waves)

    def request(self, clip: int, audio: Tensor) -> Request:
        """For a clip and its audio tokens."""
        return Request(
            clip,
            audio,
            self.prompt_suffixes[clip],
            max_new_tokens=token_limit(self.waves[clip], self.config),
            max_draft_tokens=MAX_DRAFT_TOKENS_PER_AUDIO_TOKEN * len(audio),
        )
