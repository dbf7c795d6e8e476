"""MP3, through an index of the frames that FFmpeg finds.

Both libraries reach a time by parsing every frame before it, and only guess the length of a file that does not
state it. With the index, the length is exact and a part costs the same anywhere in the file.
"""

import functools
import io
import itertools
import math
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np

from bench.data.formats import ffmpeg, libsndfile
from bench.data.formats.recording import LOST_S, AudioInfo, Recording, Unreadable, block_frames, cut_short, open_file

OVERLAP_FRAMES = 3  # that the filter banks need before their output is exact
RESERVOIR_BYTES = 2048  # how far before a frame its data may begin: 511 bytes, plus the headers between them
DECODER_DELAY = 529  # samples
PADDING_FRAMES = 3  # the most that an encoder adds after the audio
TAGS = (b"ID3", b"TAG", b"APETAGEX")


@dataclass(frozen=True)
class _Index:
    info: AudioInfo
    start: int  # the byte after its tags
    offsets: array  # of each frame, and of the last one's end
    frame_samples: int
    delay: int  # samples that the encoder put before the audio
    gaps: frozenset[int]  # the frames that follow a tag or a scratch, and are lost with it
    intact_s: float  # up to its end, or to a hole after which every time would be wrong
    gapless: bool  # it states its exact length, and holds just that


def recording(file: BinaryIO, source: Path | bytes) -> Recording:
    """The MP3 that `file` has open. `source` is what it was opened from, under which its index is kept."""
    if isinstance(source, bytes):
        index = _index_of_bytes(source)
    else:
        stat = source.stat()
        index = _index_of_file(source, (stat.st_size, stat.st_mtime_ns, stat.st_ino))
    info = index.info

    def blocks(start_s: float, end_s: float) -> Iterator[np.ndarray]:
        end_s = min(end_s, info.length_s)
        if end_s > index.intact_s + LOST_S:
            raise cut_short(index.intact_s, info.length_s)
        first = round(min(start_s, end_s) * info.rate)
        last = round(end_s * info.rate)
        if index.gapless and (start_s, end_s) == (0, info.length_s):
            # libsndfile decodes in one call, without the GIL, but it cannot start in the middle.
            file.seek(index.start)
            with open_file(file.read(index.offsets[-1] - index.start)) as bare, libsndfile.open_sound(bare) as sound:
                if sound.frames == last:
                    yield from libsndfile.read_blocks(sound, last)
                    return
        if first < last:
            yield from _decode(file, index, first + index.delay, last + index.delay)

    return Recording(info, blocks)


def _index(data: bytes) -> _Index:
    start = _first_frame(data)
    data = data[start:]
    # FFmpeg passes in silence over whatever comes before the first frame, which may have been audio.
    container = _is_frame(data, 0) and ffmpeg.open_container(io.BytesIO(data))
    if not container:
        raise Unreadable("its start is damaged")
    with container:
        stream = container.streams.audio[0]
        assert stream.time_base
        rate = stream.codec_context.sample_rate
        channels = stream.codec_context.layout.nb_channels
        frame_samples = stream.codec_context.frame_size
        delay = round((stream.start_time or 0) * stream.time_base * rate)
        duration = stream.duration or 0
        header_s = float(duration * stream.time_base)  # stated, or else estimated
        offsets, gaps = _find_frames(container.demux(stream), data)
    if not delay and _states_length(data, duration):  # a header without the encoder's delay and padding
        delay = DECODER_DELAY
        header_s -= delay / rate
    count = len(offsets) - 1
    held_s = (count * frame_samples - delay) / rate
    if held_s <= 0:
        raise Unreadable("it is empty")

    truncated = header_s > held_s + LOST_S and _states_length(data, duration)
    gapless = delay > 0 and not gaps and -1 <= (held_s - header_s) * rate / frame_samples <= PADDING_FRAMES
    # A gap holds the frame after it, and may hide `LOST_S` more. If frames are missing, any gap may hide them.
    harmless_bytes = 0 if truncated else (offsets[-1] - offsets[0]) * (1 / count + LOST_S / held_s)
    untagged = (gap for gap in gaps if not data.startswith(TAGS, offsets[gap]))
    hole = next((gap for gap in untagged if offsets[gap + 1] - offsets[gap] > harmless_bytes), None)
    intact_s = held_s if hole is None else max(0, hole * frame_samples - delay) / rate
    counted_s = held_s if hole is None else math.inf
    return _Index(
        info=AudioInfo(header_s if truncated or gapless else counted_s, rate, channels),
        start=start,
        offsets=array("q", (start + offset for offset in offsets)),
        frame_samples=frame_samples,
        delay=delay,
        gaps=frozenset(gaps),
        intact_s=intact_s,
        gapless=gapless,
    )


