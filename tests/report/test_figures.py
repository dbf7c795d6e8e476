from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_hex

from bench.analysis.tunings import read_tunings
from bench.report.build import build_report
from bench.report.contents import read_contents
from bench.report.figures import canvas, files, gallery
from bench.report.figures.style import house_style
from bench.scoring.pareto import pareto_front
from tests.report.stored_runs import (
    DRAFTER,
    drafted,
    make_rows,
    small_sets_as_whole,
    store_grid,
    store_run,
    store_suite,
)

SUITE = "mean-of-english-short-form-august-2026"
KINDS = [
    "wer-rtfx-corpus-clean-test",
    "thresholds-corpus-clean-test",
    "rtfx-batch-size-corpus-clean-test",
    "rtfx-beams-corpus-clean-test",
    "time-by-stage-corpus-clean-test",
    "route-shares-corpus-clean-test",
    "differences-corpus-clean-test",
    "history-corpus-clean-test",
    "tune-curves-t1",
    "tune-thresholds-t1",
    f"leaderboard-{SUITE}",
]


def charts_of(folder):
    found = gallery.charts(read_contents(folder))
    return {chart.name: chart for chart in found}


def drawn(chart, width_in=6.9):
    with house_style():
        figure = canvas.render(chart, width_in)
        figure.canvas.draw()
    return figure


def lines(figure):
    return [(line.get_linestyle(), line.get_xydata().round(2).tolist()) for line in figure.axes[0].lines]


@pytest.fixture(scope="module")
def charts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    store_run(folder, rtfx=70, signature={"code": "0.0+z"}, commit="abcdef123456")
    store_run(folder, wrong=12)
    store_run(folder, rtfx=20, config={"batch_size": 1})
    store_run(folder, rtfx=60, decoding={"num_beams": 2})
    store_run(folder, "ctc", wrong=48, rtfx=900)
    for across, gate in enumerate((-1, 0.7, 3.0)):
        for up, least in enumerate((2, 0.2, 0.1)):
            decoding = {"ctc_threshold": gate, "confidence_threshold": least}
            store_run(
                folder,
                "speculative",
                wrong=12 + 9 * across + 3 * up,
                rtfx=95 + 200 * across + 60 * up,
                decoding=decoding,
            )
    store_suite(folder, rtfx=600, wrong=31, signature={"hardware": "H100"})
    store_grid(folder, target_met=True, chosen={"ctc_threshold": 0.7, "confidence_threshold": 0.2})
    with small_sets_as_whole():
        return charts_of(folder)


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("width_in", canvas.WIDTHS_IN.values())
@pytest.mark.parametrize("name", KINDS)
def test_no_text_overlaps_or_leaves_the_figure(charts, name, width_in):
    figure = drawn(charts[name], width_in)
    texts = [*figure.texts, *(text for legend in figure.legends for text in legend.texts)]
    for axes in figure.axes:
        texts += axes.texts
        for axis in (axes.xaxis, axes.yaxis) if axes.axison else ():
            low, high = sorted(axis.get_view_interval())
            texts += [
                axis.label,
                *(
                    tick.label1
                    for tick in axis.get_major_ticks(len(axis.get_majorticklocs()))
                    if low <= tick.get_loc() <= high
                ),
            ]
    boxes = [
        (text.get_text(), text.get_window_extent().padded(-1))
        for text in texts
        if text.get_visible() and text.get_text()
    ]
    assert [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)] == []
    assert [text for text, box in boxes if not all(figure.bbox.contains(*end) for end in box.get_points())] == []


def test_every_run_is_in_view_at_its_true_value_and_curves_run_from_ar_to_ctc(charts):
    chart = charts["wer-rtfx-corpus-clean-test"]
    figure = drawn(chart)
    (axes,) = figure.axes
    points = [tuple(point) for line in axes.lines if line.get_gid() == "points" for point in line.get_xydata()]
    assert sorted(points) == sorted(zip(chart.data.rtfx, chart.data.wer, strict=True))
    assert all(axes.viewLim.contains(*point) for point in points)
    assert ("-.", [[100, 2], [155, 2.5], [215, 3], [900, 8]]) in lines(figure)
    assert ("--", [[100, 2], [295, 3.5], [495, 5], [900, 8]]) in lines(figure)


