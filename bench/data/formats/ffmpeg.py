"""M4A, WebM, AAC, AMR and WMA, through PyAV."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer

from bench.data.formats.recording import LOST_S, AudioInfo, Recording, Unreadable, block_frames, cut_short

FORMATS = "mp3,mov,matroska,aac,amr,asf"  # the list keeps FFmpeg from following a playlist to other files or hosts


def open_container(file: BinaryIO) -> InputContainer | None:
    """The file from its start, or None if it is in none of `FORMATS`."""
    file.seek(0)
    try:
        container = av.open(file, "r", options={"format_whitelist": FORMATS})
    except av.FFmpegError:
        return None
    if container.format.name == "mp3" and container.streams.audio[0].codec_context.codec.canonical_name != "mp3":
        container.close()  # MP1 or MP2
        return None
    return container


def recording(container: InputContainer) -> Recording:
    """The container's first audio track."""
    if not container.streams.audio:
        raise Unreadable("it has no audio track")
    stream = container.streams.audio[0]
    frames = container.decode(stream)
    opening = next(frames, None)
    if opening is None:
        raise Unreadable("it is empty")
    info = AudioInfo(_length_s(container), opening.sample_rate, opening.layout.nb_channels)

    def blocks(start_s: float, end_s: float) -> Iterator[np.ndarray]:
        decoded: Iterable[av.AudioFrame] = itertools.chain([opening], frames)
        if 2 < start_s < info.length_s and opening.pts is not None and stream.time_base:
            # A second early, since a frame draws on those before it.
            container.seek(opening.pts + int((start_s - 1) / stream.time_base), stream=stream)
            decoded = container.decode(stream)
        to_float = av.AudioResampler(format="fltp", layout=opening.layout, rate=info.rate)
        floats = (frame for one in decoded for frame in to_float.resample(unchanged(one, info)))
        return _blocks(floats, opening.time or 0.0, info, start_s, end_s)

    return Recording(info, blocks)


def unchanged(frame: av.AudioFrame, info: AudioInfo) -> av.AudioFrame:
    """The frame, if it has the rate and the channels that the file started with."""
    if (frame.sample_rate, frame.layout.nb_channels) != (info.rate, info.channels):
        raise Unreadable("its rate or channel count changes on the way")
    return frame


def _length_s(container: InputContainer) -> float:
    """Only a length that the file states for its audio: FFmpeg estimates the others from the bit rate."""
    stream = container.streams.audio[0]
    if container.format.name.startswith("mov") and stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if container.format.name.startswith("matroska") and container.duration and len(container.streams) == 1:
        return (container.duration - max(0, container.start_time or 0)) / 1e6
    return math.inf


def _blocks(
    frames: Iterator[av.AudioFrame], origin_s: float, info: AudioInfo, start_s: float, end_s: float
) -> Iterator[np.ndarray]:
    if start_s >= info.length_s:
        return
    held = []
    held_frames = 0
    position = None
    reached_s = 0.0
    for frame in frames:
        frame_s = reached_s if frame.time is None else frame.time - origin_s
        reached_s = frame_s + frame.samples / info.rate
        if position is None:
            position = round(frame_s * info.rate)
        first = max(0, round(start_s * info.rate) - position)
        last = round(min(end_s * info.rate - position, frame.samples))
        if last <= 0:
            break
        position += frame.samples
        if first < last:
            held.append(frame.to_ndarray()[:, first:last])
            held_frames += last - first
        if held_frames >= block_frames(info.rate, info.channels):
            yield np.concatenate(held, axis=1).T
            held = []
            held_frames = 0
    else:
        if info.length_s < math.inf and reached_s < min(end_s, info.length_s) - 3 * LOST_S:  # allows for priming
            raise cut_short(reached_s, info.length_s)
    if held:
        yield np.concatenate(held, axis=1).T
