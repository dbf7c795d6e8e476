"""A real server on loopback: `transformers serve` with whisper-tiny."""

import os
import socket
import subprocess
import sys
import time
from importlib.util import find_spec

import psutil
import pytest

from bench.api import transcribe
from bench.config.run import ModelConfig
from bench.systems.source import find_model
from tests.clips import stored_runs, write_set

MODEL = "openai/whisper-tiny"
EXTRAS = ("fastapi", "uvicorn", "openai", "python_multipart")
START_S = 600


@pytest.fixture
def url(shared, tmp_path):
    if lacking := [name for name in EXTRAS if not find_spec(name)]:
        pytest.skip(f"transformers serve needs {', '.join(lacking)}")
    find_model(ModelConfig(MODEL)).fetch()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = tmp_path / "server.log"
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", MODEL, "--host", "127.0.0.1"]
    with log.open("w") as output:
        server = psutil.Popen(
            [*command, "--port", str(port), "--device", "cpu", "--dtype", "float32"],
            env=os.environ | {"HF_HUB_OFFLINE": "1"},
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        deadline = time.monotonic() + START_S
        while not (server.poll() is None and is_listening(server, port)):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        if server.poll() is None:
            for process in [*server.children(recursive=True), server]:
                process.kill()
        server.wait()


def is_listening(server, port):
    return any(one.status == psutil.CONN_LISTEN and one.laddr.port == port for one in server.net_connections())


@pytest.mark.slow
def test_a_served_whisper_gives_the_transcripts_of_the_local_one(draftbench, url, speech, tmp_path, monkeypatch):
    monkeypatch.setattr("bench.report.build.build_report", lambda *_: None)
    manifest = write_set(tmp_path / "data", speech[:3])
    result = draftbench(f"model.url={url}", f"model.id={MODEL}", f"dataset.path={manifest}", "batch_size=2")
    assert result.status == 0, result.err
    ((_, rows),) = stored_runs()
    files = [manifest.with_name(f"{at}.wav") for at in range(3)]
    local = transcribe(files, f"model.id={MODEL}", "dataset.language=auto", "device=cpu")  # the server detects it too
    assert [row.pred_text for row in rows] == [one.text for one in local]
    assert all(row.pred_text for row in rows)