def test_a_heat_map_has_each_value_in_its_cell(charts):
    wers, speeds = drawn(charts["thresholds-corpus-clean-test"]).axes
    assert [label.get_text() for label in wers.get_xticklabels()] == ["off", "0.7", "3"]
    corner = [{text.get_position(): text.get_text() for text in axes.texts}[2.5, 0.5] for axes in (wers, speeds)]
    assert corner == ["6.00", "615.0"]


def test_a_grid_is_labelled_as_an_estimate_and_shows_what_was_measured(charts):
    figure = drawn(charts["tune-curves-t1"])
    assert "estimated" in figure.axes[0].get_xlabel()
    assert ("None", [[170.69, 5.28]]) in lines(figure)
    assert ("--", [[100, 5.08], [150, 5.5], [900, 7]]) in lines(figure)
    assert "RTFx (estimated)" in [axes.get_title() for axes in drawn(charts["tune-thresholds-t1"]).axes]
    assert "Grid note." in charts["tune-curves-t1"].notes


def test_stages_differ_without_colour_and_add_up_to_the_time(charts):
    chart = charts["time-by-stage-corpus-clean-test"]
    ar = chart.data[chart.data.system == "AR, 1 beam, batch auto"].iloc[0]
    assert ar.iloc[4:].sum() == pytest.approx(36)
    bars = [container[0] for container in drawn(chart).axes[0].containers]
    assert len({(bar.get_hatch(), bar.get_facecolor()[0] > 0.5) for bar in bars}) == len(bars) == 3


def test_crowded_bars_show_the_same_systems_on_each_set_beside_their_ar(tmp_path):
    for dataset, batch, beams in product("abcd", (8, 32), (1, 2)):
        setup = {"dataset": dataset, "config": {"batch_size": batch}}
        store_run(tmp_path, decoding={"num_beams": beams}, **setup)
        for gate in (0.7, 3):
            store_run(tmp_path, "speculative", decoding={"num_beams": beams, "ctc_threshold": gate}, **setup)
    bars = charts_of(tmp_path)["time-by-stage-4-data-sets"].data.query("drawn")
    assert len(bars) == 24 and set(bars.system.value_counts()) == {4}
    assert all("AR," + system.partition(",")[2] in set(bars.system) for system in bars.system)


def test_published_models_are_marked_as_run_elsewhere_and_all_numbered(charts):
    chart = charts[f"leaderboard-{SUITE}"]
    assert all("NVIDIA H200 (other hardware)" in source for source in chart.data.source[chart.data.published])
    assert len(drawn(chart, 3.3).axes[0].texts) == chart.data.published.sum() > 10


def test_history_has_a_point_for_each_version(charts):
    figure = drawn(charts["history-corpus-clean-test"])
    assert figure.axes[1].lines[0].get_ydata().tolist() == [70, 100]
    assert figure.axes[1].get_xticklabels()[0].get_text().endswith("abcdef1")


@small_sets_as_whole()
def test_the_miniature_is_named_as_one_and_never_among_published_models(tmp_path):
    store_suite(tmp_path, model="granite-mini")
    found = charts_of(tmp_path)
    assert not any(name.startswith("leaderboard") for name in found)
    assert all("the miniature granite-mini" in chart.signature for chart in found.values())


def test_files_are_redrawn_only_on_change_and_removed_with_their_chart(charts, tmp_path):
    chart, memo, pdf = (charts["rtfx-beams-corpus-clean-test"], {}, tmp_path / "rtfx-beams-corpus-clean-test.pdf")
    (tmp_path / "mine.png").touch()
    assert files.save_charts([chart], tmp_path, memo) == ([chart], [])
    assert len(list(tmp_path.iterdir())) == 7
    assert b"/FontFile2" in pdf.read_bytes()
    assert b"/Type3" not in pdf.read_bytes()
    pdf.write_text("kept")
    files.save_charts([chart], tmp_path, memo)
    assert pdf.read_text() == "kept"
    files.save_charts([], tmp_path, memo)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.png"]


def test_an_unreadable_grid_is_named(tmp_path):
    store_grid(tmp_path, "good")
    (store_grid(tmp_path, "bad") / "grid.csv").write_text("wer\n1\n")
    grids, (problem,) = read_tunings(tmp_path / "tune")
    assert [grid.name for grid in grids] == ["good"]
    assert str(tmp_path / "tune" / "bad") in problem


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(1, 5))))
def test_the_front_is_the_points_that_nothing_beats(points):
    def beaten(point):
        return any(other != point and other[0] <= point[0] and other[1] >= point[1] for other in points)

    assert pareto_front([wer for wer, _ in points], [rtfx for _, rtfx in points]) == [not beaten(one) for one in points]


