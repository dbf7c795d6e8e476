import numpy as np
import pytest
from scipy import stats

from bench.scoring import statistics
from bench.scoring.statistics import paired_difference, wer_interval

TRIALS = 1000


@pytest.mark.parametrize(
    ("speakers", "rows", "spread"), [(200, 1, 0.4), (2, 50, 0.4), (4, 50, 0), (6, 50, 0.4), (40, 10, 0.4)]
)
@pytest.mark.slow
def test_intervals_cover_the_truth_95_times_in_100(speakers, rows, spread, monkeypatch):
    """A WER of 8 and one of 8.8, with log-normal speaker effects on both the rate and the difference."""
    monkeypatch.setattr(statistics, "RESAMPLES", 100)  # for speed; fewer only add noise
    generator = np.random.default_rng(0)
    wers = differences = 0
    for seed in range(TRIALS):
        groups = np.repeat(np.arange(speakers), generator.integers(rows // 2 + 1, 2 * rows, speakers, endpoint=True))
        words = generator.integers(3, 35, len(groups))
        rates = 0.08 * generator.lognormal(-(spread**2) / 2, spread, speakers)
        worse = 1.1 * rates * generator.lognormal(-(spread**2) / 32, spread / 4, speakers)
        baseline, errors = generator.binomial(words, rates[groups]), generator.binomial(words, worse[groups])
        low, high = wer_interval(baseline, words, groups, seed)
        wers += low <= 8 <= high
        low, high = paired_difference(errors, baseline, words, groups, seed).interval
        differences += low <= 0.8 <= high
    assert 0.93 <= wers / TRIALS <= 0.97
    assert 0.93 <= differences / TRIALS <= 0.97


@pytest.mark.parametrize("freedom", [1, 2.5, 5, 40, 75_000])
def test_students_t_is_scipys(freedom):
    assert statistics._critical_t(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-3)


def test_the_seed_decides():
    errors, words = np.arange(30) % 7, [10] * 30
    assert wer_interval(errors, words) == wer_interval(errors, words) != wer_interval(errors, words, seed=1)


def test_speakers_widen_the_interval_and_a_single_one_falls_back_to_rows():
    errors, words = [0, 1] * 20 + [3, 4] * 20, [10] * 80
    by_row = wer_interval(errors, words)
    assert wer_interval(errors, words, ["ann"] * 80) == wer_interval(errors, words, [None] * 80) == by_row
    low, high = wer_interval(errors, words, ["ann"] * 40 + ["bob"] * 40)
    assert low < by_row[0] < 20 < by_row[1] < high


def test_too_little_data_claims_nothing():
    assert wer_interval([], []) == wer_interval([1], [10]) == (0, 100)
    assert wer_interval([0] * 10, [10] * 10) == (0, 3.62)
    assert not paired_difference([5], [0], [10]).significant
    assert not paired_difference([1, 1], [0, 0], [10, 10]).significant


@pytest.mark.parametrize(("changed", "significant"), [(0, False), (1, False), (4, False), (12, True), (200, True)])
def test_a_few_changed_words_are_noise(changed, significant):
    baseline = np.arange(200) % 3
    result = paired_difference(baseline + (np.arange(200) < changed), baseline, [10] * 200)
    assert result.difference == changed / 20
    assert result.significant == significant == (result.interval[0] > 0)


def test_the_closed_form_agrees_with_the_bootstrap():
    generator = np.random.default_rng(0)
    words = generator.integers(3, 40, 400)
    errors, others = (generator.binomial(words, rate) for rate in (0.1, 0.09))
    for groups in (None, np.arange(400) % 12):
        assert wer_interval(errors, words, groups, seed=None) == pytest.approx(
            wer_interval(errors, words, groups), abs=0.05
        )
        closed, resampled = (paired_difference(errors, others, words, groups, seed) for seed in (None, 0))
        assert closed.interval == pytest.approx(resampled.interval, abs=0.05)


def test_a_few_rows_with_one_rate_do_not_make_it_certain():
    low, high = wer_interval([1] * 4, [10] * 4)
    assert low < 5
    assert high > 20
