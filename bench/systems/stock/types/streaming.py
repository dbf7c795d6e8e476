"""Decoders that write one token, or a filler, for each frame of audio. Here they get a whole clip at once."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from bench.config.run import RunConfig
from bench.records import Transcript
from bench.systems.source import Source
from bench.systems.stock.steering import require_greedy
from bench.systems.stock.types.base import LONG_FORM_S, TypeCall


class Streaming(TypeCall):
    """Its `generate` stops where the audio does."""

    ends_with_audio = True
    needs_template = False
    max_clip_s = LONG_FORM_S

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> None:
        require_greedy(source.name, config.decoding)
        super().check(source, config)

    def inputs(self, waves: list[np.ndarray]) -> Any:
        return self.processor(audio=waves, return_tensors="pt")

    def transcripts(self, answers: list[Transcript], inputs: Any) -> list[Transcript]:
        return [replace(answer, truncated=False) for answer in answers]


class VoxtralRealtime(Streaming):
    """It never looks ahead, so a padded clip's answer is its own up to where its audio ends."""

    needs = ("mistral-common",)
    may_pad = True

    def token_limit(self, samples: int) -> int:
        """A step for each frame of the clip and of the silence after it, less the prompt's delay and start token."""
        frames = math.ceil(samples / self.processor.raw_audio_length_per_tok) + self.processor.num_right_pad_tokens
        return frames - self.processor.num_delay_tokens - 1


class Kyutai(Streaming):
    """Kyutai STT, which hears through the Mimi codec."""

    @property
    def input_dtype(self) -> torch.dtype:
        return self.model.codec_model.dtype  # always float32

    def generate(self, inputs: Any, limit: int) -> list[list[int]]:
        return self.model.generate(**inputs, **self.search_options())[:, 1:].tolist()

    def token_limit(self, samples: int) -> int:
        """More than it can write."""
        return samples
