"""The words in a file that lies beside a recording: plain text, or lines of a start, an end and a label."""

import re
from pathlib import Path

from bench.data.tables import read_lines
from bench.errors import UserError

LABEL_SUFFIXES = (".txt", ".lab")
NUMBER = r"\d+(?:[.,]\d+)?(?:e[-+]?\d+)?"
TIMED_LINE = re.compile(rf"({NUMBER})(\s+)({NUMBER})(?:\s+(.*))?")  # TIMIT, HTK and Audacity
TIME = r"(?:\d+[.:])+\d+(?:,\d+)?"
# Subtitles, Praat, Whisper's tokens, a time in brackets, and two times in a row as in STM, CTM and CSV.
HAS_TIMES = re.compile(
    rf"\d\s*-->|ooTextFile|<\|{TIME}\|>|^[\[(<]{TIME}[\])>]|{TIME}s?(?:\s*[,;|]\s*|\s+){TIME}\s*[^\d\s]"
)
EDGE_TIME = re.compile(rf"^\W?{TIME}\b|\b{TIME}\W?$|{TIME}\W+{TIME}|\b\d+\W+\d+$|^\d+\W+\d+\b")
SILENCES = frozenset(("sil", "sp", "spn", "pau", "h#", "silb", "sile", "!enter", "!exit", "sent-start", "sent-end"))
PHONE = re.compile(r"[a-z]{1,2}\d?(?:_[bies])?|[bdgkpt]cl|axr|ax-h|eng|epi|[^\x00-\x7f]{1,2}")
CONSONANT = re.compile(r"(?:[b-df-hj-np-tvwz]{1,2}|[bdgkpt]cl)(?:_[bies])?")
CONTEXT = re.compile(r"\w+(?:\^\w+)?-\w+\+\w+")  # a phone with its neighbours, in HTK and HTS
SCORE = re.compile(r"\s+-?\d+\.\d+$")
ADVICE = "keep only the words in it, or list text and times in a metadata.csv"


def read_label(path: Path) -> str:
    """The file's words. Times in any form but a start and an end before each label are refused."""
    # Audacity follows a label with a backslash and its frequencies, if it has any.
    lines = [line.strip() for _, line in read_lines(path) if line.strip() and not line.startswith("\\\t")]
    timed = [match for line in lines if (match := TIMED_LINE.fullmatch(line))]
    if lines and len(timed) == len(lines) and _are_times(timed):
        lines = _words_of(path, [match[4] or "" for match in timed])
    elif _has_other_times(lines):
        raise UserError(f"{path} holds times in a form that is not read; {ADVICE}")
    words = " ".join(lines).split()
    if len(words) > 1 and words[0] == path.stem and re.search(r"\d\D|\D\d", path.stem):
        del words[0]  # its id, as in a line of Kaldi's `text`
    return " ".join(words)


def _are_times(lines: list[re.Match[str]]) -> bool:
    """False for spoken numbers, as in "10 20 30" or "1 2 buckle my shoe"."""
    spans = [(float(line[1].replace(",", ".")), float(line[3].replace(",", "."))) for line in lines]
    if any(end < start for start, end in spans):
        return False
    if any(line[2] == "\t" or not (line[1] + line[3]).isdigit() for line in lines):
        return True
    if len(lines) > 1 and any(re.search(r"[^\W\d]", line[4] or "") for line in lines):
        return True
    return any(end - start >= (1000 if start else 100) for start, end in spans)


def _words_of(path: Path, labels: list[str]) -> list[str]:
    if all(SCORE.search(label) for label in labels):
        labels = [SCORE.sub("", label) for label in labels]
    labels = [label for label in labels if label and label.lower() not in SILENCES]
    firsts = [label.split()[0].lower() for label in labels]
    all_short = len(firsts) > 1 and all(PHONE.fullmatch(first) or first in SILENCES for first in firsts)
    if (all_short and any(map(CONSONANT.fullmatch, firsts))) or any(map(CONTEXT.match, firsts)):
        raise UserError(f"{path} holds phones, not words; {ADVICE}")
    if labels and all(re.fullmatch(r"\S+:", first) for first in firsts):
        raise UserError(f"{path} names a speaker or a channel before each turn; {ADVICE}, or in an STM file")
    return labels


def _has_other_times(lines: list[str]) -> bool:
    if any(HAS_TIMES.search(line) for line in lines[:3]):
        return True
    worded = [line for line in lines if re.search(r"[^\W\d]", line)]
    if len(worded) > 1 and all(re.match(r"\d+\s", line) for line in worded):
        return True  # HTK with starts only
    marked = sum(bool(EDGE_TIME.search(line)) for line in lines)
    return bool(worded) and marked >= max(2, len(lines) / 3)
