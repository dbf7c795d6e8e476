"""The paired test of each run against its AR baseline."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from functools import lru_cache
from pathlib import Path

import pyarrow as pa

from bench.analysis.results import Result
from bench.analysis.rows import counts_of, read_rows
from bench.digest import digest
from bench.errors import UserError
from bench.scoring import statistics
from bench.scoring.statistics import Difference, paired_difference

Memo = dict[str, list]

_THREADS = 6  # reading and resampling release the GIL


def add_paired_tests(results: Sequence[Result], memo: Memo | None = None) -> list[str]:
    """Set each `difference`, and return the problems met. `memo` has earlier outcomes, and is updated."""
    memo = {} if memo is None else memo
    known = dict(memo)
    memo.clear()
    method = digest(Path(statistics.__file__).read_bytes())

    @lru_cache(_THREADS)
    def baseline_rows(baseline: Result) -> tuple[pa.Table, list[str | None]]:
        rows = read_rows(baseline, ("audio_filepath", "errors", "ref_words", "speaker", "parent_id"))
        names = zip(rows["speaker"].to_pylist(), rows["parent_id"].to_pylist(), strict=True)
        return rows, [speaker or session for speaker, session in names]

    def measure(result: Result, baseline: Result) -> Difference:
        ours = read_rows(result, ("audio_filepath", "errors"))
        theirs, groups = baseline_rows(baseline)
        if not ours["audio_filepath"].equals(theirs["audio_filepath"]):
            raise UserError(f"{result.folder} does not have the rows of {baseline.name}")
        return paired_difference(
            errors=counts_of(ours, "errors"),
            baseline_errors=counts_of(theirs, "errors"),
            words=counts_of(theirs, "ref_words"),
            groups=groups,
            seed=result.run.config.get("seed", 0),
        )

    def test(pair: tuple[Result, Result]) -> str | None:
        result, baseline = pair
        try:
            key = digest((method, _stamp(result), _stamp(baseline)), 20)
            memo[key] = known.get(key) or list(astuple(measure(result, baseline)))
        except (UserError, OSError) as error:
            return str(error)
        difference, (low, high), p_value = memo[key]
        result.difference = Difference(difference, (low, high), p_value)
        return None

    pairs = [(result, result.baseline) for result in results if result.baseline]
    pairs.sort(key=lambda pair: pair[1].name)  # so that each baseline is read once
    with ThreadPoolExecutor(_THREADS) as pool:
        return [problem for problem in pool.map(test, pairs) if problem]


def _stamp(result: Result) -> tuple[object, ...]:
    manifest = result.manifest_path.stat()
    return result.name, result.run.created, result.run.errors, manifest.st_size, manifest.st_mtime_ns
