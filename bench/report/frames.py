"""Stored runs as flat records: the report's CSV files, and pandas frames."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields
from functools import cached_property
from pathlib import Path

import pandas as pd
import pyarrow as pa

from bench.analysis.boards import Board, Entry
from bench.analysis.history import History
from bench.analysis.paired import add_paired_tests
from bench.analysis.results import PairedTest, Result, metric_of
from bench.analysis.rows import SCHEMA, read_rows
from bench.analysis.selection import ReportOptions, selected
from bench.analysis.settings import CODE, DRAFTER, HARDWARE, LIBRARIES, MODEL, REVISION, RULES, SCORING
from bench.analysis.slices import Slice
from bench.analysis.utterances import Change, departures
from bench.config.shell import requoted
from bench.errors import UserError
from bench.records import ROUTES
from bench.report.contents import read_contents
from bench.report.findings import Statement
from bench.report.latency_tables import latency_record
from bench.report.names import full_names, table_names
from bench.report.tables import own_routes
from bench.scoring.statistics import ALPHA, Difference

Record = dict[str, object]

_DIFFERENCE = ("difference", "difference_low", "difference_high", "p_value", "p_adjusted", "significant")
PAIR_COLUMNS = (
    *("run", "baseline", "dataset", "system", "baseline_system", "metric", "wer", "baseline_wer", *_DIFFERENCE),
    *("rows", "differing_rows", "better_rows", "worse_rows"),
)
SLICE_COLUMNS = (
    *("run", "dataset", "system", "column", "value", "rows", "words", "errors", "metric", "wer", "wer_low", "wer_high"),
    *("baseline", *_DIFFERENCE),
)
_RUN_FIELDS = (
    *("wder", "cpwer", "aas_ms", "keyword_recall", "keyword_precision"),
    *("truncated_rows", "failed_rows", "dropped_rows", "llm_passes", "total_rtfx"),
    *("rows", "subset", "errors", "words", "insertions", "deletions", "substitutions"),
    *("audio_s", "time_s", "time_estimated", "contended", "peak_memory_bytes"),
)


class Report:
    """What `draftbench report` finds, as pandas frames, each made when it is first used. It writes nothing.

    The arguments are the command's options, each a text or a list of them. An unreadable run gives a warning.
    """

    def __init__(
        self,
        results_dir: str | Path = "results",
        *,
        baseline: str | None = None,
        by: str | Sequence[str] = (),
        only: str | Sequence[str] = (),
        manifests: str | Path | Sequence[str | Path] = (),
    ) -> None:
        root = Path(results_dir).expanduser()
        options = ReportOptions(
            baseline=baseline,
            by=_listed(by),
            only=_listed(only),
            manifests=tuple(Path(path).expanduser() for path in _listed(manifests)),
        )
        self._contents = read_contents(root, options)
        self._results = self._contents.results.runs
        if not self._results and not self._contents.results.problems:
            raise UserError(f"{root / 'runs'} has no finished runs")
        self._warned: set[str] = set()
        self._warn(self._contents.results.problems)

    @cached_property
    def runs(self) -> pd.DataFrame:
        """The columns of results.csv, for superseded runs too."""
        superseded = [result for result in self._results if not result.current]
        self._warn(add_paired_tests(superseded, self._contents.tester, baselines={}))
        return pd.DataFrame(run_records(self._results))

    @cached_property
    def utterances(self) -> pd.DataFrame:
        """The rows of every run's manifest, with the data's own columns as text."""
        manifests = [SCHEMA.insert(0, pa.field("run", pa.string())).empty_table()]
        for result in self._results:
            try:
                rows = read_rows(result, [*SCHEMA.names, *result.run.columns])
                manifests.append(rows.add_column(0, "run", pa.repeat(result.name, len(rows))))
            except UserError as error:
                self._warn([str(error)])
        return pa.concat_tables(manifests, promote_options="default").to_pandas()

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """The rows of pairs.csv."""
        return pd.DataFrame(pair_records(self._contents.pairs), columns=PAIR_COLUMNS)

    @cached_property
    def slices(self) -> pd.DataFrame:
        """The rows of slices.csv."""
        return pd.DataFrame(slice_records(self._contents.slices), columns=SLICE_COLUMNS)

    @cached_property
    def history(self) -> pd.DataFrame:
        """A row for each run of each history, the oldest first. `line` tells the histories apart."""
        lines = enumerate(self._contents.histories)
        return pd.DataFrame({"line": at} | record for at, history in lines for record in _history_records(history))

    @cached_property
    def findings(self) -> pd.DataFrame:
        """A row for each statement."""
        return pd.DataFrame(map(asdict, self._contents.statements), columns=[key.name for key in fields(Statement)])

    def differences(self, run: str, baseline: str | None = None) -> pd.DataFrame:
        """The utterances whose text differs between two runs, by their names. By default, from the run's baseline."""
        result = self._named(run)
        other = result.test.baseline if result.test else None
        if baseline:
            other = self._named(baseline)
        if other is None:
            raise UserError(f"{run} has no baseline: name the run to set beside it")
        if other.scored_rows != result.scored_rows:
            raise UserError(f"{run} and {baseline} differ in their rows or their scoring")
        return pd.DataFrame(map(asdict, departures(result, other)), columns=[key.name for key in fields(Change)])

    def _named(self, name: str) -> Result:
        return selected(self._results, ReportOptions(runs=(name,)))[0]

    def _warn(self, problems: Sequence[str]) -> None:
        for problem in problems:
            if problem not in self._warned:
                self._warned.add(problem)
                warnings.warn(problem, stacklevel=3)


