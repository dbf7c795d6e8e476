"""Manifests from outside, the leaderboard's or another tool's, as results that can stand beside our runs."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from bench.analysis.grouping import grouped
from bench.analysis.manifests import AskedScoring, Manifest, bare_manifests
from bench.analysis.rescoring import obstacle
from bench.analysis.results import OUTSIDE, Result, Results, dataset_title, name_words, tell_datasets_apart
from bench.analysis.rows import data_rows
from bench.analysis.settings import BATCH, HARDWARE, METHOD, MODEL, RULES, SCORING, TASK, UNIT, Data, Setting
from bench.config.choices import Task
from bench.digest import digest
from bench.errors import UserError
from bench.records import Row, Run, Signature, column_names
from bench.scoring.manifest_scores import Timing, manifest_notes, row_timing, rows_interval
from bench.scoring.suites import find_member
from bench.scoring.wer import Counts, Scorer
from bench.store.manifests import NotAManifest, manifest_stem, parse_manifest_name
from bench.store.runs import FORMAT
from bench.text import distinct_tails

FOLDER = "manifests"  # in a results folder; every report takes what it holds
UNKNOWN_HARDWARE = "unknown hardware"


def outside_paths(results_dir: Path, given: Sequence[Path] = ()) -> list[Path]:
    """The manifests given, those under `manifests/`, and any named as the leaderboard's in the folder or `runs/`."""
    found = []
    for path in given:
        if not path.exists():
            raise UserError(f"{path} does not exist")
        below = bare_manifests(path) if path.is_dir() else [path]
        if not below:
            raise UserError(f"{path} has no manifest from outside: no .jsonl file that is not a run's own")
        found += below
    found += bare_manifests(results_dir / FOLDER)
    nearby = [*sorted(results_dir.glob("MODEL_*.jsonl*")), *bare_manifests(results_dir / "runs")]
    found += filter(parse_manifest_name, nearby)
    return list({path.resolve(): path for path in found}.values())


def add_outside(results: Results, paths: Sequence[Path], named: Sequence[Path] = ()) -> None:
    """Score each manifest, and add it to `results`. A bad one is listed in `problems`, or raises if it was `named`."""
    for path in paths:
        try:
            results.runs += list(_results_of(Manifest(path), results.current))
        except UserError as error:
            if path in named:
                raise
            if parse_manifest_name(path) or not isinstance(error, NotAManifest):
                results.problems.append(str(error))
    _tell_models_apart([result for result in results.runs if result.outside])
    tell_datasets_apart(results.runs)


def _results_of(manifest: Manifest, others: Sequence[Result]) -> Iterator[Result]:
    """One on the rows of each run that it covers, under that run's scoring; or else one by itself."""
    rows = manifest.read()
    covered = [] if manifest.looks_normalized(rows) else list(_covered(manifest, rows, others))
    if len({host.data.label for host, _ in covered}) > 1:
        covered = [(host, shared) for host, shared in covered if host.data.label == manifest.dataset]
    for host, shared in covered:
        yield _beside(manifest, host, shared, rows)
    if not covered:
        yield _alone(manifest, rows, has_peers=any(_may_be_same_set(manifest, other) for other in others))


def _covered(manifest: Manifest, rows: list[Row], others: Sequence[Result]) -> Iterator[tuple[Result, list[Row]]]:
    """Each run whose rows are all among these, with those rows in its order."""
    hosts = {other.scored_rows: other for other in others if _may_be_same_set(manifest, other)}
    for host in hosts.values():
        if host.run.rows > len(rows) or host.scorer.normalized or obstacle(host.scorer):
            continue
        try:
            ours = data_rows(host)
        except UserError:  # the report names that run when it reads it for itself
            continue
        if matches := _matched(ours, rows, host.scorer):
            yield host, [_answered(own, theirs) for own, theirs in zip(ours, matches, strict=True)]


def _may_be_same_set(manifest: Manifest, other: Result) -> bool:
    """Sets with other audio can share their references, as a clean and a noisy copy do, so a name must fit too."""
    if not parse_manifest_name(manifest.path):
        return True
    members = [find_member(label) for label in (manifest.dataset, other.data.label)]
    if all(members):
        return members[0] is members[1]
    theirs, ours = map(name_words, (manifest.dataset, other.data.label))
    return ours <= theirs or theirs <= ours


def _matched(ours: Sequence[Row], theirs: Sequence[Row], scorer: Scorer) -> list[Row] | None:
    """For each of our rows, theirs with the same reference. Ids, or else durations or the order, settle repeats."""

    def reference(row: Row) -> Hashable:
        return tuple(scorer.split(row.text)), row.chunk_index

    offered = grouped(theirs, reference)
    matches: dict[int, Row] = {}
    for key, positions in grouped(range(len(ours)), lambda at: reference(ours[at])).items():
        candidates = offered.get(key, [])
        by_id = {_bare_id(row): row for row in candidates}
        own_ids = {_bare_id(ours[at]): at for at in positions}
        if len(own_ids) == len(positions) and len(by_id) == len(candidates) and own_ids.keys() <= by_id.keys():
            matches |= {at: by_id[name] for name, at in own_ids.items()}
            continue
        if len(candidates) != len(positions):
            return None
        if all(row.duration for row in candidates):
            candidates = sorted(candidates, key=lambda row: row.duration or 0)
            positions = sorted(positions, key=lambda at: ours[at].duration or 0)
        matches |= zip(positions, candidates, strict=True)
    return [matches[at] for at in range(len(ours))]


def _bare_id(row: Row) -> str:
    """Without the folder and the suffix, which differ between copies of a data set."""
    return Path(row.audio_filepath).stem