_index_of_bytes = functools.lru_cache(2)(_index)


@functools.lru_cache(256)  # an index takes 1 MB for an hour
def _index_of_file(path: Path, version: tuple[int, ...]) -> _Index:
    return _index(path.read_bytes())


def _first_frame(data: bytes) -> int:
    """Past the ID3 tags and their padding, which would hide the stated length from both libraries."""
    at = 0
    while data.startswith(b"ID3", at):
        at += 10 + functools.reduce(lambda size, byte: size << 7 | byte & 127, data[at + 6 : at + 10], 0)
    while at and data.startswith(b"\0", at):
        at += 1
    return at


def _is_frame(data: bytes, at: int) -> bool:
    return data[at : at + 2] >= b"\xff\xe0"  # the eleven bits of sync


def _find_frames(packets: Iterator[av.Packet], data: bytes) -> tuple[array, list[int]]:
    """The offsets and the gaps. FFmpeg hands out bytes that are no frame together with the frame after them."""
    offsets = array("q")
    gaps = []
    durations = set()
    end = 0
    for packet in packets:
        if packet.pos is None or not _is_frame(data, packet.pos):
            continue
        if offsets and packet.pos > end:
            gaps.append(len(offsets))
            offsets.append(end)
        offsets.append(packet.pos)
        end = packet.pos + packet.size
        durations.add(packet.duration)
    if len(durations) > 1:
        raise Unreadable("its rate changes on the way")
    offsets.append(end)
    return offsets, gaps


def _states_length(data: bytes, duration: int) -> bool:
    """Whether FFmpeg read this duration from the file. One that it estimates changes with the file's size."""
    container = ffmpeg.open_container(io.BytesIO(data + b"\0"))
    assert container
    with container:
        return container.streams.audio[0].duration == duration


def _decode(file: BinaryIO, index: _Index, first: int, last: int) -> Iterator[np.ndarray]:
    """From sample `first` to `last`, counted with the encoder's delay."""
    size = index.frame_samples
    frames = _frames(file, index, first // size, min(math.ceil(last / size), len(index.offsets) - 1))
    at_once = max(1, block_frames(index.info.rate, index.info.channels) // size)
    position = first // size * size
    while batch := list(itertools.islice(frames, at_once)):
        block = np.concatenate(batch, axis=1).T
        yield block[max(0, first - position) : last - position]
        position += len(block)


def _frames(file: BinaryIO, index: _Index, start: int, stop: int) -> Iterator[np.ndarray]:
    """Each frame's samples, [channels, samples]. One that cannot be decoded is silence, up to `LOST_S` in all."""
    offsets, info = index.offsets, index.info
    warm_up = max(0, bisect_right(offsets, offsets[max(0, start - OVERLAP_FRAMES)] - RESERVOIR_BYTES) - 1)
    decoder = av.CodecContext.create("mp3float", "r")
    assert isinstance(decoder, av.AudioCodecContext)
    silence = np.zeros((info.channels, index.frame_samples), np.float32)
    lost_s = 0.0
    file.seek(offsets[warm_up])
    for number in range(warm_up, stop):
        packet = av.Packet(file.read(offsets[number + 1] - offsets[number]))
        decoded: Sequence[av.AudioFrame] = ()
        with suppress(av.InvalidDataError):
            decoded = () if number in index.gaps else decoder.decode(packet)
        if number < start:
            continue
        if decoded:
            yield ffmpeg.unchanged(decoded[0], info).to_ndarray()
            continue
        lost_s += 0 if number in index.gaps else index.frame_samples / info.rate
        if lost_s > LOST_S:
            raise Unreadable(f"it is damaged at {number * index.frame_samples / info.rate:.1f} s")
        yield silence
