"""Granite on the packed engine: no padding, each stage batched by size, and each clip's result that of it alone."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from bench.config.choices import Method
from bench.config.run import RunConfig
from bench.decoding.target import Encoded
from bench.engine.ops.protocol import Ops
from bench.engine.packed import Demand, PackedEngine
from bench.engine.packing import Download, batches, longest_first, one_behind, starts_of
from bench.engine.protocol import Generator, Request, Verifier
from bench.errors import UserError
from bench.layers.decoder import CausalDecoder, Multipliers, unsupported_trait
from bench.runtime.clock import Clock
from bench.systems.granite.checkpoint import Checkpoint
from bench.systems.granite.encoder import Encoder, audio_tokens
from bench.systems.granite.features import FrontEnd
from bench.systems.granite.heads import drafts
from bench.systems.granite.prompts import Prompt
from bench.systems.granite.target import MAX_DRAFT_TOKENS_PER_AUDIO_TOKEN, GraniteTarget, token_limit

WARM_UP_BATCHES = {"cuda": 3, "cpu": 1}  # full ones, so that no job pays for growing the allocator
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


class PackedTarget(GraniteTarget):
    """Encodes every clip before the decoder starts, since audio tokens are small."""

    def __init__(
        self,
        network: PackedGranite,
        ops: Ops,
        waves: Sequence[np.ndarray],
        config: RunConfig,
        prompt: Prompt,
        answered: Sequence[str] | None,
    ) -> None:
        super().__init__(waves, config, prompt, answered)
        self._network = network
        self._ops = ops
        self._frames = network.front_end.frame_counts(waves)

    def reserve(self) -> int:
        self._network.encoder.capture(self._ops)
        if self.config.decoding.method == Method.ctc:
            return max(map(len, self._batches(range(len(self.waves)))))
        return min(self._network.engine.reserve(self._demand(), self.plan, self._ops), len(self.waves))

    def _demand(self) -> Demand:
        network = self._network
        audio = audio_tokens(network.encoder.projector, self._frames)
        limits = np.array([token_limit(wave, self.config) for wave in self.waves])
        answered = (self.config.task.segments - 1) * (int(limits.max()) + RETOKENIZING_SLACK)
        drafted = audio if self.config.decoding.method == Method.speculative else np.zeros_like(audio)
        return Demand(
            prompts=len(self.plan.prefix) + audio + len(self.prompt_suffixes[0]) + answered,
            max_drafts=MAX_DRAFT_TOKENS_PER_AUDIO_TOKEN * drafted + (drafted > 0),  # and the end token
            likely_drafts=drafted // 2,
            max_new_tokens=limits,
            encoder_values=network.engine.budget.encoder_frames * ENCODER_WIDTHS * network.encoder.config.hidden_dim,
            waiting_values=int(audio.sum()) * network.hidden_size,
        )

    def warm_up_clips(self) -> list[int]:
        count = WARM_UP_BATCHES[self._network.encoder.stock.device.type]
        return [clip for batch in islice(self._batches(range(len(self.waves))), count) for clip in batch]

    def _batches(self, clips: Sequence[int]) -> Iterator[list[int]]:
        order = [clips[at] for at in longest_first(self._frames[list(clips)])]
        return batches(order, self._frames, self._network.engine.budget.encoder_frames, self.plan.batch_size)

    def encode(self, clips: list[int]) -> Iterator[Encoded]:
        for encoded, drafted in one_behind(map(self._start, self._batches(clips))):
            if drafted and self.head:
                download, steps = drafted
                path, entropies = download.wait()
                encoded.drafts = drafts(path, entropies, steps, self.head, self.tokenizer)
            yield encoded

    def _start(self, clips: list[int]) -> tuple[Encoded, tuple[Download, np.ndarray] | None]:
        encoder, counts = self._network.encoder, self._frames[clips]
        features = self._network.front_end([self.waves[clip] for clip in clips])
        states, speech = encoder(features, counts, self._ops)
        if self.head is None:
            return Encoded(clips, states), None
        path, entropies, steps = encoder.draft(states, speech, counts, self.head)
        return Encoded(clips, states), (Download(path, entropies), steps)

    def requests(self, encoded: Encoded, members: list[int]) -> list[Request]:
        counts = self._frames[encoded.clips]
        audio = self._network.encoder.project(encoded.states, starts_of(counts)[members], counts[members])
        return [self.request(encoded.clips[member], tokens) for member, tokens in zip(members, audio, strict=True)]

    def generator(self, verifier: Verifier, clock: Clock) -> Generator:
        return self._network.engine.scheduler(verifier, clock)
