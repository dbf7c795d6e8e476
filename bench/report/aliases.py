"""The names and looks that a paper gives its systems, in place of those that a report makes up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from bench.analysis.grouping import grouped
from bench.analysis.settings import Setting
from bench.report.names import draft_sources, names


@dataclass(frozen=True)
class Alias:
    """One of a paper's systems: a setting, or several that make a sweep."""

    name: str
    look: Mapping[str, Any] = field(compare=False)  # its colour, marker and dash, as keywords of `Axes.plot`


Aliases = Mapping[Setting, Alias]


def system_names(
    settings: Sequence[Setting], aliases: Aliases, ignored: Sequence[str] = (), short: bool = False
) -> list[str]:
    """A name for each setting that says nothing of the `ignored` keys. A `short` one is for a paper."""
    if not aliases:
        named = names(settings, ignored)
        if short and len(draft_sources(settings)) == 1:  # the signature names it
            named = [replace(name, drafter=None) for name in named]
        return [name.short if short else str(name) for name in named]
    details = sweep_details(settings, aliases, ignored)
    return [", ".join(filter(None, (aliases[setting].name, details[setting]))) for setting in settings]


def labels_of(settings: Sequence[Setting], aliases: Aliases) -> dict[Setting, str]:
    """Short `system_names` for a table's rows, and the alias of any other setting, such as a baseline's."""
    own = dict(zip(settings, system_names(settings, aliases, short=True), strict=True))
    return {setting: alias.name for setting, alias in aliases.items()} | own


def sweep_details(settings: Sequence[Setting], aliases: Aliases, ignored: Sequence[str] = ()) -> dict[Setting, str]:
    """What tells each setting from the others that have its alias; empty where there are none."""
    details = {}
    for sweep in grouped(settings, aliases.__getitem__).values():
        named = names(sweep, ignored)
        alike = [part for part in ("kind", "thresholds", "drafter") if len({getattr(one, part) for one in named}) == 1]
        for setting, name in zip(sweep, named, strict=True):
            details[setting] = replace(name, **dict.fromkeys(alike, "")).short  # type: ignore[arg-type]
    return details
