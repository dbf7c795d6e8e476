import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile

from bench.config.dataset import DatasetConfig
from bench.data.corpus import Corpus
from bench.records import Row, kept_cells
from bench.store.manifests import read_manifest, write_manifest


def wav():
    file = io.BytesIO()
    soundfile.write(file, np.full(1600, 0.1), 16_000, format="WAV")
    return file.getvalue()


def columns(path, **keys):
    selection = Corpus(DatasetConfig(path=str(path), **keys)).select(bool, limit=None, seed=0)
    return [utterance.columns for utterance in selection.utterances]


def test_csv_json_and_parquet_keep_the_same_columns(tmp_path):
    (tmp_path / "a.wav").write_bytes(wav())
    row = {"said": "hello", "speaker": "s1", "Accent": "Scottish", "snr": 5.0, "noisy": True, "route": "A1"}
    (tmp_path / "rows.jsonl").write_text(json.dumps(row | {"audio": "a.wav", "tags": ["x"], "note": None}))
    lines = "audio,said,speaker,Accent,snr,noisy,route,note\r\na.wav,hello,s1, Scottish ,5,true,A1,\r\n"
    (tmp_path / "rows.csv").write_text(lines, encoding="utf-8-sig")
    stored = row | {"audio": {"bytes": wav(), "path": "a.wav"}, "tags": ["x"], "image": b"\0", "note": float("nan")}
    pq.write_table(pa.Table.from_pylist([stored]), tmp_path / "rows.parquet")
    expected = {"accent": "Scottish", "snr": "5", "noisy": "true", "data_route": "A1"}
    for name in ("rows.jsonl", "rows.csv", "rows.parquet"):
        assert columns(tmp_path / name, text_column="said") == [expected]


def test_a_table_of_references_brings_its_columns(tmp_path):
    (tmp_path / "a.wav").write_bytes(wav())
    (tmp_path / "rows.csv").write_text("id,audio,room\na,a.wav,hall\n")
    (tmp_path / "texts.csv").write_text("id,said,topic\na,hello,news\n")
    found = columns(tmp_path / "rows.csv", references=str(tmp_path / "texts.csv"), text_column="said")
    assert found == [{"room": "hall", "topic": "news"}]


def test_credentials_prose_and_broken_text_are_not_kept():
    cells = {"url": "https://me:secret@host/a?token=secret", "essay": "word " * 100, "name": "a\ud800"}
    assert kept_cells(cells.items()) == {"url": "https://***@host/a?***", "name": "a?"}


def test_columns_are_keys_of_a_manifests_line(tmp_path):
    row = Row("a", 1.0, 0.1, "hello", "hello", route="ar", columns={"accent": "us", "data_route": "A1"})
    write_manifest(tmp_path / "rows.jsonl", [row])
    assert json.loads((tmp_path / "rows.jsonl").read_text())["accent"] == "us"
    assert read_manifest(tmp_path / "rows.jsonl") == [row]
