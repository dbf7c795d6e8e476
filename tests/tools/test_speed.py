import numpy as np
import pytest
import torch

from tests.models import MINI, Loaded
from tools.speed import __main__ as benchmark
from tools.speed import twin, workloads
from tools.speed.yardstick import Baseline


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "ours"), [("ar:1:1", "decoding=ar"), ("spec:1:2:0.7:0.2", "decoding=speculative decoding.num_beams=2")]
)
def test_the_yardstick_does_the_products_job(mini, speech, setting, ours):
    with torch.inference_mode():
        results, _ = Baseline(MINI, "cpu").run(speech[::3], setting)
    assert results == [(one.route, one.text) for one in mini.decode(speech[::3], ours)]


@pytest.mark.slow
def test_a_twin_computes_the_miniatures_function(tmp_path, monkeypatch, device, mini, speech):
    """At a size that a test can afford."""
    monkeypatch.setattr(twin, "ENCODER", {"num_layers": 8, "hidden_dim": 256, "num_heads": 4, "dim_head": 64})
    monkeypatch.setattr(twin, "PROJECTOR", {"hidden_size": 256, "num_attention_heads": 4, "intermediate_size": 512})
    sizes = {"num_hidden_layers": 5, "hidden_size": 1024, "intermediate_size": 512, "vocab_size": 2500}
    monkeypatch.setattr(twin, "TEXT", twin.TEXT | sizes | {"num_attention_heads": 8, "num_key_value_heads": 2})
    monkeypatch.setattr(twin, "CTC_HEAD_LABELS", 2500)
    twin.write_twin(MINI, tmp_path, "cpu")
    assert Loaded(tmp_path, device).texts(speech[:2]) == mini.texts(speech[:2])


def test_workloads_have_their_stated_shapes(speech):
    spoken = [(wave, "") for wave in speech]
    lengths_s = np.array([len(wave) for wave in workloads.short(spoken, 400).waves]) / 16_000
    assert (np.median(lengths_s), lengths_s.min()) == (pytest.approx(1.7, abs=0.01), 0.04)
    assert {len(wave) for wave in workloads.long(spoken, 3).waves} == {480_000}
    repeated = workloads.repeated(spoken, 200)
    assert repeated.audio_s > 199 and len({wave.tobytes() for wave in repeated.waves}) == len(repeated.waves)


@pytest.mark.slow
def test_the_benchmark_sets_a_row_beside_the_yardsticks_best(monkeypatch, capsys, device):
    if device.type == "cuda":
        pytest.skip("it would build the full-size twin")
    monkeypatch.setattr(workloads, "short", lambda speech, _: workloads.Workload.of(speech[-3:]))
    monkeypatch.setattr("sys.argv", ["speed", "short: AR, greedy", "--sets", "clean", "--yardstick-batches", "1", "2"])
    benchmark.main()
    line = next(line for line in capsys.readouterr().out.splitlines() if line.startswith("| short"))
    cells = dict(zip(benchmark.COLUMNS, map(str.strip, line.strip("|").split("|")), strict=True))
    best = max(map(float, cells["Yardstick"].split("/")))
    ours, ratio = float(cells["RTFx"]), float(cells["Ratio"][:-1])
    assert (ratio - 0.05) * (best - 0.5) <= ours + 0.5  # each cell is rounded
    assert (ratio + 0.05) * (best + 0.5) >= ours - 0.5
    assert cells["WER"] == cells["Float32 WER"] != ""
