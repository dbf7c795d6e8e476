"""Which channel of its file a row means."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from bench.config.dataset import CHANNEL_NAMES, MIX, DatasetConfig
from bench.data.audio import Source, read_audio
from bench.data.columns import shown
from bench.data.entries import Entry
from bench.data.record import Record
from bench.errors import UserError

NUMBERED = re.compile(r"(?:ch(?:an|annel)?[ _-]?)?([0-9]{1,3})(?:\.0)?", re.IGNORECASE)
ALL_CHANNELS = (MIX, "mixed", "both", "all", "average", "mono", "stereo")
COMPARED_S = 60


def channel_label(record: Record, column: str | None) -> str | None:
    """What the row calls its channel; None if it names none or, as lhotse's lists may, several."""
    value = record.cells.get(column or "")
    if isinstance(value, list):
        return str(value[0]) if len(value) == 1 else None
    label = None if isinstance(value, bool | dict) else record.label(column)
    return None if label is None or label.lower() in ALL_CHANNELS else label


class ChannelNames:
    """Reads the labels of one table. Whether its numbers count from 0 or from 1 shows only in all of them."""

    def __init__(self, labels: Iterable[str | None], from_one: bool = False) -> None:
        """`from_one` is for NIST's formats, which count so unless a 0 says otherwise."""
        self._numbers = {int(match[1]) for label in set(labels) if label and (match := NUMBERED.fullmatch(label))}
        self._from_one = from_one

    def index(self, label: str, channels: int | None) -> int | None:
        """The channel, from 0, of a file that has this many. None if the label leaves it open."""
        if label.lower() in CHANNEL_NAMES:
            return CHANNEL_NAMES[label.lower()]
        match = NUMBERED.fullmatch(label)
        if not match:
            return None
        if 0 in self._numbers:
            return int(match[1])
        highest = max(self._numbers, default=1)
        # A lone 1 is the first channel, the second, or what a tool writes when there is only one.
        if highest > 1 and (self._from_one or highest == max(2, channels or 2)):
            return int(match[1]) - 1
        return None


def has_one_signal(source: Source, channels: int, start_s: float) -> bool:
    """Whether the file is mono audio that was saved as several equal channels, to judge by a minute of it."""
    try:
        first, *others = (read_audio(source, start_s, start_s + COMPARED_S, channel) for channel in range(channels))
    except UserError:
        return True  # its rows will fail, from any channel
    power = np.einsum("s,s->", first, first)
    return all(np.einsum("s,s->", other - first, other - first) <= power / 100 for other in others)


def assign_channels(entries: Sequence[Entry], names: ChannelNames, config: DatasetConfig) -> list[Entry]:
    """Gives each entry its channel, and returns those with several channels whose label does not say which."""
    if config.mixes_channels:
        return []
    wanted = config.channel_index
    several_named = len({entry.channel_label for entry in entries} - {None}) > 1
    unsettled = []
    for entry in entries:
        channels = entry.info.channels if entry.info else None
        named = names.index(entry.channel_label, channels) if entry.channel_label and channels != 1 else None
        if wanted is not None:
            entry.channel = wanted
            entry.other_channel = several_named and named not in (None, wanted)
        elif channels == 1:
            entry.channel = None
        elif entry.channel is None:
            entry.channel = named
            entry.maybe_cut |= named is not None and channels is None and entry.end_s is None and not entry.start_s
            if named is None and entry.channel_label and (channels or 1) > 1:
                unsettled.append(entry)
        if channels and entry.channel is not None and entry.channel >= channels and not entry.other_channel:
            asked = f"dataset.channel={config.channel}" if wanted is not None else f"channel {entry.channel_label}"
            raise entry.record.error(
                f"{shown(entry.audio or 'its audio')} has too few channels ({channels}) for {asked}; "
                f"dataset.channel counts from 0, and takes all as {MIX}"
            )
        if channels == 1:
            entry.channel = None
    return unsettled


def unsettled_error(entry: Entry) -> UserError:
    """The refusal of a row whose label does not say which of its file's differing channels is meant."""
    return entry.record.error(
        f"the channels of {shown(entry.audio or 'its audio')} differ, and {shown(entry.channel_label or '')} does not "
        f"say which is meant; name each row's channel A or B, or set dataset.channel to 0, 1 or {MIX}"
    )
