import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers.audio_utils import mel_filter_bank, spectrogram, window_function

from bench.systems.granite.features import FrontEnd, MelSettings

FRONT_END = FrontEnd(MelSettings(), torch.device("cpu"))


def log_mel(wave):
    """By transformers' NumPy spectrogram, which shares no code with torch.stft."""
    filters = mel_filter_bank(257, 80, 0, 8000, 16_000, mel_scale="htk")
    window = window_function(400, "hann", frame_length=512)
    mel = spectrogram(wave, window, 512, 160, power=2.0, mel_filters=filters, log_mel="log10").T
    return np.maximum(mel, mel.max() - 8) / 4 + 1


@given(st.lists(st.tuples(st.integers(257, 3000), st.sampled_from([1e-3, 1.0])), min_size=1, max_size=4))
def test_each_clip_gets_its_own_features(clips):
    waves = [np.random.default_rng(size).normal(0, gain, size).astype(np.float32) for size, gain in clips]
    found = FRONT_END(waves).split(FRONT_END.frame_counts(waves).tolist())
    for wave, frames in zip(waves, found, strict=True):
        np.testing.assert_allclose(frames, log_mel(wave)[: 2 * len(frames)].reshape(-1, 160), atol=2e-3)


@pytest.mark.parametrize("samples", [0, 1, 256])
def test_the_shortest_clips_have_one_frame(samples):
    assert FRONT_END([np.ones(samples, np.float32)]).isfinite().sum() == 160


def test_the_sample_of_the_model_card_has_its_known_length():
    assert FRONT_END.frame_counts([np.zeros(399_040)]).tolist() == [1247]
