"""Scoring manifests on disk, ours or any leaderboard runner's."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bench.analysis.grouping import grouped
from bench.analysis.manifests import AskedScoring, Manifest
from bench.analysis.rescoring import is_scored_by, obstacle, rules_name
from bench.analysis.results import Result, label_models, mark_superseded
from bench.errors import UserError
from bench.records import Row
from bench.scoring.manifest_scores import (
    NO_THROUGHPUT_NOTE,
    Timing,
    WorstRow,
    manifest_notes,
    row_timing,
    rows_interval,
    worst_rows,
)
from bench.scoring.suites import find_member
from bench.scoring.user_rules import UserRules
from bench.scoring.wer import Counts, Scorer
from bench.store.manifests import NotAManifest, find_manifests, parse_manifest_name
from bench.store.runs import RECORD
from bench.text import natural_order, some_of
from normalizer.text import MARCH

_SUBSET_NOTE = "a subset of the data set, so it is left out of suites"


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
    unit: str | None = None
    normalizer: str | None = None
    replacements: str | None = None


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
            timing=Timing(run.audio_s, run.time_s) if run.offline else None,
            notes=run.notes,
        )

    @property
    def standard(self) -> bool:
        """False under a unit or rules of the user's choice, whose figures are not a leaderboard's."""
        return self.scorer.unit == self.scorer.default_unit and self.scorer.rules is None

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
    asked = AskedScoring(
        version=options.scoring,
        language=options.language,
        unit=options.unit,
        rules=UserRules.load(normalizer=options.normalizer, replacements=options.replacements),
        normalized=options.normalized,
    )
    found = Scores()
    for path in _manifest_paths(paths):
        try:
            manifest = Manifest.at(path)
            if _is_of_model(manifest, options.model):
                found.scores.append(_score(manifest, asked, options))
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


def _score(manifest: Manifest, asked: AskedScoring, options: ScoreOptions) -> ManifestScore:
    rows = manifest.read()
    scorer = manifest.scorer(rows, asked)
    if problem := obstacle(scorer):
        return _as_recorded(manifest, scorer, options, problem)
    seed = 0
    if manifest.result:
        run = manifest.result.run
        timing = Timing(run.audio_s, run.time_s) if run.offline else None
        notes = [_SUBSET_NOTE] if run.subset else []
        notes += [] if run.offline else [NO_THROUGHPUT_NOTE]
        if rules_name(scorer) != rules_name(manifest.result.scorer):
            notes += _rescoring_notes(manifest.result, rows, scorer)
            rows = [row for row in rows if scorer.keeps(row.text)]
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
    if options.plain and scorer.metric == "WER":
        score.plain_wer = sum(scorer.count_rows(rows, scorer.count_plain), Counts()).wer
    if options.cer:
        score.cer = sum(scorer.count_rows(rows, scorer.count_characters), Counts()).wer
    if options.worst > 0:
        score.worst = worst_rows(rows, counts, scorer, options.worst)
    return score


def _as_recorded(manifest: Manifest, scorer: Scorer, options: ScoreOptions, problem: str) -> ManifestScore:
    """For rules that cannot be applied here: a run's own figures, if nothing more is asked for."""
    more = options.plain or options.cer or options.worst > 0 or options.normalized
    if manifest.result is None or more or not is_scored_by(manifest, scorer):
        raise UserError(f"{manifest.path}: {problem}")
    notes = [_SUBSET_NOTE] if manifest.result.run.subset else []
    notes.append(f"the figures are those that the run recorded, as it cannot be scored again: {problem}")
    return replace(ManifestScore.stored(manifest.result), notes=notes)


def _rescoring_notes(result: Result, rows: list[Row], scorer: Scorer) -> list[str]:
    notes = []
    if result.run.dropped_rows:
        notes.append(
            f"{result.run.dropped_rows:,} rows that {rules_name(result.scorer)} drops were never decoded; "
            f"a new run under {rules_name(scorer)} may keep some of them"
        )
    if dropped := [row.audio_filepath for row in rows if not scorer.keeps(row.text)]:
        notes.append(f"rows that {rules_name(scorer)} drops are left out: {some_of(dropped)}")
    return notes
