import csv

import pytest
import yaml

from bench.errors import UserError
from bench.paths import CONFIGS
from bench.scoring.suites import CURRENT, find_member, load_suite, suite_names
from bench.scoring.wer import default_version

SIZES = {"longform": 10, "longform_2026_08": 11, "multilingual": 19, "multilingual_2026_08": 13}
SIZES |= {"shortform_2026_03": 8, "shortform_2026_08": 7, "shortform_2026_10": 9, "shortform_2026_11": 7}
GRANITE = "ibm-granite/granite-4.0-1b-speech"


def preset(group, name):
    return yaml.safe_load((CONFIGS / group / f"{name}.yaml").read_text())


def test_the_suites():
    assert {name: len(load_suite(name).presets) for name in suite_names()} == SIZES
    assert {load_suite(name).scoring for name in CURRENT} == {"2026-11"}
    with pytest.raises(UserError, match="choose from longform"):
        load_suite("../config")


@pytest.mark.parametrize("name", SIZES)
def test_each_presets_label_leads_back_to_it(name):
    suite = load_suite(name)
    for member in suite.members + suite.optional:
        dataset = preset("dataset", member.preset)
        assert find_member(member.label).preset == member.preset
        assert member.language == dataset.get("language", "en")
        assert default_version(member.label) == default_version(dataset["path"]) == "2026-11"
    columns = {column for table in suite.csv.values() for column in table.values()}
    assert columns - {None, "rtfx", "mean", *suite.groups} == {one.preset for one in suite.members + suite.optional}


def test_similar_labels_are_told_apart():
    march = load_suite("shortform_2026_03")
    assert march.member("hf-audio-esb-datasets-test-only-sorted_ami_test").preset == "ami"
    assert march.member("hf-audio-open-asr-leaderboard_ami_cleaned_test") is None
    assert march.member("hf-audio-asr-leaderboard-longform_earnings22_test") is None
    assert find_member("ArtificialAnalysis-Earnings22-Cleaned-AA-chunked__test").rows == 341
    renamed = "VoiceArena-MonsoonASR-Open-ASR-leaderboard-{}-IN__test"
    assert [find_member(renamed.format(code)).language for code in ("en", "hi")] == ["en", "hi"]


def test_a_mean_needs_every_set_and_counts_coraal_once_after_rounding():
    suite = load_suite("longform")
    wers = {preset: 20.0 if "coraal" in preset else 5.0 for preset in suite.presets}
    assert suite.mean(wers | {"other": 99.0}) == 10.0
    assert suite.groups["coraal"].mean(wers | {"coraal_atl": 20.11}) == 20.01
    del wers["coraal_atl"]
    assert suite.mean(wers) is None


def test_each_language_counts_once():
    suite = load_suite("multilingual")
    assert suite.mean(dict.fromkeys(suite.presets, 0.0) | {"monsoon_hi": 8.0, "mls_nl": 24.0}) == 2.0


@pytest.mark.parametrize(
    ("name", "model", "mean", "date", "scoring"),
    [
        ("shortform_2026_03", GRANITE, 5.52, "2026-03-26", "2026-03"),
        ("shortform_2026_08", GRANITE, 5.13, "2026-10-21", "2026-10"),
        ("shortform_2026_11", GRANITE, 7.02, "2026-11-06", "2026-11"),  # 7.69 with the private sets
        ("shortform_2026_11", "ibm-granite/granite-speech-3.3-2b", None, "2026-10-21", "2026-10"),
        ("shortform_2026_11", "hf-audio/omniasr-llm-7b-v2", 8.78, "2026-10-21", "2026-10"),
        ("shortform_2026_11", "FunAudioLLM-Fun-ASR-Nano-2512-hf", 7.76, "2026-10-21", "2026-10"),
        ("longform", "openai/whisper-large-v3", 13.10, "2026-11-06", "2026-11"),
        ("longform_2026_08", "nvidia/parakeet-tdt-0.6b-v3", 10.72, "2026-03-26", "2026-03"),
        ("multilingual", "Qwen/Qwen3-ASR-1.7B-hf", None, "2026-11-20", "2026-11"),
    ],
)
def test_a_published_row_has_its_own_date_and_rules_and_the_suites_mean(name, model, mean, date, scoring):
    row = load_suite(name).published_for(model)
    assert (row.mean, row.date, row.scoring) == (mean, date, scoring)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "file"), [("shortform_2026_11", "2026-11"), ("longform", "2026-11-longform")])
def test_novembers_rows_are_the_published_ones(shared, name, file):
    rows = {row.model: row for row in load_suite(name).published}
    with (shared / "facts" / f"published-{file}.csv").open() as table:
        for theirs in csv.DictReader(table):
            row = rows[theirs["model"]]
            assert row.wers == {key: float(theirs[key.removeprefix("longform_")]) for key in row.wers}
            assert row.rtfx == (float(theirs["rtfx"]) if theirs["rtfx"] else None)
            assert (row.mean == float(theirs["mean"])) == (name == "longform")


def test_each_preset_with_published_settings_finds_a_row():
    suites = list(map(load_suite, suite_names()))
    models = [preset("model", path.stem) for path in (CONFIGS / "published").glob("*.yaml")]
    rows = {one["id"]: [suite.published_for(one["id"], one.get("revision", "r")) for suite in suites] for one in models}
    assert [model for model, found in rows.items() if not any(found)] == []


def test_a_published_row_is_for_its_own_weights():
    plus = "ibm-granite/granite-speech-4.1-2b-plus"
    turbo = "ibm-granite/granite-speech-5.0-470m-turboctc"
    april = preset("model", "granite-4.1-2b-plus-v2604")["revision"]
    for suite in map(load_suite, ("shortform_2026_08", "shortform_2026_10", "shortform_2026_11")):
        assert [suite.published_for(plus, revision).wers["ami_cleaned"] for revision in (april, "new")] == [7.88, 9.04]
        assert suite.published_for(turbo, "18ca3c1de6cd092b5a30c39fb0f04550b38ed1a0").wers["ami_cleaned"] == 7.71
        assert suite.published_for(turbo, "new") is suite.published_for(turbo) is suite.published_for(plus) is None
    march = load_suite("shortform_2026_03")
    assert (march.published_for(plus, april).mean, march.published_for(plus, "new")) == (5.71, None)


def test_a_whole_set_is_known_by_its_rows_and_words():
    clean = find_member("open-asr-leaderboard_librispeech_test.clean")
    assert clean.is_whole(2620, 53_004) and clean.is_whole(2620, 53_027)
    assert not any(clean.is_whole(rows, words) for rows, words in [(2, 40), (2619, 53_000), (2620, 9), (2621, 53_010)])
    ami = find_member("open-asr-leaderboard_ami_test")
    assert ami.is_whole(11_653, 89_564) and ami.is_whole(11_000, 80_000, dropped_rows=1643)
    for name in CURRENT:
        suite = load_suite(name)
        with_figures = {preset for row in suite.published for preset in row.wers}
        assert not any(member.is_whole(2, 40) for member in suite.members if member.preset in with_figures)