def load_results(results_dir: str | Path = "results") -> tuple[pd.DataFrame, pd.DataFrame]:
    """A frame of all finished runs and a frame of their utterances, which share the column `run`."""
    report = Report(results_dir)
    return report.runs, report.utterances


def _listed(given: str | Path | Sequence[str | Path]) -> tuple[str, ...]:
    return (str(given),) if isinstance(given, str | Path) else tuple(map(str, given))


def run_records(results: Sequence[Result]) -> list[Record]:
    """A record for each run: the rows of results.csv."""
    routes = [*ROUTES, *dict.fromkeys(route for result in results for route in own_routes(result))]
    labels = full_names([result.setting for result in results])
    return [_run_record(result, label, routes) for result, label in zip(results, labels, strict=True)]


def board_records(board: Board) -> Iterator[Record]:
    """A record for each setting, with columns for each data set: the rows of systems.csv."""
    complete = board.complete
    for label, entry in zip(full_names([entry.setting for entry in board.entries]), board.entries, strict=True):
        record: Record = {"table": board.title, "model": entry.setting[MODEL], "system": label}
        for result in entry.results:
            column = f"{result.dataset} {result.run.metric.lower()}"
            record[column] = result.run.wer
            record |= _bounds(column, result.run.wer_interval)
        if entry in complete:
            record |= _pooled_figures(entry)
        record["metric"] = metric_of(entry.results)
        record |= {key: entry.setting[key] for key in (DRAFTER, SCORING, RULES, HARDWARE, CODE)}
        record["notes"] = " ".join(dict.fromkeys(note for result in entry.results for note in result.run.notes))
        yield record


def pair_records(tests: Sequence[PairedTest]) -> list[Record]:
    """A record for each run that is tested against a baseline: the rows of pairs.csv."""
    names = table_names(result for test in tests for result in (test.result, test.baseline))
    return [
        {
            "run": test.result.name,
            "baseline": test.baseline.name,
            "dataset": test.result.dataset,
            "system": names[test.result],
            "baseline_system": names[test.baseline],
            "metric": test.result.run.metric,
            "wer": test.result.run.wer,
            "baseline_wer": test.baseline.run.wer,
            **_difference_record(test.difference, test.p_adjusted),
            "rows": test.result.run.rows,
            "differing_rows": test.differing_rows,
            "better_rows": test.better_rows,
            "worse_rows": test.worse_rows,
        }
        for test in tests
    ]


