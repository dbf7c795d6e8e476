"""Fused operations that are compared with the plain ones at every call, for a trial before they are trusted."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.engine.ops import plain
from bench.engine.ops.protocol import FrameLayout, MemoryLayout, Ops, TokenLayout

# Of the difference's norm to the result's. Rounding stays far below these, and a wrong kernel far above.
FLOAT32_TOLERANCE, HALF_TOLERANCE = 1e-2, 5e-2


class FusedOpsError(Exception):
    """A kernel or a graph cannot run here, or gives a wrong result."""


def require_close(name: str, found: Tensor, expected: Tensor) -> None:
    """Raise `FusedOpsError` unless the two differ by rounding alone."""
    tolerance = FLOAT32_TOLERANCE if found.dtype == torch.float32 else HALF_TOLERANCE
    found, expected = (tensor.float().nan_to_num(torch.nan, neginf=0) for tensor in (found, expected))
    if not (found - expected).norm() <= tolerance * expected.norm():
        raise FusedOpsError(f"{name} disagrees with plain PyTorch")


@contextmanager
def reporting_failure(name: str) -> Iterator[None]:
    """Turn any failure but a lack of memory into `FusedOpsError`."""
    try:
        yield
    except (torch.OutOfMemoryError, FusedOpsError):
        raise
    except Exception as error:  # Triton, its C compiler and the driver each have errors of their own
        reason = str(error).strip().rpartition("\n")[2]
        raise FusedOpsError(f"{name} failed with {type(error).__name__}: {reason}") from error


def _compared(name: str, fused: Callable[..., Tensor], reference: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def call(*arguments: Any) -> Tensor:
        # On copies, since some operations write to their arguments.
        copies = [one.to(torch.float32, copy=True) if isinstance(one, Tensor) else one for one in arguments]
        with reporting_failure(f"the kernel for {name}"):
            found = fused(*arguments)
        require_close(f"the kernel for {name}", found, reference(*copies))
        return found

    return call


class _Compared:
    """Stands for `fused`, whose functions are each compared with the one of that name in `reference`."""

    def __init__(self, fused: Any, reference: Any) -> None:
        self._fused = fused
        self._reference = reference

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._fused, name)
        return _compared(name, found, getattr(self._reference, name)) if callable(found) else found


class CheckedOps(_Compared):
    """An `Ops` that raises `FusedOpsError` at the first failure or wrong result."""

    CAPTURABLE = False

    def __init__(self, fused: Ops) -> None:
        super().__init__(fused, plain)

    def frame_layout(self, counts: np.ndarray, context: int, taps: int, device: torch.device) -> FrameLayout:
        return self._layouts("frame_layout", counts, context, taps, device)

    def token_layout(self, table: Tensor, rows: Tensor, positions: Tensor, counts: np.ndarray | None) -> TokenLayout:
        return self._layouts("token_layout", table, rows, positions, counts)

    def memory_layout(self, sequences: Tensor, lengths: Tensor) -> MemoryLayout:
        return self._layouts("memory_layout", sequences, lengths)

    def _layouts(self, name: str, *arguments: Any) -> Any:
        return _Compared(getattr(self._fused, name)(*arguments), getattr(plain, name)(*arguments))
