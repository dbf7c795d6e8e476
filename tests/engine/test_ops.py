"""The Triton kernels against the plain operations: on CUDA if there is one, else in Triton's interpreter."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from bench.engine.ops import plain
from bench.engine.ops.linear import Linear
from bench.engine.packing import ranges

CUDA = torch.cuda.is_available()
DEVICE = torch.device("cuda" if CUDA else "cpu")
pytest.importorskip("triton", None if CUDA else "3.7")  # older interpreters fail on NumPy 2.4
fused = pytest.importorskip("bench.engine.ops.fused")
pytestmark = pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16] if CUDA else [torch.float32])


@pytest.fixture
def random(dtype):
    generator = torch.Generator().manual_seed(0)
    return lambda *shape, dtype=dtype: torch.randn(*shape, generator=generator).to(DEVICE, dtype)


def exact(*values):
    return [value.double() if isinstance(value, torch.Tensor) else value for value in values]


def assert_near(found, wanted, dtype):
    assert found.shape == wanted.shape
    assert (found - wanted).abs().max() / wanted.abs().max() < (2e-5 if dtype == torch.float32 else 2e-2)


@pytest.mark.parametrize("width", [96, 1024])
def test_row_operations(random, dtype, width):
    x, gain, bias, weight = (
        random(1300 if CUDA else 5, width),
        random(width),
        random(width),
        random(width, width) / width**0.5,
    )
    for name, arguments in {
        "layer_norm": (x, random(width, dtype=torch.float32), gain, bias, 1e-5),
        "rms_norm": (x, gain, 1e-5),
        "glu": (x,),
        "swiglu": (x,),
    }.items():
        assert_near(getattr(fused, name)(*arguments), getattr(plain, name)(*exact(*arguments)), dtype)
    wanted = plain.silu_linear(x, Linear(*exact(weight, bias)))
    assert_near(fused.silu_linear(x, Linear(weight, bias)), wanted, dtype)


@pytest.mark.slow
@pytest.mark.parametrize("dim", [32, 128])
def test_frame_operations(random, dtype, dim):
    counts = np.array([1, 265, 3, 64])
    ours, theirs = (ops.frame_layout(counts, 200, 15, DEVICE) for ops in (fused, plain))
    qkv, distances = random(counts.sum(), 3, 2, dim), random(399, dim)
    assert_near(ours.attend(qkv, distances), theirs.attend(*exact(qkv, distances)), dtype)
    assert_near(ours.attend(qkv, None), theirs.attend(qkv.double(), None), dtype)
    x, taps, bias = (random(counts.sum(), 96), random(15, 96, dtype=torch.float32), random(96, dtype=torch.float32))
    assert_near(ours.convolve(x, taps, bias), theirs.convolve(*exact(x, taps, bias)), dtype)


@pytest.mark.slow
@pytest.mark.parametrize("tiled", [True, False])
@pytest.mark.parametrize(
    ("heads", "kv_heads", "dim", "rotates"), [(8, 2, 128, True), (3, 1, 32, True), (2, 2, 64, False)]
)
def test_attention_over_the_cache(random, dtype, tiled, heads, kv_heads, dim, rotates):
    counts, first = np.array([1, 19, 2]), np.array([0, 60, 140])
    table = torch.from_numpy(np.random.default_rng(0).permutation(450).reshape(3, 150)).to(DEVICE, torch.int32)
    rows, positions = (torch.from_numpy(a).to(DEVICE) for a in (np.repeat([2, 0, 1], counts), ranges(first, counts)))
    angles = random(150, dim // 2, dtype=torch.float32)
    rotation = torch.stack([angles.cos(), angles.sin()], 1) if rotates else None
    tensors = [random(counts.sum(), heads + 2 * kv_heads, dim), random(450, kv_heads, dim), random(450, kv_heads, dim)]
    copies = exact(*tensors)
    wanted = plain.Tokens(table, rows, positions).attend(*copies, rotation, 0.1)
    found = fused.Tokens(table, rows, positions, counts if tiled else None).attend(*tensors, rotation, 0.1)
    for ours, theirs in zip([found, *tensors[1:]], [wanted, *copies[1:]], strict=True):
        assert_near(ours, theirs, dtype)


@pytest.mark.parametrize("owners", [[0, 0, 1, 1, 3, 3], [2] * 19 + [0] + [1] * 3, [1, 0, 1]])
@pytest.mark.parametrize("lengths", [[75] * 4, [75, 1, 33, 64]])
def test_attention_over_memories(random, dtype, owners, lengths):
    sequences, lengths = torch.tensor(owners, device=DEVICE), torch.tensor(lengths, device=DEVICE)
    queries, memory = random(len(owners), 2, 64), random(4, 2, 2, 75, 64)
    keys, values = memory[sequences].double().unbind(1)
    visible = torch.arange(75, device=DEVICE) < lengths[sequences, None, None, None]
    wanted = F.scaled_dot_product_attention(queries[:, :, None].double(), keys, values, visible).flatten(1)
    for ops in (plain, fused):
        assert_near(ops.memory_layout(sequences, lengths).attend(queries, memory), wanted, dtype)
