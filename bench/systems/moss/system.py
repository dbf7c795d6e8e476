"""MOSS-Transcribe-Diarize, on either engine."""

import re
from typing import Any

import numpy as np

from bench.config.run import RunConfig
from bench.errors import UserError
from bench.layers.window_encoder import MELS_PER_FRAME
from bench.systems.audio_llm.call import AudioLLMCall
from bench.systems.audio_llm.encoder import WindowedEncoder
from bench.systems.audio_llm.system import WindowedAudioLLM
from bench.systems.source import Source

MARKUP = re.compile(r"\[(S\d+|[\d.:]+)\]")


class Call(AudioLLMCall):
    """The prompt names no language, and the answer is `[start][speaker]words[end]` for each segment."""

    min_samples = 2  # its feature extractor squeezes a lone sample away
    token_scale = 3  # times and speakers take more tokens than the words between them

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> None:
        if getattr(source.config, "auto_map", None):
            raise UserError(
                f"{source.name} is saved for its own code: model=moss-transcribe-diarize is transformers' conversion"
            )
        super().check(source, config)

    def inputs(self, waves: list[np.ndarray]) -> Any:
        return self.processor.apply_transcription_request(
            waves,
            keywords=self.config.task.keywords or None,
            return_tensors="pt",
            processor_kwargs={"text_kwargs": {"padding": True, "padding_side": "left"}},
        )

    def audio_span(self, count: int) -> list[int]:
        """The processor writes the time, in digits, after every few seconds of audio."""
        text = self.processor.replace_audio_token({"num_audio_tokens": [count]}, 0)
        return self.processor.tokenizer.encode(text, add_special_tokens=False)

    def text(self, tokens: list[int]) -> str:
        """As on the leaderboard. The processor's own parser would drop a segment that lacks its end time."""
        return " ".join(MARKUP.sub(" ", super().text(tokens)).split())


class Encoder(WindowedEncoder):
    """It attends to the silence that fills a clip's last window, but leaves it out of the prompt."""

    def token_counts(self, samples: np.ndarray) -> np.ndarray:
        return -(-samples // (self.frames_per_token * MELS_PER_FRAME * self.log_mel.hop))


class Moss(WindowedAudioLLM):
    """Only its words are kept, without their times and speakers."""

    Call = Call
    Encoder = Encoder
    takes_keywords = True
