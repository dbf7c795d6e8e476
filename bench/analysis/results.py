"""A results folder: its finished runs, which of them stand, and the AR run behind each speed-up."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from bench.analysis.grouping import grouped
from bench.analysis.model_labels import Checkpoint, model_labels
from bench.analysis.settings import BEAMS, DRAFTER, METHOD, MODEL, VERSIONS, WEIGHTS, Data, Setting
from bench.config.choices import Method
from bench.config.run import DecodingConfig
from bench.digest import digest
from bench.errors import UserError
from bench.records import PERCENTILES, Row, Run, is_miniature, joint_metric
from bench.scoring.statistics import ALPHA, Difference
from bench.scoring.suites import find_member
from bench.scoring.user_rules import UserRules
from bench.scoring.wer import Scorer, shared_scorer
from bench.store.failures import FAILURE, Failure, read_failure
from bench.store.files import DAMAGED, validated
from bench.store.runs import ASKED, read_run, run_folders

OUTSIDE = "outside"  # the method of a manifest that no run of ours made


@dataclass(eq=False)
class Result:
    """A finished run, and how it stands to the others in its folder."""

    run: Run
    folder: Path
    setting: Setting
    data: Data
    created: datetime
    asked: datetime  # when a command last asked for it, whether or not it was stored by then
    dataset: str  # a title that no other data in the folder has
    current: bool = True  # no other run of its experiment was asked for since
    baseline: "Result | None" = None  # its own AR run
    no_baseline: str | None = None  # why it has none, if it should
    difference: Difference | None = None  # from the WER of that AR run
    test: "PairedTest | None" = None  # against the report's baseline, which may be any run on its rows
    scored: list[Row] | None = field(default=None, repr=False)  # an outside manifest's rows, with their counts

    @property
    def name(self) -> str:
        """Its folder's name."""
        return self.folder.name

    @property
    def model(self) -> str:
        """A label that no other model among the folder's runs has."""
        return self.setting[MODEL]

    @property
    def manifest_path(self) -> Path:
        """Where its rows are."""
        return self.folder / self.run.manifest

    @property
    def experiment(self) -> tuple[Data, Setting]:
        """Equal for runs that differ only in the versions of code and libraries."""
        return self.data, self.setting.without(*VERSIONS)

    @property
    def scored_rows(self) -> tuple[Data, tuple[str, str, str]]:
        """Equal for runs that can be tested against each other: the same rows, under the same scoring."""
        return self.data, self.setting.scoring

    @property
    def order(self) -> tuple[Any, ...]:
        """Sorts like settings together, and those that differ only in weights or versions by date."""
        return *self.setting.without(*WEIGHTS, *VERSIONS).order, self.created

    @property
    def outside(self) -> bool:
        """Whether it is another tool's manifest, which has no folder, command or settings."""
        return self.scored is not None

    @property
    def timed(self) -> bool:
        """Whether its RTFx is a throughput. That of an outside manifest without times is NaN."""
        return self.run.offline and not math.isnan(self.run.time_s)

    @property
    def uses_draft(self) -> bool:
        """Whether it takes or checks drafts, in place of a model's usual way to decode."""
        return bool(self.baseline or self.no_baseline)

    @property
    def miniature(self) -> bool:
        """Whether its model is the bundled miniature, whose figures say nothing of a real model."""
        return is_miniature(self.run.signature.model)

    @cached_property
    def scorer(self) -> Scorer:
        """The rules that it was scored by. A normalizer of the user's is only named in them, and never imported."""
        signature = self.run.signature
        rules = None
        if stored := self.run.rules:
            pairs = tuple((str(old), str(new)) for old, new in stored["replacements"])
            rules = UserRules(normalizer=stored["normalizer"], replacements=pairs, code=stored["code"])
        return shared_scorer(signature.scoring, signature.language, unit=signature.unit, rules=rules)

    @property
    def speed_up(self) -> float | None:
        """The baseline's time over its own."""
        return self.baseline.run.time_s / self.run.time_s if self.baseline and self.timed else None

    @property
    def rtfx_range(self) -> tuple[float, float] | None:
        """Of the slowest and the fastest repeat; None without repeats."""
        times_s = self.run.repeat_time_s
        if len(times_s) < 2 or not self.timed:
            return None
        return self.run.audio_s / max(times_s), self.run.audio_s / min(times_s)

    def share(self, route: str) -> float:
        """The percentage of decoded clips that ended on this route."""
        return 100 * self.run.routes.get(route, 0) / (sum(self.run.routes.values()) or 1)


