"""The utterances that the page lists: a block for each data set, within a limit for the whole page."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from bench import __version__
from bench.analysis import listing
from bench.analysis.grouping import grouped
from bench.analysis.listing import Budget, Listed, Listing, list_utterances
from bench.analysis.results import Result
from bench.analysis.utterances import LONGEST_CHARACTERS, LONGEST_WORDS, Diff
from bench.digest import digest
from bench.report.page.packing import packed_json
from bench.scoring.alignment import Operation
from bench.scoring.lattices import plain_reference
from bench.scoring.wer import Unit
from bench.store.files import DAMAGED, write_atomically
from bench.text import counted

MOST_ROWS = 300  # of one data set
MOST_TRANSCRIPTS = 30_000  # listed rows times runs
MOST_WORDS = 300_000  # aligned for the whole page, half of them for confusions

_MEMO = ".utterances.json"
_MOST_BLOCK_WORDS = MOST_WORDS // 4
_QUOTED_CHARACTERS = 600  # of a text as it was written


@dataclass(frozen=True)
class Block:
    """The listing of the runs that share their rows and scoring."""

    name: str
    runs: list[str]  # the names of those that could be read
    rows: list[list[str]]  # the id of each listed row and a digest of its reference, to find its audio by
    durations_s: list[float | None]
    packed: str


def utterance_blocks(results: Sequence[Result], folder: Path) -> tuple[list[Block], list[str]]:
    """The blocks, and the problems met. Blocks are kept in `folder`, and made again only if their runs change."""
    known = _read_memo(folder)
    blocks = []
    problems = []
    kept = []
    for alike in grouped(results, lambda result: result.scored_rows).values():
        budget = _budget(len(alike), len(results))
        name = digest((_code(), budget, [_stamp(result) for result in alike]), 16)
        block = known.get(name)
        own_problems = []
        if block is None:
            found = list_utterances(alike, budget)
            own_problems = found.problems
            block = _block(name, found) if found.runs else None
        if block:
            blocks.append(block)
        if block and not own_problems:
            kept.append(block)
        problems += own_problems
    if known.keys() != {block.name for block in kept}:
        write_atomically(folder / _MEMO, json.dumps([asdict(block) for block in kept]))
    return blocks, problems


def row_key(row_id: str, reference: str) -> list[str]:
    """An entry of `Block.rows`. Ids alone can repeat."""
    return [row_id, digest(reference)]


def _budget(runs: int, all_runs: int) -> Budget:
    """Shares are of a power of two, so that one more run seldom changes the blocks of other data sets."""
    shares = 1 << (all_runs - 1).bit_length()
    rows = min(MOST_ROWS, max(1, MOST_TRANSCRIPTS // shares))
    return Budget(rows, words=min(_MOST_BLOCK_WORDS, MOST_WORDS * runs // shares))


def _read_memo(folder: Path) -> dict[str, Block]:
    try:
        return {stored["name"]: Block(**stored) for stored in json.loads((folder / _MEMO).read_bytes())}
    except (OSError, *DAMAGED):
        return {}


@cache
def _code() -> str:
    return digest([__version__, Path(__file__).read_bytes(), Path(listing.__file__).read_bytes()])


def _stamp(result: Result) -> tuple[object, ...]:
    try:
        manifest = result.manifest_path.stat()
    except OSError:  # reading it will say why
        return (result.name,)
    baseline = result.test and result.test.baseline.name
    return result.name, result.run.created, baseline, manifest.st_size, manifest.st_mtime_ns


def _block(name: str, found: Listing) -> Block:
    """Each distinct transcript of a row is stored once, and a run names its own by number."""
    result, first = next(iter(found.runs.items()))
    rows = first.rows.to_pylist()
    versions: list[dict[str, dict[str, Any]]] = [{} for _ in rows]
    runs = {one.name: _run(listed, versions) for one, listed in found.runs.items()}
    unit = result.run.unit
    longest = LONGEST_CHARACTERS if unit == Unit.character else LONGEST_WORDS
    content = {
        "rows": [_row(row, unit, list(own.values())) for row, own in zip(rows, versions, strict=True)],
        "runs": runs,
        "wrongRows": found.wrong_rows,
        "ownRules": found.own_rules,
        "cutAfter": counted(longest, unit),
    }
    keys = [row_key(row["audio_filepath"], row["text"]) for row in rows]
    return Block(name, list(runs), keys, [row["duration"] for row in rows], packed_json(content))


def _row(row: dict[str, Any], unit: str, versions: list[dict[str, Any]]) -> dict[str, Any]:
    sizes = [counted(row["ref_words"] or 0, unit), row["duration"] and f"{row['duration']:.1f} s"]
    return {
        "id": row["parent_id"] or row["audio_filepath"],
        "size": ", ".join(filter(None, sizes)),
        "reference": _quoted(plain_reference(row["text"])),
        "versions": versions,
    }


def _run(listed: Listed, versions: list[dict[str, dict[str, Any]]]) -> dict[str, Any]:
    """Adds the run's transcripts to each row's `versions`."""

    def column(name: str) -> list[Any]:
        return listed.rows[name].to_pylist()

    numbers = []
    for own, text, diff in zip(versions, column("pred_text"), listed.diffs, strict=True):
        if text not in own:
            own[text] = {"number": len(own), "text": _quoted(text), "steps": _steps(diff), "cut": diff.cut}
        numbers.append(own[text]["number"])
    return {
        "version": numbers,
        "errors": [errors or 0 for errors in column("errors")],
        "route": column("route"),
        "gateScore": list(map(_score, column("entropy"))),
        "verifierScore": list(map(_score, column("confidence"))),
        "weakestToken": column("weakest_token"),
        "trouble": list(map(_trouble, column("failure"), column("truncated"))),
        "wrongRows": listed.wrong_rows,
        "sampledRows": listed.sampled_rows,
        "confusions": [[said, heard, count] for (_, said, heard), count in listed.confusions],
        "departed": None if listed.departed is None else listed.departed.most_common(),
    }


def _steps(diff: Diff) -> list[str | list[str]]:
    """Equal words as a string, and an edit as the reference's words and the transcript's."""
    return [said if operation == Operation.equal else [said, heard] for operation, said, heard in diff.steps]


def _score(score: float | None) -> str | None:
    return None if score is None else f"{score:.3g}"


def _trouble(failure: str | None, truncated: bool | None) -> str | None:
    if failure:
        return f"Failed: {failure}"
    return "Cut off at the token limit" if truncated else None


def _quoted(text: str) -> str:
    return text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "…"
