"""A folder of audio files, each with its text in a file beside it or in `dataset.references`."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from bench.config.dataset import DatasetConfig
from bench.data.audio import probe
from bench.data.drafts import Drafts
from bench.data.labels import LABEL_SUFFIXES, read_label
from bench.data.listing import is_audio, walk
from bench.data.record import Record
from bench.data.repository import Folder
from bench.data.splits import ALL, Split, choose_rows, is_split_name, own_split
from bench.data.tables import TextTable
from bench.errors import UserError

UNREAD_LABELS = (".srt", ".vtt", ".textgrid", ".eaf", ".trs", ".trn", ".cha", ".wrd", ".stm", ".ctm")
DOCUMENT = re.compile(r"(read_?me|licen[cs]e|copying|notice|notes?|changelog|citation|todo)([-_. ].*)?", re.IGNORECASE)


@dataclass
class _Pair:
    path: Path  # of the audio; for a text that has none, the text's without its suffix
    labels: list[Path] = field(default_factory=list)
    siblings: list[Path] = field(default_factory=list)  # other files of the same name
    has_audio: bool = True


def open_pairs(folder: Path, config: DatasetConfig) -> Split:
    """A row for each audio file of the split, and for each text whose audio is missing."""
    pairs = _find_pairs(folder, with_labels=not config.references)
    if not config.references and not any(pair.labels for pair in pairs if pair.has_audio):
        found = "audio but no references" if any(pair.has_audio for pair in pairs) else "no audio files"
        raise UserError(
            f"{folder} has {found}; put each file's text in a .txt file of the same name, "
            "add a metadata.csv or set dataset.references"
        )
    split, inside = _choose_split(folder, pairs, config.split)
    chosen = [pair for pair, is_inside in zip(pairs, inside, strict=True) if is_inside]
    root = folder  # where the rows' ids start
    top = chosen[0].path.relative_to(folder).parts[0]
    if not config.references and top.casefold() == split and all(p.path.is_relative_to(folder / top) for p in chosen):
        root = folder / top
    others = [
        Record(str(pair.path), "", {"audio": os.path.relpath(pair.path, root)})
        for pair, is_inside in zip(pairs, inside, strict=True)
        if not is_inside
    ]
    skipped_references = 0
    if config.skip_unmatched and not config.references:
        skipped_references = sum(not pair.has_audio for pair in chosen)
        chosen = [pair for pair in chosen if pair.has_audio and pair.labels]

    drafts = Drafts()
    records = []
    labels = []
    for pair in chosen:
        record = Record(str(pair.path), "", {"audio": str(pair.path.relative_to(root))})
        if not config.references:
            label, record.cells["text"] = _reference(pair, drafts)
            record.file = str(label)
            labels.append(label)
        records.append(record)
    if not config.references:
        _refuse_documents(chosen, records)
    return Split(
        TextTable(records),
        Folder(root, labels, exact=True),
        split=split,
        listed=False,
        others=TextTable(others),
        source=root,
        skipped_references=skipped_references,
        drafts=sum(label in drafts for label in labels),
    )


def label_beside(audio: Path, drafts: Drafts) -> Path | None:
    """A reference that lies beside this file."""
    suffixes = (*LABEL_SUFFIXES, *map(str.upper, LABEL_SUFFIXES))
    candidates = (audio.with_name(stem + suffix) for stem in (audio.stem, audio.name) for suffix in suffixes)
    return next((label for label in candidates if label.is_file() and label not in drafts), None)


def _find_pairs(folder: Path, with_labels: bool) -> list[_Pair]:
    files = sorted(map(Path, walk(folder)))
    labels: dict[Path, list[Path]] = defaultdict(list)
    siblings: dict[Path, list[Path]] = defaultdict(list)
    for file in files if with_labels else ():
        if not is_audio(file.name):
            (labels if file.suffix.lower() in LABEL_SUFFIXES else siblings)[file.with_suffix("")].append(file)

    pairs = []
    for audio in (file for file in files if is_audio(file.name)):
        stem = audio.with_suffix("")
        pairs.append(_Pair(audio, labels.get(stem, []) + labels.get(audio, []), siblings.get(stem, [])))
    taken = {label for pair in pairs for label in pair.labels}
    for stem, texts in labels.items():
        if texts[0] in taken:
            continue
        # Audio is known by its content too, whatever its name ends in.
        if unlisted := next((file for file in (stem, *siblings[stem]) if file.is_file() and probe(file)), None):
            pairs.append(_Pair(unlisted, texts))
        elif not _is_document(stem.relative_to(folder)):
            pairs.append(_Pair(stem, texts, has_audio=False))
    return pairs


def _is_document(path: Path) -> bool:
    return bool(DOCUMENT.fullmatch(path.name)) or path.parts[0].lower() in ("doc", "docs")


def _choose_split(folder: Path, pairs: list[_Pair], wanted: str | None) -> tuple[str, list[bool]]:
    """A file's split is the first folder on the way to it that is named as one."""
    marks = [next(filter(is_split_name, pair.path.relative_to(folder).parts[:-1]), None) for pair in pairs]
    names = sorted(set(filter(None, marks)))
    if not names:
        return own_split(folder, wanted), [True] * len(pairs)
    unmarked = next((pair for pair, mark in zip(pairs, marks, strict=True) if not mark), None)
    if unmarked and not wanted:
        if len(names) == 1 and names[0].lower() in ("dev", "val"):  # among other folders, a speaker's name
            return "", [True] * len(pairs)
        raise UserError(
            f"{folder} has folders that are named as splits, and also {unmarked.path} outside them; "
            f"set dataset.split to one of: {', '.join(names)}, {ALL}"
        )
    return choose_rows(marks, wanted, str(folder))


def _reference(pair: _Pair, drafts: Drafts) -> tuple[Path, str]:
    """The file that holds the pair's text, and that text. A model's draft counts only where nothing else does."""
    written = [label for label in pair.labels if label not in drafts]
    unread = [file for file in pair.siblings if file.suffix.lower() in UNREAD_LABELS and file not in drafts]
    if unread and not written:
        raise UserError(f"{unread[0]} is in a format that is not read beside audio; put its words in a .txt file")
    if not pair.labels:
        raise UserError(
            f"{pair.path} has no text: write it in {pair.path.stem}.txt, or set dataset.skip_unmatched=true"
        )
    label, *more = written or pair.labels
    text = read_label(label)
    for other in more:
        if _spoken(read_label(other)) != _spoken(text):
            raise UserError(f"{label} and {other} give different text for one recording; remove one of them")
    return label, text


def _spoken(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _refuse_documents(pairs: list[_Pair], records: list[Record]) -> None:
    """A text with no audio counts as deletions, unless it is far too long to be one more reference."""
    lengths = [len(record.cells["text"].split()) for record in records]
    longest = max((length for pair, length in zip(pairs, lengths, strict=True) if pair.has_audio), default=0)
    for pair, record, length in zip(pairs, records, lengths, strict=True):
        if not pair.has_audio and length > 2 * longest + 50:
            raise record.error(
                "it has no audio, and is much longer than the references that do; "
                "add its audio, or set dataset.skip_unmatched=true"
            )
