"""The shortest names that tell a group of settings apart, and what those names leave out."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from bench.analysis.grouping import grouped
from bench.analysis.results import OUTSIDE, Result
from bench.analysis.settings import (
    ARRIVAL_SEED,
    BATCH,
    BEAMS,
    CODE,
    DRAFTER,
    DRAFTER_CODE,
    DRAFTER_KEYS,
    DRAFTER_REVISION,
    DTYPE,
    ENGINE,
    GATE,
    HARDWARE,
    LIBRARIES,
    METHOD,
    MODEL,
    RATE,
    REVISION,
    RULE_OPTIONS,
    RULES,
    RUNS_ON,
    SCENARIO,
    SCORING,
    TASK,
    UNIT,
    VERIFIER,
    Kind,
    Setting,
    default_values,
)
from bench.config.choices import Method
from bench.digest import digest
from bench.records import is_miniature

_OPTIONS = "model.options."
_SEARCH = f"{_OPTIONS}search"  # set where a CTC checkpoint's n-gram model goes unused, which every name must say
_PHRASES = {
    _SEARCH: "{}",
    BATCH: "batch {}",
    ENGINE: "{} engine",
    RUNS_ON: "{}",
    TASK: "{} task",
    SCENARIO: "{} scenario",
    ARRIVAL_SEED: "arrival seed {}",
    SCORING: "scoring {}",
    UNIT: "by {}s",
    RULES: "rules {}",
    CODE: "code {}",
    REVISION: "revision {}",
    DRAFTER: "drafter {}",
    DRAFTER_REVISION: "drafter revision {:.8}",
    DRAFTER_CODE: "drafter code {}",
    HARDWARE: "{}",
    DTYPE: "{}",
}
_ALWAYS_STATED = (MODEL, DRAFTER, BATCH, ENGINE, RUNS_ON, HARDWARE, DTYPE, SCORING, RULES, CODE)
_THRESHOLDS_OF_KIND: dict[str, tuple[str, ...]] = {
    Kind.both_checks: (GATE, VERIFIER),
    Kind.gate_only: (GATE,),
    Kind.verifier_only: (VERIFIER,),
}
_LONGEST_VALUE = 32


@dataclass(frozen=True)
class Name:
    """A setting's name among others, in parts."""

    model: str | None  # None if all have the same
    short_model: str | None  # without its owner, unless that tells it from another
    kind: str
    thresholds: str
    drafter: str | None
    details: tuple[str, ...]  # whatever else sets it apart

    @property
    def method(self) -> str:
        """Such as `AR` or `Speculative 0.7/0.2`."""
        return f"{self.kind} {self.thresholds}".strip()

    def __str__(self) -> str:
        return self._joined(self.model, self.drafter)

    @property
    def short(self) -> str:
        """Without the owners of the model and the drafter."""
        return self._joined(self.short_model, self.drafter and without_owner(self.drafter))

    def _joined(self, model: str | None, drafter: str | None) -> str:
        parts = [model and phrase(MODEL, model), self.method, drafter and phrase(DRAFTER, drafter), *self.details]
        return ", ".join(part for part in parts if part)


def names(settings: Sequence[Setting], ignored: Sequence[str] = ()) -> list[Name]:
    """Each setting's method and drafter, and those of its values that are not common to all."""
    settings = list(map(_as_stated, settings))
    models = _values(settings, MODEL)
    several_models = len(models) > 1
    uses = Counter(map(without_owner, models))
    short = {model: without_owner(model) if uses[without_owner(model)] == 1 else model for model in models}
    known = _known(settings)
    varying = [key for key in _keys(known, [*ignored, MODEL, DRAFTER]) if key == _SEARCH or _varies(known, key)]
    return [
        Name(
            model=setting[MODEL] if several_models or _is_outside(setting) else None,
            short_model=short[setting[MODEL]] if several_models or _is_outside(setting) else None,
            kind="outside manifest" if _is_outside(setting) else setting.kind,
            thresholds="/".join(f"{setting[key]:.10g}" for key in _THRESHOLDS_OF_KIND.get(setting.kind, ())),
            drafter=setting[DRAFTER],
            details=tuple(phrase(key, setting[key]) for key in varying if setting[key] not in (None, "")),
        )
        for setting in settings
    ]


def full_names(settings: Sequence[Setting], ignored: Sequence[str] = ()) -> list[str]:
    """`names`, as text."""
    return [str(name) for name in names(settings, ignored)]