def slice_records(slices: Sequence[Slice]) -> list[Record]:
    """A record for each run and slice: the rows of slices.csv."""
    names = table_names(one.result for one in slices)
    return [
        {
            "run": one.result.name,
            "dataset": one.result.dataset,
            "system": names[one.result],
            "column": one.column,
            "value": one.value,
            "rows": one.rows,
            "words": one.words,
            "errors": one.errors,
            "metric": one.result.run.metric,
            "wer": one.wer if one.words else None,
            **_bounds("wer", one.interval if one.words else None),
            "baseline": one.baseline.name if one.baseline else None,
            **_difference_record(one.difference, one.p_adjusted),
        }
        for one in slices
    ]


def _history_records(history: History) -> Iterator[Record]:
    for result in history.results:
        test = history.tests.get(result)
        yield {
            "run": result.name,
            "dataset": result.dataset,
            "model": result.model,
            "created": result.created,
            "model_revision": result.setting[REVISION],
            "commit": result.run.commit,
            "code": result.setting[CODE],
            "wer": result.run.wer,
            "rtfx": result.run.rtfx if result.timed else None,
            **(_difference_record(test.difference, test.p_adjusted) if test else {}),
        }


def _difference_record(difference: Difference | None, p_adjusted: float) -> Record:
    if difference is None:
        return dict.fromkeys(_DIFFERENCE)
    return {
        "difference": difference.difference,
        **_bounds("difference", difference.interval),
        "p_value": round(difference.p_value, 5),
        "p_adjusted": round(p_adjusted, 5),
        "significant": p_adjusted < ALPHA,
    }


def _run_record(result: Result, label: str, routes: Sequence[str]) -> Record:
    run = result.run
    test = result.difference
    signature = asdict(run.signature) | {LIBRARIES: result.setting[LIBRARIES]}
    chosen = result.setting.without(REVISION, *signature)
    notes = list(run.notes)
    if result.no_baseline:
        notes.append(f"No speed-up: {result.no_baseline}.")
    return {
        "model": result.model,
        "dataset": result.dataset,
        "system": label,
        "metric": run.metric,
        "wer": run.wer,
        **_bounds("wer", run.wer_interval),
        "rtfx": run.rtfx if result.timed else None,
        **_bounds("rtfx", result.rtfx_range),
        "speed_up": _rounded(result.speed_up, 3),
        **latency_record(result),
        "wer_vs_ar": test.difference if test else None,
        **_bounds("wer_vs_ar", test.interval if test else None),
        "p_value": round(test.p_value, 5) if test else None,
        **{f"{route}_percent": round(result.share(route), 2) for route in routes},
        **{name: getattr(run, name) for name in _RUN_FIELDS},
        "repeats": len(run.repeat_time_s),
        **{_stage_column(stage): time_s for stage, time_s in run.stage_s.items()},
        **chosen.values,
        "resolved_batch_size": run.batch_size,
        "dataset_label": run.signature.dataset,
        **{key: value for key, value in signature.items() if key not in ("model", "dataset")},
        "run": result.name,
        "current": result.current,
        "baseline": result.baseline.name if result.baseline else None,
        "created": result.created,
        "commit": run.commit,
        "command": requoted(run.command),
        "notes": " ".join(notes),
    }


def _stage_column(stage: str) -> str:
    """An outside family may call a stage `audio` or `time`."""
    return f"{stage}_stage_s" if f"{stage}_s" in _RUN_FIELDS else f"{stage}_s"


def _pooled_figures(entry: Entry) -> Record:
    record: Record = {}
    if entry.wer is not None:
        difference = entry.difference
        record["mean_wer"] = entry.wer
        record |= _bounds("mean_wer", entry.interval)
        record["mean_vs_ar"] = difference.value if difference else None
        record |= _bounds("mean_vs_ar", difference.interval if difference else None)
    record["rtfx"] = entry.rtfx
    record |= _bounds("rtfx", entry.rtfx_range)
    record["speed_up"] = _rounded(entry.speed_up, 3)
    return record


def _bounds(name: str, interval: Sequence[float] | None) -> Record:
    low, high = interval or (None, None)
    return {f"{name}_low": _rounded(low, 4), f"{name}_high": _rounded(high, 4)}


def _rounded(value: float | None, places: int) -> float | None:
    return None if value is None else round(value, places)
