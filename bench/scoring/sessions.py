"""Rows that belong together: the chunks of one session, and rows with one id."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from bench.records import Row
from bench.text import NAMED, some_of


def sessions(rows: Sequence[Row]) -> dict[str, list[int]]:
    """The positions of each session's rows, in the order of its chunks."""
    found = defaultdict(list)
    for position, row in enumerate(rows):
        if row.parent_id is not None:
            found[row.parent_id].append(position)
    return {name: sorted(at, key=lambda index: rows[index].chunk_index or 0) for name, at in found.items()}


def scored_pairs(rows: Sequence[Row]) -> Iterator[tuple[int, str, str]]:
    """Position, reference and hypothesis of each lone row, and of each session at its first chunk."""
    chunks = sessions(rows)
    for position, row in enumerate(rows):
        if row.parent_id is None:
            yield position, row.text, row.pred_text
        elif position == chunks[row.parent_id][0]:
            parts = (rows[index].pred_text.strip() for index in chunks[row.parent_id])
            yield position, row.text, " ".join(filter(None, parts))


def row_notes(rows: Sequence[Row]) -> list[str]:
    """What a reader of these rows' WER must know about repeated ids and missing chunks."""
    notes = []
    ids = Counter((row.audio_filepath, row.parent_id, row.chunk_index) for row in rows)
    if repeated := [f"{name} ({count} times)" for (name, _, _), count in ids.items() if count > 1]:
        notes.append(f"repeated ids, every row of which counts: {some_of(repeated)}")
    for name, positions in sessions(rows).items():
        present = Counter(rows[position].chunk_index or 0 for position in positions)
        expected = max(max(present) + 1, *(rows[position].chunk_count or 0 for position in positions))
        first_missing = [str(i) for i in range(min(expected, len(present) + NAMED)) if i not in present]
        if first_missing:
            missing = some_of(first_missing, expected - len(present))
            notes.append(f"session {name} has missing chunks, whose words count as deletions: {missing}")
        if twice := [str(index) for index, count in present.items() if count > 1]:
            notes.append(f"session {name} has repeated chunks, all of which are joined: {some_of(twice)}")
    return notes
