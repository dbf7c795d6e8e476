import pytest
import torch

from bench.runtime.clock import Clock

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize(
    "settings",
    ["decoding=speculative decoding.num_beams=2", "decoding=lossless decoding.repetition_penalty=2", "batch_size=1"],
)
def test_nothing_compiles_or_is_captured_inside_the_clock(mini, speech, settings, monkeypatch):
    from triton import knobs

    config, late = mini.model(settings).config, []
    mini.system.prepare(speech, config)
    monkeypatch.setattr(knobs.runtime, "jit_post_compile_hook", lambda **details: late.append(details["repr"]))
    monkeypatch.setattr(torch.cuda.CUDAGraph, "capture_begin", lambda *_, **__: late.append("capture"))
    assert len(list(mini.system.transcribe(speech, config, Clock(mini.device)))) == len(speech)
    assert late == []
