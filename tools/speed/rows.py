"""What the benchmark times, against what, and the ratio that it must reach."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import StrEnum

from bench.errors import UserError


class PeerName(StrEnum):
    """What a row can be timed against."""

    ctranslate2_float32 = "CTranslate2 float32"
    ctranslate2_int8 = "CTranslate2 int8"
    onnx_float32 = "ONNX Runtime float32"
    onnx_int8 = "ONNX Runtime int8"
    plain_loop = "stock transformers"
    leaderboard = "engine=transformers"
    yardstick = "the yardstick"


class Group(StrEnum):
    """The main rows, Granite's other methods, and the tasks of its Plus model."""

    main = "main"
    methods = "methods"
    tasks = "tasks"


class Shape(StrEnum):
    """A row's input. All but the first must reach `SHAPE_SHARE` of its ratio."""

    standard = "standard"
    short = "short"
    long = "long"
    recording = "recording"
    beams = "beams"
    alone = "alone"
    looping = "looping"


SHAPE_SHARE = 2 / 3
ALL_SHAPES = "shapes"  # names all but the standard one


@dataclass(frozen=True)
class Row:
    """One comparison."""

    model: str  # a preset, but for the Plus miniature
    title: str
    peers: tuple[PeerName, ...] = ()  # the fastest counts; the likeliest comes first
    required: float | None = None  # the least ratio
    settings: str = ""
    nearest: str | None = None  # the peer's settings, where it has nothing like ours
    dtypes: tuple[str, ...] = ("auto",)  # the fastest counts
    required_rtfx: float | None = None
    beams: int | None = None  # for `Shape.beams`
    group: Group = Group.main
    shape: Shape = Shape.standard

    @property
    def peer_settings(self) -> str:
        """What the peer is to do, in our keys."""
        return self.settings if self.nearest is None else self.nearest


FLOAT32, NARROW = ("float32",), ("bfloat16", "int8")
AR, SPECULATIVE, BEAMS = "decoding=ar", "decoding=speculative", "decoding.num_beams=2"
GATE_ONLY = f"{SPECULATIVE} decoding.ctc_threshold=99 decoding.confidence_threshold=0"
WHISPER_LIMIT = "decoding.max_new_tokens=224"  # CTranslate2's, which is half of the decoder's positions
WHISPER_BEAMS = 5  # faster-whisper's default
YARDSTICK, LEADERBOARD = (PeerName.yardstick,), (PeerName.leaderboard,)
MINI, TWIN = "granite-mini", "granite-4.0-1b"
MINI_PLUS, TWIN_PLUS = "granite-mini-plus", "granite-4.1-2b-plus"


def _whisper_rows(model: str) -> list[Row]:
    row = Row(model, "float32", (PeerName.ctranslate2_float32,), 1.6, WHISPER_LIMIT, dtypes=FLOAT32)
    row = replace(row, beams=WHISPER_BEAMS)
    return [row, replace(row, title="fastest dtype", peers=(PeerName.ctranslate2_int8,), required=2, dtypes=NARROW)]


def _method_rows(model: str) -> list[Row]:
    rows = [
        Row(model, "BPE draft", YARDSTICK, settings=f"{SPECULATIVE} decoding.draft=bpe", nearest=SPECULATIVE),
        Row(model, "resume", YARDSTICK, settings=f"{SPECULATIVE} decoding.fallback=resume", nearest=SPECULATIVE),
        Row(model, "verify_end", YARDSTICK, settings=f"{SPECULATIVE} decoding.verify_end=true", nearest=SPECULATIVE),
        Row(model, "lossless", YARDSTICK, settings="decoding=lossless", nearest=AR),
        Row(model, "CTC alone", YARDSTICK, settings="decoding=ctc", nearest=GATE_ONLY),
        Row(model, "AR, repetition penalty 2", settings=f"{AR} decoding.repetition_penalty=2"),
    ]
    return [replace(row, group=Group.methods) for row in rows]


def _task_rows(model: str) -> list[Row]:
    tasks = {
        "asr": "task=asr",
        "speakers": "task=speakers",
        "speakers, lossless": "task=speakers decoding=lossless",
        "speakers, 3 segments": "task=speakers task.segments=3",
        "timestamps": "task=timestamps",
    }
    return [Row(model, title, settings=settings, group=Group.tasks) for title, settings in tasks.items()]


