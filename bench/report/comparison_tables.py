"""A comparison in words: for a terminal, a pull request, and other programs."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from rich.console import Console

from bench.analysis.comparison import TASK_METRICS, Comparison, Metric, Pair, Rules, Speed
from bench.analysis.grouping import grouped
from bench.analysis.rescoring import rules_name
from bench.analysis.utterances import Change
from bench.analysis.verdicts import Reason, Verdict
from bench.analysis.worse_slices import WorseSlice
from bench.report import formats
from bench.report.cells import Cell, Table, attributed, change_cells, figure_cell, p_value, rate, rate_range, span
from bench.report.latency_tables import change_tables
from bench.report.names import full_names
from bench.scoring.statistics import Difference
from bench.scoring.wer import Scorer

FORMAT = 1
# From `python -m tools.false_alarms`; docs/regressions.md has the whole table.
RELIABILITY = (
    "In simulation, equally good systems fail at most 6 times in 100 with six speakers or more, and 16 with two. "
    "With 20 speakers, 50% more errors are caught 9 times in 10, and so are 10% more if little else changed."
)

_HEADLINES = {
    Verdict.fine: "No regression",
    Verdict.regressed: "Regression",
    Verdict.incomparable: "Cannot be compared",
}
_RESULTS = {Verdict.fine: Cell("ok"), Verdict.improved: Cell("improved"), Verdict.regressed: Cell("WORSE", bold=True)}
_TITLES = {Metric.wder: "WDER", Metric.cpwer: "cpWER", Metric.aas_ms: "AAS (ms)"}
_WHY_REGRESSED = {
    Reason.lost_text: "text was lost, repeated or garbled",
    Reason.one_sided: "nearly every row that changed got worse",
    Reason.large: "the rise is too large for chance",
    Reason.speaker: "one speaker or recording has several times the errors",
}
_CHANGES_A_PAIR = 10
_SLICES_A_PAIR = 10
_MOST_MARKDOWN = 60_000  # GitHub refuses a comment of more than 65,536 characters

NamedPairs = list[tuple[str, Pair]]


def as_json(comparison: Comparison) -> str:
    """All of the comparison. docs/regressions.md lists the keys."""
    record = {
        "format": FORMAT,
        "verdict": comparison.verdict,
        "exit_status": comparison.exit_status,
        "rules": asdict(comparison.rules),
        "level": comparison.level,
        "reliability": RELIABILITY,
        "pairs": [_pair_record(name, pair, comparison.rules) for name, pair in _named(comparison)],
        "problems": comparison.problems,
        "notes": comparison.notes,
    }
    return json.dumps(record, indent=2) + "\n"


def as_markdown(comparison: Comparison) -> str:
    """A summary that fits in a pull request's comment."""
    text = f"## draftbench: {_headline(comparison)}\n"
    parts = [f"\n**{formats.markdown_text(problem.strip())}**\n" for problem in _problems(comparison)]
    parts += ["\n" + formats.markdown(table, level=3) for table in _summary(comparison)]
    parts += [
        f"\n<details><summary>{table.title}</summary>\n\n{formats.markdown(table, level=0)}\n</details>\n"
        for table in _particulars(comparison)
    ]
    for part in parts:
        room = _MOST_MARKDOWN - len(text)
        if len(part) > room:
            whole_lines = part[: max(0, room)].rpartition("\n")[0]
            return f"{text}{whole_lines}\n\nThe rest is in the JSON.\n"
        text += part
    return text


def print_comparison(console: Console, comparison: Comparison) -> None:
    """Print the particulars, then the figures, and the verdict last."""
    for table in (*_particulars(comparison), *_summary(comparison)):
        formats.print_table(console, table)
    formats.print_line(console, "\n")
    for problem in _problems(comparison):
        formats.print_line(console, problem, "red", wrap=False)
    style = "bold green" if comparison.verdict == Verdict.fine else "bold red"
    formats.print_line(console, _headline(comparison), style)


def _named(comparison: Comparison) -> NamedPairs:
    results = [pair.candidate.result for pair in comparison.pairs if pair.candidate.result]
    settings = iter(full_names([result.setting for result in results]))
    named = []
    for pair in comparison.pairs:
        result = pair.candidate.result
        named.append((f"{result.dataset}: {next(settings)}" if result else pair.candidate.path.name, pair))
    return named


