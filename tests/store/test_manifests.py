import gzip
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.errors import UserError
from bench.records import Row
from bench.store.manifests import manifest_name, parse_manifest_name, read_manifest, write_manifest

LINE = '{"audio_filepath": "a", "duration": 2.0, "time": null, "text": "café", "pred_text": "x"}\n'
ROW = Row("a", 2.0, None, "café", "x")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.jsonl"


def test_lines_are_the_leaderboards(path):
    write_manifest(path, [ROW, Row("b", 1.0, 0.5, "", "", "call", 0, route="ar")])
    first, second = path.read_text(encoding="utf-8").splitlines(keepends=True)
    assert first == LINE
    assert second.endswith('"pred_text": "", "parent_id": "call", "chunk_index": 0, "route": "ar"}\n')


@given(st.lists(st.builds(Row, st.text(min_size=1), st.floats(0, 99), st.none(), st.text(), st.text()), min_size=1))
@pytest.mark.slow
def test_rows_come_back(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "round-trip.jsonl"
    write_manifest(path, rows)
    assert read_manifest(path) == rows


def test_bom_crlf_blank_lines_and_gzip(path):
    saved = ("\ufeff" + LINE + "\n  \n" + LINE.strip()).replace("\n", "\r\n").encode()
    path.write_bytes(saved)
    path.with_suffix(".gz").write_bytes(gzip.compress(saved))
    assert read_manifest(path) == read_manifest(path.with_suffix(".gz")) == [ROW, ROW]


def test_other_runners_habits(path):
    path.write_text('{"text": "a", "pred_text": null, "extra": 1}\n{"text": 7, "pred_text": 7, "time": "1.5"}')
    first = Row("sample_0", None, None, "a", "", columns={"extra": "1"})
    assert read_manifest(path) == [first, Row("sample_1", None, 1.5, "7", "7")]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (LINE[:40], "not one whole JSON object"),
        ("[1]", "must be a JSON object"),
        ("[" * 100_000, "recursion|whole JSON"),
        ('{"text": "a"}', "'pred_text' is missing"),
        ('{"text": null, "pred_text": ""}', "text must be a string, not null"),
        ('{"text": "a", "pred_text": ["a"]}', "pred_text must be a string"),
        ('{"text": "a", "pred_text": "", "time": NaN}', "time must be a number from 0 up, not NaN"),
        ('{"text": "a", "pred_text": "", "time": -1}', "time must be"),
        ('{"text": "a", "pred_text": "", "duration": "1,5"}', "duration must be"),
        ('{"text": "a", "pred_text": "", "parent_id": "p"}', "chunk_index must be a whole number"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_row_is_named_by_file_and_line(path, line, problem):
    path.write_text(LINE + "\n" + line, encoding="utf-8")
    with pytest.raises(UserError, match=rf"m\.jsonl, line 3: .*({problem})"):
        read_manifest(path)


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("m.jsonl", b"\n", "no rows"),
        ("m.jsonl", LINE.encode("utf-16"), "not UTF-8"),
        ("m.jsonl.gz", gzip.compress(LINE.encode(), mtime=0)[:-12], "cannot read"),
    ],
    ids=["empty", "utf-16", "cut-off"],
)
def test_a_bad_file_is_named(tmp_path, name, content, problem):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=problem):
        read_manifest(tmp_path / name)


@pytest.mark.parametrize("model", ["ibm-granite/granite-4.0-1b-speech", "openai/whisper-tiny", "my-model", "m"])
def test_names_keep_the_model_and_split(model):
    path = Path("MODEL_runs") / (manifest_name(model, "x_librispeech_test.clean") + ".gz")
    assert parse_manifest_name(path) == (model, "x_librispeech_test.clean")
    assert parse_manifest_name(path.with_name("preds.jsonl")) is None


def test_a_reference_with_alternatives_is_read_as_its_json(path):
    lattice = '[["100", "एक सौ"], ["रुपये"]]'
    lines = [
        f'{{"text": {lattice}, "pred_text": ""}}',
        f'{{"text": "x", "reference_lists": {lattice}, "pred_text": ""}}',
    ]
    path.write_text("\n".join(lines), encoding="utf-8")
    assert [row.text for row in read_manifest(path)] == [lattice, lattice]
