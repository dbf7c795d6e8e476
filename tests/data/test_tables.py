import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bench.data import tables
from bench.data.tables import read_records
from bench.errors import UserError


@pytest.fixture(autouse=True)
def recording(files):
    files.audio("a.wav", 1)


@pytest.mark.parametrize(
    "content",
    [
        'file_name,text\na.wav,"café, noir"\na.wav,007',
        '\ufefffile_name,text\r\na.wav,"café, noir"\r\na.wav,007\r\n',
        'file_name,text\ra.wav,"café, noir"\ra.wav,007\r',
        "sep=;\nFile Name;TEXT\na.wav;café, noir\na.wav;007\n",
        'My calls, March,\n,,\n\n"fileName", "Text",\n\na.wav, "café, noir",\n,,\na.wav ,007,\n',
        ',file_name,text\n0,a.wav,"café, noir"\n,file_name,text\n1,a.wav,007\n',
        "text\tfile_name\ncafé, noir\ta.wav\n007\ta.wav\n",
    ],
)
def test_a_table_as_people_save_it(files, content):
    assert files.read(files.write("m.csv", content)) == [("café, noir", (0, 1)), ("007", (0, 1))]


def test_a_decimal_comma(files):
    assert files.read(files.write("m.csv", "path;text;offset;duration\na.wav;x;0,5;0,250\n")) == [("x", (0.5, 0.25))]


def test_json_lines_as_people_save_them(files):
    content = '\ufeff{"Audio_Filepath": "a.wav", "Text": "a\u2028b"}\r\n\r\n{"audio_filepath": "a.wav", "text": 7}'
    assert files.read(files.write("m.jsonl", content)) == [("a\u2028b", (0, 1)), ("7", (0, 1))]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text(" ab,;\"\n'é", max_size=8), min_size=1, max_size=4), st.sampled_from(",;\t"), st.booleans())
def test_what_a_csv_writer_wrote_is_read_back(files, texts, delimiter, text_first):
    file = io.StringIO()
    rows = [("path", "text"), *(("a.wav", text) for text in texts)]
    csv.writer(file, delimiter=delimiter).writerows(row[:: -1 if text_first else 1] for row in rows)
    records = read_records(files.write("m.csv", file.getvalue()))
    assert [record.cells["text"] for record in records] == [text.strip() for text in texts]


GOOD = '{"audio": "a.wav", "text": "x"}\n'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.csv", "path,text\na.wav,x\na.wav,one, two\n", "line 3: more cells"),
        ("m.csv", 'path,text\na.wav,"x\na.wav,y\n', "line 2: a quote"),
        ("m.csv", "path,text\na.wav,x\na.wav\n", "line 3: 'text' is missing"),
        ("m.csv", "path,text\n,x\n", "line 2: 'path' names no audio"),
        ("m.csv", "path,text,Text\na.wav,x,y\n", "two columns are named 'text'"),
        ("m.csv", "path,said\na.wav,x\n", "no text column; set dataset.text_column to one of: 'path', 'said'"),
        ("m.csv", "path;text;offset\na.wav;x;1,500\n", "line 2: 'offset' is '1,500', not a number"),
        ("m.csv", "path,text\na.wav,café\n".encode("cp1252"), "line 2: not UTF-8"),
        ("m.csv", "path,text\na.wav,x\n".encode("utf-16"), "line 1: not UTF-8"),
        ("m.csv", "path,text,offset,duration\na.wav,x,,1\n", "line 2: 'offset' is empty"),
        ("m.csv", "path,text,offset,duration\na.wav,x,1,\n", "line 2: 'duration' is empty"),
        ("m.csv", "path,text\n", "has no rows"),
        ("m.jsonl", "", "has no rows"),
        ("m.jsonl", GOOD + GOOD[:20], "line 2: not JSON"),
        ("m.jsonl", GOOD + "[1]", "line 2: not a JSON object"),
        ("m.jsonl", GOOD + "[" * 5000, "line 2: not JSON"),
        ("m.jsonl", GOOD + "9" * 5000, "line 2: not JSON"),
        ("m.jsonl", GOOD + '{"audio": "a.wav", "text": null}', "line 2: 'text' is missing"),
        ("m.jsonl", GOOD + '{"audio": "a.wav", "text": "\\ud800"}', "line 2: 'text' is not text"),
        ("m.jsonl", GOOD + '{"audio": "a.wav", "text": "x", "offset": NaN}', "line 2: 'offset' is 'nan'"),
        ("m.jsonl", GOOD + " " * 10_001, "line 2: over the limit"),
    ],
    ids=range(21),
)
def test_a_bad_row_is_named(files, monkeypatch, name, content, message):
    monkeypatch.setattr(tables, "MAX_LINE_CHARS", 10_000)
    with pytest.raises(UserError, match=message) as caught:
        files.open(files.write(name, content))
    assert name in str(caught.value) and "\n" not in str(caught.value)


def test_a_reference_with_alternatives_is_read_as_its_json(files):
    slots = [["100", "एक सौ"], ["रुपये"]]
    as_json = '[["100", "एक सौ"], ["रुपये"]]'
    rows = files.rows(2)
    beside = files.parquet("a.parquet", [rows[0] | {"reference_lists": slots}, rows[1] | {"reference_lists": None}])
    assert files.texts(beside) == [as_json, "t 1"]
    assert files.texts(beside, text_column="text") == ["t 0", "t 1"]
    assert files.texts(files.parquet("b.parquet", [rows[0] | {"lattice": slots}]), text_column="lattice") == [as_json]
    assert files.texts(files.jsonl("m.jsonl", [{"audio": "a.wav", "text": slots}])) == [as_json]
    with pytest.raises(UserError, match="'text' is not text"):
        files.texts(files.jsonl("m.jsonl", [{"audio": "a.wav", "text": ["a", "b"]}]))
