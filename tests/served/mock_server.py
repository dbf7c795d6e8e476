"""A transcription endpoint on loopback that says how many samples a clip has, and fails as it is told to."""

import email
import io
import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import soundfile


@dataclass
class Request:
    path: str
    headers: dict
    fields: dict
    wave: np.ndarray
    arrived_s: float = field(default_factory=time.monotonic)


@dataclass
class Answer:
    status: int = 200
    body: object = ""  # text as it is, anything else as JSON
    headers: dict = field(default_factory=dict)
    delay_s: float = 0.0
    byte_delay_s: float = 0.0
    cut: bool = False  # the connection ends half way through the body


class MockServer(ThreadingHTTPServer):
    """`fault(request, attempt)` gives the `Answer` to a clip's attempt, counted from 1, or None for the right one."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.fault = lambda request, attempt: None
        self.delay_s = 0.0
        self.in_flight = 0
        self.most_in_flight = 0
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def of_size(self, samples):
        return [request for request in self.requests if len(request.wave) == samples]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        form = email.message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode() + body)
        parts = {part.get_param("name", header="Content-Disposition"): part for part in form.get_payload()}
        wave, _ = soundfile.read(io.BytesIO(parts.pop("file").get_payload(decode=True)), dtype="float32")
        fields = {name: part.get_payload(decode=True).decode() for name, part in parts.items()}
        request = Request(self.path, dict(self.headers), fields, wave)
        with server.lock:
            server.requests.append(request)
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
            attempt = len(server.of_size(len(wave)))
        answer = server.fault(request, attempt) or Answer(body={"text": f" n{len(wave)}"}, delay_s=server.delay_s)
        time.sleep(answer.delay_s)
        with server.lock:
            server.in_flight -= 1
        with suppress(ConnectionError):  # the client gave up
            self._send(answer)

    def _send(self, answer):
        body = (answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode()
        self.send_response(answer.status)
        for name, value in ({"Content-Length": len(body)} | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if answer.cut:
            body = body[: len(body) // 2]
            self.close_connection = True
        for part in [bytes([byte]) for byte in body] if answer.byte_delay_s else [body]:
            self.wfile.write(part)
            time.sleep(answer.byte_delay_s)

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass
