import pytest
import yaml

from bench.errors import UserError
from bench.paths import CONFIGS
from bench.scoring.suites import load_suite, suite_names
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
