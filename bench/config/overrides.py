"""Settings written as KEY=VALUE, in the grammar that the command line reads."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from bench.config.run import RunConfig

NOT_SETTINGS = ("results_dir", "rerun")  # they say where a run goes, not what it is
_BARE = re.compile(r"(?!(null|true|false|inf|nan)$)(\.*/|[a-z]|\d+-)[\w./:@+-]*", re.IGNORECASE | re.ASCII)


def flattened(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        yield from (flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else [(f"{prefix}{key}", value)])


def plain(config: Any) -> dict[str, Any]:
    """A config as nested dictionaries, with each choice as its string, which YAML can write."""
    return json.loads(json.dumps(asdict(config)))


def changed(settings: dict[str, Any]) -> dict[str, Any]:
    """The dotted keys that differ from the defaults."""
    defaults = dict(flattened(asdict(RunConfig())))
    return {
        key: value
        for key, value in flattened(settings)
        if value not in (None, defaults.get(key)) and key not in NOT_SETTINGS
    }


def literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(literal, value))}]"
    if not isinstance(value, str) or _BARE.fullmatch(value):
        return "null" if value is None else str(value)
    # Backslashes are doubled only in front of a quote.
    return "'" + re.sub(r"(\\*)('|\Z)", lambda found: found[1] * 2 + (found[2] and "\\'"), value) + "'"
