"""Scores as lines of text, as the leaderboard's CSV tables and as JSON."""

import csv
import io
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from bench.analysis.grouping import grouped
from bench.analysis.reproduction import Reproduction
from bench.analysis.scores import ManifestScore
from bench.analysis.suite_scores import SuiteScore, pooled_rtfx
from bench.records import joint_metric
from bench.report.published import verdict_lines
from bench.text import spreadsheet_text

_OTHER_RATES = {"plain_wer": "Plain WER", "cer": "CER"}
_NAME_COLUMNS = ["Model", "Data set", "Scoring", "Language"]


def as_json(score: ManifestScore, suites: list[SuiteScore]) -> dict[str, object]:
    """One manifest's object in the output of `--json`."""
    complete = [found for found in suites if found.mean is not None and score in found.scores.values()]
    return {
        "model": score.model,
        "dataset": score.manifest.dataset,
        "wer": _finite(score.counts.wer),
        **{name: _finite(rate) for name, rate in _other_rates(score).items()},
        "errors": score.counts.errors,
        **asdict(score.counts),
        "rtfx": pooled_rtfx([score]),
        "wer_interval": score.interval if score.counts.words else None,
        "rows": score.rows,
        "scoring": score.scorer.version,
        "metric": score.scorer.metric,
        "unit": score.scorer.unit,
        "rules": score.scorer.rules.signature if score.scorer.rules else None,
        "language": score.scorer.language,
        "normalized": score.scorer.normalized,
        "path": str(score.manifest.path),
        "whole": score.whole,
        "suite_means": {found.suite.name: _finite(found.mean) for found in complete},
        "notes": score.notes,
        "worst": [{"id": row.id, "errors": row.counts.errors, "diff": row.diff} for row in score.worst],
    }


def summary(scores: list[ManifestScore], suites: list[SuiteScore]) -> Iterator[str]:
    """The lines that `score` prints: each manifest, its worst rows, the suites' means, the CSV rows and verdicts."""
    for number, alike in enumerate(grouped(scores, lambda score: score.scorer.metric).values()):
        if number:
            yield ""
        yield from _table(alike)
    for score in scores:
        if score.worst:
            yield ""
            yield f"Worst rows of {score.manifest.path}, as [reference -> hypothesis]:"
            yield from (f"  {row.id} ({row.counts.errors} of {row.counts.words}): {row.diff}" for row in score.worst)
    if suites:
        yield ""
        yield from (_suite_line(found, _name(found, suites)) for found in suites)
    for title, lines in csv_tables(suites).items():
        yield ""
        yield f"CSV Summary ({title}):"
        yield from lines
    for reproduction in filter(None, map(Reproduction.of, suites)):
        yield ""
        yield from verdict_lines(reproduction, _name(reproduction.found, suites))


def csv_tables(suites: list[SuiteScore]) -> dict[str, list[str]]:
    """Header and rows by title. Rows under different scoring versions never share a table."""
    tables: dict[str, list[str]] = {}
    for found in suites:
        scoring = _scoring(found.first)
        for table, columns in found.suite.csv.items():
            if cells := found.cells(columns.values()):
                title = table if scoring == found.suite.scoring else f"{table}, scored under {scoring}"
                lines = tables.setdefault(title, [_csv_line("model", list(columns))])
                lines.append(_csv_line(_name(found, suites), cells))
    return tables


def _other_rates(score: ManifestScore) -> dict[str, float]:
    return {name: rate for name in _OTHER_RATES if (rate := getattr(score, name)) is not None}


def _rates_beside(score: ManifestScore) -> dict[str, float]:
    """The other rates of its line. A CER is not given twice."""
    return {name: rate for name, rate in _other_rates(score).items() if _OTHER_RATES[name] != score.scorer.metric}


def _scoring(score: ManifestScore) -> str:
    scorer = score.scorer
    name = f"{scorer.version} with rules {scorer.rules.signature}" if scorer.rules else scorer.version
    return f"{name} (not normalized again)" if scorer.normalized else name


def _table(scores: list[ManifestScore]) -> Iterator[str]:
    scorer = scores[0].scorer
    others = [_OTHER_RATES[name] for name in _rates_beside(scores[0])]
    figures = [scorer.metric, "95% interval", *others, "Errors", f"{scorer.unit.capitalize()}s", "RTFx"]
    uses = Counter((score.model, score.manifest.dataset) for score in scores)
    lines = [[*_NAME_COLUMNS, *figures, ""]]
    for score in scores:
        ambiguous = uses[score.model, score.manifest.dataset] > 1
        lines.append([*_table_cells(score), str(score.manifest.path) if ambiguous else ""])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sides = "<" * len(_NAME_COLUMNS) + ">" * len(figures) + "<"
    for line in lines:
        yield "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(line, sides, widths, strict=True)).rstrip()


def _table_cells(score: ManifestScore) -> list[str]:
    counts = score.counts
    return [
        score.model,
        score.manifest.dataset,
        _scoring(score),
        score.scorer.language,
        _number(counts.wer),
        " to ".join(map(_number, score.interval)) if counts.words else "-",
        *map(_number, _rates_beside(score).values()),
        str(counts.errors),
        str(counts.words),
        _number(pooled_rtfx([score])),
    ]


def _suite_line(found: SuiteScore, name: str) -> str:
    start = f"{name}, {found.suite.title}, scored under {_scoring(found.first)}:"
    if found.mean is None:
        gaps = {"lacks": found.missing, "has several manifests for": found.repeated}
        reasons = (f"{gap} {', '.join(presets)}" for gap, presets in gaps.items() if presets)
        return f"{start} no mean, as it {' and '.join(reasons)}"
    metric = joint_metric(score.scorer.metric for score in found.scores.values())
    line = f"{start} mean {metric} {_number(found.mean)}, RTFx {_number(pooled_rtfx(found.scores.values()))}"
    if found.partial:
        return f"{line} (not the whole sets: {', '.join(found.partial)})"
    published = found.published
    if published and published.mean is not None and published.scoring == found.first.scorer.version:
        return f"{line} (published: {_number(published.mean)}, {published.date})"
    return line


def _name(found: SuiteScore, suites: list[SuiteScore]) -> str:
    """The model, and where its manifests are if it has several entries in the suite."""
    model = found.first.model
    entries = sum(other.suite is found.suite and other.first.model == model for other in suites)
    if entries == 1:
        return model
    manifest = found.first.manifest
    return f"{model} ({manifest.result.name if manifest.result else manifest.path.parent})"


def _csv_line(model: str, cells: Sequence[object]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow([spreadsheet_text(model), *cells])
    return line.getvalue()


def _finite(rate: float | None) -> float | None:
    return rate if rate is not None and math.isfinite(rate) else None


def _number(figure: float | None) -> str:
    return "-" if _finite(figure) is None else f"{figure:.2f}"
