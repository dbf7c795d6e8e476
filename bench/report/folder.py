"""The folder that a report is written to. No file in it is replaced unless a report wrote that file."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from pathlib import Path

from bench.errors import UserError
from bench.store.files import write_atomically

NAMES = ("report", "draftbench-report")  # the second is for when the user's own files are in the way
PAGE = "index.html"

_MEMO = ".memo.json"
_PAGE_MARK = b"<title>draftbench report</title>"  # in every release's page
_PAGE_HEAD_BYTES = 2048


@dataclass
class Memo:
    """What one report leaves for the next. Its presence marks a folder as a report's."""

    tests: dict[str, list] = field(default_factory=dict)  # the outcomes of paired tests
    charts: dict[str, str] = field(default_factory=dict)  # the digest of each chart that is in the folder
    others: list[str] = field(default_factory=list)  # the files that were there before the first report

    def write(self, folder: Path) -> None:
        """Store it in the report's folder."""
        write_atomically(folder / _MEMO, json.dumps(asdict(self)))


def claim_folder(results_dir: Path, files: Collection[str]) -> tuple[Path, Memo]:
    """The first folder in which `files` can be written without loss, now marked as a report's, and its memo."""
    for name in NAMES:
        folder = results_dir / name
        if folder.exists() and not folder.is_dir():
            continue
        memo = _read_memo(folder)
        if _has_foreign_page(folder) or any(file in files and (folder / file).exists() for file in memo.others):
            continue
        memo.others = [file for file in memo.others if file not in files]
        memo.write(folder)
        return folder, memo
    raise UserError(
        f"{' and '.join(str(results_dir / name) for name in NAMES)} both hold files that a report would replace, "
        "and that no report wrote: move one of them, or choose another results_dir"
    )


def earlier_tests(results_dir: Path) -> dict[str, list]:
    """The outcomes of paired tests that the last report left, in whichever folder."""
    return {key: test for name in NAMES for key, test in _read_memo(results_dir / name).tests.items()}


def _read_memo(folder: Path) -> Memo:
    try:
        stored = json.loads((folder / _MEMO).read_bytes())
        others = list(map(str, stored.get("others", ())))
        return Memo(tests=dict(stored["tests"]), charts=dict(stored["charts"]), others=others)
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        pass
    if not folder.is_dir() or _is_our_page(folder / PAGE):  # a report that was copied without its hidden file
        return Memo()
    return Memo(others=sorted(path.name for path in folder.iterdir()))


def _has_foreign_page(folder: Path) -> bool:
    return (folder / PAGE).exists() and not _is_our_page(folder / PAGE)


def _is_our_page(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _PAGE_MARK in file.read(_PAGE_HEAD_BYTES)
