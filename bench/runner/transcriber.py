"""A model that stays loaded, for recordings that have no references and make no run."""

import gc
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from bench.config.choices import EngineName, Task
from bench.config.run import RunConfig, ScenarioConfig
from bench.data.arrays import Samples
from bench.data.audio import Source as Recording
from bench.data.clips import Clip, Request, decode_ahead, decode_clip
from bench.errors import UserError
from bench.records import SAMPLE_RATE, Transcription
from bench.runner.batching import Batcher
from bench.runner.files import transcription_of
from bench.runner.hosting import MODEL_LOCK, loading_turn
from bench.runner.identity import neighbours_matter
from bench.runner.models import Model
from bench.runner.pieces import Piece
from bench.runner.progress import progress_bar
from bench.runner.timing import Advance, Timer
from bench.runner.windows import in_windows
from bench.systems.base import System
from bench.systems.decoders import DecoderSystem
from bench.systems.source import find_model

CUE_S = 10.0  # without the model's own word times, pieces this short keep spread-out ones near the truth
# An ordinary batch, which never has to wait for a larger cache: so many clips, each of up to so many seconds.
ORDINARY_CLIPS = {"cuda": 16, "cpu": 8}
ORDINARY_S = 30.0

Passes = list[list[Piece]]  # a clip's pieces, from each pass over it


@dataclass
class _Window:
    waves: list[np.ndarray]
    timed: bool


@dataclass
class _Room:
    """What the cache and the graphs are ready for."""

    config: RunConfig
    clips: int
    samples: int  # of each

    def holds(self, waves: list[np.ndarray], config: RunConfig) -> bool:
        return config is self.config and len(waves) <= self.clips and max(map(len, waves)) <= self.samples


