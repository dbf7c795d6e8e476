"""What a report is asked for, and the runs that `--run` and `--only` choose."""

import difflib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from bench.analysis.grouping import grouped
from bench.analysis.results import Result
from bench.analysis.settings import DRAFTER, METHOD, MODEL, WEIGHTS
from bench.errors import UserError
from bench.scoring.suites import find_member
from bench.text import natural_order, some_of

_SHORTEST_HASH = 6  # characters that may stand for a whole commit or revision
_ALIASES = {
    "decoding": METHOD,
    "task": "task.name",
    "model.id": MODEL,
    "model.revision": "revision",
    "decoding.drafter": DRAFTER,
}


@dataclass(frozen=True)
class ReportOptions:
    """Those of `draftbench report`."""

    runs: tuple[str, ...] = ()  # folders under runs/
    only: tuple[str, ...] = ()  # KEY=VALUE
    baseline: str | None = None
    by: tuple[str, ...] = ()  # columns to slice by
    manifests: tuple[Path, ...] = ()  # outside ones, or folders of them
    audio: bool = False
    spec: Path | None = None

    @property
    def narrows(self) -> bool:
        """Whether they leave runs out."""
        return bool(self.runs or self.only)


def selected(results: Sequence[Result], options: ReportOptions) -> list[Result]:
    """The runs that the options choose. `UserError` if a name or a condition chooses none."""
    if unknown := [name for name in options.runs if all(result.name != name for result in results)]:
        raise UserError(f"there is no run named {some_of(unknown)}")
    named = list(results)
    if options.runs:
        named = [result for result in results if result.name in options.runs or (result.outside and options.manifests)]
    chosen = matching(named, options.only)
    if options.only and not chosen:
        raise UserError(_why_none(named, options.only))
    return chosen


def matching(results: Sequence[Result], conditions: Sequence[str]) -> list[Result]:
    """The runs that meet these `KEY=VALUE` conditions. Values of one key are alternatives, as in `KEY=A,B`."""
    keys = _keys(results)
    parsed = [_parsed(condition, keys) for condition in conditions]
    wanted = {
        key: [value for _, values in same for value in values]
        for key, same in grouped(parsed, lambda condition: condition[0]).items()
    }
    return [result for result in results if all(has_value(result, key, values) for key, values in wanted.items())]


def whole_key(given: str, results: Sequence[Result]) -> str:
    """The key of these runs that `given` names or ends. `UserError` if there is none, or several."""
    return _parsed(f"{given}=", _keys(results))[0]


def has_value(result: Result, key: str, values: Sequence[str]) -> bool:
    """Whether the run has one of these values, in any case and any usual spelling. `*` stands for any text."""
    is_hash = key in ("commit", *WEIGHTS)
    return any(_is_same(own, value.strip(), is_hash) for own in _spellings(result, key) for value in values)


def _is_same(own: str, wanted: str, is_hash: bool) -> bool:
    own = own.casefold()
    wanted = wanted.casefold()
    if own == wanted or ("*" in wanted and fnmatchcase(own, wanted)):
        return True
    if is_hash:
        return len(wanted) >= _SHORTEST_HASH and own.startswith(wanted)
    try:
        return float(own) == float(wanted)
    except ValueError:
        return False


def _model_names(result: Result) -> list[object]:
    asked = result.run.config.get("model", {}).get("id")
    return [result.model, result.model.rpartition("/")[2], result.run.signature.model, result.run.model_path, asked]


def _drafter_names(result: Result) -> list[object]:
    drafter = result.setting[DRAFTER]
    return [drafter, drafter and drafter.rpartition("/")[2], result.run.config.get("decoding", {}).get("drafter")]


def _dataset_names(result: Result) -> list[object]:
    label = result.data.label
    source = result.run.config["dataset"]
    member = find_member(label)
    preset = member.preset if member else label.removesuffix(f"_{source.get('split')}")
    return [result.dataset, label, preset, source.get("name"), source["path"], Path(source["path"]).name]


_NAMES_OF_KEY: dict[str, Callable[[Result], list[object]]] = {
    MODEL: _model_names,
    DRAFTER: _drafter_names,
    "dataset": _dataset_names,
    "run": lambda result: [result.name],
    "commit": lambda result: [result.run.commit],
    "language": lambda result: [result.data.language],
}


def _spellings(result: Result, key: str) -> list[str]:
    """The first is the one to show. A run without a value has `null`."""
    if key in _NAMES_OF_KEY:
        names = _NAMES_OF_KEY[key](result)
    elif key in result.setting.values:
        names = [result.setting[key]]
    else:
        names = [_config_values(result).get(key)]
    return [str(name) for name in names if name not in (None, "")] or ["null"]


def _config_values(result: Result) -> dict[str, object]:
    """The keys that choose the data or the device, which are no part of a setting."""
    config = result.run.config
    plain = {key: value for key, value in config.items() if not isinstance(value, dict)}
    return plain | {f"dataset.{key}": value for key, value in config["dataset"].items()}


def _keys(results: Sequence[Result]) -> list[str]:
    own = (key for result in results for key in (*result.setting, *_config_values(result)))
    return list(dict.fromkeys([*_NAMES_OF_KEY, *own]))


def _parsed(condition: str, keys: Sequence[str]) -> tuple[str, list[str]]:
    """The whole key, for which its last part may stand, and the values. A value may itself hold commas."""
    given, equals, value = condition.partition("=")
    if not equals:
        raise UserError(f"{condition!r} is not KEY=VALUE, such as model=whisper-small or batch_size=4,8")
    given = _ALIASES.get(given.strip(), given.strip())
    fitting = [given] if given in keys else [key for key in keys if key.endswith(f".{given}")]
    if len(fitting) > 1:
        raise UserError(f"{given} could be {some_of(fitting)}: give the whole key")
    if not fitting:
        close = difflib.get_close_matches(given, keys) or [MODEL, "dataset", METHOD, "batch_size"]
        raise UserError(f"no run has a setting named {given!r}; try {some_of(close)}")
    return fitting[0], [value, *value.split(",")]


def _why_none(results: Sequence[Result], conditions: Sequence[str]) -> str:
    keys = _keys(results)
    for condition in conditions:
        if not matching(results, [condition]):
            key, _ = _parsed(condition, keys)
            present = sorted({_spellings(result, key)[0] for result in results}, key=natural_order)
            return f"no run has {condition}; their values are {some_of(present)}"
    return f"no run has all of {' and '.join(conditions)}"
