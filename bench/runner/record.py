"""From stored transcripts and the data set's references to a manifest and a run record."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from bench.config.choices import Scenario, Task
from bench.data.corpus import Selection
from bench.data.entries import Utterance
from bench.digest import digest
from bench.records import ROUTES, SAMPLE_RATE, Row, Run, Signature, Word, column_names
from bench.runner.identity import command_line, git_commit, pinned_settings, stored_config
from bench.runner.jobs import Job
from bench.runner.pieces import Piece, joined, tagged_words
from bench.runner.plausibility import check_decoded
from bench.runner.reuse import Decoded
from bench.scoring.keywords import keyword_counts
from bench.scoring.latency import route_latencies, row_latency, row_load
from bench.scoring.manifest_scores import rows_interval
from bench.scoring.ratio import Ratio
from bench.scoring.sessions import row_notes, scored_pairs
from bench.scoring.speakers import cpwer, wder, word_shift_ms
from bench.scoring.wer import Counts
from bench.store.decodes import DecodedClip, Window, added_seconds
from bench.store.files import now
from bench.store.manifests import manifest_name, write_manifest
from bench.store.runs import FORMAT, write_run
from bench.text import counted, without_secrets

BUSY = 0.1  # the share of the timed part spent waiting for a core, above which a run is contended
SERVED_NOTE = (
    "{} is by the client's clock, from waveforms to text: it includes the upload, the network, "
    "the server's queue and any waits for retries."
)
OVERLOADED_NOTE = (
    "Overloaded: requests came faster than they were answered, so the queue kept growing, "
    "and a longer run would have higher latencies still."
)
TASK_METRICS = {Task.speakers: {"wder": wder, "cpwer": cpwer}, Task.timestamps: {"aas_ms": word_shift_ms}}


def finish_run(folder: Path, job: Job, signature: Signature, selection: Selection, decoded: Decoded) -> Run:
    """Score the decoded rows, and store the manifest and then the record."""
    config = job.config
    windows = decoded.windows
    repeat_s = [sum(sum(window.repeats[at].values()) for window in windows) for at in range(config.repeats)]
    median = sorted(range(config.repeats), key=repeat_s.__getitem__)[config.repeats // 2]
    words = [tagged_words(pieces_of(clip), config.task.name) for clip in decoded.clips]
    rows = list(map(manifest_row, selection.utterances, decoded.clips, words))
    implausible = check_decoded(selection.utterances, decoded.clips, rows, allowed=config.allow_implausible)
    rows = _with_latencies(rows, decoded, median)
    _share_times(rows, decoded, median, by_latency=config.scenario.name == Scenario.single)
    counts = count_errors(job, rows)
    total = sum(counts, Counts())
    audio_s = sum(row.duration or 0 for row in rows)
    failed = [row for row in rows if row.failure]
    run = Run(
        format=FORMAT,
        name=folder.name,
        created=now(),
        command=command_line(pinned_settings(job)),
        commit=git_commit(),
        config=stored_config(config) | dict.fromkeys(job.model.ignored_keys),
        signature=signature,
        manifest=manifest_name(signature.model, signature.dataset),
        rows=len(rows),
        subset=selection.subset,
        wer=total.wer,
        wer_interval=list(rows_interval(rows, counts, config.seed)),
        errors=total.errors,
        words=total.words,
        insertions=total.insertions,
        deletions=total.deletions,
        substitutions=total.substitutions,
        rtfx=round(audio_s / repeat_s[median], 4),
        audio_s=audio_s,
        time_s=repeat_s[median],
        repeat_time_s=repeat_s,
        routes=_route_counts(rows),
        stage_s=added_seconds(window.repeats[median] for window in windows),
        untimed_s=added_seconds(window.untimed_s for window in windows),
        peak_memory_bytes=0 if config.model.url else max(window.peak_memory_bytes for window in windows),
        batch_size=max(window.batch_size for window in windows),
        llm_passes=sum(transcript.llm_passes for clip in decoded.clips for _, _, transcript in clip.pieces),
        dropped_rows=selection.dropped,
        failed_rows=len(failed),
        unanswered_rows=sum(clip.unanswered for clip in decoded.clips),
        truncated_rows=sum(bool(row.truncated) for row in rows),
        contended=is_contended(windows),
        account=asdict(selection.account.with_failed(len(failed))),
        decode=decoded.measurement.name,
        decoded=decoded.measurement.created,
        time_estimated=bool(decoded.left_out or decoded.untimed),
        parameters=max(window.parameters for window in windows) or None,
        model_path=str(job.model.path) if job.model.path else None,
        notes=[*model_notes(job), *implausible, *row_notes(rows), *_notes(job, decoded, rows)],
        unit=signature.unit,
        metric=job.scorer.metric,
        rules=_stored_rules(job),
        columns=column_names(rows),
        audio_digest=digest(selection.audio_keys()),
    )
    _add_keywords(run, job, rows)
    _add_latency(run, rows, decoded)
    _add_workers(run, windows, median)
    _add_task_metrics(run, job, rows, selection.utterances, words)
    write_manifest(folder / run.manifest, rows)
    write_run(folder, run)
    return run


def pieces_of(clip: DecodedClip) -> list[Piece]:
    """A stored clip's pieces; none if it could not be read."""
    return [Piece(start=start, stop=stop, transcript=transcript) for start, stop, transcript in clip.pieces]


