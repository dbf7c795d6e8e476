"""A metric that can be pooled over rows."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Ratio:
    """A total and the count that it is over. Ratios can be added."""

    total: float = 0  # in the unit of `value`: milliseconds, or 100 for each error of a percentage
    count: int = 0

    @property
    def value(self) -> float | None:
        """The total over the count, to two places; None without a count."""
        return round(self.total / self.count, 2) if self.count else None

    def __add__(self, other: "Ratio") -> "Ratio":
        return Ratio(self.total + other.total, self.count + other.count)

    def __radd__(self, zero: int) -> "Ratio":
        """Lets `sum` start from its default."""
        return self if zero == 0 else NotImplemented
