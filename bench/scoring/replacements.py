"""A user's table of spellings that count as the same: reading it, and applying it."""

import codecs
import csv
import io
import json
import unicodedata
from collections.abc import Callable
from pathlib import Path

import regex
import yaml

from bench.errors import UserError
from normalizer.locales import UNSPACED, piece_spans, pieces

Pairs = tuple[tuple[str, str], ...]

_HEADERS = (("from", "to"), ("old", "new"), ("source", "target"), ("find", "replace"))
_SYMBOL = regex.compile(r"[[\p{S}\p{P}]--['’\p{Pd}]]", regex.VERSION1)
_IN_WORD = rf"[\w--{UNSPACED}]"


def read_replacements(path: Path) -> Pairs:
    """The pairs of a YAML or JSON mapping, or of a table with two columns."""
    try:
        data = path.read_bytes()
        utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        pairs = _parse(data.decode("utf-16" if utf16 else "utf-8-sig"), path.suffix.lower())
    except UnicodeError:
        raise UserError(f"the replacements in {path} are not UTF-8") from None
    except (OSError, ValueError, RecursionError, csv.Error, yaml.YAMLError) as error:
        raise UserError(f"cannot read the replacements in {path}: {' '.join(str(error).split())}") from None
    if not pairs:
        raise UserError(f"{path} holds no replacements")
    if not all(isinstance(old, str) and isinstance(new, str) and old.strip() for old, new in pairs):
        raise UserError(f"each replacement in {path} must be a word or phrase, and one text to put in its place")
    return tuple(dict.fromkeys((old.strip(), new.strip()) for old, new in pairs))


def _parse(text: str, suffix: str) -> list[tuple[str, str]]:
    if suffix in (".json", ".yaml", ".yml"):
        # The base loader makes only strings, where others would read `no` as false and `007` as 7.
        table = json.loads(text) if suffix == ".json" else yaml.load(text, yaml.BaseLoader) or {}
        if not isinstance(table, dict):
            raise ValueError("expected a mapping from each spelling to its replacement")
        return list(table.items())
    first_line = text.lstrip().partition("\n")[0]
    delimiter = next((mark for mark in "\t;" if mark in first_line), ",")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    pairs = []
    for cells in reader:
        if not "".join(cells).strip():
            continue
        if len(cells) != 2:
            raise ValueError(f"line {reader.line_num} must have two columns")
        pairs.append((cells[0], cells[1]))
    has_header = pairs and tuple(cell.strip().lower() for cell in pairs[0]) in _HEADERS
    return pairs[1:] if has_header else pairs


class Replacer:
    """A normalizer followed by replacements of whole words and phrases, the longest first, in one pass.

    The entries are normalized too. One with a symbol, such as `C++`, would not survive that, so it is replaced in
    the raw text, whatever its case.
    """

    def __init__(self, pairs: Pairs, normalize: Callable[[str], str]) -> None:
        self._normalize = normalize
        self._phrases: dict[tuple[str, ...], str] = {}
        raw: dict[str, str] = {}
        for old, new in pairs:
            phrase = tuple(pieces(normalize(old)))
            replacement = " ".join(normalize(new).split())
            if not phrase or (_SYMBOL.search(old) and normalize(old) != old):
                chosen = normalize(raw.setdefault(unicodedata.normalize("NFC", old).lower(), new))
            else:
                chosen = self._phrases.setdefault(phrase, replacement)
            if chosen.split() != replacement.split():
                raise UserError(f"{old!r} has two replacements: {chosen!r} and {replacement!r}")
        self._first_pieces = {phrase[0] for phrase in self._phrases}
        self._sizes = sorted({len(phrase) for phrase in self._phrases}, reverse=True)
        self._raw = sorted(raw.items(), key=lambda pair: -len(pair[0]))
        self._raw_pattern = regex.compile("|".join(f"({_whole(old)})" for old, _ in self._raw), regex.V1 | regex.I)

    def __call__(self, text: str) -> str:
        """The normalized text with its replacements."""
        if self._raw:
            text = unicodedata.normalize("NFC", text)
            text = self._raw_pattern.sub(lambda match: f" {self._raw[match.lastindex - 1][1]} ", text)
        text = self._normalize(text)
        return text if self._first_pieces.isdisjoint(pieces(text)) else self._replace_phrases(text)

    def _replace_phrases(self, text: str) -> str:
        spans = piece_spans(text)
        found = tuple(text[start:end] for start, end in spans)
        parts = []
        copied = 0
        for at, (start, _) in enumerate(spans):
            if start < copied or found[at] not in self._first_pieces:
                continue
            phrases = (found[at : at + size] for size in self._sizes)
            if phrase := next(filter(self._phrases.__contains__, phrases), None):
                parts += [text[copied:start], self._phrases[phrase]]
                copied = spans[at + len(phrase) - 1][1]
        return "".join(parts) + text[copied:]


def _whole(literal: str) -> str:
    """A pattern for the text where it is not part of a longer word."""
    before = f"(?<!{_IN_WORD})" if regex.match(_IN_WORD, literal[0], regex.V1) else ""
    after = f"(?!{_IN_WORD})" if regex.match(_IN_WORD, literal[-1], regex.V1) else ""
    return before + regex.escape(literal) + after
