"""One clip against a server that fails."""

import time
from email.utils import formatdate

import numpy as np
import pytest

from bench.config.run import ModelConfig
from bench.errors import UserError
from bench.systems.served.client import FAILURES_BEFORE_PROBE, Client, ClipFailed, Options, retry_after_s
from bench.systems.served.endpoint import Endpoint, is_loopback
from tests.served.mock_server import Answer

KEY = "sk-test/0123456789abcdef"
WAVE = np.full(800, 0.25, np.float32)


@pytest.fixture
def client_of(server, monkeypatch):
    monkeypatch.setattr("bench.systems.served.client._BACKOFF", lambda _: 0.0)
    monkeypatch.setenv("ASR_KEY", KEY)

    def make(url=server.url, **options):
        endpoint = Endpoint.of(ModelConfig("m", url=url, key_env="ASR_KEY"))
        return Client(endpoint, {"model": "m"}, Options(**{"retries": 2} | options), connections=1)

    return make


def test_samples_arrive_exactly(server, client_of):
    generator = np.random.default_rng(0)
    sixteen_bits = np.append(generator.integers(-(2**15), 2**15, 500), [-(2**15), 2**15 - 1]) / 2**15
    for wave in (sixteen_bits, generator.normal(size=502), np.ones(502)):
        client_of().transcribe(wave.astype(np.float32))
        np.testing.assert_array_equal(server.requests[-1].wave, wave.astype(np.float32))
    narrow, wide, _ = (int(request.headers["Content-Length"]) for request in server.requests)
    assert wide - narrow >= 2 * 502


@pytest.mark.parametrize(
    ("answer", "message", "attempts"),
    [
        (Answer(500, {"error": {"message": "out of memory"}}), "HTTP 500: out of memory", 3),
        (Answer(429, headers={"Retry-After": "soon"}), "HTTP 429", 3),
        (Answer(429, headers={"Retry-After": "86400"}), "Retry-After of 86400 s", 1),
        (Answer(400, {"detail": "too short"}), "HTTP 400: too short", 1),
        (Answer(413, "<html>\x1b[2Jtoo large</html>"), r"HTTP 413: <html>\\x1b", 1),
        (Answer(body="<html>a login page</html>"), "not JSON with a text: <html>a login", 1),
        (Answer(body={"text": None}), "not JSON with a text", 1),
        (Answer(body="[" * 100_000), "not JSON with a text", 1),
        (Answer(body={"text": "a" * 2**22}), "over 2 MiB", 1),
        (Answer(body={"text": "half of this"}, cut=True), "the connection broke", 3),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failure_is_named_and_retried_only_if_that_can_help(server, client_of, answer, message, attempts):
    client = client_of()
    server.fault = lambda *_: answer
    with pytest.raises(ClipFailed, match=message):
        client.transcribe(WAVE)
    assert len(server.requests) == attempts
    server.fault = lambda *_: None
    assert client.transcribe(WAVE) == "n800"


@pytest.mark.parametrize("slow", [Answer(delay_s=5), Answer(body={"text": "a" * 500}, byte_delay_s=0.02)])
def test_an_attempt_ends_at_its_timeout(server, client_of, slow):
    server.fault = lambda *_: slow
    with pytest.raises(ClipFailed, match=r"no answer in 0\.2 s"):
        client_of(timeout_s=0.2, retries=0).transcribe(WAVE)


def test_a_retry_waits_as_long_as_it_is_told(server, client_of):
    server.fault = lambda _, attempt: Answer(503, headers={"Retry-After": "0.3"}) if attempt == 1 else None
    assert client_of().transcribe(WAVE) == "n800"
    first, second = server.requests
    assert second.arrived_s - first.arrived_s >= 0.3
    assert retry_after_s(formatdate(time.time() + 60, usegmt=True)) == pytest.approx(60, abs=5)
    assert [retry_after_s(text) for text in ("7", "-1", "nan", "", formatdate(0, usegmt=True))] == [7, 0, 0, 0, 0]


def test_bad_clips_in_a_row_are_told_from_a_server_that_takes_none(server, client_of):
    client = client_of(retries=0)
    server.fault = lambda request, _: Answer(500) if request.wave.any() else None
    for _ in range(2 * FAILURES_BEFORE_PROBE - 1):
        with pytest.raises(ClipFailed):
            client.transcribe(WAVE)
    server.fault = lambda *_: Answer(502, "bad gateway")
    with pytest.raises(UserError, match="a second of silence: HTTP 502: bad gateway"):
        client.transcribe(WAVE)


def test_the_key_goes_to_no_redirect_and_no_proxy(server, start_server, client_of, monkeypatch):
    other = start_server()
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, other.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    server.fault = lambda *_: Answer(307, headers={"Location": f"{other.url}/audio/transcriptions"})
    with pytest.raises(UserError, match="redirects are not followed"):
        client_of().transcribe(WAVE)
    assert [request.headers["Authorization"] for request in server.requests] == [f"Bearer {KEY}"]
    assert not other.requests


def test_a_key_crosses_a_network_unencrypted_only_on_request(server, client_of, monkeypatch):
    assert [is_loopback(host) for host in ("localhost", "[::1]", "127.0.0.1.example")] == [True, True, False]
    monkeypatch.setattr("bench.systems.served.endpoint.is_loopback", lambda _: False)
    with pytest.raises(UserError, match="unencrypted"):
        client_of()
    assert Endpoint.of(ModelConfig("m", url=server.url, key_env="ASR_KEY"), allow_http=True).key == KEY
    assert Endpoint.of(ModelConfig("m", url=server.url)).key is None


def test_https_to_a_plain_server_fails_the_job(server, client_of):
    with pytest.raises(UserError, match="cannot reach https"):
        client_of(server.url.replace("http", "https")).transcribe(WAVE)


@pytest.mark.parametrize("path", ["", "/v1/", "/v1/audio/transcriptions"])
def test_any_form_of_the_address_reaches_the_endpoint(server, client_of, path):
    client_of(f"{server.url.removesuffix('/v1')}{path}?api-version=1").transcribe(WAVE)
    assert server.requests[0].path == "/v1/audio/transcriptions?api-version=1"


def test_half_of_a_surrogate_pair_can_be_stored(server, client_of):
    server.fault = lambda *_: Answer(body={"text": "é \ud800"})
    assert client_of().transcribe(WAVE) == "é ?"
