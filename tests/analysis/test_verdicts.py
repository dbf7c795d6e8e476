from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.analysis.lost_text import lost_words
from bench.analysis.verdicts import PairedErrors, Reason, Verdict, judge
from bench.scoring import statistics
from bench.scoring.wer import Scorer
from tools.false_alarms import SCENARIOS, Scenario, failure_rate, simulate

SCORER = Scorer("2026-08", normalized=True)
TWENTY = Scenario("20 speakers", speakers=20)
TEXTS = st.lists(st.sampled_from(["ka", "lo", "kalo", "mi", "su"]), max_size=30).map(" ".join)


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(statistics, "RESAMPLES", 100)  # for speed; fewer only add noise


def test_equally_good_systems_seldom_fail_and_a_real_rise_is_caught():
    assert failure_rate(TWENTY, rise=0, trials=200) <= 0.06
    assert failure_rate(TWENTY, rise=0.5, trials=40) >= 0.8


def test_more_data_sets_bring_few_more_false_alarms():
    assert failure_rate(Scenario("five", speakers=20, datasets=5), rise=0, trials=60) <= 0.1


def test_the_manual_has_a_row_for_each_scenario():
    manual = (Path(__file__).parents[2] / "docs" / "regressions.md").read_text()
    assert [scenario.title for scenario in SCENARIOS if f"| {scenario.title} |" not in manual] == []


def test_one_speaker_who_fails_is_found_among_many_who_vary():
    errors = simulate(Scenario("40 speakers", speakers=40), 0, np.random.default_rng(0))
    harmed = np.array(errors.groups) == 0
    errors.candidate[harmed] = errors.words[harmed] // 2
    assert judge(errors, tolerance=0.1).reason == Reason.speaker


def test_a_single_long_recording_can_regress():
    def verdict(errors):
        return judge(PairedErrors(np.array([1000]), np.array([errors]), np.array([10_000]), [None]), 0.1).verdict

    assert [verdict(errors) for errors in (800, 1050, 1200)] == [Verdict.improved, Verdict.fine, Verdict.regressed]


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30), st.integers(1, 30)), min_size=1, max_size=12))
def test_a_regression_one_way_is_an_improvement_the_other(rows):
    baseline, candidate, words = np.array(rows).T
    errors = PairedErrors(baseline, candidate, words, groups=[at % 3 for at in range(len(rows))])
    verdicts = {judge(errors, 0.1).verdict, judge(errors.reversed(), 0.1).verdict}
    assert verdicts in ({Verdict.fine}, {Verdict.regressed, Verdict.improved})


@given(TEXTS, TEXTS, TEXTS)
def test_only_errors_that_the_other_transcript_lacks_are_lost_text(reference, ours, theirs):
    steps = SCORER.align(reference, ours)
    assert lost_words(steps, steps) == 0
    assert 0 <= lost_words(steps, SCORER.align(reference, theirs)) <= SCORER.count(reference, ours).errors
