import csv
import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from bench.analysis.settings import Setting, hashable_values
from bench.cli.settings import read_settings
from bench.config.overrides import plain
from bench.records import Row
from bench.runner.timing import Timer
from bench.scoring.wer import Scorer
from bench.store.decodes import Measurement
from bench.store.traces import read_trace
from bench.tuning.grid import readable_rows, split_rows, units_of
from bench.tuning.tune import plan_tunings
from tests.clips import read_clips, read_lines, stored_runs, write_set

SMALL = "model=granite-mini", "dtype=float32", "dataset=demo_noisy", "max_eval_samples=8"
GRID = "tune.ctc_thresholds=[-1,1.3]", "tune.confidence_thresholds=[0.001,0.9,2]", "tune.confirm=0"


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    monkeypatch.setattr("bench.report.build.build_report", lambda *_: None)


def latest_grid():
    path = max(Path("results/tune").glob("*/grid.csv"), key=lambda path: path.stat().st_mtime_ns)
    rows = [{key: float(value) if value else None for key, value in row.items()} for row in csv.DictReader(path.open())]
    return {(row["ctc_threshold"], row["confidence_threshold"]): row for row in rows}, path.parent


def shares(routes):
    return [round(100 * routes.get(route, 0) / sum(routes.values()), 2) for route in ("gate", "verify", "fallback")]


def assert_cells_are_real_runs(draftbench, settings, cells):
    grid, _ = latest_grid()
    for ctc, confidence in cells:
        draftbench(
            *settings,
            "decoding=speculative",
            f"decoding.ctc_threshold={ctc}",
            f"decoding.confidence_threshold={confidence}",
        )
        thresholds = {"ctc_threshold": ctc, "confidence_threshold": confidence}
        (run,) = (run for run, _ in stored_runs() if thresholds.items() <= run.config["decoding"].items())
        cell = grid[ctc, confidence]
        assert [cell[key] for key in ("wer", "gate", "verify", "fallback")] == [run.wer, *shares(run.routes)]


@pytest.mark.parametrize(
    "settings",
    [
        ["decoding.num_beams=2", "decoding.draft=bpe"],
        ["decoding.fallback=resume", "decoding.verify_end=true"],
        ["decoding.fallback=resume", "model.max_clip_s=2"],
    ],
)
@pytest.mark.slow
def test_cells_equal_real_runs(draftbench, settings):
    assert draftbench("tune", *SMALL, *settings, *GRID, "tune.confirm=2").status == 0
    assert_cells_are_real_runs(draftbench, [*SMALL, *settings], [(-1, 0.9), (1.3, 0.001), (1.3, 2)])


@pytest.mark.slow
def test_sessions_and_unreadable_clips_count_as_in_a_run(draftbench, tmp_path, speech, mini):
    said = mini.texts(speech[6:])
    texts = [" ".join(said[:3])] * 3 + [" ".join(said[3:6])] * 3
    manifest = write_set(tmp_path / "data", speech[6:12], texts, parent_id=list("aaabbb"), chunk_index=[0, 1, 2] * 2)
    (tmp_path / "data/3.wav").write_text("no audio")
    settings = "model=granite-mini", "dtype=float32", f"dataset.path={manifest}"
    assert draftbench("tune", *settings, *GRID, "tune.confirm=2").status == 0
    assert_cells_are_real_runs(draftbench, settings, [(1.3, 0.001), (-1, 2)])


