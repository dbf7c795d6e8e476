"""A file's transcript as text, JSON, subtitles or speaker turns."""

import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from bench.errors import UserError
from bench.records import Transcription, Word

CUE_CHARACTERS = 84  # two lines of subtitles
CUE_S = 7.0
PAUSE_S = 1.0  # ends a cue or a turn


def as_text(result: Transcription) -> str:
    """One line, with a tag before each turn if the words have speakers."""
    if result.words and result.words[0].speaker:
        turns = groupby(result.words, lambda word: word.speaker)
        return " ".join(f"[Speaker {speaker}]: {_text(list(words))}" for speaker, words in turns) + "\n"
    return " ".join(result.text.split()) + "\n"


def as_json(result: Transcription) -> str:
    """One line with one object."""
    return json.dumps(asdict(result), ensure_ascii=False) + "\n"


def as_srt(result: Transcription) -> str:
    """Subtitles, from words that have times."""
    cues = []
    for number, (start_s, end_s, words) in enumerate(_stretches(result, CUE_S, CUE_CHARACTERS), start=1):
        speaker = f"[Speaker {words[0].speaker}]: " if words[0].speaker else ""
        cues.append(f"{number}\n{_clock(start_s)} --> {_clock(end_s)}\n{speaker}{_text(words)}\n\n")
    return "".join(cues)


def as_rttm(result: Transcription) -> str:
    """A line for each turn, from words that have speakers and times."""
    if result.words and not result.words[0].speaker:
        raise UserError("RTTM holds speaker turns, so it needs task=speakers")
    name = re.sub(r"\s+", "_", Path(result.path).stem)  # white space parts the fields
    return "".join(
        f"SPEAKER {name} 1 {start_s:.3f} {end_s - start_s:.3f} <NA> <NA> speaker_{words[0].speaker} <NA> <NA>\n"
        for start_s, end_s, words in _stretches(result, most_s=math.inf, most_characters=math.inf)
    )


class Format(NamedTuple):
    """How a transcript is written, and what its file's name ends in."""

    suffix: str
    write: Callable[[Transcription], str]


FORMATS = {
    "text": Format("txt", as_text),
    "json": Format("json", as_json),
    "srt": Format("srt", as_srt),
    "rttm": Format("rttm", as_rttm),
}


def _stretches(
    result: Transcription, most_s: float, most_characters: float
) -> Iterator[tuple[float, float, list[Word]]]:
    """Runs of one speaker's words without a pause."""
    words: list[Word] = []
    start_s = end_s = 0.0
    characters = 0
    for word in result.words or []:
        begins_s = word.start_s or 0.0
        ends_s = word.end_s or 0.0
        full = ends_s - start_s > most_s or characters + len(word.word) > most_characters
        if words and (full or word.speaker != words[0].speaker or begins_s - end_s > PAUSE_S):
            yield start_s, end_s, words
            words = []
        if not words:
            start_s = begins_s
            characters = 0
        words.append(word)
        end_s = ends_s
        characters += len(word.word) + 1
    if words:
        yield start_s, end_s, words


def _text(words: list[Word]) -> str:
    return " ".join(word.word for word in words)


def _clock(time_s: float) -> str:
    ms = round(time_s * 1000)
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02},{ms % 1000:03}"
