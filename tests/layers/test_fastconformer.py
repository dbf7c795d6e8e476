import numpy as np
import pytest
import torch
import transformers
from transformers import ParakeetEncoder, ParakeetEncoderConfig, ParakeetFeatureExtractor

from bench.engine.ops import plain
from bench.errors import UserError
from bench.layers import relative_attention
from bench.layers.fastconformer import FastConformer, require_fastconformer
from bench.runtime.weights import narrow_block_linears

# With 1,280 and 12,800 samples, stock transformers has a masked last frame.
SAMPLES = (12_800, 640, 50_001, 1_280, 320, 1_279, 47_000, 1_441, 90_000)
TINY = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}


def waves():
    random = np.random.default_rng(0)
    noise = [(random.normal(size=n) * np.sin(np.arange(n) / 900) / 9).astype(np.float32) for n in SAMPLES]
    return [*noise, np.zeros(16_000, np.float32), np.zeros(7_777, np.float32)]


def tiny_encoder(**settings):
    torch.manual_seed(0)
    config = ParakeetEncoderConfig(**TINY, subsampling_conv_channels=8, initializer_range=0.2, **settings)
    encoder = ParakeetEncoder(config).eval().requires_grad_(False)
    for name, tensor in encoder.state_dict().items():
        if name.endswith(("bias", "running_mean")):
            tensor.normal_(std=0.2)
        elif name.endswith("running_var") or ("norm" in name and name.endswith("weight")):
            tensor.uniform_(0.5, 1.5)
    return encoder


def alone(encoder, extractor, wave):
    inputs = extractor(wave, sampling_rate=16_000, return_tensors="pt")
    output = encoder(inputs["input_features"], inputs["attention_mask"])
    return output.last_hidden_state[output.attention_mask.bool()]


def assert_as_alone(encoder, extractor):
    expected = [alone(encoder, extractor, wave) for wave in waves()]
    packed = FastConformer(encoder, extractor)
    states, counts = packed(waves(), plain)
    assert counts.tolist() == list(map(len, expected))
    assert packed.frame_counts(np.array(list(map(len, waves())))).tolist() == counts.tolist()
    torch.testing.assert_close(states, torch.cat(expected), atol=2e-4, rtol=0)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"attention_bias": False, "convolution_bias": False, "scale_input": False, "num_mel_bins": 128},
        {"subsampling_factor": 4, "subsampling_conv_kernel_size": 5, "conv_kernel_size": 31},
    ],
)
def test_each_clip_gets_the_unmasked_frames_that_it_gets_alone(settings):
    encoder = tiny_encoder(**settings)
    assert_as_alone(encoder, ParakeetFeatureExtractor(encoder.config.num_mel_bins))


def test_groups_as_large_as_a_gpus_change_nothing(monkeypatch):
    monkeypatch.setitem(relative_attention.GROUP_SCORES, "cpu", relative_attention.GROUP_SCORES["cuda"])
    assert_as_alone(tiny_encoder(), ParakeetFeatureExtractor())


@pytest.mark.skipif(not hasattr(transformers, "CohereAsrFeatureExtractor"), reason="needs a newer transformers")
def test_dither_is_added_only_where_the_extractor_adds_it():
    assert_as_alone(tiny_encoder(), transformers.CohereAsrFeatureExtractor(80, dither=1e-2))
    assert_as_alone(tiny_encoder(), ParakeetFeatureExtractor(dither=1e-2))


def test_narrow_products_leave_the_states_in_float32_and_close():
    encoder = tiny_encoder()
    exact, _ = FastConformer(encoder, ParakeetFeatureExtractor())(waves(), plain)
    narrow_block_linears(encoder, torch.bfloat16)
    narrow, _ = FastConformer(encoder, ParakeetFeatureExtractor())(waves(), plain)
    assert narrow.dtype == torch.float32
    assert 0 < (narrow - exact).norm() < 0.02 * exact.norm()


def test_an_encoder_of_another_kind_is_refused():
    require_fastconformer("mine", ParakeetEncoderConfig())
    with pytest.raises(UserError, match="mine, whose encoder has hidden_act=gelu: set engine=transformers"):
        require_fastconformer("mine", ParakeetEncoderConfig(hidden_act="gelu"))
