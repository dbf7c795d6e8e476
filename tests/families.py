"""A model family from outside the package: instant, and able to fail as real ones do."""

import os
import signal
from dataclasses import dataclass
from pathlib import Path

import torch

from bench.records import Transcript
from bench.systems.base import System
from tests.models import MINI

COUNTER = [f"model.id={MINI}", "model.family=tests.families.Counter", "device=cpu"]


class Counter(System):
    """Says how many samples a clip has. Each clip takes one second of the clock."""

    methods = ("ar",)
    loads, heard, most = 0, 0, 1000

    def __init__(self, source, device, dtype):
        super().__init__(source, device, dtype)
        Counter.loads += 1

    def window_s(self, config):
        return 0.3

    def prepare(self, waves, config):
        return min(len(waves), config.batch_limit or len(waves))

    def transcribe(self, waves, config, clock):
        if self.prepare(waves, config) > self.most:
            raise torch.OutOfMemoryError
        if config.decoding.num_beams == 13:
            raise RuntimeError("unlucky, with hf_abcdefghijklmnopqrstuvwxyz in the message")
        for at, wave in enumerate(waves):
            Counter.heard += 1
            fuse = Path(f"kill-at-{len(wave)}")
            if fuse.exists():
                fuse.unlink()
                os.kill(os.getpid(), signal.SIGINT if os.environ.get("GENTLY") else signal.SIGKILL)
            clock.stage_s["generate"] += 1
            yield at, Transcript(f"n{len(wave)}", "ar")


class Guesser(Counter):
    """Has a method and a route of its own."""

    methods = ("guess",)

    def transcribe(self, waves, config, clock):
        for at, transcript in super().transcribe(waves, config, clock):
            yield at, Transcript(transcript.text, "hunch" if len(waves[at]) % 20 else "ar")


class Mute(Counter):
    """Says nothing, as a checkpoint without its tokenizer does."""

    def transcribe(self, waves, config, clock):
        for at, _ in super().transcribe(waves, config, clock):
            yield at, Transcript("", "ar")


class Tuned(Counter):
    """Has an option and a note of its own."""

    @dataclass
    class Options:
        width: int = 1

    def prepare(self, waves, config):
        self.notes[:] = [f"It was {self.options(config).width + 1} wide."]
        return 1
