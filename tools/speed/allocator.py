"""Making the product's allocator settings reach the peers."""

import ctypes
import platform

M_ARENA_MAX = -8  # glibc's malloc.h


def use_one_arena() -> None:
    """Call before any thread starts.

    `keep_freed_host_memory` holds large blocks only in the main thread's arena. CTranslate2 computes on a thread of
    its own, where it would still spend a fifth of its time on page faults.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
