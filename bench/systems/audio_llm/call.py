"""The stock call of an LLM that reads audio, and what the packed engine takes from it."""

import numpy as np

from bench.errors import UserError
from bench.records import SAMPLE_RATE
from bench.runtime.weights import loading
from bench.systems.stock.call import StockCall


class AudioLLMCall(StockCall):
    """Its prompt is some tokens, a placeholder for each of the audio's embeddings, and some more tokens."""

    auto_class = "AutoModelForMultimodalLM"
    detects_language = True
    min_samples = 1  # the processor fills short clips itself

    def tokens_around_audio(self) -> tuple[list[int], list[int]]:
        """What the processor writes before and after any clip."""
        audio_token = self.processor.audio_token
        if any(audio_token in text for text in (*self.config.task.keywords, self.config.model.system_prompt or "")):
            raise UserError(f"leave {audio_token} out of task.keywords and model.system_prompt")
        with loading(f"the prompt of {self.source.name}"):
            (tokens,) = self.inputs([np.zeros(SAMPLE_RATE // 2, np.float32)])["input_ids"].tolist()
        placeholders = [at for at, token in enumerate(tokens) if token == self.source.config.audio_token_id]
        if not placeholders or placeholders[-1] == len(tokens) - 1:
            raise UserError(f"the prompt of {self.source.name} has no audio token (audio_token_id) before its end")
        return tokens[: placeholders[0]], tokens[placeholders[-1] + 1 :]

    def audio_span(self, count: int) -> list[int]:
        """What the processor writes for so many embeddings."""
        return [self.source.config.audio_token_id] * count

    def detected_language(self, tokens: list[int]) -> str | None:
        """The code of the language that an answer names, if it names one."""
        return None
