import json
import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.errors import UserError
from bench.records import Row
from bench.scoring.sessions import row_notes
from bench.scoring.wer import Counts, Scorer, default_version
from bench.store.manifests import read_manifest
from normalizer import VERSIONS

AUGUST, MARCH = Scorer("2026-08"), Scorer("2026-03")


def chunk(index, heard, count=None, parent="call"):
    return Row(f"{parent}-{index}", 1, 1, "we sold twenty one cars", heard, parent, index, count)


def test_counts_add_and_round_as_the_leaderboard_does():
    assert sum([Counts(1, 2, 3, 10), Counts(0, 1, 0, 20)]) == Counts(1, 3, 3, 30)
    assert Counts(23, 0, 0, 160).wer == 14.37  # 100 * 23 / 160 would round to 14.38
    assert (Counts().wer, Counts(insertions=1).wer) == (0, math.inf)


def test_compounds_are_free_only_from_august():
    pair = ("we read the white paper", "we read the whitepaper")
    assert (AUGUST.count(*pair).wer, AUGUST.count_plain(*pair).wer, MARCH.count(*pair).wer) == (0, 40, 40)
    assert AUGUST.align(*pair)[-1] == ("equal", "white paper", "whitepaper")
    assert AUGUST.count_characters(*pair) == Counts(0, 1, 0, 23)


def test_what_the_frozen_versions_define_is_kept():
    assert AUGUST.count("", "hello there") == Counts(2, 0, 0, 0)
    assert AUGUST.count("we sold the car", "we sold (the car)").deletions == 2
    assert AUGUST.count("a 9 mm bolt", "a 9mm bolt").wer == 33.33
    assert Scorer("2026-08", "fr").count("vingt-deux ans", "22 ans").wer == 66.67


def test_curly_apostrophes_cost_nothing_when_folded():
    assert AUGUST.count("I don't", "I don’t").errors == 2
    assert Scorer("2026-08-folded").count("I don't", "I don’t").errors == 0


@pytest.mark.slow
@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    ("heard", "errors"), [("7" * 5000, 2), ("no " * 60_000, 60_000), ("\ud800", 2)], ids=lambda v: ascii(v)[:9]
)
def test_an_absurd_hypothesis_is_wrong_words(version, heard, errors):
    assert Scorer(version).count("hello there", heard).errors == errors


def test_a_pair_past_the_limit_is_refused_by_name():
    with pytest.raises(UserError, match=r"row huge: .* split the recording"):
        Scorer("2026-08", normalized=True).count_rows([Row("huge", 1, 1, "a " * 100_001, "b " * 100_001)])


def test_the_row_filter_depends_on_version_and_language():
    assert (AUGUST.keeps("Huh?"), MARCH.keeps("Huh?")) == (False, True)
    assert not AUGUST.keeps("ignore_time_segment_in_scoring")
    assert Scorer("2026-08", "de").keeps("(Lärm)")
    assert not Scorer("2026-08", "de").keeps(" ")


def test_normalized_text_is_taken_as_it_stands():
    assert Scorer("2026-03", normalized=True).count("20 hmm", "20").errors == 1


def test_languages_are_read_as_people_write_them():
    assert {Scorer("2026-08", code).normalize("Mr Two") for code in ("EN", "en-US", "eng")} == {"mister 2"}
    assert Scorer("2026-08", "pt-br").normalize("16") == "dezesseis"
    for version, language in [("2026-08", "German"), ("latest", "en")]:
        with pytest.raises(UserError):
            Scorer(version, language)


SENTENCES = st.lists(st.sampled_from(["ka", "lo", "kalo", "loka", "kaloka", "mi"]), max_size=8).map(" ".join)


@pytest.mark.parametrize("scorer", [AUGUST, MARCH, Scorer("2026-08", "de")])
@given(reference=SENTENCES, hypothesis=SENTENCES)
def test_alignments_show_what_is_counted(scorer, reference, hypothesis):
    steps = scorer.align(reference, hypothesis)
    found = Counter(step[0] for step in steps)
    words = sum(len(step[1].split()) for step in steps)
    expected = Counts(found["insert"], found["delete"], found["substitute"], words)
    assert scorer.count(reference, hypothesis) == expected
    assert "".join(step[2] for step in steps).replace(" ", "") == hypothesis.replace(" ", "")


def test_chunks_are_joined_in_order_before_they_are_normalized():
    rows = [chunk(2, " one cars"), chunk(0, "", parent="other"), chunk(0, "we sold twenty "), chunk(1, "")]
    assert AUGUST.count_rows(rows) == [Counts(), Counts(0, 4, 0, 4), Counts(0, 0, 0, 4), Counts()]
    assert row_notes(rows) == []


def test_missing_and_repeated_chunks_are_named():
    assert row_notes([chunk(1, "", count=3)])[0].endswith("deletions: 0, 2")
    assert row_notes([chunk(10**12, "")])[0].endswith("0, 1, 2, 3, 4 and 999,999,999,995 more")
    assert "repeated chunks" in row_notes([chunk(0, ""), chunk(0, "")])[-1]


def test_repeated_ids_all_count_and_are_named():
    rows = [Row("x", 1, 1, "yes", "no")] * 2
    assert sum(AUGUST.count_rows(rows)).errors == 2
    assert row_notes(rows) == ["repeated ids, every row of which counts: x (2 times)"]


@pytest.mark.parametrize(
    ("dataset", "version"),
    [
        ("hf-audio/open-asr-leaderboard", "2026-11"),
        ("/data/open-asr-leaderboard/", "2026-11"),
        ("hf-audio-esb-datasets-test-only-sorted_ami_test", "2026-11"),
        ("ArtificialAnalysis/Earnings22-Cleaned-AA-chunked", "2026-11"),
        ("bezzam-coraal_ATL_test", "2026-11"),
        ("~/open-asr-leaderboard/my-calls.csv", "2026-11-folded"),
        ("VoiceArena/Monsoon_hi_test", "2026-11"),
        ("VoiceArena/MonsoonASR-Open-ASR-leaderboard-hi-IN", "2026-11"),
        ("bundled:clean", "2026-11-folded"),
    ],
)
def test_default_version(dataset, version):
    assert default_version(dataset) == version


@pytest.mark.slow
def test_real_manifests_get_the_leaderboards_counts(shared):
    folder = shared / "real/manifests"
    for name, case in json.loads((folder / "expected.json").read_text()).items():
        for version in case.keys() & VERSIONS:
            scorer = Scorer(version, case.get("language", "en"), case.get("already_normalized", False))
            counts = sum(scorer.count_rows(read_manifest(folder / name)))
            assert {key: getattr(counts, key) for key in case[version]} == case[version], name
