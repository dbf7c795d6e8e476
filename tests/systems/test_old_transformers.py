"""What the oldest supported releases of transformers cannot do alone."""

import json

import pytest

from bench.systems.stock import refusals


@pytest.mark.parametrize("model_type", ["parakeet_ctc", "canary", "cohere_asr"])
def test_a_need_for_librosa_is_told_before_any_weights_are_looked_for(draftbench, tmp_path, monkeypatch, model_type):
    monkeypatch.setattr(refusals.transformers, "__version__", "5.17.0")
    monkeypatch.setattr(refusals, "find_spec", lambda _: None)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": model_type}))
    result = draftbench(f"model.id={tmp_path}", "dataset=demo_clean")
    assert result.status and "pip install librosa, or pip install 'transformers>=5.23'" in result.err
