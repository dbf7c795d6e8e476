"""Audio files as mono float32 at 16 kHz."""

import io
import itertools
import math
import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile
import soxr

from bench.errors import UserError
from bench.records import SAMPLE_RATE

MAX_CLIP_S = 8 * 3600
AUDIO_SUFFIXES = (".wav", ".flac", ".mp3", ".opus", ".ogg", ".m4a", ".mp4", ".webm", ".sph", ".aiff")
BLOCK_SAMPLES = 2**22  # decoded at a time, so that only the result grows with the recording
UNKNOWN_FRAMES = 2**63 - 1  # what libsndfile reports for a file that was written to a pipe
Block = tuple[np.ndarray, int]  # mono samples and their rate


class MissingDecoder(UserError):
    """A fault of the installation, which must not be scored as a fault of the clip."""


class _Unreadable(Exception):
    pass


class _Sound(soundfile.SoundFile):
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after each read, which restarts lossy decoders and garbles MP3.
        return False


def audio_files(folder: Path, pattern: str = "**/*") -> list[Path]:
    files = (file for file in folder.glob(pattern) if not file.name.startswith("."))
    return sorted(file for file in files if file.suffix.lower() in AUDIO_SUFFIXES)


def audio_among(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the audio at or below the folders."""
    files = []
    for path in map(Path.expanduser, paths):
        if not (found := [path] if path.is_file() else audio_files(path)):
            raise UserError(f"{path} holds no audio files" if path.is_dir() else f"{path} is not a file")
        files += found
    return files


def read_audio(source: Path | bytes, start_s: float = 0, end_s: float | None = None) -> np.ndarray:
    """The samples from `start_s` to `end_s`, or to the recording's end if that comes first."""
    try:
        if not 0 <= start_s < (math.inf if end_s is None else end_s):
            raise _Unreadable(f"{start_s} s to {end_s} s is not a time range")
        with _open(source) as file:
            audio = _decode(file, start_s, math.inf if end_s is None else end_s)
        if not len(audio):
            raise _Unreadable(f"it has no audio after {start_s:g} s" if start_s else "it is empty")
        if not math.isfinite(np.einsum("s->", audio)):
            raise _Unreadable("it has samples that are not finite")
        return audio
    except soundfile.LibsndfileError as error:
        reason = error.error_string.rstrip(".") or "it is damaged"
    except OSError as error:
        reason = error.strerror or str(error)
    except _Unreadable as error:
        reason = str(error)
    raise UserError(f"Cannot read {source if isinstance(source, Path) else 'the audio'}: {reason}")


def _open(source: Path | bytes) -> BinaryIO:
    if isinstance(source, Path):
        if source.exists() and not source.is_file():
            raise _Unreadable("it is not a file")
        return source.open("rb", buffering=0)
    if not hasattr(os, "memfd_create"):
        return io.BytesIO(source)
    # libsndfile reads a descriptor without the GIL; a BytesIO calls back into Python every few kilobytes.
    file = io.FileIO(os.memfd_create("audio"), "r+")
    written = 0
    while written < len(source):
        written += os.pwrite(file.fileno(), memoryview(source)[written:], written)
    return file


def _decode(file: BinaryIO, start_s: float, end_s: float) -> np.ndarray:
    head = file.read(8)
    if not head:
        raise _Unreadable("it is empty")
    if head[4:] != b"ftyp" and head[:4] != b"\x1aE\xdf\xa3":  # MP4 and WebM
        file.seek(0)
        # libsndfile closes the descriptor that it is given, also when it fails.
        with _Sound(file if isinstance(file, io.BytesIO) else os.dup(file.fileno())) as sound:
            audio = _join(_soundfile_blocks(sound, start_s, end_s))
            if not (sound.format == "MP3" and end_s * sound.samplerate > sound.frames and _has_more(file)):
                return audio
    file.seek(0)
    with closing(_av_blocks(file, start_s, end_s)) as blocks:
        return _join(blocks)


def _has_more(file: BinaryIO) -> bool:
    """libsndfile guesses the length of an MP3 that does not state it, and stops there."""
    return len(file.read(4096)) == 4096  # more than a closing tag


def _soundfile_blocks(sound: _Sound, start_s: float, end_s: float) -> Iterator[Block]:
    rate, channels = sound.samplerate, sound.channels
    first, last = (round(min(time_s * rate, sound.frames)) for time_s in (start_s, end_s))
    if sound.frames != UNKNOWN_FRAMES:
        _check_length((last - first) / rate)
    block_frames = min(BLOCK_SAMPLES // channels, BLOCK_SAMPLES * rate // SAMPLE_RATE)
    if first:
        lead = min(first, rate) if sound.format == "MP3" else 0  # a frame draws on those before it
        sound.seek(first - lead)
        sound.read(lead, dtype="float32")
    while first < last and len(block := sound.read(min(last - first, block_frames), dtype="float32")):
        first += len(block)
        yield block if channels == 1 else np.einsum("fc->f", block) / channels, rate


def _av_blocks(file: BinaryIO, start_s: float, end_s: float) -> Generator[Block, None, None]:
    try:
        import av
    except ImportError:
        raise MissingDecoder("M4A, WebM and MP3 of unstated length need the m4a extra: pip install av") from None
    try:
        # The list keeps FFmpeg from following a playlist to other files or hosts.
        with av.open(file, "r", options={"format_whitelist": "mov,matroska,mp3"}) as container:
            if not container.streams.audio:
                raise _Unreadable("it has no audio track")
            _check_length(min(end_s, (container.duration or 0) / av.time_base) - start_s)
            to_float = av.AudioResampler(format="fltp")
            position = 0
            for frame in (f for coded in container.decode(audio=0) for f in to_float.resample(coded)):
                rate = frame.sample_rate
                first = max(0, round(start_s * rate) - position)
                last = round(min(end_s * rate - position, frame.samples))
                if last <= 0:
                    break
                if first < last:
                    yield frame.to_ndarray()[:, first:last].mean(axis=0), rate
                position += frame.samples
    except (av.FFmpegError, ValueError) as error:
        raise _Unreadable(getattr(error, "strerror", None) or str(error)) from None


def _join(blocks: Iterator[Block]) -> np.ndarray:
    head = list(itertools.islice(blocks, 2))
    if not head:
        return np.empty(0, np.float32)
    samples, rate = head[0]
    if len(head) == 1:  # most clips: no copy is made under the GIL
        return samples if rate == SAMPLE_RATE else soxr.resample(samples, rate, SAMPLE_RATE)
    stream = None if rate == SAMPLE_RATE else soxr.ResampleStream(rate, SAMPLE_RATE, 1)
    joined = bytearray()  # grows in place, where concatenating would need the result twice
    for samples, _ in itertools.chain(head, blocks):
        joined += (stream.resample_chunk(samples) if stream else samples).data
        _check_length(len(joined) / samples.itemsize / SAMPLE_RATE)
    if stream:
        joined += stream.resample_chunk(samples[:0], last=True).data
    return np.frombuffer(joined, np.float32)


def _check_length(duration_s: float) -> None:
    if duration_s > MAX_CLIP_S:
        raise _Unreadable(f"it is longer than the limit of {MAX_CLIP_S // 3600} hours")
