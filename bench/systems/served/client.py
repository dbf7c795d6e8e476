"""Requests to a transcription endpoint, and what is done when they fail."""

import io
import json
import threading
import time
from dataclasses import dataclass
from http import HTTPStatus

import numpy as np
import soundfile
import tenacity
import urllib3
from urllib3.exceptions import ConnectTimeoutError, HTTPError, InvalidHeader, ReadTimeoutError, SSLError

from bench.errors import UserError
from bench.records import SAMPLE_RATE
from bench.systems.served.endpoint import SHORTEST_SECRET, Endpoint
from bench.text import printable

CONNECT_S = 10.0
MOST_ANSWER_BYTES = 2**21  # hours of speech
MOST_QUOTED_CHARACTERS = 200
FAILURES_BEFORE_PROBE = 8  # in a row
PCM_SCALE = 2**15
KEY_REFUSED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
# These say nothing of the clip, so every other would get them too.
JOB_REFUSED = (HTTPStatus.PAYMENT_REQUIRED, HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED)
TRANSIENT = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS)  # and every 5xx
_BACKOFF = tenacity.wait_exponential(multiplier=0.5, max=8) + tenacity.wait_random(0, 0.25)


@dataclass
class Options:
    """`model.options` of a served model."""

    timeout_s: float = 120.0  # for one attempt
    retries: int = 4  # attempts after the first
    max_wait_s: float = 120.0  # between attempts; a clip fails if Retry-After asks for more
    allow_http: bool = False  # send the key unencrypted to another machine


class ClipFailed(Exception):
    """The server gave no transcript of this clip. The message is safe to store."""


