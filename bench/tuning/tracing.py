"""Making a trace: one pass that drafts, verifies and searches every clip, and accepts none.

The pass is stored like any other decode, so a trace is derived from it again when references or scoring change.
"""

import math
import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from bench.config.choices import Fallback
from bench.config.rules import with_default_rules
from bench.config.run import ScenarioConfig
from bench.errors import UserError
from bench.records import SAMPLE_RATE, Transcript
from bench.runner.identity import run_name, signature_of, stored_config
from bench.runner.jobs import Job
from bench.runner.plausibility import check_decoded
from bench.runner.progress import progress_bar, say, waiting_lock
from bench.runner.record import count_errors, is_contended, manifest_row
from bench.runner.reuse import Decoded
from bench.runner.sweep import LOCKS, Sweep
from bench.runner.timing import Timer
from bench.runner.windows import in_windows
from bench.store.decodes import DECODES, PARTS, added_seconds, read_checked, write_checked
from bench.store.traces import Trace, TracedClip, read_trace, write_trace
from bench.tuning.outcomes import GATE_SHUT, REJECT_ALL, Outcomes

LONE_REPEATS = 3
LONE_S = 2
# In the folder of the trace's measurement:
LONE_TIMES = "lone.json"
CONTINUATIONS = "continuations"


@dataclass
class Traced:
    """A data set's trace, with its file and the key of each row's audio."""

    job: Job
    path: Path
    trace: Trace
    audio_keys: list[str]
    other_versions: bool = False  # other code or libraries made it


def tracing_job(job: Job) -> Job:
    """The pass that serves the job whatever its rules, thresholds and scenario, so none is in a trace's name."""
    config = with_default_rules(job.config).with_decoding(
        ctc_threshold=GATE_SHUT, confidence_threshold=math.inf, fallback=Fallback.restart, verify_end=True
    )
    # Without a sample, the seed only splits the rows afterwards.
    seed = config.seed if config.max_eval_samples else 0
    return job.with_config(replace(config, repeats=1, seed=seed, scenario=ScenarioConfig()))


def trace_of(job: Job, sweep: Sweep) -> Traced:
    """The job's trace. Only rows that were never traced are decoded."""
    tracing = tracing_job(job)
    config = tracing.config
    rows = sweep.rows(tracing)
    name = run_name(tracing, rows, signature_of(tracing, rows.selection.utterances))
    path = config.results_path / "traces" / f"{name}.json"
    trace = _stored(path, config.rerun)
    if trace is None:
        with waiting_lock(path.parent / LOCKS / name):
            trace = _stored(path, config.rerun) or _make(tracing, sweep, path)  # another process may have made it
    failed = sum(bool(row.failure) for row in trace.rows)
    say(f"{job.corpus.label}: {rows.selection.account.with_failed(failed)}")
    return Traced(job=job, path=path, trace=trace, audio_keys=rows.selection.audio_keys())


def _stored(path: Path, rerun: bool) -> Trace | None:
    try:
        return None if rerun else read_trace(path)
    except (FileNotFoundError, UserError):  # a damaged trace is derived again
        return None


def _make(job: Job, sweep: Sweep, path: Path) -> Trace:
    decoded = sweep.decode(job, path.parent / path.stem / PARTS, f"tracing {job.corpus.label}")
    assert decoded is not None, "a tuning has one worker"
    utterances = sweep.rows(job).selection.utterances
    rows = list(map(manifest_row, utterances, decoded.clips))
    check_decoded(utterances, decoded.clips, rows, allowed=job.config.allow_implausible)
    # The cost model needs consecutive windows, and only their sizes matter to it.
    windows = [number for number, window in enumerate(decoded.windows) for _ in window.clips]
    clips = [
        _traced(transcript, row=row, start=start, stop=stop, window=windows[row])
        for row, clip in enumerate(decoded.clips)
        for start, stop, transcript in clip.pieces
    ]
    durations_s = np.array([clip.stop - clip.start for clip in clips]) / SAMPLE_RATE
    for clip, encoded_s in zip(clips, job.model.family.encoded_s(job.model.source, durations_s).tolist(), strict=True):
        clip.encoded_s = encoded_s
    lone_s = _lone_times(job, sweep, decoded, clips)
    trace = Trace(
        rows=rows,
        clips=clips,
        stage_s=added_seconds(window.repeats[0] for window in decoded.windows),
        batch_size=max(window.batch_size for window in decoded.windows),
        lone_verify_s=lone_s["verify"],
        lone_step_s=lone_s["step"],
        decode=decoded.measurement.name,
        contended=is_contended(decoded.windows),
        config=stored_config(job.config.with_decoding(confidence_threshold=REJECT_ALL)),  # JSON has no infinity
        signature=asdict(signature_of(job, utterances)),
    )
    _score(trace, job)
    write_trace(path, trace)
    return trace


def _traced(transcript: Transcript, row: int, start: int, stop: int, window: int) -> TracedClip:
    return TracedClip(
        row=row,
        start=start,
        stop=stop,
        window=window,
        draft=transcript.ctc_text or "",
        entropy=transcript.entropy or 0.0,
        tokens=transcript.tokens,
        searches={0: (transcript.text, 0, _steps(transcript))},
        frames=transcript.frames,
    )


def _steps(transcript: Transcript) -> int:
    """Of the search: all decoder passes but the verifier's."""
    return transcript.llm_passes - 1


