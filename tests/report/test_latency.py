"""Runs that measure latency, in tables, frames, figures and the commands that read them."""

import json
from dataclasses import replace

import numpy as np
import pytest

from bench.analysis.comparison import Rules, compare
from bench.report import tables
from bench.report.build import build_report
from bench.report.comparison_tables import as_json, as_markdown
from bench.report.contents import read_contents
from bench.report.figures import canvas
from bench.report.figures.latency import load_charts, percentile_charts
from bench.report.figures.style import house_style
from bench.report.frames import load_results
from bench.scoring.latency import route_latencies, row_latency, row_load
from bench.store.runs import read_run
from tests.report.stored_runs import make_rows, store_run
from tests.scoring.test_latency import queue

SHARE_OF_ROUTE = {"ar": 1.0, "gate": 0.1, "verify": 0.3, "fallback": 1.1}


def store_timed(results, method="ar", rate=None, slowness=1.0, count=120, seed=0, **options):
    """AR takes a second on average. With a rate, the clips queue for one server."""
    rows = make_rows(count=count, method=method)
    service_s = (
        slowness * np.random.default_rng(seed).gamma(9, 1 / 9, count) * [SHARE_OF_ROUTE[row.route] for row in rows]
    )
    arrivals_s = [None] * count
    if rate:
        arrivals_s = queue(count, rate, seed=1)[0]
        done_s = np.cumsum(service_s)
        service_s = done_s + np.maximum.accumulate(arrivals_s - done_s + service_s) - arrivals_s
    rows = [replace(row, arrival_s=at, latency_s=one) for row, at, one in zip(rows, arrivals_s, service_s, strict=True)]
    load = row_load(rows)
    overloaded = bool(load and load.overloaded)
    scenario = {"name": "server" if rate else "single", "rate": rate, "arrival_seed": rate and 0}
    latency = row_latency(rows, overloaded)
    options |= {"latency": latency, "latency_s": latency.percentiles_s, "overloaded": overloaded}
    options |= {"route_latency": route_latencies(rows, overloaded), "answered_rate": load and load.answered_rate}
    return store_run(results, method, rows=rows, config={"scenario": scenario}, **options)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("latency")
    for method in ("ar", "speculative"):
        store_run(folder, method, rows=make_rows(count=120, method=method))
        for rate in (None, 0.2, 0.6, 1.5):
            store_timed(folder, method, rate, rtfx=999.0)
    return folder


def test_tables_give_percentiles_and_never_a_waiting_systems_rtfx(folder):
    contents = read_contents(folder)
    found = {table.title.partition(", ")[2]: table for table in tables.run_tables(contents.results.current)}
    assert "RTFx" in found[""].header and len(found[""].rows) == 2
    assert not {"RTFx", "Speed-up"} & {*found["single"].header, *found["server"].header}
    assert [result.run.rtfx for board in contents.boards for result in board.results] == [100, 100]
    ar, speculative = found["single: latency"].rows
    assert ar[1].value == pytest.approx(960, abs=60) and ar[2].aside and ar[3].text == "too few rows"
    assert speculative[4].value == pytest.approx(ar[1].value / speculative[1].value)
    assert [row[1].text for row in found["single: latency by route"].rows] == ["gate", "verify", "fallback"]
    queues = {row[0].text: row[-1].text for row in found["server: load"].rows}
    assert [name for name, state in queues.items() if state != "steady"] == ["AR, 1.5 requests/s"]
    assert found["server: latency"].rows[-1][-1].text == "-"  # no speed-up over an overloaded run
    assert sum(statement.topic == "latency" for statement in contents.statements) == 4


def test_frames_have_them_too(folder):
    runs, rows = load_results(folder)
    runs = runs.set_index("run")
    timed = runs[runs["scenario.name"] != "offline"]
    assert timed[["rtfx", "speed_up", "latency_p99_s"]].isna().all().all()
    assert timed.latency_p95_s.to_dict() == pytest.approx(
        rows.groupby("run").latency_s.quantile(0.95).dropna().to_dict(), abs=1e-6
    )
    assert timed.gate_latency_p50_s.count() == 4


