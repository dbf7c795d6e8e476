"""What the page holds. test_page_browser.py has what it does."""

import base64
import io
import re
import shutil

import numpy as np
import pytest
import soundfile

from bench.analysis.results import read_results
from bench.analysis.utterances import LONGEST_WORDS, word_diff
from bench.report.page import audio, downloads, utterances
from bench.report.page.filters import filters
from tests.report.pages import OUTCOME, build_page, packed_texts, shown_text, store_folder, store_tones, unpacked_json
from tests.report.stored_runs import SCORER, make_rows, small_sets_as_whole, store_grid, store_run, store_suite
from tests.report.test_latency import store_timed


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    runs = store_folder(folder)
    return build_page(folder), runs


def plots(page):
    return {plot["title"]: plot for plot in unpacked_json(page, "plot-data").values()}


def points(plot):
    return [point for series in plot["series"] if series["style"] != "guide" for point in series["points"]]


def test_findings_come_first_and_users_text_is_text(report):
    page, _ = report
    text = shown_text(page)
    assert text.index("Most accurate") < text.index("Failed runs") < text.index("95% CI vs")
    assert "<img src=x" not in page.read_text()
    assert "{{7*7}}" in text
    assert not re.search(r"https?://", page.read_text())


def test_the_table_of_systems_has_no_row_without_a_speed(report):
    table = re.search(r'id="systems".*?<tbody>(.*?)</tbody>', report[0].read_text(), re.S)[1]
    assert table.count("<tr") == 2
    assert "Systems that ran on only some of these sets are under “Data sets”: 5." in shown_text(report[0])


def test_every_run_has_utterances(report):
    page, _ = report
    runs = unpacked_json(page, "run-data")
    assert len(runs) == 10
    for run in runs:
        listed = unpacked_json(page, f"block-{run['block']}")["runs"][run["name"]]
        assert np.count_nonzero(listed["errors"]) == listed["wrongRows"] > 0


def test_plots_have_the_runs_own_figures(report):
    page, names = report
    found = plots(page)
    runs = {result.name: result.run for result in read_results(page.parents[1] / "runs").runs}
    tradeoff = points(found["WER against RTFx: corpus clean test"])
    assert len(tradeoff) == 7
    for point in tradeoff:
        (run,) = map(runs.get, point["runs"])
        assert (point["x"], point["y"]) == (pytest.approx(run.rtfx), run.wer)
    (rival,) = (one for one in points(found["Difference in WER: corpus clean test"]) if names["rival"] in one["runs"])
    assert rival["low"] < rival["x"] == 5.83 < rival["high"]
    assert [point["y"] for point in points(found["WER over time: corpus clean test"])] == [1.5, 0.83]
    assert [point["x"] for point in points(found["RTFx against batch size: corpus clean test"])] == [4, 16]
    assert len(points(found["RTFx by threshold: corpus clean test"])) == 4
    (choice,) = found["WER by threshold"]["series"][-1]["points"]
    assert (choice["hover"][0], choice["runs"]) == ("Gate 0.7, verifier 0.2", [names["speculative"]])


@small_sets_as_whole()
def test_a_suite_is_plotted_among_published_models(tmp_path):
    store_suite(tmp_path)
    (plot,) = (plot for title, plot in plots(build_page(tmp_path)).items() if title.startswith("Among published"))
    ours, *published = points(plot)
    assert len(ours["runs"]) > 1
    assert plot["series"][0]["name"] == "granite-4.0-1b-speech, AR"
    assert published and not any(point["runs"] for point in published)


def test_latency_is_plotted_and_never_as_an_rtfx(tmp_path):
    for rate in (0.2, 0.5):
        store_timed(tmp_path, rate=rate)
    store_timed(tmp_path, "speculative")
    page = build_page(tmp_path)
    found = plots(page)
    assert not any("RTFx" in title for title in found)
    served = [one.run for one in read_results(tmp_path / "runs").runs][:2]
    load = points(found["Latency against load: corpus clean test, p50"])
    assert [(one["x"], one["y"]) for one in load] == [
        (run.config["scenario"]["rate"], pytest.approx(1000 * run.latency_s["p50"])) for run in served
    ]
    assert len(found["Latency: corpus clean test"]["rows"]) == 4  # all clips, and each route
    for run in unpacked_json(page, "run-data"):
        names = [figure["name"] for figure in run["figures"]]
        assert "Latency p50" in names and "RTFx" not in names


def test_a_run_that_was_kept_waiting_is_marked_wherever_its_speed_is_drawn(tmp_path):
    store_run(tmp_path)
    store_run(tmp_path, "ctc", contended=True)
    found = plots(build_page(tmp_path))
    assert found["Time by stage: corpus clean test"]["rows"] == ["AR", "† CTC"]
    tradeoff = found["WER against RTFx: corpus clean test"]
    assert [point["hollow"] for point in points(tradeoff)] == [False, True]
    assert "busy machine" in tradeoff["caption"]


def test_runs_of_one_row_have_a_page(tmp_path):
    store_run(tmp_path, rows=make_rows(0, count=1))
    store_run(tmp_path, "ctc", rows=make_rows(1, count=1))
    (difference,) = points(plots(build_page(tmp_path))["Difference in WER: corpus clean test"])
    assert difference["x"] == 10


