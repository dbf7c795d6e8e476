"""From a job's stored parts to its manifest and run record."""

from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from bench.data.corpus import Selection
from bench.errors import UserError
from bench.records import ROUTES, Row, Run, Signature, Word
from bench.runner.identity import command_for, git_commit, stored_config
from bench.runner.jobs import Job
from bench.scoring.manifest_scores import rows_interval
from bench.scoring.ratio import Ratio
from bench.scoring.sessions import row_notes
from bench.scoring.speakers import cpwer, wder, word_shift_ms
from bench.scoring.wer import Counts
from bench.store.manifests import manifest_name, write_manifest
from bench.store.parts import Part, added_seconds, clear_progress
from bench.store.runs import FORMAT, write_run

BUSY = 0.1  # the share of the timed part spent waiting for a core, above which a run says so
TASK_METRICS = {"speakers": {"wder": wder, "cpwer": cpwer}, "timestamps": {"aas_ms": word_shift_ms}}


def finish_run(folder: Path, job: Job, signature: Signature, selection: Selection, parts: list[Part]) -> Run:
    repeat_s = [sum(sum(part.repeats[at].values()) for part in parts) for at in range(job.config.repeats)]
    median = sorted(range(len(repeat_s)), key=repeat_s.__getitem__)[len(repeat_s) // 2]
    rows, words = _rows_in_order(parts, median)
    failed = [row for row in rows if row.failure]
    if len(failed) == len(rows):
        clear_progress(folder)
        raise UserError(f"no clip could be read; the first, {failed[0].audio_filepath}: {failed[0].failure}")
    counts = job.scorer.count_rows(rows)
    for row, count in zip(rows, counts, strict=True):
        row.errors, row.ref_words = count.errors, count.words
    total, audio_s = sum(counts, Counts()), sum(row.duration or 0 for row in rows)
    routes = Counter(row.route for row in rows)
    run = Run(
        format=FORMAT,
        name=folder.name,
        created=now(),
        command=command_for(job),
        commit=git_commit(),
        config=stored_config(job.config),
        signature=signature,
        manifest=manifest_name(signature.model, signature.dataset),
        rows=len(rows),
        subset=selection.subset,
        wer=total.wer,
        wer_interval=list(rows_interval(rows, counts, job.config.seed)),
        errors=total.errors,
        words=total.words,
        insertions=total.insertions,
        deletions=total.deletions,
        substitutions=total.substitutions,
        rtfx=round(audio_s / repeat_s[median], 4),
        audio_s=audio_s,
        time_s=repeat_s[median],
        repeat_time_s=repeat_s,
        routes={route: routes[route] for route in ROUTES if routes[route]},
        stage_s=added_seconds(part.repeats[median] for part in parts),
        untimed_s=added_seconds(part.untimed_s for part in parts),
        peak_memory_bytes=max(part.peak_memory_bytes for part in parts),
        batch_size=max(part.batch_size for part in parts),
        llm_passes=sum(part.llm_passes for part in parts),
        dropped_rows=selection.dropped,
        failed_rows=len(failed),
        truncated_rows=sum(bool(row.truncated) for row in rows),
        contended=_contended(parts),
        notes=[*job.model.source.notes, *row_notes(rows), *_notes(job, parts, failed)],
    )
    by_worker = added_seconds({str(part.worker): sum(part.repeats[median].values())} for part in parts)
    if len(by_worker) > 1:
        run.workers, run.total_rtfx = len(by_worker), round(audio_s / max(by_worker.values()), 4)
        run.notes.append(f"RTFx is per device; the {run.workers} workers together made {run.total_rtfx:.0f}.")
    for name, metric in TASK_METRICS.get(job.config.task.name, {}).items():
        ratios = [
            metric(said.words or (), heard or (), job.scorer)
            for said, heard in zip(selection.utterances, words, strict=True)
        ]
        for row, ratio in zip(rows, ratios, strict=True):
            setattr(row, name, ratio.value)
        setattr(run, name, sum(ratios, Ratio()).value)
    write_manifest(folder / run.manifest, rows)
    write_run(folder, run)
    clear_progress(folder)
    return run


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _rows_in_order(parts: list[Part], repeat: int) -> tuple[list[Row], list[list[Word] | None]]:
    """Clips are decoded together, so each gets an equal share of its window's time, as on the leaderboard."""
    found: dict[int, tuple[Row, list[Word] | None]] = {}
    for part in parts:
        decoded = [row for row in part.rows if not row.failure]
        for row in decoded:
            row.time = sum(part.repeats[repeat].values()) / len(decoded)
        found |= dict(zip(part.indices, zip(part.rows, part.words, strict=True), strict=True))
    ordered = [found[index] for index in range(len(found))]
    return [row for row, _ in ordered], [words for _, words in ordered]


def _contended(parts: list[Part]) -> bool:
    timed_s = sum(sum(repeat.values()) for part in parts for repeat in part.repeats)
    return sum(part.waited_s for part in parts) > BUSY * timed_s


def _notes(job: Job, parts: list[Part], failed: list[Row]) -> list[str]:
    notes = []
    if failed:
        first = f"{failed[0].audio_filepath}: {failed[0].failure}"
        notes.append(f"{len(failed)} unreadable or empty clips count as deletions; the first is {first}")
    if _contended(parts):
        notes.append("Other work kept this run waiting for the CPU, so its RTFx is too low: rerun=true measures again.")
    if shrunk := [part.batch_size for part in parts if part.shrunk]:
        notes.append(f"Memory ran out, and the batch was cut to {min(shrunk)}.")
    if cut := sum(part.cut_rows for part in parts):
        speakers = "; speakers are not linked across cuts" * (job.config.task.name == "speakers")
        notes.append(f"{cut} recordings over {job.config.model.max_clip_s:g} s were cut at pauses{speakers}.")
    return notes
