"""Making a trace: one pass that drafts, verifies and searches every clip, and accepts none."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.config.run import RunConfig
from bench.data.clips import Clip
from bench.data.entries import Utterance
from bench.errors import UserError
from bench.records import SAMPLE_RATE
from bench.runner.decode import manifest_row
from bench.runner.identity import run_name, signature_of
from bench.runner.jobs import Job
from bench.runner.pieces import Piece
from bench.runner.progress import progress_bar, waiting_lock
from bench.runner.sweep import Sweep
from bench.runner.timing import Advance, Timer
from bench.store.parts import PARTS, added_seconds
from bench.store.traces import Trace, TracedClip, read_trace, write_trace
from bench.tuning.outcomes import GATE_SHUT, Outcomes

LONE_REPEATS, LONE_S = 3, 2


def _tracing(config: RunConfig) -> RunConfig:
    return config.with_decoding(
        ctc_threshold=GATE_SHUT, confidence_threshold=math.inf, fallback="restart", verify_end=True
    )


def trace_path(job: Job) -> Path:
    # The data's revision and the sampling keys fix the rows, so finding a trace reads none of them.
    config = replace(_tracing(job.config), repeats=1, seed=job.config.seed if job.config.max_eval_samples else 0)
    return config.results_path / "traces" / f"{run_name(config, signature_of(job, []))}.json"


def trace_of(job: Job, sweep: Sweep) -> Trace:
    path = trace_path(job)
    if job.config.rerun or not path.exists():
        parts = path.parent / PARTS / path.stem
        with waiting_lock(parts.with_name(f"{parts.name}.lock")):
            if job.config.rerun or not path.exists():  # another process may have made it meanwhile
                return _make(job, sweep, path, parts)
    return read_trace(path)


def _make(job: Job, sweep: Sweep, path: Path, parts: Path) -> Trace:
    _trace_the_rest(job, sweep, parts)
    trace = _joined([read_trace(part) for part in sorted(parts.glob("*.json"))])
    if trace.clips:
        _score(trace, job)
        write_trace(path, trace)
    shutil.rmtree(parts)
    if not trace.clips:
        raise UserError(f"no clip of {job.corpus.label} could be read: {trace.rows[0].failure}")
    return trace


def _trace_the_rest(job: Job, sweep: Sweep, parts: Path) -> None:
    """Store a trace for each window of the rows that the folder lacks."""
    rows, system = sweep.rows(job), sweep.system(job)
    utterances, timer = rows.selection.utterances, Timer(system, _tracing(job.config))
    done = sum(len(read_trace(part).rows) for part in parts.glob("*.json"))
    with progress_bar(f"tracing {job.corpus.label}", [one.duration_s for one in utterances[done:]]) as advance:
        for window in rows.windows(range(done, len(utterances)), system.window_s(job.config), job.config):
            write_trace(parts / f"{window[0].index:09}.json", _window_trace(timer, window, utterances, advance))
    system.release()


def _window_trace(timer: Timer, window: list[Clip], utterances: list[Utterance], advance: Advance) -> Trace:
    timed = timer.decode([clip.audio for clip in window], advance)
    trace, drafted = Trace([], [], timed.stage_s, timed.batch_size, 0.0, 0.0), []
    for clip, pieces in zip(window, timed.pieces, strict=True):
        trace.rows.append(manifest_row(utterances[clip.index], clip, pieces))
        trace.clips += [_traced(clip.index, window[0].index, piece) for piece in pieces]
        drafted += [clip.audio[piece.start : piece.stop] for piece in pieces if piece.transcript.probabilities]
    if drafted and window[0].index == 0:
        _time_alone(trace, timer, min(drafted, key=len)[: LONE_S * SAMPLE_RATE])
    return trace


def _joined(parts: list[Trace]) -> Trace:
    return Trace(
        [row for part in parts for row in part.rows],
        [clip for part in parts for clip in part.clips],
        added_seconds(part.stage_s for part in parts),
        max(part.batch_size for part in parts),
        parts[0].lone_verify_s,
        parts[0].lone_step_s,
    )


def _traced(row: int, window: int, piece: Piece) -> TracedClip:
    found, lows = piece.transcript, list[tuple[int, float]]()
    for place, probability in enumerate(found.probabilities or []):
        if not lows or probability < lows[-1][1]:
            lows.append((place, probability))
    tokens = len(found.probabilities) - 1 if found.probabilities else 0
    clip = TracedClip(row, piece.start, piece.stop, window, found.ctc_text or "", found.entropy or 0.0, tokens, lows)
    clip.searches[0] = found.text, 0, found.llm_passes - 1
    return clip


def _time_alone(trace: Trace, timer: Timer, wave: np.ndarray) -> None:
    repeats = [timer.decode([wave]) for _ in range(LONE_REPEATS)]
    steps = repeats[0].pieces[0][0].transcript.llm_passes - 1
    trace.lone_verify_s = min(timed.stage_s.get("verify", 0.0) for timed in repeats)
    trace.lone_step_s = min(timed.stage_s["search"] for timed in repeats) / steps


def _score(trace: Trace, job: Job) -> None:
    for row, counts in zip(trace.rows, job.scorer.count_rows(trace.rows), strict=True):
        row.errors, row.ref_words = counts.errors, counts.words
    for clip in trace.clips:
        row, (text, _, steps) = trace.rows[clip.row], clip.searches[0]
        clip.searches[0] = text, row.errors or 0, steps
        clip.draft_errors = _errors(job, trace, clip, clip.draft)


def _errors(job: Job, trace: Trace, clip: TracedClip, text: str) -> int:
    """Of a clip that is a whole row; a piece or a chunk is scored with the rest of its recording."""
    row = trace.rows[clip.row]
    if row.parent_id is not None or (clip.stop - clip.start) / SAMPLE_RATE != row.duration:
        return 0
    return row.errors or 0 if text == row.pred_text else job.scorer.count(row.text, text).errors


def add_continuations(job: Job, sweep: Sweep, trace: Trace, least_entropy: float, confidences: Sequence[float]) -> None:
    """For `fallback=resume`: search on from each verified prefix that the grid needs and the trace lacks."""
    outcomes, wanted = Outcomes(trace, job.config.decoding, job.scorer), dict[tuple[int, int], float]()
    unsure = ~outcomes.gated(least_entropy)
    for confidence in confidences:
        counts = outcomes.kept(confidence)
        for at in np.flatnonzero(unsure & (counts > 0)).tolist():
            if counts[at] not in trace.clips[at].searches:
                wanted.setdefault((at, int(counts[at])), confidence)
    if not wanted:
        return
    system, indices = sweep.system(job), sorted({trace.clips[at].row for at, _ in wanted})
    with progress_bar(f"continuing {job.corpus.label}", [None] * len(wanted)) as advance:
        for window in sweep.rows(job).windows(indices, system.window_s(job.config), job.config):
            audio = {clip.index: clip.audio for clip in window}
            here = [
                (trace.clips[at], kept, value) for (at, kept), value in wanted.items() if trace.clips[at].row in audio
            ]
            for confidence in sorted({value for _, _, value in here}):
                asked = [(clip, kept) for clip, kept, value in here if value == confidence]
                timer = Timer(
                    system, job.config.with_decoding(ctc_threshold=GATE_SHUT, confidence_threshold=confidence)
                )
                timed = timer.decode([audio[clip.row][clip.start : clip.stop] for clip, _ in asked], advance)
                for (clip, kept), (piece,) in zip(asked, timed.pieces, strict=True):
                    text = piece.transcript.text
                    clip.searches[kept] = text, _errors(job, trace, clip, text), piece.transcript.llm_passes - 1
    system.release()
    write_trace(trace_path(job), trace)
