"""The family of every model that `model.url` names."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from multiprocessing.pool import ThreadPool
from queue import Empty, SimpleQueue

import numpy as np

from bench.config.choices import Method, Scenario
from bench.config.run import DecodingConfig, RunConfig, TaskConfig
from bench.errors import UserError
from bench.records import Transcript
from bench.runtime.arrivals import Arrivals
from bench.runtime.clock import Clock
from bench.systems.base import HOUR_S, System
from bench.systems.languages import AUTO, shortest_code
from bench.systems.served.client import Client, ClipFailed, Options
from bench.systems.served.endpoint import Endpoint
from bench.systems.source import Source

CONCURRENCY = 4  # for batch_size=auto
MOST_CONCURRENCY = 512
WINDOW_S = 300.0  # for each request in flight, since all but one are idle as a window ends
RETRIED_NOTE = "Some requests were sent again, after a wait that is on the clock."


class Served(System):
    """Sends each clip in a request of its own, `batch_size` at a time."""

    methods = (Method.served,)
    Options = Options
    ignored_keys = ("engine", "dtype", "device")
    _client: Client | None = None

    @classmethod
    def resolve(cls, source: Source, config: RunConfig) -> RunConfig:
        if config.decoding.method not in (Method.auto, Method.ar, Method.served):
            raise UserError(f"a served model cannot do decoding={config.decoding.method}: its server decides")
        for key in ("num_beams", "max_new_tokens", "repetition_penalty"):
            if getattr(config.decoding, key) not in (None, getattr(DecodingConfig, key)):
                raise UserError(f"a served model takes no decoding.{key}: set that on its server")
        return super().resolve(source, config.with_decoding(method=Method.served.value))

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> RunConfig:
        options = cls.options(config)
        Endpoint.of(config.model, options.allow_http)
        if not (0 < options.timeout_s <= 24 * HOUR_S and 0 <= options.max_wait_s <= HOUR_S and options.retries >= 0):
            raise UserError(
                "model.options.timeout_s must be above 0 and at most a day, "
                "max_wait_s from 0 to an hour, and retries not negative"
            )
        if replace(config.task, keywords=[]) != TaskConfig() or config.model.system_prompt:
            raise UserError("a served model has only task=asr, with no options but task.keywords")
        if (config.batch_limit or 0) > MOST_CONCURRENCY:
            raise UserError(f"batch_size is a served model's requests in flight, and at most {MOST_CONCURRENCY}")
        # Requests that queue on this side would measure the client's limit, and not the server's.
        concurrency = MOST_CONCURRENCY if config.scenario.name == Scenario.server else CONCURRENCY
        return replace(config, batch_size=config.batch_limit or concurrency)

    @classmethod
    def fetch(cls, source: Source, config: RunConfig) -> None:
        """The weights stay on the server."""

    def window_s(self, config: RunConfig) -> float:
        return min(WINDOW_S * int(config.batch_size), 2 * HOUR_S)

    def prepare(self, waves: Sequence[np.ndarray], config: RunConfig) -> int:
        """Sends nothing: a request may cost money, and a server may cache what it has heard."""
        if self._client is None:
            options = self.options(config)
            endpoint = Endpoint.of(config.model, options.allow_http)
            self._client = Client(endpoint, form_fields(config), options, connections=int(config.batch_size))
        return min(len(waves), int(config.batch_size))

    def transcribe(
        self, waves: Sequence[np.ndarray], config: RunConfig, clock: Clock
    ) -> Iterator[tuple[int, Transcript]]:
        clock.enter("request")
        with self._sending(self.prepare(waves, config)) as (pool, client):
            yield from pool.imap_unordered(partial(_request, client, waves), range(len(waves)))

    def transcribe_arrivals(
        self, waves: Sequence[np.ndarray], config: RunConfig, clock: Clock, arrivals: Arrivals
    ) -> Iterator[tuple[int, Transcript]]:
        """Each request leaves when it arrives, whatever others are still waiting for."""
        answers: SimpleQueue[tuple[int, Transcript] | BaseException] = SimpleQueue()
        with self._sending(self.prepare(waves, config)) as (pool, client):
            while arrivals.pending:
                for clip in arrivals.take():
                    pool.apply_async(_request, (client, waves, clip), callback=answers.put, error_callback=answers.put)
                clock.enter("request")
                try:
                    answer = answers.get(timeout=arrivals.due_in_s)
                except Empty:
                    continue
                if isinstance(answer, BaseException):
                    raise answer
                yield answer

    @contextmanager
    def _sending(self, threads: int) -> Iterator[tuple[ThreadPool, Client]]:
        client = self._client
        assert client
        try:
            with ThreadPool(threads) as pool:  # unlike an executor's, its threads do not hold up Ctrl-C
                yield pool, client
        except BaseException:
            self.release()
            raise
        self.notes = [RETRIED_NOTE] if client.retried else []

    def release(self) -> None:
        if self._client:
            self._client.close()
        self._client = None
        self.notes = []


def _request(client: Client, waves: Sequence[np.ndarray], clip: int) -> tuple[int, Transcript]:
    try:
        return clip, Transcript(client.transcribe(waves[clip]), Method.served.value)
    except ClipFailed as failure:
        return clip, Transcript("", Method.served.value, failure=str(failure))


def form_fields(config: RunConfig) -> dict[str, str]:
    """What each request says besides its audio."""
    fields = {"model": config.model.id, "response_format": "json"}
    if config.dataset.language != AUTO:
        fields["language"] = shortest_code(config.dataset.language)
    if config.task.keywords:
        fields["prompt"] = ", ".join(config.task.keywords)
    return fields
