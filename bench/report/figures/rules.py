"""The fronts of several acceptance rules that were tuned on the same trace, side by side."""

from collections.abc import Iterator, Sequence

import pandas as pd
from matplotlib.figure import Figure

from bench.analysis.grouping import grouped
from bench.analysis.tunings import THRESHOLDS, StoredTuning
from bench.config.rules import DEFAULT_RULES
from bench.report.figures.canvas import Chart, add_legend, log_axis, nth_look, slug
from bench.report.figures.tradeoff import LEVEL
from bench.report.names import phrase
from bench.scoring.pareto import pareto_front

_PANELS = {"wer_tuning": "Tuning rows", "wer_held_out": "Held-out rows"}


def rule_charts(tunings: Sequence[StoredTuning]) -> Iterator[Chart]:
    """One for each group of tunings that differ only in their rules and targets."""
    for alike in grouped([tuning for tuning in tunings if tuning.basis], _comparable).values():
        by_size = sorted(alike, key=lambda tuning: len(tuning.cells))
        widest = {tuple(tuning.acceptance.values()): tuning for tuning in by_size}
        if len(widest) > 1:
            yield _chart(sorted(widest.values(), key=_defaults_first))


def _comparable(tuning: StoredTuning) -> tuple[object, ...]:
    """A front with one check off is no match for a front with both."""
    return tuning.basis, (tuning.cells.ctc_threshold >= 0).any(), (tuning.cells.confidence_threshold <= 1).any()


def _defaults_first(tuning: StoredTuning) -> list[tuple[bool, str]]:
    return [(label != DEFAULT_RULES[role], label) for role, label in tuning.acceptance.items()]


def _chart(tunings: list[StoredTuning]) -> Chart:
    first = tunings[0]
    varying = [role for role in DEFAULT_RULES if len({tuning.acceptance[role] for tuning in tunings}) > 1]
    fronts = [_front(tuning, " + ".join(tuning.acceptance[role] for role in varying)) for tuning in tunings]
    shared = {key: value for key, value in first.signature.items() if key not in varying}
    return Chart(
        name=f"tune-rules-{slug(first.label)}-{slug(first.basis or '')[:6]}",
        title=f"{first.metric} against estimated speed-up, by acceptance rule: {first.data_name}",
        signature=", ".join(phrase(key, value) for key, value in shared.items()),
        data=pd.concat(fronts, ignore_index=True),
        draw=_draw,
        notes=[
            "Each curve joins the thresholds on one rule's Pareto front on the tuning rows. The held-out rows show the "
            f"same thresholds, and had no say in them. The dotted lines are AR's {first.metric}.",
            "Speed-ups over AR are estimated from a cost model, which leaves out the time of the rule itself.",
            *dict.fromkeys(note for tuning in tunings for note in tuning.notes),
        ],
    )


def _front(tuning: StoredTuning, name: str) -> pd.DataFrame:
    cells = tuning.cells.join(tuning.halves).drop_duplicates(["wer_tuning", "rtfx_tuning"])
    front = cells[pareto_front(cells.wer_tuning, cells.rtfx_tuning)].sort_values("rtfx_estimated")
    return front[[*THRESHOLDS, *_PANELS]].assign(
        system=name,
        speed_up=(front.rtfx_estimated / tuning.ar["rtfx_estimated"]).round(3),
        **{f"ar_{column}": tuning.ar[column] for column in _PANELS},
        metric=tuning.metric,
    )


def _draw(figure: Figure, fronts: pd.DataFrame) -> None:
    panels = figure.subplots(1, len(_PANELS), sharex=True, sharey=True)
    for axes, (column, title) in zip(panels, _PANELS.items(), strict=True):
        for at, (_, front) in enumerate(fronts.groupby("system", sort=False)):
            axes.plot(front.speed_up, front[column], markersize=2.8, **nth_look(at))
        axes.axhline(fronts[f"ar_{column}"].iloc[0], **LEVEL)
        axes.set_title(title)
        axes.grid()
    for axes in panels:
        log_axis(axes, "x", "Speed-up")
    panels[0].set_ylabel(f"{fronts.metric.iloc[0]} (%)")
    names = list(fronts.system.unique())
    add_legend(figure, panels[0].lines[: len(names)], names)
