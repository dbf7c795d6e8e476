"""The settings of one run. docs/configuration.md describes each key."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bench.config.choices import DraftHead, Dtype, EngineName, Fallback, Method, Sample, Scenario, Task
from bench.config.dataset import DatasetConfig

PLAIN_INSTRUCTION = "can you transcribe the speech into a written format?"
DEFAULT_GATE = "peak_entropy"
DEFAULT_VERIFIER = "min_probability"
NOT_A_KEY = {"omegaconf_ignore": True}  # marks what the command line finds out, and no user sets


@dataclass
class DecodingConfig:
    """How audio becomes text. Once resolved, the keys that the method ignores are None."""

    method: str = Method.auto.value  # a `Method`, or one of an outside family's own
    num_beams: int | None = 1
    max_new_tokens: int | None = None
    repetition_penalty: float | None = 1.0
    ctc_threshold: float | None = 0.7
    confidence_threshold: float | None = 0.2
    draft: DraftHead | None = DraftHead.char
    drafter: str | None = None  # a CTC model that drafts in place of the model's own head
    drafter_revision: str | None = None
    fallback: Fallback | None = Fallback.restart
    verify_end: bool | None = False
    gate: str | None = DEFAULT_GATE  # a built-in rule, or the dotted path of a `GateRule`
    gate_options: dict[str, Any] = field(default_factory=dict)
    gate_revision: str | None = None  # a digest of the source of a user's rule
    verifier: str | None = DEFAULT_VERIFIER
    verifier_options: dict[str, Any] = field(default_factory=dict)
    verifier_revision: str | None = None

    @property
    def traces(self) -> bool:
        """Whether this is a tuning's pass, which accepts no draft and keeps all evidence. No user can ask for one."""
        return self.confidence_threshold == math.inf

    @property
    def needs_frames(self) -> bool:
        """Whether the drafter must give more than its peak entropy. A user's verifier may read its frames too."""
        return self.traces or self.gate not in (None, DEFAULT_GATE) or not (self.verifier or "none").isidentifier()

    @property
    def needs_tokens(self) -> bool:
        """Whether the main model must give more than the probability of each token."""
        return self.traces or self.verifier not in (None, DEFAULT_VERIFIER)


@dataclass
class ModelConfig:
    """Which checkpoint to run, or with `url` which of a server's models."""

    id: str = "???"
    revision: str | None = None
    max_clip_s: float | None = None
    system_prompt: str | None = None
    family: str | None = None  # the dotted path of a `System` class; by default the checkpoint's config decides
    trust_remote_code: bool = False
    options: dict[str, Any] = field(default_factory=dict)  # the family's own, checked against its `Options`
    url: str | None = None  # an OpenAI-compatible endpoint, which knows the model by `id`
    key_env: str | None = None  # the environment variable that holds its key


@dataclass
class TaskConfig:
    """What the model is asked for, and in which words."""

    name: Task = Task.asr
    instruction: str = PLAIN_INSTRUCTION
    plain: bool = False  # the user's word that another instruction still asks for what a CTC draft is
    keywords: list[str] = field(default_factory=list)
    spoken_language: str | None = None
    target_language: str | None = None
    tokens_per_s: float = 12.0
    segments: int = 1


@dataclass
class ScenarioConfig:
    """How clips arrive. Once resolved, the keys that the scenario ignores are None."""

    name: Scenario = Scenario.offline
    rate: float | None = None  # requests a second
    arrival_seed: int | None = None  # by default `seed`


@dataclass
class RunConfig:
    """All that one job is told."""

    model: ModelConfig = field(default_factory=ModelConfig)
    dataset: DatasetConfig = field(default_factory=DatasetConfig)
    decoding: DecodingConfig = field(default_factory=DecodingConfig)
    task: TaskConfig = field(default_factory=TaskConfig)
    scenario: ScenarioConfig = field(default_factory=ScenarioConfig)
    engine: EngineName = EngineName.packed
    batch_size: int | str = "auto"
    device: str = "auto"
    dtype: Dtype = Dtype.auto
    scoring: str = "auto"
    unit: str = "auto"  # what errors are counted in: word or character; by default the language decides
    normalizer: str | None = None  # none, or module:function, in place of the version's
    replacements: str | None = None  # a file of words and phrases that count as others
    max_eval_samples: int | None = None
    sample: Sample = Sample.random
    seed: int = 0
    streaming: bool = False
    repeats: int = 1
    allow_implausible: bool = False
    rerun: bool = False
    results_dir: str = "./results"
    language_named: bool = field(default=False, metadata=NOT_A_KEY)  # `dataset.language` was set, if only to en
    in_suite: bool = field(default=False, metadata=NOT_A_KEY)  # a suite chose the data set

    @property
    def results_path(self) -> Path:
        """`results_dir`, with `~` expanded."""
        return Path(self.results_dir).expanduser()

    @property
    def batch_limit(self) -> int | None:
        """The most clips in any pass, or None if the engine decides."""
        return None if self.batch_size == "auto" else int(self.batch_size)

    @property
    def offline(self) -> bool:
        """Whether the run measures throughput, and not latency."""
        return self.scenario.name == Scenario.offline

    @property
    def model_may_change(self) -> bool:
        """Whether nothing shows a change of the model, so that no stored transcript may stand for a new one."""
        return bool(self.model.url) and not self.model.revision

    def with_decoding(self, **keys: Any) -> "RunConfig":
        """A copy with these keys of `decoding` changed."""
        return replace(self, decoding=replace(self.decoding, **keys))