def _worst_first(comparison: Comparison) -> NamedPairs:
    return sorted(_named(comparison), key=lambda named: named[1].verdict in (Verdict.fine, Verdict.improved))


def _pair_record(name: str, pair: Pair, rules: Rules) -> dict[str, Any]:
    return {
        "verdict": pair.verdict,
        "name": name,
        "baseline": str(pair.baseline.path),
        "candidate": str(pair.candidate.path),
        "differences": pair.differences,
        "problem": pair.problem,
        "latency": asdict(pair.latency) | {"verdict": pair.latency.verdict} if pair.latency else None,
        **{metric.value: _metric_record(pair, metric) for metric in Metric},
        "rtfx": _speed_record(pair.rtfx) if pair.rtfx else None,
        "worse_slices": list(map(_slice_record, pair.worse_slices)),
        "changes": [asdict(change) for change in pair.changes],
        "notes": _notes(pair, rules),
    }


def _metric_record(pair: Pair, metric: Metric) -> dict[str, Any] | None:
    if metric not in pair.findings:
        return None
    measure = pair.measures[metric]
    finding = pair.findings[metric]
    record = {
        "baseline": measure.baseline,
        "candidate": measure.candidate,
        "test": asdict(finding.test),
        "verdict": finding.verdict,
        "reason": finding.reason,
        "regressed": finding.verdict == Verdict.regressed,
    }
    if metric == Metric.wer and pair.scorer:
        record["baseline_interval"], record["candidate_interval"] = measure.intervals
        record["scoring"] = pair.scorer.version
        record["metric"] = pair.scorer.metric
        record["unit"] = pair.scorer.unit
        record["rules"] = pair.scorer.rules.signature if pair.scorer.rules else None
        record["language"] = pair.scorer.language
    return record


def _slice_record(worse: WorseSlice) -> dict[str, Any]:
    record = asdict(worse)
    finding = record.pop("finding")
    return record | {"test": finding["test"], "reason": finding["reason"]}


def _speed_record(speed: Speed) -> dict[str, Any]:
    return asdict(speed) | {"regressed": speed.verdict == Verdict.regressed}


def _rate_name(pair: Pair) -> str:
    return pair.scorer.metric if pair.scorer else "WER"


def _notes(pair: Pair, rules: Rules) -> list[str]:
    notes = []
    for metric, finding in pair.findings.items():
        title = _TITLES.get(metric) or _rate_name(pair)
        if finding.verdict == Verdict.regressed and finding.reason in _WHY_REGRESSED:
            notes.append(f"{title} regressed: {_WHY_REGRESSED[finding.reason]}.")
        elif finding.verdict == Verdict.fine and finding.test.difference > rules.tolerance(metric):
            notes.append(f"The rise in {title} is not statistically significant; --strict fails on it.")
    notes += pair.notes
    if pair.rtfx and pair.rtfx.verdict == Verdict.fine and pair.rtfx.change_percent < -rules.rtfx_tolerance:
        notes.append("RTFx fell by more than the tolerance, but within the spread; runs with repeats can tell.")
    return notes


def _headline(comparison: Comparison) -> str:
    counts = Counter(pair.verdict for pair in comparison.pairs)
    tally = [f"{count} {verdict}" for verdict, count in counts.items()]
    if comparison.problems:
        tally.append(f"{len(comparison.problems)} missing, failed or unreadable")
    return f"{_HEADLINES[comparison.verdict]} ({', '.join(tally)})"


def _problems(comparison: Comparison) -> list[str]:
    own = [f"{name}: {pair.problem}" for name, pair in _named(comparison) if pair.problem]
    return [f"Not compared: {problem}" for problem in comparison.problems + own]