@pytest.mark.slow
def test_the_choice_is_confirmed_and_runs_again_and_the_trace_is_reused(draftbench, monkeypatch):
    result = draftbench("tune", *SMALL, "tune.confirm=2", "tune.max_wer_rise=10", "tune.confidence=0")
    (grid, folder), record = (latest_grid(), json.loads(next(Path("results/tune").glob("*/tune.json")).read_text()))
    assert result.status == 0 and record["tuned_on_same_rows"] is True
    assert {(-1, 2), (99, 0), (0.7, 0.2), (3, 0.1), (-1, 0.2), (0.7, 2)} <= grid.keys()
    assert record["chosen"]["wer_tuning"] <= 1.1 * record["ar"]["wer_tuning"]
    assert all(
        point["wer_measured"] == point["wer"] and point["rtfx_measured"] for point in (record["ar"], record["chosen"])
    )
    misses = record["chosen"]["wer_held_out"] > 1.1 * record["ar"]["wer_held_out"]
    assert ("misses the target" in result.out) == misses
    assert grid[99, 0]["rtfx_estimated"] > grid[-1, 0.2]["rtfx_estimated"]
    monkeypatch.setattr(Timer, "decode", None)
    assert "stored earlier" in draftbench(folder / "best.yaml", "max_eval_samples=8", "dtype=float32").err
    assert draftbench("tune", *SMALL, *GRID, "decoding.verify_end=true", "tune.min_rtfx=1e9").status == 1
    assert len(latest_grid()[0]) == 6 and len(list(Path("results/traces").glob("*.json"))) == 1


@pytest.mark.slow
def test_an_interrupted_trace_goes_on_from_its_last_window(draftbench, monkeypatch):
    monkeypatch.setattr("bench.systems.granite.system.Granite.window_s", lambda *_: 10)
    draftbench("tune", *SMALL, *GRID, "results_dir=whole")
    traced, add = [], Measurement.add

    def interrupted_once(measurement, window):
        if traced and None not in traced:
            traced.append(None)
            raise KeyboardInterrupt
        traced.extend(clip.key for clip in window.clips)
        add(measurement, window)

    monkeypatch.setattr(Measurement, "add", interrupted_once)
    assert draftbench("tune", *SMALL, *GRID).status == 130
    draftbench("tune", *SMALL, *GRID)
    whole, resumed = (read_trace(next(Path(folder).glob("traces/*.json"))) for folder in ("whole", "results"))
    assert len(traced) == len(set(traced)) == 8 + 1
    assert [row.pred_text for row in resumed.rows] == [row.pred_text for row in whole.rows]
    assert [(clip.row, clip.window, clip.searches) for clip in resumed.clips] == [
        (clip.row, clip.window, clip.searches) for clip in whole.clips
    ]


def latest_record():
    return json.loads((latest_grid()[1] / "tune.json").read_text())


@pytest.fixture
def own_set(tmp_path, speech, mini):
    """Six clips, whose references are AR's answers."""
    manifest = write_set(tmp_path / "data", speech[6:12], mini.texts(speech[6:12]))
    return "model=granite-mini", "dtype=float32", f"dataset.path={manifest}", *GRID


@pytest.mark.slow
def test_a_trace_and_its_continuations_outlive_references_scoring_and_names(draftbench, own_set, monkeypatch):
    draftbench("tune", *own_set, "decoding.fallback=resume")
    before = latest_record()
    assert any(len(clip.searches) > 1 for clip in read_trace(next(Path("results/traces").glob("*.json"))).clips)
    monkeypatch.setattr(Timer, "decode", None)
    manifest = Path(shutil.move("data", "moved")) / "set.jsonl"
    manifest.write_text(manifest.read_text().replace('"text": "', '"text": "well ', 1))
    changed = *own_set, "decoding.fallback=resume", f"dataset.path={manifest}", "scoring=2026-03"
    for _ in range(2):
        assert draftbench("tune", *changed).status == 0
        after = latest_record()
        assert before["ar"]["wer"] == 0 < after["ar"]["wer"]
        assert after["ar"]["rtfx_estimated"] == before["ar"]["rtfx_estimated"]
        for trace in Path("results/traces").glob("*.json"):
            trace.write_text("")


