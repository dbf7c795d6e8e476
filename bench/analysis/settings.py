"""The one definition of "the same setting". Means, baselines, reruns and `compare`'s pairs all start from it."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple

from bench.config.checks import KEYS_OF_METHOD, SEARCH_KEYS
from bench.config.choices import Method, Scenario
from bench.config.overrides import NOT_SETTINGS, flattened, plain
from bench.config.run import RunConfig
from bench.records import Run
from bench.text import natural_order

MODEL = "model"
REVISION = "revision"
DRAFTER = "drafter"
METHOD = "decoding.method"
BEAMS = "decoding.num_beams"
DRAFT_HEAD = "decoding.draft"
GATE = "decoding.ctc_threshold"
VERIFIER = "decoding.confidence_threshold"
RULE_OPTIONS = ("decoding.gate_options.", "decoding.verifier_options.")  # what the keys of those start with
MAX_CLIP = "model.max_clip_s"  # its default is the family's, and can change with a release
BATCH = "batch_size"
TASK = "task.name"
SCENARIO = "scenario.name"
RATE = "scenario.rate"
ARRIVAL_SEED = "scenario.arrival_seed"
HARDWARE = "hardware"
DTYPE = "dtype"
ENGINE = "engine"
RUNS_ON = "runs_on"
SCORING = "scoring"
UNIT = "unit"
RULES = "rules"
CODE = "code"
LIBRARIES = "libraries"
DRAFTER_REVISION = "drafter_revision"
DRAFTER_CODE = "drafter_code"
DRAFTER_KEYS = (DRAFTER, DRAFTER_REVISION, DRAFTER_CODE)

# A run under other versions repeats an experiment, and takes the place of the earlier run.
VERSIONS = (CODE, DRAFTER_CODE, LIBRARIES, RUNS_ON)
WEIGHTS = (REVISION, DRAFTER_REVISION)
SCORING_KEYS = (SCORING, UNIT, RULES)
RULE_SOURCES = ("normalizer", "replacements")  # the signature knows them by their content
# What `compare` is there to check the effect of, so that it pairs runs across these.
ENVIRONMENT = (*WEIGHTS, HARDWARE, DTYPE, *SCORING_KEYS, *VERSIONS)

_CHOOSE_ROWS = ("dataset", "max_eval_samples", "sample", "seed", "streaming")
_IN_SIGNATURE = (
    "device",
    DTYPE,
    SCORING,
    UNIT,
    *RULE_SOURCES,
    "model.id",
    "model.revision",
    "model.url",
    "decoding.drafter",
    "decoding.drafter_revision",
)
CHANGE_NO_FIGURE = (*NOT_SETTINGS, "repeats", "allow_implausible", "language_named", "in_suite", "model.key_env")
_LEFT_OUT = {*CHANGE_NO_FIGURE, *_CHOOSE_ROWS, *_IN_SIGNATURE}
_SIGNED_DATA = ("dataset", "rows_digest", "data_revision", "language")
_SIGNED_TOO = (*_SIGNED_DATA, "gate", "verifier")  # the config has the rules key by key


class Kind(StrEnum):
    """The built-in ways to decode, from AR to CTC, as tables and figures name them."""

    ar = "AR"
    lossless = "Lossless"
    both_checks = "Speculative"
    verifier_only = "Verifier only"
    gate_only = "Gate only"
    ctc = "CTC"


_KIND_OF_METHOD = {Method.ar: Kind.ar, Method.lossless: Kind.lossless, Method.ctc: Kind.ctc}


class Data(NamedTuple):
    """Equal for runs that were scored on the same rows of the same audio."""

    label: str
    rows_digest: str
    revision: str
    language: str

    @classmethod
    def of(cls, run: Run) -> "Data":
        """What the run's signature says of its data."""
        return cls._make(getattr(run.signature, name) for name in _SIGNED_DATA)


