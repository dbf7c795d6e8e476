"""Why a job failed, kept until the same job succeeds."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.errors import UserError
from bench.store.files import DAMAGED, validated, write_atomically

FAILURE = "failure.json"


@dataclass(frozen=True)
class Failure:
    """failure.json."""

    label: str
    error: str
    created: str
    command: str
    traceback: str = ""  # only of an error that is no mistake in the input


def write_failure(folder: Path, failure: Failure) -> None:
    """Store the failure in this folder."""
    write_atomically(folder / FAILURE, json.dumps(asdict(failure), indent=2) + "\n")


def read_failure(path: Path) -> Failure:
    """The failure in a file. Unknown keys are ignored; a damaged file raises `UserError`."""
    try:
        return validated(Failure, json.loads(path.read_bytes()))
    except (OSError, *DAMAGED) as error:
        raise UserError(f"{path} is not a failure record: {error}") from error