def test_small_copies_are_never_among_published_models(tmp_path):
    store_suite(tmp_path)
    assert not any(name.startswith("leaderboard") for name in charts_of(tmp_path))


def test_each_source_of_drafts_has_its_own_curve_and_map(tmp_path):
    store_run(tmp_path, wrong=12)
    for (gate, least), wrong in zip(product((-1, 0.7), (0.1, 0.2)), (15, 18, 21, 24), strict=True):
        thresholds = {"ctc_threshold": gate, "confidence_threshold": least}
        store_run(tmp_path, "speculative", wrong=wrong, rtfx=10 * wrong, decoding=thresholds)
        stages = {"draft": 0.3, "verify": 0.2}
        store_run(tmp_path, "speculative", wrong=wrong, rtfx=20 * wrong, stage_s=stages, **drafted(**thresholds))
    store_grid(tmp_path, drafter=DRAFTER)
    found = charts_of(tmp_path)
    figure = drawn(found["wer-rtfx-corpus-clean-test"])
    assert ("-.", [[100, 2], [180, 3], [150, 2.5]]) in lines(figure)
    assert ("-.", [[100, 2], [360, 3], [300, 2.5]]) in lines(figure)
    assert "Verifier only: asr, drafter wav2vec2-base-960h" in [text.get_text() for text in figure.legends[0].texts]
    assert DRAFTER not in found["wer-rtfx-corpus-clean-test"].signature
    maps = [chart for name, chart in found.items() if name.startswith(("thresholds", "tune-thresholds"))]
    assert [DRAFTER in chart.signature for chart in maps] == [False, True, True]
    stages = drawn(found["time-by-stage-corpus-clean-test"]).legends[0].texts
    assert [text.get_text() for text in stages] == ["draft", "encode", "verify", "search", "other"]


def test_an_outside_familys_methods_stages_and_routes_are_drawn(tmp_path):
    store_run(tmp_path, "skim", routes={"early": 45, "run": 15}, stage_s={"listen": 1, "system": 2})
    store_run(tmp_path, "vote", routes={"early": 60}, rtfx=50, wrong=2)
    legends = {name: drawn(chart).legends[0] for name, chart in charts_of(tmp_path).items() if "diff" not in name}
    assert [[text.get_text() for text in legend.texts] for legend in legends.values()] == [
        ["Pareto front"],
        ["encode", "search", "other", "listen", "system_"],
        ["early", "run_"],
        ["Skim", "Vote"],
    ]
    (axes,) = drawn(charts_of(tmp_path)["wer-rtfx-corpus-clean-test"]).axes
    assert {text.get_text() for text in axes.texts} == {"Skim", "Vote"}
    assert len({line.get_marker() for line in axes.lines if line.get_gid() == "points"}) == 2


def legend(figure):
    return [text.get_text() for text in figure.legends[0].texts]


def test_the_signature_is_in_the_caption_and_a_log_axis_says_so(charts):
    chart = charts["wer-rtfx-corpus-clean-test"]
    figure = drawn(chart, 3.3)
    assert "Test CPU" in chart.caption
    assert not figure.texts
    assert figure.axes[0].get_xlabel() == "RTFx (log scale)"
    assert "Other settings" in legend(figure)


@pytest.mark.parametrize("width_in", canvas.WIDTHS_IN.values())
def test_a_label_is_by_its_own_marker_or_has_a_leader_and_covers_no_line(charts, width_in):
    (axes,) = drawn(charts["wer-rtfx-corpus-clean-test"], width_in).axes
    curves = [line for line in axes.lines if line.get_linestyle() != "None" and line.get_gid() != "leader"]
    paths = [line.get_transform().transform_path(line.get_path()) for line in curves]
    boxes = {text.get_text(): text.get_window_extent().padded(-2) for text in axes.texts}
    assert len(boxes) >= 6
    assert [text for text, box in boxes.items() if any(path.intersects_bbox(box, filled=False) for path in paths)] == []
    data = charts["wer-rtfx-corpus-clean-test"].data
    points = axes.transData.transform(data[["rtfx", "wer"]].to_numpy())
    leaders = [axes.transData.transform(line.get_xydata()) for line in axes.lines if line.get_gid() == "leader"]
    box = next(box for text, box in boxes.items() if text.startswith("CTC"))
    start = next(
        (leader[0] for leader in leaders if box.padded(12).contains(*leader[1])), box.get_points().mean(axis=0)
    )
    assert data.kind[np.hypot(*(points - start).T).argmin()] == "CTC"


