"""A device's memory: how much is left, and the most that a job used."""

import ctypes
import gc
import platform
import sys
from pathlib import Path, PurePosixPath

import psutil
import torch

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # glibc's malloc.h
OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")
# By controller, as the kernel lists it: its files for the limit and the use. Version 2 has no controller names.
CGROUP_FILES = {"": ("memory.max", "memory.current"), "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes")}


def keep_freed_host_memory() -> None:
    """glibc returns each large tensor to the system, and a CPU then spends up to a fifth of its time on page faults."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, 2**30)


def free_bytes(device: torch.device) -> int:
    """What this process may still allocate, under any cap set with `set_per_process_memory_fraction`."""
    if device.type != "cuda":
        return (
            min(psutil.virtual_memory().available, _allowed_host_bytes()) // 2
        )  # the rest is the system's and the audio's
    torch.cuda.empty_cache()
    free, total = torch.cuda.mem_get_info(device)
    capped = int(torch.cuda.get_per_process_memory_fraction(device) * total) - torch.cuda.memory_reserved(device)
    return min(free, capped)


def _allowed_host_bytes() -> int:
    """What the limits of this process's control groups leave, such as a container's or a Slurm job's."""
    allowed = sys.maxsize
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controller, name = line.split(":", 2)
        if controller in CGROUP_FILES:
            group = PurePosixPath(name).relative_to("/")
            for limited in (group, *group.parents):
                allowed = min(allowed, _left_in(CGROUP_ROOT / controller / limited, *CGROUP_FILES[controller]))
    return allowed


def _left_in(group: Path, limit_file: str, use_file: str) -> int:
    limit = (group / limit_file).read_text().strip() if (group / limit_file).exists() else "max"
    if limit == "max":
        return sys.maxsize
    statistics = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
    reclaimable = int(statistics.get("total_inactive_file", statistics["inactive_file"]))
    return max(0, int(limit) - int((group / use_file).read_text()) + reclaimable)


def reset_peak(device: torch.device) -> None:
    """Free what can be freed, and start `used_bytes` anew."""
    gc.collect()
    if device.type == "cuda":
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats(device)


def used_bytes(device: torch.device) -> int:
    """On CUDA the allocator's peak since `reset_peak`; on a CPU the process's resident size now."""
    return torch.cuda.max_memory_allocated(device) if device.type == "cuda" else psutil.Process().memory_info().rss
