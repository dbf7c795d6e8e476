"""What became of every row and audio file of a data set."""

from dataclasses import dataclass, replace

from bench.text import counted


@dataclass(frozen=True)
class Account:
    """Counts that add up: `found` is the sum of the fields from `scored` to `other_channels`."""

    found: int
    scored: int
    failed: int = 0  # their audio is missing or unreadable, so their words count as deletions
    dropped: int = 0  # by the scoring version's filter, or for want of a reference
    not_sampled: int = 0
    other_splits: int = 0  # a `split` column or their folder names another split, or none
    other_channels: int = 0  # than `dataset.channel`
    unused_audio: int = 0  # files among the data set's audio that no row names
    unused_references: int = 0  # references that belong to audio outside these rows
    drafts: int = 0  # references that are a model's unedited transcripts
    first_rows_only: bool = False  # later rows were not read, and are not in `found`

    def __post_init__(self) -> None:
        parts = (self.scored, self.failed, self.dropped, self.not_sampled, self.other_splits, self.other_channels)
        if min(parts) < 0 or sum(parts) != self.found:
            raise ValueError(f"the rows do not add up: {self!r}")

    def with_failed(self, failed: int) -> "Account":
        """The account after decoding, where `failed` is the count of all rows whose audio could not be read."""
        return replace(self, scored=self.scored + self.failed - failed, failed=failed)

    def __str__(self) -> str:
        terms = [f"{self.scored:,} scored", f"{self.dropped:,} dropped", f"{self.failed:,} failed"]
        if self.not_sampled:
            terms.append(f"{self.not_sampled:,} not sampled")
        if self.other_splits:
            terms.append(f"{self.other_splits:,} outside the split")
        if self.other_channels:
            terms.append(f"{self.other_channels:,} of other channels")
        found = counted(self.found, "row")
        line = f"the first {found}" if self.first_rows_only else f"{found} found"
        line += f" = {' + '.join(terms)}"
        if self.unused_audio:
            line += f"; {counted(self.unused_audio, 'audio file')} in no row"
        if self.unused_references:
            line += f"; {counted(self.unused_references, 'reference')} outside these rows"
        if self.drafts:
            line += f"; {counted(self.drafts, 'reference')} written by a model and never corrected"
        return line
