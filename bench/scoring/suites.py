"""Suites of data sets, and the figures published for them, from configs/suite/."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache, reduce
from operator import add
from typing import Any

import yaml

from bench.errors import UserError
from bench.paths import CONFIGS

CURRENT = ("shortform_2026_11", "longform", "multilingual")  # the boards that take submissions
_FILTERED_SHARE = 0.01  # of a set's rows, where the count that the filter for empty references takes is not known


@dataclass(frozen=True)
class Member:
    """One of the leaderboard's data sets. configs/suite/sets/sizes.yaml describes its counts."""

    preset: str  # in configs/dataset/
    title: str
    labels: list[str]  # shell patterns for a manifest's data set label, in lower case
    language: str = "en"
    group: str | None = None  # in a suite; the members of a group count once in the mean
    rows: int | None = None
    scored_rows: int | None = None
    least_rows: int | None = None
    words: list[int] | None = None
    scored_words: dict[str, int] = field(default_factory=dict)

    @property
    def label(self) -> str:
        """PATH_NAME_SPLIT, as the leaderboard's scripts write it in a manifest's name."""
        preset = yaml.safe_load((CONFIGS / "dataset" / f"{self.preset}.yaml").read_bytes())
        return f"{preset['path']}_{preset.get('name', '')}_{preset['split']}".replace("/", "-")

    def matches(self, dataset_label: str) -> bool:
        """Whether a manifest with this label holds this set, or a copy of it."""
        return any(fnmatchcase(dataset_label.lower(), pattern) for pattern in self.labels)

    def is_whole(self, rows: int, words: int, dropped_rows: int = 0) -> bool:
        """Whether so many scored rows and words are the published set's, as far as its size is known."""
        if self.words and not self.words[0] <= words <= self.words[1]:
            return False
        if rows + dropped_rows == self.rows:
            return True
        least_rows = self.least_rows or (1 - _FILTERED_SHARE) * (self.rows or self.scored_rows or 0)
        return least_rows <= rows <= (self.rows or rows)


@dataclass(frozen=True)
class Group:
    """Sets whose mean is one term of a suite's mean."""

    name: str
    title: str
    members: list[str]  # presets
    rounded: bool = False  # to two places, before it enters the suite's mean
    rows: int | None = None  # of all its sets together

    def mean(self, wers: Mapping[str, float]) -> float | None:
        """From its sets' WERs, or as given under its own name. None unless every set has one."""
        if self.name in wers:
            return wers[self.name]
        if not all(preset in wers for preset in self.members):
            return None
        mean = _mean(wers[preset] for preset in self.members)
        return round(mean, 2) if self.rounded else mean


@dataclass(frozen=True)
class Published:
    """One model's row in a published table."""

    model: str  # the Hub id, or else the table's name for it
    wers: dict[str, float]  # by preset, or by group where only its mean is published; no figure, no key
    mean: float | None  # over the suite's sets, from `wers`: never the table's own, which may be over others
    rtfx: float | None
    date: str
    scoring: str
    hardware: str
    credit: str
    note: str | None = None
    id: str | None = None  # a Hub id of the same weights, where `model` is another name
    revision: str | None = None  # the commit, where the weights under that id were replaced

    def is_of(self, model: str) -> bool:
        """Whether it is this model's. A manifest's name has a hyphen for the slash."""
        return _folded(model) in (_folded(self.model), _folded(self.id or self.model))


@dataclass(frozen=True)
class Suite:
    """Data sets that the leaderboard averages, with its tables and published figures."""

    name: str
    title: str
    scoring: str
    members: list[Member]
    groups: dict[str, Group]
    optional: list[Member]  # sets that its tables show outside the mean
    published: list[Published]  # each model's newest row
    csv: dict[str, dict[str, str | None]]  # the leaderboard's tables: each column's preset, group, `rtfx` or `mean`

    @property
    def presets(self) -> list[str]:
        """The names of its members' files in configs/dataset/."""
        return [member.preset for member in self.members]

    def member(self, dataset_label: str) -> Member | None:
        """The member that a manifest with this label holds."""
        return next((member for member in self.members if member.matches(dataset_label)), None)

    def mean(self, wers: Mapping[str, float]) -> float | None:
        """The leaderboard's average of rounded WERs, given by preset. None unless every member has one."""
        names = dict.fromkeys(member.group or member.preset for member in self.members)
        terms = [self.groups[name].mean(wers) if name in self.groups else wers.get(name) for name in names]
        if None in terms:
            return None
        return round(_mean(term for term in terms if term is not None), 2)

    def published_for(self, model: str, revision: str | None = None) -> Published | None:
        """The row of these weights. Where a model's weights were replaced, it takes a known revision."""
        by_revision = {row.revision: row for row in self.published if row.is_of(model)}
        if revision is None and any(by_revision):
            return None
        return by_revision.get(revision) or by_revision.get(None)


def suite_names() -> list[str]:
    """The suites that ship with the package."""
    return sorted(path.stem for path in (CONFIGS / "suite").glob("*.yaml"))


@cache
def load_suite(name: str) -> Suite:
    """The suite of this name; `UserError` if there is none."""
    if name not in suite_names():
        raise UserError(f"unknown suite {name!r}: choose from {', '.join(suite_names())}")
    stored = _read(name)
    groups = {key: Group(key, **group) for key, group in stored.get("groups", {}).items()}
    group_of = {preset: group.name for group in groups.values() for preset in group.members}
    suite = Suite(
        name=name,
        title=stored["title"],
        scoring=stored["scoring"],
        members=[replace(_members()[preset], group=group_of.get(preset)) for preset in stored["members"]],
        groups=groups,
        optional=[_members()[preset] for preset in stored.get("optional", ())],
        published=[],
        csv=stored["csv"],
    )
    newest: dict[tuple[str, str | None], Published] = {}
    for table in stored["published"]:  # the newest comes first
        for row in _published_rows(table, suite):
            newest.setdefault((row.model, row.revision), row)
    return replace(suite, published=list(newest.values()))


@cache
def find_member(dataset_label: str) -> Member | None:
    """The leaderboard's data set that a manifest with this label holds."""
    return next((member for member in _members().values() if member.matches(dataset_label)), None)


@cache
def _members() -> dict[str, Member]:
    sizes = _read("sets/sizes")
    return {preset: Member(preset, **keys, **sizes.get(preset, {})) for preset, keys in _read("sets/members").items()}


def _published_rows(name: str, suite: Suite) -> Iterator[Published]:
    """A table's rows, with the cells that the suite has a place for."""
    table = _read(f"tables/{name}")
    shared = {key: value for key, value in table.items() if key not in ("columns", "models")}
    places = {*suite.presets, *suite.groups}
    for model, row in table["models"].items():
        cells = zip(table["columns"], row["wers"], strict=True)
        wers = {column: wer for column, wer in cells if wer is not None and column in places}
        facts = {"rtfx": None} | shared | row | {"wers": wers, "mean": suite.mean(wers)}
        yield Published(model, **facts)


@cache
def _read(name: str) -> dict[str, Any]:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # every `score` reads all of these files
    return yaml.load((CONFIGS / "suite" / f"{name}.yaml").read_bytes(), loader)


def _folded(model: str) -> str:
    return model.lower().replace("/", "-")


def _mean(values: Iterable[float]) -> float:
    # Added one by one, as on the leaderboard: from Python 3.12 `sum` compensates, and a tie can round apart.
    listed = list(values)
    return reduce(add, listed) / len(listed)
