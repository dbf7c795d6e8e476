"""The baseline that each run's WER is tested against."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from datetime import datetime

from bench.analysis.grouping import grouped
from bench.analysis.results import Result
from bench.analysis.selection import has_value, matching
from bench.analysis.settings import METHOD, MODEL, RATE, REVISION, TASK, VERSIONS, Setting
from bench.errors import UserError
from bench.text import some_of

Baselines = dict[Result, Result]

_NEXT_CONDITION = re.compile(r"[\s,]+(?=[\w.]+=)")


def default_baselines(results: Sequence[Result], all_runs: Sequence[Result] = ()) -> Baselines:
    """A run's own AR run. For a run that has none, the system that was first run on its rows.

    The first is told among `all_runs` too, so that running it again under other code leaves it the first.
    """
    seniority = _seniority([*results, *all_runs])
    baselines = {}
    for peers in grouped(results, _like_systems).values():
        first = min(peers, key=seniority)
        for result in peers:
            if result.baseline or result is not first:
                baselines[result] = result.baseline or first
    return baselines


def named_baselines(
    results: Sequence[Result], all_runs: Sequence[Result], text: str, labels: Mapping[Result, str]
) -> Baselines:
    """The run that `text` names among `all_runs`, for each of `results` that shares its rows.

    `labels` has the runs' names in their tables. If several are named, each run takes the one most like itself,
    and they themselves take the first of them. `UserError` if it names none.
    """
    seniority = _seniority(all_runs)
    named = grouped(_named(all_runs, text.strip(), labels), lambda result: result.scored_rows)
    baselines = {}
    for rows, peers in grouped(results, lambda result: result.scored_rows).items():
        anchors = sorted(_standing(named.get(rows, []), any_method="=" in text), key=seniority)
        for result in peers if anchors else ():
            baseline = anchors[0] if result in anchors else _nearest(result, anchors)
            if baseline is not result:
                baselines[result] = baseline
    return baselines


def _like_systems(result: Result) -> Hashable:
    return result.scored_rows, result.setting[TASK], result.miniature, result.run.offline, result.setting[RATE]


def _seniority(results: Sequence[Result]) -> Callable[[Result], tuple[bool, bool, datetime, datetime]]:
    """A key that sorts our plain runs first, in an order of their settings that all data sets share."""
    first_run: dict[Setting, datetime] = {}
    setting_of = {result: result.setting.without(*VERSIONS) for result in results}
    for result in sorted(results, key=lambda result: result.created):
        first_run.setdefault(setting_of[result], result.created)
    return lambda result: (result.outside, result.uses_draft, first_run[setting_of[result]], result.created)


def _standing(named: list[Result], any_method: bool) -> list[Result]:
    """Superseded runs serve only if no other was named. Unless `any_method`, so do runs that decode from a draft."""
    current = [result for result in named if result.current] or named
    return [result for result in current if any_method or not result.uses_draft] or current


def _nearest(result: Result, anchors: Sequence[Result]) -> Result:
    if result.baseline and result.baseline in anchors:
        return result.baseline
    return min(anchors, key=lambda one: (one.model != result.model, len(one.setting.differences(result.setting))))


def _named(results: Sequence[Result], text: str, labels: Mapping[Result, str]) -> list[Result]:
    """By the most exact reading of the text that fits any run."""
    wanted = text.casefold()
    folder = text.rstrip("/").rpartition("/")[2]
    readings: list[Callable[[Result], bool]] = [
        lambda result: folder in (result.name, result.manifest_path.name if result.outside else None),
        lambda result: any(has_value(result, key, [text]) for key in (MODEL, METHOD, REVISION, "commit")),
        lambda result: labels[result].casefold() == wanted,
    ]
    for fits in readings:
        if found := list(filter(fits, results)):
            return found
    if "=" in text:
        found = matching(results, _NEXT_CONDITION.split(text))
    else:
        found = [one for one in results if wanted and wanted in f"{one.model}, {labels[one]}, {one.name}".casefold()]
        models = list(dict.fromkeys(result.model for result in found))
        if len(models) > 1 and any(wanted in model.casefold() for model in models):
            raise UserError(f"--baseline {text} could be {some_of(models)}: give more of the name")
    if not found:
        models = list(dict.fromkeys(result.model for result in results))
        raise UserError(
            f"--baseline {text} names no run: give a model ({some_of(models)}), a method, a system as its table "
            "names it, a folder under runs/, or KEY=VALUE"
        )
    return found
