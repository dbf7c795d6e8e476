"""Settings written as KEY=VALUE, in the grammar that the command line reads."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, fields
from typing import Any

from bench.config.run import NOT_A_KEY, RunConfig
from bench.text import without_secrets

NOT_SETTINGS = ("results_dir", "rerun")  # they say where a run goes, not what it is
OPTIONS = ("model.options", "decoding.gate_options", "decoding.verifier_options")  # any key may follow these
_BARE = re.compile(
    r"(?!(null|true|false|inf|nan)$)(\.*/|[a-z]|\d+-|\d[\de]*[a-df-z])[\w./:@+-]*",  # 12e3 would be a number
    re.IGNORECASE | re.ASCII,
)
_MAY_HOLD_SECRETS = re.compile(r"://|\bhf_\w{20}|Bearer ")


def flattened(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The values of nested dictionaries, each with its dotted key."""
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from flattened(value, prefix=f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def nested(settings: dict[str, Any]) -> dict[str, Any]:
    """Dotted keys as nested dictionaries: the reverse of `flattened`."""
    tree: dict[str, Any] = {}
    for key, value in settings.items():
        *groups, name = key.split(".")
        branch = tree
        for group in groups:
            branch = branch.setdefault(group, {})
        branch[name] = value
    return tree


def plain(config: Any) -> dict[str, Any]:
    """A config's keys as nested dictionaries, with each choice as its string, which YAML can write."""
    values = asdict(config)
    return json.loads(json.dumps({key.name: values[key.name] for key in fields(config) if key.metadata != NOT_A_KEY}))


def scrubbed(value: Any) -> Any:
    """Plain settings without the credentials in any address among them."""
    if isinstance(value, dict):
        return {key: scrubbed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [scrubbed(item) for item in value]
    # A sentence or a pattern can look like a query, and must stay as it is.
    return without_secrets(value) if isinstance(value, str) and _MAY_HOLD_SECRETS.search(value) else value


def is_option(key: str) -> bool:
    """Whether a dotted key is one of a family's or a rule's own settings, or all of them at once."""
    return any(key == group or key.startswith(f"{group}.") for group in OPTIONS)


def changed(settings: dict[str, Any]) -> dict[str, Any]:
    """The dotted keys that differ from the defaults. Only its owner knows an option's default."""
    defaults = dict(flattened(plain(RunConfig())))
    return {
        key: value
        for key, value in flattened(settings)
        if is_option(key) or (value not in (None, defaults.get(key)) and key not in NOT_SETTINGS)
    }


def literal(value: Any) -> str:
    """A value as it is written after `KEY=`."""
    if value is None:
        return "null"
    if isinstance(value, list):
        return f"[{','.join(map(literal, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{literal(item)}" for key, item in value.items()) + "}"
    if not isinstance(value, str) or _BARE.fullmatch(value):
        return str(value)
    # Backslashes are doubled only in front of a quote.
    return "'" + re.sub(r"(\\*)('|\Z)", lambda found: found[1] * 2 + (found[2] and "\\'"), value) + "'"
