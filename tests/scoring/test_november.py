import gzip
import json
import random
import sys
from collections import Counter
from functools import cache

import kaldialign
import pytest

from bench.errors import UserError
from bench.records import Row
from bench.scoring.wer import Counts, Scorer
from bench.store.manifests import read_manifest

LATTICE = '[["100", "एक सौ"], ["रुपये", "रुपए"]]'

scorer_of = cache(Scorer)


@pytest.mark.slow
def test_real_outputs_match_byte_for_byte(shared):
    with gzip.open(shared / "real/normalizer-cases-2026-11.jsonl.gz") as file:
        cases = [case for case in map(json.loads, file) if case["language"] != "hy"]
    assert len(cases) > 3800
    found = [scorer_of("2026-11", case["language"]).normalize(case["text"]) for case in cases]
    assert found == [case["2026-11"] for case in cases]


@pytest.mark.slow
def test_real_manifests_get_the_leaderboards_counts(shared):
    folder = shared / "real/manifests"
    cases = json.loads((folder / "expected-2026-11.json").read_text())
    assert len(cases) == 10
    for name, case in cases.items():
        counts = sum(Scorer("2026-11", case.get("language", "en")).count_rows(read_manifest(folder / name)))
        assert {key: getattr(counts, key) for key in case["2026-11"]} == case["2026-11"], name


@pytest.mark.parametrize(
    ("version", "language", "metric"),
    [
        ("2026-11", "zh", "CER"),
        ("2026-11", "cmn_Hans_CN", "CER"),
        ("2026-11", "ja", "WER"),
        ("2026-11", "hi-IN", "OIWER"),
        ("2026-10", "hi", "OIWER"),
        ("2026-10", "zh", "WER"),
        ("2026-08", "hi", "WER"),
        ("2026-08-folded", "zh", "WER"),
        *(("2026-11-folded", code, "CER") for code in ("zh-Hant-TW", "yue", "ja", "jpn", "th", "lo", "km", "my", "bo")),
        *(("2026-11-folded", code, "WER") for code in ("en", "auto", "hi", "ko", "vi", "am", "zh-Latn", "xx")),
    ],
)
def test_the_metric_follows_from_version_and_language(version, language, metric):
    assert Scorer(version, language).metric == metric


def test_any_scorer_can_be_asked_for_a_unit():
    assert Scorer("2026-08", unit="character").count("The cat.", "thecut") == Counts(0, 0, 1, 6)
    assert Scorer("2026-11-folded", "hi", unit="character").count("काल", "कल") == Counts(0, 0, 1, 2)
    assert Scorer("2026-11-folded", "zh", unit="word").count("我 爱 北京", "我 爱 南京") == Counts(0, 0, 1, 3)
    with pytest.raises(UserError, match="word, character"):
        Scorer("2026-11", unit="letter")


@pytest.mark.parametrize("version", ["2026-10", "2026-11"])
def test_armenian_is_refused_under_the_leaderboards_versions(version):
    with pytest.raises(UserError, match=r"unsupported .* 2026-11-folded"):
        Scorer(version, "hy-AM")


def test_chinese_is_counted_by_characters():
    scorer = scorer_of("2026-11", "zh")
    assert scorer.count("他說：2007 年，用 iPhone。", "他说二零零七年用ipone") == Counts(0, 1, 0, 14)
    assert scorer.align("你好", "您好") == [("substitute", "你", "您"), ("equal", "好", "好")]
    assert scorer.count_characters("你 好", "您好").wer == 50


def test_hindi_is_counted_against_the_spellings_that_it_matches():
    scorer = scorer_of("2026-11", "hi")
    assert scorer.count(LATTICE, "एक सौ रुपये।") == Counts(words=3)
    assert scorer.count(LATTICE, "100 रुपए") == Counts(words=2)
    assert scorer.align(LATTICE, "एक सौ") == [("equal", "एक", "एक"), ("equal", "सौ", "सौ"), ("delete", "रुपये", "")]
    assert scorer.count("मैं घर जा", "मैं घर \ud800 जा रहा") == Counts(1, 0, 0, 3)
    assert scorer.count("[[ घर", "घर").errors == 0


def test_other_versions_take_the_first_spellings_of_a_lattice():
    assert scorer_of("2026-11-folded", "hi").count(LATTICE, "100 रुपए") == Counts(0, 0, 1, 2)


@pytest.mark.parametrize(("language", "module", "extra"), [("zh", "wetext", "chinese"), ("hi", "voi_oiwer", "hindi")])
def test_a_missing_extra_is_one_line_at_first_use(monkeypatch, language, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    scorer = Scorer("2026-11", language)
    with pytest.raises(UserError, match=rf"^scoring .*: pip install 'draftbench\[{extra}\]'$"):
        scorer.count_rows([Row("x", 1, 1, "1", "2")])
    assert Scorer("2026-11-folded", language).count("1", "2").errors == 1


@pytest.mark.parametrize("size", [0, 5, 40, 600])
@pytest.mark.parametrize("seed", range(3))
def test_characters_get_kaldialigns_errors_and_an_alignment_that_shows_them(seed, size):
    generator = random.Random(seed)
    said = generator.choices("我你他好的了", k=size)
    heard = "".join(generator.choices([one, "", "吗", one + "的"], [8, 1, 1, 1])[0] for one in said)
    scorer = scorer_of("2026-11-folded", "zh")
    counts = scorer.count(" ".join(said), heard)
    steps = scorer.align(" ".join(said), heard)
    found = Counter(step[0] for step in steps)
    assert counts.errors == kaldialign.edit_distance(said, list(heard))["total"]
    assert counts == Counts(found["insert"], found["delete"], found["substitute"], size)
    assert "".join(step[2] for step in steps) == heard
    assert scorer.errors_of_each("".join(said), [heard] * 3) == [counts.errors] * 3
