"""Suites of data sets, and the figures published for them, from configs/suite/."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, reduce
from operator import add

import yaml

from bench.errors import UserError
from bench.paths import CONFIGS

_FILTERED_SHARE = 0.01  # of a set's rows, where the count that the filter for empty references takes is not known


@dataclass(frozen=True)
class Member:
    """One data set of a suite."""

    preset: str  # in configs/dataset/
    title: str
    labels: list[str]  # shell patterns for a manifest's data set label, in lower case
    language: str = "en"
    group: str | None = None  # the members of a group count once in the mean
    rows: int | None = None  # of the published set
    least_rows: int | None = None  # that the filter for empty references leaves of them
    words: list[int] | None = None  # the fewest and the most, over the scoring versions

    def is_whole(self, rows: int, words: int, dropped_rows: int = 0) -> bool:
        """Whether so many scored rows and words are the published set's, as far as its size is known."""
        if self.words and not self.words[0] <= words <= self.words[1]:
            return False
        if rows + dropped_rows == self.rows:
            return True
        least_rows = self.least_rows or (1 - _FILTERED_SHARE) * (self.rows or 0)
        return least_rows <= rows <= (self.rows or rows)


@dataclass(frozen=True)
class Published:
    """One model's row in a published table."""

    model: str  # the Hub id, or else the table's name for it
    wers: dict[str, float]  # by preset; a set without a figure is absent
    mean: float | None  # as published, or else of a complete row
    rtfx: float | None
    date: str
    scoring: str
    hardware: str
    credit: str
    note: str | None = None
    id: str | None = None  # the Hub id, where `model` says more than that
    revision: str | None = None  # the commit, where the weights under that id were replaced


@dataclass(frozen=True)
class Suite:
    """Data sets that the leaderboard averages, with its tables and published figures."""

    name: str
    title: str
    scoring: str
    members: list[Member]
    published: list[Published]
    csv: dict[str, dict[str, str | None]]  # the leaderboard's tables: each column's preset, `rtfx` or `mean`

    @property
    def presets(self) -> list[str]:
        """The names of its members' files in configs/dataset/."""
        return [member.preset for member in self.members]

    def member(self, dataset_label: str) -> Member | None:
        """The member that a manifest with this label holds."""
        label = dataset_label.lower()
        return next((one for one in self.members if any(fnmatchcase(label, glob) for glob in one.labels)), None)

    def mean(self, wers: Mapping[str, float]) -> float | None:
        """The leaderboard's average of rounded WERs, given by preset. None unless every member has one."""
        return _suite_mean(self.members, wers)

    def published_for(self, model: str, revision: str | None = None) -> Published | None:
        """The row of these weights. Where a model's weights were replaced, it takes a known revision."""
        rows = [row for row in self.published if (row.id or row.model).lower() == model.lower()]
        by_revision = {row.revision: row for row in rows}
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
    stored = yaml.safe_load((CONFIGS / "suite" / f"{name}.yaml").read_bytes())
    sizes = yaml.safe_load((CONFIGS / "suite" / "sets" / "sizes.yaml").read_bytes())
    members = [Member(preset, **member, **sizes.get(preset, {})) for preset, member in stored["members"].items()]
    published = []
    for table in stored.get("published", []):
        for model, row in table.pop("models").items():
            cells = zip(stored["members"], row.pop("wers", [None] * len(members)), strict=True)
            wers = {preset: wer for preset, wer in cells if wer is not None}
            defaults = {"scoring": stored["scoring"], "mean": _suite_mean(members, wers), "rtfx": None}
            published.append(Published(model, wers, **defaults | table | row))
    return Suite(
        name=name,
        title=stored["title"],
        scoring=stored["scoring"],
        members=members,
        published=published,
        csv=stored["csv"],
    )


@cache
def find_member(dataset_label: str) -> Member | None:
    """The member of any suite that a manifest with this label holds."""
    members = (load_suite(name).member(dataset_label) for name in suite_names())
    return next((member for member in members if member), None)


def _suite_mean(members: list[Member], wers: Mapping[str, float]) -> float | None:
    groups = defaultdict(list)
    for member in members:
        if member.preset not in wers:
            return None
        groups[member.group or member.preset].append(wers[member.preset])
    return round(_mean(map(_mean, groups.values())), 2)


def _mean(values: Iterable[float]) -> float:
    # Added one by one, as on the leaderboard: from Python 3.12 `sum` compensates, and a tie can round apart.
    listed = list(values)
    return reduce(add, listed) / len(listed)
