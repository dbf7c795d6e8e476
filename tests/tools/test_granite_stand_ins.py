import pytest
import torch

from tests.models import MINI, Loaded
from tools.speed import twin
from tools.speed.yardstick import Baseline


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "options", "ours"),
    [("ar", (1,), "decoding=ar"), ("spec", (2, 0.7, 0.2), "decoding=speculative decoding.num_beams=2")],
)
def test_the_yardstick_does_the_products_job(mini, speech, method, options, ours):
    decode = getattr(Baseline(MINI, "cpu"), method)
    with torch.inference_mode():
        results = [decode([wave], *options)[0] for wave in speech[::3]]
    assert results == [(one.route, one.text) for one in mini.decode(speech[::3], ours)]


@pytest.mark.slow
def test_a_twin_computes_the_miniatures_function(tmp_path, monkeypatch, device, mini, speech, speed):
    """At a size that a test can afford."""
    monkeypatch.setattr(twin, "ENCODER", {"num_layers": 8, "hidden_dim": 256, "num_heads": 4, "dim_head": 64})
    monkeypatch.setattr(twin, "PROJECTOR", {"hidden_size": 256, "num_attention_heads": 4, "intermediate_size": 512})
    sizes = {"num_hidden_layers": 5, "hidden_size": 1024, "intermediate_size": 512, "vocab_size": 2500}
    monkeypatch.setattr(twin, "TEXT", twin.TEXT | sizes | {"num_attention_heads": 8, "num_key_value_heads": 2})
    monkeypatch.setattr(twin, "CTC_HEAD_LABELS", 2500)
    (row,) = speed("granite-4.0-1b", "--voice-sets=clean", "--voice-clips=1", "--batches=1")
    assert (row["Weights"], row["Same"]) == ("twin", "100.0%")
    assert row["Required"].startswith("10.00x")
    assert row["Also timed"] == f"the miniature in float32: WER {row['WER']}, 100.0% the same"
    (folder,) = (tmp_path / "cache").iterdir()
    assert Loaded(folder, device).texts(speech[:2]) == mini.texts(speech[:2])
