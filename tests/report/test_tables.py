import csv
import io
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.console import Console

from bench.analysis.boards import boards
from bench.analysis.paired import add_paired_tests
from bench.analysis.results import read_results
from bench.report import formats, frames, tables
from bench.report.cells import Cell, Table
from bench.report.latex import latex_text
from bench.report.published import verdict_tables
from tests.report.stored_runs import GRANITE, make_rows, small_sets_as_whole, store_run, store_suite

AWKWARD = "[x]* a_b & 100% $5 #1 {y} ~^\\end{table} <b>|</b> --é ß 模型 😀 \x1b[31m\n`z`"


def current(tmp_path):
    runs = read_results(tmp_path / "runs").current
    add_paired_tests(runs)
    return runs


def cells(table):
    return {row[0].text: dict(zip(table.header, row, strict=True)) for row in table.rows}


@small_sets_as_whole()
def test_a_suite_has_the_mean_of_its_wers_and_pooled_speed(tmp_path):
    store_suite(tmp_path, rtfx=100)
    store_suite(tmp_path, "ctc", members=slice(1), wrong=40, rtfx=100)
    store_suite(tmp_path, "ctc", members=slice(1, None), wrong=40, rtfx=600)
    (board,) = boards(current(tmp_path))
    table = tables.board_table(board)
    ar, ctc, published = (cells(table)[name] for name in ("AR", "CTC", f"Published: {GRANITE}"))
    assert (ar["Mean"].text, ar["Mean"].bold, ar["RTFx"].bold) == ("2.17", True, False)
    assert (ctc["Mean"].text, ctc["RTFx"].text, ctc["RTFx"].bold) == ("6.67*", "350.0", True)
    assert ctc["Speed-up"].text == "3.50x"
    assert (published["LS Clean"].text, published["LS Clean"].bold) == ("1.11", False)
    assert "2026-10-21; scoring 2026-10, not the version used here; hardware NVIDIA H200" in table.notes[-1]


def test_the_margin_of_a_mean_shrinks_with_the_root_of_the_number_of_sets(tmp_path):
    store_suite(tmp_path, wrong=30)
    (entry,) = boards(current(tmp_path))[0].entries
    high = entry.results[0].run.wer_interval[1]
    assert entry.interval[1] - 5 == pytest.approx((high - 5) / math.sqrt(7), abs=0.01)


def test_a_suite_begun_under_other_code_has_no_mean(tmp_path):
    store_suite(tmp_path, members=slice(6))
    store_suite(tmp_path, members=slice(6, None), signature={"code": "0.2+b"})
    (board,) = boards(current(tmp_path))
    table = tables.board_table(board)
    assert "Mean" not in table.header
    assert any("No mean, for lack of Voxpopuli-Cleaned-AA" in note for note in table.notes)


@pytest.mark.parametrize("options", [{"model": "granite-mini"}, {"subset": True}])
def test_the_miniature_and_subsets_join_no_suite(tmp_path, options):
    store_suite(tmp_path, **options)
    assert [board.suite for board in boards(current(tmp_path))] == [None]


def test_scoring_versions_subsets_and_the_miniature_have_boards_of_their_own(tmp_path):
    store_run(tmp_path)
    store_run(tmp_path, signature={"scoring": "2026-03"})
    store_run(tmp_path, rows=make_rows(count=30), subset=True)
    store_run(tmp_path, model="granite-mini")
    assert [len(board.results) for board in boards(current(tmp_path))] == [1, 1, 1, 1]


def test_speed_is_never_best_against_other_hardware(tmp_path):
    store_run(tmp_path)
    store_run(tmp_path, rtfx=5000, signature={"hardware": "H100"})
    rows = cells(tables.board_table(boards(current(tmp_path))[0]))
    assert {name: row["RTFx"].bold for name, row in rows.items()} == {"AR, H100": False, "AR, Test CPU": False}


def test_task_metrics_spread_and_lost_rows_are_shown(tmp_path):
    store_run(tmp_path, wder=3.25, cpwer=9.5, aas_ms=41.0, spread=(0.8, 1, 1.25), truncated_rows=2, failed_rows=1)
    _, others = tables.run_tables(current(tmp_path))
    assert [cell.text for cell in others.rows[0]] == ["AR", "3.25", "9.50", "41.00", "100.0", "80.0-125.0", "3"]
    assert others.notes == ["Failed rows, scored as deletions: 1.", "Transcripts cut off at the token limit: 2."]


def test_a_terminal_table_folds_to_80_columns_and_loses_nothing(tmp_path):
    model = "[bold]" + "q" * 70 + "\x1b[2J"
    for method in ("ar", "speculative"):
        store_run(tmp_path, method, model=model, rtfx=23456.7, wrong=60 * (method != "ar"))
    store_run(tmp_path)
    console = Console(file=io.StringIO(), width=80)
    formats.print_table(console, tables.run_tables(current(tmp_path))[0])
    text = console.file.getvalue()
    assert max(map(len, text.splitlines())) <= 80
    assert (text.count("q"), text.count("[bold]"), text.count("23457")) == (210, 3, 2)  # a note names the baseline
    assert "\x1b" not in text


