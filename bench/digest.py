"""Short names for values."""

import hashlib
import json


def digest(value: object, length: int = 12) -> str:
    """`length` hex digits. Stored signatures hold these, so a value that JSON can write must keep its digest."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=repr).encode()).hexdigest()[:length]
