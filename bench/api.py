"""Python calls that take settings as the command line does."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from bench.cli.transcribe import transcriptions
from bench.data.listing import audio_among
from bench.records import Transcription


def transcribe(
    files: str | PathLike | Iterable[str | PathLike],
    *settings: str,
    start_s: float = 0,
    end_s: float | None = None,
    timed: bool = False,
) -> list[Transcription]:
    """Transcribe audio files, or folders of them: `transcribe(["a.wav"], "model=whisper-small")[0].text`.

    With `timed`, every word gets a start and an end. An unreadable file has a `failure` and no text.
    """
    paths = [Path(files)] if isinstance(files, str | PathLike) else list(map(Path, files))
    return list(transcriptions(audio_among(paths), settings, start_s=start_s, end_s=end_s, timed=timed))
