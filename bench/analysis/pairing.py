"""What `compare` is given, and which candidate goes with which baseline."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import product
from pathlib import Path, PurePath
from typing import NamedTuple

from bench.analysis.grouping import grouped
from bench.analysis.manifests import Manifest, bare_manifests
from bench.analysis.results import Result, read_results
from bench.analysis.settings import (
    DTYPE,
    ENGINE,
    ENVIRONMENT,
    HARDWARE,
    MAX_CLIP,
    MODEL,
    RULES,
    SCORING,
    UNIT,
    VERSIONS,
    WEIGHTS,
    Setting,
)
from bench.config.choices import EngineName
from bench.errors import UserError
from bench.store.manifests import manifest_stem
from bench.store.runs import RECORD
from bench.text import shared_tail, some_of


@dataclass
class Pairing:
    """Baselines with their candidates, and what was left over."""

    pairs: list[tuple[Manifest, Manifest]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # baselines without a candidate; failed or unreadable runs
    notes: list[str] = field(default_factory=list)  # candidates without a baseline


class _Model(NamedTuple):
    """A model as the user asked for it."""

    label: str
    revision: str | None
    url: str | None


class _Choice(NamedTuple):
    """What the user chose, as opposed to what the machine and the day brought."""

    model: _Model
    dataset: str
    rest: Setting


def pair_up(baseline: Path, candidate: Path) -> Pairing:
    """Two lone runs pair whatever their settings. In folders, the last run asked for stands for its setting."""
    pairing = Pairing()
    olds = _manifests(baseline, pairing, with_failures=False)
    news = _manifests(candidate, pairing, with_failures=True)  # else an older run could pass for one that failed
    old_runs = [manifest.result for manifest in olds if manifest.result]
    new_runs = [manifest.result for manifest in news if manifest.result]
    all_stored = len(old_runs) == len(olds) and len(new_runs) == len(news)
    lone = len(olds) == len(news) == 1
    if lone and all_stored and not (_names_one_run(baseline) and _names_one_run(candidate)):
        lone = _same_source(old_runs[0], new_runs[0])
    if lone:
        pairing.pairs.append((olds[0], news[0]))
    elif all_stored:
        _pair_runs(old_runs, new_runs, pairing)
    else:
        _pair_by_name(olds, news, pairing)
    return pairing


def _names_one_run(path: Path) -> bool:
    return path.is_file() or (path / RECORD).is_file()


def _manifests(path: Path, pairing: Pairing, with_failures: bool) -> list[Manifest]:
    """Stored runs come in the order in which they were last asked for."""
    if not path.exists():
        raise UserError(f"{path} does not exist")
    if path.is_file():
        return [Manifest.at(path)]
    root = path / "runs" if (path / "runs").is_dir() else path  # and not a reference that is kept beside runs/
    results = read_results(root)
    pairing.problems += results.problems
    if with_failures:
        pairing.problems += [f"{folder}: {one.label} failed: {one.error}" for folder, one in results.failures.items()]
    manifests = [Manifest.of(result) for result in results.runs]
    if not manifests and not results.problems:
        manifests = list(map(Manifest, bare_manifests(root)))
    if not manifests:
        raise UserError(next(iter(pairing.problems), f"{path} has no finished run and no manifest"))
    return manifests


def _choice(result: Result) -> _Choice:
    asked = result.run.config.get("model", {})
    # Releases up to 0.2.0 stored the default engine even for a family that has none.
    setting = result.setting.with_value(ENGINE, result.setting[ENGINE] or EngineName.packed)
    return _Choice(
        model=_Model(result.model, asked.get("revision"), asked.get("url")),
        dataset=result.data.label,
        rest=setting.without(MODEL, MAX_CLIP, *ENVIRONMENT),
    )


def _variant(result: Result) -> Hashable:
    """A folder can hold one choice in several of these, and none stands for another."""
    return result.data, result.setting.scoring, result.setting[DTYPE], result.setting[MAX_CLIP]


def _only_version_differs(old: Result, new: Result) -> bool:
    """Another scoring version can choose other rows of the same data."""
    differences = old.setting.differences(new.setting)
    return SCORING in differences and {UNIT, RULES, DTYPE, MAX_CLIP}.isdisjoint(differences) and _same_source(old, new)


def _same_source(old: Result, new: Result) -> bool:
    """Whether the data has the same revision, or lies in the same place. Files can share a name, ids and text."""
    if old.data.revision == new.data.revision:
        return True
    return Path(old.run.config["dataset"]["path"]) == Path(new.run.config["dataset"]["path"])


# From the closest match to the loosest, so that no run takes the candidate that suits another better.
_MATCHES: tuple[Callable[[Result, Result], bool], ...] = (
    lambda old, new: _variant(old) == _variant(new),
    lambda old, new: _only_version_differs(old, new) and old.data == new.data,
    _only_version_differs,
    lambda old, new: old.data == new.data,
    lambda old, new: _same_source(old, new) and old.data.rows_digest == new.data.rows_digest,
    _same_source,
)


def _successors(olds: list[Result], news: list[Result]) -> dict[_Model, _Model]:
    """The candidate's model for each of the baseline's that has one.

    Each side labels its folders by itself, so those of one name pair by how much of their paths agrees.
    """
    gone = {_choice(result).model: result for result in olds}
    come = {_choice(result).model: result for result in news}

    def likeness(pair: tuple[_Model, _Model]) -> tuple[bool, int, datetime, datetime]:
        old, new = pair
        paths = [PurePath(result.run.model_path or result.model).parts for result in (gone[old], come[new])]
        return old.url == new.url, shared_tail(*paths), come[new].asked, gone[old].asked

    namesakes = [
        (old, new)
        for old, new in product(gone, come)
        if (gone[old].run.signature.model, old.revision) == (come[new].run.signature.model, new.revision)
    ]
    successors = {}
    for old, new in sorted(namesakes, key=likeness, reverse=True):
        if old in gone and new in come:
            successors[old] = new
            del gone[old], come[new]
    if len(gone) == len(come) == 1:
        successors |= dict(zip(gone, come, strict=True))
    return successors


def _pair_runs(olds: list[Result], news: list[Result], pairing: Pairing) -> None:
    successors = _successors(olds, news)
    offered = {choice: _up_to_date(runs) for choice, runs in grouped(news, _choice).items()}
    for choice, runs in grouped(olds, _choice).items():
        successor = successors.get(choice.model)
        candidates = offered.get(choice._replace(model=successor), []) if successor else []
        waiting = list(grouped(runs, _variant).values())
        for matches in _MATCHES:
            for reruns in list(waiting):
                new = next((one for one in reversed(candidates) if matches(reruns[-1], one)), None)
                if new:
                    pairing.pairs.append((Manifest.of(_on_like_hardware(reruns, new)), Manifest.of(new)))
                    candidates.remove(new)
                    waiting.remove(reruns)
        pairing.problems += [_unmatched(reruns[-1], news) for reruns in waiting]
    pairing.notes += [f"{result.folder} has no baseline." for left in offered.values() for result in left]


def _up_to_date(runs: list[Result]) -> list[Result]:
    """The last of each variant. A run from before the weights or the code last changed must not pass."""
    latest = runs[-1].setting
    fresh = [result for result in runs if {*WEIGHTS, *VERSIONS}.isdisjoint(result.setting.differences(latest))]
    return [reruns[-1] for reruns in grouped(fresh, _variant).values()]


def _on_like_hardware(olds: list[Result], new: Result) -> Result:
    alike = [old for old in olds if old.setting[HARDWARE] == new.setting[HARDWARE]]
    return (alike or olds)[-1]


def _unmatched(old: Result, news: list[Result]) -> str:
    chosen = old.setting.without(*ENVIRONMENT)
    on_its_data = [new for new in news if new.data.label == old.data.label and _same_source(old, new)]
    if not on_its_data:
        return f"the candidate has no run on {old.run.config['dataset']['path']} ({old.dataset}), like {old.folder}"
    problem = f"the candidate has no up-to-date run like {old.folder}"
    if nearest := min((chosen.differences(new.setting.without(*ENVIRONMENT)) for new in on_its_data), key=len):
        problem += f"; the nearest differs in {some_of(nearest)}"
    return problem


def _pair_by_name(olds: list[Manifest], news: list[Manifest], pairing: Pairing) -> None:
    offered = grouped(news, lambda manifest: manifest_stem(manifest.path))
    for stem, same in grouped(olds, lambda manifest: manifest_stem(manifest.path)).items():
        matches = offered.pop(stem, [])
        if len(same) == len(matches) == 1:
            pairing.pairs.append((same[0], matches[0]))
        elif matches:
            pairing.problems.append(f"several manifests are named {stem}: give the two that you mean")
        else:
            pairing.problems.append(f"the candidate has no manifest named {stem}")
    pairing.notes += [f"{same[-1].path} has no baseline." for same in offered.values()]
