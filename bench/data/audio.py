"""Audio files as mono float32 at 16 kHz. With formats/, this is all the code that fixes a row's waveform."""

import itertools
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr

from bench.data.arrays import Samples
from bench.data.formats import ffmpeg, libsndfile, mp3
from bench.data.formats.recording import AudioInfo, Recording, Unreadable, block_frames, open_file
from bench.errors import UserError
from bench.records import SAMPLE_RATE

MAX_CLIP_S = 8 * 3600
PADDING_S = 2.0  # the most silence that a ready-cut clip is expected to have around its stated span
LOUDEST_FLOAT = 8.0  # samples above this are on an integer scale
INTEGER_SCALES = (2.0**7, 2.0**15, 2.0**23, 2.0**31)

Source = Path | bytes | Samples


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
            raise Unreadable(f"{start_s} s to {end_s} s is not a time range")
        if channel is not None and channel >= info.channels:
            raise Unreadable(f"it has no channel {channel}; they count from 0, and dataset.channel=mix takes all")
        if info.length_s < math.inf:
            _check_length(min(end_s, info.length_s) - start_s)
        audio = _resampled((_mono(block, channel) for block in recording.blocks(start_s, end_s)), info.rate)
        if not len(audio):
            raise Unreadable(f"it has no audio after {start_s:g} s" if start_s else "it is empty")
        return _on_unit_scale(audio)


def probe(source: Source) -> AudioInfo | None:
    """The file's length, rate and channel count, or None if it cannot be read."""
    try:
        with _opened(source) as recording:
            return recording.info
    except UserError:
        return None


def _holds_part(length_s: float, start_s: float, end_s: float) -> bool:
    if end_s == math.inf:
        return start_s < length_s
    return end_s <= length_s + PADDING_S and length_s > end_s - start_s + PADDING_S


@contextmanager
def _opened(source: Source) -> Iterator[Recording]:
    """The recording, with every reason that it cannot be read turned into a `UserError`."""
    try:
        if isinstance(source, Samples):
            yield _memory_recording(source)
            return
        with ExitStack() as stack:
            file = stack.enter_context(open_file(source))
            if not file.read(1):
                raise Unreadable("it is empty")
            container = ffmpeg.open_container(file)
            if container is None:
                yield stack.enter_context(libsndfile.recording(file))
            elif stack.enter_context(container).format.name == "mp3":
                yield mp3.recording(file, source)
            else:
                yield ffmpeg.recording(container)
        return
    except soundfile.LibsndfileError as error:
        reason = error.error_string.rstrip(".") or "it is damaged"
    except (av.FFmpegError, OSError) as error:
        reason = error.strerror or str(error)
    except (Unreadable, ValueError) as error:
        reason = str(error)
    raise UserError(f"Cannot read {source if isinstance(source, Path) else 'the audio'}: {reason}")


def _memory_recording(samples: Samples) -> Recording:
    count, channels = samples.frames.shape
    step = block_frames(samples.rate, channels)

    def blocks(start_s: float, end_s: float) -> Iterator[np.ndarray]:
        part = samples.frames[round(min(start_s * samples.rate, count)) : round(min(end_s * samples.rate, count))]
        return (part[at : at + step] for at in range(0, len(part), step))

    return Recording(AudioInfo(samples.length_s, samples.rate, channels), blocks)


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
        raise Unreadable("it has samples that are not finite")
    if peak > LOUDEST_FLOAT:
        audio /= next((scale for scale in INTEGER_SCALES if peak <= 2 * scale), peak)
    return audio


def _check_length(duration_s: float) -> None:
    if duration_s > MAX_CLIP_S:
        raise Unreadable(f"it is longer than the limit of {MAX_CLIP_S // 3600} hours")
