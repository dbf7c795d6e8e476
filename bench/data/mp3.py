"""Any part of an MP3 as a small MP3 of its own.

libsndfile reaches a time by parsing every frame before it, prints errors for frames whose bit reservoir it
skipped, and only guesses the length of a file that does not state it. An index of the frames avoids all three.
"""

import functools
import re
from array import array
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

MPEG1_KBPS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
MPEG2_KBPS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
RATES = {3: (44_100, 48_000, 32_000), 2: (22_050, 24_000, 16_000), 0: (11_025, 12_000, 8_000)}  # by version
RESERVOIR_BYTES = 511  # how far before a frame its data may begin
OVERLAP_FRAMES = 3  # that the filter banks need before their output is exact
COUNT_SLACK = 3  # frames; encoders disagree on whether the tag's own frame and the last one count
SYNC = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]")  # layer III of each version


class Header(NamedTuple):
    """What a frame's first four bytes say."""

    size: int
    rate: int
    channels: int
    samples: int
    side_start: int  # the side information lies between the header and the audio data
    side_end: int


@dataclass(frozen=True)
class Index:
    """Where a file's audio frames lie."""

    header: Header  # of the first
    offsets: array
    tag: bytes  # the Xing frame, which tells the decoder the length and what to trim; empty if there is none
    stated_count: int | None
    uniform: bool  # all frames have one rate and channel count

    @property
    def count(self) -> int:
        """The number of audio frames."""
        if self.stated_count is not None and abs(self.stated_count - len(self.offsets)) <= COUNT_SLACK:
            return self.stated_count
        return len(self.offsets)


@functools.lru_cache(4096)
def _header(head: bytes) -> Header | None:
    if len(head) < 4 or not SYNC.match(head):
        return None
    version = head[1] >> 3 & 3
    mpeg1 = version == 3
    kbps = (MPEG1_KBPS if mpeg1 else MPEG2_KBPS)[head[2] >> 4]
    rate_code = head[2] >> 2 & 3
    if not kbps or rate_code == 3:
        return None
    rate = RATES[version][rate_code]
    samples = 1152 if mpeg1 else 576
    channels = 1 if head[3] >> 6 == 3 else 2
    padding = head[2] >> 1 & 1
    side_start = 4 if head[1] & 1 else 6  # after a checksum
    side_bytes = ((17, 32) if mpeg1 else (9, 17))[channels - 1]
    return Header(samples * kbps * 125 // rate + padding, rate, channels, samples, side_start, side_start + side_bytes)


def may_be_mp3(head: bytes) -> bool:
    """Whether a file that starts with these bytes is worth indexing."""
    return head.startswith(b"ID3") or bool(SYNC.match(head))


def index_frames(data: bytes) -> Index | None:
    """The index of a whole file, or None if layer III frames do not follow its tags."""
    at = _after_id3(data, 0)
    while data[at : at + 1] == b"\0":
        at += 1
    first = _header(data[at : at + 4])
    if not first:
        return None
    frame = data[at : at + first.size]
    tag = frame if _tag_place(frame) else b""
    at += len(tag)
    offsets = array("q")
    kinds = set()
    while at < len(data):
        header = _header(data[at : at + 4])
        if not header:
            at = _next_frame(data, _after_id3(data, at))
            continue
        if at + header.size <= len(data):
            offsets.append(at)
            kinds.add(header)
        at += header.size
    if not offsets:
        return None
    uniform = len({(header.rate, header.channels) for header in kinds}) == 1
    place = _tag_place(tag)
    stated_count = int.from_bytes(tag[place + 8 : place + 12]) if place and tag[place + 7] & 1 else None
    return Index(_header(data[offsets[0] : offsets[0] + 4]) or first, offsets, tag, stated_count, uniform)


def _after_id3(data: bytes, at: int) -> int:
    while data.startswith(b"ID3", at):
        size = functools.reduce(lambda total, byte: total << 7 | byte & 127, data[at + 6 : at + 10], 0)
        at += 10 + size
    return at


def _next_frame(data: bytes, at: int) -> int:
    """Past a tag or damage: the next header that another follows."""
    for match in SYNC.finditer(data, at):
        start = match.start()
        header = _header(data[start : start + 4])
        if header and _header(data[start + header.size : start + header.size + 4]):
            return start
    return len(data)


def _tag_place(frame: bytes) -> int | None:
    match = re.search(rb"Xing|Info", frame[:42])
    return match.start() if match and match.start() + 16 <= len(frame) else None


def excerpt(file: BinaryIO, index: Index, first_sample: int, last_sample: int) -> tuple[bytes, int]:
    """An MP3 that decodes to these samples of the file and some around them, and the sample that it starts at."""
    offsets, samples = index.offsets, index.header.samples
    exact = max(0, min(first_sample // samples, len(offsets) - 1) - OVERLAP_FRAMES)
    first, reservoir = exact, 0
    while first > 0 and reservoir < RESERVOIR_BYTES:
        first -= 1
        reservoir += offsets[first + 1] - offsets[first] - index.header.side_end
    last = min(len(offsets), last_sample // samples + 2 * OVERLAP_FRAMES)  # past the encoder's delay
    file.seek(offsets[first])
    data = file.read(offsets[last] - offsets[first] if last < len(offsets) else -1)

    frames = []
    available = 0
    for number in range(first, last):
        at = offsets[number] - offsets[first]
        header = _header(data[at : at + 4]) or index.header
        frame = data[at : at + header.size]
        if number < exact:
            frame = _muted(frame, header, available)
            available += header.size - header.side_end
        frames.append(frame)
    body = b"".join(frames)
    if index.stated_count is None:
        # The decoder will guess the length from the first frame's size, so silence makes the guess long enough.
        silence = frames[0][:4].ljust(len(frames[0]), b"\0")
        body += silence * max(0, len(frames) + 2 + len(frames) // 50 - len(body) // len(silence))
    return _retagged(index.tag, index.count - first, len(body)) + body, first * samples


def _muted(frame: bytes, header: Header, available: int) -> bytes:
    """The frame with no audio of its own. It passes on the `available` bytes of reservoir before it, and its own."""
    begin = min(available, 511) << 7 if header.samples == 1152 else min(available, 255) << 8
    side = begin.to_bytes(2).ljust(header.side_end - header.side_start, b"\0")
    return frame[: header.side_start] + side + frame[header.side_end :]


def _retagged(tag: bytes, count: int, body_bytes: int) -> bytes:
    place = _tag_place(tag)
    if not place:
        return b""
    flags = tag[place + 7]
    fields = b"".join(value.to_bytes(4) for bit, value in ((1, count), (2, len(tag) + body_bytes)) if flags & bit)
    return tag[: place + 8] + fields + tag[place + 8 + len(fields) :]
