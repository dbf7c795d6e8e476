"""A peer's clock, and the search for its best setting."""

import math
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from bench.config.run import RunConfig
from bench.data.pauses import cut_at_pauses
from bench.decoding.batchwise import stored_batches
from bench.engine.packing import longest_first
from bench.layers.mel import lengthen
from bench.runtime.memory import reset_peak
from tools.speed.peers.base import Peer
from tools.speed.workloads import Workload

MIN_SAMPLES = 640  # shorter clips are filled with silence, or a convolution would have no output


class Setting(NamedTuple):
    """What is varied to find a peer's best."""

    peer: str
    batch_size: int
    cudnn_attention: bool = False  # it plans anew for each shape, so it may gain or lose

    def __str__(self) -> str:
        return f"{self.peer}, batch {self.batch_size}{', cuDNN attention' if self.cudnn_attention else ''}"


@dataclass
class Trial:
    """One setting on one workload."""

    setting: Setting
    time_s: float  # infinite if it ran out of memory
    texts: list[str] | None  # None if it did not finish; it would then have taken longer than `time_s`


def fastest(trials: list[Trial]) -> Trial | None:
    """Of those that finished."""
    return min((trial for trial in trials if trial.texts is not None), key=lambda trial: trial.time_s, default=None)


class PeerTimer:
    """Times a loaded peer, at most once for each setting, search and workload."""

    def __init__(self, name: str, peer: Peer, device: str) -> None:
        self._name = name
        self._peer = peer
        self._device = torch.device(device)
        self._trials: dict[tuple, Trial] = {}
        self._is_warm = False

    def try_settings(self, workload: Workload, config: RunConfig, batch_sizes: list[int], trials: list[Trial]) -> None:
        """Add a trial for each batch size to a row's, and on a GPU one with cuDNN's attention at the best size."""
        for size in batch_sizes:
            trials.append(self._trial(Setting(self._name, size), workload, config, fastest(trials)))
        if self._device.type == "cuda" and (best := fastest(trials)):
            trials.append(self._trial(Setting(self._name, best.setting.batch_size, True), workload, config, best))

    def _trial(self, setting: Setting, workload: Workload, config: RunConfig, best: Trial | None) -> Trial:
        give_up_s = best.time_s if best else math.inf
        key = setting, workload, repr(config)
        known = self._trials.get(key)
        if known is None or (known.texts is None and known.time_s < give_up_s):
            reset_peak(self._device)
            was_enabled = torch.backends.cuda.cudnn_sdp_enabled()
            torch.backends.cuda.enable_cudnn_sdp(setting.cudnn_attention)
            try:
                self._trials[key] = self._timed(setting, workload.waves, config, give_up_s)
            except torch.OutOfMemoryError:
                self._trials[key] = Trial(setting, math.inf, None)
            finally:
                torch.backends.cuda.enable_cudnn_sdp(was_enabled)
        return self._trials[key]

    @torch.inference_mode()
    def _timed(self, setting: Setting, waves: list[np.ndarray], config: RunConfig, give_up_s: float) -> Trial:
        """From waveforms in host memory to text. It stops between batches once it cannot be the fastest."""
        began = time.perf_counter()
        max_clip_s = self._peer.max_clip_s(config)
        spans = [(clip, *span) for clip, wave in enumerate(waves) for span in cut_at_pauses(wave, max_clip_s)]
        pieces = [lengthen(waves[clip][start:stop], MIN_SAMPLES) for clip, start, stop in spans]
        order = longest_first([len(piece) for piece in pieces])
        time_s = time.perf_counter() - began

        self._warm_up([pieces[at] for at in order[-setting.batch_size :]], config)
        said: dict[int, str] = {}
        for batch in stored_batches(order, setting.batch_size):
            if time_s > give_up_s:
                return Trial(setting, time_s, None)
            began = time.perf_counter()
            said.update(zip(batch, self._peer.transcribe([pieces[at] for at in batch], config), strict=True))
            time_s += time.perf_counter() - began

        by_clip: list[list[str]] = [[] for _ in waves]
        for at, (clip, _, _) in enumerate(spans):
            by_clip[clip].append(said[at].strip())
        return Trial(setting, time_s, [" ".join(filter(None, texts)) for texts in by_clip])

    def _warm_up(self, shortest: list[np.ndarray], config: RunConfig) -> None:
        """A GPU picks kernels by the batch size. A CPU only has to have read the weights."""
        if self._device.type == "cuda":
            self._peer.transcribe(shortest, config)
        elif not self._is_warm:
            self._peer.transcribe(shortest[-1:], config)
            self._is_warm = True
