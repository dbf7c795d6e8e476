"""Hub ids, against a small server on loopback that answers as the Hub's HTTP API does."""

import hashlib
import json
import re
import shlex
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import datasets
import huggingface_hub
import pytest

from bench.config.dataset import DatasetConfig
from bench.data.corpus import Corpus
from bench.data.repository import explained
from bench.errors import UserError
from tests.clips import stored_runs
from tests.families import COUNTER

COMMIT = "c0ffee" + "0" * 34
ROUTE = re.compile(r"(/api)?/datasets/([^/]+/[^/]+)(?:/([\w-]+)/([^/]+)/?(.*))?")


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body=b"", **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"Content_Length": len(body), "X_Repo_Commit": COMMIT} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_GET(self):
        address = urlsplit(self.path)
        route = ROUTE.fullmatch(unquote(address.path))
        if self.server.failures:
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            return self.reply(self.server.failures.pop())
        if route and route[2] == "org/gated":
            return self.reply(403, X_Error_Code="GatedRepo")
        if not route or not (root := self.server.root / route[2]).is_dir():
            return self.reply(404, X_Error_Code="RepoNotFound")
        action, path = route[3], root / (route[5] or "")

        def entry(file):
            kind = "file" if file.is_file() else "directory"
            return {"type": kind, "path": str(file.relative_to(root)), "size": file.stat().st_size, "oid": "0"}

        if action == "paths-info":
            names = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["paths"]
            return self.reply(200, [entry(root / name) for name in names if (root / name).exists()])
        if action in (None, "revision"):
            return self.reply(200, {"id": route[2], "sha": COMMIT})
        if not path.exists():
            return self.reply(404, X_Error_Code="EntryNotFound")
        if action == "tree":
            deep = "recursive=true" in address.query.lower()
            return self.reply(200, [entry(file) for file in sorted(path.glob("**/*" if deep else "*"))])
        data = path.read_bytes()
        if span := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            return self.reply(206, data[int(span[1]) : int(span[2]) + 1])
        return self.reply(200, data, ETag=hashlib.sha1(data).hexdigest())

    do_HEAD = do_POST = do_GET


