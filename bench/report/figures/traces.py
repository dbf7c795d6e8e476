"""How the points of a plot of WER against RTFx are grouped: what they look like, and which a line joins."""

from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

import pandas as pd

from bench.analysis.grouping import grouped
from bench.analysis.settings import DRAFTER, GATE, METHOD, MODEL, VERIFIER, Kind, Setting
from bench.report.aliases import sweep_details
from bench.report.figures.canvas import COLOURS, Look
from bench.report.figures.views import View
from bench.report.names import Name, draft_sources, names, phrase, without_owner
from bench.scoring.pareto import pareto_front

LOOKS: dict[str, Look] = {
    Kind.ar: {"marker": "s", "color": COLOURS[6], "linestyle": "none"},
    Kind.lossless: {"marker": "P", "color": COLOURS[3], "linestyle": "none"},
    Kind.both_checks: {"marker": "o", "color": COLOURS[0], "linestyle": "-"},
    Kind.verifier_only: {"marker": "^", "color": COLOURS[2], "linestyle": "-."},
    Kind.gate_only: {"marker": "v", "color": COLOURS[1], "linestyle": "--"},
    Kind.ctc: {"marker": "D", "color": COLOURS[4], "linestyle": "none"},
}
CURVES: dict[str, str] = {
    Kind.both_checks: "Speculative",
    Kind.verifier_only: Kind.verifier_only.value,
    Kind.gate_only: Kind.gate_only.value,
}
_FILLS = ("full", "left", "bottom", "right", "top")  # a hollow marker is a mistimed run's
_OTHER_MARKERS = ("X", "h", "<", ">", "p", "*")  # for the methods of outside families


class Trace(NamedTuple):
    """Points that look alike."""

    name: str  # in the legend; empty where the points' labels say it all
    look: Look
    rows: list[int]  # of the view's frame
    line: list[int]  # the rows that its line passes through, in order


def traces_and_labels(view: View, data: pd.DataFrame) -> tuple[list[Trace], list[str]]:
    """The traces of the view, whose frame is `data`, and a label for each of its points."""
    if view.aliases:
        details = sweep_details(view.settings, view.aliases)
        labels = [details[setting] or view.aliases[setting].name for setting in view.settings]
        return list(_alias_traces(view, data)), labels
    sweeps = _curve_members(view)
    traces = list(_kind_traces(view, data, sweeps))
    on_curves = {row for trace in traces for row in trace.line}
    several_kinds = data.kind.nunique() > 1
    labels = [_point_label(name, at in on_curves, several_kinds) for at, name in enumerate(names(view.settings))]
    return traces, labels


def curve(points: pd.DataFrame, speed: str) -> pd.DataFrame:
    """From strict to lax if one threshold moves; if both do, the best of their pairs."""
    if points.ctc_threshold.nunique() > 1 and points.confidence_threshold.nunique() > 1:
        return points[pareto_front(points.wer, points[speed])].sort_values(speed)
    return points.sort_values(["ctc_threshold", "confidence_threshold"], ascending=[True, False])


def _alias_traces(view: View, data: pd.DataFrame) -> Iterator[Trace]:
    """A trace for each of a paper's systems. A sweep's has a line, and is in the legend."""
    for alias, rows in grouped(data.index, lambda row: view.aliases[view.settings[row]]).items():
        if len(rows) == 1:
            yield Trace("", dict(alias.look), rows, [])
        else:
            yield Trace(alias.name, dict(alias.look), rows, list(curve(data.loc[rows], "rtfx").index))


def _kind_traces(view: View, data: pd.DataFrame, sweeps: list[list[int]]) -> Iterator[Trace]:
    """A trace for each way to decode with each model and drafter. Colour and fill tell those if there are several."""
    others = [kind for kind in data.kind.unique() if kind not in LOOKS]
    looks = LOOKS | {
        kind: {"marker": marker, "color": COLOURS[5], "linestyle": "none"}
        for kind, marker in zip(others, cycle(_OTHER_MARKERS))
    }
    sources = grouped(data.index, _sources(view.settings).__getitem__)
    for (source, rows), colour, fill in zip(sources.items(), cycle(COLOURS), cycle(_FILLS)):
        for kind, points in data.loc[rows].groupby("kind", sort=False):
            look = looks[kind]
            name = CURVES.get(kind, "")
            if len(sources) > 1:
                look = look | {"color": colour, "fillstyle": fill, "markerfacecoloralt": "white"}
                name = name and f"{name}: {source}"
            yield Trace(name, look, list(points.index), _line(data, points, sweeps) if name else [])


def _line(data: pd.DataFrame, points: pd.DataFrame, sweeps: list[list[int]]) -> list[int]:
    """From AR to CTC, through those of the points that are of their model's largest sweep."""
    for rows in sweeps:
        swept = points[points.index.isin(rows)]
        if len(swept):
            kinds = data.kind[rows]
            return [*kinds.index[kinds == Kind.ar], *curve(swept, "rtfx").index, *kinds.index[kinds == Kind.ctc]]
    return []


def _curve_members(view: View) -> list[list[int]]:
    """For each model and source of drafts: the positions of its largest sweep, with that sweep's AR and CTC."""

    def belongs(setting: Setting, swept: Setting) -> bool:
        if setting.kind != Kind.ar and setting[DRAFTER] != swept[DRAFTER]:
            return False
        return not any(setting.reads(key) for key in setting.differences(swept) if key not in (METHOD, GATE, VERIFIER))

    largest = [sweeps[-1].settings for sweeps in view.sweeps() if len(sweeps[-1].entries) > 1]
    return [[at for at, setting in enumerate(view.settings) if belongs(setting, swept[0])] for swept in largest]


def _sources(settings: list[Setting]) -> list[str]:
    """Each point's model, and its drafter unless the signature names that."""
    several_drafters = len(draft_sources(settings)) > 1
    sources = []
    for setting, name in zip(settings, names(settings), strict=True):
        model = name.short_model or without_owner(setting[MODEL])
        drafter = setting[DRAFTER] if several_drafters else None
        sources.append(f"{model}, {phrase(DRAFTER, without_owner(drafter))}" if drafter else model)
    return sources


def _point_label(name: Name, on_curve: bool, several_kinds: bool) -> str:
    """The legend tells a checked draft's kind, model and drafter; a curve's AR end tells its settings."""
    details = () if on_curve and name.kind != Kind.ar else name.details
    if name.kind in CURVES:
        return ", ".join([name.thresholds, *details])
    kind = name.kind if several_kinds or not name.short_model else None
    drafter = name.drafter and not on_curve and phrase(DRAFTER, without_owner(name.drafter))
    return ", ".join(part for part in (name.short_model, kind, drafter, *details) if part)
