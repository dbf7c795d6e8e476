"""Stored runs as flat records: the report's CSV files, and pandas frames."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pyarrow as pa

from bench.errors import UserError
from bench.records import ROUTES
from bench.report import traits
from bench.report.boards import Board
from bench.report.paired import add_paired_tests
from bench.report.results import Result, read_results
from bench.report.rows import SCHEMA, read_rows

Record = dict[str, object]

_COUNTS = ("rows", "subset", "errors", "words", "insertions", "deletions", "substitutions", "audio_s", "time_s")
_OTHERS = ("wder", "cpwer", "aas_ms", "truncated_rows", "failed_rows", "dropped_rows", "llm_passes", "total_rtfx")


def load_results(results_dir: str | Path = "results") -> tuple[pd.DataFrame, pd.DataFrame]:
    """A frame of all finished runs and a frame of their utterances, which share the column `run`."""
    runs_dir = Path(results_dir).expanduser() / "runs"
    results = read_results(runs_dir)
    if not results.runs and not results.problems:
        raise UserError(f"{runs_dir} has no finished runs")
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
    names = traits.names([result.traits for result in results])
    return [_run_record(result, name) for result, name in zip(results, names, strict=True)]


def _run_record(result: Result, system: str) -> Record:
    run, test = result.run, result.difference
    signature = asdict(run.signature) | {"libraries": result.traits["libraries"]}
    return {
        "model": signature.pop("model"),
        "dataset": result.dataset,
        "system": system,
        "wer": run.wer,
        **_bounds("wer", run.wer_interval),
        "rtfx": run.rtfx,
        **_bounds("rtfx", result.rtfx_range),
        "speed_up": result.speed_up and round(result.speed_up, 3),
        "wer_vs_ar": test and test.difference,
        **_bounds("wer_vs_ar", test.interval if test else None),
        "p_value": test and round(test.p_value, 5),
        **{f"{route}_percent": round(result.share(route), 2) for route in ROUTES},
        **{name: getattr(run, name) for name in (*_OTHERS, *_COUNTS, "peak_memory_bytes")},
        "repeats": len(run.repeat_time_s),
        **{f"{stage}_s": time_s for stage, time_s in run.stage_s.items()},
        **{key: value for key, value in result.traits.items() if key not in ("model", "revision", *signature)},
        "resolved_batch_size": run.batch_size,
        "dataset_label": signature.pop("dataset"),
        **signature,
        "run": result.name,
        "current": result.current,
        "baseline": result.baseline and result.baseline.name,
        "created": result.created,
        "commit": run.commit,
        "command": run.command,
        "notes": " ".join([*run.notes, *[f"No speed-up: {result.no_baseline}."] * bool(result.no_baseline)]),
    }


def board_records(board: Board) -> Iterator[Record]:
    """A record for each system, with columns for each data set."""
    complete = board.complete
    for name, entry in zip(traits.names([one.traits for one in board.entries]), board.entries, strict=True):
        record: Record = {"table": board.title, "model": entry.traits["model"], "system": name}
        for result in entry.results:
            record[f"{result.dataset} wer"] = result.run.wer
            record |= _bounds(f"{result.dataset} wer", result.run.wer_interval)
        if entry in complete:
            if entry.wer is not None:
                change, interval = entry.difference or (None, None)
                record |= {"mean_wer": entry.wer, **_bounds("mean_wer", entry.interval)}
                record |= {"mean_vs_ar": change, **_bounds("mean_vs_ar", interval)}
            record |= {"rtfx": entry.rtfx, **_bounds("rtfx", entry.rtfx_range)}
            record["speed_up"] = entry.speed_up and round(entry.speed_up, 3)
        notes = dict.fromkeys(note for result in entry.results for note in result.run.notes)
        yield (
            record | {key: entry.traits[key] for key in ("scoring", "hardware", "code")} | {"notes": " ".join(notes)}
        )


def _bounds(name: str, interval: Sequence[float] | None) -> Record:
    low, high = (round(end, 4) for end in interval) if interval else (None, None)
    return {f"{name}_low": low, f"{name}_high": high}