def manifest_row(utterance: Utterance, clip: DecodedClip, words: list[Word] | None = None) -> Row:
    """A row without its time and counts. `words` are those of an answer with speaker or time tags."""
    row = Row(
        audio_filepath=utterance.id,
        duration=clip.samples / SAMPLE_RATE,
        time=0.0,
        text=utterance.text,
        pred_text="",
        parent_id=utterance.parent_id,
        chunk_index=utterance.chunk_index,
        chunk_count=utterance.chunk_count,
        speaker=utterance.speaker,
        columns=utterance.columns,
        failure=clip.failure and without_secrets(clip.failure),
    )
    if not clip.pieces:
        return row
    found = joined(pieces_of(clip))
    for key in ("route", "ctc_text", "entropy", "confidence", "weakest_token", "language"):
        setattr(row, key, getattr(found, key))
    row.truncated = found.truncated or None
    if words is None:
        row.pred_text = found.text
    else:
        row.pred_text = " ".join(word.word for word in words)
        row.tagged_text = found.text
    return row


def count_errors(job: Job, rows: Sequence[Row]) -> list[Counts]:
    """Score the rows, and write each one's counts into it."""
    counts = job.scorer.count_rows(rows)
    for row, count in zip(rows, counts, strict=True):
        row.errors = count.errors
        row.ref_words = count.words
    return counts


def model_notes(job: Job) -> list[str]:
    """What a reader must know of the job's model and its drafter."""
    models = filter(None, (job.model, job.model.drafter))
    return list(dict.fromkeys(note for model in models for note in model.source.notes))


def is_contended(windows: Sequence[Window]) -> bool:
    """Whether other work kept these windows waiting for the CPU long enough to spoil their times."""
    timed_s = sum(sum(repeat.values()) for window in windows for repeat in window.repeats)
    return sum(window.waited_s for window in windows) > BUSY * timed_s


def _with_latencies(rows: Sequence[Row], decoded: Decoded, repeat: int) -> list[Row]:
    return [
        replace(row, arrival_s=clip.arrival_s, latency_s=clip.latency_s[repeat]) if clip.latency_s else row
        for row, clip in zip(rows, decoded.clips, strict=True)
    ]


def _share_times(rows: Sequence[Row], decoded: Decoded, repeat: int, by_latency: bool) -> None:
    """Clips that are decoded together get equal shares of their window's time, as on the leaderboard."""
    row_of = {clip.key: row for clip, row in zip(decoded.clips, rows, strict=True)}
    for window in decoded.windows:
        timed = [clip for clip in window.clips if not clip.failure] or window.clips  # failing takes time too
        time_s = sum(window.repeats[repeat].values())
        shares = [clip.latency_s[repeat] if by_latency and clip.latency_s else 1.0 for clip in timed]
        total = sum(shares)
        for clip, share in zip(timed, shares, strict=True):
            row_of[clip.key].time = time_s * share / total


