"""An encoder and an LLM on the packed engine."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from torch import Tensor

from bench.decoding.audio_prompt import PackedPromptTarget, Prompts
from bench.decoding.target import Encoded
from bench.engine.ops.protocol import Ops
from bench.engine.packed import PackedEngine
from bench.engine.protocol import Generation, Request
from bench.engine.scheduler import REFILL
from bench.layers.decoder import CausalDecoder
from bench.records import Route, Transcript
from bench.systems.audio_llm.call import AudioLLMCall
from bench.systems.audio_llm.encoder import AudioEncoder


class PackedAudioLLM:
    """A checkpoint's weights, arranged for the packed engine."""

    def __init__(self, model: Any, encoder: AudioEncoder) -> None:
        decoder = CausalDecoder(model.model.language_model, model.lm_head.weight, model.config.audio_token_id)
        self.encoder = encoder
        self.engine = PackedEngine(decoder)
        self.hidden_size = model.config.text_config.hidden_size


class PackedTarget(PackedPromptTarget):
    """The encoder stays only so far ahead of the decoder as refilling its batch needs."""

    def __init__(
        self, network: PackedAudioLLM, ops: Ops, waves: Sequence[np.ndarray], call: AudioLLMCall, prompts: Prompts
    ) -> None:
        samples = np.array([len(wave) for wave in waves], int)
        frames = network.encoder.frame_counts(samples)
        super().__init__(waves, call.processor.tokenizer, call.config, prompts, network.engine, frames)
        self._network = network
        self._ops = ops
        self._call = call
        self._audio_tokens = network.encoder.token_counts(samples)
        self._spans = {count: call.audio_span(count) for count in set(self._audio_tokens.tolist())}
        self.max_waiting = self.engine.max_sequences(self.plan) // REFILL

    def reserve(self) -> int:
        encoder_frames = max(self.engine.budget.encoder_frames, int(self.frames.max()))
        held = self.engine.max_sequences(self.plan) + int(self.max_waiting)  # a request keeps its audio to the end
        demand = self.demand(
            np.array([len(self._spans[count]) for count in self._audio_tokens]),
            encoder_values=self._network.encoder.working_values(encoder_frames),
            waiting_values=int(np.sort(self._audio_tokens)[-held:].sum()) * self._network.hidden_size,
        )
        return min(self.engine.reserve(demand, self.plan, self._ops), len(self.waves))

    def encode(self, clips: list[int]) -> Iterator[Encoded]:
        for batch in self.batches(clips):
            yield Encoded(batch, self._network.encoder([self.waves[clip] for clip in batch], self._ops))

    def requests(self, encoded: Encoded, members: list[int]) -> list[Request]:
        audio = encoded.states.split(self._audio_tokens[encoded.clips].tolist())
        return [self.request(encoded.clips[member], audio[member]) for member in members]

    def request(self, clip: int, audio: Tensor) -> Request:
        return replace(super().request(clip, audio), audio_span=self._spans[len(audio)])

    def finish(self, generation: Generation, tokens: list[int]) -> Transcript:
        return Transcript(
            self._call.text(tokens),
            Route.ar,
            truncated=generation.truncated,
            llm_passes=generation.passes,
            language=self._call.detected_language(tokens),
        )
