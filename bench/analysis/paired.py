"""Paired tests of runs against baselines on the same rows, corrected for how many there are."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from bench.analysis.baselines import default_baselines
from bench.analysis.corrections import holm
from bench.analysis.grouping import grouped
from bench.analysis.results import PairedTest, Result
from bench.analysis.rows import counts_of, groups_of, read_rows
from bench.digest import digest
from bench.errors import UserError
from bench.scoring import statistics
from bench.scoring.statistics import Difference, paired_difference

Memo = dict[str, list]

_THREADS = 6  # reading and resampling release the GIL
_COLUMNS = ("audio_filepath", "errors", "pred_text")


class Tester:
    """Tests pairs of runs, each once. `memo` has earlier outcomes, and is left with those that were asked for."""

    def __init__(self, memo: Memo | None = None) -> None:
        self.problems: list[str] = []  # why some pairs have no test
        self._memo = {} if memo is None else memo
        self._known = dict(self._memo)
        self._memo.clear()
        self._method = [digest(Path(file).read_bytes()) for file in (statistics.__file__, __file__)]
        self._baseline_rows = lru_cache(_THREADS)(_baseline_rows)

    def test_all(self, pairs: Iterable[tuple[Result, Result]]) -> list[PairedTest]:
        """A test of each run against its baseline, in order. Those on the same rows are corrected together."""
        listed = list(dict.fromkeys(pairs))
        by_baseline = sorted(listed, key=lambda pair: pair[1].name)  # so that each baseline is read once
        with ThreadPoolExecutor(_THREADS) as pool:
            tests = dict(zip(by_baseline, pool.map(self._test, by_baseline), strict=True))
        for family in grouped(filter(None, tests.values()), lambda test: test.result.scored_rows).values():
            changed = [test for test in family if test.better_rows or test.worse_rows]
            for test, p_adjusted in zip(changed, holm([test.p_adjusted for test in changed]), strict=True):
                tests[test.result, test.baseline] = replace(test, p_adjusted=p_adjusted)
        return list(filter(None, (tests[pair] for pair in listed)))

    def _test(self, pair: tuple[Result, Result]) -> PairedTest | None:
        result, baseline = pair
        try:
            key = digest((self._method, _stamp(result), _stamp(baseline)), 20)
            self._memo[key] = self._memo.get(key) or self._known.get(key) or self._measure(result, baseline)
        except (UserError, OSError) as error:
            self.problems.append(str(error))
            return None
        points, (low, high), p_value, differing, better, worse = self._memo[key]
        return PairedTest(
            result=result,
            baseline=baseline,
            difference=Difference(points, (low, high), p_value),
            p_adjusted=p_value,
            differing_rows=differing,
            better_rows=better,
            worse_rows=worse,
        )

    def _measure(self, result: Result, baseline: Result) -> list:
        ours = read_rows(result, _COLUMNS)
        theirs, groups = self._baseline_rows(baseline)
        if not ours["audio_filepath"].equals(theirs["audio_filepath"]):
            raise UserError(f"{result.folder} does not have the rows of {baseline.name}")
        errors = counts_of(ours, "errors")
        baseline_errors = counts_of(theirs, "errors")
        test = paired_difference(
            errors=errors,
            baseline_errors=baseline_errors,
            words=counts_of(theirs, "ref_words"),
            groups=groups,
            seed=result.run.config.get("seed", 0),
        )
        differing = ours["pred_text"].to_numpy() != theirs["pred_text"].to_numpy()
        counts = (
            int(np.count_nonzero(rows)) for rows in (differing, errors < baseline_errors, errors > baseline_errors)
        )
        return [test.difference, list(test.interval), test.p_value, *counts]


def add_paired_tests(
    results: Sequence[Result], tester: Tester | None = None, baselines: Mapping[Result, Result] | None = None
) -> list[str]:
    """Set each run's `difference` from AR and its `test` against its baseline, and return the problems met."""
    tester = tester or Tester()
    if baselines is None:
        baselines = default_baselines(results)
    for test in tester.test_all(baselines.items()):
        test.result.test = test
    for test in tester.test_all((result, result.baseline) for result in results if result.baseline):
        test.result.difference = test.difference
    return list(dict.fromkeys(tester.problems))


def _baseline_rows(baseline: Result) -> tuple[pa.Table, list[str | None]]:
    rows = read_rows(baseline, (*_COLUMNS, "ref_words", "speaker", "parent_id"))
    return rows, groups_of(rows)


def _stamp(result: Result) -> tuple[object, ...]:
    manifest = result.manifest_path.stat()
    return result.name, result.run.created, result.run.errors, manifest.st_size, manifest.st_mtime_ns
