"""Which data to read. docs/data.md describes each key."""

import re
from dataclasses import dataclass
from enum import StrEnum

from bench.errors import UserError

MIX = "mix"  # as `channel`: the mean of all channels, whatever the references name
CHANNEL_NAMES = {"left": 0, "l": 0, "right": 1, "r": 1} | {letter: n for n, letter in enumerate("abcdefgh")}


class TimeUnit(StrEnum):
    """What a table's times count."""

    s = "s"
    ms = "ms"
    cs = "cs"  # also frames of 10 ms
    us = "us"
    min = "min"
    samples = "samples"  # at each file's own rate


@dataclass
class DatasetConfig:
    """The `dataset` keys of a run."""

    path: str = "???"  # a Hub id, a folder, a file or `bundled:NAME`
    name: str | None = None
    split: str | None = None
    revision: str | None = None
    language: str = "en"
    audio_column: str | None = None  # each column is found by its usual names unless it is given
    text_column: str | None = None
    speaker_column: str | None = None
    speaker_pattern: str | None = None  # a regular expression whose group finds the speaker in the id
    references: str | None = None  # an STM or CTM file, or a second data set, that holds the text
    piece_s: float | None = None  # cuts recordings with timed references into rows of about this length
    channel: int | str | None = None  # a number from 0, a letter from A, left, right or mix
    start_column: str | None = None
    end_column: str | None = None
    duration_column: str | None = None
    time_unit: TimeUnit | None = None
    cut: bool | None = None  # whether a row's times select part of its file; by default the files' lengths tell
    skip_unmatched: bool = False  # leaves out references that have no audio, and audio that has no reference

    @property
    def mixes_channels(self) -> bool:
        """Whether the channels that the references name are overruled."""
        return str(self.channel).lower() == MIX

    @property
    def channel_index(self) -> int | None:
        """The channel that `channel` names, counted from 0; None if it names no single one."""
        name = str(self.channel).lower()
        if self.channel is None or self.mixes_channels:
            return None
        if re.fullmatch(r"[0-9]{1,3}", name):
            return int(name)
        if name not in CHANNEL_NAMES:
            raise UserError(f"dataset.channel is {self.channel!r}; give a number from 0, A, B, left, right or {MIX}")
        return CHANNEL_NAMES[name]
