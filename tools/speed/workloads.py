"""The benchmark's inputs, made from a few minutes of speech and stored longest first, as the leaderboard's are."""

import math
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from scipy.stats import lognorm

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
    """Clips of lengths like AMI's, with a median of 1.7 s and 0.04 s at least."""
    lengths_s = lognorm.ppf((np.arange(count) + 0.5) / count, 0.9, scale=1.7).clip(0.04, 26)
    lengths_s[0] = 0.04
    return _excerpts(speech, lengths_s)


def long(speech: list[Spoken], count: int) -> Workload:
    """Clips of exactly 30 s."""
    return _excerpts(speech, np.full(count, 30))


def _excerpts(speech: list[Spoken], lengths_s: np.ndarray) -> Workload:
    """Each begins where one of the clips does, and runs on into the next ones."""
    starts, sizes = (
        np.cumsum([0, *(len(wave) for wave, _ in speech[:-1])]),
        np.round(lengths_s * SAMPLE_RATE).astype(int),
    )
    joined = np.concatenate([wave for wave, _ in speech] * 2)
    begins = (starts[at % len(speech)] + TRIM * (at // len(speech)) for at in range(len(sizes)))
    return Workload.of([(joined[begin : begin + size], None) for begin, size in zip(begins, sizes, strict=True)])


def looping(speech: list[Spoken], count: int) -> Workload:
    """Many clips under 5 s, and one that says a few words over and over, which the model never ends."""
    brief = [clip for clip in speech if len(clip[0]) < 5 * SAMPLE_RATE]
    loop = np.tile(brief[0][0][SAMPLE_RATE // 4 : SAMPLE_RATE * 3 // 4], 2 * LOOP_S)
    clips = [
        (wave[: len(wave) - TRIM * (at // len(brief))], None)
        for at, (wave, _) in zip(range(count), cycle(brief), strict=False)
    ]
    return Workload.of([(loop, None), *clips])
