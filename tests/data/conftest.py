import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
import yaml

from bench.config.dataset import DatasetConfig
from bench.data.corpus import Corpus


class Files:
    """Writes small data sets under one folder, and reads them back."""

    def __init__(self, root):
        self.root = root

    @staticmethod
    def sound(seconds, rate=16_000, format="FLAC"):
        """A ramp whose value is a hundredth of the time, so that a sample tells where it came from."""
        file = io.BytesIO()
        soundfile.write(file, np.arange(round(seconds * rate)) / rate / 100, rate, format=format)
        return file.getvalue()

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def audio(self, name, seconds):
        return self.write(name, self.sound(seconds))

    def call(self, name, seconds=10, right=0.5):
        """A stereo ramp. The right channel is `right` higher, so its samples seem to come 50 s later."""
        ramp = np.arange(round(seconds * 16_000)) / 16_000 / 100
        soundfile.write(self.write(name, b""), np.stack([ramp, ramp + right], axis=1), 16_000, format="FLAC")

    def pairs(self, *names):
        """For each name, a second of audio and a text file that holds the name."""
        for name in names:
            self.audio(f"{name}.wav", 1)
            self.write(f"{name}.txt", name)

    def parquet(self, name, rows):
        pq.write_table(pa.Table.from_pylist(rows), path := self.write(name, b""))
        return path

    def texts(self, path, **keys):
        return [utterance.text for utterance in self.select(path, **keys).utterances]

    def account(self, path, **keys):
        return str(self.select(path, **keys).account)

    def jsonl(self, name, rows):
        return self.write(name, "".join(json.dumps(row) + "\n" for row in rows))

    def rows(self, count):
        """Row n lasts n + 1 hundredths of a second."""
        return [
            {"audio": {"bytes": self.sound((n + 1) / 100), "path": f"{n}.flac"}, "id": f"u{n}", "text": f"t {n}"}
            for n in range(count)
        ]

    def hub(self, folder, sets, shard_rows=7):
        """`sets` has the rows of each name and split."""
        configs = {}
        for (name, split), rows in sets.items():
            table = pa.Table.from_pylist(rows)
            for first in range(0, len(rows), shard_rows):
                path = self.write(f"{folder}/{name}/{split}-{first:05}.parquet", b"")
                pq.write_table(table.slice(first, shard_rows), path, row_group_size=3)
            configs.setdefault(name, []).append({"split": split, "path": f"{name}/{split}-*"})
        card = {"configs": [{"config_name": name, "data_files": files} for name, files in configs.items()]}
        return self.write(f"{folder}/README.md", f"---\n{yaml.safe_dump(card)}---\n").parent

    def chunked(self, folder):
        """Two repositories, as the leaderboard's chunked Earnings22 has."""
        chunks = [("b", 1), ("a", 0), ("b", 0), ("a", 1), ("a", 2)]
        rows = [{"parent_id": p, "chunk_index": i, "file_name": f"{p}_{i}.wav"} for p, i in chunks]
        name = f"{folder}/Earnings22-Cleaned-AA"
        for number, row in enumerate(rows, start=1):
            self.audio(f"{name}-chunked/audio/{row['file_name']}", number)
        self.jsonl(f"{name}/calls.jsonl", [{"id": call, "transcript": f"call {call}"} for call in "ab"])
        self.jsonl(f"{name}-chunked/calls.jsonl", rows)
        files = [{"split": "test", "path": "calls.jsonl"}]
        card = yaml.safe_dump({"configs": [{"config_name": "default", "data_files": files}]})
        self.write(f"{name}/README.md", f"---\n{card}---\n")
        return self.write(f"{name}-chunked/README.md", f"---\n{card}---\n").parent

    def open(self, path, streaming=False, **keys):
        return Corpus(DatasetConfig(str(self.root / path), **keys), streaming)

    def select(self, path, **keys):
        return self.open(path, **keys).select(bool, None, 0)

    def read(self, path, **keys):
        """Each row's text, and the start and length of its audio in seconds."""
        selection = self.select(path, **keys)
        return [
            (utterance.text, clip.failure or (round(float(clip.audio[0]) * 100, 1), len(clip.audio) / 16_000))
            for utterance, clip in zip(selection.utterances, selection.clips(), strict=True)
        ]


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)
