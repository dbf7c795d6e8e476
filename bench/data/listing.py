"""Which files of a folder are audio."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from bench.errors import UserError

AUDIO_SUFFIXES = (
    *(".wav", ".wave", ".w64", ".rf64", ".flac", ".mp3", ".opus", ".ogg", ".oga", ".sph", ".nist"),
    *(".aiff", ".aif", ".aifc", ".au", ".caf", ".m4a", ".m4b", ".mp4", ".mov", ".3gp", ".webm", ".mka", ".mkv"),
    *(".aac", ".amr", ".wma"),
)


def is_audio(name: str) -> bool:
    """Whether a file's name ends as an audio file's does."""
    return name.lower().endswith(AUDIO_SUFFIXES)


def walk(folder: Path | str, deep: bool = True) -> Iterator[str]:
    """The files in a folder and, if `deep`, below it. Hidden names are passed, and a linked folder is entered once."""
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if deep and not name.startswith(".") and name != "__MACOSX")
        yield from (os.path.join(parent, name) for name in files if not name.startswith("."))  # noqa: PTH118


def audio_files(folder: Path, deep: bool = True) -> list[Path]:
    """The audio files in a folder and, if `deep`, below it, in order."""
    return sorted(Path(file) for file in walk(folder, deep) if is_audio(file))


def audio_among(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the audio at or below the folders."""
    files = []
    for path in map(Path.expanduser, paths):
        found = [path] if path.is_file() else audio_files(path)
        if not found:
            raise UserError(f"{path} holds no audio files" if path.is_dir() else f"{path} is not a file")
        files += found
    return files
