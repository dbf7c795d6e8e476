"""Scores as lines of text, as the leaderboard's CSV tables and as JSON."""

import csv
import io
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from bench.scoring.manifest_scores import ManifestScore
from bench.scoring.suite_scores import SuiteScore, pooled_rtfx
from bench.text import spreadsheet_text


def as_json(score: ManifestScore, suites: list[SuiteScore]) -> dict[str, object]:
    rates = {"wer": score.counts.wer} | score.others
    complete = [found for found in suites if found.mean is not None and score in found.scores.values()]
    return {
        "model": score.model,
        "dataset": score.dataset,
        **{name: _finite(rate) for name, rate in rates.items()},
        "errors": score.counts.errors,
        **asdict(score.counts),
        "rtfx": pooled_rtfx([score]),
        "wer_interval": score.interval if score.counts.words else None,
        "rows": score.rows,
        "scoring": score.scorer.version,
        "language": score.scorer.language,
        "normalized": score.scorer.normalized,
        "path": score.path,
        "suite_means": {found.suite.name: _finite(found.mean) for found in complete},
        "notes": score.notes,
        "worst": [{"id": name, "errors": one.errors, "diff": diff} for name, one, diff in score.worst],
    }


def summary(scores: list[ManifestScore], suites: list[SuiteScore]) -> Iterator[str]:
    yield from _table(scores)
    for score in scores:
        if score.worst:
            yield from ("", f"Worst rows of {score.path}, as [reference -> hypothesis]:")
            yield from (f"  {name} ({one.errors} of {one.words}): {diff}" for name, one, diff in score.worst)
    if suites:
        yield ""
        yield from (_suite_line(found, _name(found, suites)) for found in suites)
    for title, lines in csv_tables(suites).items():
        yield from ("", f"CSV Summary ({title}):", *lines)


def _table(scores: list[ManifestScore]) -> Iterator[str]:
    others = ["CER" if name == "cer" else "Plain WER" for name in scores[0].others]
    figures = ["WER", "95% interval", *others, "Errors", "Words", "RTFx"]
    lines = [["Model", "Data set", "Scoring", "Language", *figures, ""]]
    runs = Counter((score.model, score.dataset) for score in scores)
    for score in scores:
        counts = score.counts
        interval = " to ".join(map(_number, score.interval)) if counts.words else "-"
        names = [score.model, score.dataset, score.scoring, score.scorer.language]
        rates = [_number(counts.wer), interval, *map(_number, score.others.values())]
        source = score.path if runs[score.model, score.dataset] > 1 else ""
        lines.append([*names, *rates, str(counts.errors), str(counts.words), _number(pooled_rtfx([score])), source])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sides = "<" * 4 + ">" * len(figures) + "<"
    for line in lines:
        yield "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(line, sides, widths, strict=True)).rstrip()


def _suite_line(found: SuiteScore, name: str) -> str:
    start = f"{name}, {found.suite.title}, scored under {found.first.scoring}:"
    if found.mean is None:
        gaps = {"lacks": found.missing, "has several manifests for": found.repeated}
        reasons = (f"{gap} {', '.join(presets)}" for gap, presets in gaps.items() if presets)
        return f"{start} no mean, as it {' and '.join(reasons)}"
    line = f"{start} mean WER {_number(found.mean)}, RTFx {_number(pooled_rtfx(found.scores.values()))}"
    published = found.suite.published_for(found.first.model)
    if published and published.mean is not None and published.scoring == found.first.scorer.version:
        line += f" (published: {_number(published.mean)}, {published.date})"
    return line


def csv_tables(suites: list[SuiteScore]) -> dict[str, list[str]]:
    """Header and rows by title. Rows under different scoring versions never share a table."""
    tables: dict[str, list[str]] = defaultdict(list)
    for found in suites:
        for table, columns in found.suite.csv.items():
            if cells := found.csv_cells(table):
                own_rules = found.first.scoring == found.suite.scoring
                lines = tables[table if own_rules else f"{table}, scored under {found.first.scoring}"]
                lines += [] if lines else [_csv_line("model", list(columns))]
                lines.append(_csv_line(_name(found, suites), cells))
    return tables


def _name(found: SuiteScore, suites: list[SuiteScore]) -> str:
    """The model, and where its manifests are if it has several entries in the suite."""
    model = found.first.model
    entries = sum(other.suite is found.suite and other.first.model == model for other in suites)
    return model if entries == 1 else f"{model} ({found.first.origin})"


def _csv_line(model: str, cells: Sequence[object]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow([spreadsheet_text(model), *cells])
    return line.getvalue()


def _finite(rate: float | None) -> float | None:
    return rate if rate is not None and math.isfinite(rate) else None


def _number(figure: float | None) -> str:
    return "-" if _finite(figure) is None else f"{figure:.2f}"
