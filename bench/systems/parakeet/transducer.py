"""Parakeet with an RNN-T or a TDT decoder."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from transformers import AutoModel

from bench.config.choices import EngineName, Method
from bench.config.run import RunConfig
from bench.decoding.batchwise import stored_batches
from bench.decoding.ctc import Alphabet, piece_of
from bench.decoding.transducer import GRAPH_CLIPS, Hypothesis, LabelLooping, label_groups
from bench.engine.ops.protocol import Ops
from bench.engine.packing import batches, longest_first
from bench.errors import UserError
from bench.layers.mel import lengthen
from bench.records import SAMPLE_RATE, Route, Transcript
from bench.runtime.clock import Clock
from bench.systems.parakeet import stock
from bench.systems.parakeet.base import Parakeet
from bench.systems.parakeet.network import Network
from bench.systems.source import Source
from bench.systems.stock.batching import clip_batches
from bench.systems.stock.extractor import Extractor
from bench.systems.stock.steering import require_greedy, require_plain_search

SEARCH_BUDGETS_S = {"cuda": 4800.0, "cpu": 300.0}  # of audio in one search, whose steps cost little more for more clips


class ParakeetTransducer(Parakeet):
    """Greedy search. `decoding.max_new_tokens` counts labels, not blanks."""

    methods = (Method.ar,)

    def __init__(self, source: Source, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(source, device, dtype)
        self.tokenizer = source.tokenizer
        self.extractor = Extractor(source, device)
        self.groups = label_groups(self.tokenizer, source.config.vocab_size, source.config.blank_token_id).to(device)
        self.alphabet = Alphabet(
            source.config.vocab_size,
            source.config.blank_token_id,
            partial(piece_of, self.tokenizer),
            merges_repeats=False,
        )
        self.search: LabelLooping | None = None

    def load_model(self, dtype: torch.dtype) -> Any:
        model = self.source.load(AutoModel, dtype)
        stock.set_greedy_search(model)
        return model

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> RunConfig:
        source.require_processor()
        require_greedy(source.name, config.decoding)
        durations = list(getattr(source.config, "durations", ()))
        if durations != list(range(len(durations))):
            raise UserError(f"{source.name} has the durations {durations}, but transformers counts them as 0, 1, 2...")
        if config.engine == EngineName.packed:
            settings = source.read_json("generation_config.json")
            suppressed = [label for label in settings.get("suppress_tokens") or () if label < source.config.vocab_size]
            require_plain_search(source.name, settings | {"suppress_tokens": suppressed})
        return super().check(source, config)

    @classmethod
    def draft_method(cls) -> Method:
        return Method.ar

    def select(self, config: RunConfig) -> None:
        super().select(config)
        if not self.encoder:
            self.search = None
        elif not self.search:
            self.search = LabelLooping(Network(self.model, stock.end_labels(self.model)), self.groups)

    def batches(self, waves: Sequence[np.ndarray], config: RunConfig) -> Iterator[list[int]]:
        """The clips of each search. The encoder takes them in smaller batches."""
        if config.engine == EngineName.transformers:
            return iter(stored_batches(range(len(waves)), config.batch_limit))
        durations_s = np.array([len(wave) for wave in waves]) / SAMPLE_RATE
        budget_s = SEARCH_BUDGETS_S[self.device.type]
        return batches(longest_first(durations_s), durations_s, budget_s, config.batch_limit or GRAPH_CLIPS[-1])

    def warm_up(self, waves: list[np.ndarray], config: RunConfig) -> None:
        def run(waves: Sequence[np.ndarray], ops: Ops) -> int:
            assert self.search
            self.search.release()
            if ops.CAPTURABLE:
                self.search.capture(config.decoding.needs_frames)
            return len(self._packed(waves, config, ops, Clock(self.device)))

        if self.search:
            self.ops_choice.warm_up(run, waves, config.decoding.method)
        else:
            self._stock(waves, config)

    @torch.inference_mode()
    def transcribe(
        self, waves: Sequence[np.ndarray], config: RunConfig, clock: Clock
    ) -> Iterator[tuple[int, Transcript]]:
        for clips in self.batches(waves, config):
            batch = [lengthen(waves[clip], self.min_samples) for clip in clips]
            if self.search:
                hypotheses = self._packed(batch, config, self.ops_choice.ops, clock)
            else:
                clock.enter("generate")
                hypotheses = self._stock(batch, config)
            for clip, hypothesis in zip(clips, hypotheses, strict=True):
                yield clip, self._transcript(hypothesis, config)

    @torch.inference_mode()
    def reference(self, wave: np.ndarray, config: RunConfig) -> Transcript:
        self.select(config)
        return self._transcript(self._stock([lengthen(wave, self.min_samples)], config)[0], config)

    def release(self) -> None:
        super().release()
        if self.search:
            self.search.release()

    def _packed(self, waves: Sequence[np.ndarray], config: RunConfig, ops: Ops, clock: Clock) -> list[Hypothesis]:
        assert self.search
        clock.enter("encode")
        order, frames, counts = [], [], []
        for clips in clip_batches(waves, range(len(waves)), config, may_pad=True, budget_scale=self.budget_scale):
            states, batch_counts = self.encode([waves[clip] for clip in clips], ops)
            order += clips
            frames.append(self.model.encoder_projector(states))
            counts += batch_counts.tolist()
        clock.enter("search")
        max_steps = self._max_steps(np.array([len(waves[clip]) for clip in order]))
        decoding = config.decoding
        found = self.search(
            torch.cat(frames), np.array(counts), max_steps, decoding.max_new_tokens, decoding.needs_frames
        )
        return [found[at] for at in np.argsort(order)]

    def _max_steps(self, samples: np.ndarray) -> np.ndarray:
        """Where stock `generate` gives up. It counts the start label, and the mel frame that the extractor masks."""
        assert self.encoder
        own_samples = samples * self.extractor.stock.sampling_rate // SAMPLE_RATE
        frames = self.encoder.frame_counts(own_samples + self.extractor.stock.hop_length)
        return self.model.config.max_symbols_per_step * frames - 1

    def _stock(self, waves: Sequence[np.ndarray], config: RunConfig) -> list[Hypothesis]:
        inputs = self.extractor(waves, self.input_dtype, padding="longest", return_attention_mask=True)
        groups = self.groups if config.engine == EngineName.packed else None
        return stock.generate(self.model, inputs, config.decoding.max_new_tokens, groups)

    def _transcript(self, hypothesis: Hypothesis, config: RunConfig) -> Transcript:
        text = self.tokenizer.decode(hypothesis.labels, skip_special_tokens=True, group_tokens=False).strip()
        transcript = Transcript(text, Route.ar, truncated=hypothesis.truncated, frames=hypothesis.frames(self.alphabet))
        if config.engine == EngineName.packed:
            # Nothing is known of the frames that a truncated search never reached, so it must not pass a gate.
            transcript.entropy = math.log(self.model.config.vocab_size) if hypothesis.truncated else hypothesis.entropy
        return transcript
