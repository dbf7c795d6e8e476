import unicodedata
from functools import cache

import pytest
from babel.numbers import format_decimal
from hypothesis import given
from hypothesis import strategies as st
from num2words import CONVERTER_CLASSES

from bench.scoring.wer import Scorer


@cache
def folded(language):
    return Scorer("2026-11-folded", language)


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("tr", "IŞIK İstanbul", "ışık istanbul"),
        ("tur", "İSTANBUL'DA", "i\u0307stanbul’da"),
        ("az", "QIZIL İLAN", "qızıl ilan"),
        ("tr", "2.021.500", "iki milyon yirmi bir bin beş yüz"),
        ("de", "STRASSE", "Straße"),
        ("el", "ΟΔΟΣ οδόσ", "οδος οδός"),
        ("en", "donʻt won`t isn´t", "don't won't isn't"),
        ("en", "soft\xadly ＴＷＯ 10\u202f000 ٣ cats", "softly two 10,000 3 cats"),
        ("fr", "lʼhomme a du cœur", "l'homme a du coeur"),
        ("uk", "пʼять м’ясо", "п'ять м'ясо"),
        ("uz", "Oʻzbekiston togʻ", "O‘zbekiston tog'"),
        ("haw", "Hawaiʻi ʻāina", "Hawai'i ‘āina"),
        ("de", "1.000.000", "eine Million"),
        ("de", "1.234,5", "1234,5"),
        ("de", "3,5", "drei Komma fünf"),
        ("de", "3.5 um 14.30", "3,5 um 14:30"),
        ("de", "am 01.05.2020", "am 1.5.2020"),
        ("de-CH", "1’000’000’000", "1000000000"),
        ("ar", "١،٠٠٠", "1000"),
        ("fr", "1\u202f000\xa0000 et 22", "1000000 et vingt-deux"),
        ("es-MX", "10,000", "diez mil"),
        ("hi", "१२,३४,५६७", "1234567"),
        ("hi", "1,234,567", "12,34,567"),
        ("hi", "\u095bरा", "ज\u093cरा"),
        ("ar", "مَرْحَبًا بِكُمْ هٰذَا", "مرحبا بكم هذا"),
        ("ar", "مرحـــبا ﻻ ١٬٠٠٠", "مرحبا لا 1000"),
        ("ar", "أَحْمَد ٱلله", "أحمد الله"),
        ("fa", "مي\u200cروم كتاب ۱۲", "می روم کتاب 12"),
        ("he", "שָׁלוֹם צה״ל", 'שלום צה"ל'),
        ("ru", "Ещё за\u0301мок", "еще замок"),
        ("ro", "ştiinţă", "știință"),
        ("vi", "hòa thủy", "hoà thuỷ"),
        ("hy", "Ի՞նչ և", "ինչ եւ"),
        ("ml", "അവന\u0d4d\u200d", "അവൻ"),
        ("ko", unicodedata.normalize("NFD", "안녕하세요"), "안녕하세요"),
        ("zh", "我 爱 北京，ＡＩ。", "我爱北京 ai"),
        ("zh", "他說這是繁體", "他说这是繁体"),
        ("ja", "ｶﾞｲﾄﾞ ２２", "ガイド二十二"),
        ("th", "น\u0e4d\u0e49า\u200bเเข็ง", "น้ำ แข็ง"),
        ("auto", "我 爱 北京 İzmir مَرْحَبًا 1,000", "我爱北京 izmir مرحبا 1000"),
    ],
)
def test_spellings_that_readers_take_for_the_same_are_no_error(language, one, other):
    assert folded(language).count(one, other).errors == folded(language).count(other, one).errors == 0


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("tr", "sık", "sik"),
        ("tr", "SIK", "sik"),
        ("tr", "10,5", "15"),
        ("tr", "101.001", "100.001"),
        ("az", "21.000", "20.000"),
        ("am", "1,234,567", "1,234,568"),
        ("de", "Maße", "Masse"),
        ("de", "schön", "schon"),
        ("de", "1,000", "1.000"),
        ("de", "3,05", "3,5"),
        ("de", "2½", "21/2"),
        ("fr", "20,2", "22"),
        ("el", "πότε", "ποτέ"),
        ("ru", "мой", "мои"),
        ("uz", "oʻt", "ot"),
        ("haw", "ʻai", "ai"),
        ("ar", "سأل", "سال"),
        ("ar", "على", "علي"),
        ("yi", "פּ", "פֿ"),
        ("hi", "काल", "कल"),
        ("hi", "3.5", "35"),
        ("zh", "3.5", "35"),
        ("zh", "买", "卖"),
        ("ja", "かき", "かぎ"),
        ("th", "ข้าว", "ขาว"),
        ("vi", "hòa", "hóa"),
    ],
)
def test_real_differences_stay_errors(language, one, other):
    assert folded(language).count(one, other).errors > 0


def test_a_language_is_not_taken_for_one_whose_code_begins_alike():
    assert folded("fil").normalize("22") == "22"


@pytest.mark.slow
@pytest.mark.parametrize("language", sorted(code for code in CONVERTER_CLASSES if not code.startswith("en")))
def test_different_numbers_stay_different_in_every_language_that_is_spelled(language):
    numbers = ["0", "1", "15", "10.6", "16", "100", "101", "1000", "2007", "1234567", "1234568", "7" * 40, "8" * 40]
    spelled = {folded(language).normalize(number).replace(" ", "") for number in numbers}
    assert len(spelled - {""}) == len(numbers)


def test_in_a_mix_of_languages_an_unspaced_character_counts_as_a_word():
    assert folded("auto").count("我爱北京 very much", "我 爱 南京 very much").wer == 16.67


LANGUAGES = st.sampled_from(["en", "de", "tr", "ar", "hi", "th", "zh", "auto"])
TEXTS = st.text("aIıİßéǰσς'’´ .,-12٣[]()ـبَأ\u0654क़िน้ำ我體ｶﾞ\u0301\u0307\u200d", max_size=12)


@given(LANGUAGES, TEXTS, st.sampled_from(["NFC", "NFD"]))
def test_the_unicode_form_changes_nothing(language, text, form):
    assert folded(language).normalize(unicodedata.normalize(form, text)) == folded(language).normalize(text)


@given(LANGUAGES, TEXTS, TEXTS, st.sampled_from("\xad\u200b\u200c\u200e\u2060\ufeff"))
def test_invisible_characters_change_nothing(language, before, after, invisible):
    assert folded(language).normalize(before + invisible + after) == folded(language).normalize(before + after)


@given(st.sampled_from(["de", "es", "fr", "hi", "bn", "pt_BR", "ru", "tr", "zh"]), st.integers(0, 10**10))
def test_digits_may_be_grouped_as_cldr_groups_them(language, number):
    assert folded(language).normalize(format_decimal(number, locale=language)) == folded(language).normalize(
        str(number)
    )


@pytest.mark.slow
@given(LANGUAGES, st.text(max_size=20), st.text(max_size=20))
def test_any_text_can_be_scored(language, one, other):
    assert folded(language).count(one, one).errors == 0
    assert folded(language).count(one, other).words <= len(folded(language).split(one))
