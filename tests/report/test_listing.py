import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.analysis.listing import Budget, _in_turns, list_utterances
from bench.analysis.paired import add_paired_tests
from bench.analysis.results import read_results
from tests.report.stored_runs import make_rows, store_run

AMPLE = Budget(rows=300, words=100_000)


def listed(folder, budget=AMPLE):
    results = read_results(folder / "runs").runs
    add_paired_tests(results)
    listing = list_utterances(results, budget)
    return listing, list(listing.runs.values())


def ids(run):
    return run.rows["audio_filepath"].to_pylist()


def test_a_small_set_lists_every_row_with_an_error_for_every_run(tmp_path):
    store_run(tmp_path, wrong=3)
    store_run(tmp_path, "speculative", wrong=7)
    listing, (ar, speculative) = listed(tmp_path)
    assert ids(ar) == ids(speculative)
    assert sorted(ids(ar)) == [f"clip-{at}" for at in range(7)]
    assert (listing.wrong_rows, ar.wrong_rows, speculative.wrong_rows, speculative.sampled_rows) == (7, 3, 7, 7)
    assert sum(count for _, count in speculative.confusions) == 7
    assert sum(diff.unchanged for diff in ar.diffs) == 4
    assert (ar.departed, speculative.departed) == (None, {"gate": 1, "verify": 2, "fallback": 1})


def test_a_tight_budget_keeps_each_runs_worst_row_and_its_largest_change(tmp_path):
    searched, drafted = make_rows(30), make_rows(30)
    searched[40].pred_text = drafted[40].pred_text = drafted[41].pred_text = searched[41].pred_text = ""
    drafted[50].pred_text = " ".join(drafted[50].text.split()[4:])
    store_run(tmp_path, rows=searched)
    store_run(tmp_path, "ctc", rows=drafted)
    _, (ar, _) = listed(tmp_path, Budget(rows=2, words=100_000))
    assert ids(ar) == ["clip-40", "clip-50"]
    assert (ar.wrong_rows, ar.sampled_rows <= 8) == (32, True)


@pytest.mark.parametrize(("words", "rows"), [(0, 1), (100, 5), (599, 29), (600, 30)])
def test_words_are_budgeted_once_for_each_distinct_transcript(tmp_path, words, rows):
    store_run(tmp_path, wrong=30)
    store_run(tmp_path, "ctc", wrong=30)
    _, runs = listed(tmp_path, Budget(rows=300, words=words))
    assert [(len(run.diffs), run.sampled_rows) for run in runs] == [(rows, rows)] * 2


def test_a_session_is_listed_whole(tmp_path):
    rows = make_rows(0, count=2)
    for index, (row, heard) in enumerate(zip(rows, ("red green", "blue pink"), strict=True)):
        row.parent_id, row.chunk_index, row.text, row.pred_text = "call", index, "red green blue black", heard
    store_run(tmp_path, rows=rows)
    _, (run,) = listed(tmp_path)
    assert [diff.steps for diff in run.diffs] == [
        [("equal", "red green blue", "red green blue"), ("substitute", "black", "pink")]
    ]
    assert run.rows["route"].to_pylist() == [None]  # that of one chunk would mislead


def test_runs_without_errors_list_nothing(tmp_path):
    store_run(tmp_path, wrong=0)
    listing, (run,) = listed(tmp_path)
    assert (listing.wrong_rows, run.diffs, run.confusions) == (0, [], [])


def test_an_unreadable_run_is_named_and_the_others_listed(tmp_path):
    store_run(tmp_path)
    emptied = store_run(tmp_path, "ctc")
    next(emptied.glob("*.jsonl")).unlink()
    listing, (run,) = listed(tmp_path)
    assert len(run.diffs) == 5
    assert [emptied.name in problem for problem in listing.problems] == [True]


@given(st.lists(st.lists(st.integers(0, 20), unique=True), max_size=5))
def test_rankings_merge_without_loss_and_with_each_first_near_the_top(rankings):
    merged = _in_turns(rankings)
    assert sorted(merged) == sorted({position for ranking in rankings for position in ranking})
    assert {ranking[0] for ranking in rankings if ranking} <= set(merged[: len(rankings)])
