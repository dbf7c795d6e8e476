import csv
import re
import shutil
import subprocess
from itertools import product
from pathlib import Path

import pytest
from PIL import Image

from bench.cli import run
from bench.report.figures import files
from tests.report.stored_runs import small_sets_as_whole, store_grid, store_run, store_suite

ROOT = Path(__file__).parents[2]
AWKWARD = r"50% & $x$ \input{y} #1_[é]"
SYSTEMS = """\
systems:
  - {name: Ours, select: {decoding: speculative, ctc_threshold: 0.7, confidence_threshold: 0.2}, color: red, marker: X}
  - {name: No, select: {decoding: ar, batch_size: auto}}
  - {name: Grid, select: {decoding: speculative, dataset: clean}, sweep: [ctc_threshold, confidence_threshold]}
  - {name: Batches, select: {decoding: ar, dataset: clean}, sweep: batch_size}
datasets:
  - {name: Noisy, select: {dataset: noisy}}
  - {name: Clean, select: {dataset: clean}}
baseline: No
"""
needs_tex = pytest.mark.skipif(
    not shutil.which("pdflatex"), reason="needs pdflatex (Debian's texlive-latex-recommended)"
)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    store_run(folder, wrong=30, signature={"code": "0.0+old"})
    store_run(folder, rtfx=20, wrong=6, config={"batch_size": 1})
    for dataset, wrong in (("clean", 6), ("noisy", 12)):
        store_run(folder, dataset=dataset, wrong=wrong)
        store_run(folder, "speculative", dataset=dataset, wrong=wrong + 30, rtfx=250)
    for gate, least in ((0.7, 0.1), (3, 0.1), (3, 0.2)):
        decoding = {"ctc_threshold": gate, "confidence_threshold": least}
        store_run(folder, "speculative", wrong=40 + int(gate), rtfx=300 + 50 * gate - 100 * least, decoding=decoding)
    store_grid(folder)
    return folder


@pytest.fixture
def make(results, tmp_path):
    def make(text, folder=results):
        spec = tmp_path / "paper.yaml"
        spec.write_bytes(text if isinstance(text, bytes) else text.encode())
        return run(["report", str(folder), "--spec", str(spec)])

    return make


@pytest.fixture
def figures(monkeypatch):
    """The figures that a spec draws, which are then not saved."""
    drawn = []
    monkeypatch.setattr(files, "images", lambda *arguments: drawn.append(files.render(*arguments)) or {})
    return drawn


def rows(path):
    return list(csv.reader(path.read_text().splitlines()))