@dataclass(frozen=True)
class PairedTest:
    """One run against another on the same rows."""

    result: Result
    baseline: Result
    difference: Difference  # the run's WER less the baseline's; its p is not corrected
    p_adjusted: float  # by Holm's method, for all the tests on these rows
    differing_rows: int  # whose text differs
    better_rows: int  # with fewer errors than the baseline's
    worse_rows: int

    @property
    def significant(self) -> bool:
        """Whether the difference is statistically significant, after the correction."""
        return self.p_adjusted < ALPHA


@dataclass
class Results:
    """All that a folder of runs holds."""

    runs: list[Result] = field(default_factory=list)  # in the order in which they were last asked for
    failures: dict[Path, Failure] = field(default_factory=dict)  # by folder
    problems: list[str] = field(default_factory=list)  # each names a file that could not be read

    @property
    def current(self) -> list[Result]:
        """The runs that no other has superseded."""
        return [result for result in self.runs if result.current]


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
    results.runs.sort(key=_asking_order)
    label_models(results.runs)
    _join_same_audio(results.runs)
    mark_superseded(results.runs)
    tell_datasets_apart(results.runs)
    for peers in grouped(results.runs, lambda result: (result.data.label, result.model)).values():
        _find_baselines(peers)
    return results


def read_result(folder: Path) -> Result:
    """One run, by itself. `UserError` if its record is damaged."""
    run = read_run(folder)
    try:
        _check_figures(run)
        _check_config(run)
        run.columns = [str(column) for column in run.columns]
        created = _utc_time(run.created)
        result = Result(
            run=run,
            folder=folder,
            setting=Setting.of(run),
            data=Data.of(run),
            created=created,
            asked=_asked_time(folder) or created,
            dataset=dataset_title(run),
        )
        if (run.unit, run.metric) != (result.scorer.unit, result.scorer.metric):
            raise ValueError("its unit or metric is not that of its signature")
    except (*DAMAGED, UserError) as error:
        raise UserError(f"{folder} has a damaged run record: {error}") from error
    return result


def metric_of(results: Iterable[Result]) -> str:
    """What these runs' rates are called, such as `WER` or `CER`."""
    return joint_metric(result.run.metric for result in results)


def label_models(results: Sequence[Result]) -> None:
    """Tell apart the models from folders with the same last name."""
    runs = [result.run for result in results]
    checkpoints = [Checkpoint(run.signature.model, run.signature.model_revision, run.model_path) for run in runs]
    for result, label in zip(results, model_labels(checkpoints), strict=True):
        if label != result.model:
            result.setting = result.setting.with_value(MODEL, label)


def mark_superseded(results: Iterable[Result]) -> None:
    """Of the runs of one experiment, only the last one asked for stays `current`."""
    for reruns in grouped(results, lambda result: result.experiment).values():
        latest = max(reruns, key=_asking_order)
        for result in reruns:
            result.current = result is latest


def _asking_order(result: Result) -> tuple[datetime, datetime, str]:
    return result.asked, result.created, result.name


def _check_figures(run: Run) -> None:
    low, high = run.wer_interval
    figures = [run.wer, low, high, run.rtfx, run.audio_s, run.rows, run.errors, run.words, run.batch_size]
    figures += [run.failed_rows, run.truncated_rows, run.dropped_rows, run.peak_memory_bytes]
    optional = (run.wder, run.cpwer, run.aas_ms, run.keyword_recall, run.keyword_precision)
    figures += [figure for figure in optional if figure is not None]
    figures += [*run.routes.values(), *run.stage_s.values()]
    for latency in filter(None, (run.latency, *run.route_latency.values())):
        for name in PERCENTILES:
            low_s, high_s = latency.intervals_s[name]
            figures += filter(None, (latency.percentiles_s[name], low_s, high_s))
    if not all(0 <= figure < math.inf for figure in figures):
        raise ValueError("a figure is negative or not finite")
    if not all(0 < time_s < math.inf for time_s in (run.time_s, *run.repeat_time_s)):
        raise ValueError("a time is not above 0")


