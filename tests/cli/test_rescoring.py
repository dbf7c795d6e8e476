"""Runs under different scoring versions, units and rules, in `compare`, `score` and the report's tables."""

import json
import random
import shutil
from dataclasses import replace

import pytest

from bench.analysis.boards import boards
from bench.analysis.listing import Budget, list_utterances
from bench.analysis.results import read_result, read_results
from bench.records import Row
from bench.report import frames, tables
from bench.report.contents import read_contents
from bench.report.figures import gallery
from bench.scoring.wer import Scorer
from tests.report.pages import build_page, shown_text
from tests.report.stored_runs import make_rows, store_run

AUGUST = Scorer("2026-08")
NOVEMBER = Scorer("2026-11")
CHARACTERS = Scorer("2026-11-folded", unit="character")
CHINESE = Scorer("2026-11-folded", "zh")
FILLER = Row("filler", 1.0, None, "Er.", "er")  # only August's rules keep it
ASIDE = Row("aside", 1.0, None, "(spoken words)", "spoken words")  # only November's do
HAN = "天地人山水火木金土日月星云雨风雪花草鸟鱼"


@pytest.fixture
def compare(draftbench):
    def call(*flags, old="old", new="new"):
        result = draftbench("compare", old, new, "--wer-only", "--json", *flags)
        return result.status, json.loads(result.out)["pairs"]

    return call


def chinese_rows(count=20, length=40):
    generator = random.Random(0)
    texts = ["".join(generator.choices(HAN, k=length)) for _ in range(count)]
    return [Row(f"clip-{at}", 6.0, None, text, "错" + text[1:], route="ar") for at, text in enumerate(texts)]


def numbered(rows, scorer):
    kept = [row for row in rows if scorer.keeps(row.text)]
    return [replace(row, audio_filepath=f"sample_{at}") for at, row in enumerate(kept)]


def test_both_sides_are_scored_under_the_baselines_version(tmp_path, compare):
    rows = [FILLER, *make_rows(), ASIDE, Row("car", 1.0, None, "we sold (the car)", "we sold")]
    for method in ("ar", "ctc"):
        store_run(tmp_path / "old", method, rows=rows, scorer=AUGUST)
        store_run(tmp_path / "new", method, rows=rows, scorer=NOVEMBER)
    status, (pair, _) = compare("--strict")
    assert (status, pair["wer"]["scoring"]) == (0, "2026-08")
    assert pair["wer"]["baseline"] == pair["wer"]["candidate"] == round(100 * 5 / 602, 2)
    notes = " ".join(pair["notes"])
    assert "scored under 2026-11, and is rescored here under the baseline's 2026-08" in notes
    assert "left out: filler, aside" in notes
    status, (pair, _) = compare(old="new", new="old")
    assert (status, pair["wer"]["candidate"]) == (0, round(100 * 7 / 604, 2))


@pytest.mark.parametrize(("rows", "status"), [(make_rows(30), 1), (make_rows()[:-1], 2)], ids=["worse", "a row lost"])
def test_rescoring_hides_nothing(tmp_path, compare, rows, status):
    store_run(tmp_path / "old", rows=[FILLER, *make_rows()], scorer=AUGUST)
    store_run(tmp_path / "new", rows=[FILLER, *rows], scorer=NOVEMBER)
    assert compare()[0] == status


@pytest.mark.parametrize(("more", "status"), [(1, 0), (2, 2)])
def test_a_sample_may_draw_one_row_for_each_that_it_drops(tmp_path, compare, more, status):
    rows = [FILLER, *make_rows()]
    store_run(tmp_path / "old", rows=numbered(rows[:50], AUGUST), scorer=AUGUST, subset=True)
    store_run(tmp_path / "new", rows=numbered(rows[: 50 + more], NOVEMBER), scorer=NOVEMBER, subset=True)
    assert compare("--strict")[0] == status


@pytest.mark.parametrize(("bare_scorer", "run_scorer"), [(AUGUST, NOVEMBER), (NOVEMBER, AUGUST)])
def test_a_bare_manifest_that_another_filter_chose(tmp_path, compare, bare_scorer, run_scorer):
    rows = [FILLER, ASIDE, *make_rows()]
    folder = store_run(tmp_path / "old", rows=numbered(rows, bare_scorer), scorer=bare_scorer)
    bare = shutil.copy(next(folder.glob("*.jsonl")), tmp_path)
    store_run(tmp_path / "new", rows=numbered(rows, run_scorer), scorer=run_scorer)
    status, (pair,) = compare(old=bare)
    assert (status, pair["changes"]) == (0, [])


