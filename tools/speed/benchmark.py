"""Timing one model's rows on both sides. Each side's model is loaded once, and is freed before the next comes."""

from dataclasses import dataclass, field, replace

import torch

from bench.runner.pieces import joined
from bench.runner.timing import Timed, Timer
from bench.runtime.memory import reset_peak
from tools.speed.inputs import Inputs
from tools.speed.options import Options
from tools.speed.peers.registry import PEERS
from tools.speed.peers.timing import PeerTimer, Trial
from tools.speed.random_weights.holding import hold, token_count
from tools.speed.rows import PeerName, Row, Shape
from tools.speed.subject import Subject, Weights
from tools.speed.workloads import Workload


@dataclass
class Ours:
    """One of our runs."""

    dtype: str
    timed: Timed

    @property
    def time_s(self) -> float:
        """On the clock of every run."""
        return sum(self.timed.stage_s.values())

    @property
    def texts(self) -> list[str]:
        """Each clip's."""
        return [joined(pieces).text.strip() for pieces in self.timed.pieces]


@dataclass
class Outcome:
    """All that was measured for a row."""

    row: Row
    subject: Subject
    workload: Workload
    ours: list[Ours] = field(default_factory=list)  # one for each dtype
    trials: list[Trial] = field(default_factory=list)
    exact: Ours | None = None  # for a twin, its miniature in float32


def measure(subject: Subject, rows: list[Row], inputs: Inputs, options: Options) -> list[Outcome]:
    """The outcome of each row."""
    outcomes = [Outcome(row, subject, inputs.for_row(row, subject.weights)) for row in rows]
    for dtype in dict.fromkeys(dtype for row in rows for dtype in row.dtypes):
        wanted = [outcome for outcome in outcomes if dtype in outcome.row.dtypes]
        for outcome, ours in zip(wanted, _time_ours(subject, dtype, wanted), strict=True):
            outcome.ours.append(ours)
    if subject.weights == Weights.twin:
        for outcome, exact in zip(outcomes, _time_ours(subject.miniature(), "float32", outcomes), strict=True):
            outcome.exact = exact
    for name in dict.fromkeys(name for row in rows for name in row.peers):
        _time_peer(subject, name, [outcome for outcome in outcomes if name in outcome.row.peers], options)
    return outcomes


def _time_ours(subject: Subject, dtype: str, outcomes: list[Outcome]) -> list[Ours]:
    reset_peak(torch.device(subject.device))  # which frees the last model
    models = [subject.model(outcome.row, outcome.row.settings, dtype) for outcome in outcomes]
    system = models[0].load()
    if subject.tokens_per_s:
        hold(system, subject.tokens_per_s)
    runs = []
    for model, outcome in zip(models, outcomes, strict=True):
        config = replace(model.config, batch_size=1) if outcome.row.shape == Shape.alone else model.config
        reset_peak(system.device)
        timed = Timer(system, config).decode(outcome.workload.waves)
        system.release()
        if subject.tokens_per_s:
            _require_held(timed, subject.tokens_per_s)
        runs.append(Ours(config.dtype, timed))
    return runs


def _require_held(timed: Timed, tokens_per_s: float) -> None:
    for piece in (piece for pieces in timed.pieces for piece in pieces):
        passes = piece.transcript.llm_passes
        tokens = token_count(piece.stop - piece.start, tokens_per_s)
        if not tokens <= passes <= tokens + 1:  # the prefill may be a pass of its own
            raise RuntimeError(f"an answer of the packed engine took {passes} passes, and is held to {tokens} tokens")


def _time_peer(subject: Subject, name: PeerName, outcomes: list[Outcome], options: Options) -> None:
    reset_peak(torch.device(subject.device))
    models = [subject.model(outcome.row, outcome.row.peer_settings) for outcome in outcomes]
    peer = PEERS[name](subject, models[0], options)
    timer = PeerTimer(name, peer, subject.device)
    for model, outcome in zip(models, outcomes, strict=True):
        sizes = [1] if outcome.row.shape == Shape.alone else options.batches or peer.batch_sizes[subject.device]
        timer.try_settings(outcome.workload, model.config, sizes, outcome.trials)
