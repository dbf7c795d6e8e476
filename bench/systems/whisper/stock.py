"""Whisper through its own processor and `generate`: one clip for a reference, or a batch as the leaderboard runs it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import StoppingCriteria, StoppingCriteriaList

from bench.config.run import RunConfig
from bench.decoding.batchwise import search_options
from bench.records import Route, Transcript
from bench.systems.stock.extractor import Extractor


class _LimitWatch(StoppingCriteria):
    """Stops nothing, and notes if a window reaches the token limit, which long-form output does not show."""

    def __init__(self, max_length: int, end_token: int) -> None:
        self.max_length = max_length
        self.end_token = end_token
        self.reached = False

    def __call__(self, input_ids: Tensor, scores: Tensor, **options: Any) -> Tensor:
        if input_ids.shape[1] >= self.max_length:
            self.reached |= bool(input_ids[0, -1] != self.end_token)
        return input_ids.new_zeros(len(input_ids), dtype=torch.bool)


class StockWhisper:
    """For one job. `language` is the model's code, or None to detect each clip's."""

    def __init__(
        self, model: Any, tokenizer: Any, extractor: Extractor, config: RunConfig, language: str | None
    ) -> None:
        self.model = model
        self.tokenizer = tokenizer
        self.extractor = extractor
        self.language = language
        self.limit = config.decoding.max_new_tokens or 0
        self.options: dict[str, Any] = search_options(config) | {"max_new_tokens": self.limit}
        self.long_prompt_tokens = 1
        if model.generation_config.is_multilingual:
            self.options |= {"language": language, "task": "transcribe"}
            self.long_prompt_tokens += 2
        if keywords := config.task.keywords:
            self.options["prompt_ids"] = tokenizer.get_prompt_ids(", ".join(keywords), "pt").to(model.device)
            self.long_prompt_tokens += len(self.options["prompt_ids"])

    def is_long(self, wave: np.ndarray) -> bool:
        """Whether the clip needs long-form decoding."""
        return len(wave) > self.extractor.stock.n_samples

    def alone(self, wave: np.ndarray) -> Transcript:
        """As the model's card says to do it."""
        if not self.is_long(wave):
            return self._generate(self._features([wave]), return_timestamps=False)[0]
        inputs = self._features([wave], truncation=False, padding="longest", return_attention_mask=True)
        watch = _LimitWatch(self.long_prompt_tokens + self.limit, self.tokenizer.eos_token_id)
        (transcript,) = self._generate(inputs, return_timestamps=True, stopping_criteria=StoppingCriteriaList([watch]))
        transcript.truncated = watch.reached
        return transcript

    def as_on_the_leaderboard(self, waves: Sequence[np.ndarray]) -> list[Transcript]:
        """Its English runner pads features, not audio, and suppresses nothing; its multilingual one does neither."""
        if self.language != "en":
            return self._generate(self._features(waves, return_attention_mask=True))
        waves = [np.pad(wave, (0, max(0, self.extractor.stock.n_fft - len(wave)))) for wave in waves]
        inputs = self._features(waves, padding="longest", return_attention_mask=True)
        return self._generate(inputs, suppress_tokens=[], begin_suppress_tokens=[])

    def _features(self, waves: Sequence[np.ndarray], **options: Any) -> Any:
        return self.extractor(waves, self.model.dtype, device=str(self.model.device), **options)

    def _generate(self, inputs: Any, **options: Any) -> list[Transcript]:
        rows = self.model.generate(**inputs, **self.options, **options).tolist()
        padding = self.model.generation_config.pad_token_id
        return [
            Transcript(
                self.tokenizer.decode(row, skip_special_tokens=True).strip(),
                Route.ar,
                truncated=len(row) - row.count(padding) >= self.limit,
            )
            for row in rows
        ]
