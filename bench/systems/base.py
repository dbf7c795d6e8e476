"""What the runner asks of a model family."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import torch

from bench.config.checks import for_method
from bench.config.choices import Dtype, EngineName, Method
from bench.config.options import with_options
from bench.config.run import DEFAULT_GATE, RunConfig, TaskConfig
from bench.data.pauses import cut_at_pauses
from bench.errors import UserError
from bench.evidence import Draft, Frames
from bench.records import SAMPLE_RATE, Transcript
from bench.runtime.arrivals import Arrivals
from bench.runtime.clock import Clock
from bench.systems.source import Source

HOUR_S = 3600.0
STOCK = "stock transformers"  # what `System.runs_on` says of a family that is not on the packed engine


@dataclass
class NoOptions:
    """The `Options` of a family that has no settings of its own."""


class System(ABC):
    """A loaded model. The class stands for its family, and answers what can be known without weights."""

    methods: ClassVar[tuple[str, ...]]  # the default first
    Options: ClassVar[type] = NoOptions  # a dataclass of what `model.options` may hold
    takes_drafter: ClassVar[bool] = False  # `transcribe` uses `self.drafter` if there is one
    quantizes: ClassVar[bool] = False  # it builds the engine's layers from `self.model`, when a job first needs them
    ignored_keys: ClassVar[tuple[str, ...]] = ()  # those of engine, dtype and device that change nothing for it
    parameters = 0
    model: Any  # that of transformers, if it has one
    drafter: "Drafter | None" = None

    def __init__(self, source: Source, device: torch.device, dtype: torch.dtype) -> None:
        """Subclasses load their weights here."""
        self.source = source
        self.device = device
        self.dtype = dtype
        self.notes: list[str] = []  # what a reader of its runs must know

    @classmethod
    def resolve(cls, source: Source, config: RunConfig) -> RunConfig:
        """Fill in what the model decides, and refuse what it cannot do. Runs before any weights are fetched."""
        method = cls.methods[0] if config.decoding.method == Method.auto else config.decoding.method
        if method not in cls.methods:
            raise UserError(f"{source.name} cannot do decoding={method}; it has {', '.join(cls.methods)}")
        decoding = for_method(config.decoding, method)
        if decoding.drafter and cls.takes_drafter:
            decoding = replace(decoding, draft=None)
        else:
            decoding = replace(decoding, drafter=None, drafter_revision=None)
        is_packed = config.engine == EngineName.packed and cls.quantizes and not cls.runs_on(source)
        if config.dtype == Dtype.int8 and not is_packed:
            raise UserError(f"dtype=int8 needs the packed engine, and {source.name} would not run on it")
        options = cls.options(config)
        model = replace(
            config.model,
            max_clip_s=config.model.max_clip_s or cls.max_clip_s(source, config),
            options={key: getattr(options, key) for key in config.model.options},
        )
        return cls.check(source, replace(config, model=model, decoding=decoding))

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> RunConfig:
        """The family's own part of `resolve`. This one is for a model that takes no prompt and has no draft head."""
        if config.task != TaskConfig() or config.model.system_prompt:
            raise UserError(f"{source.name} takes no prompt, so it has only task=asr with no options")
        return config.with_decoding(draft=None)

    @classmethod
    def options(cls, config: RunConfig) -> Any:
        """`model.options` as the family's `Options`."""
        return with_options(cls.Options, config.model.options, "model.options", f"the family {cls.__name__}")

    @classmethod
    def fetch(cls, source: Source, config: RunConfig) -> None:
        """Download all that the job will load. A family from outside may keep its weights in any file."""
        source.fetch(*(source.files if config.model.family else ()))
        if source.base:
            source.base.fetch()

    @classmethod
    def runs_on(cls, source: Source) -> str | None:
        """What runs the model, for labels, if not the packed engine: such as `CTranslate2 int8`."""
        return None

    @classmethod
    def has_ctc_head(cls) -> bool:
        """Whether it has `decoding=ctc` by itself."""
        return Method.ctc in cls.methods

    @classmethod
    def draft_method(cls) -> Method | None:
        """The method by which it drafts for another model, whose transcripts have an entropy; None if it cannot."""
        return Method.ctc if cls.has_ctc_head() else None

    @classmethod
    def languages(cls, source: Source) -> Collection[str] | None:
        """The languages that it can draft in, or None if the checkpoint does not tell."""
        return source.card_languages

    @classmethod
    def max_clip_s(cls, source: Source, config: RunConfig) -> float:
        """The length above which a recording is cut, unless the user sets one."""
        return 30.0

    def piece_s(self, config: RunConfig) -> float:
        """The longest piece of a recording that is cut."""
        return config.model.max_clip_s or self.max_clip_s(self.source, config)

    @classmethod
    def encoded_s(cls, source: Source, durations_s: np.ndarray) -> np.ndarray:
        """The audio that the model works on for each clip, padding included. Tunings estimate its cost from this."""
        return durations_s

    def window_s(self, config: RunConfig) -> float:
        """How much audio to hand over at once: enough to batch well, and a few minutes' work at most."""
        if self.device.type == "cuda":
            return 2 * HOUR_S * min(1, (config.batch_limit or 16) / 16)
        return float(np.clip(2e11 / max(1, self.parameters), 120, HOUR_S))

    @abstractmethod
    def prepare(self, waves: Sequence[np.ndarray], config: RunConfig) -> int:
        """Allocate and warm up, off the clock, keeping nothing of the clips. Returns the most clips in flight."""

    @abstractmethod
    def transcribe(
        self, waves: Sequence[np.ndarray], config: RunConfig, clock: Clock
    ) -> Iterator[tuple[int, Transcript]]:
        """Each clip's position and transcript, in any order. `clock.enter` names the stages."""

    def transcribe_arrivals(
        self, waves: Sequence[np.ndarray], config: RunConfig, clock: Clock, arrivals: Arrivals
    ) -> Iterator[tuple[int, Transcript]]:
        """As `transcribe`, but no clip is begun before `arrivals` gives it. This one batches whatever has queued."""
        while clips := arrivals.take():
            for at, transcript in self.transcribe([waves[clip] for clip in clips], config, clock):
                yield clips[at], transcript

    def reference(self, wave: np.ndarray, config: RunConfig) -> Transcript:
        """What stock transformers makes of this clip alone, by none of the code that `transcribe` runs."""
        raise UserError(f"the family {type(self).__name__} has no reference to be checked against")

    def release(self) -> None:  # noqa: B027
        """Free what `prepare` allocated."""


