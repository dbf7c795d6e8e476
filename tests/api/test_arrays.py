import io

import numpy as np
import pytest
import soundfile
import torch

from bench.data.audio import read_audio
from bench.data.recordings import recordings_of
from bench.errors import UserError

PCM = np.random.default_rng(0).integers(-100, 100, (4410, 2)).astype(np.int16) * 256
FLOATS = PCM / 2**15


def heard(audio, **options):
    (recording,) = recordings_of(audio)
    return read_audio(recording, **options)


def wav(samples, rate):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, format="WAV")
    return file.getvalue()


@pytest.mark.parametrize("rate", [16_000, 44_100.0, np.int64(8_000)])
@pytest.mark.parametrize(
    "array",
    [
        PCM,
        PCM.T,
        PCM.astype(">i2"),
        PCM.astype(np.int32) << 16,
        (PCM // 256 + 128).astype(np.uint8),
        PCM.astype(np.float32),
        FLOATS,
        FLOATS.tolist(),
        torch.tensor(PCM.T),
        torch.tensor(FLOATS, requires_grad=True),
        torch.tensor(FLOATS).bfloat16(),
    ],
    ids=lambda array: str(getattr(array, "dtype", "list")),
)
def test_an_array_is_heard_as_its_file_is(array, rate):
    for options in ({}, {"channel": 1, "start_s": 0.01, "end_s": 0.05}):
        np.testing.assert_array_equal(heard((array, rate), **options), heard(wav(PCM, int(rate)), **options))


def test_the_callers_array_is_left_alone():
    loud = PCM[:, 0].astype(np.float32)
    np.testing.assert_array_equal(heard((loud, 16_000)), FLOATS[:, 0])
    np.testing.assert_array_equal(loud, PCM[:, 0])


def test_two_recordings_are_no_pair(tmp_path):
    (tmp_path / "a.wav").write_bytes(wav(PCM, 8000))
    for two in ([(PCM, 8000), [PCM, 8000]], (b"a", bytearray(b"b")), np.array([str(tmp_path)] * 2)):
        assert len(recordings_of(two)) == 2
    assert recordings_of([]) == []


@pytest.mark.parametrize(
    ("audio", "message"),
    [
        (FLOATS, "need their rate"),
        ([FLOATS, FLOATS, FLOATS], "need their rate"),
        ([FLOATS, FLOATS], "need their rate"),
        (FLOATS[:, 0].tolist(), "need their rate"),
        ((16_000, FLOATS), r"\(array, rate\)"),
        ((FLOATS, None), "number of Hz"),
        ((FLOATS, 16), "number of Hz"),
        ((FLOATS, 16_000.5), "number of Hz"),
        ((FLOATS, float("nan")), "number of Hz"),
        ((FLOATS[:0], 16_000), "empty"),
        ((np.zeros((80, 3000)), 16_000), "not one recording"),
        ((np.zeros((2, 2)), 16_000), "not one recording"),
        ((FLOATS[None], 16_000), "not one recording"),
        (([[0.0], [0.0, 0.1]], 16_000), "differ in length"),
        ((PCM.astype(np.int64), 16_000), "no known scale"),
        ((FLOATS.astype(complex), 16_000), "no known scale"),
        ((PCM.astype(np.int32), 16_000), "scale is unclear"),
        ((np.full(99, np.nan), 16_000), "not finite"),
        ({"array": FLOATS, "sampling_rate": 16_000}, "not dict"),
        (io.BytesIO(b"RIFF\n"), "not BytesIO"),
        (None, "not NoneType"),
        ("missing.wav", "not a file"),
    ],
)
def test_unclear_audio_is_refused(audio, message):
    with pytest.raises(UserError, match=message):
        recordings_of(audio)
