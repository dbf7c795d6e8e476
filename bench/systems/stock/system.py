"""The speech-to-text classes of transformers that have a prompt or inputs of their own, and no packed family."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bench.config.choices import EngineName, Method
from bench.config.run import RunConfig, TaskConfig
from bench.errors import UserError
from bench.systems.base import STOCK
from bench.systems.source import Source
from bench.systems.stock.batching import clip_batches
from bench.systems.stock.calling import Calling
from bench.systems.stock.steering import steering
from bench.systems.stock.types import CALLS
from bench.systems.stock.types.base import TypeCall

MAX_AUTO_BATCH = 64  # the leaderboard's for most of these
BUDGET_SCALES = {"cuda": 2, "cpu": 10}  # a search step costs little more for many clips than for one
PER_ROW_SETTINGS = ("suppress_tokens", "begin_suppress_tokens", "length_penalty")  # these never read the padding


class Stock(Calling):
    """Clips of unequal length share a batch only where padding changes nothing."""

    methods = (Method.ar,)

    @classmethod
    def call_type(cls, source: Source) -> type[TypeCall]:
        return CALLS[source.config.model_type]

    @classmethod
    def runs_on(cls, source: Source) -> str | None:
        return STOCK

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> RunConfig:
        call_type = cls.call_type(source)
        window_s = call_type.window_s(source)
        if (config.model.max_clip_s or 0) > window_s:
            raise UserError(f"{source.name} takes at most {window_s:g} s at a time: lower model.max_clip_s")
        task = config.task
        if call_type.takes_instruction:
            config = replace(config, task=replace(task, instruction=TaskConfig.instruction, plain=False))
        config = replace(super().check(source, config), task=task)
        return config.with_decoding(max_new_tokens=None) if call_type.ends_with_audio else config

    @classmethod
    def max_clip_s(cls, source: Source, config: RunConfig) -> float:
        call_type = cls.call_type(source)
        return min(call_type.max_clip_s, call_type.window_s(source))

    def call_batches(self, waves: Sequence[np.ndarray], config: RunConfig) -> list[list[int]]:
        if config.engine == EngineName.packed:
            most = 1 if self.call_type(self.source).adds_noise else config.batch_limit or MAX_AUTO_BATCH
            config = replace(config, batch_size=most)
        budget_scale = BUDGET_SCALES[self.device.type]
        return list(clip_batches(waves, range(len(waves)), config, self._may_pad(config), budget_scale))

    def _may_pad(self, config: RunConfig) -> bool:
        decoding = config.decoding
        # A penalty would count the padding's tokens, and a beam search's result depends on its batch's token limit.
        reads_padding = decoding.repetition_penalty != 1 or steering(
            self.model.generation_config.to_dict(), PER_ROW_SETTINGS
        )
        shares_limit = decoding.num_beams != 1 and not decoding.max_new_tokens
        return self.call_type(self.source).may_pad and not reads_padding and not shares_limit
