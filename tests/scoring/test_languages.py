import pytest

from bench.errors import UserError
from bench.scoring.wer import Scorer
from bench.store.manifests import find_manifests, read_manifest
from normalizer import VERSIONS

UNNAMED = Scorer("2026-08-folded")
ENGLISH = ["we sold the car to a friend of the family"] * 10


@pytest.mark.parametrize(
    "references",
    [
        ["मैं कल घर जा रहा हूँ"],
        ["Мой дом стоит у реки"],
        ["我们明天去北京"],
        ["ฉันชอบกินข้าว"],
        ["Schöne Grüße aus München"],
        ["A avó não está em casa", "ele foi ao mercado"],
        ["ELLE EST ALLÉE AU MARCHÉ"],
        ["ela na\u0303o vem hoje"],
        ["the meeting is कल सुबह दस बजे and you have to come"],
        [*ENGLISH, "nous sommes allés à la gare hier soir"],
    ],
)
def test_references_that_english_rules_would_mangle_need_a_language(references):
    with pytest.raises(UserError, match=r"do not look English .*dataset\.language=CODE"):
        UNNAMED.check_references(references)
    for named in (Scorer("2026-08", "en"), Scorer("2026-08", "en-US"), Scorer("2026-08", normalized=True)):
        assert named.check_references(references) is None


@pytest.mark.parametrize(
    "references",
    [
        [],
        ["", "♪"],
        ["I met José at the café"],
        ["a naïve résumé"],
        ["Don’t pay £20 — it’s ﬁne, donʼt"],
        ["π squared", "5 µm"],
        ["the character 水 is water"],
        [*ENGLISH, "Beyoncé, Björk", "São Paulo"],
    ],
)
def test_english_with_the_odd_accent_passes(references):
    assert UNNAMED.check_references(references) is None


@pytest.mark.slow
def test_real_references_are_told_apart(shared):
    refused = set()
    for path in find_manifests(shared / "real/manifests"):
        try:
            UNNAMED.check_references(row.text for row in read_manifest(path))
        except UserError:
            refused.add(path.name.split("_")[-2])
    assert refused == {"de", "fr", "pt"}


@pytest.mark.parametrize("version", VERSIONS)
def test_auto_mangles_no_script(version):
    scorer = Scorer(version, "auto")
    assert scorer.normalize("नमस्ते दुनिया। Мой Дом, Été 22!") == "नमस्ते दुनिया мой дом été 22"
    assert scorer.count("a avó", "a avô").errors == 1
    assert not scorer.keeps("[noise]")
