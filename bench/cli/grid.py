"""The jobs that overrides stand for: with an experiment's sweep and a suite's sets, in every combination."""

import math
from collections.abc import Mapping
from itertools import islice, product

from hydra.core.override_parser.types import IntervalSweep, Override, RangeSweep

from bench.cli.grammar import parse
from bench.errors import UserError
from bench.scoring.suites import load_suite

MOST_JOBS = 10_000


def with_implied(typed: list[Override], params: Mapping[str, str]) -> list[Override]:
    """With the sweep in `hydra.sweeper.params`, where the user has not chosen otherwise."""
    keys = {override.key_or_group for override in typed}
    implied = dict(params)
    # An id or a path stands alone: it inherits no preset's revision, name or split. So does a server.
    if "model.id" in keys or names_a_server(typed):
        implied |= {"model": "custom", "model.revision": "null"}
    if "dataset.path" in keys:
        implied["dataset"] = "custom"
    return [*(parse(f"{key}={value}") for key, value in implied.items() if key.lstrip("+") not in keys), *typed]


def names_a_server(overrides: list[Override]) -> bool:
    """Whether `model.id` is a served model's name."""
    return any(override.key_or_group == "model.url" and override.value() for override in overrides)


def with_suite(overrides: list[Override], typed: list[Override]) -> list[Override]:
    """With a suite's sets and scoring version in its place, where the user has not chosen otherwise."""
    keys = {override.key_or_group for override in typed}
    expanded = [override for override in overrides if override.key_or_group != "suite"]
    for suite in (override for override in overrides if override.key_or_group == "suite"):
        if suite.is_sweep_override():
            raise UserError("a command runs one suite")
        members = load_suite(suite.get_value_element_as_str())
        if not any(override.key_or_group == "dataset" for override in expanded):
            expanded.insert(0, parse(f"dataset={','.join(members.presets)}"))
        # An experiment's suite lends its rules to no other data; one that the user names does.
        if "scoring" not in keys and ("suite" in keys or not keys & {"dataset", "dataset.path"}):
            expanded.append(parse(f"scoring={members.scoring}"))
    return expanded


def combinations(overrides: list[Override]) -> list[tuple[str, ...]]:
    """The overrides of each job of a grid. The last key changes fastest."""
    if endless := [one for one in overrides if one.is_sweep_override() and not one.is_discrete_sweep()]:
        raise UserError(
            f"{endless[0].input_line} is no list of values: use a,b,c or range(start,stop,step), or experiment=search"
        )
    axes = [_values(override) for override in overrides]
    if math.prod(map(len, axes)) > MOST_JOBS:
        raise UserError(f"the sweep has more than {MOST_JOBS:,} jobs; `draftbench tune` covers thresholds in one pass")
    return list(product(*axes))


def probes(overrides: list[Override]) -> list[tuple[str, ...]]:
    """Jobs that stand for a search space: each choice and both ends of each range, one key at a time."""
    axes = [_ends(override) for override in overrides]
    first = [axis[0] for axis in axes]
    varied = [(*first[:at], value, *first[at + 1 :]) for at, axis in enumerate(axes) for value in axis[1:]]
    return [tuple(first), *varied]


def _values(override: Override) -> list[str]:
    if not override.is_sweep_override():
        return [str(override.input_line)]
    values = [f"{override.get_key_element()}={one}" for one in islice(override.sweep_string_iterator(), MOST_JOBS + 1)]
    if not values:
        raise UserError(f"{override.input_line} has no values")
    return values


def _ends(override: Override) -> list[str]:
    match override.value():
        # Optuna's ranges include their stop.
        case IntervalSweep(start=start, end=end) | RangeSweep(start=start, stop=end):
            return [f"{override.get_key_element()}={value}" for value in (start, end)]
    return _values(override)
