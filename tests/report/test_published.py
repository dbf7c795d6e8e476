"""The verdicts of a reproduction."""

import json

from bench.analysis.boards import boards
from bench.analysis.results import read_results
from bench.report.published import verdict_tables
from bench.scoring.suites import load_suite
from tests.report.stored_runs import GRANITE, small_sets_as_whole, store_run, store_suite

NOVEMBER = {"suite": "shortform_2026_11", "signature": {"scoring": "2026-11"}}


def verdicts(folder):
    (board,) = boards(read_results(folder / "runs").current)
    (table,) = verdict_tables(board)
    return {row[0].text: [cell.text for cell in row[1:]] for row in table.rows}


def store_counts(folder, member, errors, words, rows, model=GRANITE):
    """A run whose record has these counts."""
    signature = {"dataset": member.label, "scoring": "2026-11"}
    stored = store_run(folder, dataset=member.preset, model=model, signature=signature)
    record = json.loads((stored / "run.json").read_text())
    record |= {"rows": rows, "words": words, "errors": errors, "substitutions": errors}
    (stored / "run.json").write_text(json.dumps(record))


def test_each_set_gets_its_gap_its_counts_and_a_verdict(tmp_path):
    ami, _, _, spgi, urgent, monsoon, _ = load_suite("shortform_2026_11").members
    store_counts(tmp_path, ami, 6160, 82_348, 7715)
    store_counts(tmp_path, spgi, 40_000, 968_590, 39_341)
    store_counts(tmp_path, urgent, 1800, 18_545, 1000)
    store_counts(tmp_path, monsoon, 2000, 48_000, 2101)
    assert verdicts(tmp_path) == {
        "AMI-Cleaned": ["7.48", "7.38", "+0.10", "equal", "equal", "agrees"],
        "SPGISpeech": ["4.13", "3.55", "+0.58", "equal", "968,590, not 968,595", "higher"],
        "URGENT2024": ["9.71", "11.99", "-2.28", "equal", "equal", "lower"],
        "Monsoon en-IN": ["4.17", "4.84", "-0.67", "2,101, not 2,102", "48,000, not 48,869", "lower"],
    }


@small_sets_as_whole()
def test_the_mean_stands_beside_that_of_the_public_sets_and_ends_the_output(tmp_path, draftbench, monkeypatch):
    monkeypatch.setattr("bench.report.figures.gallery.charts", lambda *_: [])
    store_suite(tmp_path, **NOVEMBER)
    assert verdicts(tmp_path)["Mean of the public sets"] == ["2.17", "7.02", "-4.85", "-", "-", "lower"]
    for command in ("report", "score"):
        out = draftbench(command, tmp_path).out
        assert "7.02" in out.rpartition("beside its published figures")[2] and "7.69" not in out
    assert "Mean of the public sets" in (tmp_path / "report/results.md").read_text()


@small_sets_as_whole()
def test_a_row_under_other_rules_gives_a_gap_but_no_verdict(tmp_path):
    store_suite(tmp_path, model="ibm-granite/granite-speech-3.3-2b", **NOVEMBER)
    found = verdicts(tmp_path)
    assert (found["AMI-Cleaned"][2], found["AMI-Cleaned"][-1]) == ("-6.13", "other scoring")
    assert found["URGENT2024"][-1] == found["Mean of the public sets"][-1] == "no figure"


def test_coraal_is_compared_as_one_and_only_if_it_is_whole(tmp_path):
    for folder, last in ((tmp_path / "whole", 33), (tmp_path / "part", 2)):
        rows = [44, 125, *[34] * 7, last]
        for member, count in zip(load_suite("longform").members, rows, strict=True):
            store_counts(folder, member, 175, 1000, count, model="openai/whisper-large-v3")
    assert verdicts(tmp_path / "whole")["CORAAL"] == ["17.50", "17.52", "-0.02", "equal", "unknown", "agrees"]
    part = verdicts(tmp_path / "part")
    assert part["CORAAL"][1:] == ["-", "-", "240, not 271", "unknown", "not the set"]
    assert part["Mean of the public sets"][-1] == "not the set"
