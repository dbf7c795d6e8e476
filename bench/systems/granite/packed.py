"""Granite on the packed engine: no padding, each stage batched by size, and each clip's result that of it alone."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bench.config.choices import Method
from bench.config.run import RunConfig
from bench.decoding.audio_prompt import PackedPromptTarget, Prompts
from bench.decoding.target import Encoded
from bench.engine.ops.protocol import Ops
from bench.engine.packed import Demand, PackedEngine
from bench.engine.packing import Download, one_behind, starts_of
from bench.engine.protocol import Request
from bench.errors import UserError
from bench.layers.decoder import CausalDecoder, Multipliers, unsupported_trait
from bench.systems.granite.checkpoint import Checkpoint
from bench.systems.granite.encoder import Encoder, audio_tokens
from bench.systems.granite.features import FrontEnd
from bench.systems.granite.heads import drafts

ENCODER_WIDTHS = 16  # the values that an encoder pass holds for a frame, in hidden sizes
RETOKENIZING_SLACK = 16  # an earlier segment's answer may tokenize longer than it was generated


class PackedGranite:
    """A checkpoint's weights, arranged for the packed engine."""

    def __init__(self, checkpoint: Checkpoint, front_end: FrontEnd) -> None:
        model, text = checkpoint.model, checkpoint.model.config.text_config
        if text.model_type != "granite" or unsupported_trait(text):
            trait = unsupported_trait(text) or f"a {text.model_type} decoder"
            raise UserError(f"the packed engine cannot run Granite Speech with {trait}: use engine=transformers")
        multipliers = Multipliers(
            embedding=text.embedding_multiplier, residual=text.residual_multiplier, logits_divisor=text.logits_scaling
        )
        decoder = CausalDecoder(
            model.model.language_model, model.lm_head.weight, model.config.audio_token_id, multipliers
        )
        self.front_end = front_end
        self.encoder = Encoder(checkpoint)
        self.engine = PackedEngine(decoder)
        self.hidden_size = text.hidden_size


class PackedTarget(PackedPromptTarget):
    """Encodes every clip before the decoder starts, since audio tokens are small."""

    def __init__(
        self,
        network: PackedGranite,
        ops: Ops,
        waves: Sequence[np.ndarray],
        tokenizer: Any,
        config: RunConfig,
        prompts: Prompts,
    ) -> None:
        super().__init__(waves, tokenizer, config, prompts, network.engine, network.front_end.frame_counts(waves))
        self.head = config.decoding.draft
        self._network = network
        self._ops = ops

    def reserve(self) -> int:
        self._network.encoder.capture(self._ops)
        if self.config.decoding.method == Method.ctc:
            return max(map(len, self.batches(range(len(self.waves)))))
        return min(self.engine.reserve(self._demand(), self.plan, self._ops), len(self.waves))

    def _demand(self) -> Demand:
        encoder = self._network.encoder
        audio = audio_tokens(encoder.projector, self.frames)
        demand = self.demand(
            audio,
            encoder_values=self.engine.budget.encoder_frames * ENCODER_WIDTHS * encoder.config.hidden_dim,
            waiting_values=int(audio.sum()) * self._network.hidden_size,
        )
        answered = (self.config.task.segments - 1) * (max(self.prompts.token_limits) + RETOKENIZING_SLACK)
        return replace(demand, prompts=demand.prompts + answered)

    def encode(self, clips: list[int]) -> Iterator[Encoded]:
        for encoded, drafted in one_behind(map(self._start, self.batches(clips))):
            if drafted and self.head:
                download, steps = drafted
                labels = self._network.encoder.heads[self.head].labels
                encoded.drafts = drafts(download.wait(), steps, self.head, labels, self.tokenizer)
            yield encoded

    def _start(self, clips: list[int]) -> tuple[Encoded, tuple[Download, np.ndarray] | None]:
        encoder, counts = self._network.encoder, self.frames[clips]
        features = self._network.front_end([self.waves[clip] for clip in clips])
        states, speech = encoder(features, counts, self._ops)
        if self.head is None:
            return Encoded(clips, states), None
        columns, steps = encoder.draft(states, speech, counts, self.head, self.config.decoding.needs_frames)
        return Encoded(clips, states), (Download(*columns), steps)

    def requests(self, encoded: Encoded, members: list[int]) -> list[Request]:
        counts = self.frames[encoded.clips]
        audio = self._network.encoder.project(encoded.states, starts_of(counts)[members], counts[members])
        return [self.request(encoded.clips[member], tokens) for member, tokens in zip(members, audio, strict=True)]
