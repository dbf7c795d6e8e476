import json
import sys

import pytest

from bench.errors import UserError
from bench.scoring.user_rules import UserRules
from bench.scoring.wer import Counts, Scorer

PAIRS = (("007", "Bond"), ("Zoë", "Zoey"), ("no", ""))


def replacing(table, language=None, version="2026-11-folded", normalizer=None):
    return Scorer(version, language, rules=UserRules(normalizer, tuple(table.items())))


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Writes `own_rules.py` in the current folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(source):
        sys.modules.pop("own_rules", None)
        (tmp_path / "own_rules.py").write_text(source)

    yield write
    sys.modules.pop("own_rules", None)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yaml", "no:\nZoë: Zoey\n007: Bond\n".encode()),
        ("a.json", json.dumps(dict(PAIRS)).encode("utf-8-sig")),
        ("a.csv", 'From,To\r\n"Zoë", Zoey\r\n\r\n007,Bond\r\nno,\r\n'.encode("utf-8-sig")),
        ("a.CSV", "Zoë;Zoey\n007;Bond\nno;".encode()),
        ("a.txt", "Zoë\tZoey\r\n007\tBond\r\nno\t\r\n".encode("utf-16")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_replacements_are_named_by_content_however_they_were_saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    rules = UserRules.load(replacements=tmp_path / name)
    assert rules == UserRules(replacements=json.loads(json.dumps(PAIRS)))
    assert rules.signature == UserRules(replacements=PAIRS).signature != UserRules(replacements=PAIRS[1:]).signature


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", None, "cannot read"),
        ("a.csv", b"a,b\nc\n", "line 2 must have two columns"),
        ("a.csv", b"\xe9,e", "not UTF-8"),
        ("a.csv", b",e", "must be a word"),
        ("a.yaml", b"", "no replacements"),
        ("a.yaml", b"- a", "expected a mapping"),
        ("a.yaml", b"a: [b, c]", "one text"),
        ("a.yaml", b"a: [", "cannot read"),
        ("a.json", b'{"a": 1}', "one text"),
    ],
)
def test_a_bad_file_is_refused_in_one_line(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=f"^.*{message}.*$"):
        UserRules.load(replacements=tmp_path / name)


def test_whole_phrases_are_replaced_once_and_the_longest_first():
    scorer = replacing({"Acme": "Akme", "ACME Corp": "Acme", "like": "", "C++": "cpp", "&": "and"})
    assert scorer.split("Acme-Corp, like, likes acme") == ["acme", "likes", "akme"]
    assert scorer.normalize("c++ R&D in C") == "cpp r and d in c"
    assert scorer.count("cpp at acme", "C++ at Akme").errors == 0


def test_replacements_need_no_spaces_where_the_script_has_none():
    assert replacing({"的士": "出租车"}, "zh").count("我坐出租车", "我坐的 士") == Counts(words=5)


def test_replacements_apply_to_a_lattice():
    scorer = replacing({"ok": "ठीक"}, "hi", "2026-11")
    assert scorer.count('[["ठीक"], ["है", "hai"]]', "OK, hai") == Counts(words=2)


def test_entries_that_disagree_are_refused():
    with pytest.raises(UserError, match="two replacements"):
        replacing({"Acme": "akme", "ACME": "acne"}).check()


def test_with_no_normalizer_case_and_punctuation_count():
    scorer = Scorer("2026-11", rules=UserRules.load("none"))
    assert scorer.count("Hello, world", "hello world").errors == 1
    assert (scorer.rules.signature, UserRules.load()) == ("none", None)
    assert replacing({"Hi,": "Hello,"}, normalizer="none").normalize("Hi, hi,") == "Hello, hi,"


def test_an_own_normalizer_is_named_by_its_source(module):
    path = list(sys.path)
    module("def clean(text):\n    return text.upper()\n")
    rules = UserRules.load("own_rules:clean")
    assert Scorer("2026-11", "hy", rules=rules).normalize("um, two") == "UM, TWO"
    module("def clean(text):\n    return text.lower()\n")
    assert UserRules.load("own_rules:clean").signature != rules.signature
    assert sys.path == path


def test_rules_from_a_stored_run_import_nothing(module):
    module("def clean(text):\n    return text\n")
    with pytest.raises(UserError, match="only on request"):
        Scorer("2026-11", rules=UserRules("own_rules:clean")).count("a", "b")
    assert "own_rules" not in sys.modules


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("own_rules.py", "", "module:function"),
        ("own_rules:clean", "", "cannot load"),
        ("own_rules:clean", "def", "SyntaxError"),
        ("own_rules:clean", "clean = 1", "not a function"),
        ("own_rules:clean", "clean = str.split", "must return a str"),
        ("own_rules:clean", "clean = lambda text: 1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_faulty_normalizer_is_a_user_error(module, name, source, message):
    module(source)
    with pytest.raises(UserError, match=message):
        Scorer("2026-11", rules=UserRules.load(name)).check()
