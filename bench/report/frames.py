"""Stored runs as flat records: the report's CSV files, and pandas frames."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pyarrow as pa

from bench.analysis.boards import Board, Entry
from bench.analysis.paired import add_paired_tests
from bench.analysis.results import Result, metric_of, read_results
from bench.analysis.rows import SCHEMA, read_rows
from bench.analysis.settings import CODE, DRAFTER, HARDWARE, LIBRARIES, MODEL, REVISION, RULES, SCORING
from bench.analysis.tunings import note_tuned_runs, read_tunings
from bench.errors import UserError
from bench.records import ROUTES
from bench.report.names import full_names
from bench.report.tables import own_routes

Record = dict[str, object]

_RUN_FIELDS = (
    *("wder", "cpwer", "aas_ms", "keyword_recall", "keyword_precision"),
    *("truncated_rows", "failed_rows", "dropped_rows", "llm_passes", "total_rtfx"),
    *("rows", "subset", "errors", "words", "insertions", "deletions", "substitutions"),
    *("audio_s", "time_s", "time_estimated", "contended", "peak_memory_bytes"),
)


def load_results(results_dir: str | Path = "results") -> tuple[pd.DataFrame, pd.DataFrame]:
    """A frame of all finished runs and a frame of their utterances, which share the column `run`."""
    root = Path(results_dir).expanduser()
    results = read_results(root / "runs")
    if not results.runs and not results.problems:
        raise UserError(f"{root / 'runs'} has no finished runs")
    tunings, _ = read_tunings(root / "tune")
    note_tuned_runs(results.runs, tunings)
    results.problems += add_paired_tests(results.runs)
    manifests = [SCHEMA.insert(0, pa.field("run", pa.string())).empty_table()]
    for result in results.runs:
        try:
            rows = read_rows(result)
            manifests.append(rows.add_column(0, "run", pa.repeat(result.name, len(rows))))
        except UserError as error:
            results.problems.append(str(error))
    for problem in dict.fromkeys(results.problems):
        warnings.warn(problem, stacklevel=2)
    return pd.DataFrame(run_records(results.runs)), pa.concat_tables(manifests).to_pandas()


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
        "rtfx": run.rtfx,
        **_bounds("rtfx", result.rtfx_range),
        "speed_up": _rounded(result.speed_up, 3),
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
        "command": run.command,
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