def _add_latency(run: Run, rows: Sequence[Row], decoded: Decoded) -> None:
    if load := row_load(rows):
        run.answered_rate = round(load.answered_rate, 4)
        run.busy_share = round(min(1.0, run.time_s / load.span_s), 4)
        run.overloaded = load.overloaded
    run.latency = row_latency(rows, run.overloaded)
    if run.latency is None:
        return
    run.latency_s = run.latency.percentiles_s
    run.route_latency = route_latencies(rows, run.overloaded)
    repeats = (row_latency(_with_latencies(rows, decoded, repeat)) for repeat in range(len(run.repeat_time_s)))
    run.repeat_latency_s = [latency.percentiles_s for latency in repeats if latency]
    if run.overloaded:
        run.notes.append(OVERLOADED_NOTE)
    if run.unanswered_rows:
        run.notes.append("A request that failed counts as slower than all that were answered.")


def _route_counts(rows: Sequence[Row]) -> dict[str, int]:
    """The built-in routes from the cheapest on, then a family's own."""
    counts = Counter(str(row.route) for row in rows if row.route is not None)
    return {route: counts[route] for route in (*ROUTES, *sorted(counts)) if counts[route]}


def _stored_rules(job: Job) -> dict[str, object] | None:
    """The replacements are kept whole, so that the run can be scored again without their file."""
    rules = job.scorer.rules
    if rules is None:
        return None
    return {"normalizer": rules.normalizer, "code": rules.code, "replacements": rules.replacements}


def _add_keywords(run: Run, job: Job, rows: Sequence[Row]) -> None:
    if keywords := job.config.task.keywords:
        pairs = ((reference, hypothesis) for _, reference, hypothesis in scored_pairs(rows))
        counts = keyword_counts(pairs, keywords, job.scorer)
        run.keyword_recall = counts.recall
        run.keyword_precision = counts.precision
        run.keyword_counts = asdict(counts)


def _add_workers(run: Run, windows: Sequence[Window], repeat: int) -> None:
    by_worker = added_seconds({str(window.worker): sum(window.repeats[repeat].values())} for window in windows)
    run.workers = len(by_worker)
    if run.workers > 1 and run.offline:
        run.total_rtfx = round(run.audio_s / max(by_worker.values()), 4)
        run.notes.append(f"RTFx is per device; the {run.workers} workers together made {run.total_rtfx:.0f}.")


def _add_task_metrics(
    run: Run, job: Job, rows: Sequence[Row], utterances: Sequence[Utterance], words: Sequence[list[Word] | None]
) -> None:
    for name, metric in TASK_METRICS.get(job.config.task.name, {}).items():
        ratios = [
            metric(utterance.words or (), hypothesis or (), job.scorer)
            for utterance, hypothesis in zip(utterances, words, strict=True)
        ]
        for row, ratio in zip(rows, ratios, strict=True):
            setattr(row, name, ratio.value)
        setattr(run, name, sum(ratios, Ratio()).value)


def _notes(job: Job, decoded: Decoded, rows: Sequence[Row]) -> list[str]:
    offline = job.config.offline
    notes = list(dict.fromkeys(note for window in decoded.windows for note in window.notes))
    if job.config.model.url:
        notes.append(SERVED_NOTE.format("RTFx" if offline else "Latency"))
    for unanswered, kind in ((False, "unreadable or empty"), (True, "unanswered")):
        pairs = zip(rows, decoded.clips, strict=True)
        if failed := [row for row, clip in pairs if clip.failure and clip.unanswered == unanswered]:
            first = f"{failed[0].audio_filepath}: {failed[0].failure}"
            notes.append(f"{len(failed)} {kind} clips count as deletions; the first is {first}")
    if is_contended(decoded.windows):
        effect = "RTFx is too low" if offline else "latency is too high"
        notes.append(f"Other work kept this run waiting for the CPU, so its {effect}: rerun=true measures again.")
    if offline and (decoded.left_out or decoded.untimed):
        notes.append(
            f"RTFx is an estimate: it was measured with {counted(decoded.left_out, 'row')} that this run lacks, and "
            f"without {decoded.untimed:,} that it has. rerun=true measures exactly these rows."
        )
    if shrunk := [window.batch_size for window in decoded.windows if window.shrunk]:
        notes.append(f"Memory ran out, and the batch was cut to {min(shrunk)}.")
    if cut := sum(len(clip.pieces) > 1 for clip in decoded.clips):
        longest_s = job.config.model.max_clip_s
        over = f" over {longest_s:g} s" if longest_s else ""
        speakers = "; speakers are not linked across cuts" if job.config.task.name == Task.speakers else ""
        notes.append(f"{cut} recordings{over} were cut at pauses{speakers}.")
    return notes