def compiled(folder, names, options="twocolumn"):
    """The log of a document that inputs these files."""
    body = "".join(rf"\input{{{name}}}" for name in names)
    start = rf"\documentclass[{options}]{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}"
    (folder / "main.tex").write_text(rf"{start}Text.{body}\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "main.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    log = (folder / "main.log").read_text(errors="replace")
    assert not re.search(r"Missing character|Overfull \\hbox|too large", log)
    return (folder / "main.aux").read_text()


def test_a_table_has_the_specs_names_in_its_order_on_one_line_each(make, results, tmp_path):
    assert make(SYSTEMS + "tables: [{name: main, systems: [Ours, No]}]") == 0
    assert rows(tmp_path / "paper/main.csv") == [
        ["System", "Noisy", "Clean", "Mean", "RTFx", "Speed-up", "Gate (%)", "Verifier (%)"],
        ["Ours", "7.0", "6.0", "6.5", "250.0", "2.5", "25.0", "50.0"],
        ["No", "2.0", "1.0", "1.5", "100.0", "", "", ""],
    ]
    tex = (tmp_path / "paper/main.tex").read_text()
    ours, baseline = tex.split("\\midrule\n")[1].split("\\bottomrule")[0].splitlines()
    assert ours.startswith(r"Ours & 7.00\rlap{$^*$}") and ours.endswith(r"2.50$\times$ & 25.0 & 50.0 \\")
    assert "*" not in baseline
    assert r"\label{tab:main}" in tex
    assert "“Ours” is Speculative 0.7/0.2" in (tmp_path / "paper/main.txt").read_text()
    assert not (results / "report").exists()


def test_columns_and_the_baseline_can_be_chosen(make, tmp_path):
    table = "{name: t, systems: [No, Ours], baseline: Ours, columns: [Gate, Clean], intervals: false, width: column}"
    assert make(SYSTEMS + f"tables: [{table}]") == 0
    tex = (tmp_path / "paper/t.tex").read_text()
    assert r"No & -- & \textbf{1.00}\rlap{$^*$} \\" in tex
    assert "The baseline is ``Ours''" in tex
    assert r"\begin{table}" in tex


def test_a_superseded_run_is_held_by_its_code(make, tmp_path):
    spec = "systems: [{name: Old, select: {code: 0.0+old}}]\ntables: [{name: t}]"
    assert make(b"\xef\xbb\xbf" + spec.replace("\n", "\r\n").encode()) == 0
    assert rows(tmp_path / "paper/t.csv")[1][:2] == ["Old", "5.0"]


def test_a_figure_has_the_specs_names_looks_and_axes(make, figures):
    figure = "{name: f, kind: wer-rtfx, systems: [Ours, No], width: 4, height: 2, ylim: [0, 9], ylabel: Errors}"
    assert make(SYSTEMS + f"figures: [{figure}]\nstyle: {{font.size: 12}}") == 0
    (axes,) = figures[0].axes
    ours = next(line for line in axes.lines if line.get_gid() == "points")
    assert (ours.get_color(), ours.get_marker(), ours.get_xydata().tolist()) == ("red", "X", [[250, 6.5]])
    assert {text.get_text() for text in axes.texts} == {"Ours", "No"}
    assert (axes.get_ylim(), axes.get_ylabel(), axes.yaxis.label.get_fontsize()) == ((0, 9), "Errors", 12)
    assert figures[0].get_size_inches().tolist() == [4, 2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "text"),
    [
        ("kind: wer-rtfx, systems: [No, Grid]", "Grid"),
        ("kind: thresholds, systems: Grid", "7.17"),
        ("kind: rtfx-batch-size, systems: Batches, baseline: Ours", "Batches"),
        ("kind: differences, systems: Ours", "Ours"),
        ("kind: time-by-stage, systems: [Ours, No]", "No"),
        ("kind: route-shares, systems: Grid", "Grid, 3/0.1"),
        ("kind: slices, by: speaker, systems: [Ours, No]", "s3 (6)"),
        ("kind: history, systems: No", "No"),
    ],
)
def test_each_kind_is_drawn_with_the_specs_names(make, figures, keys, text):
    assert make(SYSTEMS + f"figures: [{{name: f, datasets: Clean, {keys}}}]") == 0
    assert text in {one.get_text() for one in figures[0].findobj(lambda artist: hasattr(artist, "get_text"))}


@pytest.mark.slow
@small_sets_as_whole()
def test_a_suite_keeps_its_own_mean_and_its_published_models(make, figures, tmp_path):
    store_suite(tmp_path)
    spec = "systems: [{name: Mine, select: {}}]\nfigures: [{name: f, kind: leaderboard}]\ntables: [{name: t}]"
    assert make(spec, tmp_path) == 0
    assert figures[0].legends[0].texts[0].get_text() == "Mine (Test CPU)"
    assert [row[0].split(":")[0] for row in rows(tmp_path / "paper/t.csv")] == ["System", "Mine", "Published"]