class _Transient(ClipFailed):
    """A failure that another attempt may not have."""

    def __init__(self, message: str, retry_after_s: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


class _Unreachable(_Transient):
    """No connection was made."""


class Client:
    """Sends one job's clips, from any number of threads.

    urllib3 reads no .netrc and no proxy variables, and no redirect is followed, so nothing goes anywhere else.
    """

    def __init__(self, endpoint: Endpoint, fields: dict[str, str], options: Options, connections: int) -> None:
        """`fields` go into the form beside each file."""
        self.endpoint = endpoint
        self.retried = False
        self._fields = fields
        self._options = options
        self._pool = urllib3.PoolManager(maxsize=connections)
        self._reached = False
        self._failures_in_a_row = 0
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._why_stopped = "the job was stopped"

    def transcribe(self, wave: np.ndarray) -> str:
        """The server's text. Raises `ClipFailed`, or `UserError` if no clip can succeed."""
        try:
            return self._text_or_diagnosis(wave)
        except UserError as error:
            self._why_stopped = str(error)
            self._stopped.set()
            raise

    def close(self) -> None:
        """End all waits, and send nothing more."""
        self._stopped.set()
        self._pool.clear()

    def _text_or_diagnosis(self, wave: np.ndarray) -> str:
        try:
            text = self._text(wave)
        except ClipFailed:
            with self._lock:
                self._failures_in_a_row += 1
                suspect = self._failures_in_a_row % FAILURES_BEFORE_PROBE == 0
            if suspect:
                self._probe()
            raise
        with self._lock:
            self._failures_in_a_row = 0
        return text

    def _probe(self) -> None:
        """Tell a run of bad clips from a server that takes none."""
        try:
            self._text(np.zeros(SAMPLE_RATE, np.float32))
        except ClipFailed as failure:
            raise UserError(
                f"{self.endpoint.address} failed {FAILURES_BEFORE_PROBE} clips in a row, "
                f"and then a second of silence: {failure}"
            ) from None

    def _text(self, wave: np.ndarray) -> str:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Transient),
            stop=tenacity.stop_after_attempt(1 + self._options.retries),
            wait=self._wait_s,
            sleep=self._sleep,
            reraise=True,
        )
        try:
            return retrying(self._attempt, wav_bytes(wave))
        except _Unreachable as failure:
            raise UserError(str(failure)) from None

    def _wait_s(self, state: tenacity.RetryCallState) -> float:
        failure = state.outcome.exception() if state.outcome else None
        assert isinstance(failure, _Transient)
        return max(failure.retry_after_s, min(_BACKOFF(state), self._options.max_wait_s))

    def _sleep(self, time_s: float) -> None:
        self.retried = True
        self._stopped.wait(time_s)

    def _attempt(self, audio: bytes) -> str:
        if self._stopped.is_set():
            raise UserError(self._why_stopped)
        # A library's error can quote the server, and so the key: none is chained.
        try:
            response, body = self._post(audio)
        except (ConnectTimeoutError, SSLError) as error:  # the first includes refusals and unknown hosts
            problem = f"cannot reach {self.endpoint.address}: {self._quoted(str(error.__cause__ or error))}"
            raise (_Unreachable(problem) if self._reached else UserError(problem)) from None
        except (ReadTimeoutError, TimeoutError):
            raise _Transient(f"no answer in {self._options.timeout_s:g} s (model.options.timeout_s)") from None
        except HTTPError as error:
            raise _Transient(f"the connection broke: {self._quoted(str(error))}") from None
        if response.status != HTTPStatus.OK:
            raise self._refusal(response, body)
        if len(body) > MOST_ANSWER_BYTES:
            raise ClipFailed(f"the answer is over {MOST_ANSWER_BYTES // 2**20} MiB")
        text = _json_object(body).get("text")
        if not isinstance(text, str):
            raise ClipFailed(f"the answer is not JSON with a text: {self._quoted(_message(body))}")
        text = text.encode(errors="replace").decode()  # JSON can hold half of a surrogate pair, which no file can
        return self.endpoint.redacted(text, SHORTEST_SECRET).strip()

    def _post(self, audio: bytes) -> tuple[urllib3.BaseHTTPResponse, bytes]:
        """The response and its body, of which little more than `MOST_ANSWER_BYTES` is read."""
        timeout_s = self._options.timeout_s
        deadline = time.monotonic() + timeout_s
        response = self._pool.request(
            "POST",
            self.endpoint.url.url,
            fields={**self._fields, "file": ("clip.wav", audio, "audio/wav")},
            headers={"Authorization": f"Bearer {self.endpoint.key}"} if self.endpoint.key else {},
            timeout=urllib3.Timeout(total=timeout_s, connect=CONNECT_S),
            retries=False,
            redirect=False,
            preload_content=False,
        )
        self._reached = True
        body = bytearray()
        try:
            while len(body) <= MOST_ANSWER_BYTES and (part := response.read1(2**16)):
                body += part
                if time.monotonic() > deadline:  # the socket's timeout starts anew with every byte
                    raise TimeoutError
        finally:
            if not response.closed:
                response.close()
            response.release_conn()
        return response, bytes(body)

    def _refusal(self, response: urllib3.BaseHTTPResponse, body: bytes) -> Exception:
        status = response.status
        answered = f"{self.endpoint.address} answered HTTP {status}"
        if status in KEY_REFUSED:  # servers quote a part of the key here, which no search for the whole would find
            cause = "it refuses the key" if self.endpoint.key else "it needs a key; name its variable in model.key_env"
            return UserError(f"{answered}: {cause}")
        if location := response.get_redirect_location():
            return UserError(f"{answered}, and redirects are not followed: it points to {self._quoted(location)}")
        message = self._quoted(_message(body))
        if status in JOB_REFUSED:
            return UserError(f"{answered}: {message}. Check model.url and model.id")
        if status not in TRANSIENT and status < HTTPStatus.INTERNAL_SERVER_ERROR:
            return ClipFailed(f"HTTP {status}: {message}")
        wait_s = retry_after_s(response.headers.get("Retry-After", ""))
        if wait_s > self._options.max_wait_s:
            return ClipFailed(f"HTTP {status} with a Retry-After of {wait_s:.0f} s, over model.options.max_wait_s")
        return _Transient(f"HTTP {status}: {message}", wait_s)

    def _quoted(self, text: str) -> str:
        return printable(" ".join(self.endpoint.redacted(text).split())[:MOST_QUOTED_CHARACTERS]) or "no message"


def wav_bytes(wave: np.ndarray) -> bytes:
    """A WAV file with exactly these samples: in 16 bits, which every server reads, if they fit, else in floats."""
    samples = np.clip(wave * PCM_SCALE, -PCM_SCALE, PCM_SCALE - 1).astype(np.int16)
    file = io.BytesIO()
    if np.array_equal(samples / PCM_SCALE, wave):
        soundfile.write(file, samples, SAMPLE_RATE, "PCM_16", format="WAV")
    else:
        soundfile.write(file, wave, SAMPLE_RATE, "FLOAT", format="WAV")
    return file.getvalue()


def retry_after_s(header: str) -> float:
    """The wait that a Retry-After header asks for, in seconds or as a date; 0 if it is neither."""
    try:
        return max(0.0, float(header))  # urllib3 refuses the fractions that some servers send
    except ValueError:
        pass
    try:
        return urllib3.Retry().parse_retry_after(header)
    except (InvalidHeader, ValueError, OverflowError):
        return 0.0


def _json_object(body: bytes) -> dict:
    try:
        parsed = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _message(body: bytes) -> str:
    """What an answer says, where OpenAI or FastAPI put it, or else all of it."""
    answer = _json_object(body)
    error = answer.get("error") or answer.get("detail") or answer
    message = error.get("message", error) if isinstance(error, dict) else error
    return str(message) if message else body.decode(errors="replace")
