import gzip
import hashlib
import json
import re
from functools import cache
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from whisper_normalizer import english as whisper

from normalizer import EnglishTextNormalizer, numbers, tables
from normalizer.english import name_map, spelling_map

AUGUST, FOLDED, MARCH = map(EnglishTextNormalizer, ["2026-08", "2026-08-folded", "2026-03"])
OCTOBER, NOVEMBER = map(EnglishTextNormalizer, ["2026-10", "2026-11"])


@pytest.mark.parametrize(
    ("text", "august", "march"),
    [
        ("John's book", "john s book", "john is book"),
        ("it's", "it is", "it is"),
        ("don’t", "don t", "don t"),
        ("Uh-huh.", "", "huh"),
        ("O'Brien", "0 brien", "0 brien"),
        ("20mm", "20 hmm", "20 hmm"),
        ("let 'em go", "let go", "let em go"),
        ("B.B.C.", "bbc", "b b c"),
        ("I a", "i a", "i a"),
        ("I I I think", "iii think", "i i i think"),
        ("plan B I think", "plan b i think", "plan b i think"),
        ("1 2 3", "one 23", "one 2 3"),
        ("5 p.m.", "5 pm", "5 p m"),
        ("O.K.", "okay", "0 k"),
        ("Kay said", "okay said", "kay said"),
        ("Wi-Fi", "wifi", "wi fi"),
        ("Stephen and Geoff", "steven and jeff", "stephen and geoff"),
        ("$1.50", " one.50", " one.50"),
        ("$0.50", "¢50", "¢50"),
        ("two and a half", "2.5", "2.5"),
        ("and a half", "", ""),
        ("Main St.", "main saint", "main saint"),
        ("...", ".", "."),
        ("we sold (the car) today", "we sold today", "we sold today"),
        ("café Straße", "cafe strasse", "cafe strasse"),
        ("the cause, kinda", "the cause kinda", "the cause kinda"),
    ],
)
def test_the_leaderboards_quirks_are_kept(text, august, march):
    assert (AUGUST(text), MARCH(text)) == (august, march)


@pytest.mark.parametrize(
    ("version", "digest"),
    [
        ("2026-03", "45a680531ceb02042ebcabc277aa343b1fb002abbaf418284d82bde0b32bb8a7"),
        ("2026-08", "e62de4a6cd50858ea24f56d146c5f6d5206b95b197e66abedc486b2f427b05cb"),
    ],
)
def test_spelling_maps_are_frozen(version, digest):
    stored = json.dumps(spelling_map(version), sort_keys=True, separators=(",", ":"))
    assert hashlib.sha256(stored.encode()).hexdigest() == digest


def test_names_are_complete():
    assert (len(name_map()), len(set(name_map().values()))) == (152, 116)


def test_the_default_is_november_and_unknown_versions_are_refused():
    assert EnglishTextNormalizer().version == "2026-11"
    with pytest.raises(ValueError, match="2026-08-folded"):
        EnglishTextNormalizer("2025")


@pytest.mark.parametrize("apostrophe", "’‘ʼ´")
def test_folding_reads_typographic_apostrophes(apostrophe):
    assert FOLDED(f"“I don{apostrophe}t”") == "i do not"


def test_absurd_text_stays_as_words():
    assert AUGUST(f"two cats {'7' * 5000} then three dogs") == f"2 cats {'7' * 5000} then 3 dogs"
    assert AUGUST("[(" * 200_000 + " " * 200_000 + "it's") == "it is"


@cache
def step_by_step(version):
    """Whisper's own class, given the leaderboard's tables: every rule on every text, row by row."""
    slow = whisper.EnglishTextNormalizer()
    for extra in ("kinda", "sorta", "dunno", "cause"):
        del slow.replacers[rf"\b{extra}\b"]
    slow.standardize_spellings.mapping = spelling_map(version)
    if version == "2026-03":
        return slow
    slow.ignore_patterns = rf"\b({'|'.join(tables.WHISPER_FILLERS + tables.LATER_FILLERS)})\b"
    restricted = (rf"\b({'|'.join(tables.BEFORE_IS)})'s\b", r"\1 is")
    slow.replacers = dict(restricted if rule[0] == r"'s\b" else rule for rule in slow.replacers.items())
    numbers, spellings, names = slow.standardize_numbers, slow.standardize_spellings, name_map()

    def compounds_then_numbers(text):
        for parts, word in tables.COMPOUNDS.items():
            text = re.sub(r"\b" + parts.replace(" ", r"\s+") + r"\b", word, text)
        return numbers(text)

    def spellings_then_letters(text):
        words = []
        named = [names.get(word, word) for word in spellings(text).split()]
        for single, group in groupby(named, lambda word: len(word) == 1 and word.isalnum()):
            run = list(group)
            words += ["".join(run)] if single and len(run) >= (3 if {"a", "i"} & set(run) else 2) else run
        return " ".join(words)

    slow.standardize_numbers, slow.standardize_spellings = compounds_then_numbers, spellings_then_letters
    return slow


