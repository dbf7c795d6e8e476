import io
import os
import sys
import tracemalloc
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

from bench.data.audio import read_audio
from bench.data.formats import recording
from bench.errors import UserError


def tone(rate, seconds=2.0):
    time = np.arange(round(rate * seconds)) / rate
    return (0.4 * np.sin(2 * np.pi * (200 + 50 * time) * time)).astype(np.float32)


def encoded(samples, rate, format="WAV", subtype=None):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, format=format, subtype=subtype)
    return file.getvalue()


def by_ffmpeg(samples, rate, format, codec, **options):
    file = io.BytesIO()
    with av.open(file, "w", format=format, options=options) as container:
        stream = container.add_stream(codec, rate=rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame) + stream.encode())
    return file.getvalue()


def distance(found, expected):
    return np.sqrt(np.mean((found[400 : len(expected) - 400] - expected[400:-400]) ** 2))


@pytest.mark.parametrize("block_samples", [2**22, 5000])
@pytest.mark.parametrize(
    ("format", "subtype", "rate", "channels"),
    [
        ("WAV", "FLOAT", 16_000, 1),
        ("WAV", "ULAW", 8_000, 2),
        ("WAV", "PCM_24", 96_000, 6),
        ("FLAC", None, 22_050, 2),
        ("MP3", None, 44_100, 2),
        ("MP3", None, 16_000, 1),
        ("OGG", "OPUS", 48_000, 1),
        ("NIST", None, 16_000, 1),
    ],
)
def test_any_format_becomes_mono_at_16_khz(files, monkeypatch, block_samples, format, subtype, rate, channels):
    monkeypatch.setattr(recording, "BLOCK_SAMPLES", block_samples)
    data = encoded(
        np.outer(tone(rate), np.linspace(0.5, 1.5, channels) if channels > 1 else [1]), rate, format, subtype
    )
    for source in (data, files.write("misnamed é.wav", data)):
        found = read_audio(source)
        assert (found.shape, found.dtype) == ((32_000,), np.float32)
        assert found.flags.c_contiguous and found.flags.writeable
        assert distance(found, tone(16_000)) < 0.015
        part = read_audio(source, 0.5, 1.25)
        assert len(part) == 12_000
        assert distance(part, tone(16_000)[8_000:20_000]) < 0.015


def test_m4a():
    data = by_ffmpeg(tone(44_100), 44_100, "mp4", "aac")
    assert distance(read_audio(data), tone(16_000)) < 0.02
    assert distance(read_audio(data, 0.5, 1.25), tone(16_000)[8_000:20_000]) < 0.02
    with pytest.raises(UserError, match="Cannot read"):
        read_audio(data[:200])


def test_a_flac_that_does_not_state_its_length():
    data = bytearray(encoded(tone(16_000), 16_000, "FLAC"))
    data[22:26] = bytes(4)
    assert len(read_audio(bytes(data))) == 32_000


def test_a_variable_rate_mp3_that_does_not_state_its_length():
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 44_100)
    data = encoded(np.concatenate([noise, np.zeros(5 * 44_100)]), 44_100, "MP3")
    second_frame = data.index(b"\xff\xfb", data.index(b"Xing"))
    assert len(read_audio(data[second_frame:])) / 16_000 == pytest.approx(6, abs=0.1)


@pytest.mark.parametrize(
    ("source", "times", "reason"),
    [
        (b"", (), "empty"),
        (b"plain text, not audio", (), "not recognised"),
        (encoded(np.zeros(0), 16_000), (), "empty"),
        (encoded(np.array([0, np.nan]), 16_000, subtype="FLOAT"), (), "not finite"),
        (encoded(np.array([np.inf, -np.inf]), 16_000, subtype="FLOAT"), (), "not finite"),
        (encoded(tone(16_000), 16_000, "FLAC")[:9000], (), "Cannot read"),
        (encoded(np.zeros(30_000), 1), (), "limit of 8 hours"),
        (encoded(tone(8_000), 8_000), (3,), "no audio after 3 s"),
        (encoded(tone(8_000), 8_000), (1, 0.5), "not a time range"),
        (encoded(tone(8_000), 8_000), (1e300,), "no audio after"),
        (Path("nowhere.wav"), (), "nowhere.wav: No such file"),
        (Path(), (), "not a file"),
    ],
    ids=range(12),
)
@pytest.mark.filterwarnings("error")
def test_bad_audio_is_explained(source, times, reason):
    with pytest.raises(UserError, match=reason):
        read_audio(source, *times)


@pytest.mark.skipif(sys.platform != "linux", reason="counts descriptors in /proc")
def test_no_descriptor_is_left_open():
    before = len(list(Path("/proc/self/fd").iterdir()))
    read_audio(encoded(tone(16_000), 16_000))
    with pytest.raises(UserError):
        read_audio(b"not audio at all")
    assert len(list(Path("/proc/self/fd").iterdir())) <= before


def test_bytes_are_read_where_there_are_no_memory_files(monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    assert len(read_audio(encoded(tone(16_000), 16_000))) == 32_000


def test_memory_follows_the_result_not_the_source(files, monkeypatch):
    monkeypatch.setattr(recording, "BLOCK_SAMPLES", 2**15)
    path = files.write("long.wav", encoded(np.zeros((48_000 * 60, 2), np.int16), 48_000))
    tracemalloc.start()
    found = read_audio(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.4 * found.nbytes
