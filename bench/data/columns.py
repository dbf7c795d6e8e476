"""What data sets call their columns."""

import re
from collections.abc import Collection, Sequence

from bench.errors import UserError
from bench.text import without_secrets

# The first name that a table has wins. TEXT starts with the leaderboard's names, in its order.
TEXT = ("text", "sentence", "normalized_text", "transcript", "transcription", "reference", "wrd", "txt")
AUDIO = (
    *("audio", "audio_filepath", "audio_path", "audio_file", "path", "file_name", "filename", "file"),
    *("file_path", "filepath", "wav", "wav_filename", "wav_path", "flac", "mp3", "opus"),
)
ID = ("id", "utterance_id", "utt_id")
SPEAKER = ("speaker", "speaker_id", "client_id", "spk_id", "session_id")
DURATION = ("audio_length_s", "duration", "duration_s", "audio_length")
START = ("start", "start_s", "start_time", "begin_time", "begin")
END = ("end", "end_s", "end_time", "stop")
CHANNEL = (
    *("channel", "channel_id", "channel_index", "channel_idx", "channel_number", "channel_no", "channel_selector"),
    *("channel_tag", "channel_label", "audio_channel", "chan", "ch", "side", "track"),
)
RECORDING = ("recording_id", "meeting_id", "recording")
OTHERS = ("offset", "words", "parent_id", "chunk_index", "split", "channel")
KNOWN = frozenset(TEXT + AUDIO + ID + SPEAKER + DURATION + START + END + RECORDING + OTHERS)
# What a manifest has already, under whatever name. Any other column is kept in it.
NOT_KEPT = frozenset((*TEXT, *AUDIO, *ID, *DURATION, *START, *END, "offset", "words", "parent_id", "chunk_index"))
SHOWN = 40  # of a table's columns, and of the characters of a name or a cell, in an error


def column_key(name: str) -> str:
    """`File Name`, `fileName` and `file-name` are all `file_name`."""
    return re.sub(r"[\s_-]+|(?<=[a-z])(?=[A-Z])", "_", name.strip()).lower()


def shown(text: str) -> str:
    """A name or a cell, quoted for an error."""
    return repr(without_secrets(text)[:SHOWN])


def listed(columns: Collection[str]) -> str:
    """A table's columns, for an error."""
    return ", ".join(map(shown, list(columns)[:SHOWN]))


def first_present(names: Sequence[str], columns: Collection[str]) -> str | None:
    """The first of the names that is among the columns."""
    return next((name for name in names if name in columns), None)


def require(role: str, given: str | None, names: Sequence[str], columns: Collection[str], owner: str) -> str:
    """The column that the config gives for this role, or else the first of its usual names."""
    if found := first_present([column_key(given)] if given else names, columns):
        return found
    problem = f"column {given!r}" if given else f"{role} column"
    raise UserError(f"{owner} has no {problem}; set dataset.{role}_column to one of: {listed(columns)}")