@dataclass
class Drafter:
    """A CTC model or a transducer that drafts for another model."""

    system: System
    config: RunConfig  # its own, with its `draft_method`
    weights_key: tuple

    def prepare(self, waves: Sequence[np.ndarray], config: RunConfig) -> int:
        """As `System.prepare`. `config` is the main model's."""
        return self.system.prepare(self._pieces(waves)[1], self._config_for(config))

    def draft(self, waves: Sequence[np.ndarray], config: RunConfig, clock: Clock) -> list[Draft]:
        """A draft for each clip, on the main model's clock."""
        clock.enter("draft")
        owners, pieces = self._pieces(waves)
        transcripts = dict(self.system.transcribe(pieces, self._config_for(config), Clock(self.system.device)))
        of_clip: list[list[Transcript]] = [[] for _ in waves]
        for at, clip in enumerate(owners):
            of_clip[clip].append(transcripts[at])
        return [self._joined(pieces, config.decoding.gate) for pieces in of_clip]

    def _config_for(self, main: RunConfig) -> RunConfig:
        """Its own, with the main model's batch size and the keys that `needs_frames` reads."""
        keys = {key: getattr(main.decoding, key) for key in ("gate", "verifier", "confidence_threshold")}
        return replace(self.config.with_decoding(**keys), batch_size=main.batch_size)

    def _joined(self, pieces: list[Transcript], gate: str | None) -> Draft:
        entropies = [piece.entropy for piece in pieces if piece.entropy is not None]
        if len(entropies) < len(pieces):
            raise UserError(f"{self.system.source.name} cannot draft: its transcripts have no entropy")
        if gate not in (None, DEFAULT_GATE) and not all(piece.frames or piece.truncated for piece in pieces):
            raise UserError(
                f"decoding.gate={gate} reads each frame, but the transcripts of {self.system.source.name} have no "
                f"frames: only {DEFAULT_GATE} works with this drafter"
            )
        frames = [piece.frames for piece in pieces if piece.frames]
        text = " ".join(filter(None, (piece.text.strip() for piece in pieces)))
        return Draft(text, max([0.0, *entropies]), Frames.joined(frames) if len(frames) == len(pieces) else None)

    def _pieces(self, waves: Sequence[np.ndarray]) -> tuple[list[int], list[np.ndarray]]:
        """The main model may take longer clips than the drafter. Gives each piece's clip, and the pieces."""
        max_samples = (self.config.model.max_clip_s or np.inf) * SAMPLE_RATE
        owners, pieces = [], []
        for clip, wave in enumerate(waves):
            too_long = len(wave) > max_samples
            for start, stop in cut_at_pauses(wave, self.system.piece_s(self.config)) if too_long else [(0, len(wave))]:
                owners.append(clip)
                pieces.append(wave[start:stop])
        return owners, pieces
