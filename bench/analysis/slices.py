"""Each run's WER on parts of its data, and its difference from its baseline on the same part."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from bench.analysis.corrections import holm
from bench.analysis.grouping import grouped
from bench.analysis.partitions import (
    DURATION,
    FEW_VALUES,
    NO_VALUE,
    SPEAKER,
    Partition,
    data_name,
    partition,
    telling_partitions,
)
from bench.analysis.results import Result
from bench.analysis.rows import counts_of, data_rows, read_rows
from bench.data import columns
from bench.errors import UserError
from bench.records import Row
from bench.scoring.statistics import ALPHA, Difference, paired_difference, wer_interval
from bench.scoring.wer import error_rate

MOST_RUNS_UNASKED = 100  # a report on more has only the slices that `--by` names


@dataclass(frozen=True)
class Slice:
    """One run on the rows that have one value in one column."""

    result: Result
    column: str
    value: str
    rows: int
    words: int
    errors: int
    interval: tuple[float, float]
    baseline: Result | None = None
    difference: Difference | None = None  # from the baseline's WER on these rows
    p_adjusted: float = 1.0  # for all tests of this column on this data

    @property
    def wer(self) -> float:
        """In percent. Infinite for insertions where the references have no words."""
        return error_rate(self.errors, self.words)

    @property
    def significant(self) -> bool:
        """Whether it differs from the baseline, after the correction."""
        return self.p_adjusted < ALPHA


def find_slices(
    results: Sequence[Result], by: Sequence[str] = (), all_runs: Sequence[Result] = ()
) -> tuple[list[Slice], list[str]]:
    """The slices by these columns, or by all that have few values; and the problems met.

    Runs on the same rows all take their values from the last one asked for, among `all_runs` too, so that a new or
    corrected column serves earlier runs. `UserError` for a column that no run's data has.
    """
    if not by and len(results) > MOST_RUNS_UNASKED:
        return [], []
    own_first = sorted([*results, *all_runs], key=lambda result: (not result.outside, result.asked))
    latest = {result.data: result for result in own_first}
    _check_columns(by, [latest[result.data] for result in results])
    slices: list[Slice] = []
    problems: list[str] = []
    in_order = sorted(results, key=lambda result: (result.dataset, result.setting.scoring, result.order))
    for peers in grouped(in_order, lambda result: result.scored_rows).values():
        try:
            slices += _data_slices(peers, latest[peers[0].data], by, problems)
        except UserError as error:
            problems.append(str(error))
    return slices, problems


def _columns_of(source: Result) -> list[str]:
    return [*map(data_name, source.run.columns), SPEAKER, DURATION]


def _column(asked: str, source: Result) -> str | None:
    """The column that this name means in this run's data, whose column of speakers is stored as `speaker`."""
    key = columns.column_key(asked)
    if key in _columns_of(source):
        return key
    chosen = columns.column_key(source.run.config["dataset"].get("speaker_column") or SPEAKER)
    if key in (chosen, *columns.SPEAKER):
        return SPEAKER
    return DURATION if key in columns.DURATION else None


def _check_columns(by: Sequence[str], sources: Sequence[Result]) -> None:
    for asked in by:
        if not any(_column(asked, source) for source in sources):
            present = dict.fromkeys(column for source in sources for column in _columns_of(source))
            raise UserError(
                f"--by {asked}: no run has such a column; choose from {columns.listed(present)}. "
                "If the data has it, repeat one run's command, which decodes nothing again"
            )


def _data_slices(peers: Sequence[Result], source: Result, by: Sequence[str], problems: list[str]) -> Iterator[Slice]:
    rows = data_rows(source)
    if by:
        found = dict.fromkeys(filter(None, (_column(asked, source) for asked in by)))
        partitions = {column: partition(rows, column) for column in found}
        for column in [column for column, parts in partitions.items() if list(parts) == [NO_VALUE]]:
            problems.append(f"the slices of {source.dataset} by {column}, as none of its rows has one")
            del partitions[column]
    else:
        partitions = telling_partitions(rows, FEW_VALUES)
    if not partitions:
        return
    counts = _Counts(rows)
    readable = [result for result in peers if counts.read(result, problems)]
    for column, parts in partitions.items():
        yield from _corrected(list(_column_slices(readable, column, parts, counts)))


class _Counts:
    """The errors and words in each row, of runs on the same rows."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.groups = np.array([row.group for row in rows], object)
        self.of = cache(self._read)
        self._ids = [row.audio_filepath for row in rows]

    def read(self, result: Result, problems: list[str]) -> bool:
        """Whether the run's rows can be read; if not, `problems` is told why."""
        try:
            self.of(result)
        except UserError as error:
            problems.append(str(error))
            return False
        return True

    def _read(self, result: Result) -> tuple[np.ndarray, np.ndarray]:
        table = read_rows(result, ("audio_filepath", "errors", "ref_words"))
        if table["audio_filepath"].to_pylist() != self._ids:
            raise UserError(f"{result.folder} does not have the rows of the other runs on {result.dataset}")
        return counts_of(table, "errors"), counts_of(table, "ref_words")


def _column_slices(results: Sequence[Result], column: str, parts: Partition, counts: _Counts) -> Iterator[Slice]:
    """Slices are many, so their standard errors come from the bootstrap's closed form."""
    for (value, positions), result in itertools.product(parts.items(), results):
        errors, words = (own[positions] for own in counts.of(result))
        groups = counts.groups[positions]
        baseline = result.test.baseline if result.test else None
        difference = None
        if baseline:
            baseline_errors, baseline_words = (own[positions] for own in counts.of(baseline))
            difference = paired_difference(errors, baseline_errors, baseline_words, groups, seed=None)
        yield Slice(
            result=result,
            column=column,
            value=value,
            rows=len(positions),
            words=int(words.sum()),
            errors=int(errors.sum()),
            interval=wer_interval(errors, words, groups, seed=None),
            baseline=baseline,
            difference=difference,
        )


def _corrected(slices: list[Slice]) -> list[Slice]:
    """A slice whose errors are the baseline's, row for row, can give no false finding and is not counted."""
    p_values = {at: one.difference.p_value for at, one in enumerate(slices) if one.difference}
    changed = {at: p_value for at, p_value in p_values.items() if slices[at].difference != Difference(0, (0, 0), 1)}
    adjusted = dict(zip(changed, holm(list(changed.values())), strict=True))
    return [replace(one, p_adjusted=adjusted.get(at, 1.0)) for at, one in enumerate(slices)]
