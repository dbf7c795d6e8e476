import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.analysis.corrections import holm
from bench.errors import UserError
from bench.report import tables
from bench.report.contents import read_contents
from bench.report.frames import Report
from tests.report.stored_runs import make_rows, store_run


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    store_run(folder, model="acme/small", wrong=25, config={"batch_size": 4}, commit="abcdef123456")
    store_run(folder, "speculative", model="acme/small", wrong=28, rtfx=300, config={"batch_size": 4})
    store_run(folder, model="acme/large", wrong=5, rtfx=50)
    store_run(folder, "ctc", model="other/small-ctc", wrong=45, rtfx=900)
    store_run(folder, model="acme/large", dataset="noisy", wrong=9)
    return folder


def baselines(folder, **options):
    pairs = Report(folder, **options).pairs
    return sorted(zip(pairs.wer, pairs.baseline_wer, strict=True))


def test_a_run_is_tested_against_its_own_ar_run_or_else_the_first_system(folder):
    assert baselines(folder) == [(0.83, 4.17), (4.67, 4.17), (7.5, 4.17)]
    clean, noisy = tables.run_tables(read_contents(folder).results.current)
    assert clean.notes == ["The baseline is “acme/small, AR, batch 4”."]
    assert noisy.header == ["System", "WER", "95% CI", "RTFx"]


@pytest.mark.parametrize("text", ["acme/large", "LARGE", "larg", "acme/large, AR, batch auto", "model=large method=ar"])
def test_a_baseline_can_be_named_in_several_ways(folder, text):
    assert baselines(folder, baseline=text) == [(4.17, 0.83), (4.67, 0.83), (7.5, 0.83)]


def test_a_model_stands_for_its_plain_run_and_any_run_can_be_named(folder):
    assert {wer for _, wer in baselines(folder, baseline="small")} == {4.17}
    speculative = next(folder.glob("runs/speculative-*"))
    assert {wer for _, wer in baselines(folder, baseline=str(speculative))} == {4.67}


@pytest.mark.parametrize(("text", "problem"), [("acme", "could be"), ("huge", "names no run"), ("", "names no run")])
def test_an_unclear_baseline_is_refused(folder, text, problem):
    with pytest.raises(UserError, match=problem):
        Report(folder, baseline=text)


@pytest.mark.parametrize(
    ("only", "wers"),
    [
        (["model=small"], [4.17, 4.67]),
        (["model=acme/*", "dataset=corpus_clean"], [0.83, 4.17, 4.67]),
        (["decoding=ctc", "method=speculative"], [4.67, 7.5]),
        (["batch_size=4,8", "ctc_threshold=.70"], [4.67]),
        (["dataset.name=noisy"], [1.5]),
        (["commit=abcdef1"], [4.17]),
    ],
)
def test_only_narrows_by_whole_values(folder, only, wers):
    assert sorted(Report(folder, only=only).runs.wer) == wers


def test_a_baseline_that_is_narrowed_away_still_serves(folder):
    assert baselines(folder, only="method=ctc", baseline="large") == [(7.5, 0.83)]


@pytest.mark.parametrize(
    ("only", "problem"),
    [("batch=4", "try batch_size"), ("batch_size=40", "their values are 4, auto"), ("small", "not KEY=VALUE")],
)
def test_a_condition_that_fits_nothing_is_refused(folder, only, problem):
    with pytest.raises(UserError, match=problem):
        Report(folder, only=only)


def test_the_utterances_that_differ_and_the_correction(folder):
    report = Report(folder)
    pairs = report.pairs.set_index("wer")
    assert pairs.loc[0.83, ["differing_rows", "better_rows", "worse_rows"]].tolist() == [20, 20, 0]
    assert pairs.p_adjusted.tolist() == pytest.approx(holm(pairs.p_value.tolist()), abs=1e-4)
    differences = report.differences(pairs.run[7.5], pairs.run[0.83])
    assert differences.id.tolist() == [f"clip-{at}" for at in range(5, 45)]


def test_holms_method_on_a_worked_example():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@given(st.lists(st.floats(0, 1)))
def test_holm_lies_between_no_correction_and_bonferronis(p_values):
    assert all(p <= adjusted <= min(1, len(p_values) * p) for p, adjusted in zip(p_values, holm(p_values), strict=True))


def test_of_several_baselines_each_run_takes_the_one_most_like_itself(tmp_path):
    for method, batch_size, wrong in (("ar", 1, 6), ("ar", 8, 12), ("speculative", 1, 18), ("speculative", 8, 24)):
        store_run(tmp_path, method, wrong=wrong, config={"batch_size": batch_size})
    assert baselines(tmp_path, baseline="batch_size=1") == [(2, 1), (3, 1), (4, 3)]


def test_other_rows_or_scoring_are_never_tested(tmp_path):
    store_run(tmp_path, model="acme/a")
    store_run(tmp_path, model="acme/b", rows=make_rows(seed=1))
    store_run(tmp_path, model="acme/c", signature={"scoring": "2026-03"})
    assert Report(tmp_path).pairs.empty
    assert Report(tmp_path, baseline="acme/a").pairs.empty


@pytest.mark.parametrize(
    ("path", "name", "title"),
    [("/data/librispeech", "librispeech", "librispeech test.clean"), ("acme/ami", "ihm", "ami ihm test.clean")],
)
def test_a_title_says_nothing_twice(tmp_path, path, name, title):
    store_run(tmp_path, path=path, dataset=name, split="test.clean", signature={"dataset": "d"})
    assert Report(tmp_path).runs.dataset.tolist() == [title]
