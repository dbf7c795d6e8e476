import math
from statistics import fmean

import numpy as np
import pytest

from bench.config.checks import check_tune
from bench.config.tune import TuneConfig
from bench.errors import UserError
from bench.store.traces import write_trace
from bench.tuning.choice import choose, front
from bench.tuning.grid import Point
from bench.tuning.margin import Sample, data_needed
from tests.tuning.simulated import simulated_share, simulated_trace
from tools import held_out


def point(rtfx, wer_tuning, wer_held_out=0):
    return Point(0, 0, 0, wer_tuning, wer_held_out, 0, None, None, 0, 0, 0, rtfx)


def needing(by_rtfx):
    return lambda point, _: by_rtfx[point.rtfx_tuning]


def test_held_out_rows_have_no_say():
    ar, good, lucky, slow = point(1, 10, 10), point(3, 10.2, 99), point(5, 10.3, 0), point(2, 10.25, 0)
    points = [slow, lucky, good, ar]
    assert choose(points, ar, TuneConfig(confidence=0), None).point is good
    assert choose(points, ar, TuneConfig(min_rtfx=2), None).point is good
    nearest = choose(points, ar, TuneConfig(min_rtfx=9), None)
    assert (nearest.point, nearest.met) == (lucky, False)
    assert front(points) == [lucky, good, ar]


def test_testing_stops_at_the_first_point_that_fails():
    ar, safe, fair, unsure, lucky = points = [point(rtfx, 9 + rtfx / 10) for rtfx in (1, 2, 3, 4, 5)]
    ar.wer_tuning = 10
    choice = choose(points, ar, TuneConfig(), needing({2: 0.2, 3: 0.9, 4: 1.5, 5: 0.8}))
    assert (choice.point, choice.next_faster, choice.data_needed, choice.without_margin) == (fair, unsure, 1.5, lucky)
    choice = choose(points, ar, TuneConfig(), needing({2: 3, 3: 4, 4: 5, 5: math.inf}))
    assert (choice.point, choice.met, choice.next_faster, choice.data_needed) == (ar, True, safe, 3)


def test_ar_cannot_meet_a_target_below_its_own_wer():
    ar, better = point(1, 10), point(2, 9)
    choice = choose([ar, better], ar, TuneConfig(max_wer_rise=-5), needing({2: 3}))
    assert (choice.point, choice.met) == (better, False)


def unchanged(rows, weight=1.0):
    return Sample(errors=np.ones(rows), ar_errors=np.ones(rows), words=np.full(rows, 20), change=2, weight=weight)


def test_a_few_unchanged_rows_prove_nothing_and_the_data_asked_for_would():
    needed = data_needed([unchanged(50)], 2, 0.9)
    assert needed > 1 >= data_needed([unchanged(math.ceil(50 * needed))], 2, 0.9)
    assert data_needed([unchanged(50)], 2, 0.99) > needed
    assert data_needed([unchanged(1)], 2, 0.9) == data_needed([unchanged(5000)], 0, 0.9) == math.inf


def test_a_small_set_in_a_mean_is_not_hidden_by_a_large_one():
    assert data_needed([unchanged(5000)], 2, 0.9) < 1 < data_needed([unchanged(5000, 0.5), unchanged(20, 0.5)], 2, 0.9)


@pytest.mark.parametrize("confidence", [-1, 0.3, 1, 90, math.nan])
def test_a_confidence_out_of_range_is_refused(confidence):
    with pytest.raises(UserError, match="or 0 for no margin"):
        check_tune(TuneConfig(confidence=confidence))


@pytest.mark.parametrize(
    ("sets", "rise"),
    [
        ([{"rows": 100}], 10),
        ([{"rows": 600, "speakers": 20, "gain": 0.2}], 2),
        ([{"rows": 100}, {"rows": 400, "gain": 0}], 10),
    ],
)
@pytest.mark.slow
def test_the_choice_keeps_its_target_as_often_as_it_says_and_only_with_the_margin(sets, rise):
    grid = {"ctc_thresholds": [-1, *np.linspace(0.2, 2, 10)], "confidence_thresholds": [0.1, 0.2, 0.3, 0.5, 2]}
    tunes = [TuneConfig(max_wer_rise=rise, confidence=confidence, **grid) for confidence in (0, 0.9)]
    by_seed = [
        held_out.trials([simulated_share([seed, at], **keys) for at, keys in enumerate(sets)], tunes, seed)
        for seed in range(100)
    ]
    plain, careful = zip(*by_seed, strict=True)
    assert fmean(trial.kept for trial in plain) < 0.8
    assert fmean(trial.kept for trial in careful) >= 0.9
    assert fmean(trial.speed_up > 1 for trial in careful) > 1 / 3  # it is not safe merely by choosing AR


def test_the_tool_takes_a_bare_trace(tmp_path, monkeypatch, capsys):
    write_trace(tmp_path / "trace.json", simulated_trace(0, rows=200, harm=0))
    monkeypatch.setattr("sys.argv", ["held_out", str(tmp_path / "trace.json"), "--splits=2", "--drafter"])
    held_out.main()
    assert "| `max_wer_rise=2` | 0 | 100.0% | 100.0% |" in capsys.readouterr().out
