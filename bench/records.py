"""Plain values that every layer shares."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from datetime import date
from decimal import Decimal
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from bench.text import without_secrets

if TYPE_CHECKING:  # it imports NumPy, which `--help` need not wait for
    from bench.evidence import Frames, Tokens

SAMPLE_RATE = 16_000
LATTICE_KEY = "reference_lists"  # where a row has it, it stands for the row's text
DATA_PREFIX = "data_"  # before a column of the data that is named like a key of ours
LONGEST_CELL = 200  # characters of a cell that are kept; a longer one is prose, which nothing is sliced by


class Route(StrEnum):
    """Where a clip's decoding ended, from the cheapest on. A family from outside may name others."""

    gate = "gate"
    verify = "verify"
    fallback = "fallback"
    ar = "ar"
    ctc = "ctc"


ROUTES: tuple[str, ...] = tuple(route.value for route in Route)
PERCENTILES = {"p50": 0.5, "p95": 0.95, "p99": 0.99}  # of latency


def is_miniature(model: str) -> bool:
    """Whether a model's id or folder names one of the miniatures that ship with the package."""
    return model.rpartition("/")[2].startswith("granite-mini")


def joint_metric(metrics: Iterable[str]) -> str:
    """What a rate over these runs is called: `CER`, or `WER/CER` where a suite's mean has both."""
    return "/".join(sorted(set(metrics), key=lambda name: (name != "WER", name))) or "WER"


def lattice_text(value: object) -> str | None:
    """A reference with alternatives, which is a list of lists of spellings, as JSON. None for any other value."""
    if not isinstance(value, list):
        return None
    if not all(isinstance(slot, list) and all(isinstance(spelling, str) for spelling in slot) for slot in value):
        return None
    return json.dumps(value, ensure_ascii=False) if value else ""


@dataclass(frozen=True, slots=True)
class Word:
    """A word of a reference or a transcript. Times are seconds from the start of the clip."""

    word: str
    speaker: str | None = None
    start_s: float | None = None
    end_s: float | None = None


@dataclass(slots=True)
class Transcript:
    """What a system makes of one clip."""

    text: str
    route: str  # a `Route`, or one of an outside family's own
    ctc_text: str | None = None
    entropy: float | None = None  # the gate's score: by default the draft's peak entropy, in nats
    confidence: float | None = None  # the verifier's score: by default the weakest token's probability
    weakest_token: str | None = None
    probabilities: list[float] | None = None  # of each draft token, and of the end token if it was verified
    truncated: bool = False  # it stopped at the token limit
    llm_passes: int = 0
    language: str | None = None  # as the model detected it, with `dataset.language=auto`
    failure: str | None = None  # why the system has no answer, which makes the clip a failed row
    frames: "Frames | None" = field(default=None, compare=False)  # evidence, from a drafter or for a trace
    tokens: "Tokens | None" = field(default=None, compare=False)


@dataclass
class Transcription:
    """What `transcribe` makes of one file. Its times, and its words', count from the start of the file."""

    path: str
    start_s: float
    end_s: float
    text: str = ""
    words: list[Word] | None = None  # where there are speakers or times
    route: str | None = None
    truncated: bool = False
    failure: str | None = None


@dataclass(slots=True)
class Row:
    """One line of a manifest. The first five keys are the leaderboard's; the others are left out if None."""

    audio_filepath: str  # the row's id, which can repeat
    duration: float | None
    time: float | None
    text: str
    pred_text: str
    parent_id: str | None = None  # chunked sets: the session, whose whole reference is in `text`
    chunk_index: int | None = None
    chunk_count: int | None = None  # how many chunks the data set has for the session
    speaker: str | None = None  # or session: the unit that statistics resample
    route: str | None = None
    ctc_text: str | None = None
    entropy: float | None = None
    confidence: float | None = None
    weakest_token: str | None = None
    truncated: bool | None = None
    failure: str | None = None  # why the clip could not be read, or got no answer
    errors: int | None = None  # under the run's scoring version; a session's are on its first chunk
    ref_words: int | None = None
    tagged_text: str | None = None  # the answer with its speaker or time tags; `pred_text` has none
    wder: float | None = None
    cpwer: float | None = None
    aas_ms: float | None = None
    language: str | None = None  # as the model detected it
    arrival_s: float | None = None  # as planned, from the first request of a server run
    latency_s: float | None = None  # from its arrival to its text; offline runs have none
    columns: dict[str, str] | None = None  # the data's own, such as an accent; each is a key of the line

    @property
    def group(self) -> str | None:
        """What statistics resample it with."""
        return self.speaker or self.parent_id


_OWN_KEYS = frozenset(("run", LATTICE_KEY, *(key.name for key in fields(Row))))  # frames add `run`


def stored_column(name: str) -> str:
    """The key under which a manifest keeps this column of the data."""
    return DATA_PREFIX + name if name in _OWN_KEYS else name


def column_names(rows: Iterable[Row]) -> list[str]:
    """The keys of all these rows' `columns`."""
    return list(dict.fromkeys(name for row in rows for name in row.columns or ()))


def kept_cells(cells: Iterable[tuple[str, object]]) -> dict[str, str] | None:
    """A row's `columns`: of these names and values, the numbers, flags and short texts, all as text."""
    texts = {stored_column(_encodable(name)): _cell_text(value) for name, value in cells if name}
    return {name: text for name, text in texts.items() if text} or None


