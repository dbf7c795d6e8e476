"""The GPU's path on a CPU: kernels in Triton's interpreter, and a stand-in for a CUDA graph's record and replay."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from bench.engine import graphs
from bench.engine.ops import choice, plain
from bench.engine.ops.checked import FusedOpsError
from tests import checkpoints, tiny
from tests.models import Loaded, random_granite

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="the other tests run the real thing")
pytest.importorskip("triton", "3.7")  # older interpreters fail on NumPy 2.4
fused = pytest.importorskip("bench.engine.ops.fused")
CPU = torch.device("cpu")


class NothingOnTheHost(TorchDispatchMode):
    """Refuses what a capture cannot hold: reading a value, a shape that depends on values, a copy from the host."""

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        assert function.overloadpacket.__name__ not in (
            "_local_scalar_dense",
            "nonzero",
            "unique_consecutive",
            "masked_select",
        )
        return function(*arguments, **options or {})


@contextmanager
def replaying_on_a_cpu():
    def capture(function, inputs):
        with NothingOnTheHost():
            outputs = function(*inputs)

        def replay():
            for output, fresh in zip(outputs, function(*inputs), strict=True):
                output.copy_(fresh)

        return replay, outputs

    yield capture


@pytest.fixture(autouse=True)
def as_on_a_gpu(monkeypatch):
    monkeypatch.setattr(graphs, "capturing", replaying_on_a_cpu)
    monkeypatch.setattr(choice, "has_triton", lambda device: True)
    monkeypatch.setattr(choice, "TRIAL_SAMPLES", (1_500, 700))
    monkeypatch.setattr("bench.engine.passes.step_sizes", lambda most: [most])
    monkeypatch.setattr("bench.engine.passes.PREFILL_SIZES", (4,))
    monkeypatch.setattr("bench.systems.granite.encoder.GRAPH_FRAMES", (32,))
    monkeypatch.setattr("bench.systems.granite.encoder.SAMPLE_COUNTS", (3, 2))


def doubled_and_summed(x):
    return 2 * x, x.sum().expand(len(x)).clone()


def test_inputs_are_padded_to_the_least_graph_and_leave_nothing_behind():
    captured = graphs.Graphs(doubled_and_summed, [(torch.zeros(size),) for size in (2, 5)], (torch.ones(1),))
    for size in (5, 3, 2, 1, 4):
        given = torch.arange(1.0, size + 1)
        assert all(map(torch.equal, captured.replay(given), doubled_and_summed(given)))
    assert captured.replay(torch.ones(6)) is None


def test_a_graph_that_ignores_its_inputs_is_caught(monkeypatch):
    @contextmanager
    def frozen():
        yield lambda function, inputs: (lambda: None, function(*inputs))

    monkeypatch.setattr(graphs, "capturing", frozen)
    with pytest.raises(FusedOpsError, match="a CUDA graph disagrees"):
        graphs.Graphs(doubled_and_summed, [(torch.zeros(2),)], (torch.ones(1),))


def tiny_qwen(folder):
    config = json.loads((tiny.build("qwen3-asr", folder) / "config.json").read_text())
    config["audio_config"]["encoder_attention_heads"] = 3  # of 16 channels, a power of two
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def tiny_granite(folder):
    text = {"num_hidden_layers": 1, "num_attention_heads": 4, "num_key_value_heads": 1}
    return random_granite(folder, text=text, encoder={"num_heads": 1})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "settings"),
    [
        (checkpoints.whisper, "decoding.num_beams=2 decoding.max_new_tokens=2"),
        (checkpoints.wav2vec2, ""),
        (tiny_qwen, "decoding.num_beams=2 decoding.max_new_tokens=2"),
        (tiny_granite, "decoding=lossless decoding.max_new_tokens=2 task.instruction=a batch_size=1"),
    ],
)
def test_kernels_and_graphs_give_stocks_text(tmp_path, speech, monkeypatch, make, settings):
    monkeypatch.setattr("bench.engine.packed.MAX_GUESSES", 1)
    model = Loaded(make(tmp_path / "model"), CPU)
    assert model.mismatches([speech[0][4_000:7_000], speech[1][4_000:5_500]], settings) == []
    assert (model.system.ops_choice.ops, model.system.notes) == (fused, [])


def no_compiler(*_):
    raise RuntimeError("Failed to find C compiler.")


@pytest.mark.parametrize(
    ("attend", "reason"),
    [(no_compiler, "Failed to find C compiler"), (lambda _, qkv, distances: qkv[:, 0].flatten(1), "disagrees")],
)
def test_a_kernel_that_fails_or_disagrees_gives_way_to_the_plain_ops(tmp_path, speech, monkeypatch, attend, reason):
    monkeypatch.setattr(fused.Frames, "attend", attend)
    model = Loaded(checkpoints.wav2vec2(tmp_path), CPU)
    assert model.mismatches([speech[0][:5_000]]) == []
    (note,) = model.system.notes
    assert model.system.ops_choice.ops is plain and reason in note


def test_a_head_size_that_is_no_power_of_two_takes_the_plain_ops(tmp_path, speech):
    model = Loaded(random_granite(tmp_path / "model", encoder={"dim_head": 24}), CPU)
    assert model.mismatches([speech[0][:5_000]], "decoding=ctc") == []
    assert "plain PyTorch operations" in model.system.notes[0]


@pytest.mark.slow
def test_every_kernel_compiles_for_ampere_and_hopper_at_real_shapes():
    from triton.runtime.interpreter import InterpretedFunction

    environment = {key: value for key, value in os.environ.items() if key != "TRITON_INTERPRET"}
    command = [sys.executable, "-m", "tools.compile_kernels", "--dtypes", "bfloat16"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    defined = vars(fused.attention_kernels) | vars(fused.dense_kernels)
    kernels = {name for name, one in defined.items() if isinstance(one, InterpretedFunction) and name[0] != "_"}
    assert {line.split()[2].rstrip(":") for line in done.stdout.splitlines()} == kernels
