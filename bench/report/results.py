"""A results folder: its finished runs, which of them stand, and the AR run behind each speed-up."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from bench.digest import digest
from bench.errors import UserError
from bench.records import Run, is_miniature
from bench.report import traits
from bench.report.traits import BEAMS, METHOD, VERSIONS, Traits
from bench.scoring.statistics import Difference
from bench.scoring.suites import load_suite, suite_names
from bench.scoring.wer import Scorer, shared_scorer
from bench.store.failures import FAILURE, Failure, read_failure
from bench.store.runs import read_run, run_folders

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

_SEARCH = (BEAMS, "decoding.max_new_tokens", "decoding.repetition_penalty")


@dataclass(eq=False)
class Result:
    """A finished run, and how it stands to the others in its folder."""

    run: Run
    folder: Path
    traits: Traits
    created: datetime
    dataset: str  # a title that no other selection of rows in the folder has
    current: bool = True  # no later run has the same setting
    baseline: "Result | None" = None
    no_baseline: str | None = None  # why not
    difference: Difference | None = None  # from the baseline's WER

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def data(self) -> tuple[str, ...]:
        signature = self.run.signature
        return signature.dataset, signature.rows_digest, signature.data_revision, signature.language

    @property
    def setting(self) -> Hashable:
        """Equal for reruns of one experiment under other code or libraries."""
        return self.data, traits.without(self.traits, *VERSIONS)

    @property
    def miniature(self) -> bool:
        return is_miniature(self.run.signature.model)

    @property
    def scorer(self) -> Scorer:
        return shared_scorer(self.run.signature.scoring, self.run.signature.language)

    @property
    def speed_up(self) -> float | None:
        return self.baseline.run.time_s / self.run.time_s if self.baseline else None

    @property
    def rtfx_range(self) -> tuple[float, float] | None:
        """Of the slowest and the fastest repeat."""
        times_s = self.run.repeat_time_s
        return (self.run.audio_s / max(times_s), self.run.audio_s / min(times_s)) if times_s[1:] else None

    def share(self, route: str) -> float:
        """In percent of the clips that were decoded."""
        return 100 * self.run.routes.get(route, 0) / (sum(self.run.routes.values()) or 1)


@dataclass
class Results:
    runs: list[Result] = field(default_factory=list)  # oldest first
    failures: dict[Path, Failure] = field(default_factory=dict)  # by folder
    problems: list[str] = field(default_factory=list)  # each names a file that could not be read

    @property
    def current(self) -> list[Result]:
        return [result for result in self.runs if result.current]


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    """At most so many, evenly spaced from the first to the last."""
    count = min(most, len(items))
    return [items[at * (len(items) - 1) // max(1, count - 1)] for at in range(count)]


def read_results(runs_dir: Path) -> Results:
    """Every run at or below `runs_dir`. What cannot be read is listed in `problems`."""
    results = Results()
    for folder in run_folders(runs_dir):
        try:
            results.runs.append(read_result(folder))
        except UserError as error:
            results.problems.append(str(error))
    for path in sorted(runs_dir.rglob(FAILURE)):
        try:
            results.failures[path.parent] = read_failure(path)
        except UserError as error:
            results.problems.append(str(error))
    results.runs.sort(key=lambda result: (result.created, result.name))
    for reruns in grouped(results.runs, lambda result: result.setting).values():
        for result in reruns[:-1]:
            result.current = False
    _tell_datasets_apart(results.runs)
    for peers in grouped(results.runs, lambda one: (one.data[0], one.traits["model"])).values():
        _find_baselines(peers)
    return results


def read_result(folder: Path) -> Result:
    run = read_run(folder)
    try:
        low, high = run.wer_interval
        figures = [run.wer, low, high, run.rtfx, run.audio_s, run.rows, run.errors, run.words, run.batch_size]
        figures += [run.failed_rows, run.truncated_rows, run.peak_memory_bytes]
        figures += [one for one in (run.wder, run.cpwer, run.aas_ms) if one is not None]
        if not all(0 <= one < math.inf for one in (*figures, *run.routes.values(), *run.stage_s.values())):
            raise ValueError("a figure is negative or not finite")
        if not all(0 < time_s < math.inf for time_s in (run.time_s, *run.repeat_time_s)):
            raise ValueError("a time is not above 0")
        created = datetime.fromisoformat(run.created)
        created = created.astimezone(UTC) if created.tzinfo else created.replace(tzinfo=UTC)
        run.notes = [str(note) for note in run.notes]
        result = Result(run, folder, traits.run_traits(run), created, _dataset_title(run))
        # This fails on a value of a wrong type.
        hash((folder / run.manifest, result.setting, result.scorer, traits.order(result.traits)))
    except (ValueError, TypeError, KeyError, AttributeError, UserError) as error:
        raise UserError(f"{folder} has a damaged run record: {error}") from error
    return result


def _dataset_title(run: Run) -> str:
    members = (load_suite(name).member(run.signature.dataset) for name in suite_names())
    source = run.config["dataset"]
    parts = (Path(source["path"]).name.removeprefix("bundled:"), source.get("name"), source.get("split"))
    title = next((member.title for member in members if member), " ".join(map(str, filter(None, parts))))
    return (title or run.signature.dataset) + f" (subset of {run.rows:,})" * run.subset


def _tell_datasets_apart(runs: Sequence[Result]) -> None:
    titles = {result.data: result.dataset for result in runs}
    uses = Counter(titles.values())
    for result in runs:
        title = titles[result.data]
        result.dataset = title if uses[title] == 1 else f"{title} [rows {digest(result.data, 6)}]"


def _find_baselines(peers: Sequence[Result]) -> None:
    """`peers` share a model and a data set's label. An AR run that was since repeated can still serve."""
    ar_runs = [result for result in reversed(peers) if result.traits[METHOD] == "ar"]
    ar_runs.sort(key=lambda result: result.traits[BEAMS] or 1)  # CTC has no beams, and takes the fewest
    for result in peers:
        if result.traits[METHOD] == "ar":
            continue
        nearest = min(ar_runs, key=lambda other: len(_mismatches(result, other)), default=None)
        if nearest is None:
            result.no_baseline = "there is no AR run of this model on this data"
        elif mismatches := _mismatches(result, nearest):
            result.no_baseline = f"the nearest AR run differs in {', '.join(mismatches)}"
        else:
            result.baseline = nearest


def _mismatches(result: Result, ar: Result) -> list[str]:
    def matters(key: str) -> bool:
        return not key.startswith("decoding.") or (key in _SEARCH and result.traits[BEAMS] is not None)

    keys = [key for key, value in result.traits.items() if value != ar.traits.get(key) and matters(key)]
    return keys + ["rows"] * (result.data != ar.data)
