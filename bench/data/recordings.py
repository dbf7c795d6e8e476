"""What a Python caller may give as audio."""

from collections.abc import Iterable, Mapping
from numbers import Number
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from bench.data.arrays import Samples
from bench.data.audio import Source
from bench.data.listing import audio_among
from bench.errors import UserError
from bench.text import without_secrets

Audio = str | PathLike | bytes | bytearray | memoryview | tuple[Any, float]


def recordings_of(audio: Audio | Iterable[Audio]) -> list[Source]:
    """The recordings in one piece of audio or in several, with a folder's files in its place."""
    is_one = isinstance(audio, str | bytes | bytearray | memoryview | Mapping) or _is_pair(audio) or _is_array(audio)
    if is_one or hasattr(audio, "read") or not isinstance(audio, Iterable):
        return _recordings_in(audio)
    return [recording for one in audio for recording in _recordings_in(one)]


def _recordings_in(audio: Any) -> list[Source]:
    if isinstance(audio, str) and "://" in audio:
        raise UserError(f"{without_secrets(audio)} is an address, and is not fetched; give a file's path")
    if isinstance(audio, str | PathLike):
        return [*audio_among([Path(audio)])]
    if isinstance(audio, bytes | bytearray | memoryview):
        return [bytes(audio)]
    if _is_pair(audio):
        return [Samples.of(*audio)]
    if _is_array(audio) or isinstance(audio, Number):
        raise UserError("samples need their rate: give (array, rate)")
    raise UserError(f"audio is a path, a file's bytes or (array, rate), not {type(audio).__name__}")


def _is_pair(audio: Any) -> bool:
    """Also one in the wrong order or without a rate, so that its error can say so."""
    if not isinstance(audio, tuple | list) or len(audio) != 2:
        return False
    return any(isinstance(part, Number) for part in audio) or (_is_array(audio[0]) and not _is_array(audio[1]))


def _is_array(audio: Any) -> bool:
    """Of samples. An array of names is a list of paths."""
    return hasattr(audio, "is_floating_point") or (isinstance(audio, np.ndarray) and audio.dtype.kind not in "OU")
