import io

import av
import numpy as np
import pytest
import soundfile

from bench.data.audio import probe, read_audio
from bench.data.formats import mp3
from bench.errors import UserError


def speechlike(rate, seconds):
    """A rising tone in bursts of noise, so that a variable bit rate varies."""
    time = np.arange(round(rate * seconds)) / rate
    noise = np.random.default_rng(0).uniform(-0.1, 0.1, len(time)) * (np.sin(5 * time) > 0)
    return (0.4 * np.sin(2 * np.pi * (200 + 20 * time) * time) + noise).astype(np.float32)


def encoded(samples, rate, format="WAV", subtype=None):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, format=format, subtype=subtype)
    return file.getvalue()


def by_ffmpeg(path, samples, rate, format, codec, bit_rate=None, **options):
    with av.open(str(path), "w", format=format, options=options) as container:
        stream = container.add_stream(codec, rate=rate, layout="mono")
        stream.codec_context.bit_rate = bit_rate or 64_000
        frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame) + stream.encode())
    return path


WAVE = speechlike(16_000, 6)


@pytest.mark.parametrize("format", ["WAV", "WAVEX", "AIFF", "AU", "W64", "RF64", "NIST", "FLAC", "OGG", "MP3"])
def test_a_file_that_is_cut_short_fails(format):
    data = encoded(WAVE, 16_000, format)
    assert len(read_audio(data)) == len(WAVE)
    with pytest.raises(UserError, match="Cannot read" if format == "FLAC" else "cut short"):
        read_audio(data[: len(data) * 6 // 10])


def test_an_m4a_that_is_cut_short_fails(tmp_path):
    data = by_ffmpeg(tmp_path / "a.m4a", WAVE, 16_000, "mp4", "aac", movflags="faststart").read_bytes()
    with pytest.raises(UserError, match="Cannot read"):
        read_audio(data[: len(data) // 2])


def test_the_part_that_is_left_of_a_cut_file_is_read():
    data = encoded(WAVE, 16_000)[:64_044]
    assert len(read_audio(data, 0.5, 1.5)) == 16_000
    with pytest.raises(UserError, match=r"after 2\.0 s of the 6\.0 s"):
        read_audio(data, 1.5, 3)


@pytest.mark.parametrize("size", [0xFFFFFFFF, 0x7FFFF000])
def test_a_wav_that_was_written_to_a_pipe_is_whole(size):
    data = bytearray(encoded(WAVE, 16_000))
    data[4:8] = data[40:44] = size.to_bytes(4, "little")
    assert len(read_audio(bytes(data))) == len(WAVE)


@pytest.mark.parametrize(("scale", "expected"), [(2**15, 1), (2**23, 1), (2**31, 1), (3, 3)])
def test_floats_on_an_integer_scale(scale, expected):
    np.testing.assert_allclose(read_audio(encoded(WAVE * scale, 16_000, subtype="FLOAT")), WAVE * expected, atol=1e-6)


@pytest.mark.parametrize(("right", "expected"), [(-1, 1), (-0.8, 1), (0, 0.5), (1, 1)])
def test_channels_that_cancel_are_not_averaged(right, expected):
    data = encoded(np.outer(WAVE, [1, right]), 16_000, subtype="FLOAT")
    np.testing.assert_allclose(read_audio(data), WAVE * expected, atol=1e-6)
    np.testing.assert_allclose(read_audio(data, channel=1), WAVE * right, atol=1e-6)
    with pytest.raises(UserError, match="no channel 2"):
        read_audio(data, channel=2)


@pytest.mark.parametrize(
    ("bit_rate", "options"),
    [(None, {}), (8_000, {}), (64_000, {}), (32_000, {"write_xing": "0"})],
    ids=["variable", "8k", "64k", "untagged"],
)
def test_a_part_of_an_mp3_is_that_part_of_the_whole(tmp_path, capfd, bit_rate, options):
    path = tmp_path / "a.mp3"
    if bit_rate:
        by_ffmpeg(path, WAVE, 16_000, "mp3", "libmp3lame", bit_rate, **options)
    else:
        path.write_bytes(encoded(WAVE, 16_000, "MP3"))
    whole = read_audio(path)
    np.testing.assert_allclose(whole[: len(WAVE)], soundfile.read(path, dtype="float32")[0][: len(WAVE)], atol=1e-5)
    for start in range(1000, 96_000, 7001):
        part = read_audio(path, start / 16_000, start / 16_000 + 1)
        np.testing.assert_allclose(part, whole[start : start + 16_000], atol=1e-5)
    assert capfd.readouterr().err == ""


def test_a_part_of_a_stereo_mp3_at_44_khz(capfd):
    data = encoded(np.outer(speechlike(44_100, 4), [1, 0.5]), 44_100, "MP3")
    whole = read_audio(data, channel=1)
    np.testing.assert_allclose(read_audio(data, 2, 3, channel=1)[200:-200], whole[32_200:47_800], atol=1e-4)
    assert capfd.readouterr().err == ""


MP3 = encoded(WAVE, 16_000, "MP3")
NOISE = np.random.default_rng(0).bytes(60_000)
ID3 = b"ID3\3\0\0\0\3\x54\x60" + NOISE  # a tag of 60,000 bytes, as with cover art


def without_length(data):
    return data[data.index(data[:2], data.index(b"Xing")) :]


@pytest.mark.parametrize("between", [b"", b"TAG" + bytes(125), ID3], ids=["nothing", "ID3v1", "ID3v2"])
def test_joined_mp3_files_are_read_to_the_end(between):
    whole = read_audio(MP3 + between + MP3)
    assert len(whole) / 16_000 == pytest.approx(12, abs=0.3)
    np.testing.assert_allclose(read_audio(MP3 + between + MP3, 9, 10), whole[144_000:160_000], atol=1e-5)


@pytest.mark.parametrize(
    ("before", "after"),
    [(ID3, b""), (ID3 + bytes(300), b""), (b"", b"TAG" + b"\xe9" * 125), (b"", b"APETAGEX" + NOISE)],
    ids=["ID3v2", "padded", "Latin-1", "APE"],
)
def test_tags_do_not_change_an_mp3(before, after):
    np.testing.assert_allclose(read_audio(before + MP3 + after)[: len(WAVE)], read_audio(MP3), atol=1e-5)
    with pytest.raises(UserError, match="cut short"):
        read_audio(before + MP3[:9000])


@pytest.mark.parametrize("data", [MP3, without_length(MP3)], ids=["stated", "unstated"])
@pytest.mark.parametrize("filler", [bytes(4000), NOISE[:4000]], ids=["zeros", "noise"])
def test_an_mp3_is_read_only_up_to_a_hole(data, filler):
    middle = len(data) // 2
    damaged = data[:middle] + filler + data[middle + len(filler) :]
    np.testing.assert_allclose(read_audio(damaged, 1, 2), read_audio(data, 1, 2), atol=1e-5)
    for source, times in ((damaged, ()), (damaged, (4, 4.5)), (filler + data[len(filler) :], ())):
        with pytest.raises(UserError, match="Cannot read"):
            read_audio(source, *times)


@pytest.mark.parametrize("encoder", [b"LAME", bytes(4)])
@pytest.mark.parametrize("size", [300, 400, 1000, 9000])
def test_an_mp3_that_states_its_length_fails_wherever_it_is_cut(encoder, size):
    with pytest.raises(UserError, match="Cannot read"):
        read_audio(MP3.replace(b"LAME", encoder)[:size])


@pytest.mark.parametrize(("rate", "channels"), [(22_050, 1), (44_100, 1), (16_000, 2)])
def test_an_mp3_whose_format_changes_fails(rate, channels):
    other = encoded(np.outer(WAVE, np.ones(channels)), rate, "MP3")
    with pytest.raises(UserError, match="changes on the way"):
        read_audio(MP3 + other)


def test_an_mp3_is_indexed_once_and_only_a_rows_frames_are_decoded(tmp_path, monkeypatch):
    path = tmp_path / "a.mp3"
    path.write_bytes(MP3)
    assert probe(path).length_s == 6
    sizes, packet = [], av.Packet
    monkeypatch.setattr(mp3, "_index", None)
    monkeypatch.setattr(av, "Packet", lambda data: sizes.append(len(data)) or packet(data))
    read_audio(path, 5, 5.5)
    assert 0 < sum(sizes) < len(MP3) / 3


@pytest.mark.parametrize(("format", "codec"), [("mp4", "aac"), ("adts", "aac"), ("webm", "libopus")])
def test_a_late_part_is_sought_and_not_decoded_up_to(tmp_path, monkeypatch, format, codec):
    time = np.arange(96_000) / 16_000
    tone = (0.4 * np.sin(2 * np.pi * (30 + 5 * time) * time)).astype(np.float32)
    path = by_ffmpeg(tmp_path / "a", tone, 16_000, format, codec)
    whole = read_audio(path)
    decoded = []

    class Counting:
        def __init__(self, real=av.AudioResampler, **settings):
            self.resampler = real(**settings)

        def resample(self, frame):
            decoded.append(frame.samples / frame.sample_rate)
            return self.resampler.resample(frame)

    monkeypatch.setattr(av, "AudioResampler", Counting)
    part = read_audio(path, 5, 5.5)
    assert len(part) == 8000 and np.abs(part - whole[80_000:88_000])[200:-200].max() < 0.15
    assert sum(decoded) < (2 if format != "webm" else 6)  # WebM is entered at the start of a cluster
