"""Latency in tables and in flat records."""

from collections.abc import Iterator, Sequence

from bench.analysis.latency import LatencyChange, Shift, Side
from bench.analysis.results import Result
from bench.analysis.verdicts import Verdict
from bench.records import PERCENTILES, Latency, Run
from bench.report.cells import Cell, Table
from bench.report.names import common
from bench.scoring.latency import rows_needed

UNITS = "In milliseconds from a request's arrival to its text, with 95% intervals"
_TOO_FEW = "too few rows"
_OVERLOADED = "overloaded"


def latency_tables(title: str, results: Sequence[Result], labels: Sequence[Cell]) -> Iterator[Table]:
    """For runs on one data set, each with its label: their latency, their load, and their latency by route."""
    measured = [(label, one, one.run.latency) for label, one in zip(labels, results, strict=True) if one.run.latency]
    if not measured:
        return
    header = ["System", *PERCENTILES]
    rows = [[label, *_percentile_cells(latency, result.run.overloaded)] for label, result, latency in measured]
    shared = f"{common([result.setting for result in results])}. {UNITS}."
    caption = shared
    if any(result.baseline for _, result, _ in measured):
        header.append("Speed-up")
        caption += " Speed-up: AR's p50 over this one."
        for row, (_, result, _) in zip(rows, measured, strict=True):
            ratio = latency_speed_up(result)
            row.append(Cell(f"{ratio:.2f}x", ratio) if ratio else Cell())
    yield Table(f"{title}: latency", header, rows, caption, _notes(rows))

    if rows := [[label, *_load_cells(result.run)] for label, result, _ in measured if result.run.answered_rate]:
        caption = "Requests a second. Busy: the share of the time with a request in flight."
        yield Table(f"{title}: load", ["System", "Offered", "Answered", "Busy (%)", "Queue"], rows, caption)

    rows = [
        [label, Cell(route), Cell(f"{latency.rows:,}", latency.rows), *_percentile_cells(latency, one.run.overloaded)]
        for label, one, _ in measured
        if len(one.run.route_latency) > 1
        for route, latency in one.run.route_latency.items()
    ]
    if rows:
        header = ["System", "Route", "Rows", *PERCENTILES]
        yield Table(f"{title}: latency by route", header, rows, shared, _notes(rows), text_columns=2)


def has_percentiles(table: Table) -> bool:
    """Whether it is a table of latencies."""
    return PERCENTILES.keys() <= set(table.header)


def latency_speed_up(result: Result) -> float | None:
    """Its AR run's median latency over its own. None if either is overloaded, and so has no steady latency."""
    if result.baseline is None:
        return None
    ar_s, own_s = (
        run.latency.estimate_s("p50") if run.latency and not run.overloaded else None
        for run in (result.baseline.run, result.run)
    )
    return ar_s / own_s if ar_s and own_s else None


def latency_record(result: Result) -> dict[str, object]:
    """A run's columns of latency; none for an offline run."""
    run = result.run
    if run.latency is None:
        return {}
    ratio = latency_speed_up(result)
    record = percentile_record(run.latency, "latency_") | {
        "latency_too_few_rows": " ".join(run.latency.too_few_rows),
        "latency_speed_up": ratio and round(ratio, 3),
        "overloaded": run.overloaded,
        "answered_rate": run.answered_rate,
        "busy_share": run.busy_share,
    }
    for route, latency in run.route_latency.items() if len(run.route_latency) > 1 else ():
        record |= percentile_record(latency, f"{route}_latency_")
    return record


def percentile_record(latency: Latency, prefix: str = "") -> dict[str, object]:
    """`p50_s`, `p50_s_low`, `p50_s_high` and so on, which are None where the rows are too few."""
    record: dict[str, object] = {}
    for name in PERCENTILES:
        estimate_s = latency.estimate_s(name)
        low_s, high_s = (None, None) if estimate_s is None else latency.intervals_s[name]
        record |= {f"{prefix}{name}_s": estimate_s, f"{prefix}{name}_s_low": low_s, f"{prefix}{name}_s_high": high_s}
    return record


