"""The benchmark's inputs, made from a few minutes of speech and stored longest first, as the leaderboard's are."""

import math
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from scipy.stats import lognorm

from bench.config.dataset import DatasetConfig
from bench.data.corpus import Corpus
from bench.records import SAMPLE_RATE

TRIM = 37  # samples cut from each further repeat, so that no two clips are the same
LOOP_S = 20

Spoken = tuple[np.ndarray, str | None]  # audio, and its text if that is known


@dataclass(eq=False)
class Workload:
    """Clips, and the text of each where that is known."""

    waves: list[np.ndarray]
    texts: list[str | None]

    @classmethod
    def of(cls, clips: list[Spoken]) -> "Workload":
        """These clips, longest first."""
        clips = sorted(clips, key=lambda clip: -len(clip[0]))
        return cls([wave for wave, _ in clips], [text for _, text in clips])

    @property
    def audio_s(self) -> float:
        """Of all clips together."""
        return sum(map(len, self.waves)) / SAMPLE_RATE


def read_speech(path: str, name_and_split: str, limit: int | None = None) -> list[Spoken]:
    """A set's clips, or a seeded sample of them."""
    name, _, split = name_and_split.partition(":")
    selection = Corpus(DatasetConfig(path, name or None, split or None)).select(bool, limit, 0)
    return [(clip.audio, selection.utterances[clip.index].text) for clip in selection.clips()]


def _cycled(speech: list[Spoken], count: int) -> list[Spoken]:
    repeats = zip(range(count), cycle(speech))
    return [(wave[: len(wave) - TRIM * (at // len(speech))], text) for at, (wave, text) in repeats]


def standard(speech: list[Spoken], count: int) -> Workload:
    """The clips as they are: evenly spaced ones, or all of them over and over."""
    if count < len(speech):
        return Workload.of([speech[at * len(speech) // count] for at in range(count)])
    return Workload.of(_cycled(speech, count))


def repeated(speech: list[Spoken], audio_s: float) -> Workload:
    """All the clips, as many times as make about this much audio."""
    return standard(speech, len(speech) * math.ceil(audio_s / Workload.of(speech).audio_s))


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
    starts = np.cumsum([0, *(len(wave) for wave, _ in speech[:-1])])
    sizes = np.round(lengths_s * SAMPLE_RATE).astype(int)
    joined = np.concatenate([wave for wave, _ in speech])
    begins = [starts[at % len(speech)] + TRIM * (at // len(speech)) for at in range(len(sizes))]
    joined = np.resize(joined, max(begins) + sizes.max())  # which repeats it
    return Workload.of([(joined[begin : begin + size], None) for begin, size in zip(begins, sizes, strict=True)])


def recording(speech: list[Spoken], audio_s: float) -> Workload:
    """One recording of whole clips, which ends with the one that reaches this length."""
    clips = _cycled(speech, len(speech) * (math.ceil(audio_s / Workload.of(speech).audio_s) + 1))
    ends = np.cumsum([len(wave) for wave, _ in clips])
    waves, texts = zip(*clips[: np.searchsorted(ends, audio_s * SAMPLE_RATE) + 1], strict=True)
    return Workload([np.concatenate(waves)], [None if None in texts else " ".join(texts)])


def looping(speech: list[Spoken], count: int) -> Workload:
    """Many clips under 5 s, and one that says a few words over and over, which the model never ends."""
    brief: list[Spoken] = [(wave, None) for wave, _ in speech if len(wave) < 5 * SAMPLE_RATE]
    brief = brief or [(wave[: 5 * SAMPLE_RATE], None) for wave, _ in speech]
    loop = np.tile(brief[0][0][SAMPLE_RATE // 4 : SAMPLE_RATE * 3 // 4], 2 * LOOP_S)
    return Workload.of([(loop, None), *_cycled(brief, count)])
