import pytest
import yaml

from bench.errors import UserError
from bench.paths import CONFIGS
from bench.scoring.suites import find_member, load_suite, suite_names
from bench.scoring.wer import default_version

SIZES = {"longform": 11, "multilingual": 13, "shortform_2026_03": 8, "shortform_2026_08": 7, "shortform_2026_10": 9}


def test_the_suites():
    assert {name: len(load_suite(name).presets) for name in suite_names()} == SIZES
    with pytest.raises(UserError, match="choose from longform"):
        load_suite("../config")


@pytest.mark.parametrize("name", SIZES)
def test_each_presets_label_leads_back_to_it(name):
    suite = load_suite(name)
    for member in suite.members:
        preset = yaml.safe_load((CONFIGS / "dataset" / f"{member.preset}.yaml").read_text())
        label = f"{preset['path'].replace('/', '-')}_{preset.get('name') or ''}_{preset['split']}"
        assert suite.member(label) == member
        assert member.language == preset.get("language", "en")
        assert default_version(label) == default_version(preset["path"]) == "2026-08"
    columns = {column for table in suite.csv.values() for column in table.values()}
    assert columns - {None, "rtfx", "mean"} == set(suite.presets)


def test_similar_labels_are_told_apart():
    march = load_suite("shortform_2026_03")
    assert march.member("hf-audio-esb-datasets-test-only-sorted_ami_test").preset == "ami"
    assert march.member("hf-audio-open-asr-leaderboard_ami_cleaned_test") is None
    assert march.member("hf-audio-asr-leaderboard-longform_earnings22_test") is None


def test_a_mean_needs_every_set_and_counts_coraal_once():
    suite = load_suite("longform")
    wers = {preset: 20.0 if "coraal" in preset else 4.0 for preset in suite.presets}
    assert suite.mean(wers | {"other": 99.0}) == 8.0
    del wers["coraal_atl"]
    assert suite.mean(wers) is None


def test_published_means_follow_from_their_cells():
    march = load_suite("shortform_2026_03")
    for row in march.published:
        assert march.mean(row.wers) == pytest.approx(row.mean, abs=0.011), row.model
    granite = load_suite("shortform_2026_08").published_for("ibm-granite/granite-4.0-1b-speech")
    assert (granite.wers["librispeech_clean"], granite.scoring, granite.rtfx) == (1.11, "2026-08", 666.99)
    assert load_suite("shortform_2026_10").published_for("ibm-granite/granite-speech-3.3-2b").mean is None


def test_a_published_row_is_for_its_own_weights():
    plus = "ibm-granite/granite-speech-4.1-2b-plus"
    turbo = "ibm-granite/granite-speech-5.0-470m-turboctc"
    april = yaml.safe_load((CONFIGS / "model" / "granite-4.1-2b-plus-v2604.yaml").read_text())["revision"]
    for suite in map(load_suite, ("shortform_2026_08", "shortform_2026_10")):
        assert [suite.published_for(plus, revision).wers["ami_cleaned"] for revision in (april, "new")] == [7.88, 9.04]
        assert suite.published_for(turbo, "18ca3c1de6cd092b5a30c39fb0f04550b38ed1a0").rtfx == 21134.31
        assert suite.published_for(turbo, "new") is suite.published_for(turbo) is suite.published_for(plus) is None
    march = load_suite("shortform_2026_03")
    assert (march.published_for(plus, april).mean, march.published_for(plus, "new")) == (5.71, None)


def test_a_whole_set_is_known_by_its_rows_and_words():
    clean = find_member("open-asr-leaderboard_librispeech_test.clean")
    assert clean.is_whole(2620, 53_004) and clean.is_whole(2620, 53_027)
    assert not any(clean.is_whole(rows, words) for rows, words in [(2, 40), (2619, 53_000), (2620, 9), (2621, 53_010)])
    ami = find_member("open-asr-leaderboard_ami_test")
    assert ami.is_whole(11_653, 89_564) and ami.is_whole(11_000, 80_000, dropped_rows=1643)
    for name in suite_names():
        suite = load_suite(name)
        with_figures = {preset for row in suite.published for preset in row.wers}
        assert not any(member.is_whole(2, 40) for member in suite.members if member.preset in with_figures)