@pytest.mark.slow
def test_hindi_with_alternatives_is_labelled_oiwer(tmp_path, compare, draftbench):
    said = json.dumps([["100", "एक सौ"], ["रुपये", "रुपए"]], ensure_ascii=False)
    rows = [Row(f"clip-{at}", 2.0, None, said, "एक सौ रुपये", route="ar") for at in range(4)]
    hindi = Scorer("2026-11", "hi")
    store_run(tmp_path / "old", rows=rows, scorer=hindi)
    folder = store_run(tmp_path / "new", rows=[replace(rows[0], pred_text="100 पैसे"), *rows[1:]], scorer=hindi)
    _, (pair,) = compare()
    assert (pair["wer"]["metric"], pair["wer"]["baseline"], pair["wer"]["candidate"]) == ("OIWER", 0, 9.09)
    assert "OIWER" in draftbench("score", "new").out
    (listed,) = list_utterances([read_result(folder)], Budget(rows=5, words=100)).runs.values()
    assert listed.confusions[0][0][2] == "पैसे"


@pytest.mark.parametrize(("answer", "wder", "status"), [("[Speaker 1]: a", 21.0, 0), ("[Speaker 2]: a", 90.0, 1)])
def test_wder_across_versions(tmp_path, compare, answer, wder, status):
    rows = [replace(row, tagged_text="[Speaker 1]: a", wder=20.0) for row in make_rows()]
    store_run(tmp_path / "old", rows=rows, scorer=AUGUST)
    store_run(tmp_path / "new", rows=[replace(row, tagged_text=answer, wder=wder) for row in rows], scorer=NOVEMBER)
    found, (pair,) = compare("--strict")
    assert found == status
    assert ("wder cannot be rescored" in " ".join(pair["notes"])) == bool(status)


def test_the_baselines_unit_holds_unless_another_is_asked_for(tmp_path, compare, draftbench):
    store_run(tmp_path / "old", scorer=CHARACTERS)
    store_run(tmp_path / "new", scorer=Scorer("2026-11-folded"))
    cer = sum(CHARACTERS.count_rows(make_rows())).wer
    for flags, metric, rate in (((), "CER", cer), (("--unit", "word"), "WER", 0.83)):
        status, (pair,) = compare(*flags)
        assert (status, pair["wer"]["metric"], pair["wer"]["baseline"], pair["wer"]["candidate"]) == (
            0,
            metric,
            rate,
            rate,
        )
    for flags in ((), ("--markdown",)):
        out = draftbench("compare", "old", "new", *flags).out
        assert "CER" in out and "WER" not in out


@pytest.mark.parametrize(("missing", "reason"), [(6, None), (12, "lost text")])
def test_lost_text_is_measured_in_words_worth_of_characters(tmp_path, compare, missing, reason):
    rows = chinese_rows()
    store_run(tmp_path / "old", rows=rows, scorer=CHINESE)
    store_run(
        tmp_path / "new", rows=[replace(rows[0], pred_text=rows[0].pred_text[:-missing]), *rows[1:]], scorer=CHINESE
    )
    status, (pair,) = compare()
    assert (status, pair["wer"]["reason"]) == (int(bool(reason)), reason)
    assert pair["wer"]["candidate"] == round(100 * (20 + missing) / 800, 2)


def test_score_gives_each_metric_its_own_table(tmp_path, draftbench):
    store_run(tmp_path, scorer=NOVEMBER)
    store_run(tmp_path, rows=chinese_rows(), dataset="zh", scorer=CHINESE)
    headers = [line.split() for line in draftbench("score", tmp_path).out.splitlines() if line.startswith("Model")]
    assert sorted((header[5], header[-2]) for header in headers) == [("CER", "Characters"), ("WER", "Words")]
    found = json.loads(draftbench("score", tmp_path, "--unit", "character", "--json").out)
    assert {(one["unit"], one["metric"]) for one in found} == {("character", "CER")}
    assert sorted(one["words"] for one in found) == [800, sum(CHARACTERS.count_rows(make_rows())).words]


def test_a_report_says_cer_and_never_averages_it_with_a_wer(tmp_path):
    store_run(tmp_path, rows=chinese_rows(), dataset="zh", scorer=CHINESE)
    (chart,) = (one for one in gallery.charts(read_contents(tmp_path)) if "rtfx" in one.name)
    assert chart.name.startswith("cer-rtfx") and chart.title.startswith("CER against")
    text = shown_text(build_page(tmp_path))
    assert "CER" in text and "800 characters" in text and "WER" not in text

    store_run(tmp_path, scorer=Scorer("2026-11-folded"))
    store_run(tmp_path, scorer=CHARACTERS)
    current = read_results(tmp_path / "runs").current
    assert sorted(sorted(one.run.metric for one in board.results) for board in boards(current)) == [
        ["CER"] * 2,
        ["WER"],
    ]
    assert sorted(table.header[1] for table in tables.run_tables(current)) == ["CER", "CER", "WER"]
    runs, _ = frames.load_results(tmp_path)
    assert list(zip(runs.metric, runs.unit, strict=True))[:2] == [("CER", "character"), ("WER", "word")]
