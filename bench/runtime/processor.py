"""What this machine's processor is, and what it is good at."""

import platform
import re
from functools import cache
from pathlib import Path

import torch

CPUINFO = Path("/proc/cpuinfo")


@cache
def processor_name() -> str:
    """Its maker's name for it; outside Linux, only its architecture."""
    named = re.search(r"model name\s*: (.+)", CPUINFO.read_text()) if CPUINFO.exists() else None
    return named[1] if named else platform.machine()


def is_x86() -> bool:
    """Whether it is of the kind that oneDNN's int8 products are made for."""
    return platform.machine().lower() in ("x86_64", "amd64")


@cache
def multiplies(dtype: torch.dtype) -> bool:
    """Whether PyTorch has fast products in `dtype` here. Its fallback is about nine times slower than float32."""
    if dtype == torch.bfloat16:
        return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    if dtype == torch.float16:
        return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_fp16_supported()
    return True


@cache
def prefers_onednn() -> bool:
    """PyTorch's products and attention call MKL, which runs at half of oneDNN's speed on AMD's AVX-512."""
    return "AMD" in processor_name() and torch.backends.cpu.get_cpu_capability() == "AVX512"
