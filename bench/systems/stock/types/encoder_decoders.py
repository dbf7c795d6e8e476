"""Encoder-decoder models that need more than their feature extractor's plain output."""

from collections.abc import Collection
from typing import Any

import numpy as np

from bench.records import SAMPLE_RATE, Transcript
from bench.systems.source import Source
from bench.systems.stock.call import joined_chunks, moonshine_token_limit, without_parentheses
from bench.systems.stock.types.base import LONG_FORM_S, TypeCall

MOONSHINE_FRAMES_PER_FEATURE = 4


class CohereV2(TypeCall):
    """Cohere Transcribe 2.0. Its feature extractor cuts a clip of over 35 s at quiet moments."""

    may_pad = True
    max_clip_s = LONG_FORM_S

    @classmethod
    def languages(cls, source: Source) -> Collection[str]:
        from transformers.models.cohere_asr_v2.processing_cohere_asr_v2 import LANGUAGES

        return LANGUAGES

    def inputs(self, waves: list[np.ndarray]) -> Any:
        return self.processor.apply_transcription_request(waves, language=self.language)

    def token_limit(self, samples: int) -> int:
        """That of a whole chunk, so that all rows of a batch have the same."""
        return super().token_limit(round(self.processor.feature_extractor.max_audio_clip_s * SAMPLE_RATE))

    def text(self, tokens: list[int]) -> str:
        return without_parentheses(super().text(tokens))

    def transcripts(self, answers: list[Transcript], inputs: Any) -> list[Transcript]:
        return joined_chunks(answers, inputs["audio_chunk_index"], self.language)


class MoonshineStreaming(TypeCall):
    """Padding gives a clip three more frames, which no mask hides."""

    needs_template = False

    @classmethod
    def window_s(cls, source: Source) -> float:
        feature_ms = MOONSHINE_FRAMES_PER_FEATURE * source.config.encoder_config.frame_ms
        return source.config.max_position_embeddings * feature_ms // 1000

    def inputs(self, waves: list[np.ndarray]) -> Any:
        # Without a mask, its attention would lose its sliding windows.
        return self.processor(waves, sampling_rate=SAMPLE_RATE, return_attention_mask=True, return_tensors="pt")

    def token_limit(self, samples: int) -> int:
        return moonshine_token_limit(samples, super().token_limit(samples), self.config)


class Seamless(TypeCall):
    """SeamlessM4T transcribes by translating into the language that is spoken."""

    needs_template = False

    @classmethod
    def languages(cls, source: Source) -> Collection[str]:
        return source.read_json("generation_config.json").get("text_decoder_lang_to_code_id", {}).keys()

    def inputs(self, waves: list[np.ndarray]) -> Any:
        return self.processor(audio=waves, sampling_rate=SAMPLE_RATE, return_tensors="pt")

    def generate(self, inputs: Any, limit: int) -> list[list[int]]:
        """Its prompt is the end token, and then the language's."""
        rows = self.model.generate(**inputs, **self.search_options(), tgt_lang=self.language, max_new_tokens=limit)
        return rows[:, 2:].tolist()
