"""Voxtral, on either engine."""

import io
from collections.abc import Collection
from typing import Any

import numpy as np
import soundfile

from bench.records import SAMPLE_RATE
from bench.systems.audio_llm.call import AudioLLMCall
from bench.systems.audio_llm.encoder import WindowedEncoder
from bench.systems.audio_llm.system import WindowedAudioLLM
from bench.systems.source import Source

LANGUAGES = ("de", "en", "es", "fr", "hi", "it", "nl", "pt")


class Call(AudioLLMCall):
    """mistral-common writes the prompt, with `lang:CODE` unless the model is to detect the language."""

    needs = ("mistral-common",)

    @classmethod
    def languages(cls, source: Source) -> Collection[str]:
        """A fine-tune's card may add some. The prompt takes only codes of two letters."""
        return {*LANGUAGES, *(code for code in source.card_languages or () if len(code) == 2)}

    def inputs(self, waves: list[np.ndarray]) -> Any:
        return self.processor.apply_transcription_request(
            waves, self.source.name, language=self.language, sampling_rate=SAMPLE_RATE, format=["wav"] * len(waves)
        )


class Encoder(WindowedEncoder):
    """The silence that fills a clip's last window is part of the prompt."""

    def token_counts(self, samples: np.ndarray) -> np.ndarray:
        return self.frame_counts(samples) // self.frames_per_token

    def stretches(self, wave: np.ndarray) -> list[np.ndarray]:
        """The whole clip, rounded and clipped to 16 bits: the processor passes it through a WAV file."""
        file = io.BytesIO()
        soundfile.write(file, wave, SAMPLE_RATE, format="wav")
        file.seek(0)
        return [soundfile.read(file, dtype="float32")[0]]


class Voxtral(WindowedAudioLLM):
    """Voxtral Mini and Small, in their transcription mode."""

    Call = Call
    Encoder = Encoder
