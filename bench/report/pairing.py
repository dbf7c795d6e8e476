"""What `compare` is given, and which candidate goes with which baseline."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path

from bench.errors import UserError
from bench.report import traits
from bench.report.results import Result, grouped, read_result, read_results
from bench.report.scores import Identity, identify
from bench.store.manifests import find_manifests, manifest_stem
from bench.store.runs import RECORD
from bench.text import some_of

_RUN_FOLDER = re.compile(r"/runs/[^/]+-[0-9a-f]{12}/")  # without a run record, it is unfinished
_ENVIRONMENT = ("revision", "hardware", "dtype", "scoring", *traits.VERSIONS)


@dataclass(frozen=True)
class Side:
    """A manifest, with its run if it has one."""

    manifest: Path
    result: Result | None = None

    @property
    def identity(self) -> Identity:
        return identify(self.manifest, self.result.run if self.result else None)

    @property
    def rules(self) -> tuple[str, str]:
        return self.identity.scoring, self.identity.language


@dataclass
class Pairing:
    pairs: list[tuple[Side, Side]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def pair_up(baseline: Path, candidate: Path) -> Pairing:
    """Two lone runs pair whatever their settings. In folders, the latest run of a setting stands."""
    pairing = Pairing()
    olds, news = _sides(baseline, pairing, False), _sides(candidate, pairing, True)
    if len(olds) == len(news) == 1:
        pairing.pairs.append((olds[0], news[0]))
    elif all(side.result for side in olds + news):
        _pair_runs(olds, news, pairing)
    else:
        _pair_manifests(olds, news, pairing)
    return pairing


def _sides(path: Path, pairing: Pairing, candidate: bool) -> list[Side]:
    """Oldest first."""
    if not path.exists():
        raise UserError(f"{path} does not exist")
    if path.is_file():
        result = read_result(path.parent) if (path.parent / RECORD).is_file() else None
        if result and path.name in (RECORD, result.run.manifest):
            return [Side(path.parent / result.run.manifest, result)]
        return [Side(path)]
    root = path / "runs" if (path / "runs").is_dir() else path  # and not a reference that is kept beside runs/
    results = read_results(root)
    pairing.problems += results.problems
    if candidate:  # else an older run of the same setting could pass in its place
        pairing.problems += [f"{folder}: {one.label} failed: {one.error}" for folder, one in results.failures.items()]
    sides = [Side(result.folder / result.run.manifest, result) for result in results.runs]
    if not sides and not results.problems:
        finished = (file for file in find_manifests(root) if not _RUN_FOLDER.search(file.resolve().as_posix()))
        sides = list(map(Side, finished))
    if not sides:
        raise UserError(next(iter(pairing.problems), f"{path} has no finished run and no manifest"))
    return sides


def _setting(side: Side) -> tuple[Hashable, Hashable]:
    """The model, and all else that the user chose and the machine did not."""
    assert side.result
    own = side.result.traits
    model = own["model"], side.result.run.config["model"].get("revision")
    return model, (side.identity.dataset, traits.without(own, "model", *_ENVIRONMENT))


def _variant(side: Side) -> Hashable:
    """A folder can hold a setting in several of these, and none stands for another."""
    assert side.result
    return side.result.run.signature.rows_digest, side.rules, side.result.traits["dtype"]


def _pair_runs(olds: list[Side], news: list[Side], pairing: Pairing) -> None:
    offered = grouped(news, _setting)
    old_models, new_models = ({_setting(side)[0] for side in sides} for sides in (olds, news))
    gone, come = old_models - new_models, new_models - old_models
    successor = dict(zip(gone, come, strict=True)) if len(gone) == len(come) == 1 else {}
    for (model, chosen), same in grouped(olds, _setting).items():
        matches, variants = offered.pop((successor.get(model, model), chosen), []), grouped(same, _variant)
        # A run from before the code last changed must not pass in place of the latest.
        latest = {_variant(side): side for side in matches if _code(side) == _code(matches[-1])}
        spare = [side for variant, side in latest.items() if variant not in variants]
        for variant, runs in variants.items():
            if new := latest.get(variant) or (spare.pop() if spare else None):
                pairing.pairs.append((_on_like_hardware(runs, new), new))
            else:
                pairing.problems.append(_unmatched(runs[-1], news))
        pairing.notes += [f"{side.manifest.parent} has no baseline." for side in spare]
    pairing.notes += [f"{same[-1].manifest.parent} has no baseline." for same in offered.values()]


def _unmatched(old: Side, news: list[Side]) -> str:
    def differing(new: Side) -> list[str]:
        assert old.result and new.result
        ours, theirs = old.result.traits, new.result.traits
        return [key for key in ours if key not in _ENVIRONMENT and ours[key] != theirs.get(key)]

    nearest = min((differing(new) for new in news if new.identity.dataset == old.identity.dataset), key=len, default=[])
    hint = f"; the nearest differs in {some_of(nearest)}" * bool(nearest)
    return f"the candidate has no up-to-date run like {old.manifest.parent}{hint}"


def _code(side: Side) -> object:
    return side.result and side.result.traits["code"]


def _on_like_hardware(olds: list[Side], new: Side) -> Side:
    def hardware(side: Side) -> object:
        return side.result and side.result.traits["hardware"]

    return ([old for old in olds if hardware(old) == hardware(new)] or olds)[-1]


def _pair_manifests(olds: list[Side], news: list[Side], pairing: Pairing) -> None:
    def name(side: Side) -> str:
        return manifest_stem(side.manifest)

    offered = grouped(news, name)
    for stem, same in grouped(olds, name).items():
        matches = offered.pop(stem, [])
        if len(same) == len(matches) == 1:
            pairing.pairs.append((same[0], matches[0]))
        elif matches:
            pairing.problems.append(f"several manifests are named {stem}: give the two that you mean")
        else:
            pairing.problems.append(f"the candidate has no manifest named {stem}")
    pairing.notes += [f"{same[-1].manifest} has no baseline." for same in offered.values()]