class Transcriber:
    """Any number of threads may use it. Each reads its own audio, and those that then wait share a batch."""

    def __init__(self, config: RunConfig, timing: RunConfig | None, timed: bool = False, lasting: bool = False) -> None:
        """`timing` is a second pass for word times, since one answer cannot hold both speakers and times.

        With `timed`, a model that cannot give times is refused before it loads. One that is `lasting` makes room
        for ordinary batches in its first call.
        """
        self._config = replace(config, scenario=ScenarioConfig())  # a tuning's settings may name one
        self._timing = timing and replace(timing, scenario=ScenarioConfig())
        self._lasting = lasting
        self._models: dict[bool, list[Model]] = {}  # of each pass, without word times and with them
        self._timers: dict[bool, list[Timer]] = {}
        self._room: _Room | None = None
        self._batcher = Batcher(self._decode)
        self._lock: AbstractContextManager = threading.RLock() if config.model.url else MODEL_LOCK
        with loading_turn():
            self.source = find_model(config.model)
            model = self._passes(timed)[0]
            with _on_device(torch.device(model.config.device)):
                self._system: System | None = model.load()

    @property
    def notes(self) -> list[str]:
        """What the model and its drafter have to say of how they ran."""
        return Timer(self._system, self._config).notes if self._system else []

    def transcribe(
        self, recordings: Sequence[Recording], start_s: float, end_s: float | None, timed: bool
    ) -> Iterator[Transcription]:
        """Each recording's transcription from `start_s` to `end_s`, in order. With `timed`, every word has times."""
        config = self._passes(timed)[0].config
        window_s = self._loaded().window_s(config)
        kind = None if neighbours_matter(config) else timed
        for clips in in_windows(_read(recordings, start_s, end_s, config.dataset.channel_index), window_s, config):
            waves = [clip.audio for clip in clips]
            share = sum(map(len, waves)) / SAMPLE_RATE / window_s
            decoded = self._batcher.submit(_Window(waves, timed), kind, share)
            for clip, passes in zip(clips, decoded, strict=True):
                yield transcription_of(_name(recordings[clip.index]), clip, start_s, passes, config.task.name, timed)

    def close(self) -> None:
        """Free the model, once the batch that is running has ended. Calls that wait, and later ones, fail."""
        with self._lock:
            if self._system is None:
                return
            device = self._system.device
            self._release(self._system)
            self._system = None
            if device.type == "cuda":
                gc.collect()
                torch.cuda.empty_cache()

    def _loaded(self) -> System:
        system = self._system
        if system is None:
            raise UserError("the model is closed")
        return system

    def _passes(self, timed: bool) -> list[Model]:
        if timed not in self._models:
            config = self._config
            if timed and config.task.name not in (Task.speakers, Task.timestamps) and not config.model.max_clip_s:
                config = replace(config, model=replace(config.model, max_clip_s=CUE_S))
            configs = [config, self._timing] if timed and self._timing else [config]
            with MODEL_LOCK:
                self._models[timed] = [Model.of(one, self.source) for one in configs]
        return self._models[timed]

    def _decode(self, windows: list[_Window]) -> list[list[Passes]]:
        timed = windows[0].timed
        waves = [wave for window in windows for wave in window.waves]
        with self._turn() as system:
            if timed not in self._timers:
                self._timers[timed] = [Timer(system, model.config, for_a_run=False) for model in self._passes(timed)]
            timers = self._timers[timed]
            with progress_bar("transcribing", [len(wave) / SAMPLE_RATE for wave in waves] * len(timers)) as advance:
                passes = [self._decode_once(timer, waves, advance) for timer in timers]
            if self._lasting and not self._room and len(timers) == 1 and any(map(len, waves)):
                self._make_room(system, timers[0].config)  # only now, so that warm-up has had real clips
        clips = map(list, zip(*passes, strict=True))
        return [[next(clips) for _ in window.waves] for window in windows]

    def _decode_once(self, timer: Timer, waves: list[np.ndarray], advance: Advance) -> list[list[Piece]]:
        prepared = self._room is not None and self._room.holds(waves, timer.config)
        pieces = timer.decode(waves, advance, prepared).pieces
        if self._room and self._room.config is not timer.config:  # another pass, or a smaller batch, has taken it
            self._room = None
        return pieces

    def _make_room(self, system: System, config: RunConfig) -> None:
        """Size the cache and the graphs once, which would otherwise grow with each larger batch or longer clip."""
        if not (isinstance(system, DecoderSystem) and config.engine == EngineName.packed):
            return
        longest_s = min(ORDINARY_S, config.model.max_clip_s or ORDINARY_S)
        room = _Room(config, clips=ORDINARY_CLIPS[system.device.type], samples=int(longest_s * SAMPLE_RATE))
        try:
            system.prepare([np.zeros(room.samples, np.float32)] * room.clips, config)
            self._room = room
        except torch.OutOfMemoryError:
            system.release()
            self._lasting = False  # each call takes what it needs

    @contextmanager
    def _turn(self) -> Iterator[System]:
        """The model, for this thread alone."""
        with self._lock, _on_device(self._loaded().device):
            system = self._loaded()
            try:
                yield system
            except BaseException:
                self._release(system)  # its cache may hold half a batch
                raise

    def _release(self, system: System) -> None:
        self._timers.clear()
        self._room = None
        system.release()
        if system.drafter:
            system.drafter.system.release()


@contextmanager
def _on_device(device: torch.device) -> Iterator[None]:
    """Whatever device the caller's thread is on, and whatever precision it has chosen for its own models."""
    with ExitStack() as stack:
        if device.type == "cuda":
            stack.enter_context(torch.cuda.device(device))
        if torch.is_autocast_enabled(device.type):
            stack.enter_context(torch.autocast(device.type, enabled=False))
        yield


def _read(recordings: Sequence[Recording], start_s: float, end_s: float | None, channel: int | None) -> Iterator[Clip]:
    requests = (
        Request(index=index, source=recording, start_s=start_s, end_s=end_s, duration_s=None, channel=channel)
        for index, recording in enumerate(recordings)
    )
    is_ready = (isinstance(recording, Samples) and recording.rate == SAMPLE_RATE for recording in recordings)
    if len(recordings) == 1 or all(is_ready):  # threads would take longer to start than the work takes
        return map(decode_clip, requests)
    return decode_ahead(requests)


def _name(recording: Recording) -> str:
    if isinstance(recording, Path):
        return str(recording)
    return "<bytes>" if isinstance(recording, bytes) else "<array>"