def test_bars_are_of_the_paired_difference(tmp_path):
    store_run(tmp_path, wrong=30)
    store_run(tmp_path, "speculative", wrong=31, rtfx=200)
    chart = charts_of(tmp_path)["wer-rtfx-corpus-clean-test"]
    ((low, high),) = (bar[:, 1] for bar in drawn(chart).axes[0].collections[0].get_segments())
    ours = chart.data.iloc[1]
    assert (low, high) == pytest.approx((5 + ours.difference_low, 5 + ours.difference_high), abs=0.011)
    assert "The baseline is “AR”" in chart.caption


def test_a_tunings_choice_is_marked(charts):
    figure = drawn(charts["tune-thresholds-t1"])
    assert {patch.get_xy() for axes in figure.axes for patch in axes.patches} == {(1, 1)}
    assert legend(figure) == ["Chosen: gate 0.7, verifier 0.2"]
    assert ("None", [[155.17, 5.28]]) in lines(drawn(charts["tune-curves-t1"]))


def test_mistimed_runs_make_no_map_of_speed_and_no_front(tmp_path):
    store_run(tmp_path)
    for gate, least in product((0.7, 3), (0.0000212, 0.2)):
        decoding = {"ctc_threshold": gate, "confidence_threshold": least}
        store_run(tmp_path, "speculative", rtfx=900 / gate, contended=True, decoding=decoding)
    found = charts_of(tmp_path)
    (axes,) = drawn(found["thresholds-corpus-clean-test"]).axes
    assert axes.get_title() == "WER (%)"
    assert [label.get_text() for label in axes.get_yticklabels()] == ["0.2", "0.0000212"]
    tradeoff = found["wer-rtfx-corpus-clean-test"]
    assert list(tradeoff.data.system[tradeoff.data.pareto]) == ["AR"]
    assert canvas.MISTIMED in legend(drawn(tradeoff))


def test_our_run_among_published_models_has_its_models_name(charts):
    assert legend(drawn(charts[f"leaderboard-{SUITE}"], 3.3))[0] == "granite-4.0-1b-speech, AR (H100)"


def test_history_follows_checkpoints_in_order_of_date(tmp_path):
    for step, wrong in ((900, 30), (1000, 18), (80, 6)):
        store_run(tmp_path, model=f"checkpoint-{step}", wrong=wrong, model_path=f"/nightly/checkpoint-{step}")
    accuracy, speed = drawn(charts_of(tmp_path)["history-corpus-clean-test"]).axes
    assert accuracy.lines[0].get_ydata().tolist() == [5, 3, 1]
    assert [label.get_text().split("-")[-1] for label in speed.get_xticklabels()] == ["900", "1000", "80"]


def test_a_matplotlibrc_goes_over_the_house_style(charts, tmp_path, monkeypatch):
    settings = ["font.size: 7", "axes.prop_cycle: cycler(color=['ff0000'])", "text.usetex: True", "backend: pdf"]
    (tmp_path / "matplotlibrc").write_text("\n".join(settings))
    monkeypatch.chdir(tmp_path)
    with house_style():
        (axes,) = canvas.render(charts["rtfx-beams-corpus-clean-test"], 3.3).axes
        assert to_hex(axes.lines[0].get_color()) == "#ff0000"
    assert axes.xaxis.label.get_fontsize() == 7
    assert not axes.spines["top"].get_visible()


@pytest.mark.parametrize(("methods", "count"), [(["ar"], 60), (["ar", "ctc"], 3)])
def test_a_small_run_draws_nothing_until_a_report_is_asked_for(tmp_path, monkeypatch, methods, count):
    asked = []
    monkeypatch.setattr(files, "images", lambda chart, _: asked.append(chart.name) or {".png": b""})
    names = [store_run(tmp_path, method, rows=make_rows(count=count)).name for method in methods]
    build_report(tmp_path, names)
    assert asked == []
    build_report(tmp_path)
    assert "wer-rtfx-corpus-clean-test" in asked
