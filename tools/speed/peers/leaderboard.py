"""The leaderboard's runners: `engine=transformers`, and for Granite the yardstick."""

import runpy
from dataclasses import replace
from typing import ClassVar

import numpy as np
import torch

from bench.config.choices import EngineName, Method
from bench.config.run import RunConfig
from bench.records import SAMPLE_RATE
from bench.runner.models import Model
from bench.runtime.clock import Clock
from tools.speed.options import Options
from tools.speed.peers.base import Peer
from tools.speed.random_weights.holding import token_count
from tools.speed.subject import Subject


class TransformersEngine(Peer):
    """With random weights a batch takes as many steps as its longest clip is held to, as a padded batch does."""

    batch_sizes: ClassVar = {"cpu": (1, 4), "cuda": (256, 512)}

    def __init__(self, subject: Subject, model: Model, options: Options) -> None:
        self._tokens_per_s = subject.tokens_per_s
        self._system = model.load()
        self._system.prepare([np.zeros(SAMPLE_RATE, np.float32)], replace(model.config, engine=EngineName.transformers))

    def transcribe(self, waves: list[np.ndarray], config: RunConfig) -> list[str]:
        config = replace(config, engine=EngineName.transformers, batch_size=len(waves))
        if self._tokens_per_s:
            config = config.with_decoding(max_new_tokens=token_count(max(map(len, waves)), self._tokens_per_s))
        transcripts = dict(self._system.transcribe(waves, config, Clock(self._system.device)))
        if self._tokens_per_s and not all(transcript.truncated for transcript in transcripts.values()):
            raise RuntimeError("an answer of engine=transformers ended before the length that it is held to")
        return [transcripts[at].text for at in range(len(waves))]


class Yardstick(Peer):
    """The `Baseline` class of the file that `--yardstick` names."""

    batch_sizes: ClassVar = {"cpu": (16, 4, 64), "cuda": (256, 512, 128)}

    def __init__(self, subject: Subject, model: Model, options: Options) -> None:
        self._baseline = runpy.run_path(str(options.yardstick))["Baseline"](subject.source.fetch(), subject.device)

    def transcribe(self, waves: list[np.ndarray], config: RunConfig) -> list[str]:
        decoding = config.decoding
        torch.set_float32_matmul_precision("high")  # the published script's switch, which the product runs without
        try:
            if decoding.method == Method.speculative:
                thresholds = decoding.ctc_threshold, decoding.confidence_threshold
                results = self._baseline.spec(waves, decoding.num_beams, *thresholds)
            else:
                results = self._baseline.ar(waves, decoding.num_beams)
        finally:
            torch.set_float32_matmul_precision("highest")
        return [text for _, text in results]
