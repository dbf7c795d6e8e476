"""What a report concludes about latency."""

from collections.abc import Iterator, Sequence

from bench.analysis.grouping import grouped
from bench.analysis.results import Result
from bench.analysis.settings import SCENARIO
from bench.analysis.verdicts import ASSUMED_SPREAD
from bench.report.cells import span
from bench.report.findings import Statement, Topic
from bench.report.latency_tables import latency_speed_up, milliseconds
from bench.report.names import run_names
from bench.text import some_of


def latency_findings(results: Sequence[Result]) -> Iterator[Statement]:
    """For each AR run, the setting with the lowest median against it; and which runs were overloaded."""
    measured = sorted((result for result in results if result.run.latency), key=lambda result: result.order)
    for scope, peers in grouped(measured, lambda result: f"{result.dataset}, {result.setting[SCENARIO]}").items():
        names = run_names([*peers, *(result.baseline for result in peers if result.baseline)])
        ratios = {result: ratio for result in peers if (ratio := latency_speed_up(result))}
        for ar, rivals in grouped(ratios, lambda result: result.baseline).items():
            assert ar
            best = max([one for one in rivals if not _is_less_accurate(one)] or rivals, key=ratios.__getitem__)
            yield _against_ar(scope, best, ar, names)
        if overloaded := [result for result in peers if result.run.overloaded]:
            text = f"Overloaded, with a queue that kept growing: {some_of([f'“{names[one]}”' for one in overloaded])}."
            yield Statement(Topic.latency, scope, text, tuple(one.name for one in overloaded), certain=True)


def _is_less_accurate(result: Result) -> bool:
    return result.difference is not None and result.difference.significant and result.difference.difference > 0


def _against_ar(scope: str, result: Result, ar: Result, names: dict[Result, str]) -> Statement:
    (own_s, own_range_s), (ar_s, ar_range_s) = _median_s(result), _median_s(ar)
    text = (
        f"“{names[result]}” answers in a median of {milliseconds(own_s)} ms, "
        f"and “{names[ar]}” in {milliseconds(ar_s)} ms."
    )
    if (difference := result.difference) and difference.interval != (0, 0):
        interval = span(difference.interval, " to ")
        text += f" Its {result.run.metric} differs by {difference.difference:+.2f} points (95% CI {interval})."
    faster, slower = sorted([own_range_s, ar_range_s])
    doubt = "" if faster[1] < slower[0] else " The medians are within each other's noise."
    if result.run.contended or ar.run.contended:
        doubt = " A run was kept waiting for the CPU, so do not rely on this: rerun=true measures again."
    return Statement(Topic.latency, scope, text + doubt, (result.name, ar.name), certain=not doubt)


def _median_s(result: Result) -> tuple[float, tuple[float, float]]:
    """With a range that holds both its interval and the machine's assumed noise."""
    assert result.run.latency
    median_s = result.run.latency.percentiles_s["p50"] or 0.0
    low_s, high_s = result.run.latency.intervals_s["p50"]
    return median_s, (
        min(low_s or 0.0, median_s * (1 - ASSUMED_SPREAD)),
        max(high_s or float("inf"), median_s * (1 + ASSUMED_SPREAD)),
    )