@pytest.mark.slow
def test_unreadable_clips_are_reported_and_have_no_say(draftbench, own_set):
    draftbench("tune", *own_set)
    clean = latest_record()
    with Path("data/set.jsonl").open("a") as manifest:
        for at in range(4):
            Path(f"data/bad{at}.wav").write_text("no audio")
            print(json.dumps({"audio_filepath": f"bad{at}.wav", "text": "many lost words " * 5}), file=manifest)
    assert "4 of the 10 clips" in draftbench("tune", *own_set).out
    damaged = latest_record()
    assert damaged["failed_rows"] == 4 and damaged["ar"]["wer"] > 0
    assert (damaged["chosen"] | {"wer": 0}, damaged["held_out"]) == (clean["chosen"] | {"wer": 0}, clean["held_out"])


@pytest.mark.slow
def test_too_few_rows_give_plain_ar_and_say_so(draftbench, own_set):
    result = draftbench("tune", *own_set, "tune.confirm=1")
    assert result.status == 0 and "AR (chosen)" in result.out
    assert "so the choice is plain AR" in " ".join(result.out.split())
    record = latest_record()
    assert (record["decoding"]["method"], record["confidence"], record["target_met"]) == ("ar", 0.9, True)
    assert "stored earlier" in draftbench(latest_grid()[1] / "best.yaml", "dtype=float32").err


@pytest.mark.parametrize(("dtype", "status"), [("float32", 1), ("bfloat16", 0)])
@pytest.mark.slow
def test_a_run_that_contradicts_the_grid_is_an_error_in_float32_and_else_a_note(
    draftbench, own_set, monkeypatch, dtype, status
):
    monkeypatch.setattr("bench.decoding.cascade.passes_gate", lambda *_: False)  # a rule that the grid does not know
    only = "tune.ctc_thresholds=[99]", "tune.confidence_thresholds=[0]", "tune.min_rtfx=0", "tune.confirm=1"
    result = draftbench("tune", *own_set, *only, f"dtype={dtype}", "max_eval_samples=2", "sample=first")
    said = result.err if status else result.out
    assert result.status == status and Path("results/tune").exists() != bool(status)
    assert "real run of 99/0" in said and "0.wav, whose route is verify where the grid has gate" in said


@pytest.mark.parametrize(
    ("preset", "kind", "axes"),
    [("gate_only", "Gate only", (None, [2])), ("verifier_only", "Verifier only", ([-1], None))],
)
def test_a_preset_with_one_check_is_named_so_and_tuned_without_the_other(preset, kind, axes):
    (settings,) = read_settings([*SMALL, f"decoding={preset}"])
    assert Setting(hashable_values(plain(settings.run))).kind == kind
    (plan,) = plan_tunings([settings.run], settings.tune)
    assert (plan.tune.ctc_thresholds, plan.tune.confidence_thresholds) == axes


def test_a_validation_split_may_share_no_row(draftbench, tmp_path):
    waves = [np.full(8000 + size, 0.1) for size in (1, 2, 3)]
    manifest = write_set(tmp_path / "data", [*waves, waves[0]], split=["dev", "dev", "test", "test"])
    shutil.copy(tmp_path / "data/0.wav", tmp_path / "data/3.wav")
    line = "model=granite-mini", f"dataset.path={manifest}", "dataset.split=test", "tune.validation_split=dev"
    result = draftbench("tune", *line)
    assert result.status == 2 and "share 1 row" in result.err
    assert not Path("results").exists()


@pytest.mark.slow
def test_references_that_cannot_fit_fail_a_tuning_unless_expected(draftbench, own_set):
    manifest = Path("data/set.jsonl")
    manifest.write_text(manifest.read_text().replace('"text": "', '"text": "' + "word " * 150))
    result = draftbench("tune", *own_set)
    assert result.status == 1 and "cannot fit their audio" in result.err and not Path("results/tune").exists()
    windows = set(Path("results/decodes").rglob("*-*.json"))
    assert draftbench("tune", *own_set, "allow_implausible=true").status == 0
    assert set(Path("results/decodes").rglob("*-*.json")) == windows