@given(st.text("ab_*`[]()<>|\\&#!~$:/ ", min_size=1).map(lambda text: f"x{text}x"))
def test_markdown_cells_stay_text(text):
    source = formats.markdown(Table("t", ["a", "b"], [[Cell(text), Cell("1")]]))
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(source)
    *_, ours, last = (token.children for token in tokens if token.type == "inline")
    assert [(child.type, child.content) for child in ours + last] == [("text", text), ("text", "1")]


def test_csv_cells_are_never_formulas():
    text = formats.csv_text([{"=name": "=1+1", "b": " @x", "c": -1.5, "d": math.nan, "e": 'a,"b'}])
    assert list(csv.reader(io.StringIO(text))) == [["'=name", *"bcde"], ["'=1+1", "' @x", "-1.5", "", 'a,"b']]


@pytest.mark.slow
@given(st.text())
def test_latex_is_one_line_of_ascii(text):
    assert all(" " <= character <= "~" for character in latex_text(text))


def test_a_small_copy_of_a_set_is_never_beside_published_figures(tmp_path):
    store_suite(tmp_path, members=slice(3, 4), rows=make_rows(count=2))
    (board,) = boards(current(tmp_path))
    table = tables.board_table(board)
    assert list(cells(table)) == ["AR"]
    ((row,),) = (verdicts.rows for verdicts in verdict_tables(board))
    assert [cell.text for cell in row[1:]] == ["2, not 2,620", "20, not 53,004", "not the set"]
    assert table.title.endswith("(not the whole sets)")
    assert table.header[1] == "LS Clean (copy of 2)"


def test_the_whole_set_is_chosen_over_a_copy_of_it(tmp_path):
    store_suite(tmp_path, members=slice(6, 7), rows=make_rows(count=628))
    store_suite(tmp_path, members=slice(6, 7), rows=make_rows(count=2))
    whole, copy = boards(current(tmp_path))
    assert ([row.model for row in whole.published], whole.results[0].run.rows) == ([GRANITE], 628)
    assert (copy.published, copy.results[0].run.rows) == ([], 2)


@small_sets_as_whole()
def test_each_revision_stands_beside_its_own_published_row(tmp_path):
    plus = "ibm-granite/granite-speech-4.1-2b-plus"
    for wrong, revision in ((6, "edd3bf54fbb06d8e263aa0c1939321d67b073f86"), (12, "f" * 40)):
        store_suite(tmp_path, members=slice(3, 4), model=plus, wrong=wrong, signature={"model_revision": revision})
    (board,) = boards(current(tmp_path))
    rows = [[cell.text for cell in row[1:3]] for table in verdict_tables(board) for row in table.rows]
    assert rows == [["1.00", "1.21"], ["2.00", "1.09"]]


def test_each_familys_own_code_is_no_part_of_its_name(tmp_path):
    for model, code in (("acme/a", "0.3+a"), ("acme/b", "0.3+b")):
        store_run(tmp_path, model=model, signature={"code": code})
        store_run(tmp_path, "speculative", model=model, rtfx=200, signature={"code": code})
    rows = cells(tables.board_table(boards(current(tmp_path))[0]))
    assert list(rows) == [f"acme/{name}, {method}" for name in "ab" for method in ("AR", "Speculative 0.7/0.2")]
    assert rows["acme/b, Speculative 0.7/0.2"]["Speed-up"].text == "2.00x"


def test_an_outside_familys_method_routes_and_options_are_shown(tmp_path):
    options = {"model": {"options": {"exit": {"layer": 4}}}}
    store_run(tmp_path, config=options)
    store_run(tmp_path, "early_exit", rtfx=300, config=options, routes={"early": 45, "late": 15})
    main, others = tables.run_tables(current(tmp_path))
    assert "exit.layer=4" in main.caption
    assert cells(main)["Early_exit"]["Speed-up"].text == "3.00x"
    assert {name: cell.text for name, cell in cells(others)["Early_exit"].items()} == {
        "System": "Early_exit",
        "Route early (%)": "75",
        "Route late (%)": "25",
    }
    assert [record["early_percent"] for record in frames.run_records(current(tmp_path))] == [0, 75]


def test_nothing_is_called_the_fastest_for_beating_a_run_that_was_kept_waiting(tmp_path):
    store_run(tmp_path, contended=True)
    store_run(tmp_path, "ctc", rtfx=900)
    table = tables.board_table(boards(current(tmp_path))[0])
    assert [row["RTFx"].bold for row in cells(table).values()] == [False, False]
    assert table.notes == ["The AR run was kept waiting for the CPU, so the speed-up may be too high (“CTC”)."]
