"""A manifest on disk, with what its run recorded or else what its name implies."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bench.analysis.results import Result, read_result
from bench.analysis.settings import SCORING_KEYS
from bench.errors import UserError
from bench.records import Row
from bench.scoring.languages import ENGLISH
from bench.scoring.suites import find_member
from bench.scoring.user_rules import UserRules
from bench.scoring.wer import Scorer, default_version, shared_scorer
from bench.store.manifests import find_manifests, manifest_stem, parse_manifest_name, read_manifest
from bench.store.runs import RECORD
from normalizer.text import AUGUST, MARCH

_LANGUAGE_IN_LABEL = re.compile(r"(?:fleurs|mcv|mls)_([a-z]{2})_|_(de|fr|it|es|pt|nl)_(?:test|dev|validation)$")
_CASE_OR_PUNCTUATION = re.compile(r"[A-Z,?!']")
_RUN_FOLDER = re.compile(r"/runs/[^/]+-[0-9a-f]{12}(-\d+)?/")  # without a run record, it is unfinished


@dataclass(frozen=True)
class AskedScoring:
    """The scoring that a command names. What it leaves None is each manifest's own."""

    version: str | None = None
    language: str | None = None
    unit: str | None = None
    rules: UserRules | None = None
    normalized: bool = False

    def __post_init__(self) -> None:
        Scorer(self.version or AUGUST, self.language, normalized=True, unit=self.unit)  # refuses bad options

    def rules_over(self, own: UserRules | None) -> UserRules | None:
        """A run's own normalizer and replacements, each unless another is asked for."""
        if not (own and self.rules):
            return own or self.rules
        with_normalizer = self.rules if self.rules.normalizer else own
        return replace(with_normalizer, replacements=self.rules.replacements or own.replacements)


@dataclass(frozen=True)
class Manifest:
    """A file of rows. Without a `result` it is bare: another runner's, or copied out of its run's folder."""

    path: Path
    result: Result | None = None

    @classmethod
    def at(cls, path: Path) -> "Manifest":
        """The manifest at this path, or the one that this `run.json` names."""
        if not (path.parent / RECORD).is_file():
            return cls(path)
        result = read_result(path.parent)
        if path.name == RECORD:
            return cls.of(result)
        return cls(path, result) if manifest_stem(path) == manifest_stem(result.manifest_path) else cls(path)

    @classmethod
    def of(cls, result: Result) -> "Manifest":
        """A stored run's manifest."""
        return cls(result.manifest_path, result)

    @property
    def model(self) -> str | None:
        """None if neither a run nor the file's name tells."""
        if self.result:
            return self.result.model
        named = parse_manifest_name(self.path)
        return named[0] if named else None

    @property
    def revision(self) -> str | None:
        """Of the model's weights; only a run records it."""
        return self.result.run.signature.model_revision if self.result else None

    @property
    def dataset(self) -> str:
        """The data set's label."""
        if self.result:
            return self.result.data.label
        named = parse_manifest_name(self.path)
        return named[1] if named else manifest_stem(self.path)

    @property
    def language(self) -> str | None:
        """None if it was never named, so that English would only be assumed."""
        if self.result:
            language = self.result.data.language
            return language if language != ENGLISH or self.result.run.config.get("language_named") else None
        member = find_member(self.dataset)
        if member and member.language != ENGLISH:
            return member.language
        match = _LANGUAGE_IN_LABEL.search(self.dataset)
        return (match[1] or match[2]) if match else None

    @property
    def setting(self) -> Hashable:
        """Equal for manifests that may be averaged once they are scored alike. Bare ones must share a folder."""
        return self.result.setting.without(*SCORING_KEYS) if self.result else self.path.parent.resolve()

    @property
    def _chosen_unit(self) -> str | None:
        """None unless its run named a unit, so that another version or language brings its own."""
        if self.result and self.result.run.config.get("unit", "auto") != "auto":
            return self.result.run.unit
        return None

    def read(self) -> list[Row]:
        """Its rows. `UserError` if no figure could be right for them."""
        rows = read_manifest(self.path)
        if self.result and len(rows) != self.result.run.rows:
            raise UserError(
                f"{self.path} has {len(rows):,} rows, but its run wrote {self.result.run.rows:,}: "
                "to score these rows, move the file out of the run's folder"
            )
        if "chunked" in self.dataset.lower() and all(row.parent_id is None for row in rows):
            repeated = sum(count for count in Counter(row.text for row in rows).values() if count > 1)
            if 2 * repeated > len(rows):
                raise UserError(
                    f"{self.path} has chunks that share one reference, and no parent_id to join them by: "
                    "give each row its call's parent_id and its chunk_index"
                )
        return rows

    def scorer(self, rows: Sequence[Row], asked: AskedScoring) -> Scorer:
        """The rules for its rows: those asked for, and else its own. `UserError` if its language must be named."""
        version = asked.version
        normalized = asked.normalized
        if version in (None, MARCH) and not normalized and self.looks_normalized(rows):
            version = MARCH
            normalized = True
        own = self.result.scorer if self.result else None
        scorer = shared_scorer(
            version or (own.version if own else default_version(self.dataset)),
            asked.language or self.language,
            normalized,
            unit=asked.unit or self._chosen_unit,
            rules=asked.rules_over(own.rules if own else None),
        )
        try:
            scorer.check_references((row.text for row in rows), setting="--language ")
        except UserError as error:
            raise UserError(f"{self.path}: {error}") from error
        return scorer

    def looks_normalized(self, rows: Sequence[Row]) -> bool:
        """Whether it is in the leaderboard's format of before June 2026, which stored normalized text."""
        if self.result or "esb-datasets" not in self.dataset:
            return False
        return not any(_CASE_OR_PUNCTUATION.search(row.text + row.pred_text) for row in rows)


def bare_manifests(folder: Path) -> list[Path]:
    """The JSONL files at or below the folder that belong to no run, finished or not."""
    files = (file for file in find_manifests(folder) if not (file.parent / RECORD).is_file())
    return [file for file in files if not _RUN_FOLDER.search(file.resolve().as_posix())]
