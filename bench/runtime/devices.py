"""The device and the dtype that a job's settings stand for."""

import os

import torch

from bench.config.choices import Dtype
from bench.errors import UserError
from bench.runtime.processor import is_x86


def device_of(name: str) -> torch.device:
    """The device that the `device` key names, if this machine has it."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu":
        return torch.device("cpu")
    if name == "cuda":
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"  # under torchrun, a device for each worker
    kind, _, number = name.partition(":")
    if kind != "cuda" or not (number or "0").isdecimal():
        raise UserError(f"device={name} is not auto, cpu, cuda or cuda:N")
    if int(number or 0) >= torch.cuda.device_count():
        raise UserError(f"device={name}, but torch sees {torch.cuda.device_count()} CUDA devices")
    return torch.device("cuda", int(number or 0))


def dtype_of(dtype: Dtype, device: torch.device) -> Dtype:
    """`auto` is bfloat16 on a GPU that has arithmetic for it, as Ampere and later do; else float32."""
    if dtype == Dtype.int8 and not (device.type == "cpu" and is_x86()):
        raise UserError("dtype=int8 needs device=cpu and an x86 processor")
    if dtype != Dtype.auto:
        return dtype
    has_bfloat16 = device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)
    return Dtype.bfloat16 if has_bfloat16 else Dtype.float32
