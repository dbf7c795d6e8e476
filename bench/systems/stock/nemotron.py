"""Nemotron's streaming transducers, on whole clips."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from transformers import AutoModel

from bench.config.choices import EngineName, Method
from bench.config.run import RunConfig
from bench.errors import UserError
from bench.records import SAMPLE_RATE, Transcript
from bench.runtime.clock import Clock
from bench.systems.base import STOCK
from bench.systems.encoders import EncoderSystem
from bench.systems.languages import AUTO
from bench.systems.source import Source
from bench.systems.stock.batching import clip_batches
from bench.systems.stock.call import StockCall
from bench.systems.stock.steering import require_greedy

FEATURE_S = 0.01
BUDGET_SCALE = 4  # a search step costs little more for many clips than for one


class NemotronCall(StockCall):
    """The multilingual model takes a prompt for the language; the English one takes none."""

    detects_language = True

    @classmethod
    def languages(cls, source: Source) -> Collection[str] | None:
        prompts = getattr(source.processor, "prompt_dictionary", None)
        return None if prompts is None else prompts.keys() - {AUTO}

    def inputs(self, waves: list[np.ndarray]) -> Any:
        prompt = {"language": self.language} if self.language else {}
        return self.processor(waves, sampling_rate=SAMPLE_RATE, padding=True, return_tensors="pt", **prompt)

    def token_limit(self, samples: int) -> int:
        """More than it can write: a limit counts blanks too, so it would cut the audio short."""
        return samples

    def generate(self, inputs: Any, limit: int) -> list[list[int]]:
        options = {"num_beams": 1, "do_sample": False, "max_new_tokens": limit}
        if self.config.engine == EngineName.packed and not self.end_tokens:
            # Only with an end token are finished rows padded; without one they repeat their last frame's words.
            options |= {"eos_token_id": self.model.config.vocab_size, "pad_token_id": self.model.config.blank_token_id}
        return self.model.generate(**inputs, **options).sequences[:, 1:].tolist()

    def transcripts(self, answers: list[Transcript], inputs: Any) -> list[Transcript]:
        return [replace(answer, truncated=False, llm_passes=0) for answer in answers]


class NemotronStreaming(EncoderSystem):
    """Greedy, at the lookahead that the processor sets. Its mask keeps padding out."""

    methods = (Method.ar,)

    def load_model(self, dtype: torch.dtype) -> Any:
        return self.source.load(AutoModel, dtype, attn_implementation="sdpa")  # its eager attention misreads the mask

    @classmethod
    def runs_on(cls, source: Source) -> str | None:
        return STOCK

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> RunConfig:
        require_greedy(source.name, config.decoding)
        NemotronCall.check(source, config)
        encoder = source.config.encoder_config
        window_s = int((encoder.max_position_embeddings - 2) * encoder.subsampling_factor * FEATURE_S)
        if (config.model.max_clip_s or 0) > window_s:
            raise UserError(f"{source.name} takes at most {window_s} s at a time: lower model.max_clip_s")
        return super().check(source, config).with_decoding(max_new_tokens=None)

    def _call(self, config: RunConfig) -> NemotronCall:
        return NemotronCall(self.source, self.model, self.source.processor, config)

    def batches(self, waves: Sequence[np.ndarray], config: RunConfig) -> Iterator[list[int]]:
        return clip_batches(waves, range(len(waves)), config, may_pad=True, budget_scale=BUDGET_SCALE)

    def warm_up(self, waves: list[np.ndarray], config: RunConfig) -> None:
        self._call(config)(waves)

    def transcribe(
        self, waves: Sequence[np.ndarray], config: RunConfig, clock: Clock
    ) -> Iterator[tuple[int, Transcript]]:
        clock.enter("generate")
        return self._call(config).in_batches(waves, self.batches(waves, config))

    def reference(self, wave: np.ndarray, config: RunConfig) -> Transcript:
        self.select(config)
        return self._call(config)([wave])[0]
