"""How stock transformers is called for a family: its processor and prompt, `generate`, and its way back to text."""

import re
from collections.abc import Collection, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
import transformers

from bench.config.run import RunConfig
from bench.decoding.batchwise import search_options
from bench.errors import UserError
from bench.layers.mel import lengthen
from bench.records import SAMPLE_RATE, Route, Transcript
from bench.systems.languages import AUTO, require_language
from bench.systems.source import Source

MIN_TOKEN_LIMIT = 200
ENGLISH_TOKENS_PER_S = 12
OTHER_TOKENS_PER_S = 24  # some scripts take a token for each letter
# What a processor may need: the name of transformers' test for it, and how to get it.
PACKAGES = {"mistral-common": ("is_mistral_common_available", "pip install 'mistral-common>=1.11.5'")}


class StockCall:
    """One job's calls. A family overrides `inputs`, and whatever else it does in a way of its own."""

    auto_class: ClassVar[str] = "AutoModelForSpeechSeq2Seq"
    needs: ClassVar[tuple[str, ...]] = ()  # of `PACKAGES`
    detects_language: ClassVar[bool] = False  # it can follow `dataset.language=auto`
    min_samples: ClassVar[int] = 1600  # shorter clips are filled with silence, or a convolution would have no output

    def __init__(self, source: Source, model: Any, processor: Any, config: RunConfig) -> None:
        self.source = source
        self.model = model
        self.processor = processor
        self.config = config
        self.language = self.language_code(source, config)

    @classmethod
    def languages(cls, source: Source) -> Collection[str] | None:
        """The codes that its prompt takes, or None if the prompt names no language."""
        return None

    @classmethod
    def language_code(cls, source: Source, config: RunConfig) -> str | None:
        """The model's code for the data's language, or None if it is not told. An unknown language is refused."""
        known = cls.languages(source)
        if known is None or (config.dataset.language == AUTO and cls.detects_language):
            return None
        return require_language(source.name, known, config.dataset.language)

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> None:
        """Refuse what the call cannot do, without the weights."""
        for package in cls.needs:
            is_available, command = PACKAGES[package]
            if not getattr(transformers.utils, is_available)():
                raise UserError(f"the processor of {source.name} needs {package}: {command}")
        source.require_processor()
        cls.language_code(source, config)

    @classmethod
    def load_model(cls, source: Source, dtype: torch.dtype) -> Any:
        """On the CPU."""
        return source.load(getattr(transformers, cls.auto_class), dtype)

    @classmethod
    def load_processor(cls, source: Source) -> Any:
        """With its tokenizer and its chat template."""
        return source.processor

    def inputs(self, waves: list[np.ndarray]) -> Any:
        """The processor's padded batch, with the prompt for `self.language`."""
        return self.processor.apply_transcription_request(waves)

    def token_limit(self, samples: int) -> int:
        """What a search may add for a clip of so many samples."""
        tokens_per_s = ENGLISH_TOKENS_PER_S if self.config.dataset.language == "en" else OTHER_TOKENS_PER_S
        return self.config.decoding.max_new_tokens or max(MIN_TOKEN_LIMIT, tokens_per_s * samples // SAMPLE_RATE)

    @property
    def end_tokens(self) -> list[int]:
        """Each token that ends an answer."""
        tokens = self.model.generation_config.eos_token_id
        return [] if tokens is None else np.ravel(tokens).tolist()

    def generate(self, inputs: Any, limit: int) -> list[list[int]]:
        """What the search adds to each row's prompt, with any end token and padding."""
        rows = self.model.generate(**inputs, **search_options(self.config), max_new_tokens=limit)
        prompt = inputs.get("input_ids", inputs.get("decoder_input_ids"))
        return rows[:, 1 if prompt is None else prompt.shape[1] :].tolist()

    def text(self, tokens: list[int]) -> str:
        """An answer's text. The tokens come without the prompt and the end token."""
        return self.processor.decode(tokens, skip_special_tokens=True).strip()

    def transcripts(self, answers: list[Transcript], inputs: Any) -> list[Transcript]:
        """Each clip's transcript from the rows' answers, for a processor that cuts a clip into several rows."""
        return answers

    @torch.inference_mode()
    def __call__(self, waves: Sequence[np.ndarray]) -> list[Transcript]:
        """One padded batch. Given one clip, this is the family's reference."""
        inputs = self.inputs([lengthen(wave, self.min_samples) for wave in waves])
        inputs = inputs.to(self.model.device, self.model.dtype)
        limits = [self.token_limit(len(wave)) for wave in waves]
        rows = self.generate(inputs, max(limits))
        if len(rows) == len(waves):
            rows = [row[:limit] for row, limit in zip(rows, limits, strict=True)]
        return self.transcripts([self._answer(row) for row in rows], inputs)

    def _answer(self, row: list[int]) -> Transcript:
        end_tokens = self.end_tokens
        end = next((at for at, token in enumerate(row) if token in end_tokens), None)
        passes = len(row) if end is None else end + 1
        return Transcript(self.text(row[:end]), Route.ar, truncated=end is None, llm_passes=passes)


def without_parentheses(text: str) -> str:
    """As the leaderboard's runner treats Cohere's text, since the normalizer would drop the words between them."""
    return re.sub(r"[()\s]+", " ", text).strip()