def test_a_session_that_lacks_a_chunk_is_left_out_if_others_remain():
    def chunk(session, failure=None):
        return Row("id", 1, 1, "", "", parent_id=session, failure=failure)

    rows = [chunk("a"), chunk("a", "lost"), chunk("b"), chunk("c", "lost"), chunk("d")]
    assert readable_rows(rows).tolist() == [False, False, True, False, True]
    assert readable_rows(rows[:4]).tolist() == [True, True, True, False]


def half_of(rows, seed, audio_keys=None):
    return split_rows(units_of(rows, audio_keys), [row.ref_words for row in rows], seed)


@pytest.mark.parametrize("seed", range(3))
def test_rows_with_the_same_audio_stay_on_one_side(seed):
    half = half_of([Row(str(at), 1, 1, "", "") for at in range(12)], seed, list("abcdef") * 2)
    assert half.sum() == 6 and (half[:6] == half[6:]).all()


@pytest.mark.parametrize("seed", range(5))
def test_long_recordings_fall_on_both_sides(seed):
    rows = [Row(str(at), 1, 1, "", "", ref_words=words) for at, words in enumerate([10] * 20 + [400, 900])]
    assert half_of(rows, seed)[-2:].sum() == 1


def test_speakers_stay_on_one_side_of_a_seeded_split():
    rows = [Row(str(at), 1, 1, "", "", speaker=str(at % 12)) for at in range(60)]
    half = half_of(rows, 0)
    assert half.sum() == 30 and (half.reshape(5, 12) == half[:12]).all()
    assert np.array_equal(half, half_of(rows, 0)) and not np.array_equal(half, half_of(rows, 1))


@pytest.mark.parametrize(("head", "beams", "end"), [("char", 1, False), ("bpe", 2, True)])
@pytest.mark.slow
def test_every_cell_follows_from_the_reference_answers(draftbench, shared, head, beams, end):
    data = shared / "testbed/synthetic"
    settings = f"decoding.draft={head}", f"decoding.num_beams={beams}", f"decoding.verify_end={end}"
    grid_keys = "tune.ctc_thresholds=[-1,0.5,0.7,1,1.4,99]", "tune.confidence_thresholds=[0,0.01,0.2,0.6,2]"
    draftbench(
        "tune",
        "model=granite-mini",
        "dtype=float32",
        f"dataset.path={data}",
        "dataset.name=noisy",
        *settings,
        *grid_keys,
        "tune.validation_split=validation",
        "tune.confirm=0",
    )
    answers, scorer = read_lines(shared / "testbed/expected/cascade.jsonl"), Scorer("2026-08-folded")
    for (ctc, confidence), cell in latest_grid()[0].items():
        for split, key in (("validation", "wer_tuning"), ("test", "wer")):
            counts, routes = [], Counter()
            for row in (row for row in answers if row["id"] in read_clips(data, "noisy", split)):
                draft = row[head]
                weakest = min(draft["probs"] + [draft["end_prob"]] * end)
                route = "gate" if draft["entropy"] <= ctc else "verify" if weakest >= confidence else "fallback"
                counts.append(
                    scorer.count(row["text"], row["ar"][str(beams)] if route == "fallback" else draft["draft"])
                )
                routes[route] += 1
            assert cell[key] == sum(counts).wer
        assert [cell["gate"], cell["verify"], cell["fallback"]] == shares(routes)


@pytest.mark.slow
def test_a_tuning_by_characters_says_cer_and_its_cells_are_real_runs(draftbench):
    settings = *SMALL, "unit=character"
    shown = draftbench("tune", *settings, *GRID).out
    assert "AR's CER" in " ".join(shown.split()) and "WER" not in shown
    _, folder = latest_grid()
    assert json.loads((folder / "tune.json").read_text())["metric"] == "CER"
    assert "unit: character" in (folder / "best.yaml").read_text()
    assert_cells_are_real_runs(draftbench, settings, [(1.3, 0.9)])
