"""What the page says of each run when it is opened. `scripts/run.js` lays it out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from jinja2.filters import do_filesizeformat

from bench.analysis.grouping import grouped
from bench.analysis.results import PairedTest, Result
from bench.analysis.settings import GATE, LIBRARIES, MODEL, VERIFIER
from bench.config.shell import requoted
from bench.records import PERCENTILES
from bench.report.cells import p_clause, rate, rate_range, span
from bench.report.latency_tables import milliseconds
from bench.report.names import phrase, table_names
from bench.report.tables import CASCADE
from bench.scoring.statistics import Difference
from bench.text import counted

Record = dict[str, Any]


def run_records(results: Sequence[Result], blocks: Mapping[str, str]) -> list[Record]:
    """A record for each run. `blocks` names the block that has a run's utterances."""
    names = table_names(results) | table_names(result for result in results if result.current)  # as in the tables
    same_setting = grouped(results, lambda result: result.setting)
    in_order = sorted(results, key=lambda result: (not result.current, result.order))
    return [
        _record(result, names)
        | {
            "block": blocks.get(result.name),
            "elsewhere": [other.name for other in same_setting[result.setting] if other.data != result.data],
        }
        for result in in_order
    ]


def difference_text(difference: Difference, p_adjusted: float) -> str:
    """A paired difference, with its interval and corrected p."""
    interval = span(difference.interval, " to ")
    return f"{difference.difference:+.2f} points (95% CI {interval}, corrected {p_clause(p_adjusted)})"


def _record(result: Result, names: Mapping[Result, str]) -> Record:
    run = result.run
    scope = f"{result.dataset}, {counted(run.rows, 'row')} · {phrase(MODEL, result.model)} · {run.signature.hardware}"
    choice = f"{names[result]}: {run.metric} {run.wer:.2f}"
    notes = list(run.notes)
    if not result.current:
        choice += f" (earlier run, {result.created:%Y-%m-%d})"
        notes.append("A later run of this setting has taken its place in the tables.")
    return {
        "name": result.name,
        "system": names[result],
        "dataset": result.dataset,
        "scope": scope,
        "choice": choice,
        "figures": [dict(zip(("name", "value", "remark"), one, strict=True)) for one in _figures(result, names)],
        "notes": notes,
        "command": requoted(str(run.command)),
        "facts": {name: str(text) for name, text in _facts(result) if text not in (None, "")},
        "baseline": result.test and result.test.baseline.name,
        "test": result.test and _test_text(result.test),
        "gateThreshold": _threshold(result, GATE),
        "verifierThreshold": _threshold(result, VERIFIER),
    }


def _threshold(result: Result, key: str) -> str | None:
    threshold = result.setting[key]
    return None if threshold is None else f"{threshold:g}"


def _test_text(test: PairedTest) -> str:
    verdict = "which is statistically significant" if test.significant else "which could be chance"
    if not test.better_rows and not test.worse_rows:
        return "the same number of errors in every row."
    return (
        f"{difference_text(test.difference, test.p_adjusted)}, {verdict}. "
        f"It has fewer errors in {counted(test.better_rows, 'row')}, and more in {test.worse_rows:,}."
    )


def _figures(result: Result, names: Mapping[Result, str]) -> Iterator[tuple[str, str, str]]:
    run = result.run
    yield run.metric, f"{run.wer:.2f}%", f"95% CI {span(run.wer_interval)}"
    if test := result.test:
        remark = f"points from {names.get(test.baseline, 'a run that is not listed')}; {p_clause(test.p_adjusted)}"
        yield "Against its baseline", f"{test.difference.difference:+.2f}", remark
    if result.timed:
        yield "RTFx", rate(run.rtfx), rate_range(result.rtfx_range)
    if result.speed_up:
        yield "Speed-up", f"{result.speed_up:.2f}x", "over its AR run"
    for percentile in PERCENTILES:
        if run.latency and (time_s := run.latency.estimate_s(percentile)):
            yield f"Latency {percentile}", f"{milliseconds(time_s)} ms", "overloaded" if run.overloaded else ""
    if any(shares := [result.share(route) for route in CASCADE]):
        yield "Routes (%)", "/".join(f"{share:.0f}" for share in shares), "gate, verify, fallback"


def _facts(result: Result) -> Iterator[tuple[str, object]]:
    run = result.run
    yield "run", result.name
    yield "created", f"{result.created:%Y-%m-%d %H:%M} UTC"
    yield "commit", run.commit
    signature = asdict(run.signature) | {LIBRARIES: result.setting[LIBRARIES]}
    yield from ((key.replace("_", " "), value) for key, value in signature.items())
    yield from ((key, result.setting[key]) for key in result.setting if key not in (*signature, "revision"))
    yield (
        "rows",
        (
            f"{run.rows:,} scored, {run.dropped_rows:,} dropped by the filter, {run.failed_rows:,} failed, "
            f"{run.truncated_rows:,} cut off"
        ),
    )
    yield (
        "errors",
        (
            f"{run.substitutions:,} substitutions, {run.deletions:,} deletions and {run.insertions:,} insertions "
            f"in {counted(run.words, run.unit)}"
        ),
    )
    if counts := run.keyword_counts:
        said, heard, correct = (counts.get(key) for key in ("said", "heard", "correct"))
        yield "keywords", f"{said} in the references, {heard} in the transcripts, {correct} correct"
    if result.timed:
        yield "time", f"{run.time_s:.3f} s for {run.audio_s:.1f} s of audio"
    yield "most clips in flight", run.batch_size or None
    yield "peak memory", do_filesizeformat(run.peak_memory_bytes) if run.peak_memory_bytes else None