@dataclass(frozen=True)
class Setting:
    """All that makes a run's figures, other than its data: config keys and signature fields, by dotted key.

    A key that is absent is the same as one that is None.
    """

    values: Mapping[str, Any] = field(compare=False)
    _identity: frozenset[tuple[str, Any]] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        identity = frozenset(item for item in self.values.items() if item[1] is not None)
        object.__setattr__(self, "_identity", identity)

    @classmethod
    def of(cls, run: Run) -> "Setting":
        """The run's setting. A key that is newer than the run has its default."""
        config = default_values() | hashable_values(run.config)
        chosen = {key: value for key, value in config.items() if _LEFT_OUT.isdisjoint((key, key.partition(".")[0]))}
        signed = {key: value for key, value in asdict(run.signature).items() if key not in _SIGNED_TOO}
        values = {MODEL: signed.pop("model"), REVISION: signed.pop("model_revision")} | chosen | signed
        values[BATCH] = str(values[BATCH])
        values[LIBRARIES] = ", ".join(f"{name} {version}" for name, version in sorted(signed[LIBRARIES].items()))
        unresolved = cls(values)
        return cls({key: value if unresolved.reads(key) else None for key, value in values.items()})

    def __getitem__(self, key: str) -> Any:
        return self.values.get(key)

    def __iter__(self) -> Iterator[str]:
        return iter(self.values)

    def without(self, *keys: str) -> "Setting":
        """Equal for settings that differ only in `keys`."""
        return Setting({key: value for key, value in self.values.items() if key not in keys})

    def with_value(self, key: str, value: Any) -> "Setting":
        """A copy with one value changed."""
        return Setting({**self.values, key: value})

    def differences(self, other: "Setting") -> list[str]:
        """The keys whose values differ."""
        return [key for key in dict.fromkeys([*self, *other]) if self[key] != other[key]]

    @property
    def scoring(self) -> tuple[str, str, str]:
        """Equal for runs that were scored by the same version, unit and rules of the user's."""
        return self[SCORING], self[UNIT], self[RULES] or ""

    def reads(self, key: str) -> bool:
        """False for a key that has no effect on this setting's method."""
        if key in DRAFTER_KEYS:
            return self[DRAFTER] is not None
        if key == DRAFT_HEAD and self[DRAFTER] is not None:
            return False
        group, _, name = key.partition(".")
        used = KEYS_OF_METHOD.get(self[METHOD], SEARCH_KEYS)
        return group != "decoding" or key == METHOD or name.partition(".")[0] in used

    def mismatches_with_ar(self, ar: "Setting") -> list[str]:
        """Why an AR run is no baseline for this one: the keys that both read, and that differ."""
        return [key for key in self.differences(ar) if key != METHOD and self.reads(key) and ar.reads(key)]

    @property
    def kind(self) -> str:
        """A `Kind`, or else the method of an outside family."""
        method = self[METHOD]
        if method != Method.speculative:
            return _KIND_OF_METHOD.get(method, str(method).capitalize())
        gate_shut = self[GATE] < 0
        verifier_rejects = self[VERIFIER] > 1
        if gate_shut == verifier_rejects:
            return Kind.both_checks
        return Kind.verifier_only if gate_shut else Kind.gate_only

    @property
    def order(self) -> tuple[Any, ...]:
        """Sorts like settings together, each group from AR to CTC."""
        kinds = list(Kind)
        rank = kinds.index(Kind(self.kind)) if self.kind in kinds else len(kinds)
        batch = int(self[BATCH]) if self[BATCH].isdecimal() else float("inf")
        model = natural_order(self[MODEL])
        group = (model, self[HARDWARE], self[ENGINE] or "", batch, self[BEAMS] or 1, self[DRAFTER] or "")
        return (
            self[SCENARIO] or Scenario.offline,
            self[RATE] or 0,
            *group,
            rank,
            self[GATE] or 0,
            -(self[VERIFIER] or 0),
            str(self.values),
        )


def hashable_values(tree: dict[str, Any]) -> dict[str, Any]:
    """By dotted key, with lists as text."""
    return {key: ", ".join(map(str, value)) if isinstance(value, list) else value for key, value in flattened(tree)}


@cache
def default_values() -> dict[str, Any]:
    """The default of every config key."""
    return hashable_values(plain(RunConfig()))
