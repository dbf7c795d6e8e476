"""Scoring manifests on disk, ours or any leaderboard runner's."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bench.errors import UserError
from bench.records import Row, Run
from bench.scoring import manifest_scores
from bench.scoring.manifest_scores import ManifestScore
from bench.scoring.wer import Counts, Scorer, default_version, shared_scorer
from bench.store.manifests import NotAManifest, find_manifests, manifest_stem, parse_manifest_name, read_manifest
from bench.store.runs import RECORD, read_run
from bench.text import some_of
from normalizer import VERSIONS


@dataclass(frozen=True)
class Options:
    """Those of `draftbench score`."""

    scoring: str | None
    language: str | None
    normalized: bool
    model: str | None
    plain: bool
    cer: bool
    worst: int


class Identity(NamedTuple):
    model: str | None
    dataset: str
    scoring: str
    language: str


def identify(manifest: Path, run: Run | None) -> Identity:
    """What the run recorded, or else what the file's name implies."""
    if run:
        return Identity(run.signature.model, run.signature.dataset, run.signature.scoring, run.signature.language)
    model, dataset = parse_manifest_name(manifest) or (None, manifest_stem(manifest))
    return Identity(model, dataset, default_version(dataset), manifest_scores.label_language(dataset))


def score_paths(paths: Sequence[Path], options: Options) -> tuple[list[ManifestScore], list[str], list[Path]]:
    """The scores, why other manifests have none, and the files in folders that are no manifests."""
    Scorer(options.scoring or VERSIONS[0], options.language or "en", normalized=True)  # refuses bad options
    files: dict[Path, tuple[Path, bool]] = {}  # a file that is reached twice is scored once
    for given in paths:
        root = given.parent if given.name == RECORD and given.is_file() else given
        for path in find_manifests(root) if root.is_dir() else [root]:
            files.setdefault(path.resolve(), (path, path == given))
    scores, problems, skipped = [], [], []
    for path, asked_for in files.values():
        try:
            if score := _score(path, options):
                scores.append(score)
        except UserError as error:
            if isinstance(error, NotAManifest) and not asked_for and not parse_manifest_name(path):
                skipped.append(path)
            else:
                problems.append(str(error))
    return scores, problems, skipped


def _score(path: Path, options: Options) -> ManifestScore | None:
    run = _stored_run(path)
    model, dataset, version, language = identify(path, run)
    model = model or options.model or "unknown"
    if options.model and options.model.replace("/", "-") != model.replace("/", "-"):
        return None
    scorer = shared_scorer(options.scoring or version, options.language or language, options.normalized)

    rows = read_manifest(path)
    timing, notes = manifest_scores.row_timing(rows)
    if run:
        timing = (run.audio_s, run.time_s)
        rows, notes = _run_rows(run, rows, scorer)
    try:
        counts = scorer.count_rows(rows)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    measures = {"plain_wer": options.plain and scorer.count_plain, "cer": options.cer and scorer.count_characters}
    return ManifestScore(
        model=options.model or model,
        dataset=dataset,
        path=str(path),
        scorer=scorer,
        setup=_setup(run) if run else str(path.parent.resolve()),
        origin=run.name if run else str(path.parent),
        subset=bool(run and run.subset),
        rows=len(rows),
        counts=sum(counts, Counts()),
        interval=manifest_scores.rows_interval(rows, counts, run.config.get("seed", 0) if run else 0),
        timing=timing,
        notes=notes + manifest_scores.manifest_notes(rows, counts, scorer, dataset),
        others={name: sum(scorer.count_rows(rows, how), Counts()).wer for name, how in measures.items() if how},
        worst=manifest_scores.worst_rows(rows, counts, scorer, options.worst) if options.worst > 0 else [],
    )


def _stored_run(manifest: Path) -> Run | None:
    if not (manifest.parent / RECORD).is_file():
        return None
    run = read_run(manifest.parent)
    return run if manifest_stem(Path(run.manifest)) == manifest_stem(manifest) else None


def _run_rows(run: Run, rows: list[Row], scorer: Scorer) -> tuple[list[Row], list[str]]:
    """The rows that a new run under this scorer would have, as far as they were decoded; and notes."""
    notes = ["a subset of the data set, so it is left out of suites"] if run.subset else []
    if len(rows) != run.rows:
        notes.append(f"the manifest has {len(rows):,} rows, but its run wrote {run.rows:,}")
    if scorer.version == run.signature.scoring:
        return rows, notes
    if run.dropped_rows:
        notes.append(
            f"{run.dropped_rows:,} rows that {run.signature.scoring} drops were never decoded; "
            f"a new run under {scorer.version} may keep some of them"
        )
    if dropped := [row.audio_filepath for row in rows if not scorer.keeps(row.text)]:
        notes.append(f"rows that {scorer.version} drops are left out: {some_of(dropped)}")
    return [row for row in rows if scorer.keeps(row.text)], notes


def _setup(run: Run) -> str:
    """All that must be equal for runs on different sets to be averaged."""
    settings = {key: run.config.get(key) for key in ("model", "decoding", "task", "engine", "batch_size")}
    signature = run.signature
    return json.dumps(
        [settings, signature.model_revision, signature.hardware, signature.dtype, signature.code], sort_keys=True
    )