@pytest.mark.slow
def test_figures_draw_latency_against_load_and_by_route(folder):
    results = read_contents(folder).results.current
    (load,), (percentiles,) = load_charts(results, {}), percentile_charts(results, {})
    with house_style():
        panels = canvas.render(load, 6.9).axes
        labels = [label.get_text() for label in canvas.render(percentiles, 3.3).axes[0].get_yticklabels()]
    assert [axes.get_title() for axes in panels] == ["p50", "p95"]
    ar, overloaded, speculative, _ = panels[0].lines
    assert list(ar.get_xdata()) == [0.2, 0.6, 1.5] and list(overloaded.get_xdata()) == [1.5]
    assert (np.array(speculative.get_ydata()) < np.array(ar.get_ydata())).all()
    assert labels == ["AR", "Speculative 0.7/0.2", "gate (30)", "verify (60)", "fallback (30)"]


@pytest.mark.slow
def test_the_report_has_them_in_latex(folder, monkeypatch):
    monkeypatch.setattr("bench.report.figures.gallery.charts", lambda _: [])
    text = (build_report(folder) / "results.tex").read_text()
    assert "tab:corpus-clean-test-server-latency-by-route" in text and "(overloaded)" in text


def test_score_gives_no_rtfx(draftbench, tmp_path):
    run = store_timed(tmp_path, rate=0.5)
    bare = tmp_path / "bare.jsonl"
    bare.write_text(next(run.glob("*.jsonl")).read_text())
    for path in (run, bare):
        result = draftbench("score", path)
        assert result.out.split()[-1] == "-" and "arrived one by one" in result.err


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ({}, {"seed": 1, "rtfx": 10.0}, "fine"),
        ({}, {"slowness": 1.25}, "fine"),  # within the assumed noise
        ({}, {"slowness": 1.5}, "regressed"),
        ({}, {"slowness": 0.5}, "improved"),
        ({"rate": 0.4}, {"rate": 0.4, "slowness": 1.5}, "regressed"),
        ({"rate": 0.8}, {"rate": 0.8, "slowness": 2}, "regressed"),  # overloaded
    ],
)
def test_compare_judges_latency(tmp_path, before, after, verdict):
    comparison = compare(store_timed(tmp_path / "old", **before), store_timed(tmp_path / "new", **after), Rules())
    (pair,) = json.loads(as_json(comparison))["pairs"]
    assert (pair["verdict"], pair["latency"]["verdict"], pair["rtfx"]) == (verdict, verdict, None)
    assert "p95" in as_markdown(comparison)


def test_repeats_narrow_what_passes(tmp_path):
    def stored(name, slowness):
        run = read_run(store_timed(tmp_path / name, slowness=slowness))
        return store_timed(tmp_path / name, slowness=slowness, repeat_latency_s=[run.latency_s] * 3)

    old, new = stored("old", 1), stored("new", 1.25)
    assert [compare(old, new, Rules(latency_tolerance=percent)).exit_status for percent in (10, 30)] == [1, 0]


def test_compare_never_sets_one_scenario_against_another(tmp_path):
    offline = store_run(tmp_path / "a", rows=make_rows(count=120))
    others = [store_timed(tmp_path / "b", rate=rate, rtfx=1.0) for rate in (None, 0.2, 0.6)]
    for old, new in zip([offline, *others], others, strict=False):
        (pair,) = compare(old, new, Rules()).pairs
        assert (pair.rtfx, pair.latency, pair.verdict) == (None, None, "fine")
        assert "Speed is not compared, as the scenarios differ." in pair.notes
    assert compare(tmp_path / "a", tmp_path / "b", Rules()).exit_status == 2
