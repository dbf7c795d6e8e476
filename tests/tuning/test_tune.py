import csv
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from bench.config.tune import TuneConfig
from bench.records import Row
from bench.runner.timing import Timer
from bench.scoring.wer import Scorer
from bench.store.traces import read_trace
from bench.tuning import tracing
from bench.tuning.grid import Point, choose, front, split_rows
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
        (run, _), cell = stored_runs()[-1], grid[ctc, confidence]
        assert [cell[key] for key in ("wer", "gate", "verify", "fallback")] == [run.wer, *shares(run.routes)]


@pytest.mark.parametrize(
    "settings",
    [
        ["decoding.num_beams=2", "decoding.draft=bpe"],
        ["decoding.fallback=resume", "decoding.verify_end=true"],
        ["decoding.fallback=resume", "model.max_clip_s=2"],
    ],
)
def test_cells_equal_real_runs(draftbench, settings):
    draftbench("tune", *SMALL, *settings, *GRID)
    assert_cells_are_real_runs(draftbench, [*SMALL, *settings], [(-1, 0.9), (1.3, 0.001), (1.3, 2)])


def test_sessions_and_unreadable_clips_count_as_in_a_run(draftbench, tmp_path, speech, mini):
    said = mini.texts(speech[6:])
    texts = [" ".join(said[:3])] * 3 + [" ".join(said[3:6])] * 3
    manifest = write_set(tmp_path / "data", speech[6:12], texts, parent_id=list("aaabbb"), chunk_index=[0, 1, 2] * 2)
    (tmp_path / "data/3.wav").write_text("no audio")
    settings = "model=granite-mini", "dtype=float32", f"dataset.path={manifest}"
    draftbench("tune", *settings, *GRID)
    assert_cells_are_real_runs(draftbench, settings, [(1.3, 0.001), (-1, 2)])


def test_the_choice_is_confirmed_and_runs_again_and_the_trace_is_reused(draftbench, monkeypatch):
    result = draftbench("tune", *SMALL, "tune.confirm=2", "tune.max_wer_rise=10")
    (grid, folder), record = (latest_grid(), json.loads(next(Path("results/tune").glob("*/tune.json")).read_text()))
    assert result.status == 0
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


def test_an_interrupted_trace_goes_on_from_its_last_window(draftbench, monkeypatch):
    monkeypatch.setattr("bench.systems.granite.Granite.window_s", lambda *_: 10)
    draftbench("tune", *SMALL, *GRID, "results_dir=whole")
    traced, window_trace = [], tracing._window_trace

    def interrupted_once(timer, window, *others):
        if traced and None not in traced:
            traced.append(None)
            raise KeyboardInterrupt
        traced.extend(clip.index for clip in window)
        return window_trace(timer, window, *others)

    monkeypatch.setattr(tracing, "_window_trace", interrupted_once)
    assert draftbench("tune", *SMALL, *GRID).status == 130
    draftbench("tune", *SMALL, *GRID)
    whole, resumed = (read_trace(next(Path(folder).glob("traces/*.json"))) for folder in ("whole", "results"))
    assert [index for index in traced if index is not None] == list(range(8))
    assert [row.pred_text for row in resumed.rows] == [row.pred_text for row in whole.rows]
    assert [(clip.row, clip.window, clip.searches) for clip in resumed.clips] == [
        (clip.row, clip.window, clip.searches) for clip in whole.clips
    ]


def point(rtfx, wer_tuning, wer_held_out):
    return Point(0, 0, 0, wer_tuning, wer_held_out, 0, None, None, 0, 0, 0, rtfx)


def test_held_out_rows_have_no_say():
    ar, good, lucky, slow = point(1, 10, 10), point(3, 10.2, 99), point(5, 10.3, 0), point(2, 10.25, 0)
    points = [slow, lucky, good, ar]
    assert choose(points, ar, TuneConfig())[0] is good
    assert choose(points, ar, TuneConfig(min_rtfx=2))[0] is good
    assert choose(points, ar, TuneConfig(min_rtfx=9))[::2] == (lucky, False)
    assert front(points) == [lucky, good, ar]


@pytest.mark.parametrize("seed", range(5))
def test_long_recordings_fall_on_both_sides(seed):
    rows = [Row(str(at), 1, 1, "", "", ref_words=words) for at, words in enumerate([10] * 20 + [400, 900])]
    assert split_rows(rows, seed)[-2:].sum() == 1


def test_speakers_stay_on_one_side_of_a_seeded_split():
    rows = [Row(str(at), 1, 1, "", "", speaker=str(at % 12)) for at in range(60)]
    half = split_rows(rows, 0)
    assert half.sum() == 30 and (half.reshape(5, 12) == half[:12]).all()
    assert np.array_equal(half, split_rows(rows, 0)) and not np.array_equal(half, split_rows(rows, 1))


@pytest.mark.parametrize(("head", "beams", "end"), [("char", 1, False), ("bpe", 2, True)])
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
