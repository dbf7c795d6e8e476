"""Canary and Cohere Transcribe through their own processors."""

from collections.abc import Collection
from typing import Any, ClassVar

import numpy as np
import torch
import torch.nn.functional as F

from bench.records import SAMPLE_RATE, Transcript
from bench.runtime.weights import narrow_block_linears
from bench.systems.source import Source
from bench.systems.stock.call import StockCall, joined_chunks, without_parentheses

MAX_PROMPT_TOKENS = 11


class CanaryCall(StockCall):
    """The prompt names the language, and says whether to punctuate."""

    punctuates: ClassVar[bool] = True  # unless `model.options.punctuation` is set; as the leaderboard runs it

    @classmethod
    def languages(cls, source: Source) -> Collection[str]:
        from transformers.models.canary.processing_canary import LANGUAGE_CODE_TO_NAME

        return LANGUAGE_CODE_TO_NAME.keys()

    @classmethod
    def load_model(cls, source: Source, dtype: torch.dtype) -> Any:
        """The encoder stays in float32 but for its blocks' products, since casting all of it costs accuracy."""
        model = super().load_model(source, torch.float32)
        if dtype != torch.float32:
            narrow_block_linears(model.model.encoder, dtype)
            model.model.decoder.to(dtype)
            model.proj_out.to(dtype)
        return model

    @property
    def punctuation(self) -> bool:
        """Whether the prompt asks for it."""
        asked = self.config.model.options.get("punctuation")
        return self.punctuates if asked is None else asked

    @property
    def room(self) -> int:
        """How many tokens the decoder has positions for after its prompt."""
        return self.model.model.decoder.config.max_position_embeddings - MAX_PROMPT_TOKENS

    def request(self, waves: list[np.ndarray]) -> Any:
        """What the processor makes of them."""
        return self.processor.apply_transcription_request(waves, self.language, punctuation=self.punctuation)

    def inputs(self, waves: list[np.ndarray]) -> Any:
        """With the start token that `generate` would put before a prompt that lacks it."""
        inputs = self.request(waves)
        start = self.model.generation_config.decoder_start_token_id
        if start is not None and inputs["decoder_input_ids"][0, 0] != start:
            inputs["decoder_input_ids"] = F.pad(inputs["decoder_input_ids"], (1, 0), value=start)
        return inputs

    def prompt(self) -> list[int]:
        """The decoder's first tokens, which are the same for every clip."""
        return self.inputs([np.zeros(self.min_samples, np.float32)])["decoder_input_ids"][0].tolist()

    def token_limit(self, samples: int) -> int:
        return min(super().token_limit(samples), self.room)

    def chunks(self, wave: np.ndarray) -> list[np.ndarray]:
        """The parts of a clip that the processor has decoded apart."""
        return [wave]

    def joined(self, answers: list[Transcript]) -> Transcript:
        """A clip's transcript from its chunks' answers."""
        return joined_chunks(answers, [(0, index) for index in range(len(answers))], self.language)[0]


class CohereCall(CanaryCall):
    """Its feature extractor cuts a clip of over 35 s at quiet moments."""

    punctuates = False

    @classmethod
    def languages(cls, source: Source) -> Collection[str]:
        from transformers.models.cohere_asr.processing_cohere_asr import LANGUAGES

        return LANGUAGES

    def request(self, waves: list[np.ndarray]) -> Any:
        return self.processor(
            waves, self.language, punctuation=self.punctuation, sampling_rate=SAMPLE_RATE, return_tensors="pt"
        )

    def token_limit(self, samples: int) -> int:
        """For each chunk."""
        chunk_samples = round(self.processor.feature_extractor.max_audio_clip_s * SAMPLE_RATE)
        return super().token_limit(min(samples, chunk_samples))

    def chunks(self, wave: np.ndarray) -> list[np.ndarray]:
        extractor = self.processor.feature_extractor
        if len(wave) <= extractor.max_audio_clip_s * SAMPLE_RATE:
            return [wave]
        return [chunk.numpy() for chunk in extractor._split_audio_chunks_energy(torch.tensor(wave))]

    def text(self, tokens: list[int]) -> str:
        return without_parentheses(super().text(tokens))

    def transcripts(self, answers: list[Transcript], inputs: Any) -> list[Transcript]:
        return joined_chunks(answers, inputs["audio_chunk_index"], self.language)
