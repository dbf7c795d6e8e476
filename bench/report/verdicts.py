"""A comparison in words: for a terminal, a pull request, and other programs."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from rich.console import Console

from bench.report import formats
from bench.report.comparison import FINE, INCOMPARABLE, REGRESSED, Change, Comparison, Pair
from bench.report.results import grouped
from bench.report.tables import Cell, Table, attributed, p_value, rate, span
from bench.report.utterances import word_diff
from bench.scoring.wer import shared_scorer

_HEADLINES = {FINE: "No regression", REGRESSED: "Regression", INCOMPARABLE: "Cannot be compared"}
_CHANGES_A_PAIR = 10
_CONTEXT_WORDS = 3
_LONGEST_DIFF = 300
_MOST_MARKDOWN = 60_000  # GitHub refuses a comment of more than 65,536 characters


def as_json(comparison: Comparison) -> str:
    pairs = [{"verdict": pair.verdict} | asdict(pair) for pair in comparison.pairs]
    head = {"format": 1, "verdict": comparison.verdict, "exit_status": comparison.exit_status}
    return json.dumps(head | asdict(comparison) | {"pairs": pairs}, indent=2) + "\n"


def as_markdown(comparison: Comparison) -> str:
    text = f"## draftbench: {_headline(comparison)}\n"
    parts = [f"\n**{formats.markdown_text(problem.strip())}**\n" for problem in _problems(comparison)]
    parts += ["\n" + formats.markdown(table, level=3) for table in _summary(comparison)]
    parts += [
        f"\n<details><summary>{table.title}</summary>\n\n{formats.markdown(table, level=0)}\n</details>\n"
        for table in _particulars(comparison)
    ]
    for part in parts:
        if len(text) + len(part) > _MOST_MARKDOWN:
            return (
                text + part[: max(0, _MOST_MARKDOWN - len(text))].rpartition("\n")[0] + "\n\nThe rest is in the JSON.\n"
            )
        text += part
    return text


def print_comparison(console: Console, comparison: Comparison) -> None:
    for table in (*_particulars(comparison), *_summary(comparison)):
        formats.print_table(console, table)
    formats.print_line(console, "\n")
    for problem in _problems(comparison):
        formats.print_line(console, problem, "red", wrap=False)
    formats.print_line(console, _headline(comparison), "bold green" if comparison.verdict == FINE else "bold red")


def _headline(comparison: Comparison) -> str:
    counts = grouped(comparison.pairs, lambda pair: pair.verdict)
    tally = [f"{len(pairs)} {verdict}" for verdict, pairs in counts.items()]
    tally += [f"{len(comparison.problems)} missing, failed or unreadable"] * bool(comparison.problems)
    return f"{_HEADLINES[comparison.verdict]} ({', '.join(tally)})"


def _problems(comparison: Comparison) -> list[str]:
    own = [f"{pair.name}: {pair.problem}" for pair in comparison.pairs if pair.problem]
    return [f"Not compared: {problem}" for problem in comparison.problems + own]


def _worst_first(comparison: Comparison) -> list[Pair]:
    return sorted(comparison.pairs, key=lambda pair: pair.verdict == FINE)


def _summary(comparison: Comparison) -> Iterator[Table]:
    rules, pairs = comparison.rules, _worst_first(comparison)
    speeds = [
        [
            Cell(pair.name),
            Cell(rate(speed.baseline), aside="-".join(map(rate, speed.baseline_range))),
            Cell(rate(speed.candidate), aside="-".join(map(rate, speed.candidate_range))),
            Cell(f"{speed.change_percent:+.1f}%"),
            _result(speed.regressed),
        ]
        for pair in pairs
        if (speed := pair.rtfx)
    ]
    wers = [
        [
            Cell(pair.name),
            Cell(f"{wer.baseline:.2f}"),
            Cell(f"{wer.candidate:.2f}"),
            Cell(f"{wer.test.difference:+.2f}", aside=span(wer.test.interval, " to ")),
            Cell(p_value(wer.test.p_value)),
            _result(wer.regressed),
        ]
        for pair in pairs
        if (wer := pair.wer)
    ]
    if wers:
        versions = ", ".join(sorted({pair.wer.scoring for pair in pairs if pair.wer}))
        caption = f"In percent, under scoring {versions}. The tolerance is {rules.wer_tolerance:g} points."
        notes = attributed([(pair.name, pair.notes) for pair in pairs]) + comparison.notes
        notes += ["RTFx is not compared, as --wer-only asks."] * rules.wer_only
        yield Table("WER", ["Run", "Before", "After", "Change (95% CI)", "p", "Result"], wers, caption, notes)
    if speeds:
        caption = f"Median and spread (assumed without repeats). Tolerance: {rules.rtfx_tolerance:g}%."
        yield Table("RTFx", ["Run", "Before", "After", "Change", "Result"], speeds, caption)


def _result(regressed: bool) -> Cell:
    return Cell("WORSE", bold=True) if regressed else Cell("ok")


def _particulars(comparison: Comparison) -> Iterator[Table]:
    pairs = _worst_first(comparison)
    found = ((key, *map(str, values)) for pair in pairs for key, values in pair.differences.items())
    if differences := grouped(found, lambda difference: difference):
        rows = [[*map(Cell, cells), Cell(f"{len(same)} of {len(pairs)}")] for cells, same in differences.items()]
        yield Table("What differs in config and environment", ["Key", "Before", "After", "Runs"], rows, text_columns=3)
    for pair in pairs:
        if pair.changes:
            rows = [
                [Cell(one.id), Cell(_diff(pair, one)), Cell(f"{one.baseline_errors} -> {one.candidate_errors}")]
                for one in pair.changes[:_CHANGES_A_PAIR]
            ]
            title = f"Utterances that changed: {len(pair.changes):,}"
            caption = pair.name + ". The most harmful; the JSON has all." * (len(rows) < len(pair.changes))
            yield Table(title, ["Id", "[before -> after]", "Errors"], rows, caption, text_columns=2)


def _diff(pair: Pair, change: Change) -> str:
    assert pair.wer
    diff = word_diff(
        shared_scorer(pair.wer.scoring, pair.wer.language), change.baseline, change.candidate, compounds=True
    )
    if diff.unchanged:
        return "(further on in a long text)" if diff.cut else "(the same once normalized)"
    parts = []
    for operation, before, after in diff.steps:
        words = before.split()
        if operation != "equal":
            words = [f"[{before or '*'} -> {after or '*'}]"]
        elif len(words) > 2 * _CONTEXT_WORDS + 1:
            words[_CONTEXT_WORDS:-_CONTEXT_WORDS] = ["..."]
        parts += words
    text = " ".join(parts)
    return text[:_LONGEST_DIFF] + " ..." * (diff.cut or len(text) > _LONGEST_DIFF)
