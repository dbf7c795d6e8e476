"""Which operations a model runs on: the fused ones where they prove themselves, else the plain ones."""

from collections.abc import Callable, Hashable, Sequence
from importlib.util import find_spec

import numpy as np
import torch

from bench.engine.ops import plain
from bench.engine.ops.checked import CheckedOps, FusedOpsError, reporting_failure
from bench.engine.ops.protocol import Ops

TRIAL_SAMPLES = (80_000, 24_000)  # of two clips: past an attention block's edge, and of unequal length


def has_triton(device: torch.device) -> bool:
    """Whether the kernels are meant for this device, and their compiler is installed."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0) and bool(find_spec("triton"))


class OpsChoice:
    """One model's choice. If it falls back to the plain operations, it says why in `notes`."""

    def __init__(self, device: torch.device, notes: list[str]) -> None:
        self.ops: Ops = plain
        self._may_fuse = has_triton(device)
        self._notes = notes
        self._proven: set[Hashable] = set()

    def warm_up(
        self, prepare: Callable[[Sequence[np.ndarray], Ops], int], waves: Sequence[np.ndarray], method: Hashable
    ) -> int:
        """Call `prepare` with the operations that `ops` holds afterwards. Each `method` first gets a trial."""
        if self._may_fuse:
            try:
                with reporting_failure("importing Triton"):
                    from bench.engine.ops import fused
                if method not in self._proven:
                    prepare([waves[0][:samples] for samples in TRIAL_SAMPLES], CheckedOps(fused))
                    self._proven.add(method)
                self.ops = fused
                return prepare(waves, fused)
            except FusedOpsError as error:
                self._notes.append(f"This run used plain PyTorch operations, which are slower, since {error}.")
            self._may_fuse = False
            self.ops = plain
        return prepare(waves, plain)
