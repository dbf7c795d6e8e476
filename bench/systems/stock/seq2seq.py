"""Encoder-decoder models of transformers that need no prompt."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForSpeechSeq2Seq

from bench.config.choices import Method
from bench.config.run import RunConfig
from bench.decoding.batchwise import BatchGenerator, search_options
from bench.decoding.target import Encoded, Target, plan_for
from bench.engine.ops.protocol import Ops
from bench.engine.protocol import Generation, Generator, Request, Verifier
from bench.errors import UserError
from bench.layers.mel import lengthen
from bench.records import SAMPLE_RATE, Route, Transcript
from bench.runtime.clock import Clock
from bench.systems.base import STOCK
from bench.systems.decoders import DecoderSystem
from bench.systems.source import Source
from bench.systems.stock.batching import clip_batches
from bench.systems.stock.call import moonshine_token_limit
from bench.systems.stock.extractor import Extractor

# Any other type gets its task or language from a prompt that only its processor writes.
PROMPTLESS = ("moonshine", "speech_to_text", "speecht5", "speech-encoder-decoder")
MIN_SAMPLES = 1600  # shorter clips are filled with silence, or a convolution would have no output
MIN_TOKEN_LIMIT, TOKENS_PER_S = 200, 12


class Seq2Seq(DecoderSystem):
    """Clips share a batch only at equal length, since few such models keep padding out of their convolutions."""

    methods = (Method.ar, Method.speculative, Method.ctc)

    def __init__(self, source: Source, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(source, device, dtype)
        self.tokenizer = source.tokenizer
        self.extractor = Extractor(source, device)
        self.model = source.load(AutoModelForSpeechSeq2Seq, dtype).to(device)
        self.parameters = self.model.num_parameters()

    @classmethod
    def runs_on(cls, source: Source) -> str | None:
        return STOCK

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> RunConfig:
        remote = getattr(source.config, "auto_map", {})
        has_prompt = "AutoProcessor" in remote or source.folder_with("chat_template.jinja", "chat_template.json")
        if source.config.model_type not in PROMPTLESS and (has_prompt or not remote):
            raise UserError(
                f"{source.name} is a {source.config.model_type} model, which needs a prompt or inputs of its own that "
                "no built-in family makes: model.family= takes a class of yours that does"
            )
        source.require_processor()
        return super().check(source, config)

    def target(self, waves: Sequence[np.ndarray], config: RunConfig, ops: Ops) -> Target:
        return _Target(self, waves, config)

    def token_limit(self, samples: int, config: RunConfig) -> int:
        """What a search may add for a clip of so many samples."""
        limit = config.decoding.max_new_tokens or max(MIN_TOKEN_LIMIT, TOKENS_PER_S * samples // SAMPLE_RATE)
        return moonshine_token_limit(samples, limit, config) if self.source.config.model_type == "moonshine" else limit

    @torch.inference_mode()
    def reference(self, wave: np.ndarray, config: RunConfig) -> Transcript:
        inputs = self.extractor([lengthen(wave, MIN_SAMPLES)], self.dtype)
        limit = self.token_limit(len(wave), config)
        (tokens,) = self.model.generate(**inputs, **search_options(config), max_new_tokens=limit)
        return Transcript(self.tokenizer.decode(tokens, skip_special_tokens=True).strip(), Route.ar)


class _Target(Target):
    max_waiting = 0

    def __init__(self, system: Seq2Seq, waves: Sequence[np.ndarray], config: RunConfig) -> None:
        generation = system.model.generation_config
        end_token = int(np.ravel(generation.eos_token_id)[0])
        super().__init__(waves, system.tokenizer, plan_for(config, end_token))
        self.system = system
        self.config = config
        start_token = generation.decoder_start_token_id
        self.start_token = generation.bos_token_id if start_token is None else start_token

    def _batches(self, clips: Sequence[int]) -> Iterator[list[int]]:
        return clip_batches(self.waves, clips, self.config, may_pad=False)

    def reserve(self) -> int:
        return max(map(len, self._batches(range(len(self.waves)))))

    def warm_up_clips(self) -> list[int]:
        return [int(np.argmin([len(wave) for wave in self.waves]))]

    def encode(self, clips: list[int]) -> Iterator[Encoded]:
        for batch in self._batches(clips):
            waves = [lengthen(self.waves[clip], MIN_SAMPLES) for clip in batch]
            inputs = self.system.extractor(waves, self.system.dtype, padding="longest")
            self.encoder_outputs = self.system.model.get_encoder()(**inputs)
            self.input_mask = inputs.get("attention_mask")
            yield Encoded(batch, self.encoder_outputs.last_hidden_state)

    def requests(self, encoded: Encoded, members: list[int]) -> list[Request]:
        self.batch = encoded.clips
        return [self._request(encoded.clips[at], encoded.states[at]) for at in members]

    def _request(self, clip: int, states: Tensor) -> Request:
        limit = self.system.token_limit(len(self.waves[clip]), self.config)
        return Request(clip, states, [self.start_token], limit, max_draft_tokens=2 * limit)

    def audio_inputs(self, requests: list[Request]) -> dict[str, Any]:
        """The encoder's outputs for some requests of the batch in hand."""
        members = [self.batch.index(request.clip) for request in requests]
        outputs = type(self.encoder_outputs)(**{key: value[members] for key, value in self.encoder_outputs.items()})
        mask = None if self.input_mask is None else self.input_mask[members]
        return {"encoder_outputs": outputs, "attention_mask": mask}

    def generator(self, verifier: Verifier, clock: Clock) -> Generator:
        return _Generator(self, verifier, clock)

    def finish(self, generation: Generation, tokens: list[int]) -> Transcript:
        text = self.tokenizer.decode(tokens, skip_special_tokens=True).strip()
        return Transcript(text, Route.ar, truncated=generation.truncated, llm_passes=generation.passes)


class _Generator(BatchGenerator):
    def __init__(self, target: _Target, verifier: Verifier, clock: Clock) -> None:
        super().__init__(target.plan, verifier, clock)
        self._target = target
        self._model = target.system.model

    def draft_logits(self, requests: list[Request]) -> Tensor:
        drafted = [request for request in requests if request.draft]
        return torch.cat([self._logits_before(request) for request in drafted]).float()

    def _logits_before(self, request: Request) -> Tensor:
        ids = torch.tensor([request.prompt_suffix + request.draft[:-1]], device=self._model.device)
        return self._model(**self._target.audio_inputs([request]), decoder_input_ids=ids).logits[0]

    def search(self, requests: list[Request], kept: list[list[int]]) -> list[list[int]]:
        if any(kept):  # prompts of unequal length would need padding
            return [self._generate([request], tokens)[0] for request, tokens in zip(requests, kept, strict=True)]
        return self._generate(requests, [])

    def _generate(self, requests: list[Request], kept: list[int]) -> list[list[int]]:
        ids = torch.tensor([request.prompt_suffix + kept for request in requests], device=self._model.device)
        output = self._model.generate(
            **self._target.audio_inputs(requests),
            **search_options(self._target.config),
            decoder_input_ids=ids,
            max_new_tokens=max(request.max_new_tokens for request in requests),
        )
        return output[:, ids.shape[1] :].tolist()
