"""Grouping and thinning of lists."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """The items that have each key, in their own order."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    """At most so many, evenly spaced from the first to the last."""
    count = min(most, len(items))
    return [items[at * (len(items) - 1) // max(1, count - 1)] for at in range(count)]