NUMBER_WORDS = "one two twenty hundred and point double oh minus dollars cents per cent percent first ones"
PIECES = st.one_of(
    st.sampled_from([*tables.CONTRACTIONS, *tables.TITLES, *tables.ENDINGS, *tables.COMPOUNDS]),
    st.sampled_from([*tables.LATER_FILLERS, *tables.BEFORE_IS, "um", "mm", "colour", "ok", "geoff", "cat"]),
    st.sampled_from([*NUMBER_WORDS.split(), "and a half", "1", "0", "12", "3.50", "1,000", "٣", "th"]),
    st.sampled_from("aibsxé_$%¢£()[]<>’½ﬁİß\u200b\u0301"),
)
GAPS = st.sampled_from([" ", " ", " ", " ", "", "-", ".", ", ", "'", " '", "\n", "\xa0"])
TEXTS = st.lists(st.tuples(PIECES, GAPS).map("".join), max_size=10).map("".join)


@pytest.mark.slow
@settings(max_examples=600)
@given(TEXTS)
def test_skipping_steps_changes_nothing(text):
    assert AUGUST(text) == step_by_step("2026-08")(text)
    assert MARCH(text) == step_by_step("2026-03")(text)
    assert FOLDED(text) == AUGUST(text.replace("’", "'"))


def test_real_outputs_match_byte_for_byte(shared):
    with gzip.open(shared / "real/normalizer-cases.jsonl.gz") as file:
        cases = [json.loads(line) for line in file]
    assert len(cases) == 3615
    assert [AUGUST(case["text"]) for case in cases] == [case["2026-08"] for case in cases]
    assert [MARCH(case["text"]) for case in cases] == [case["2026-03"] for case in cases]


@pytest.mark.parametrize(
    ("text", "november", "october"),
    [
        ("we sold (the car) today", "we sold the car today", "we sold today"),
        ("hello[laughter]world", "hello world", "helloworld"),
        ("(laugh [cough]) <spk:12> （ Clears  Throat ） now", "now", "clears throat now"),
        ("[inaudible 00:01:05]", "inaudible 0 one 5", ""),
        ("<&nbsp;__&nbsp;> [|endoftext|] <&nbsp;>", "nbsp", ""),
    ],
)
def test_from_november_only_listed_tags_are_deleted(text, november, october):
    assert (NOVEMBER(text), OCTOBER(text)) == (november, october)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("to err is human", "to is human"),
        ("ah-ha, yes; ah ha", "yes ha"),
        ("Uuuhh, uhuhm, mmm, m", "m"),
        ("2:00 AM", "2 am"),
        ("2:00pm", "20 pm"),
        ("Ooh, ooo, I see", "oh oh i see"),
        ("oh oh oh", "00 oh"),
        ("oh one", "oh one"),
        ("oh one two", "012"),
        ("four oh one", "401"),
        ("four oh", "4 oh"),
        ("double oh", "00"),
        ("five point oh", "5 oh"),
        ("minus oh five", "-oh 5"),
        ("one hundred and oh five", "10005"),
    ],
)
def test_octobers_fillers_times_and_oh(text, expected):
    assert OCTOBER(text) == NOVEMBER(text) == expected


@given(TEXTS)
def test_november_differs_from_october_only_at_brackets(text):
    plain = re.sub(r"[()\[\]<>]", " ", text)
    assert NOVEMBER(plain) == OCTOBER(plain)


@given(st.lists(st.sampled_from([*NUMBER_WORDS.split(), "oh", "oh", "cat", "7", "$7.5", "a7"]), max_size=8))
def test_reading_each_number_alone_changes_no_oh(words):
    assert numbers.normalize_numbers(words, oh_is_word=True) == numbers._OH_AWARE(" ".join(words)).split()