def _answered(row: Row, answer: Row) -> Row:
    """What `row` says of the data, with the text and time of `answer`."""
    return Row(
        audio_filepath=row.audio_filepath,
        duration=row.duration or answer.duration,
        time=answer.time,
        text=row.text,
        pred_text=answer.pred_text,
        parent_id=row.parent_id,
        chunk_index=row.chunk_index,
        speaker=row.speaker,
        columns=row.columns,
    )


def _beside(manifest: Manifest, host: Result, rows: list[Row], all_rows: list[Row]) -> Result:
    """Of a part of the manifest there is no RTFx, since a row's time is a share of its batch's."""
    whole = len(rows) == len(all_rows)
    source = {key: host.run.config["dataset"].get(key) for key in ("path", "name", "split", "speaker_column")}
    part = "" if whole else f" on the {len(rows):,} of its {len(all_rows):,} rows that the other runs have"
    result = _result(manifest, rows, host.scorer, host.data, row_timing(all_rows)[0] if whole else None, part)
    result.run.config |= {"dataset": source, "max_eval_samples": host.run.config.get("max_eval_samples")}
    result.run.subset = host.run.subset
    result.run.dropped_rows = host.run.dropped_rows
    result.run.rules = host.run.rules
    result.dataset = dataset_title(result.run)
    return result


def _alone(manifest: Manifest, rows: list[Row], has_peers: bool) -> Result:
    scorer = manifest.scorer(rows, AskedScoring())
    rows_digest = digest([(row.audio_filepath, row.text) for row in rows])
    data = Data(label=manifest.dataset, rows_digest=rows_digest, revision=OUTSIDE, language=scorer.language)
    result = _result(manifest, [_answered(row, row) for row in rows], scorer, data, row_timing(rows)[0])
    if has_peers and scorer.normalized:
        result.run.notes.append(f"It stands alone, as its texts were normalized under {scorer.version} for storing.")
    elif has_peers:
        result.run.notes.append(
            "It stands alone, as no one data set of the other runs has all its references here. "
            "Naming the file MODEL_NAME_DATASET_LABEL.jsonl chooses among sets that share theirs."
        )
    return result


def _result(
    manifest: Manifest, rows: list[Row], scorer: Scorer, data: Data, timing: Timing | None, part: str = ""
) -> Result:
    path = manifest.path.resolve()
    try:
        counts = scorer.count_rows(rows)
    except UserError as error:
        raise UserError(f"{manifest.path}: {error}") from error
    total = sum(counts, Counts())
    if not total.words:
        raise UserError(f"{manifest.path}: the references have no words")
    model = manifest.model or manifest_stem(manifest.path)
    signature = _signature(model, data, scorer)
    created = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    clock = "; its RTFx is by its own clock, on unknown hardware" if timing else ""
    audio_s, time_s = timing or (sum(row.duration or 0 for row in rows), math.nan)
    run = Run(
        format=FORMAT,
        name=f"{OUTSIDE}-{digest((str(path), data, scorer.version, scorer.unit, signature.rules))}",
        created=created.isoformat(),
        command="",
        commit=None,
        config={"dataset": {"path": data.label}},
        signature=signature,
        manifest=str(path),
        rows=len(rows),
        subset=False,
        wer=total.wer,
        wer_interval=list(rows_interval(rows, counts)),
        errors=total.errors,
        words=total.words,
        insertions=total.insertions,
        deletions=total.deletions,
        substitutions=total.substitutions,
        rtfx=round(audio_s / time_s, 4),
        audio_s=audio_s,
        time_s=time_s,
        repeat_time_s=[time_s] if timing else [],
        routes={},
        stage_s={},
        untimed_s={},
        peak_memory_bytes=0,
        batch_size=0,
        notes=[f"From the outside manifest {manifest.path.name}, scored here{part}{clock}."],
        unit=signature.unit,
        metric=scorer.metric,
        columns=column_names(rows),
    )
    run.notes += [note[0].upper() + note[1:] for note in manifest_notes(rows, counts, scorer)]
    result = Result(
        run=run,
        folder=path.parent / run.name,
        setting=_setting(signature),
        data=data,
        created=created,
        asked=created,
        dataset=dataset_title(run),
        scored=[replace(row, errors=one.errors, ref_words=one.words) for row, one in zip(rows, counts, strict=True)],
    )
    result.scorer = scorer  # a signature does not say whether the texts were normalized already
    return result


def _signature(model: str, data: Data, scorer: Scorer) -> Signature:
    return Signature(
        model=model,
        model_revision="",
        dataset=data.label,
        rows_digest=data.rows_digest,
        data_revision=data.revision,
        scoring=scorer.version,
        language=data.language,
        hardware=UNKNOWN_HARDWARE,
        dtype=None,
        code="",
        libraries={},
        unit=scorer.unit.value,
        rules=scorer.rules.signature if scorer.rules else None,
    )


def _setting(signature: Signature) -> Setting:
    """Only what is known: `Setting.of` would give it our defaults."""
    scoring = {SCORING: signature.scoring, UNIT: signature.unit, RULES: signature.rules}
    system = {MODEL: signature.model, METHOD: OUTSIDE, HARDWARE: signature.hardware, BATCH: "", TASK: Task.asr.value}
    return Setting(system | scoring)


def _tell_models_apart(outside: Sequence[Result]) -> None:
    """Files of one name, on the same rows, are labelled by their folders."""
    for namesakes in grouped(outside, lambda result: (result.model, result.scored_rows)).values():
        folders = distinct_tails(str(result.manifest_path) for result in namesakes)
        for result in namesakes if len(namesakes) > 1 else ():
            tail = Path(folders[str(result.manifest_path)])
            place = tail.parent if tail.parent.name else tail
            result.setting = result.setting.with_value(MODEL, f"{result.model} in {place.as_posix()}")