TABLE = "\ntables: [{name: t}]"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sytems: []", "there is no key “sytems”: did you mean “systems”?"),
        ("systems:\n  - {name: A, select: {}, colour: red}" + TABLE, "line 2: there is no key “colour”: did you mean"),
        ("systems:\n  - name: A\n    select: {}\n    color: #ff0000" + TABLE, "line 4, color: “” is no colour"),
        ("systems: [{name: A}]" + TABLE, "“select” is missing"),
        ("output: a\noutput: b", "line 2: “output” is there twice"),
        ("tables: [{name: t}, {name: T}]", "“t” is there twice"),
        ("tables: [{name: ../t}]", "letters, digits, - and _"),
        ("figures: [{name: f, kind: wer-rtfx, width: wide}]", "'column' or 'page'"),
        ("tables: [", "line 1"),
        ("", "expected keys and values"),
        (b"\xff\x00\xfe", "not a YAML file"),
        ("output: x", "no figures and no tables"),
        (TABLE, "the spec lists no systems"),
        ("style: {font.sise: 9}" + TABLE, "did you mean “font.size”?"),
        ("style: {font.size: big}" + TABLE, "font.size"),
        ("systems: [{name: A, select: {decodng: ar}}]" + TABLE, "the system “A”: no run has a setting named 'decodng'"),
        ("systems: [{name: A, select: {batch_size: 7}}]" + TABLE, "no run has batch_size=7; their values are 1, auto"),
        (
            "systems: [{name: A, select: {decoding: ar}}]" + TABLE,
            "fits 2 settings, which differ in batch_size (1, auto)",
        ),
        ("systems: [{name: A, select: {decoding: ar}, sweep: batch}]" + TABLE, "no run has a setting named 'batch'"),
        (
            "systems: [{name: A, select: {}}]\ndatasets: [{name: D, select: {}}]" + TABLE,
            "“D”: it could be “corpus clean",
        ),
        (SYSTEMS + "tables: [{name: t, systems: Our}]", "there is no system “Our”: did you mean “Ours”?"),
        (SYSTEMS + "tables: [{name: t, systems: No, datasets: clean}]", "did you mean “Clean”?"),
        (SYSTEMS + "tables: [{name: t, systems: No, columns: RTF}]", "did you mean “RTFx”?"),
        (SYSTEMS + "tables: [{name: t, systems: [Ours, Grid]}]", "“Ours” and “Grid” both fit"),
        (SYSTEMS + "tables: [{name: t, systems: No, baseline: Grid}]", "“Grid” is a sweep"),
        (SYSTEMS + "figures: [{name: f, kind: wer_rtfx}]", "did you mean “wer-rtfx”?"),
        (SYSTEMS + "figures: [{name: f, kind: wer-rtfx, systems: [No, Grid]}]", "“Grid” lacks a run on Noisy"),
        (SYSTEMS + "figures: [{name: f, kind: thresholds, systems: No}]", "needs a system that sweeps both"),
        (SYSTEMS + "figures: [{name: f, kind: wer-rtfx, by: speaker}]", "takes no “by”"),
        (SYSTEMS + "figures: [{name: f, kind: slices, by: speaker, systems: No}]", "slices are of one data set"),
        ("figures: [{name: f, kind: tune-curves, tuning: t2}]", "no tunings fit: give one of t1"),
        ("figures: [{name: f, kind: tune-rules}]", "needs tunings of one trace with several gates"),
        ("figures: [{name: f, kind: tune-curves, xlim: [0, 9]}]", "from above 0, on a log scale"),
    ],
    ids=lambda value: repr(value)[-40:],
)
def test_a_mistake_is_one_line_and_writes_nothing(make, tmp_path, capsys, text, message):
    assert make(text) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "paper.yaml" in line
    assert message in line
    assert not (tmp_path / "paper").exists()


@pytest.mark.parametrize(
    ("signature", "message"),
    [({"hardware": "H100"}, "different hardware"), ({"scoring": "2026-10"}, "different rules")],
)
def test_runs_that_cannot_be_compared_share_no_figure(make, tmp_path, capsys, signature, message):
    store_run(tmp_path)
    store_run(tmp_path, "ctc", signature=signature)
    systems = "systems: [{name: A, select: {decoding: ar}}, {name: B, select: {decoding: ctc}}]"
    assert make(systems + "\nfigures: [{name: f, kind: wer-rtfx}]", tmp_path) == 2
    assert message in capsys.readouterr().err


