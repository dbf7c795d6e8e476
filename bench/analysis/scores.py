"""Scoring manifests on disk, ours or any leaderboard runner's."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench.analysis.grouping import grouped
from bench.analysis.manifests import Manifest
from bench.analysis.results import Result, label_models, mark_superseded
from bench.errors import UserError
from bench.records import Row, Run
from bench.scoring.manifest_scores import Timing, WorstRow, manifest_notes, row_timing, rows_interval, worst_rows
from bench.scoring.suites import find_member
from bench.scoring.wer import Counts, Scorer
from bench.store.manifests import NotAManifest, find_manifests, parse_manifest_name
from bench.store.runs import RECORD
from bench.text import natural_order, some_of
from normalizer.text import AUGUST, MARCH


@dataclass(frozen=True)
class ScoreOptions:
    """Those of `draftbench score`."""

    scoring: str | None = None
    language: str | None = None
    normalized: bool = False
    model: str | None = None
    plain: bool = False
    cer: bool = False
    worst: int = 0


@dataclass(eq=False)
class ManifestScore:
    """The figures of one manifest, with what a reader must know to trust them."""

    manifest: Manifest
    model: str
    scorer: Scorer
    rows: int
    counts: Counts
    interval: tuple[float, float]
    timing: Timing | None
    notes: list[str]
    plain_wer: float | None = None
    cer: float | None = None
    worst: list[WorstRow] = field(default_factory=list)

    @classmethod
    def stored(cls, result: Result) -> "ManifestScore":
        """As the run recorded it, without reading its rows."""
        run = result.run
        return cls(
            manifest=Manifest.of(result),
            model=result.model,
            scorer=result.scorer,
            rows=run.rows,
            counts=Counts(run.insertions, run.deletions, run.substitutions, run.words),
            interval=(run.wer_interval[0], run.wer_interval[1]),
            timing=Timing(run.audio_s, run.time_s),
            notes=run.notes,
        )

    @property
    def whole(self) -> bool:
        """False for a subset, and for a copy of a published set that has other rows or words than that set."""
        run = self.manifest.result.run if self.manifest.result else None
        if run and run.subset:
            return False
        member = find_member(self.manifest.dataset)
        if member is None:
            return True
        if run:
            return member.is_whole(run.rows, run.words, run.dropped_rows)
        return member.is_whole(self.rows, self.counts.words)


@dataclass
class Scores:
    """What came of scoring some paths."""

    scores: list[ManifestScore] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # why other manifests have no score
    skipped: list[Path] = field(default_factory=list)  # files in folders that are no manifests


def score_paths(paths: Sequence[Path], options: ScoreOptions) -> Scores:
    """Score every manifest at or below these paths. A bad file loses only itself."""
    Scorer(options.scoring or AUGUST, options.language, normalized=True)  # refuses bad options
    found = Scores()
    for path in _manifest_paths(paths):
        try:
            manifest = Manifest.at(path)
            if _is_of_model(manifest, options.model):
                found.scores.append(_score(manifest, options))
        except UserError as error:
            if isinstance(error, NotAManifest) and path not in paths and not parse_manifest_name(path):
                found.skipped.append(path)
            else:
                found.problems.append(str(error))
    results = [score.manifest.result for score in found.scores if score.manifest.result]
    label_models(results)
    for score in found.scores:
        score.model = options.model or score.manifest.model or score.model
    for together in grouped(results, lambda result: result.folder.resolve().parent).values():
        mark_superseded(together)
    return found


def rescored_rows(run: Run, rows: list[Row], scorer: Scorer) -> list[Row]:
    """The rows that a new run under this scorer would have, as far as this run decoded them."""
    if scorer.version == run.signature.scoring:
        return rows
    return [row for row in rows if scorer.keeps(row.text)]


def _manifest_paths(paths: Sequence[Path]) -> list[Path]:
    files: dict[Path, Path] = {}  # a file that is reached twice is scored once
    for given in paths:
        root = given.parent if given.name == RECORD and given.is_file() else given
        found = find_manifests(root) if root.is_dir() else [root]
        for path in sorted(found, key=lambda path: list(map(natural_order, path.parts))):
            files.setdefault(path.resolve(), path)
    return list(files.values())


def _is_of_model(manifest: Manifest, model: str | None) -> bool:
    if model is None or manifest.model is None:
        return True
    return model.replace("/", "-") == manifest.model.replace("/", "-")


def _score(manifest: Manifest, options: ScoreOptions) -> ManifestScore:
    rows = manifest.read()
    scorer = manifest.scorer(rows, options.scoring, options.language, options.normalized)
    seed = 0
    if manifest.result:
        run = manifest.result.run
        timing: Timing | None = Timing(run.audio_s, run.time_s)
        notes = _run_notes(run, rows, scorer)
        rows = rescored_rows(run, rows, scorer)
        seed = run.config.get("seed", seed)
    else:
        timing, notes = row_timing(rows)
    if not scorer.normalized and manifest.looks_normalized(rows):
        notes.append(f"the texts look normalized already, under {MARCH}, and are normalized a second time")
    try:
        counts = scorer.count_rows(rows)
    except UserError as error:
        raise UserError(f"{manifest.path}: {error}") from error
    score = ManifestScore(
        manifest=manifest,
        model=options.model or manifest.model or "unknown",
        scorer=scorer,
        rows=len(rows),
        counts=sum(counts, Counts()),
        interval=rows_interval(rows, counts, seed),
        timing=timing,
        notes=notes + manifest_notes(rows, counts, scorer),
    )
    if options.plain:
        score.plain_wer = sum(scorer.count_rows(rows, scorer.count_plain), Counts()).wer
    if options.cer:
        score.cer = sum(scorer.count_rows(rows, scorer.count_characters), Counts()).wer
    if options.worst > 0:
        score.worst = worst_rows(rows, counts, scorer, options.worst)
    return score


def _run_notes(run: Run, rows: list[Row], scorer: Scorer) -> list[str]:
    notes = []
    if run.subset:
        notes.append("a subset of the data set, so it is left out of suites")
    if scorer.version == run.signature.scoring:
        return notes
    if run.dropped_rows:
        notes.append(
            f"{run.dropped_rows:,} rows that {run.signature.scoring} drops were never decoded; "
            f"a new run under {scorer.version} may keep some of them"
        )
    if dropped := [row.audio_filepath for row in rows if not scorer.keeps(row.text)]:
        notes.append(f"rows that {scorer.version} drops are left out: {some_of(dropped)}")
    return notes
