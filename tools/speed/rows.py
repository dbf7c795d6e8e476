"""What the benchmark times."""

from dataclasses import dataclass, replace

SPECULATIVE, BEAMS = "decoding=speculative", "decoding.num_beams=2"
GATE_ONLY = f"{SPECULATIVE} decoding.ctc_threshold=99 decoding.confidence_threshold=0"
LIMIT = "decoding.max_new_tokens=200"  # the yardstick's
WHOLE_CLIPS = "model.max_clip_s=120"  # the yardstick cuts nothing
# The yardstick's settings, with {} for its batch size.
THEIR_BEAMS, THEIR_GREEDY, THEIR_GATE, THEIR_AR = "spec:{}:2:0.7:0.2", "spec:{}:1:0.7:0.2", "spec:{}:1:99:0", "ar:{}:1"
SHAPES = ("short", "long", "looping")


@dataclass(frozen=True)
class Row:
    group: str
    title: str
    settings: str
    yardstick: str | None = None
    required: float | None = None  # the least ratio on a GPU
    workload: str = "standard"

    @property
    def alone(self) -> bool:
        return "batch_size=1" in self.settings

    @property
    def plus(self) -> bool:
        return self.workload == "meetings"


MAIN = [
    Row("main", "speculative 0.7 / 0.2, 2 beams", f"{SPECULATIVE} {BEAMS}", THEIR_BEAMS, 6),
    Row("main", "speculative 0.7 / 0.2, greedy", SPECULATIVE, THEIR_GREEDY, 5.5),
    Row("main", "AR, greedy", "decoding=ar", THEIR_AR, 5),
    Row("main", "AR, 2 beams", f"decoding=ar {BEAMS}", "ar:{}:2", 6),
    Row("main", "everything passes the gate", GATE_ONLY, THEIR_GATE, 2.5),
    Row("main", "AR, one clip at a time", "decoding=ar batch_size=1", "ar:1:1", 7),
]
ROWS = [
    *MAIN,
    Row("methods", "BPE draft, 2 beams", f"{SPECULATIVE} {BEAMS} decoding.draft=bpe", THEIR_BEAMS),
    Row("methods", "resume, greedy", f"{SPECULATIVE} decoding.fallback=resume", THEIR_GREEDY),
    Row("methods", "verify_end, greedy", f"{SPECULATIVE} decoding.verify_end=true", THEIR_GREEDY),
    Row("methods", "lossless", "decoding=lossless", THEIR_AR),
    Row("methods", "lossless, one clip at a time", "decoding=lossless batch_size=1", "ar:1:1"),
    Row("methods", "CTC alone", "decoding=ctc", THEIR_GATE),
    Row("methods", "AR, repetition penalty 2", "decoding=ar decoding.repetition_penalty=2"),
    Row("tasks", "Plus: asr", "task=asr", workload="meetings"),
    Row("tasks", "Plus: speakers", "task=speakers", workload="meetings"),
    Row("tasks", "Plus: speakers, lossless", "task=speakers decoding=lossless", workload="meetings"),
    Row("tasks", "Plus: speakers, 3 segments", "task=speakers task.segments=3", workload="meetings"),
    Row("tasks", "Plus: timestamps", "task=timestamps", workload="meetings"),
    *(
        replace(row, group=shape, title=f"{shape}: {row.title}", required=(row.required or 0) * 2 / 3, workload=shape)
        for shape in SHAPES
        for row in MAIN
    ),
]