def _summary(comparison: Comparison) -> Iterator[Table]:
    rules = comparison.rules
    pairs = _worst_first(comparison)
    header = ["Run", "Before", "After", "Change (95% CI)", "p", "Result"]
    measured = [named for named in pairs if Metric.wer in named[1].findings]
    tables = grouped(measured, lambda named: _rate_name(named[1]))
    for number, (title, alike) in enumerate(tables.items(), start=1):
        versions = ", ".join(sorted({rules_name(pair.scorer) for _, pair in alike if pair.scorer}))
        caption = (
            f"In percent, under scoring {versions}. The tolerance is {rules.wer_tolerance:g} points, "
            f"and p is significant below {comparison.level:.2g}."
        )
        notes = attributed([(name, _notes(pair, rules)) for name, pair in alike])
        if number == len(tables):  # what holds for all is said once
            caption += "" if rules.strict else f" {RELIABILITY}"
            notes += comparison.notes
            if rules.wer_only:
                notes.append("RTFx is not compared, as --wer-only asks.")
        yield Table(title, header, _metric_rows(alike, Metric.wer), caption, notes)
    if any(pair.worse_slices for _, pair in pairs):
        yield _slices_table(pairs)
    for metric in TASK_METRICS:
        if rows := _metric_rows(pairs, metric):
            yield Table(_TITLES[metric], header, rows, caption=f"The tolerance is {rules.tolerance(metric):g}.")
    if rows := [[Cell(name), *_speed_cells(pair.rtfx)] for name, pair in pairs if pair.rtfx]:
        caption = f"Median and spread (assumed without repeats). Tolerance: {rules.rtfx_tolerance:g}%."
        yield Table("RTFx", ["Run", "Before", "After", "Change", "Result"], rows, caption)
    latencies = [(name, pair.latency) for name, pair in pairs if pair.latency]
    yield from change_tables(latencies, _RESULTS, rules.latency_tolerance)


def _slices_table(pairs: NamedPairs) -> Table:
    rows = [
        [
            Cell(name),
            Cell(f"{worse.column}: {worse.value}"),
            Cell(f"{worse.rows:,}"),
            figure_cell(worse.baseline),
            figure_cell(worse.candidate),
            _change_cell(worse.finding.test),
        ]
        for name, pair in pairs
        for worse in pair.worse_slices[:_SLICES_A_PAIR]
    ]
    caption = "By the same rules, corrected for the number of slices. They do not change the exit status."
    if len(rows) < sum(len(pair.worse_slices) for _, pair in pairs):
        caption += " These are each run's largest rises; the JSON has all."
    header = ["Run", "Slice", "Rows", "Before", "After", "Change (95% CI)"]
    return Table("Slices that got worse", header, rows, caption, text_columns=2)


def _change_cell(test: Difference) -> Cell:
    return Cell(f"{test.difference:+.2f}", aside=span(test.interval, " to "))


def _metric_rows(pairs: NamedPairs, metric: Metric) -> list[list[Cell]]:
    return [
        [
            Cell(name),
            figure_cell(pair.measures[metric].baseline),
            figure_cell(pair.measures[metric].candidate),
            _change_cell(finding.test),
            Cell(p_value(finding.test.p_value)),
            _RESULTS[finding.verdict],
        ]
        for name, pair in pairs
        if (finding := pair.findings.get(metric))
    ]


def _speed_cells(speed: Speed) -> list[Cell]:
    return [
        Cell(rate(speed.baseline), aside=rate_range(speed.baseline_range)),
        Cell(rate(speed.candidate), aside=rate_range(speed.candidate_range)),
        Cell(f"{speed.change_percent:+.1f}%"),
        _RESULTS[speed.verdict],
    ]


def _particulars(comparison: Comparison) -> Iterator[Table]:
    pairs = _worst_first(comparison)
    differences = Counter(
        (key, str(before), str(after)) for _, pair in pairs for key, (before, after) in pair.differences.items()
    )
    if differences:
        rows = [[*map(Cell, texts), Cell(f"{count} of {len(pairs)}")] for texts, count in differences.items()]
        yield Table("What differs in config and environment", ["Key", "Before", "After", "Runs"], rows, text_columns=3)
    for name, pair in pairs:
        if pair.changes and pair.scorer:
            yield _changes_table(name, pair.changes, pair.scorer)


def _changes_table(name: str, changes: list[Change], scorer: Scorer) -> Table:
    rows = [change_cells(change, scorer) for change in changes[:_CHANGES_A_PAIR]]
    return Table(
        title=f"Utterances that changed: {len(changes):,}",
        header=["Id", "[before -> after]", "Errors"],
        rows=rows,
        caption=name if len(rows) == len(changes) else f"{name}. The most harmful; the JSON has all.",
        text_columns=2,
    )
