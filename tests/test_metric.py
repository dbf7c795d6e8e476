import pytest

from bench.errors import UserError
from bench.metric import LeaderboardWER


def test_batches_pool_into_the_scorers_figure(tmp_path):
    metric = LeaderboardWER(cache_dir=str(tmp_path))
    metric.add_batch(predictions=["I don’t", "the whitepaper"], references=["i do not", "The white paper."])
    metric.add(prediction="", reference="hello there")
    counts = {"insertions": 0, "deletions": 2, "substitutions": 0, "words": 8}
    assert metric.compute() == {"wer": 25.0, "errors": 2} | counts
    assert metric.compute(predictions=["yes"], references=["yes"])["words"] == 1
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_version_and_language_are_chosen(tmp_path):
    metric = LeaderboardWER("2026-03", "de", cache_dir=str(tmp_path))
    assert metric.compute(predictions=["2 Bären"], references=["zwei baren"])["wer"] == 50


def test_a_bare_string_is_not_scored_letter_by_letter(tmp_path):
    with pytest.raises(ValueError, match="lists of transcripts"):
        LeaderboardWER(cache_dir=str(tmp_path)).compute(predictions="a cat", references="a cot")


def test_another_script_needs_its_language(tmp_path):
    pair = {"predictions": ["कल मेल"], "references": ["काल मिल"]}
    with pytest.raises(UserError, match="language=CODE"):
        LeaderboardWER(cache_dir=str(tmp_path)).compute(**pair)
    assert LeaderboardWER(language="hi", cache_dir=str(tmp_path)).compute(**pair)["wer"] == 100


def test_the_unit_and_the_users_rules_are_chosen(tmp_path):
    metric = LeaderboardWER(unit="character", normalizer="none", cache_dir=str(tmp_path))
    assert metric.scorer.version == "2026-11-folded"
    assert metric.compute(predictions=["a cat"], references=["A cat"])["wer"] == 25
