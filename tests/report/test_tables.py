import csv
import io
import math
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.console import Console

from bench.report import formats, tables
from bench.report.boards import boards
from bench.report.paired import add_paired_tests
from bench.report.results import read_results
from bench.report.tables import Cell, Table
from tests.report.stored_runs import GRANITE, make_rows, store_run, store_suite

AWKWARD = "[x]* a_b & 100% $5 #1 {y} ~^\\end{table} <b>|</b> --é ß 模型 😀 \x1b[31m\n`z`"


def current(tmp_path):
    runs = read_results(tmp_path / "runs").current
    add_paired_tests(runs)
    return runs


def cells(table):
    return {row[0].text: dict(zip(table.header, row, strict=True)) for row in table.rows}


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
    assert "2026-10-21; scoring 2026-08; hardware NVIDIA H200" in table.notes[-1]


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
    assert [row["Mean"].text for name, row in cells(table).items() if name.startswith("AR")] == ["-", "-"]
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
    assert (text.count("q"), text.count("[bold]"), text.count("23457")) == (140, 2, 2)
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


@given(st.text())
def test_latex_is_one_line_of_ascii(text):
    assert all(" " <= character <= "~" for character in formats.latex_text(text))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_whatever_the_names(tmp_path):
    store_suite(tmp_path)
    for model in (AWKWARD, "*star", "".join(map(chr, range(1, 400)))):
        store_run(
            tmp_path, model=model, dataset=AWKWARD.replace("/", "")[:40], notes=[AWKWARD], signature={"dataset": "d"}
        )
    body = "".join(formats.latex(tables.board_table(one), tables.BOARD_KEY) for one in boards(current(tmp_path)))
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{body}\\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Missing character" not in (tmp_path / "paper.log").read_text(errors="replace")
