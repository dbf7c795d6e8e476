import json
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.analysis.partitions import partition
from bench.cli import run
from bench.errors import UserError
from bench.records import Row
from bench.report.frames import Report
from bench.scoring.statistics import wer_interval
from tests.report.stored_runs import make_rows, store_run

EVERY_THIRD = range(0, 120, 3)


def accented(wrong=(), accent=lambda at: "us" if at % 3 else "scottish"):
    """120 rows, of which every third is Scottish, with one error in each of the `wrong` ones."""
    rows = zip(make_rows(0, 120), make_rows(120, 120), strict=True)
    return [
        replace(bad if at in wrong else good, duration=1.0 + at % 8, columns={"accent": accent(at), "snr": str(at)})
        for at, (good, bad) in enumerate(rows)
    ]


def store_pair(baseline, candidate):
    """The second is worse on Scottish rows, and as much better on the others."""
    store_run(baseline, model="acme/a", rows=accented(range(1, 120, 3)))
    return store_run(candidate, model="acme/b", rows=accented(EVERY_THIRD))


def test_slices_add_up_and_show_what_the_whole_hides(tmp_path):
    second = store_pair(tmp_path, tmp_path).name
    report = Report(tmp_path)
    slices = report.slices
    assert set(slices.column) == {"accent", "snr", "speaker", "duration"}
    totals = slices.groupby(["run", "column"])[["rows", "words", "errors"]].sum()
    assert totals.drop_duplicates().values.tolist() == [[120, 1200, 40]]
    accents = slices[(slices.run == second) & (slices.column == "accent")]
    assert accents[["value", "wer", "difference", "significant"]].values.tolist() == [
        ["scottish", 10, 10, True],
        ["us", 0, -5, True],
    ]
    assert report.pairs.difference.tolist() == [0]
    (text,) = report.findings.text[report.findings.topic == "slices"]
    assert "“b, AR” is 10.00 points worse than “a, AR” where accent is scottish" in text


def test_a_slices_interval_resamples_its_speakers(tmp_path):
    store_run(tmp_path, rows=accented(range(0, 120, 4)))
    us = Report(tmp_path, by="Accent").slices.iloc[1]
    own = [at for at in range(120) if at % 3]
    expected = wer_interval([at % 4 == 0 for at in own], [10] * 80, [at % 10 for at in own])
    assert (us.wer_low, us.wer_high) == pytest.approx(expected, rel=0.03)


def test_a_corrected_column_serves_every_run_on_that_audio(tmp_path):
    store_run(tmp_path, model="acme/a", rows=accented(), audio_digest="x")
    store_run(tmp_path, model="acme/b", rows=accented(), audio_digest="x")
    corrected = accented(accent=lambda at: "welsh" if at % 2 else "irish")
    store_run(tmp_path, model="acme/b", rows=corrected, audio_digest="x", signature={"data_revision": "d2"})
    report = Report(tmp_path, by="accent")
    assert report.slices.value.tolist() == ["irish", "irish", "welsh", "welsh"]
    assert set(report.runs.dataset) == {"corpus clean test"}
    assert report.history.empty
    store_run(tmp_path, model="acme/c", rows=corrected, audio_digest="y", signature={"data_revision": "d3"})
    assert Report(tmp_path).runs.dataset.nunique() == 2


def test_an_unknown_column_is_refused_with_the_known_ones(tmp_path):
    store_run(tmp_path, rows=accented())
    with pytest.raises(UserError, match="choose from 'accent', 'snr', 'speaker', 'duration'"):
        Report(tmp_path, by="acent")
    assert Report(tmp_path, by="speaker_id").slices.value.tolist() == [f"s{at}" for at in range(10)]


def test_a_session_is_one_row_as_long_as_its_chunks():
    rows = [
        Row(str(at), 20.0, None, "a", "a", parent_id=f"call{min(at, 3) // 3}", chunk_index=at, columns={"side": side})
        for at, side in enumerate("LRLL")
    ]
    assert partition(rows, "duration") == {"20 to 30 s": [3], "60 s and over": [0, 1, 2]}
    assert partition(rows, "side") == {"L": [3], "(several)": [0, 1, 2]}


@given(st.lists(st.none() | st.floats(-1e9, 1e9) | st.integers(0, 3), min_size=1, max_size=40))
def test_each_row_is_in_one_range_and_the_ranges_ascend(numbers):
    rows = [Row("a", 1, None, "", "", columns=None if one is None else {"snr": str(one)}) for one in numbers]
    parts = partition(rows, "snr")
    assert sorted(at for positions in parts.values() for at in positions) == list(range(len(rows)))
    held = [[numbers[at] for at in positions] for value, positions in parts.items() if value != "(none)"]
    assert all(max(lower) <= min(higher) for lower, higher in pairwise(held))


def test_compare_names_the_slices_that_got_worse(tmp_path, capsys):
    store_pair(tmp_path / "old", tmp_path / "new")
    found = tmp_path / "found.json"
    assert run(["compare", str(tmp_path / "old"), str(tmp_path / "new"), "--json", str(found)]) == 0
    assert "accent: scottish" in capsys.readouterr().out
    (worse,) = json.loads(found.read_text())["pairs"][0]["worse_slices"]
    assert [worse[key] for key in ("value", "rows", "baseline", "candidate")] == ["scottish", 40, 0, 10]
