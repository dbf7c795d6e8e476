"""Whisper, on either engine."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from transformers import AutoModelForSpeechSeq2Seq, GenerationConfig

from bench.config.choices import EngineName, Method
from bench.config.run import RunConfig, TaskConfig
from bench.decoding.batchwise import stored_batches
from bench.decoding.target import Target
from bench.engine.ops.protocol import Ops
from bench.errors import UserError
from bench.records import Transcript
from bench.runtime.clock import Clock
from bench.systems.decoders import DecoderSystem
from bench.systems.languages import AUTO, require_language
from bench.systems.source import Source
from bench.systems.stock.extractor import Extractor
from bench.systems.stock.steering import steering
from bench.systems.whisper.network import PackedWhisper
from bench.systems.whisper.packed import PackedTarget
from bench.systems.whisper.stock import StockWhisper
from bench.systems.whisper.vocabulary import Vocabulary, generation_settings, keyword_prompt

PROMPT_TOKENS = 4
FRAMES_PER_S = 50
FOLLOWED = ("suppress_tokens", "begin_suppress_tokens")
# Settings of Whisper's own that would steer stock `generate`, with the values at which they do nothing.
UNSUPPORTED = {"condition_on_prev_tokens": False, "no_speech_threshold": None}


class Whisper(DecoderSystem):
    """Every clip up to 30 s is filled to 30 s, alone or not. Longer ones take Whisper's long-form decoding."""

    methods = (Method.ar, Method.speculative, Method.lossless, Method.ctc)
    quantizes = True

    def __init__(self, source: Source, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(source, device, dtype)
        self.tokenizer = source.tokenizer
        self.extractor = Extractor(source, device)
        settings = generation_settings(source, self.tokenizer)
        self.vocabulary = Vocabulary.of(settings)
        self.model = source.load(AutoModelForSpeechSeq2Seq, dtype).to(device)
        # The job names the language and the task, whatever a fine-tune has stored.
        stale = ("forced_decoder_ids", "language", "task", "_from_model_config")
        self.model.generation_config = GenerationConfig(**{key: settings[key] for key in settings if key not in stale})
        self.model.config.forced_decoder_ids = None
        self.parameters = self.model.num_parameters()

    @cached_property
    def packed(self) -> PackedWhisper:
        """Made when a job first needs it."""
        return PackedWhisper(self.model, self.extractor.stock, self.vocabulary)

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> RunConfig:
        if replace(config.task, keywords=[]) != TaskConfig() or config.model.system_prompt:
            raise UserError(f"{source.name} takes no prompt but task.keywords, so it has only task=asr")
        source.require_processor()
        settings = generation_settings(source, source.tokenizer)
        _language(source, Vocabulary.of(settings), config)
        ignored = steering(settings, FOLLOWED)
        ignored += [key for key, idle in UNSUPPORTED.items() if settings.get(key, idle) != idle]
        if ignored and config.engine == EngineName.packed:
            raise UserError(f"{source.name} sets {ignored[0]} in its generation config: use engine=transformers")
        positions = source.config.max_target_positions
        keyword_tokens = len(keyword_prompt(config.task.keywords, source.tokenizer))
        if keyword_tokens > positions // 2:
            raise UserError(f"task.keywords has {keyword_tokens} tokens, and {source.name} takes {positions // 2}")
        room = positions - PROMPT_TOKENS - keyword_tokens
        return config.with_decoding(draft=None, max_new_tokens=_token_limit(config, room))

    @classmethod
    def max_clip_s(cls, source: Source, config: RunConfig) -> float:
        return 1800.0

    @classmethod
    def encoded_s(cls, source: Source, durations_s: np.ndarray) -> np.ndarray:
        window_s = source.config.max_source_positions / FRAMES_PER_S
        return np.ceil(durations_s / window_s) * window_s

    def target(self, waves: Sequence[np.ndarray], config: RunConfig, ops: Ops) -> Target:
        language = _language(self.source, self.vocabulary, config)
        return PackedTarget(self.packed, self.tokenizer, ops, waves, config, language)

    def _stock(self, config: RunConfig) -> StockWhisper:
        language = _language(self.source, self.vocabulary, config)
        return StockWhisper(self.model, self.tokenizer, self.extractor, config, language)

    @torch.inference_mode()
    def prepare(self, waves: Sequence[np.ndarray], config: RunConfig) -> int:
        if config.engine == EngineName.packed:
            return super().prepare(waves, config)
        if self._warmed != config:
            shortest = min(waves, key=len)[: self.extractor.stock.n_samples]
            self._stock(config.with_decoding(max_new_tokens=2)).as_on_the_leaderboard([shortest])
            self._warmed = config
        return len(stored_batches(range(len(waves)), config.batch_limit)[0])

    @torch.inference_mode()
    def transcribe(
        self, waves: Sequence[np.ndarray], config: RunConfig, clock: Clock
    ) -> Iterator[tuple[int, Transcript]]:
        if config.engine == EngineName.packed:
            yield from super().transcribe(waves, config, clock)
            return
        clock.enter("generate")
        stock = self._stock(config)
        for batch in stored_batches(range(len(waves)), config.batch_limit):
            yield from ((clip, stock.alone(waves[clip])) for clip in batch if stock.is_long(waves[clip]))
            if short := [clip for clip in batch if not stock.is_long(waves[clip])]:
                yield from zip(short, stock.as_on_the_leaderboard([waves[clip] for clip in short]), strict=True)

    @torch.inference_mode()
    def reference(self, wave: np.ndarray, config: RunConfig) -> Transcript:
        return self._stock(config).alone(wave)

    def release(self) -> None:
        super().release()
        if "packed" in vars(self):
            self.packed.engine.release()


def _token_limit(config: RunConfig, room: int) -> int | None:
    return None if config.decoding.method == Method.ctc else min(room, config.decoding.max_new_tokens or room)


def _language(source: Source, vocabulary: Vocabulary, config: RunConfig) -> str | None:
    """The model's code for the data's language, or None if it is to detect each clip's."""
    if config.dataset.language == AUTO and vocabulary.languages:
        return None
    return require_language(source.name, vocabulary.languages or ["en"], config.dataset.language)
