"""Each CPU kernel against PyTorch's own, whichever this processor would choose."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from bench.engine.ops import linear as kernels
from bench.engine.ops.attention import attention
from bench.engine.ops.linear import Int8Linear, Linear, OneDnnLinear, WidenedLinear, make_linear
from bench.errors import UserError
from bench.runner.models import Model
from bench.runner.pieces import joined
from bench.runner.timing import Timer
from bench.runtime import processor
from tests.models import configured

pytestmark = pytest.mark.skipif(not processor.is_x86(), reason="oneDNN's kernels are chosen on x86 only")
TOLERANCES = {Linear: 1e-6, OneDnnLinear: 1e-6, WidenedLinear: 1e-2, Int8Linear: 3e-2}


def relative_error(found, wanted):
    assert found.shape == wanted.shape
    return float((found.double() - wanted).norm() / wanted.norm())


@pytest.fixture
def on_onednn(monkeypatch):
    monkeypatch.setattr(processor, "prefers_onednn", lambda: True)
    monkeypatch.setattr(kernels, "ONEDNN_MIN_PRODUCTS", 1)
    monkeypatch.setattr("bench.engine.ops.attention.ONEDNN_MIN_SCORES", 1)


@pytest.mark.parametrize("kernel", TOLERANCES)
@pytest.mark.parametrize("seed", range(6))
def test_every_kernel_computes_the_layer(on_onednn, kernel, seed):
    torch.manual_seed(seed)
    rows, inputs, outputs = np.random.default_rng(seed).integers(1, 200, 3).tolist()
    dtype = torch.bfloat16 if kernel is WidenedLinear else torch.float32
    weight, bias = torch.randn(outputs, inputs).to(dtype), torch.randn(outputs).to(dtype) if seed % 2 else None
    x = torch.randn(2, rows, inputs + 3).to(dtype)[..., :inputs]
    layer = kernel(weight, bias)
    wanted = F.linear(x.double(), weight.double(), None if bias is None else bias.double())
    assert layer(x).dtype == dtype
    assert relative_error(layer(x), wanted) < TOLERANCES[kernel]
    stream = torch.ones(rows, outputs, dtype=dtype)
    layer.add_to(stream, x[0], alpha=0.5)
    assert relative_error(stream, 1 + wanted[0] / 2) < TOLERANCES[kernel]


def test_int8_neither_overflows_nor_divides_by_zero():
    weight = torch.cat([torch.ones(1, 64), -torch.ones(1, 64), torch.zeros(1, 64)])
    x = torch.cat([torch.ones(1, 64), torch.zeros(1, 64), 5 * torch.ones(1, 64)])
    x[0, 0] = 0
    torch.testing.assert_close(Int8Linear(weight, None)(x), x @ weight.T)


def test_an_int8_row_does_not_depend_on_its_neighbours():
    torch.manual_seed(0)
    layer, x = Int8Linear(torch.randn(40, 96), torch.randn(40)), torch.randn(33, 96)
    x[1:] *= 1000
    torch.testing.assert_close(layer(x)[:1], layer(x[:1]))


def test_a_dtype_without_instructions_is_widened(monkeypatch):
    monkeypatch.setattr(processor, "multiplies", lambda dtype: dtype == torch.float32)
    assert type(make_linear(torch.ones(2, 2, dtype=torch.bfloat16))) is WidenedLinear
    torch.manual_seed(0)
    q, k, v = torch.randn(3, 2, 2, 9, 8).bfloat16()
    bias = torch.randn(2, 1, 9, 9).bfloat16()
    wanted = F.scaled_dot_product_attention(q.double(), k.double(), v.double(), bias.double())
    assert attention(q, k, v, bias).dtype == torch.bfloat16
    assert relative_error(attention(q, k, v, bias), wanted) < 1e-2


def test_attention_a_head_at_a_time(on_onednn):
    torch.manual_seed(0)
    q, k, v = torch.randn(2, 30, 3, 4, 16).permute(2, 0, 3, 1, 4)
    wanted = F.scaled_dot_product_attention(q[:, :, :7].double(), k.double(), v.double())
    assert relative_error(attention(q[:, :, :7], k, v), wanted) < 1e-6


def texts_after_loading(mini, waves, settings):
    model = Model.of(configured(f"device=cpu {settings}"), mini.source)
    return [joined(pieces).text for pieces in Timer(model.load(), model.config).decode(waves).pieces]


@pytest.mark.slow
def test_onednn_changes_no_transcript(mini, speech, request):
    wanted = mini.texts(speech[-3:])
    request.getfixturevalue("on_onednn")
    assert texts_after_loading(mini, speech[-3:], "dtype=float32") == wanted


@pytest.mark.slow
def test_int8_runs_its_kernel_and_keeps_clean_speech(mini, speech, monkeypatch):
    calls, call = [], Int8Linear.__call__
    monkeypatch.setattr(Int8Linear, "__call__", lambda layer, x: calls.append(1) or call(layer, x))
    assert texts_after_loading(mini, speech[-3:], "dtype=int8") == mini.texts(speech[-3:])
    assert calls


def test_int8_is_refused_off_the_packed_engine(mini):
    with pytest.raises(UserError, match="dtype=int8 needs the packed engine"):
        Model.of(configured("device=cpu dtype=int8 engine=transformers"), mini.source)
