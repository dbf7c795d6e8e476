"""The keys that choose how a run is scored. None of them decodes anything again."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.clips import stored_runs, write_set
from tests.families import Counter
from tests.runner.counted_set import TEXTS, rewrite_references

pytestmark = pytest.mark.slow


class Prompted(Counter):
    """Takes keywords, and ignores them."""

    @classmethod
    def check(cls, source, config):
        return config


def test_the_default_version_decodes_nothing_again_and_passes_against_the_old(draftbench, job, tmp_path):
    rewrite_references(tmp_path, {4: "Er."})
    assert draftbench(*job, "scoring=2026-08-folded").status == draftbench(*job).status == 0
    (old, _), (new, _) = stored_runs()
    assert (new.signature.scoring, old.rows, new.rows, Counter.heard) == ("2026-11-folded", 12, 11, 12)
    assert draftbench("compare", f"results/runs/{old.name}", f"results/runs/{new.name}", "--strict").status == 0


def test_any_run_can_count_characters(draftbench, job, tmp_path):
    rewrite_references(tmp_path, {0: "n1609"})
    assert "WER" in draftbench(*job, "normalizer=none").err
    assert "CER 1.67%" in draftbench(*job, "normalizer=none", "unit=character").err
    run, rows = stored_runs()[-1]
    assert (run.unit, run.metric, run.errors, run.words, rows[0].ref_words) == ("character", "CER", 1, 60, 5)
    assert "unit=character" in run.command and Counter.heard == 12
    assert draftbench(*job, "unit=letters").status == 2


def test_replacements_are_known_by_their_content(draftbench, job, tmp_path):
    rewrite_references(tmp_path, {0: "first", 1: "second"})
    Path("a.yaml").write_text(f"first: {TEXTS[0]}")
    Path("b.csv").write_text(f"first,{TEXTS[0]}\n")
    assert draftbench(*job, "replacements=a.yaml").status == 0
    assert "stored earlier" in draftbench(*job, "replacements=b.csv").err
    Path("a.yaml").write_text(f"first: {TEXTS[0]}\nsecond: {TEXTS[1]}")
    assert draftbench(*job, "replacements=a.yaml").status == 0
    (one, _), (two, _) = stored_runs()
    assert one.errors > two.errors == 0 and one.signature.rules != two.signature.rules and Counter.heard == 12

    Path("a.yaml").unlink()
    folders = [f"results/runs/{run.name}" for run in (two, one)]
    (pair,) = json.loads(draftbench("compare", *folders, "--json").out)["pairs"]
    assert (pair["wer"]["candidate"], pair["wer"]["rules"]) == (0, two.signature.rules)
    assert json.loads(draftbench("score", folders[0], "--scoring", "2026-08", "--json").out)[0]["errors"] == 0
    assert (
        json.loads(draftbench("score", folders[0], "--replacements", "b.csv", "--json").out)[0]["errors"] == one.errors
    )
    assert draftbench(*job, "replacements=a.yaml").status == 2


def test_a_stored_runs_normalizer_is_imported_only_on_request(draftbench, job, tmp_path, monkeypatch):
    from bench.analysis import listing, results

    rewrite_references(tmp_path, {0: "x1600", 1: "wrong"})
    Path("my_rules.py").write_text("def tail(text):\n    return text[1:]\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert draftbench(*job).status == draftbench(*job, "normalizer=my_rules:tail").status == 0
    (plain, _), (own, _) = stored_runs()
    assert (own.errors, own.words, Counter.heard) == (1, 12, 12)
    plain_folder, own_folder = (f"results/runs/{run.name}" for run in (plain, own))

    del sys.modules["my_rules"]
    scored = draftbench("score", own_folder, "--json")
    assert json.loads(scored.out)[0]["wer"] == own.wer and "that the run recorded" in scored.err
    assert draftbench("score", own_folder, "--scoring", "2026-08").status == 2
    assert draftbench("compare", own_folder, own_folder).status == 0
    assert draftbench("compare", plain_folder, own_folder).status == 0
    assert draftbench("compare", own_folder, plain_folder).status == 2
    assert not listing.list_utterances([results.read_result(Path(own_folder))], listing.Budget(5, 100)).own_rules
    assert "my_rules" not in sys.modules

    named = draftbench("compare", own_folder, plain_folder, "--normalizer", "my_rules:tail", "--json")
    assert (named.status, json.loads(named.out)["pairs"][0]["wer"]["candidate"]) == (0, own.wer)
    del sys.modules["my_rules"]


def test_keywords_get_their_recall_and_precision(draftbench, job, tmp_path):
    from bench.analysis.results import read_results
    from bench.report.tables import run_tables

    write_set(
        tmp_path / "data",
        [np.full(size, 0.1) for size in (1600, 1600, 1610, 1620)],
        ["n1600", "other", "n1600", "n1600"],
    )
    assert (
        "Keywords: recall 33.33%, precision 50.00%"
        in draftbench(*job, "task.keywords=n1600", f"model.family={__name__}.Prompted").err
    )
    assert stored_runs()[0][0].keyword_counts == {"said": 3, "heard": 2, "correct": 1}
    _, other = run_tables(read_results(Path("results/runs")).runs)
    assert dict(zip(other.header, (cell.text for cell in other.rows[0]), strict=True))["Keyword recall"] == "33.33"


def test_a_references_alternatives_are_not_too_many_words(draftbench, job, tmp_path):
    spellings = [[text, *(f"other spelling {number}" for number in "abcdef")] for text in TEXTS]
    rewrite_references(tmp_path, {at: [slot] for at, slot in enumerate(spellings)})
    assert draftbench(*job).status == 0
    assert stored_runs()[0][0].wer == 0
