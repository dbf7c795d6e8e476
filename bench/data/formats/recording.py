"""An opened audio file, whichever library reads it."""

import io
import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from bench.records import SAMPLE_RATE

BLOCK_SAMPLES = 2**22  # decoded at a time, so that only the result grows with the recording
COPIED_BYTES = 2**23  # audio in memory is copied for reading only up to this size
LOST_S = 0.1  # a file that lacks less of its stated length is whole


class Unreadable(Exception):
    """Why a file cannot be read, as a clause about it."""


@dataclass(frozen=True, slots=True)
class AudioInfo:
    """What a file's header states. `length_s` is infinite if it states none."""

    length_s: float
    rate: int
    channels: int


@dataclass(frozen=True, slots=True)
class Recording:
    """A file's header, and a function that decodes it from a start to an end in seconds."""

    info: AudioInfo
    blocks: Callable[[float, float], Iterator[np.ndarray]]  # each is [frames, channels]


def open_file(source: Path | bytes) -> BinaryIO:
    """The file or the bytes, as both libraries read them best."""
    if isinstance(source, Path):
        if source.exists() and not source.is_file():
            raise Unreadable("it is not a file")
        file = io.FileIO(source)
        file.name = "audio"  # FFmpeg would let the name's ending sway its choice of format
        return file
    if len(source) > COPIED_BYTES or not hasattr(os, "memfd_create"):
        return io.BytesIO(source)
    # libsndfile reads a descriptor without the GIL; a BytesIO calls back into Python every few kilobytes.
    file = io.FileIO(os.memfd_create("audio"), "r+")
    written = 0
    while written < len(source):
        written += os.pwrite(file.fileno(), memoryview(source)[written:], written)
    return file


def block_frames(rate: int, channels: int) -> int:
    """How many frames make a block, so that it stays small both before and after resampling."""
    return min(BLOCK_SAMPLES // channels, BLOCK_SAMPLES * rate // SAMPLE_RATE)


def cut_short(held_s: float, stated_s: float) -> Unreadable:
    """The error for a file that holds less audio than it states."""
    stated = f" of the {stated_s:.1f} s that it states" if stated_s < math.inf else ""
    return Unreadable(f"it is cut short, after {held_s:.1f} s{stated}")
