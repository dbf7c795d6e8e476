"""`tune.trace`: tuning from a trace file that other code or other libraries made."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from bench.analysis.settings import VERSIONS, default_values, hashable_values
from bench.errors import UserError
from bench.runner.identity import signature_of, stored_config
from bench.runner.jobs import Job
from bench.runner.sweep import Sweep
from bench.store.traces import read_trace
from bench.tuning.tracing import Traced, tracing_job

# All but the versions of the code. The model and the drafter are known by their weights, whatever they are called.
SIGNED = (
    *("model_revision", "drafter_revision", "rows_digest", "data_revision"),
    *("scoring", "language", "unit", "rules", "hardware", "dtype"),
)
SETTINGS = (
    *("model.max_clip_s", "model.system_prompt", "model.options.", "task.", "batch_size"),
    *("decoding.num_beams", "decoding.max_new_tokens", "decoding.repetition_penalty"),
)


def stored_trace(job: Job, sweep: Sweep, path: Path) -> Traced:
    """The trace in this file, if it is of the job's models, rows and settings."""
    try:
        trace = read_trace(path)
    except OSError as error:
        raise UserError(f"tune.trace={path} cannot be read: {error.strerror}") from error
    if not (trace.config and trace.signature):
        raise UserError(f"tune.trace={path} is of format 1, which does not say what it is a trace of: trace again")
    tracing = tracing_job(job)
    selection = sweep.rows(tracing).selection
    signature = asdict(signature_of(tracing, selection.utterances))
    wanted = _identity(stored_config(tracing.config), signature)
    found = _identity(trace.config, trace.signature)
    if key := next((key for key in wanted | found if wanted.get(key) != found.get(key)), None):
        raise UserError(f"tune.trace={path} has {key} {found.get(key)}, where this tuning has {wanted.get(key)}")
    other_versions = any(trace.signature.get(key) != signature[key] for key in VERSIONS)
    return Traced(job=job, path=path, trace=trace, audio_keys=selection.audio_keys(), other_versions=other_versions)


def _identity(config: dict[str, Any], signature: dict[str, Any]) -> dict[str, Any]:
    values = default_values() | hashable_values(config)  # a key that is newer than the trace has its default
    settings = {key: value for key, value in values.items() if key.startswith(SETTINGS) or key == "decoding.draft"}
    return settings | {key: signature.get(key) for key in SIGNED}
