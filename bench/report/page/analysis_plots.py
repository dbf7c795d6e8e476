"""Plots of a report's paired tests, slices and histories."""

from collections.abc import Iterator, Sequence

from bench.analysis.grouping import grouped
from bench.analysis.history import MOVING, History
from bench.analysis.partitions import DURATION
from bench.analysis.results import PairedTest, Result
from bench.analysis.settings import HARDWARE, MODEL
from bench.analysis.slices import Slice
from bench.report.analysis_tables import MOST_VALUES
from bench.report.cells import rate, span
from bench.report.names import full_names, run_names
from bench.report.page.looks import BUSY, SPEED, Line, line_series
from bench.report.page.plot_types import Axis, Plot, Point, Series, Style
from bench.report.page.runs import difference_text

_TICK_CHARACTERS = 14


def difference_plots(pairs: Sequence[PairedTest]) -> Iterator[Plot]:
    """For each data set, every run's difference from its baseline, with the paired interval."""
    for tests in grouped(pairs, lambda test: test.result.scored_rows).values():
        baselines = list(dict.fromkeys(test.baseline for test in tests))
        names = run_names([*(test.result for test in tests), *baselines], short=True)
        first = tests[0].result
        against = f"“{names[baselines[0]]}”" if len(baselines) == 1 else "each run's baseline"
        significant = [_difference_point(test, names) for test in tests if test.significant]
        others = [_difference_point(test, names) for test in tests if not test.significant]
        yield Plot(
            title=f"Difference in {first.run.metric}: {first.dataset}",
            caption=f"Against {against}, with the paired 95% interval. Left of the line is more accurate.",
            series=[Series("Significant", significant, colour=1, shape=3), Series("Could be chance", others)],
            x=Axis(f"Points of {first.run.metric}", zero=True),
            rows=[names[test.result] for test in tests],
        )


def slice_plots(slices: Sequence[Slice]) -> Iterator[Plot]:
    """For each data set and column with few values, the error rates of each run."""
    for alike in grouped(slices, lambda one: (one.result.scored_rows, one.column)).values():
        values = list(dict.fromkeys(one.value for one in alike))
        if not 1 < len(values) <= MOST_VALUES:
            continue
        by_run = grouped((one for one in alike if one.words), lambda one: one.result)
        names = run_names(by_run, short=True)
        lines = [
            Line(names[result], result.setting.kind, [_slice_point(one, values, names[result]) for one in own])
            for result, own in by_run.items()
        ]
        first = alike[0]
        metric = first.result.run.metric
        yield Plot(
            title=f"{metric} by {first.column}: {first.result.dataset}",
            caption="Point at a marker for its interval, and its difference from the baseline.",
            series=line_series(lines, Style.line if first.column == DURATION else Style.points),
            x=Axis(first.column, ticks=[(at, _abridged(value)) for at, value in enumerate(values)], categories=True),
            y=Axis(f"{metric} (%)"),
        )


def history_plots(histories: Sequence[History]) -> Iterator[Plot]:
    """For each data set and kind of hardware, the error rate and the speed of each setting, run after run."""

    def conditions(history: History) -> tuple[object, ...]:
        first = history.results[0]
        return first.scored_rows, first.setting[HARDWARE]

    for together in grouped(histories, conditions).values():
        results = sorted((result for history in together for result in history.results), key=lambda one: one.created)
        places = {result: at for at, result in enumerate(results)}
        ticks = [(float(at), f"{one.created:%Y-%m-%d}\n{(one.run.commit or '')[:7]}") for one, at in places.items()]
        settings = [history.results[-1].setting.with_value(MODEL, "") for history in together]
        labels = [f"{one.model}, {name}" for one, name in zip(together, full_names(settings, MOVING), strict=True)]
        first = results[0]
        for of_speed in (False, True):
            lines = [
                Line(label, one.results[0].setting.kind, list(_history_points(one, places, of_speed)))
                for one, label in zip(together, labels, strict=True)
            ]
            if any(line.points for line in lines):
                yield Plot(
                    title=f"{'RTFx' if of_speed else first.run.metric} over time: {first.dataset}",
                    caption=f"Runs in order of date, on {first.setting[HARDWARE]}.",
                    series=line_series(lines),
                    x=Axis("Date and commit", ticks=ticks),
                    y=SPEED if of_speed else Axis(f"{first.run.metric} (%)"),
                )


def _difference_point(test: PairedTest, names: dict[Result, str]) -> Point:
    name = names[test.result]
    hover = [name, f"Against {names[test.baseline]}:", difference_text(test.difference, test.p_adjusted)]
    low, high = test.difference.interval
    return Point(test.difference.difference, name, hover, [test.result.name], low, high)


def _slice_point(one: Slice, values: list[str], name: str) -> Point:
    hover = [
        name,
        f"{one.column} {one.value}: {one.rows:,} rows",
        f"{one.result.run.metric} {one.wer:.2f} (95% CI {span(one.interval)})",
    ]
    if one.difference:
        hover.append(f"Against its baseline: {difference_text(one.difference, one.p_adjusted)}")
    return Point(values.index(one.value), one.wer, hover, [one.result.name])


def _history_points(history: History, places: dict[Result, int], of_speed: bool) -> Iterator[Point]:
    for result in history.results:
        run = result.run
        hover = [result.model, f"{result.created:%Y-%m-%d %H:%M} UTC, commit {run.commit or 'unknown'}"]
        if not of_speed:
            hover.append(f"{run.metric} {run.wer:.2f}")
            if test := history.tests.get(result):
                hover.append(f"Against the run before: {difference_text(test.difference, test.p_adjusted)}")
            yield Point(places[result], run.wer, hover, [result.name])
        elif result.timed:
            hover += [f"RTFx {rate(run.rtfx)}", *([BUSY] if run.contended else [])]
            yield Point(places[result], run.rtfx, hover, [result.name], hollow=run.contended)


def _abridged(value: str) -> str:
    return value if len(value) <= _TICK_CHARACTERS else value[: _TICK_CHARACTERS - 1] + "…"
