"""A tuning on the page: its target, its choice, how that did on held-out rows, and its grid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bench.analysis.grouping import grouped
from bench.analysis.results import Result
from bench.analysis.settings import GATE, MODEL, VERIFIER, Kind
from bench.analysis.tuning_outcomes import Chosen, HeldOutSet, TuningOutcome
from bench.analysis.tunings import StoredTuning
from bench.report.cells import p_clause, rate, span
from bench.report.figures.thresholds import is_a_plane
from bench.report.latency_tables import milliseconds
from bench.report.names import phrase
from bench.report.page.looks import CHOICE, look_of
from bench.report.page.maps import Thresholds, gate_text, threshold_map, verifier_text
from bench.report.page.plot_types import Axis, Plot, Point, Series, Style
from bench.text import some_of


@dataclass(frozen=True)
class TuningCard:
    """All that the page says of one tuning."""

    title: str
    signature: str
    facts: dict[str, list[str]]  # lines under each heading
    verdict: str
    held: bool | None
    runs: list[str]  # it is shown if the filters keep any of these
    chosen_runs: dict[str, str]  # the data set of each run of the choice, by the run's name
    notes: list[str]
    plots: list[Plot]


def tuning_card(tuning: StoredTuning, outcome: TuningOutcome | None, results: Sequence[Result]) -> TuningCard:
    """Without an `outcome`, the card has only the grid."""
    model = tuning.signature[MODEL]
    confirming = [result for result in results if result.name in tuning.runs]
    related = [result for result in results if result.model == model and result.data.label in tuning.datasets]
    titles = {result.data.label: result.dataset for result in related + confirming}
    chosen_runs = []
    runs_at = grouped(confirming, lambda result: (result.setting[GATE], result.setting[VERIFIER]))
    if outcome:
        runs_at[_thresholds(outcome.ar)] = [result for result in confirming if result.setting[GATE] is None]
        chosen_runs = runs_at.get(_thresholds(outcome.chosen), [])
    verdict, held = _verdict(outcome) if outcome else ("", None)
    return TuningCard(
        title=f"{model} on {some_of([titles.get(label, label) for label in tuning.datasets])}",
        signature=", ".join(phrase(key, value) for key, value in tuning.signature.items()),
        facts=_facts(outcome, titles) if outcome else {},
        verdict=verdict,
        held=held,
        runs=[result.name for result in related + confirming],
        chosen_runs={result.name: result.dataset for result in chosen_runs},
        notes=tuning.notes,
        plots=[replace(plot, filtered=False) for plot in _plots(tuning, outcome, runs_at)],
    )


def _thresholds(point: Chosen) -> Thresholds:
    return point.ctc_threshold, point.confidence_threshold


def _name(pair: Thresholds) -> str:
    return f"Gate {gate_text(pair[0])}, verifier {verifier_text(pair[1])}"


def _chose_ar(outcome: TuningOutcome) -> bool:
    return _thresholds(outcome.chosen) == _thresholds(outcome.ar)


def _facts(outcome: TuningOutcome, titles: dict[str, str]) -> dict[str, list[str]]:
    chosen = "Plain AR" if _chose_ar(outcome) else _name(_thresholds(outcome.chosen))
    if not outcome.target_met:
        chosen += ", which is the nearest to the target"
    facts = {
        "Target": [outcome.target[:1].upper() + outcome.target[1:]],
        "Choice": [f"{chosen}; chosen on {outcome.tuned_on}"],
        "Speed": [] if _chose_ar(outcome) else [_speed(outcome.chosen, outcome.ar)],
        "Held out": [_held_out(one, titles, _chose_ar(outcome)) for one in outcome.held_out],
    }
    return {heading: lines for heading, lines in facts.items() if lines}


def _speed(chosen: Chosen, ar: Chosen) -> str:
    """As measured if both were run, and else as estimated."""
    if chosen.p95_measured_s and ar.p95_measured_s:
        own, theirs = (_latency(point.p95_measured_s, point.overloaded_measured) for point in (chosen, ar))
        return f"p95 of latency {own} against AR's {theirs}, measured"
    if chosen.p95_estimated_s:
        own, theirs = (_latency(point.p95_estimated_s, point.overloaded_estimated) for point in (chosen, ar))
        return f"p95 of latency {own} against AR's {theirs}, estimated"
    if chosen.rtfx_measured and ar.rtfx_measured:
        return f"RTFx {rate(chosen.rtfx_measured)} against AR's {rate(ar.rtfx_measured)}, measured"
    return f"RTFx {rate(chosen.rtfx_estimated)} against AR's {rate(ar.rtfx_estimated)}, estimated"


def _latency(time_s: float | None, overloaded: bool | None) -> str:
    return "overload" if overloaded or time_s is None else f"{milliseconds(time_s)} ms"


def _held_out(one: HeldOutSet, titles: dict[str, str], is_ar: bool) -> str:
    own = f"{titles.get(one.dataset, one.dataset)}, {one.rows:,} rows: {one.metric} {one.wer:.2f}"
    own += f" (95% CI {span(one.interval)})"
    if is_ar:
        return own
    test = one.difference
    return f"{own} against AR's {one.ar_wer:.2f}; difference {test.difference:+.2f}, {p_clause(test.p_value)}"


def _verdict(outcome: TuningOutcome) -> tuple[str, bool | None]:
    if not outcome.target_met:
        return "No. No setting met the target, even on the rows that it was chosen on.", False
    if _chose_ar(outcome):
        return "Nothing to check: no faster setting could be shown to keep the target.", None
    if outcome.min_rtfx is not None or outcome.max_p95_s is not None:
        return "The target is a speed, which held-out rows do not test. They give its cost in errors.", None
    if outcome.holds is None:
        return "This tuning did not record that. Hold the figures above to the target.", None
    if outcome.holds:
        return "Yes. The choice met the target on the held-out rows too.", True
    return "No. On the held-out rows the choice missed the target.", False


def _plots(
    tuning: StoredTuning, outcome: TuningOutcome | None, runs_at: dict[Thresholds, list[Result]]
) -> Iterator[Plot]:
    points = {}
    for cell in tuning.cells.itertuples():
        pair = cell.ctc_threshold, cell.confidence_threshold
        points[pair] = _point(cell, tuning.metric, runs_at.get(pair, []))
    chosen = _thresholds(outcome.chosen) if outcome else None
    ar = _thresholds(outcome.ar) if outcome else None
    series = [
        Series("A pair of thresholds", list(points.values()), Style.dots, colour=None),
        Series("Also run", [point for pair, point in points.items() if point.runs and pair not in (chosen, ar)]),
        Series("AR", [points[ar]] if ar in points else [], Style.points, *look_of(Kind.ar)),
        Series("The choice", [points[chosen]] if chosen in points else [], Style.mark, *CHOICE),
    ]
    over = "all rows, including those that the choice was made on" if tuning.tuned_on_same_rows else "all rows"
    yield Plot(
        title=f"{tuning.metric} against estimated RTFx",
        caption=f"{tuning.metric}s are over {over}. RTFx comes from a cost model.",
        series=series,
        x=Axis("RTFx (estimated)", log=True),
        y=Axis(f"{tuning.metric} (%)"),
    )
    if is_a_plane(tuning.cells):
        caption = f"Lighter is better. “off” passes no draft. {tuning.metric}s are over {over}."
        yield threshold_map(f"{tuning.metric} by threshold", caption, points, lower_is_better=True, chosen=chosen)


def _point(cell: Any, metric: str, runs: list[Result]) -> Point:
    speed = f"RTFx {rate(cell.rtfx_estimated)} estimated"
    if cell.rtfx_measured > 0:  # NaN unless it was run
        speed += f", {rate(cell.rtfx_measured)} measured"
    hover = [
        _name((cell.ctc_threshold, cell.confidence_threshold)),
        f"{metric} {cell.wer:.2f}",
        speed,
        f"Gate {cell.gate:.0f}%, verify {cell.verify:.0f}%, fallback {cell.fallback:.0f}%",
    ]
    return Point(cell.rtfx_estimated, cell.wer, hover, [result.name for result in runs], z=cell.wer)
