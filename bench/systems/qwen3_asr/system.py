"""Qwen3-ASR, on either engine."""

from collections.abc import Collection
from typing import Any

import numpy as np

from bench.config.run import RunConfig
from bench.errors import UserError
from bench.systems.audio_llm.call import AudioLLMCall
from bench.systems.audio_llm.system import AudioLLM
from bench.systems.qwen3_asr.encoder import Encoder
from bench.systems.source import Source


def _language_names() -> dict[str, str]:
    """By code. Older releases of transformers lack the module."""
    from transformers.models.qwen3_asr.processing_qwen3_asr import LANGUAGE_CODE_TO_NAME

    return LANGUAGE_CODE_TO_NAME


def _context(config: RunConfig) -> str | None:
    """The system turn, which the model was trained to take names and terms from."""
    parts = config.model.system_prompt, ", ".join(config.task.keywords)
    return "\n".join(filter(None, parts)) or None


class Call(AudioLLMCall):
    """The answer starts with `language NAME<asr_text>`: in the prompt, or else as the model writes it."""

    @classmethod
    def languages(cls, source: Source) -> Collection[str]:
        return _language_names()

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> None:
        if hasattr(source.config, "thinker_config"):
            raise UserError(
                f"{source.name} is in the layout of the qwen-asr package, which transformers does not read: "
                "use a converted checkpoint, such as Qwen/Qwen3-ASR-1.7B-hf"
            )
        if "Qwen3ASRForTokenClassification" in (source.config.architectures or ()):
            raise UserError(f"{source.name} is a forced aligner, which does not transcribe")
        super().check(source, config)

    def inputs(self, waves: list[np.ndarray]) -> Any:
        return self.processor.apply_transcription_request(waves, language=self.language, prompt=_context(self.config))

    def text(self, tokens: list[int]) -> str:
        """As the leaderboard's runner has it, with anything said twenty times over cut to once."""
        return self.processor.decode(tokens, return_format="transcription_only")

    def detected_language(self, tokens: list[int]) -> str | None:
        if self.language:
            return None
        name = self.processor.decode(tokens, return_format="parsed")["language"]
        return next((code for code, known in _language_names().items() if known == name), None)


class Qwen3ASR(AudioLLM):
    """Takes `task.keywords` and `model.system_prompt` as its context."""

    Call = Call
    Encoder = Encoder
    takes_keywords = True
    takes_system_prompt = True