CPU_ROWS = [
    *_whisper_rows("whisper-base"),
    *_whisper_rows("whisper-small"),
    Row("parakeet-ctc-0.6b", "float32", (PeerName.plain_loop,), 1.8, dtypes=FLOAT32),
    Row("parakeet-ctc-0.6b", "fastest dtype", (PeerName.onnx_int8, PeerName.onnx_float32), 1.3, dtypes=NARROW),
    Row("wav2vec2-base-960h", "float32", (PeerName.plain_loop,), 1.8, dtypes=FLOAT32),
    Row(MINI, "AR", YARDSTICK, 3, AR, beams=2),
    Row(MINI, "speculative", YARDSTICK, 3, SPECULATIVE, beams=2),
    Row(MINI, "everything passes the gate", YARDSTICK, settings=GATE_ONLY, group=Group.methods),
    *_method_rows(MINI),
    *_task_rows(MINI_PLUS),
]
GPU_ROWS = [
    Row(TWIN, "speculative, 2 beams", YARDSTICK, 10, f"{SPECULATIVE} {BEAMS}"),
    Row(TWIN, "speculative", YARDSTICK, 5.5, SPECULATIVE, group=Group.methods),
    Row(TWIN, "AR", YARDSTICK, 5, AR, group=Group.methods),
    Row(TWIN, "AR, 2 beams", YARDSTICK, 6, f"{AR} {BEAMS}", group=Group.methods),
    Row(TWIN, "everything passes the gate", YARDSTICK, 2.5, GATE_ONLY, group=Group.methods),
    *_method_rows(TWIN),
    *_task_rows(TWIN_PLUS),
    Row("qwen3-asr-1.7b", "AR", LEADERBOARD, 5, beams=2),
    Row("cohere-transcribe-03-2026", "AR", LEADERBOARD, 5, beams=2),
    Row("whisper-large-v3-turbo", "AR", LEADERBOARD, 1.7, beams=2),
    Row("parakeet-tdt-0.6b-v3", "greedy", LEADERBOARD, required_rtfx=15_000),  # on an H200
]
MODELS = list(dict.fromkeys(row.model for row in CPU_ROWS + GPU_ROWS))


def _in_shape(row: Row, shape: Shape) -> Row | None:
    """The row on another input, if that applies to it."""
    if shape == Shape.standard:
        return row
    lacks_beams = shape == Shape.beams and not row.beams
    never_loops = shape == Shape.looping and row.model not in (MINI, TWIN)
    if row.group == Group.tasks or lacks_beams or never_loops:
        return None
    return replace(
        row,
        shape=shape,
        settings=f"{row.settings} decoding.num_beams={row.beams}" if shape == Shape.beams else row.settings,
        required=row.required and row.required * SHAPE_SHARE,
        required_rtfx=None,
    )


def chosen_rows(names: Collection[str], on_gpu: bool, dtypes: Collection[str] = (), title: str = "") -> list[Row]:
    """The rows of the named models, groups and shapes: by default the device's main rows on the standard input.

    With `dtypes`, a row that names its own keeps only these. A row's title must contain `title`.
    """
    if unknown := set(names) - {*MODELS, *Group, *Shape, ALL_SHAPES}:
        raise UserError(f"no model, group or shape is named {min(unknown)}; --help lists them")
    rows = [row for row in CPU_ROWS + GPU_ROWS if row.model in names] or (GPU_ROWS if on_gpu else CPU_ROWS)
    groups = [group for group in Group if group in names] or [Group.main]
    shapes = [shape for shape in Shape if shape in names or (ALL_SHAPES in names and shape != Shape.standard)]
    chosen: list[Row] = []
    for row in rows:
        kept = tuple(dtype for dtype in row.dtypes if not dtypes or dtype in (*dtypes, "auto"))
        if kept and row.group in groups and title in row.title:
            chosen += filter(
                None, (_in_shape(replace(row, dtypes=kept), shape) for shape in shapes or [Shape.standard])
            )
    if not chosen:
        raise UserError("no row is left by this choice of models, groups, shapes, dtypes and title")
    return chosen