def _check_config(run: Run) -> None:
    """The keys that runs are sorted by. Any other may hold what a newer release or an outside family put there."""
    decoding = validated(DecodingConfig, run.config["decoding"], strict=True)
    if decoding.method == Method.speculative and None in (decoding.ctc_threshold, decoding.confidence_threshold):
        raise ValueError("a threshold is missing")
    if not isinstance(run.config.get("engine"), str | None):
        raise ValueError("its engine is not a name")


def _utc_time(text: str) -> datetime:
    time = datetime.fromisoformat(text)
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _asked_time(folder: Path) -> datetime | None:
    try:
        return _utc_time((folder / ASKED).read_text(encoding="utf-8").strip())
    except (OSError, ValueError):
        return None


def dataset_title(run: Run) -> str:
    """The leaderboard's name for the run's data, or else its path, name and split, each said once."""
    member = find_member(run.signature.dataset)
    title = member.title if member else _source_title(run.config["dataset"]) or run.signature.dataset
    if run.subset:
        return f"{title} (subset of {run.rows:,})"
    if member and not member.is_whole(run.rows, run.words, run.dropped_rows):
        return f"{title} (copy of {run.rows:,})"
    return title


def _source_title(source: dict[str, Any]) -> str:
    place = Path(source["path"]).name.removeprefix("bundled:")
    name = str(source.get("name") or "")
    parts = ["" if name_words(place) <= name_words(name) else place, name, str(source.get("split") or "")]
    return " ".join(same[0] for same in grouped(filter(None, parts), name_words).values())


def name_words(name: str) -> frozenset[str]:
    """The words of a data set's name, whatever joins them."""
    return frozenset(re.findall(r"[^\W_]+", name.casefold()))


def _join_same_audio(runs: Sequence[Result]) -> None:
    """An edit to another column of its table gives the data a new revision, but leaves it the same data."""
    audio_of = {result.data: str(result.run.audio_digest) for result in runs if result.run.audio_digest}
    first: dict[Data, Data] = {}
    for result in sorted(runs, key=lambda result: result.created):
        if audio := audio_of.get(result.data):
            result.data = first.setdefault(result.data._replace(revision=audio), result.data)


def tell_datasets_apart(runs: Sequence[Result]) -> None:
    """Give each data set one title, with a digest of its rows if another has the same."""
    titles = {result.data: dataset_title(result.run) for result in runs}
    uses = Counter(titles.values())
    for result in runs:
        title = titles[result.data]
        result.dataset = title if uses[title] == 1 else f"{title} [rows {digest(result.data, 6)}]"


def _find_baselines(peers: Sequence[Result]) -> None:
    """`peers` share a model and a data set's label. An AR run that was since repeated can still serve."""
    ar_runs = [result for result in reversed(peers) if result.setting[METHOD] == Method.ar]
    ar_runs.sort(key=lambda result: result.setting[BEAMS] or 1)  # CTC has no beams, and takes the fewest
    for result in peers:
        if result.setting[METHOD] in (Method.ar, Method.served):
            continue
        nearest = min(ar_runs, key=lambda ar: len(_mismatches(result, ar)), default=None)
        if nearest is None:
            if result.setting[METHOD] in (Method.speculative, Method.lossless) or result.setting[DRAFTER]:
                result.no_baseline = "there is no AR run of this model on this data"  # a CTC model can have none
        elif mismatches := _mismatches(result, nearest):
            result.no_baseline = f"the nearest AR run differs in {', '.join(mismatches)}"
        else:
            result.baseline = nearest


def _mismatches(result: Result, ar: Result) -> list[str]:
    keys = result.setting.mismatches_with_ar(ar.setting)
    if result.data != ar.data:
        keys.append("rows")
    return keys
