"""Dividing a data set's rows by the values of one column: a speaker, a duration, or any of the data's own."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from statistics import quantiles

from bench.analysis.grouping import grouped
from bench.records import DATA_PREFIX, Row, column_names, stored_column
from bench.scoring.sessions import sessions
from bench.text import natural_order

SPEAKER = "speaker"
DURATION = "duration"
FEW_VALUES = 12  # a column of numbers with more is cut at its quartiles
NO_VALUE = "(none)"
MIXED = "(several)"  # a session is scored whole, and its chunks differ
_DURATION_EDGES_S = (2, 5, 10, 20, 30, 60)

Partition = dict[str, list[int]]  # each value, in order, with the positions of its rows


def partition(rows: Sequence[Row], column: str) -> Partition:
    """The rows by their value in this column. Numbers fall into ranges, and a session's chunks stay together."""
    chunks = sessions(rows).values()
    if column == DURATION:
        durations_s = [row.duration or 0 for row in rows]
        for positions in chunks:
            _assign(durations_s, positions, sum(durations_s[at] for at in positions))
        return _ranges([duration_s or None for duration_s in durations_s], _DURATION_EDGES_S, unit=" s")
    values = [_value(row, column) or NO_VALUE for row in rows]
    for positions in chunks:
        if len({values[at] for at in positions}) > 1:
            _assign(values, positions, MIXED)
    parts = grouped(range(len(rows)), values.__getitem__)
    numbers = {value: _number(value) for value in parts if value not in (NO_VALUE, MIXED)}
    if None in numbers.values() or column == SPEAKER or column.rpartition("_")[2] == "id":
        order = sorted(numbers, key=natural_order)
    elif len(numbers) <= FEW_VALUES:
        order = sorted(numbers, key=float)
    else:
        return _quartiles([numbers.get(value) for value in values])
    return {value: parts[value] for value in (*order, MIXED, NO_VALUE) if value in parts}


def data_name(stored: str) -> str:
    """The reverse of `stored_column`."""
    name = stored.removeprefix(DATA_PREFIX)
    return name if stored_column(name) == stored and name not in (SPEAKER, DURATION) else stored


def telling_partitions(rows: Sequence[Row], most_values: int) -> dict[str, Partition]:
    """By each column that divides the rows into two to `most_values` parts, of two rows or more on average."""
    partitions = {
        column: partition(rows, column) for column in (*map(data_name, column_names(rows)), SPEAKER, DURATION)
    }
    return {column: parts for column, parts in partitions.items() if 1 < len(parts) <= min(most_values, len(rows) // 2)}


def _value(row: Row, column: str) -> str | None:
    return row.speaker if column == SPEAKER else (row.columns or {}).get(stored_column(column))


def _assign(values: list, positions: Sequence[int], value: object) -> None:
    for at in positions:
        values[at] = value


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _quartiles(numbers: Sequence[float | None]) -> Partition:
    """The edges are rounded to three digits of their spread, so that a label says exactly what its range holds."""
    present = [number for number in numbers if number is not None]
    edges = quantiles(present, n=4)
    spread = (edges[-1] - edges[0]) or (max(present) - min(present)) or 1
    places = 2 - math.floor(math.log10(spread))
    return _ranges(numbers, sorted({round(edge, places) for edge in edges}), unit="")


def _ranges(numbers: Sequence[float | None], edges: Sequence[float], unit: str) -> Partition:
    """Each range holds its lower edge."""
    labels = [
        f"under {edges[0]:.12g}{unit}",
        *(f"{low:.12g} to {high:.12g}{unit}" for low, high in pairwise(edges)),
        f"{edges[-1]:.12g}{unit} and over",
    ]
    values = [NO_VALUE if number is None else labels[bisect_right(edges, number)] for number in numbers]
    parts = grouped(range(len(values)), values.__getitem__)
    return {value: parts[value] for value in (*labels, NO_VALUE) if value in parts}
