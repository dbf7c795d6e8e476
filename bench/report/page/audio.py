"""The clips of the listed utterances, read again from their data sets and compressed for the page."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import soundfile

from bench.analysis.rescoring import aligner
from bench.analysis.results import Result
from bench.config.choices import Sample
from bench.config.dataset import DatasetConfig
from bench.data.corpus import Corpus, Selection
from bench.errors import UserError
from bench.records import SAMPLE_RATE
from bench.report.page.packing import encoded
from bench.report.page.utterances import Block, row_key
from bench.store.files import from_known_keys

MOST_AUDIO_S = 3600  # for the whole page: about 20 MB of it
LONGEST_CLIP_S = 60

_COMPRESSION = 0.85  # MP3, which every browser plays, at 32 kbit/s


@dataclass
class Clips:
    """The audio in a page."""

    mp3: dict[str, str] = field(default_factory=dict)  # in base64, by `BLOCK-ROW`
    problems: list[str] = field(default_factory=list)


def listed_clips(blocks: Sequence[Block], results: Sequence[Result]) -> Clips:
    """Each block gets an equal share of the limit, and spends it on its first rows, which are the most telling."""
    by_name = {result.name: result for result in results}
    clips = Clips()
    for block in blocks:
        own = [by_name[name] for name in block.runs if not by_name[name].outside]
        if not own:  # a manifest from outside does not say where its audio is
            continue
        result = own[-1]
        try:
            for row, audio in _read(block, result, MOST_AUDIO_S / len(blocks)):
                clips.mp3[f"{block.name}-{row}"] = encoded(_mp3(audio))
        except (UserError, OSError) as error:
            clips.problems.append(f"the audio of {result.dataset}: {error}")
    return clips


def _read(block: Block, result: Result, budget_s: float) -> Iterator[tuple[int, np.ndarray]]:
    if not block.rows:
        return
    selection = _select(result)
    places: dict[tuple[str, ...], list[int]] = {}
    listed_ids = {row_id for row_id, _ in block.rows}
    for index, utterance in enumerate(selection.utterances):
        if utterance.id in listed_ids:
            places.setdefault(tuple(row_key(utterance.id, utterance.text)), []).append(index)
    rows = {}
    for row, (key, duration_s) in enumerate(zip(block.rows, block.durations_s, strict=True)):
        found = places.get(tuple(key), [])
        budget_s -= min(duration_s or LONGEST_CLIP_S, LONGEST_CLIP_S)
        if len(found) == 1 and budget_s >= 0:  # of two rows that look alike, neither is known to be the one
            rows[found[0]] = row
    for clip in selection.clips(sorted(rows)):
        if not clip.failure:
            yield rows[clip.index], clip.audio[: LONGEST_CLIP_S * SAMPLE_RATE]


def _select(result: Result) -> Selection:
    """The rows as the run chose them. `UserError` if the audio is no longer what it heard."""
    config = result.run.config
    corpus = Corpus(from_known_keys(DatasetConfig, config["dataset"]), bool(config.get("streaming")))
    if corpus.revision != result.data.revision:
        raise UserError("the data set has changed since the run")
    return corpus.select(
        aligner(result.scorer).keeps,
        limit=config.get("max_eval_samples"),
        seed=config.get("seed", 0),
        first=config.get("sample") == Sample.first,
    )


def _mp3(audio: np.ndarray) -> bytes:
    file = io.BytesIO()
    soundfile.write(
        file, audio.clip(-1, 1), SAMPLE_RATE, format="MP3", compression_level=_COMPRESSION, bitrate_mode="CONSTANT"
    )
    return file.getvalue()
