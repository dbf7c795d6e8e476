"""Data and scripts in the forms that the page holds them in. `scripts/packed.js` reads them."""

import base64
import gzip
import json
from functools import cache
from importlib.resources import files

_LEVEL = 3  # of gzip: a tenth larger than its best, in a fraction of the time


def packed(content: bytes) -> str:
    """Compressed, and in letters that mean nothing to HTML."""
    return encoded(gzip.compress(content, _LEVEL, mtime=0))


def packed_json(value: object) -> str:
    """`packed`, for dataclasses and whatever JSON can write."""
    return packed(json.dumps(value, separators=(",", ":"), allow_nan=False, default=vars).encode())


def encoded(content: bytes) -> str:
    """As base64."""
    return base64.b64encode(content).decode()


@cache
def plot_library() -> str:
    """plotly.js with its licence notice, packed, from the plotly package."""
    return packed((files("plotly") / "package_data" / "plotly.min.js").read_bytes())


@cache
def import_map() -> dict[str, dict[str, str]]:
    """Each script by its name, as an address that holds it, so that they import one another with no bundler."""
    scripts = sorted((files("bench.report") / "templates" / "scripts").iterdir(), key=lambda script: script.name)
    return {"imports": {one.name: f"data:text/javascript;base64,{encoded(one.read_bytes())}" for one in scripts}}
