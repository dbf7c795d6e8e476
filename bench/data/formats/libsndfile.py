"""WAV, FLAC, Ogg and the other formats of libsndfile, which by itself reads a truncated file as a shorter one."""

import io
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
import soundfile

from bench.data.formats.recording import LOST_S, AudioInfo, Recording, block_frames, cut_short
from bench.records import SAMPLE_RATE

UNKNOWN_FRAMES = 2**63 - 1  # what libsndfile reports for a file that was written to a pipe
UNKNOWN_BYTES = 0x7F00_0000  # writers to a pipe state a size from here up
SHORT_CHUNK = re.compile(r"^\s*(?:data|SSND|Data Size|riff|Riff size)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)


class _Sound(soundfile.SoundFile):
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after each read, which restarts lossy decoders and garbles MP3.
        return False


def open_sound(file: BinaryIO) -> soundfile.SoundFile:
    """The file from its start. Closing the result leaves the file open."""
    file.seek(0)
    # libsndfile closes the descriptor that it is given, also when it fails.
    return _Sound(file if isinstance(file, io.BytesIO) else os.dup(file.fileno()))


def read_blocks(sound: soundfile.SoundFile, frames: int) -> Iterator[np.ndarray]:
    """The next `frames` frames, or as many as there are."""
    at_once = block_frames(sound.samplerate, sound.channels)
    while frames > 0 and len(block := sound.read(min(frames, at_once), dtype="float32", always_2d=True)):
        frames -= len(block)
        yield block


@contextmanager
def recording(file: BinaryIO) -> Iterator[Recording]:
    """The file, opened. Reading a part that it states and does not hold raises `Unreadable`."""
    stated_s = _sphere_length_s(file)
    broken_off = _ends_inside_ogg_page(file)
    with open_sound(file) as sound:
        rate = sound.samplerate
        held_s = math.inf if sound.frames == UNKNOWN_FRAMES else sound.frames / rate
        # libsndfile shortens a chunk that the file cannot hold, and says so only in its log.
        chunk = SHORT_CHUNK.search(sound.extra_info)
        if chunk and int(chunk[2]) < int(chunk[1]) < UNKNOWN_BYTES:
            stated_s = held_s * int(chunk[1]) / max(1, int(chunk[2]))
        length_s = math.inf if broken_off else max(held_s, stated_s)

        def blocks(start_s: float, end_s: float) -> Iterator[np.ndarray]:
            if min(end_s, length_s) > held_s + LOST_S:
                raise cut_short(held_s, length_s)
            position = round(min(start_s * rate, sound.frames))
            last = round(min(end_s * rate, sound.frames))
            if position:
                sound.seek(position)
            for block in read_blocks(sound, last - position):
                position += len(block)
                yield block
            if sound.format in ("FLAC", "MP3") and held_s < math.inf and position < last - LOST_S * rate:
                raise cut_short(position / rate, length_s)

        yield Recording(AudioInfo(length_s, rate, sound.channels), blocks)


def _sphere_length_s(file: BinaryIO) -> float:
    """The length in a NIST SPHERE header, which libsndfile ignores; 0 for other files."""
    file.seek(0)
    header = file.read(1024)
    if not header.startswith(b"NIST_1A"):
        return 0.0
    fields = {name: int(value) for name, value in re.findall(rb"(\w+) -i (\d+)", header)}
    # Some telephone corpora count the samples of both channels, so only the smaller reading is certain.
    samples = fields.get(b"sample_count", 0) / max(1, fields.get(b"channel_count", 1))
    return samples / max(1, fields.get(b"sample_rate", SAMPLE_RATE))


def _ends_inside_ogg_page(file: BinaryIO) -> bool:
    file.seek(0)
    if file.read(4) != b"OggS":
        return False
    file.seek(max(0, file.seek(0, os.SEEK_END) - 2**16))  # no page is longer
    page = b"OggS" + file.read().rpartition(b"OggS")[2]
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