def _cell_text(value: object) -> str | None:
    """A value reads the same whether it came from a CSV file, JSON or Parquet."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return None if math.isnan(value) else str(value).removesuffix(".0")
    if not isinstance(value, str | int | Decimal | date) or len(str(value)) > LONGEST_CELL:
        return None
    text = _encodable(str(value).strip())
    return without_secrets(text) if "://" in text or "hf_" in text or "Bearer " in text else text


def _encodable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()


@dataclass
class Latency:
    """The `PERCENTILES` of some requests' latencies. One is None if it falls on requests that were never answered."""

    rows: int
    percentiles_s: dict[str, float | None]
    intervals_s: dict[str, list[float | None]]  # 95%; an end is None if the rows do not bound it
    too_few_rows: list[str]  # the percentiles that so few rows cannot estimate

    def estimate_s(self, percentile: str) -> float | None:
        """The percentile, if there are rows enough for it."""
        return None if percentile in self.too_few_rows else self.percentiles_s[percentile]


@dataclass(frozen=True)
class Signature:
    """Beside the config, all that can change a result."""

    model: str  # the Hub id, the folder's name or the served name
    model_revision: str  # the Hub commit, a digest of the folder's files, or what the user calls a server's state
    dataset: str  # the label in the manifest's name: PATH_NAME_SPLIT
    rows_digest: str  # of the ids and references that were scored, in order
    data_revision: str  # changes when the audio does
    scoring: str
    language: str
    hardware: str  # the device's name; for a CPU, with the thread count; for a served model, its address
    dtype: str | None  # None if the family ignores it
    code: str  # the release, and a digest of the family's decode path and of the scoring code
    libraries: dict[str, str]
    drafter: str | None = None  # a separate CTC model, named as `model` is
    drafter_revision: str | None = None
    drafter_code: str | None = None  # a digest of its family's decode path
    runs_on: str | None = None  # what runs the model, where `engine` does not tell
    unit: str = "word"  # or character
    rules: str | None = None  # the user's own normalizer and replacements, by their content
    gate: str | None = None  # with its options and, for a user's rule, a digest of its source
    verifier: str | None = None


@dataclass
class Run:
    """run.json. Counts are stored; `wer` (percent, two places) and `rtfx` repeat them for other readers.

    `wer`, `errors` and `words` are in `unit`, and `metric` is what tables call the rate.
    """

    format: int
    name: str  # the folder under runs/
    created: str  # ISO 8601, UTC
    command: str  # repeats this run alone
    commit: str | None  # of the git checkout that the command ran in
    config: dict[str, Any]  # a resolved `RunConfig`; keys that the method or the family ignores are None
    signature: Signature
    manifest: str  # a file name in the same folder
    rows: int
    subset: bool  # `max_eval_samples` left rows out
    wer: float
    wer_interval: list[float]  # 95%, in percent
    errors: int
    words: int
    insertions: int
    deletions: int
    substitutions: int
    rtfx: float
    audio_s: float
    time_s: float  # the median repeat's
    repeat_time_s: list[float]
    routes: dict[str, int]
    stage_s: dict[str, float]  # sums to `time_s`
    untimed_s: dict[str, float]  # load, read, warm_up
    peak_memory_bytes: int
    batch_size: int  # the most clips in flight; `auto` resolved
    llm_passes: int = 0
    dropped_rows: int = 0  # by the leaderboard's filter
    failed_rows: int = 0  # unreadable, empty or unanswered clips, scored as deletions
    unanswered_rows: int = 0  # those of them that the system failed, which the next command tries again
    truncated_rows: int = 0
    workers: int = 1
    total_rtfx: float | None = None  # of all workers together; `rtfx` is per device
    contended: bool = False  # other work kept it waiting for the CPU, so its RTFx is too low
    account: dict[str, int] | None = None  # what became of every row of the data set
    decode: str | None = None  # the folder under decodes/ that holds its transcripts and times
    decoded: str | None = None  # when that measurement began; ISO 8601, UTC
    time_estimated: bool = False  # the measurement had a few rows more or fewer
    parameters: int | None = None  # of the model, without any drafter; None if its family does not tell
    model_path: str | None = None  # of a user's own folder; it tells apart folders with the same last name
    notes: list[str] = field(default_factory=list)  # what a reader of the numbers must know
    wder: float | None = None
    cpwer: float | None = None
    aas_ms: float | None = None
    unit: str = "word"  # or character
    metric: str = "WER"  # or CER, or OIWER
    rules: dict[str, Any] | None = None  # the user's own `normalizer`, its `code`, and `replacements` as pairs
    keyword_recall: float | None = None  # percent of the references' `task.keywords` that were recognized
    keyword_precision: float | None = None  # percent of those in the transcripts that were said
    keyword_counts: dict[str, int] | None = None  # said, heard, correct
    columns: list[str] = field(default_factory=list)  # the keys of the manifest that are the data's own columns
    audio_digest: str | None = None  # of the rows' audio, which an edit to the data's table leaves as it is
    latency_s: dict[str, float | None] | None = None  # repeats the percentiles of `latency` for other readers
    latency: Latency | None = None  # of the median repeat
    route_latency: dict[str, Latency] = field(default_factory=dict)
    repeat_latency_s: list[dict[str, float | None]] = field(default_factory=list)  # each repeat's percentiles
    answered_rate: float | None = None  # requests a second, in a server run
    busy_share: float | None = None  # of a server run's length, with any request in flight
    overloaded: bool = False  # its queue kept growing

    @property
    def offline(self) -> bool:
        """Whether its RTFx is a throughput. In other scenarios it counts the busy time of a system that waits."""
        return self.latency is None
