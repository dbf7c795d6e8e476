"""Why a job failed, kept until the same job succeeds."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.errors import UserError
from bench.store.files import write_atomically

FAILURE = "failure.json"


@dataclass(frozen=True)
class Failure:
    label: str
    error: str
    created: str
    command: str
    traceback: str = ""  # only of an error that is no mistake in the input


def write_failure(folder: Path, failure: Failure) -> None:
    write_atomically(folder / FAILURE, json.dumps(asdict(failure), indent=2) + "\n")


def read_failure(path: Path) -> Failure:
    try:
        return Failure(**{key: str(value) for key, value in json.loads(path.read_bytes()).items()})
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is not a failure record: {error}") from error
