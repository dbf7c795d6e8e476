"""Compile every Triton kernel at real models' shapes for GPUs that need not be here, and check its shared memory."""

import argparse
from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np
import torch
import triton
from triton.backends.compiler import GPUTarget

from bench.engine.ops import fused
from bench.engine.ops.linear import Linear

SHARED_BYTES = {86: 99 * 1024, 90: 227 * 1024}  # the most for one block, by NVIDIA's CUDA programming guide
HOPPER_PROCESSORS = 132
CPU = torch.device("cpu")
GRANITE = {"encoder": 1024, "encoder_heads": 8, "context": 200, "taps": 15, "hidden": 2048, "mlp": 4096}
# Heads, key heads, head size and RoPE of granite-4.0-1b, granite-3.3-2b, whisper-large-v3 and Cohere Transcribe.
DECODERS = ((16, 4, 128, True), (32, 8, 64, True), (20, 20, 64, False), (8, 8, 128, False))
MEMORIES = ((20, 1500, 64), (8, 438, 128))  # heads, frames and head size of whisper-large-v3 and of Cohere Transcribe
WAV2VEC2_HEADS = 12


class AbsentDriver:
    """Tells Triton which GPU to compile for."""

    def __init__(self, capability: int) -> None:
        self.capability = capability

    def get_current_device(self) -> int:
        return self.capability  # Triton keeps its kernels by device

    def get_current_stream(self, device: int) -> int:
        return 0

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("cuda", self.capability, warp_size=32)


def launch_all(dtype: torch.dtype) -> None:
    """Call each fused operation as the models do. Only shapes and types matter."""

    def empty(*shape: int, dtype: torch.dtype = dtype) -> torch.Tensor:
        return torch.empty(shape, dtype=dtype)

    rows, width = 32, GRANITE["encoder"]
    x = empty(rows, width)
    fused.layer_norm(x, empty(width, dtype=torch.float32), empty(width), empty(width), 1e-5)
    fused.silu_linear(x, Linear(empty(4 * width, width), empty(4 * width)))
    fused.glu(empty(1, 4 * width))
    frames = fused.frame_layout(np.array([rows]), GRANITE["context"], GRANITE["taps"], CPU)
    frames.attend(empty(rows, 3, GRANITE["encoder_heads"], 128), empty(2 * GRANITE["context"] - 1, 128))
    frames.attend(empty(rows, 3, WAV2VEC2_HEADS, 64), None)
    taps = empty(GRANITE["taps"], 2 * width, dtype=torch.float32)
    frames.convolve(empty(rows, 2 * width), taps, taps[0])
    fused.rms_norm(empty(rows, GRANITE["hidden"]), empty(GRANITE["hidden"]), 1e-5)
    fused.swiglu(empty(1, 2 * GRANITE["mlp"]))

    table = empty(4, 512, dtype=torch.int32)
    places = torch.zeros(rows, dtype=torch.long)
    for heads, kv_heads, dim, rotates in DECODERS:
        cache = empty(64, kv_heads, dim)
        rotation = empty(512, 2, dim // 2, dtype=torch.float32) if rotates else None
        for counts in (None, np.array([rows])):
            tokens = fused.token_layout(table, places, places, counts)
            tokens.attend(empty(rows, heads + 2 * kv_heads, dim), cache, cache, rotation, 0.1)
    for heads, length, dim in MEMORIES:
        fused.memory_layout(places, places).attend(empty(rows, heads, dim), empty(1, 2, heads, length, dim))


def compiled(capability: int, dtype: torch.dtype) -> Iterator[Any]:
    """The kernels that those calls would launch on such a GPU."""
    kernels, run = [], triton.JITFunction.run

    def compile_only(kernel: Any, *arguments: Any, **options: Any) -> None:
        kernels.append(run(kernel, *arguments, **options | {"warmup": True}))

    triton.runtime.driver.set_active(AbsentDriver(capability))
    processors = HOPPER_PROCESSORS if capability == 90 else 0
    with (
        mock.patch.object(triton.JITFunction, "run", compile_only),
        mock.patch.object(fused, "_hopper_processors", return_value=processors),
    ):
        launch_all(dtype)
    yield from kernels


def main() -> None:
    """Print a line for each kernel, and fail if one does not compile or fit."""
    parser = argparse.ArgumentParser("python -m tools.compile_kernels", description=__doc__)
    parser.add_argument("--capabilities", type=int, nargs="+", choices=SHARED_BYTES, default=list(SHARED_BYTES))
    parser.add_argument(
        "--dtypes", nargs="+", choices=["bfloat16", "float16", "float32"], default=["bfloat16", "float32"]
    )
    args = parser.parse_args()
    for capability in args.capabilities:
        for dtype in args.dtypes:
            for kernel in compiled(capability, getattr(torch, dtype)):
                print(f"sm_{capability} {dtype} {kernel.name}: {kernel.metadata.shared} bytes shared", flush=True)
                if kernel.metadata.shared > SHARED_BYTES[capability]:
                    raise SystemExit(f"{kernel.name} needs more shared memory than sm_{capability} has")


if __name__ == "__main__":
    main()