def run_names(results: Iterable[Result], short: bool = False) -> dict[Result, str]:
    """Each run's name among these; with `short`, without the owners of models."""
    listed = list(dict.fromkeys(results))
    named = zip(listed, names([result.setting for result in listed]), strict=True)
    return {result: name.short if short else str(name) for result, name in named}


def table_names(results: Iterable[Result]) -> dict[Result, str]:
    """Each run's name among those on the same rows, as in the table of its data set."""
    tables = grouped(results, lambda result: result.scored_rows).values()
    return {result: name for peers in tables for result, name in run_names(peers).items()}


def common(settings: Sequence[Setting], ignored: Sequence[str] = ()) -> str:
    """The signature that all share, and shared values that are not defaults.

    Beside outside manifests, whose settings are unknown, what only our runs share is marked as ours.
    """
    settings = list(map(_as_stated, settings))
    shared = _shared_phrases(settings, ignored)
    ours = [one for one in _shared_phrases(_known(settings), ignored) if one not in shared]
    return ", ".join(shared) + (f"; our runs: {', '.join(ours)}" if ours else "")


def _shared_phrases(settings: Sequence[Setting], ignored: Sequence[str]) -> list[str]:
    phrases = []
    for key in _keys(settings, ignored):
        values = draft_sources(settings) if key == DRAFTER else _values(settings, key)
        if len(values) != 1:
            continue
        (value,) = values
        if _worth_stating(key, value):
            phrases.append(phrase(key, value))
    return phrases


def draft_sources(settings: Sequence[Setting]) -> set[Any]:
    """The drafters among these settings, with None for a model that checks the drafts of its own head."""
    checking = (Method.speculative, Method.lossless)
    return {setting[DRAFTER] for setting in settings if setting[DRAFTER] or setting[METHOD] in checking}


def phrase(key: str, value: Any) -> str:
    """One value of a setting, in a few words."""
    if key == MODEL:
        return f"the miniature {value}" if is_miniature(value) else value
    if key == BEAMS:
        return "1 beam" if value == 1 else f"{value} beams"
    if key == REVISION and re.fullmatch(r"[0-9a-f]{12,}", str(value)):  # a served model's is the user's own words
        value = value[:8]
    if key == RATE:
        return f"{value:g} requests/s"
    if key == LIBRARIES:
        return f"libraries {digest(value, 6)}"
    if key in _PHRASES:
        return _PHRASES[key].format(str(value))
    label = key.removeprefix(_OPTIONS) if key.startswith(_OPTIONS) else key.rpartition(".")[2]
    text = str(value).removesuffix(".0")
    if len(text) > _LONGEST_VALUE:
        text = f"{text[:20]}... {digest(text, 6)}"
    return f"{label}={text}"


def without_owner(model: str) -> str:
    """`whisper-small` for `openai/whisper-small`."""
    return model.rpartition("/")[2]


def _is_outside(setting: Setting) -> bool:
    return setting[METHOD] == OUTSIDE


def _known(settings: Sequence[Setting]) -> Sequence[Setting]:
    """Those of our own runs, if there are any."""
    return [setting for setting in settings if not _is_outside(setting)] or settings


def _as_stated(setting: Setting) -> Setting:
    """`engine=packed` is a setting of every run, but is not said of a model that runs on something else."""
    return setting.with_value(ENGINE, None) if setting[RUNS_ON] else setting


def _worth_stating(key: str, value: Any) -> bool:
    if value in (None, "") or key == UNIT:  # the name of the rate tells its unit
        return False
    return (
        key in _ALWAYS_STATED or key.startswith((_OPTIONS, *RULE_OPTIONS)) or value != default_values().get(key, value)
    )


def _varies(settings: Sequence[Setting], key: str) -> bool:
    """A value that belongs to a model or a drafter needs no mention where that name tells it."""
    groups: Iterable[Sequence[Setting]] = [settings]
    if key in DRAFTER_KEYS:
        groups = grouped(settings, lambda setting: setting[DRAFTER]).values()
    elif key in (REVISION, CODE) or key.startswith("model."):
        groups = grouped(settings, lambda setting: setting[MODEL]).values()
    return any(len(_values(group, key)) > 1 for group in groups)


def _keys(settings: Iterable[Setting], ignored: Sequence[str]) -> list[str]:
    keys = dict.fromkeys(key for setting in settings for key in setting)
    return [key for key in keys if key not in (METHOD, GATE, VERIFIER, *ignored)]


def _values(settings: Iterable[Setting], key: str) -> set[Any]:
    return {setting[key] for setting in settings if setting.reads(key)}