def test_a_tuning_has_its_target_choice_and_held_out_result(report):
    assert (
        "Target The fastest setting within 2% of AR&#39;s WER "
        "Choice Gate 0.7, verifier 0.2; chosen on half of the rows (seed 0) "
        "Speed RTFx 155.0 against AR&#39;s 81.8, estimated "
        "Held out corpus clean test, 30 rows: WER 6.62 (95% CI 5.00-8.00) against AR&#39;s 6.00; "
        "difference +0.62, p = .020 Did it hold? No. On the held-out rows the choice missed the target."
    ) in shown_text(report[0])


def test_each_outcome_of_a_tuning_gets_its_own_verdict(tmp_path):
    outcomes = {
        "Yes. The choice met": {"holds": True},
        "No setting met the target": {"holds": True, "target_met": False},
        "Nothing to check": {"holds": True, "chosen": OUTCOME["ar"]},
        "The target is a speed": {"holds": True, "min_rtfx": 100},
        "did not record that": {"holds": None},
        "does not say what the tuning chose": {"held_out": "damaged"},
    }
    for number, changes in enumerate(outcomes.values()):
        store_grid(tmp_path, f"t{number}", **OUTCOME | changes)
    cards = shown_text(build_page(tmp_path)).split("acme/asr on clean")[1:]
    assert [[verdict for verdict in outcomes if verdict in card] for card in cards] == [[one] for one in outcomes]


def test_a_tuning_for_latency_gives_its_p95(tmp_path):
    chosen = OUTCOME["chosen"] | {"p95_estimated_s": 0.25}
    ar = OUTCOME["ar"] | {"p95_estimated_s": 9.0, "overloaded_estimated": True}
    store_grid(tmp_path, **OUTCOME | {"chosen": chosen, "ar": ar, "max_p95_s": 0.3, "holds": True})
    text = shown_text(build_page(tmp_path))
    assert "Speed p95 of latency 250 ms against AR&#39;s overload, estimated" in text
    assert "The target is a speed" in text


def test_filters_are_the_settings_that_differ(report):
    found = {one.key: one.runs for one in filters(read_results(report[0].parents[1] / "runs").runs)}
    thresholds = ["decoding.ctc_threshold", "decoding.confidence_threshold"]
    assert list(found) == ["dataset", "model", "method", "batch_size", *thresholds, "code"]
    assert found["batch_size"]["4"] == [report[1]["batch_4"]]
    assert {value: len(runs) for value, runs in found[thresholds[0]].items()} == {"0.7": 3, "1": 2, "none": 5}


def test_utterances_are_kept_until_a_run_on_their_data_changes(tmp_path, monkeypatch):
    def listed_again():
        asked.clear()
        blocks, _ = utterances.utterance_blocks(read_results(tmp_path / "runs").runs, tmp_path)
        assert len(blocks) == 2
        return asked

    asked, list_utterances = [], utterances.list_utterances
    monkeypatch.setattr(
        utterances, "list_utterances", lambda runs, budget: asked.append(len(runs)) or list_utterances(runs, budget)
    )
    store_run(tmp_path, dataset="noisy")
    store_run(tmp_path)
    store_run(tmp_path, "ctc")
    assert listed_again() == [1, 2]
    assert listed_again() == []
    store_run(tmp_path, "speculative")
    assert listed_again() == [3]
    (tmp_path / ".utterances.json").write_text("[1")
    assert listed_again() == [1, 3]


def test_files_that_do_not_fit_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "MOST_BYTES", 1000)
    for name, size in (("first", 500), ("large", 500), ("small", 10)):
        (tmp_path / name).write_bytes(np.random.default_rng(0).bytes(size))
    carried, left_out = downloads.downloads(tmp_path, ["first", "absent", "large", "small"])
    assert (list(carried), left_out) == (["first", "small"], ["large"])


def pitches(page):
    clips = [base64.b64decode(text) for name, text in sorted(packed_texts(page).items()) if name.startswith("clip-")]
    waves = [soundfile.read(io.BytesIO(clip))[0] for clip in clips]
    return [round(np.abs(np.fft.rfft(wave)).argmax() * 16_000 / len(wave), -1) for wave in waves]


@pytest.mark.slow
def test_audio_is_each_listed_rows_own_and_only_on_request(tmp_path, monkeypatch):
    data = store_tones(tmp_path)
    assert pitches(build_page(tmp_path, audio=True)) == [800, 200]
    assert pitches(build_page(tmp_path)) == []
    monkeypatch.setattr(audio, "MOST_AUDIO_S", 1.5)
    assert pitches(build_page(tmp_path, audio=True)) == [800]

    soundfile.write(data / "800.wav", np.zeros(8000), 16_000)
    page = build_page(tmp_path, audio=True)
    assert pitches(page) == []
    assert "the data set has changed since the run" in shown_text(page)
    shutil.rmtree(data)
    assert "Left out the audio of" in shown_text(build_page(tmp_path, audio=True))


def test_cutting_a_long_text_invents_no_errors():
    words = [row.text for row in make_rows(count=LONGEST_WORDS)]
    diff = word_diff(SCORER, " ".join(words), " ".join(["zebra", *words]))
    assert diff.cut
    assert [step for step in diff.steps if step[0] != "equal"] == [("insert", "", "zebra")]
