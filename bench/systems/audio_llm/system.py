"""A family of an encoder and an LLM, on either engine."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import torch

from bench.config.choices import EngineName
from bench.config.run import RunConfig, TaskConfig
from bench.decoding.audio_prompt import Prompts
from bench.decoding.target import Target
from bench.engine.ops.protocol import Ops
from bench.errors import UserError
from bench.layers.decoder import unsupported_trait
from bench.systems.audio_llm.call import AudioLLMCall
from bench.systems.audio_llm.encoder import AudioEncoder
from bench.systems.audio_llm.target import PackedAudioLLM, PackedTarget
from bench.systems.source import Source
from bench.systems.stock.called import CalledSystem

MAX_CLIP_S = 300.0  # its audio and its English token limit fit the least of these models' contexts, 8,192 tokens
WINDOW_S = 30


class AudioLLM(CalledSystem):
    """A family names its `Call` and its `Encoder`."""

    Call: ClassVar[type[AudioLLMCall]]
    Encoder: ClassVar[type[AudioEncoder]]
    takes_keywords: ClassVar[bool] = False
    takes_system_prompt: ClassVar[bool] = False

    def __init__(self, source: Source, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(source, device, dtype)
        self._around_audio: dict[str, tuple[list[int], list[int]]] = {}

    @cached_property
    def packed(self) -> PackedAudioLLM:
        """Made when a job first needs it."""
        return PackedAudioLLM(self.model, self.Encoder(self.model, self.processor))

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> RunConfig:
        asked = config
        if cls.takes_keywords:
            config = replace(config, task=replace(config.task, keywords=[]))
            if config.task != TaskConfig():
                raise UserError(f"{source.name} has only task=asr, with no option but task.keywords")
        if cls.takes_system_prompt:
            config = replace(config, model=replace(config.model, system_prompt=None))
        config = replace(super().check(source, config), task=asked.task, model=asked.model)
        cls.Call(source, None, source.processor, config).tokens_around_audio()  # refuses a prompt that is unfit
        if config.engine == EngineName.packed and (trait := cls.unsupported_trait(source)):
            raise UserError(f"the packed engine cannot run {source.name}, which has {trait}: use engine=transformers")
        return config

    @classmethod
    def unsupported_trait(cls, source: Source) -> str | None:
        """What the packed engine lacks to run this checkpoint, if anything."""
        if source.processor.feature_extractor.dither:
            return "dither in its feature extractor"
        return unsupported_trait(source.config.text_config)

    @classmethod
    def max_clip_s(cls, source: Source, config: RunConfig) -> float:
        return MAX_CLIP_S

    def target(self, waves: Sequence[np.ndarray], config: RunConfig, ops: Ops) -> Target:
        call = self.Call(self.source, self.model, self.processor, config)
        if not call.end_tokens:
            raise UserError(f"{self.source.name} has no eos_token_id in its generation config, so no answer would end")
        asked = repr((call.language, config.task, config.model))
        if asked not in self._around_audio:
            self._around_audio[asked] = call.tokens_around_audio()
        prefix, suffix = self._around_audio[asked]
        prompts = Prompts(
            prefix=prefix,
            suffixes=[suffix] * len(waves),
            token_limits=[call.token_limit(len(wave)) for wave in waves],
            end_tokens=call.end_tokens,
        )
        return PackedTarget(self.packed, ops, waves, call, prompts)

    def release(self) -> None:
        super().release()
        if "packed" in vars(self):
            self.packed.engine.release()


class WindowedAudioLLM(AudioLLM):
    """One whose encoder is of Whisper's kind."""

    @classmethod
    def encoded_s(cls, source: Source, durations_s: np.ndarray) -> np.ndarray:
        return np.ceil(durations_s / WINDOW_S) * WINDOW_S
