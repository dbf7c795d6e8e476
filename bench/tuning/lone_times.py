"""What each clip of a trace would take alone, on each route. A few clips are timed, and the rest follow by length."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls

from bench.config.checks import MOST_GATE_SCORE
from bench.config.choices import Sample, Scenario
from bench.config.run import ScenarioConfig
from bench.errors import UserError
from bench.records import SAMPLE_RATE, Route
from bench.runner.identity import decode_name
from bench.runner.jobs import Job
from bench.runner.record import is_contended
from bench.runner.reuse import Decoded
from bench.runner.sweep import Sweep
from bench.store.decodes import PARTS, DecodedClip
from bench.tuning.confirming import ar_job
from bench.tuning.outcomes import ACCEPT_ALL, GATE_SHUT
from bench.tuning.tracing import Traced

MOST_ROWS = 24
MOST_AUDIO_S = 300.0  # unless two rows are longer

Features = Callable[[np.ndarray], np.ndarray]  # from lengths in samples to [clips, features]


@dataclass
class LoneTimes:
    """Seconds from arrival, for each clip of a trace."""

    gate_s: np.ndarray  # until the gate has decided
    verify_s: np.ndarray  # until the verifier has
    ar_s: np.ndarray  # until plain AR starts its search
    step_s: float  # of a search
    contended: bool


def lone_times(traced: Traced, sweep: Sweep) -> LoneTimes:
    """The timed clips are stored like any other decode, so other tunings of this system find them."""
    model = traced.job.model

    def features(samples: np.ndarray) -> np.ndarray:
        durations_s = samples / SAMPLE_RATE
        return np.column_stack([np.ones(len(samples)), durations_s, model.family.encoded_s(model.source, durations_s)])

    job = _on_a_few_rows(traced)
    gating = job.config.with_decoding(ctc_threshold=MOST_GATE_SCORE, confidence_threshold=ACCEPT_ALL)
    gated = _timed(job.with_config(gating), sweep, "the gate")
    verified = _timed(job.with_config(gating.with_decoding(ctc_threshold=GATE_SHUT)), sweep, "the verifier")
    searched = _timed(ar_job(job), sweep, "AR")
    search_s = sum(window.repeats[0].get("search", 0.0) for window in searched.windows)
    step_s = search_s / max(1, sum(map(_steps, searched.clips)))

    of_trace = features(np.array([clip.stop - clip.start for clip in traced.trace.clips]))
    gate_s = of_trace @ _fitted(gated, Route.gate, features, step_s)
    verify_s = of_trace @ _fitted(verified, Route.verify, features, step_s)
    return LoneTimes(
        gate_s=gate_s,
        verify_s=np.maximum(verify_s, gate_s),
        ar_s=of_trace @ _fitted(searched, Route.ar, features, step_s),
        step_s=step_s,
        contended=any(is_contended(decoded.windows) for decoded in (gated, verified, searched)),
    )


def _on_a_few_rows(traced: Traced) -> Job:
    rows = traced.trace.rows
    mean_s = sum(row.duration or 0 for row in rows) / len(rows)
    config = replace(
        traced.job.config,
        scenario=ScenarioConfig(name=Scenario.single),
        max_eval_samples=min(MOST_ROWS, len(rows), max(2, int(MOST_AUDIO_S / mean_s))),
        sample=Sample.random,
        repeats=1,
        allow_implausible=True,  # nothing is scored
    )
    return traced.job.with_config(config)


def _timed(job: Job, sweep: Sweep, what: str) -> Decoded:
    progress = job.config.results_path / "traces" / f"alone-{decode_name(job, sweep.rows(job))}" / PARTS
    decoded = sweep.decode(job, progress, f"timing {what} on {job.corpus.label}")
    assert decoded is not None, "a tuning has one worker"
    return decoded


def _steps(clip: DecodedClip) -> int:
    return sum(max(0, transcript.llm_passes - 1) for _, _, transcript in clip.pieces)


def _fitted(decoded: Decoded, route: Route, features: Features, step_s: float) -> np.ndarray:
    """The seconds for each feature, before any search. Clips that left the route count only if all did."""
    timed = [(clip, clip.latency_s[0]) for clip in decoded.clips if clip.latency_s and clip.pieces]
    if not timed:
        raise UserError("none of the clips that were drawn for timing can be read: try another seed")
    timed = [one for one in timed if all(transcript.route == route for _, _, transcript in one[0].pieces)] or timed
    sums = [features(np.array([stop - start for start, stop, _ in clip.pieces])).sum(axis=0) for clip, _ in timed]
    return nnls(np.array(sums), np.array([latency_s - step_s * _steps(clip) for clip, latency_s in timed]))[0]
