"""Audio files as mono float32 at 16 kHz. With mp3.py, this is all the code that fixes a row's waveform."""

import functools
import io
import itertools
import math
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import soundfile
import soxr

from bench.data import mp3
from bench.data.arrays import Samples
from bench.errors import UserError
from bench.records import SAMPLE_RATE

MAX_CLIP_S = 8 * 3600
PADDING_S = 2.0  # the most silence that a ready-cut clip is expected to have around its stated span
BLOCK_SAMPLES = 2**22  # decoded at a time, so that only the result grows with the recording
COPIED_BYTES = 2**23  # audio in memory is copied for reading only up to this size
UNKNOWN_FRAMES = 2**63 - 1  # what libsndfile reports for a file that was written to a pipe
UNKNOWN_BYTES = 0x7F00_0000  # writers to a pipe state a size from here up
LOST_S = 0.1  # a file that lacks less of its stated length is whole
LOUDEST_FLOAT = 8.0  # samples above this are on an integer scale
INTEGER_SCALES = (2.0**7, 2.0**15, 2.0**23, 2.0**31)
FFMPEG_SIGNATURES = re.compile(rb"....ftyp|\x1aE\xdf\xa3|\xff[\xf0\xf1\xf8\xf9]|#!AMR|0&\xb2u", re.DOTALL)
FFMPEG_FORMATS = "mov,matroska,aac,amr,asf"  # the list keeps FFmpeg from following a playlist to other files or hosts
SHORT_CHUNK = re.compile(r"^\s*(?:data|SSND|Data Size|riff|Riff size)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)

Source = Path | bytes | Samples


class MissingDecoder(UserError):
    """A fault of the installation, which must not be scored as a fault of the clip."""


class _Unreadable(Exception):
    pass


class _Sound(soundfile.SoundFile):
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after each read, which restarts lossy decoders and garbles MP3.
        return False


@dataclass(frozen=True, slots=True)
class AudioInfo:
    """What a file's header states. `length_s` is infinite if it states none."""

    length_s: float
    rate: int
    channels: int


@dataclass(frozen=True, slots=True)
class _Recording:
    info: AudioInfo
    blocks: Callable[[float, float], Iterator[np.ndarray]]  # from a start to an end, each [frames, channels]


def read_audio(
    source: Source, start_s: float = 0, end_s: float | None = None, channel: int | None = None, maybe_cut: bool = False
) -> np.ndarray:
    """The samples from `start_s` to `end_s`, or to the recording's end if that comes first.

    `channel` counts from 0, and None mixes them. With `maybe_cut`, the file may already be that part and that
    channel of a longer recording: the times apply only if it is long enough, and the channel only if it has several.
    """
    end_s = math.inf if end_s is None else end_s
    with _opened(source) as recording:
        info = recording.info
        if maybe_cut and not _holds_part(info.length_s, start_s, end_s):
            start_s, end_s = 0, math.inf
        if maybe_cut and info.channels == 1:
            channel = None
        if not 0 <= start_s < end_s:
            raise _Unreadable(f"{start_s} s to {end_s} s is not a time range")
        if channel is not None and channel >= info.channels:
            raise _Unreadable(f"it has no channel {channel}; they count from 0, and dataset.channel=mix takes all")
        if info.length_s < math.inf:
            _check_length(min(end_s, info.length_s) - start_s)
        audio = _resampled((_mono(block, channel) for block in recording.blocks(start_s, end_s)), info.rate)
        if not len(audio):
            raise _Unreadable(f"it has no audio after {start_s:g} s" if start_s else "it is empty")
        return _on_unit_scale(audio)


def probe(source: Source) -> AudioInfo | None:
    """The file's length, rate and channel count, or None if it cannot be read."""
    try:
        with _opened(source) as recording:
            return recording.info
    except MissingDecoder:
        raise
    except UserError:
        return None


def _holds_part(length_s: float, start_s: float, end_s: float) -> bool:
    if end_s == math.inf:
        return start_s < length_s
    return end_s <= length_s + PADDING_S and length_s > end_s - start_s + PADDING_S


@contextmanager
def _opened(source: Source) -> Iterator[_Recording]:
    """The recording, with every reason that it cannot be read turned into a `UserError`."""
    try:
        if isinstance(source, Samples):
            yield _memory_recording(source)
            return
        with ExitStack() as stack:
            file = stack.enter_context(_open(source))
            head = file.read(8)
            file.seek(0)
            if not head:
                raise _Unreadable("it is empty")
            if FFMPEG_SIGNATURES.match(head):
                yield stack.enter_context(_ffmpeg_recording(file))
            elif mp3.may_be_mp3(head) and (index := _mp3_index(source)):
                yield _mp3_recording(file, index)
            else:
                yield stack.enter_context(_libsndfile_recording(file))
        return
    except soundfile.LibsndfileError as error:
        reason = error.error_string.rstrip(".") or "it is damaged"
    except OSError as error:
        reason = error.strerror or str(error)
    except _Unreadable as error:
        reason = str(error)
    raise UserError(f"Cannot read {source if isinstance(source, Path) else 'the audio'}: {reason}")


def _memory_recording(samples: Samples) -> _Recording:
    count, channels = samples.frames.shape
    step = _block_frames(samples.rate, channels)

    def blocks(start_s: float, end_s: float) -> Iterator[np.ndarray]:
        part = samples.frames[round(min(start_s * samples.rate, count)) : round(min(end_s * samples.rate, count))]
        return (part[at : at + step] for at in range(0, len(part), step))

    return _Recording(AudioInfo(samples.length_s, samples.rate, channels), blocks)


def _open(source: Path | bytes) -> BinaryIO:
    if isinstance(source, Path):
        if source.exists() and not source.is_file():
            raise _Unreadable("it is not a file")
        return source.open("rb", buffering=0)
    if len(source) > COPIED_BYTES or not hasattr(os, "memfd_create"):
        return io.BytesIO(source)
    # libsndfile reads a descriptor without the GIL; a BytesIO calls back into Python every few kilobytes.
    file = io.FileIO(os.memfd_create("audio"), "r+")
    written = 0
    while written < len(source):
        written += os.pwrite(file.fileno(), memoryview(source)[written:], written)
    return file


def _sound(file: BinaryIO) -> _Sound:
    file.seek(0)
    # libsndfile closes the descriptor that it is given, also when it fails.
    return _Sound(file if isinstance(file, io.BytesIO) else os.dup(file.fileno()))


def _read_blocks(sound: _Sound, frames: int) -> Iterator[np.ndarray]:
    block_frames = _block_frames(sound.samplerate, sound.channels)
    while frames > 0 and len(block := sound.read(min(frames, block_frames), dtype="float32", always_2d=True)):
        frames -= len(block)
        yield block


def _block_frames(rate: int, channels: int) -> int:
    return min(BLOCK_SAMPLES // channels, BLOCK_SAMPLES * rate // SAMPLE_RATE)


def _cut_short(held_s: float, stated_s: float) -> _Unreadable:
    stated = f" of the {stated_s:.1f} s that it states" if stated_s < math.inf else ""
    return _Unreadable(f"it is cut short, after {held_s:.1f} s{stated}")


@contextmanager
def _libsndfile_recording(file: BinaryIO) -> Iterator[_Recording]:
    stated_s = _sphere_length_s(file)
    broken_off = _ends_inside_ogg_page(file)
    with _sound(file) as sound:
        rate = sound.samplerate
        held_s = math.inf if sound.frames == UNKNOWN_FRAMES else sound.frames / rate
        # libsndfile shortens a chunk that the file cannot hold, and says so only in its log.
        chunk = SHORT_CHUNK.search(sound.extra_info)
        if chunk and int(chunk[2]) < int(chunk[1]) < UNKNOWN_BYTES:
            stated_s = held_s * int(chunk[1]) / max(1, int(chunk[2]))
        length_s = math.inf if broken_off else max(held_s, stated_s)

        def blocks(start_s: float, end_s: float) -> Iterator[np.ndarray]:
            if min(end_s, length_s) > held_s + LOST_S:
                raise _cut_short(held_s, length_s)
            position = round(min(start_s * rate, sound.frames))
            last = round(min(end_s * rate, sound.frames))
            if position:
                sound.seek(position)
            for block in _read_blocks(sound, last - position):
                position += len(block)
                yield block
            if sound.format == "FLAC" and held_s < math.inf and position < last - LOST_S * rate:
                raise _cut_short(position / rate, length_s)

        yield _Recording(AudioInfo(length_s, rate, sound.channels), blocks)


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


def _mp3_index(source: Path | bytes) -> mp3.Index | None:
    if isinstance(source, bytes):
        return _index_of_bytes(source)
    stat = source.stat()
    return _index_of_file(source, (stat.st_size, stat.st_mtime_ns, stat.st_ino))


_index_of_bytes = functools.lru_cache(2)(mp3.index_frames)


@functools.lru_cache(256)  # an index takes 1 MB for an hour
def _index_of_file(path: Path, version: tuple[int, ...]) -> mp3.Index | None:
    return mp3.index_frames(path.read_bytes())


def _mp3_recording(file: BinaryIO, index: mp3.Index) -> _Recording:
    if not index.uniform:
        raise _Unreadable("its rate or channel count changes on the way")
    rate = index.header.rate
    held = index.count * index.header.samples
    stated = max(index.count, index.stated_count or 0) * index.header.samples

    def blocks(start_s: float, end_s: float) -> Iterator[np.ndarray]:
        if min(end_s * rate, stated) > held + LOST_S * rate:
            raise _cut_short(held / rate, stated / rate)
        first = round(min(start_s * rate, held))
        last = round(min(end_s * rate, held))
        data, begins = mp3.excerpt(file, index, first, last)
        with _open(data) as part, _sound(part) as sound:
            sound.read(first - begins, dtype="float32")
            yield from _read_blocks(sound, last - first)

    return _Recording(AudioInfo(stated / rate, rate, index.header.channels), blocks)


@contextmanager
def _ffmpeg_recording(file: BinaryIO) -> Iterator[_Recording]:
    try:
        import av
    except ImportError:
        raise MissingDecoder("M4A, WebM, AAC, AMR and WMA need the m4a extra: pip install av") from None
    try:
        with av.open(file, "r", options={"format_whitelist": FFMPEG_FORMATS}) as container:
            if not container.streams.audio:
                raise _Unreadable("it has no audio track")
            frames = container.decode(audio=0)
            opening = next(frames, None)
            if opening is None:
                raise _Unreadable("it is empty")
            info = AudioInfo(_ffmpeg_length_s(container), opening.sample_rate, len(opening.layout.channels))

            def blocks(start_s: float, end_s: float) -> Iterator[np.ndarray]:
                coded = itertools.chain([opening], frames)
                stream = container.streams.audio[0]
                if 2 < start_s < info.length_s and opening.pts is not None and stream.time_base:
                    # A second early, since a frame draws on those before it.
                    container.seek(opening.pts + int((start_s - 1) / stream.time_base), stream=stream)
                    coded = itertools.chain(container.decode(audio=0))
                to_float = av.AudioResampler(format="fltp", layout=opening.layout, rate=info.rate)
                floats = (frame for one in coded for frame in to_float.resample(one))
                return _ffmpeg_blocks(floats, opening.time or 0.0, info, start_s, end_s)

            yield _Recording(info, blocks)
    except (av.FFmpegError, ValueError) as error:
        raise _Unreadable(getattr(error, "strerror", None) or str(error)) from None


def _ffmpeg_length_s(container: Any) -> float:
    """Only a length that the file states for its audio: FFmpeg estimates the others from the bit rate."""
    stream = container.streams.audio[0]
    if container.format.name.startswith("mov") and stream.duration:
        return float(stream.duration * stream.time_base)
    if container.format.name.startswith("matroska") and container.duration and len(container.streams) == 1:
        return (container.duration - max(0, container.start_time or 0)) / 1e6
    return math.inf


def _ffmpeg_blocks(
    frames: Iterator[Any], origin_s: float, info: AudioInfo, start_s: float, end_s: float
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
        if held_frames >= _block_frames(info.rate, info.channels):
            yield np.concatenate(held, axis=1).T
            held = []
            held_frames = 0
    else:
        if info.length_s < math.inf and reached_s < min(end_s, info.length_s) - 3 * LOST_S:  # allows for priming
            raise _cut_short(reached_s, info.length_s)
    if held:
        yield np.concatenate(held, axis=1).T


def _mono(block: np.ndarray, channel: int | None) -> np.ndarray:
    """One channel, or their mean. Where they cancel, as with one wired in reverse, the loudest stands for all."""
    channels = block.shape[1]
    if channel is not None or channels == 1:
        return np.ascontiguousarray(block[:, channel or 0])
    mean = np.einsum("fc->f", block) / channels
    powers = [float(np.einsum("f,f->", column, column)) for column in block.T]
    unrelated_power = sum(powers) / channels**2  # of the mean of channels that have nothing in common
    if np.einsum("f,f->", mean, mean) < unrelated_power / 2:
        return np.ascontiguousarray(block[:, powers.index(max(powers))])
    return mean


def _resampled(blocks: Iterator[np.ndarray], rate: int) -> np.ndarray:
    head = list(itertools.islice(blocks, 2))
    if not head:
        return np.empty(0, np.float32)
    if len(head) == 1:  # most clips: no copy is made under the GIL
        return head[0] if rate == SAMPLE_RATE else soxr.resample(head[0], rate, SAMPLE_RATE)
    stream = None if rate == SAMPLE_RATE else soxr.ResampleStream(rate, SAMPLE_RATE, 1)
    joined = bytearray()  # grows in place, where concatenating would need the result twice
    for samples in itertools.chain(head, blocks):
        joined += (stream.resample_chunk(samples) if stream else samples).data
        _check_length(len(joined) / samples.itemsize / SAMPLE_RATE)
    if stream:
        joined += stream.resample_chunk(np.empty(0, np.float32), last=True).data
    return np.frombuffer(joined, np.float32)


def _on_unit_scale(audio: np.ndarray) -> np.ndarray:
    """Floats that were saved on the scale of integers are brought to that of the smallest integer that holds them."""
    peak = max(float(audio.max()), -float(audio.min()))
    if not math.isfinite(peak):
        raise _Unreadable("it has samples that are not finite")
    if peak > LOUDEST_FLOAT:
        audio /= next((scale for scale in INTEGER_SCALES if peak <= 2 * scale), peak)
    return audio


def _check_length(duration_s: float) -> None:
    if duration_s > MAX_CLIP_S:
        raise _Unreadable(f"it is longer than the limit of {MAX_CLIP_S // 3600} hours")
