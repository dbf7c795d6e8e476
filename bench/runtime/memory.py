"""A device's memory: how much is left, and the most that a job used."""

import ctypes
import gc
import platform

import psutil
import torch

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # glibc's malloc.h


def keep_freed_host_memory() -> None:
    """glibc returns each large tensor to the system, and a CPU then spends up to a fifth of its time on page faults."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, 2**30)


def free_bytes(device: torch.device) -> int:
    """What this process may still allocate, under any cap set with `set_per_process_memory_fraction`."""
    if device.type != "cuda":
        return psutil.virtual_memory().available // 2  # the rest is the system's and the audio's
    torch.cuda.empty_cache()
    free, total = torch.cuda.mem_get_info(device)
    capped = int(torch.cuda.get_per_process_memory_fraction(device) * total) - torch.cuda.memory_reserved(device)
    return min(free, capped)


def reset_peak(device: torch.device) -> None:
    gc.collect()
    if device.type == "cuda":
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats(device)


def used_bytes(device: torch.device) -> int:
    """On CUDA the allocator's peak since `reset_peak`; on a CPU the process's resident size now."""
    return torch.cuda.max_memory_allocated(device) if device.type == "cuda" else psutil.Process().memory_info().rss
