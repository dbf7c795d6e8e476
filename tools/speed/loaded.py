"""What a loaded model adds to the engine's own time: python -m tools.speed.loaded [KEY=VALUE...]."""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from bench.api import load
from bench.cli.settings import read_settings
from bench.config.dataset import DatasetConfig
from bench.config.run import RunConfig
from bench.data.corpus import Corpus
from bench.records import SAMPLE_RATE
from bench.runner.models import Model
from bench.runtime.clock import Clock
from bench.systems.base import System
from bench.systems.source import find_model

BATCH_CLIPS = 8


def main(settings: list[str]) -> None:
    """Print the CPU time of the bare engine and of a call, for the demo's shortest clip and for a batch."""
    selection = Corpus(DatasetConfig("bundled:demo", "clean", "test")).select(bool, None, 0)
    waves = [clip.audio for clip in selection.clips()]
    short = min(waves, key=len)
    config = read_settings(settings)[0].run
    model = Model.of(config, find_model(config.model))
    system = model.load()
    with load(*settings) as loaded:
        for clips, pairs in (([short], 60), (waves[:BATCH_CLIPS], 10)):
            if system.drafter:
                system.drafter.prepare(clips, model.config)
            system.prepare(clips, model.config)
            engine = partial(_on_the_engine, system, clips, model.config)
            call = partial(loaded.transcribe, [(wave, SAMPLE_RATE) for wave in clips])
            engine_s, call_s = _side_by_side(engine, call, pairs)
            added = statistics.median(np.divide(call_s, engine_s)) - 1
            print(
                f"{len(clips)} clips, {sum(map(len, clips)) / SAMPLE_RATE:.1f} s: "
                f"engine {1000 * statistics.median(engine_s):.1f} ms, "
                f"call {1000 * statistics.median(call_s):.1f} ms, median of {pairs} pairs {added:+.1%}"
            )


def _on_the_engine(system: System, waves: list[np.ndarray], config: RunConfig) -> None:
    """All that a run has on its clock."""
    list(system.transcribe(waves, config, Clock(system.device)))


def _side_by_side(first: Callable, second: Callable, pairs: int) -> tuple[list[float], list[float]]:
    """Each one's CPU times after a first call. They take turns, so that a drift in the machine's speed cancels."""
    times_s: dict[Callable, list[float]] = {first: [], second: []}
    for _ in range(pairs + 1):
        for work in (first, second):
            began = time.process_time()
            work()
            times_s[work].append(time.process_time() - began)
    return times_s[first][1:], times_s[second][1:]


if __name__ == "__main__":
    main(sys.argv[1:] or ["model=granite-mini"])