def test_only_files_that_a_spec_made_are_replaced(make, tmp_path, capsys):
    spec = SYSTEMS + "output: .\ntables: [{name: main, systems: No}]"
    (tmp_path / "main.tex").write_text("my paper")
    assert make(spec) == 2
    assert "main.tex was not made from a spec" in capsys.readouterr().err
    assert (tmp_path / "main.tex").read_text() == "my paper"
    (tmp_path / "main.tex").unlink()
    assert [make(spec), make(spec)] == [0, 0]


def test_options_that_a_spec_would_ignore_are_refused(results, capsys):
    assert run(["report", str(results), "--spec", "paper.yaml", "--only", "batch_size=1"]) == 2
    assert "--spec" in capsys.readouterr().err


@pytest.mark.slow
def test_the_same_runs_give_the_same_bytes_with_the_signature_in_the_metadata(make, tmp_path):
    made = []
    for _ in range(2):
        assert make(SYSTEMS + "figures: [{name: f, kind: differences, systems: Ours}]") == 0
        made.append({path.name: path.read_bytes() for path in (tmp_path / "paper").iterdir()})
    assert made[0] == made[1]
    assert "Test CPU" in Image.open(tmp_path / "paper/f.png").info["Description"]
    assert "Test CPU".encode("utf-16-be") in made[0]["f.pdf"]


@needs_tex
@pytest.mark.slow
def test_the_manuals_spec_compiles(make, tmp_path):
    spec, _, style = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/papers.md").read_text(), re.DOTALL)
    assert make(spec + style.replace("600", "50"), ROOT / "results/reference") == 0
    labels = compiled(tmp_path, [f"figures/{name}" for name in ("main", "tradeoff", "gains", "by-length")])
    assert all(f"{{{label}}}" in labels for label in ("tab:main", "fig:tradeoff", "fig:by-length"))


@needs_tex
@pytest.mark.slow
def test_names_stay_text_in_latex(make, tmp_path):
    spec = (
        SYSTEMS.replace("Ours", f"'{AWKWARD}'")
        + f"tables:\n- {{name: a_b, systems: '{AWKWARD}', caption: '{AWKWARD}'}}"
    )
    assert make(spec + f"\n- {{name: s, kind: slices, by: speaker, datasets: Clean, systems: [No, '{AWKWARD}']}}") == 0
    assert "{tab:a_b}" in compiled(tmp_path, ["paper/a_b", "paper/s"])


@needs_tex
@pytest.mark.slow
@small_sets_as_whole()
def test_the_reports_tables_compile_with_a_label_each_and_no_advice(tmp_path, monkeypatch):
    monkeypatch.setattr("bench.report.figures.gallery.charts", lambda *_: [])
    store_suite(tmp_path)
    note = "Other work kept this run waiting for the CPU, so its RTFx is too low: rerun=true measures again."
    store_run(tmp_path, model=" ".join(map(chr, range(1, 400))), dataset=AWKWARD, signature={"dataset": "d"})
    for gate, batch_size in product(range(8), range(1, 5)):
        options = {"decoding": {"ctc_threshold": gate}, "config": {"batch_size": batch_size}}
        store_run(tmp_path, "speculative", notes=[note] if gate == 3 else [], **options)
    store_run(tmp_path, signature={"scoring": "2026-10"})
    assert run(["report", str(tmp_path)]) == 0
    tex = (tmp_path / "report/results.tex").read_text()
    assert "so its RTFx is too low (``Speculative 3/0.2" in tex
    assert "rerun" not in tex
    labels = re.findall(r"\\newlabel\{(.*?)\}", compiled(tmp_path, ["report/results"]))
    assert len(set(labels)) == len(labels) == tex.count(r"\caption") == 5
