"""Where requests go, and the key that goes with them."""

import html
import ipaddress
import os
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote

from urllib3.exceptions import LocationParseError
from urllib3.util import Url, parse_url

from bench.config.run import ModelConfig
from bench.errors import UserError

TRANSCRIPTIONS = "/audio/transcriptions"
# A shorter key is a placeholder such as EMPTY, and a shorter query value a version. Either may be a spoken word.
SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Endpoint:
    """A checked address and its key."""

    url: Url = field(repr=False)  # of the transcriptions, with any query
    key: str | None = field(repr=False)

    @classmethod
    def of(cls, model: ModelConfig, allow_http: bool = False) -> "Endpoint":
        """From `model.url` and `model.key_env`. It sends nothing."""
        url = transcriptions_url(model.url or "")
        key = None if model.key_env is None else _key_in(model.key_env)
        if key and url.scheme == "http" and not is_loopback(url.host or "") and not allow_http:
            raise UserError(
                f"the key would travel to {url.host} unencrypted: "
                "use https, or set model.options.allow_http=true on a network that you trust"
            )
        return cls(url, key)

    @property
    def address(self) -> str:
        """For messages."""
        return base_address(self.url)

    def redacted(self, text: str, shortest: int = 1) -> str:
        """A server's text without the key, if that is so long, and without the long values of the query."""
        secrets = [value for pair in parse_qsl(self.url.query, True) for value in pair if len(value) >= SHORTEST_SECRET]
        if self.key and len(self.key) >= shortest:
            secrets.insert(0, self.key)
        for secret in secrets:
            for spelling in (secret, quote(secret, safe=""), html.escape(secret), secret.replace("/", r"\/")):
                text = text.replace(spelling, "***")
        return text


def transcriptions_url(address: str) -> Url:
    """The endpoint under a base such as `http://HOST/v1`. The endpoint's own address, or the host's, serves too."""
    try:
        url = parse_url(address)
    except LocationParseError:
        url = Url()
    if url.scheme not in ("http", "https") or not url.host:  # the address may hold a secret, so it is not quoted
        raise UserError("model.url is not an address such as http://127.0.0.1:8000/v1")
    if url.auth:
        raise UserError("model.url holds a user or a password: put the key in a variable, and name it in model.key_env")
    path = (url.path or "").rstrip("/") or "/v1"
    return url._replace(path=path.removesuffix(TRANSCRIPTIONS) + TRANSCRIPTIONS, fragment=None)


def base_address(url: Url) -> str:
    """What names a server. It has no query, which may hold a secret."""
    return url._replace(query=None).url.removesuffix(TRANSCRIPTIONS)


def is_loopback(host: str) -> bool:
    """Whether a URL's host is this machine, as far as can be told without a lookup."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def _key_in(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key and not re.fullmatch(r"[A-Z][A-Z0-9]*(_[A-Z0-9]+)+|[A-Z]+", variable):  # it may be the key itself
        raise UserError("model.key_env names no variable that is set: it takes the variable's name, not the key")
    if not key:
        raise UserError(f"model.key_env={variable}, but that variable is not set, or is empty")
    if not re.fullmatch(r"[!-~]+", key):
        raise UserError(f"the key in {variable} has a space, or a character that a header cannot hold")
    return key
