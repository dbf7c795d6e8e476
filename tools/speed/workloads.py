"""The benchmark's inputs, made from a few minutes of speech and stored longest first, as the leaderboard's are."""

import math
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from bench.config.dataset import DatasetConfig
from bench.data.corpus import Corpus
from bench.records import SAMPLE_RATE

STANDARD_S = 18_000  # about LibriSpeech test-clean
TRIM = 37  # samples cut from each further repeat, so that no two clips are the same
LOOP_S = 20

Spoken = tuple[np.ndarray, str | None]  # audio, and its text if that is known


@dataclass
class Workload:
    waves: list[np.ndarray]
    texts: list[str | None]

    @classmethod
    def of(cls, clips: list[Spoken]) -> "Workload":
        clips = sorted(clips, key=lambda clip: -len(clip[0]))
        return cls([wave for wave, _ in clips], [text for _, text in clips])

    @property
    def audio_s(self) -> float:
        return sum(map(len, self.waves)) / SAMPLE_RATE


def read_speech(path: str, name_and_split: str) -> list[Spoken]:
    name, _, split = name_and_split.partition(":")
    selection = Corpus(DatasetConfig(path, name or None, split or None)).select(bool, None, 0)
    return [(clip.audio, selection.utterances[clip.index].text) for clip in selection.clips()]


def repeated(speech: list[Spoken], audio_s: float) -> Workload:
    repeats = math.ceil(audio_s / Workload.of(speech).audio_s)
    return Workload.of([(wave[: len(wave) - TRIM * n], text) for n in range(repeats) for wave, text in speech])


def short(speech: list[Spoken], count: int) -> Workload:
    """Clips cut to lengths like AMI's, with a median of 1.7 s and 0.04 s at least. A shorter source stays as it is."""
    lengths_s = np.random.default_rng(0).lognormal(math.log(1.7), 0.9, count).clip(0.04, 26)
    lengths_s[0] = 0.04
    waves = (speech[at % len(speech)][0] for at in range(count))
    return Workload.of([(wave[: round(s * SAMPLE_RATE)], None) for wave, s in zip(waves, lengths_s, strict=True)])


def long(speech: list[Spoken], count: int) -> Workload:
    """Clips of exactly 30 s."""
    joined, size = np.concatenate([wave for wave, _ in speech]), 30 * SAMPLE_RATE
    return Workload.of([(joined[at : at + size], None) for at in np.linspace(0, len(joined) - size, count, dtype=int)])


def looping(speech: list[Spoken], count: int) -> Workload:
    """Many clips under 5 s, and one that says a few words over and over, which the model never ends."""
    brief = [clip for clip in speech if len(clip[0]) < 5 * SAMPLE_RATE]
    loop = np.tile(brief[0][0][SAMPLE_RATE // 4 : SAMPLE_RATE * 3 // 4], 2 * LOOP_S)
    clips = [
        (wave[: len(wave) - TRIM * (at // len(brief))], None)
        for at, (wave, _) in zip(range(count), cycle(brief), strict=False)
    ]
    return Workload.of([(loop, None), *clips])
