"""The benchmark's output: a Markdown table, with a line for each row."""

import math
from collections.abc import Sequence

from bench.runner.pieces import joined
from bench.scoring.wer import Counts, shared_scorer
from normalizer.text import NOVEMBER
from tools.speed.benchmark import Outcome
from tools.speed.peers.timing import Trial, fastest
from tools.speed.rows import Group, Shape
from tools.speed.subject import Weights

COLUMNS = (
    "Row", "Weights", "dtype", "RTFx", "Peer", "Peer's RTFx", "Ratio", "Required", "WER", "Peer's WER", "Same",
    "Clips", "Audio (s)", "At limit", "Peak GB", "Seconds by stage", "Also timed",
)  # fmt: skip
LEGEND = f"""\
WERs are under scoring={NOVEMBER}. Same is the share of our transcripts that equal the peer's, letter for letter.
A peer's setting is given up (<) once it cannot be the fastest. On a CPU, Peak GB is the whole process's size."""
WEIGHTS_NOTES = {
    Weights.miniature: "The miniature knows only synthetic voices: its figures say nothing of real Granite.",
    Weights.twin: "The twin is not real Granite: it has that model's shapes and the miniature's decisions.",
    Weights.random: "Random weights have the real shapes, and both sides are held to a realistic number of tokens.",
}


def header() -> str:
    """The table's first two lines."""
    return _joined(COLUMNS) + "\n" + "|---" * len(COLUMNS) + "|"


def line(outcome: Outcome) -> str:
    """A row's line."""
    filled = cells(outcome)
    return _joined([filled.get(column, "") for column in COLUMNS])


def _joined(texts: Sequence[str]) -> str:
    return "| " + " | ".join(texts) + " |"


def cells(outcome: Outcome) -> dict[str, str]:
    """By column; those that do not apply are left out."""
    row, subject = outcome.row, outcome.subject
    ours, theirs = min(outcome.ours, key=lambda run: run.time_s), fastest(outcome.trials)
    others = [f"{run.dtype}: {_summary(outcome, run.time_s, run.texts)}" for run in outcome.ours if run is not ours] + [
        f"{trial.setting}: {_tried(outcome, trial)}" for trial in outcome.trials if trial is not theirs
    ]
    if outcome.exact:
        wer, same = _wer(outcome, outcome.exact.texts), _same(ours.texts, outcome.exact.texts)
        others.append(f"the miniature in float32: {f'WER {wer}, ' if wer else ''}{same} the same")
    filled = {
        "Row": f"{row.model}, {row.title}" + ("" if row.shape == Shape.standard else f": {row.shape}"),
        "Weights": f"random, {subject.tokens_per_s:g} tokens/s" if subject.tokens_per_s else _weights(outcome),
        "dtype": ours.dtype,
        "RTFx": _rtfx(outcome, ours.time_s),
        "WER": _wer(outcome, ours.texts),
        "Clips": f"{len(outcome.workload.waves):,}",
        "Audio (s)": f"{outcome.workload.audio_s:,.0f}",
        "Peak GB": f"{ours.timed.peak_memory_bytes / 1e9:.1f}",
        "Seconds by stage": ", ".join(f"{stage} {s:.2f}" for stage, s in ours.timed.stage_s.items() if s >= 0.005),
        "Also timed": "; ".join(others),
    }
    if subject.weights != Weights.random:
        filled["At limit"] = str(sum(joined(pieces).truncated for pieces in ours.timed.pieces))
    if row.required_rtfx:
        reached = outcome.workload.audio_s / ours.time_s
        filled["Required"] = f"{row.required_rtfx:,.0f} RTFx on an H200{_verdict(reached, row.required_rtfx)}"
    if theirs and theirs.texts:
        ratio = theirs.time_s / ours.time_s
        filled["Peer"] = str(theirs.setting)
        filled["Peer's RTFx"] = _rtfx(outcome, theirs.time_s)
        filled["Ratio"] = f"{ratio:.2f}x"
        filled["Peer's WER"] = _wer(outcome, theirs.texts)
        if subject.weights != Weights.random:
            filled["Same"] = _same(ours.texts, theirs.texts)
        if row.required:
            filled["Required"] = f"{row.required:.2f}x{_verdict(ratio, row.required)}"
    return filled


def _weights(outcome: Outcome) -> str:
    subject = outcome.subject
    return subject.source.name if subject.weights == Weights.real else subject.weights


def _verdict(reached: float, required: float) -> str:
    return " MISSED" if reached < required else ""


def _rtfx(outcome: Outcome, time_s: float) -> str:
    rtfx = outcome.workload.audio_s / time_s
    return f"{rtfx:,.0f}" if rtfx >= 100 else f"{rtfx:.1f}"


def _tried(outcome: Outcome, trial: Trial) -> str:
    if trial.texts is not None:
        return _summary(outcome, trial.time_s, trial.texts)
    return "out of memory" if math.isinf(trial.time_s) else f"< {_rtfx(outcome, trial.time_s)}"


def _summary(outcome: Outcome, time_s: float, texts: list[str]) -> str:
    wer = _wer(outcome, texts)
    return _rtfx(outcome, time_s) + (f" (WER {wer})" if wer else "")


def _wer(outcome: Outcome, texts: list[str]) -> str:
    """Nothing where it would mean nothing: without references, with random weights, or among a task's tags."""
    references = outcome.workload.texts
    has_tags = outcome.row.group == Group.tasks and outcome.row.settings != "task=asr"
    if None in references or outcome.subject.weights == Weights.random or has_tags:
        return ""
    return f"{sum(map(shared_scorer(NOVEMBER).count, map(str, references), texts), Counts()).wer:.2f}"


def _same(texts: list[str], others: list[str]) -> str:
    return f"{sum(text == other for text, other in zip(texts, others, strict=True)) / len(texts):.1%}"
