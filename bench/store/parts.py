"""A run's progress, a file for each window of audio."""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.records import Row, Word
from bench.store.files import write_atomically

PARTS = ".parts"


@dataclass
class Part:
    indices: list[int]  # of the selected rows
    rows: list[Row]
    words: list[list[Word] | None]
    repeats: list[dict[str, float]]  # each repeat's seconds by stage
    untimed_s: dict[str, float]
    batch_size: int = 0
    peak_memory_bytes: int = 0
    llm_passes: int = 0
    cut_rows: int = 0
    shrunk: bool = False  # memory ran out, and the batch was halved
    waited_s: float = 0.0  # for a core, in all repeats
    worker: int = 0


def added_seconds(seconds: Iterable[dict[str, float]]) -> dict[str, float]:
    total: dict[str, float] = defaultdict(float)
    for some in seconds:
        for key, value in some.items():
            total[key] += value
    return dict(total)


def write_part(folder: Path, part: Part) -> None:
    write_atomically(folder / PARTS / f"{part.indices[0]:09}.json", json.dumps(asdict(part)))


def read_parts(folder: Path) -> list[Part]:
    parts = []
    for path in sorted((folder / PARTS).glob("*.json")):
        stored = json.loads(path.read_bytes())
        rows = [Row(**row) for row in stored["rows"]]
        words = [words and [Word(**word) for word in words] for words in stored["words"]]
        parts.append(Part(**stored | {"rows": rows, "words": words}))
    return parts


def clear_progress(folder: Path) -> None:
    shutil.rmtree(folder / PARTS, ignore_errors=True)