def _lone_times(job: Job, sweep: Sweep, decoded: Decoded, clips: Sequence[TracedClip]) -> dict[str, float]:
    """The seconds of the verifier and of a search step for one short clip alone, which are nearly all overhead."""
    path = decoded.measurement.folder / LONE_TIMES
    if stored := read_checked(path):
        return stored
    shortest = min((clip for clip in clips if clip.tokens), key=lambda clip: clip.stop - clip.start, default=None)
    if shortest is None:
        return {"verify": 0.0, "step": 0.0}
    (read,) = sweep.rows(job).clips([shortest.row])
    wave = read.audio[shortest.start : shortest.stop][: LONE_S * SAMPLE_RATE]
    system = sweep.system(job)
    timer = Timer(system, job.config)
    repeats = [timer.decode([wave]) for _ in range(LONE_REPEATS)]
    system.release()
    steps = max(1, _steps(repeats[0].pieces[0][0].transcript))
    times_s = {
        "verify": min(timed.stage_s.get("verify", 0.0) for timed in repeats),
        "step": min(timed.stage_s.get("search", 0.0) for timed in repeats) / steps,
    }
    write_checked(path, times_s)
    return times_s


def _score(trace: Trace, job: Job) -> None:
    count_errors(job, trace.rows)
    for clip in trace.clips:
        text, _, steps = clip.searches[0]
        clip.searches[0] = text, trace.rows[clip.row].errors or 0, steps
        clip.draft_errors = _errors(job, trace, clip, clip.draft)


def _errors(job: Job, trace: Trace, clip: TracedClip, text: str) -> int:
    """Of a clip that is a whole row; a piece or a chunk is scored with the rest of its recording."""
    row = trace.rows[clip.row]
    if row.parent_id is not None or (clip.stop - clip.start) / SAMPLE_RATE != row.duration:
        return 0
    if text == row.pred_text:
        return row.errors or 0
    return job.scorer.count(row.text, text).errors


@dataclass
class _Continuation:
    """A search from the first `kept` tokens of a clip's draft, which this threshold brings about."""

    name: str
    clip: TracedClip
    kept: int
    confidence_threshold: float


def add_continuations(traced: Traced, sweep: Sweep, strictest_gate: float, confidences: Sequence[float]) -> None:
    """For `fallback=resume`: search on from each verified prefix that the grid needs and the trace lacks."""
    job = traced.job
    trace = traced.trace
    wanted = _wanted_continuations(traced, strictest_gate, confidences)
    if not wanted:
        return
    folder = job.config.results_path / DECODES / str(trace.decode) / CONTINUATIONS
    found = {name: search for path in folder.glob("*.json") for name, search in (read_checked(path) or {}).items()}
    if missing := [one for one in wanted if one.name not in found]:
        found |= _continue(job, sweep, missing, folder)
    for one in wanted:
        text, steps = found[one.name]
        one.clip.searches[one.kept] = text, _errors(job, trace, one.clip, text), steps
    write_trace(traced.path, trace)


def _wanted_continuations(traced: Traced, strictest_gate: float, confidences: Sequence[float]) -> list[_Continuation]:
    outcomes = Outcomes(traced.trace, traced.job.config.decoding, traced.job.scorer)
    unsure = ~outcomes.gated(strictest_gate)
    wanted: dict[tuple[int, int], _Continuation] = {}
    for confidence in confidences:
        counts = outcomes.kept(confidence)
        for at in np.flatnonzero(unsure & (counts > 0)).tolist():
            clip = traced.trace.clips[at]
            kept = int(counts[at])
            if kept not in clip.searches and (at, kept) not in wanted:
                name = f"{traced.audio_keys[clip.row]} {clip.start} {kept}"
                wanted[at, kept] = _Continuation(name=name, clip=clip, kept=kept, confidence_threshold=confidence)
    return list(wanted.values())


def _continue(job: Job, sweep: Sweep, wanted: list[_Continuation], folder: Path) -> dict[str, tuple[str, int]]:
    """Each search's text and steps by name. They are stored as they come, so an interruption loses few."""
    of_row = defaultdict(list)
    for one in wanted:
        of_row[one.clip.row].append(one)
    system = sweep.system(job)
    clips = sweep.rows(job).clips(sorted(of_row))
    found: dict[str, tuple[str, int]] = {}
    with progress_bar(f"continuing {job.corpus.label}", [None] * len(wanted)) as advance:
        for window in in_windows(clips, system.window_s(job.config), job.config):
            by_threshold: dict[float, dict[str, np.ndarray]] = defaultdict(dict)
            for read in window:
                if read.failure:
                    raise UserError(f"a clip that was traced can no longer be read: {read.failure}")
                for one in of_row[read.index]:
                    by_threshold[one.confidence_threshold][one.name] = read.audio[one.clip.start : one.clip.stop]
            for threshold, waves in by_threshold.items():
                config = job.config.with_decoding(ctc_threshold=GATE_SHUT, confidence_threshold=threshold)
                timed = Timer(system, config).decode(list(waves.values()), advance)
                searches = {
                    name: (piece.transcript.text, _steps(piece.transcript))
                    for name, (piece,) in zip(waves, timed.pieces, strict=True)
                }
                write_checked(folder / f"{uuid.uuid4().hex}.json", searches)
                found |= searches
    system.release()
    return found
