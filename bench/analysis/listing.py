"""The utterances to read for runs on one data set. All runs list the same ones, so that any two can be compared."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from itertools import chain, islice, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.analysis.rescoring import aligner
from bench.analysis.results import Result
from bench.analysis.rows import counts_of, read_rows
from bench.analysis.utterances import LONGEST_WORDS, Diff, word_diff
from bench.errors import UserError
from bench.records import Row
from bench.scoring.alignment import Operation, Step
from bench.scoring.sessions import scored_pairs

CONFUSIONS = 15

_SAMPLED_PER_LISTED = 4  # confusions are counted in more rows than are listed
_HELD_ROWS = 500_000  # of all runs together; with more, each manifest is read twice
_OF_A_CHUNK = ("duration", "route", "entropy", "confidence", "weakest_token")
_COLUMNS = (
    *("audio_filepath", "text", "pred_text", "parent_id", "chunk_index", "errors", "ref_words"),
    *("truncated", "failure", *_OF_A_CHUNK),
)


@dataclass(frozen=True)
class Budget:
    """How much may be listed for one data set."""

    rows: int
    words: int  # to align, counting each distinct transcript of a row once


@dataclass(frozen=True)
class Listed:
    """One run's part of a listing."""

    rows: pa.Table  # the listed utterances, a session being one
    diffs: list[Diff]  # of each from its reference
    wrong_rows: int  # in the whole run
    sampled_rows: int  # how many of those the confusions come from
    confusions: list[tuple[Step, int]]
    departed: Counter[str] | None  # by route, the rows whose text is not the baseline's; None without a baseline


@dataclass
class Listing:
    """What each of a data set's runs made of the same utterances."""

    runs: dict[Result, Listed] = field(default_factory=dict)
    wrong_rows: int = 0  # that some run has errors in; no others are listed
    own_rules: bool = True  # the texts are normalized as they were for the counts
    problems: list[str] = field(default_factory=list)  # a line for each run that cannot be read


def list_utterances(results: Sequence[Result], budget: Budget) -> Listing:
    """Each run's worst rows and those on which the runs disagree most. The runs must share their data and scoring."""
    scorer = aligner(results[0].scorer)
    listing = Listing(own_rules=scorer is results[0].scorer)
    read = lru_cache(max(2, _HELD_ROWS // max(1, results[0].run.rows)))(_read_utterances)
    errors = _errors(results, read, listing.problems)
    if not errors:
        return listing
    wrong = np.flatnonzero(np.max(list(errors.values()), axis=0))
    listing.wrong_rows = len(wrong)
    baselines = {run: run.test.baseline for run in errors if run.test and run.test.baseline in errors}
    ranked = _most_telling(errors, baselines, budget.rows)
    drawn = np.random.default_rng(0).permutation(wrong)[: budget.rows * _SAMPLED_PER_LISTED]

    listed = {}
    sampled = {}
    departed = {}
    for result in errors:
        table = read(result)
        listed[result] = table.take(ranked)
        sampled[result] = table.select(["text", "pred_text", "errors", "ref_words"]).take(drawn)
        if result in baselines:
            departed[result] = _departed(table, read(baselines[result]))
    listed_count = _affordable(list(listed.values()), budget.words // 2)
    sampled_count = _affordable(list(sampled.values()), budget.words // 2)

    diff = cache(partial(word_diff, scorer))  # the runs of a sweep share most of their transcripts
    for result in errors:
        rows = listed[result].slice(0, listed_count)
        sample = sampled[result].slice(0, sampled_count)
        sample = sample.filter(counts_of(sample, "errors") > 0)
        steps = (step for one in _diffs(sample, diff) for step in one.steps)
        listing.runs[result] = Listed(
            rows=rows,
            diffs=_diffs(rows, diff),
            wrong_rows=int(np.count_nonzero(errors[result])),
            sampled_rows=len(sample),
            confusions=Counter(step for step in steps if step[0] != Operation.equal).most_common(CONFUSIONS),
            departed=departed.get(result),
        )
    return listing


def _read_utterances(result: Result) -> pa.Table:
    """The run's rows, with the chunks of a session joined at the first."""
    table = read_rows(result, _COLUMNS)
    if table["parent_id"].null_count == len(table):
        return table
    stored = table.to_pylist()
    rows = [Row(time=None, **row) for row in stored]
    joined = []
    for position, _, heard in scored_pairs(rows):
        row = stored[position] | {"pred_text": heard}
        joined.append(row if row["parent_id"] is None else row | dict.fromkeys(_OF_A_CHUNK))
    return pa.Table.from_pylist(joined, table.schema)


def _errors(
    results: Sequence[Result], read: Callable[[Result], pa.Table], problems: list[str]
) -> dict[Result, np.ndarray]:
    """The errors in each row, for the runs that can be read and have the rows of the first."""
    errors = {}
    ids = None
    for result in results:
        try:
            table = read(result)
        except UserError as error:
            problems.append(str(error))
            continue
        if ids is None:
            ids = table["audio_filepath"]
        if ids.equals(table["audio_filepath"]):
            errors[result] = counts_of(table, "errors")
        else:
            problems.append(f"{result.manifest_path} does not have the rows of the other runs on its data")
    return errors


def _most_telling(errors: dict[Result, np.ndarray], baselines: dict[Result, Result], most: int) -> np.ndarray:
    """Three rankings take turns, and so do the runs within the first two."""
    worst = _in_turns(_largest(counts, most) for counts in errors.values())
    changes = (np.abs(errors[run] - errors[baseline]) for run, baseline in baselines.items())
    changed = _in_turns(_largest(change, most) for change in changes)
    disputed = _largest(np.ptp(list(errors.values()), axis=0), most)
    return np.fromiter(islice(_in_turns([worst, changed, disputed]), most), dtype=np.int64)


def _largest(counts: np.ndarray, most: int) -> list[int]:
    order = np.argsort(-counts, kind="stable")[:most]
    return order[counts[order] > 0].tolist()


def _in_turns(rankings: Iterable[list[int]]) -> list[int]:
    """The first of each ranking, then the second of each, without repeats."""
    merged = chain.from_iterable(zip_longest(*rankings))
    return [position for position in dict.fromkeys(merged) if position is not None]


def _affordable(tables: list[pa.Table], words: int) -> int:
    """How many of their first rows can be aligned within the budget; at least one."""
    transcripts = zip(*(table["pred_text"].to_numpy() for table in tables), strict=True)
    versions = np.array([len(set(texts)) for texts in transcripts])
    costs = versions * counts_of(tables[0], "ref_words").clip(1, LONGEST_WORDS)
    return max(1, int(np.searchsorted(costs.cumsum(), words, side="right")))


def _diffs(rows: pa.Table, diff: Callable[[str, str], Diff]) -> list[Diff]:
    return list(map(diff, rows["text"].to_numpy(), rows["pred_text"].to_numpy()))


def _departed(table: pa.Table, baseline: pa.Table) -> Counter[str]:
    differing = pc.not_equal(table["pred_text"], baseline["pred_text"])
    return Counter(table["route"].filter(differing).fill_null("").to_numpy())
