import numpy as np
import pytest

from tests.clips import write_set
from tests.runner.counted_set import SIZES, TEXTS
from tests.served.mock_server import MockServer


@pytest.fixture
def start_server():
    servers = []
    yield lambda: servers.append(MockServer()) or servers[-1]
    for server in servers:
        server.stop()


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def job(server, tmp_path, monkeypatch):
    """The arguments of a run on the mock, with no report and no backoff."""
    monkeypatch.setattr("bench.report.build.build_report", lambda *_: None)
    monkeypatch.setattr("bench.systems.served.client._BACKOFF", lambda _: 0.0)
    manifest = write_set(tmp_path / "data", [np.full(size, 0.1) for size in SIZES], TEXTS)
    return [f"model.url={server.url}", "model.id=acme/asr", f"dataset.path={manifest}"]
