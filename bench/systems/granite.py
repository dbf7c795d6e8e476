"""Granite Speech, on either engine."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from transformers import AutoTokenizer

from bench.config.run import RunConfig
from bench.decoding.cascade import Cascade, plan_for
from bench.decoding.prompts import Prompt, asks_for_plain_text, is_plus
from bench.engine.checkpoint import BPE_HEAD_FILE, Checkpoint, load_checkpoint
from bench.engine.packed import PackedEngine
from bench.engine.protocol import Engine
from bench.engine.stock import StockEngine
from bench.errors import UserError
from bench.records import SAMPLE_RATE, Transcript
from bench.runtime.clock import Clock
from bench.systems.base import System
from bench.systems.source import Source

LEAST_TOKEN_LIMIT = 200
ENGINES: dict[str, Callable[[Checkpoint], Engine]] = {"packed": PackedEngine, "transformers": StockEngine}


class Granite(System):
    methods = ("ar", "speculative", "lossless", "ctc")

    def __init__(self, source: Source, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(source, device, dtype)
        self.checkpoint = load_checkpoint(source.fetch(), device, dtype)
        self.tokenizer: Any = AutoTokenizer.from_pretrained(source.folder)
        self.parameters = self.checkpoint.model.num_parameters()
        self.engines: dict[str, Engine] = {}

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> RunConfig:
        decoding, task, method = config.decoding, config.task, f"decoding={config.decoding.method}"
        drafts_are_final = decoding.method in ("speculative", "ctc")
        if drafts_are_final and not asks_for_plain_text(task):
            asked = f"task={task.name}" if task.name != "asr" else "this task.instruction (unless task.plain=true)"
            raise UserError(f"{method} returns plain CTC drafts, which cannot answer {asked}: use decoding=lossless")
        if drafts_are_final and task.segments > 1:
            raise UserError(f"{method} drafts whole clips, which cannot answer task.segments: use decoding=lossless")
        if (task.name in ("speakers", "timestamps") or task.segments > 1) and not is_plus(source.config):
            asked = "task.segments" if task.segments > 1 else f"task={task.name}"
            raise UserError(f"{asked} needs Granite Speech Plus, which {source.name} is not")
        if task.name == "translation" and is_plus(source.config):
            raise UserError(f"{source.name} is a Plus model, and those do not translate")
        if decoding.draft == "bpe" and BPE_HEAD_FILE not in source.files:
            raise UserError(f"{source.name} has no BPE draft head ({BPE_HEAD_FILE}): use decoding.draft=char")
        if decoding.method == "lossless" and decoding.num_beams != 1:
            raise UserError("decoding=lossless is greedy: it takes decoding.num_beams=1")
        if decoding.method == "lossless" and config.engine != "packed":
            raise UserError("decoding=lossless needs engine=packed; decoding=ar gives the same text on this engine")
        return config

    @classmethod
    def max_clip_s(cls, source: Source, config: RunConfig) -> float:
        """The lengths that IBM advises."""
        if is_plus(source.config):
            return 210.0 if config.task.name == "timestamps" else 540.0
        return 120.0

    def window_s(self, config: RunConfig) -> float:
        fast = self.device.type == "cuda" and config.engine == "packed"
        return super().window_s(config) * (3 if fast else 1)

    def _setup(self, config: RunConfig) -> tuple[Cascade, Prompt, list[int]]:
        if config.engine not in self.engines:
            self.engines[config.engine] = ENGINES[config.engine](self.checkpoint)
        prompt = Prompt.of(config, self.source.config, self.tokenizer)
        before, after = prompt.tokens()
        plan = plan_for(config.decoding, before, self.tokenizer.eos_token_id, config.batch_limit)
        return Cascade(self.engines[config.engine], self.tokenizer, config.decoding, plan), prompt, after

    @torch.inference_mode()
    def prepare(self, waves: Sequence[np.ndarray], config: RunConfig) -> int:
        cascade, _, after = self._setup(config)
        limits = _limits(waves, config)
        # Each earlier segment's answer joins the prompt, and may tokenize longer than it was generated.
        answered = (config.task.segments - 1) * (max(limits) + 16)
        return cascade.engine.prepare(waves, len(cascade.plan.before) + len(after) + answered, limits, cascade.plan)

    @torch.inference_mode()
    def transcribe(
        self, waves: Sequence[np.ndarray], config: RunConfig, clock: Clock
    ) -> Iterator[tuple[int, Transcript]]:
        cascade, prompt, after = self._setup(config)
        segments, so_far = config.task.segments, dict[int, Transcript]()
        for segment in range(1, segments + 1):
            heard = [wave[: len(wave) * segment // segments] for wave in waves]
            afters = [prompt.tokens(so_far[at].text)[1] if so_far else after for at in range(len(waves))]
            for clip, transcript in cascade.decode(heard, afters, _limits(heard, config), clock):
                if earlier := so_far.get(clip):
                    transcript.text = f"{earlier.text} {transcript.text}"  # joined as IBM's example does
                    transcript.truncated |= earlier.truncated
                    transcript.llm_passes += earlier.llm_passes
                if segments > 1:
                    transcript.text = transcript.text.strip()
                    so_far[clip] = transcript
                if segment == segments:
                    yield clip, transcript

    def release(self) -> None:
        for engine in self.engines.values():
            engine.release()


def _limits(waves: Sequence[np.ndarray], config: RunConfig) -> list[int]:
    per_sample = config.task.tokens_per_s / SAMPLE_RATE
    fixed = config.decoding.max_new_tokens
    return [fixed or max(LEAST_TOKEN_LIMIT, math.ceil(len(wave) * per_sample)) for wave in waves]