def change_tables(
    changes: Sequence[tuple[str, LatencyChange]], results: dict[Verdict, Cell], tolerance_percent: float
) -> Iterator[Table]:
    """What `compare` found of each named pair's latency. `results` has the cell for each verdict."""
    rows = []
    by_route = []
    for name, change in changes:
        old, new = change.baseline, change.candidate
        for percentile in PERCENTILES:
            sides = [_percentile_cell(side.latency, percentile, side.overloaded) for side in (old, new)]
            shift = change.shifts.get(percentile)
            verdict = results[shift.verdict] if shift else Cell()
            if old.overloaded != new.overloaded:
                verdict = results[change.verdict]
            rows.append([Cell(f"{name}: {percentile}"), *sides, _shift_cell(shift), verdict])
        if len(routes := dict.fromkeys([*old.routes, *new.routes])) > 1:
            by_route += [
                [Cell(f"{name}: {route}, {when}"), *_route_cells(side, route)]
                for route in routes
                for when, side in (("before", old), ("after", new))
            ]
    if by_route:
        yield Table("Latency by route", ["Run", "Rows", *PERCENTILES], by_route, f"{UNITS}. It is not judged.")
    if rows:
        caption = f"{UNITS}. Tolerance: {tolerance_percent:g}%, beyond the spread (assumed without repeats)."
        yield Table("Latency", ["Run", "Before", "After", "Change (%)", "Result"], rows, caption, _notes(rows))


def milliseconds(time_s: float) -> str:
    """To at least two digits."""
    return f"{1000 * time_s:.0f}" if time_s >= 0.01 else f"{1000 * time_s:.1f}"


def rows_needed_note() -> str:
    """Why a percentile is left out."""
    needed = ", ".join(f"{name} needs {rows_needed(name)}" for name in PERCENTILES)
    return f"Too few rows: {needed}."


def _percentile_cells(latency: Latency, overloaded: bool) -> list[Cell]:
    return [_percentile_cell(latency, name, overloaded) for name in PERCENTILES]


def _percentile_cell(latency: Latency, name: str, overloaded: bool) -> Cell:
    if name in latency.too_few_rows:
        return Cell(_TOO_FEW)
    estimate_s = latency.percentiles_s[name]
    if estimate_s is None:
        return Cell("no answer")
    interval = "-".join("?" if end_s is None else milliseconds(end_s) for end_s in latency.intervals_s[name])
    return Cell(milliseconds(estimate_s), 1000 * estimate_s, aside=_OVERLOADED if overloaded else interval)


def _route_cells(side: Side, route: str) -> list[Cell]:
    latency = side.routes.get(route)
    if latency is None:
        return [Cell("0"), *(Cell() for _ in PERCENTILES)]
    return [Cell(f"{latency.rows:,}"), *_percentile_cells(latency, side.overloaded)]


def _shift_cell(shift: Shift | None) -> Cell:
    if shift is None or shift.change_percent is None:
        return Cell()
    return Cell(f"{shift.change_percent:+.0f}", aside=" to ".join(f"{end:+.0f}" for end in shift.interval or ()))


def _load_cells(run: Run) -> list[Cell]:
    rates = [run.config["scenario"]["rate"], run.answered_rate or 0.0]
    busy_percent = 100 * (run.busy_share or 0)
    return [
        *(Cell(f"{rate:.3g}" if rate < 100 else f"{rate:.0f}", rate) for rate in rates),
        Cell(f"{busy_percent:.0f}", busy_percent),
        Cell("OVERLOADED", bold=True) if run.overloaded else Cell("steady"),
    ]


def _notes(rows: Sequence[Sequence[Cell]]) -> list[str]:
    cells = [cell for row in rows for cell in row[1:]]
    notes = [rows_needed_note()] if any(cell.text == _TOO_FEW for cell in cells) else []
    if any("?" in cell.aside for cell in cells):
        notes.append("?: the rows do not bound this end, since too few are independent of each other or were answered.")
    return notes
