"""Language models with an audio encoder, whose processors have `apply_transcription_request`."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from bench.config.run import RunConfig
from bench.systems.source import Source
from bench.systems.stock.types.base import LONG_FORM_S, TypeCall, padded_prompts

MULTIMODAL = "AutoModelForMultimodalLM"
MARKUP_SCALE = 3  # times and speakers take more tokens than the words between them
OMNI_LANGUAGE = re.compile(r"<\|lang:(\w+_\w+)\|>")
FUN_FRAME_S = 0.06


class Requested(TypeCall):
    """Told the language, if it has any to choose from."""

    may_pad = True

    def inputs(self, waves: list[np.ndarray]) -> Any:
        language = {"language": self.language} if self.language else {}
        return self.processor.apply_transcription_request(waves, **language, **padded_prompts())


class AudioFlamingo(Requested):
    """It likes to introduce its transcript, which its processor knows how to undo."""

    auto_class = "AutoModelForSeq2SeqLM"
    max_clip_s = LONG_FORM_S

    @classmethod
    def window_s(cls, source: Source) -> float:
        return source.read_json("processor_config.json").get("max_audio_len", 600)

    def text(self, tokens: list[int]) -> str:
        return self.processor.decode([tokens], skip_special_tokens=True, strip_prefix=True)[0]


class FunASR(Requested):
    """Fun-ASR-Nano, whose features are Kaldi's."""

    needs = ("torchaudio",)
    attention = "sdpa"  # unless one is named, its adaptor gets no mask and attends to the padding
    detects_language = True

    @classmethod
    def languages(cls, source: Source) -> Collection[str]:
        from transformers.models.fun_asr_nano.processing_fun_asr_nano import LANGUAGE_CODE_TO_NAME

        return LANGUAGE_CODE_TO_NAME.keys()

    @classmethod
    def window_s(cls, source: Source) -> float:
        return int((source.config.audio_config.max_position_embeddings - 1) * FUN_FRAME_S)


class NemotronTranscribe(Requested):
    """Its prompt asks for the language as spoken."""

    auto_class = MULTIMODAL
    max_clip_s = LONG_FORM_S


class OmniASR(Requested):
    """The LLM variant. It has a token for each language and script."""

    detects_language = True

    @classmethod
    def languages(cls, source: Source) -> Collection[str]:
        from transformers.models.omniasr.processing_omniasr import ISO_639_1_TO_LANGUAGE

        known = {found[1] for found in map(OMNI_LANGUAGE.fullmatch, source.tokenizer.get_vocab()) if found}
        return known | {short for short, code in ISO_639_1_TO_LANGUAGE.items() if code in known}

    @classmethod
    def language_code(cls, source: Source, config: RunConfig) -> str | None:
        with_script = config.dataset.language.lower().replace("-", "_")
        return with_script if with_script in cls.languages(source) else super().language_code(source, config)


class VibeVoice(TypeCall):
    """VibeVoice-ASR, which samples its audio embeddings and answers in JSON."""

    adds_noise = True
    max_clip_s = LONG_FORM_S
    token_scale = MARKUP_SCALE

    def text(self, tokens: list[int]) -> str:
        try:
            return self.processor.decode([tokens], return_format="transcription_only")[0].strip()
        except (TypeError, ValueError):  # an answer that the processor cannot parse is empty on the leaderboard too
            return ""