@pytest.fixture
def cache(files, monkeypatch):
    """Serves the folder hub/, and gives the client's cache."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.root = files.root / "hub"
    server.failures = []  # the statuses of the next requests
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    endpoint, constants = f"http://127.0.0.1:{server.server_port}", huggingface_hub.constants
    path = "/{repo_id}/resolve/{revision}/{filename}"
    for module, name, value in (
        (constants, "ENDPOINT", endpoint),
        (constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + path),
        (constants, "HF_HUB_CACHE", str(files.root / "cache")),
        (constants, "HF_ASSETS_CACHE", str(files.root / "assets")),
        (constants, "HF_HUB_OFFLINE", False),
        (constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True),
        (constants, "HF_HUB_DISABLE_TELEMETRY", True),
        (datasets.config, "HF_ENDPOINT", endpoint),
        (datasets.config, "HF_HUB_OFFLINE", False),
        (datasets.config, "HF_DATASETS_CACHE", files.root / "datasets"),
        (datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False),
        (datasets.config, "USE_PARQUET_EXPORT", False),
    ):
        monkeypatch.setattr(module, name, value)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    files.server = server
    yield files.root / "cache"
    server.shutdown()
    server.server_close()


def go_offline(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)


def read(config, streaming=False):
    corpus = Corpus(config, streaming)
    selection = corpus.select(bool, 4, 0)
    rows = [(u.id, u.text, len(clip.audio)) for u, clip in zip(selection.utterances, selection.clips(), strict=True)]
    return corpus.label, corpus.revision, rows


def test_streamed_downloaded_and_offline_rows_agree(files, cache, monkeypatch):
    files.hub("hub/org/set", {("a", "train"): files.rows(2), ("a", "test"): files.rows(10)})
    config = DatasetConfig("org/set")
    Corpus(config)
    streamed = read(config, streaming=True)
    assert streamed[:2] == ("org-set_a_test", COMMIT)
    assert all(length == 160 * (int(name[1:]) + 1) for name, _, length in streamed[2])
    assert not list(cache.rglob("*.parquet"))
    assert read(config) == streamed
    assert sorted(file.name for file in cache.rglob("*.parquet")) == ["test-00000.parquet", "test-00007.parquet"]
    go_offline(monkeypatch)
    assert read(config) == streamed


@pytest.mark.slow
def test_a_dry_run_downloads_no_audio_and_a_runs_command_pins_the_commit(files, cache, draftbench, monkeypatch):
    monkeypatch.setattr("bench.report.build.build_report", lambda *_: None)
    files.hub("hub/org/set", {("a", "test"): files.rows(5)})
    job = *COUNTER, "dataset.path=org/set"
    assert draftbench("--dry-run", *job).out.startswith("to do")
    assert not list(cache.rglob("*.parquet"))
    draftbench(*job)
    assert draftbench("--dry-run", *job).out.startswith("done")
    go_offline(monkeypatch)
    command = shlex.split(stored_runs()[0][0].command)[1:]
    assert f"dataset.revision={COMMIT}" in command and "stored earlier" in draftbench(*command).err


def test_a_downloaded_set_is_read_when_the_hub_is_down(files, cache, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)  # between the client's retries
    files.hub("hub/org/set", {("a", "test"): files.rows(5)})
    online = read(DatasetConfig("org/set"))
    files.server.shutdown()
    files.server.server_close()
    huggingface_hub.HfFileSystem.clear_instance_cache()
    assert read(DatasetConfig("org/set")) == online
    with pytest.raises(UserError, match="the Hub cannot be reached"):
        Corpus(DatasetConfig("org/other"))


@pytest.mark.slow
@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_hub_is_asked_again_and_then_the_cache_is_used(files, cache, monkeypatch, status):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    files.hub("hub/org/set", {("a", "test"): files.rows(5)})
    files.chunked("hub/org")
    configs = DatasetConfig("org/set"), DatasetConfig("org/Earnings22-Cleaned-AA-chunked")
    files.server.failures = [status] * 2
    online = list(map(read, configs))
    files.server.failures = [status] * 1000
    huggingface_hub.HfFileSystem.clear_instance_cache()
    assert list(map(read, configs)) == online
    with pytest.raises(UserError, match=f"the Hub answers {status}"):
        Corpus(DatasetConfig("org/other"))


def test_a_sample_of_one_fetches_all_that_an_offline_run_needs(files, cache, monkeypatch):
    (files.chunked("hub/org") / "audio/a_2.wav").unlink()
    config = DatasetConfig("org/Earnings22-Cleaned-AA-chunked")
    Corpus(config).select(bool, 1, 0)
    go_offline(monkeypatch)
    clips = Corpus(config).select(bool, None, 0).clips()
    assert [len(clip.audio) // 16_000 for clip in clips] == [1, 2, 3, 4, 0]


def test_times_and_channels_on_the_hub_are_settled_without_fetching_audio(files, cache):
    rows = [
        {"audio": {"bytes": files.sound(length), "path": None}, "text": "x", "start": s, "end": e, "channel": "B"}
        for length, s, e in [(1, 60, 61), (1.75, 0.5, 1.5), (10, 4, 6)]
    ]
    files.hub("hub/org/set", {("a", "test"): rows})
    keys = Corpus(DatasetConfig("org/set"), streaming=True).select(bool, None, 0).audio_keys()
    assert len(set(keys)) == 3 and not list(cache.rglob("*.parquet"))
    selection = Corpus(DatasetConfig("org/set")).select(bool, None, 0)
    assert selection.audio_keys() == keys
    assert [len(clip.audio) / 16_000 for clip in selection.clips()] == [1, 1.75, 2]


def test_a_wrong_name_or_split_lists_the_choices(files, cache):
    files.hub("hub/org/set", {("a", "test"): files.rows(1), ("b", "test"): files.rows(1)})
    for keys, choices in (({}, "a, b"), ({"name": "c"}, "a, b"), ({"name": "a", "split": "dev"}, "test")):
        with pytest.raises(UserError, match=f"one of: {choices}$"):
            Corpus(DatasetConfig("org/set", **keys))


def test_the_chunked_set_by_its_path_alone(files, cache, monkeypatch):
    files.chunked("hub/org")
    config = DatasetConfig("org/Earnings22-Cleaned-AA-chunked", split="test")
    streamed = read(config, streaming=True)
    assert streamed[0] == "org-Earnings22-Cleaned-AA-chunked__test"
    assert streamed[2][:2] == [("b_1.wav", "call b", 16_000), ("a_0.wav", "call a", 32_000)]
    assert not list(cache.rglob("*.wav"))
    assert read(config) == streamed
    go_offline(monkeypatch)
    assert read(config) == streamed


def test_a_table_on_the_hub_cannot_name_a_local_file(files, cache):
    private = files.audio("private.wav", 1)
    files.hub("hub/org/set", {("a", "test"): [{"audio": str(private), "text": "x"}]})
    with pytest.raises(UserError, match="is not there"):
        Corpus(DatasetConfig("org/set")).select(bool, None, 0)


def test_a_set_that_cannot_be_had(cache, monkeypatch):
    with pytest.raises(UserError, match="org/gated is gated: accept its terms"):
        Corpus(DatasetConfig("org/gated"))
    with pytest.raises(UserError, match="doesn't exist on the Hub"):
        Corpus(DatasetConfig("org/absent"))
    go_offline(monkeypatch)
    with pytest.raises(UserError, match="the Hub cannot be reached"):
        Corpus(DatasetConfig("org/absent"))


def test_errors_hold_no_secret():
    text = f"403 for https://me:s3cret@host.invalid/f?Signature=s3cret\nBearer s3cret, hf_{'s3cret' * 6}"
    with pytest.raises(UserError, match="403 for https") as caught, explained("org/set"):
        raise OSError(text)
    assert "s3cret" not in str(caught.value) and "\n" not in str(caught.value)
    assert caught.value.__suppress_context__
