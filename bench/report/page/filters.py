"""The page's filters: one for each setting in which the runs differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from bench.analysis import settings
from bench.analysis.grouping import grouped
from bench.analysis.results import Result
from bench.report.names import phrase
from bench.text import natural_order

NOT_SET = "none"

# These tell one system from another, so they are offered whenever they differ.
_MAIN = {
    settings.DRAFTER: "Drafter",
    settings.BATCH: "Batch size",
    settings.SCENARIO: "Scenario",
    settings.HARDWARE: "Hardware",
    settings.DTYPE: "Precision",
    settings.SCORING: "Scoring",
}
_TITLES = {
    settings.BEAMS: "Beams",
    settings.GATE: "Gate threshold",
    settings.VERIFIER: "Verifier threshold",
    settings.RATE: "Requests a second",
    settings.REVISION: "Revision",
    settings.CODE: "Code",
    settings.LIBRARIES: "Libraries",
}
_ABRIDGED = (settings.LIBRARIES, settings.REVISION)


@dataclass(frozen=True)
class Filter:
    """One setting, and the runs that have each of its values."""

    key: str  # in the page's address
    title: str
    runs: dict[str, list[str]]  # their names, by value
    main: bool = True  # it starts unfolded


def filters(results: Sequence[Result]) -> list[Filter]:
    """Those that would narrow these runs, the most used first."""
    found = [
        _filter(results, "dataset", "Data set", lambda result: result.dataset),
        _filter(results, settings.MODEL, "Model", lambda result: result.model),
        _filter(results, "method", "Method", lambda result: str(result.setting.kind)),
    ]
    found += [_setting_filter(results, key, title, main=True) for key, title in _MAIN.items()]
    systems = grouped(results, lambda result: (result.model, result.setting[settings.DRAFTER])).values()
    for key in dict.fromkeys(key for result in results for key in result.setting):
        if key in (settings.METHOD, *_MAIN):
            continue
        if any(len({result.setting[key] for result in system} - {None}) > 1 for system in systems):
            found.append(_setting_filter(results, key, _TITLES.get(key, key), main=False))
    return [one for one in found if _narrows(one)]


def _narrows(one: Filter) -> bool:
    """To have no drafter is a choice, but other values are only absent where they do not apply."""
    return len(one.runs if one.key == settings.DRAFTER else one.runs.keys() - {NOT_SET}) > 1


def _setting_filter(results: Sequence[Result], key: str, title: str, main: bool) -> Filter:
    def value_of(result: Result) -> Any:
        value = result.setting[key]
        return phrase(key, value) if value and key in _ABRIDGED else value

    return _filter(results, key, title, value_of, main)


def _filter(
    results: Sequence[Result], key: str, title: str, value_of: Callable[[Result], Any], main: bool = True
) -> Filter:
    runs: dict[str, list[str]] = {}
    for result in sorted(results, key=lambda result: _order(value_of(result))):
        runs.setdefault(_text(value_of(result)), []).append(result.name)
    return Filter(key, title, runs, main)


def _text(value: Any) -> str:
    if value is None or value == "":
        return NOT_SET
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _order(value: Any) -> tuple[Any, ...]:
    """Numbers, then words, then no value."""
    if isinstance(value, int | float):
        return 0, value
    return (2,) if _text(value) == NOT_SET else (1, natural_order(str(value)))
