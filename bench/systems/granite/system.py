"""Granite Speech, on either engine."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

import numpy as np
import torch

from bench.config.choices import DraftHead, EngineName, Method, Task
from bench.config.run import RunConfig
from bench.decoding.cascade import Cascade
from bench.decoding.target import Target
from bench.engine.ops.protocol import Ops
from bench.errors import UserError
from bench.records import Transcript
from bench.runtime.clock import Clock
from bench.systems.decoders import DecoderSystem
from bench.systems.granite.checkpoint import BPE_HEAD_FILE, has_bpe_head, load_checkpoint
from bench.systems.granite.features import FrontEnd, MelSettings
from bench.systems.granite.packed import PackedGranite, PackedTarget
from bench.systems.granite.prompts import Prompt, asks_for_plain_text, is_plus
from bench.systems.granite.reference import Reference
from bench.systems.granite.stock import StockGranite, StockTarget
from bench.systems.source import Source

DRAFT_LANGUAGES = ("en", "fr", "de", "es", "pt")  # not Japanese, which the character head spells by sound
MINIATURE_SHAPE = {"vocab_size": 2048, "hidden_size": 256}
# The miniatures take one utterance whole, but lose their way in running speech.
MINIATURE_CLIP_S, MINIATURE_PIECE_S = 32.0, 10.0


class Granite(DecoderSystem):
    """Granite Speech and Granite Speech Plus."""

    methods = (Method.ar, Method.speculative, Method.lossless, Method.ctc)
    quantizes = True

    def __init__(self, source: Source, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(source, device, dtype)
        self.tokenizer = source.tokenizer
        self.front_end = FrontEnd(MelSettings.of(source), device)
        self.checkpoint = load_checkpoint(source, device, dtype)
        self.model = self.checkpoint.model
        self.parameters = self.model.num_parameters()

    @cached_property
    def packed(self) -> PackedGranite:
        """Made when a job first needs it."""
        return PackedGranite(self.checkpoint, self.front_end)

    @cached_property
    def stock(self) -> StockGranite:
        """Made when a job first needs it."""
        return StockGranite(self.checkpoint, self.front_end)

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> RunConfig:
        decoding, task = config.decoding, config.task
        if decoding.method in (Method.speculative, Method.ctc):
            _check_drafts_can_answer(config)
        if (task.name in (Task.speakers, Task.timestamps) or task.segments > 1) and not is_plus(source.config):
            asked = "task.segments" if task.segments > 1 else f"task={task.name}"
            raise UserError(f"{asked} needs Granite Speech Plus, which {source.name} is not")
        if task.name == Task.translation and is_plus(source.config):
            raise UserError(f"{source.name} is a Plus model, and those do not translate")
        if decoding.draft == DraftHead.bpe and not has_bpe_head(source):
            raise UserError(f"{source.name} has no BPE draft head ({BPE_HEAD_FILE}): use decoding.draft=char")
        source.require_processor(extractor=False)
        MelSettings.of(source)
        return config

    @classmethod
    def fetch(cls, source: Source, config: RunConfig) -> None:
        super().fetch(source, config)
        if has_bpe_head(source):
            (source.base or source).fetch(BPE_HEAD_FILE)

    @classmethod
    def has_ctc_head(cls) -> bool:
        return True

    @classmethod
    def languages(cls, source: Source) -> Collection[str]:
        return ("en",) if _is_miniature(source) else DRAFT_LANGUAGES

    @classmethod
    def max_clip_s(cls, source: Source, config: RunConfig) -> float:
        """For the real models, the lengths that IBM advises."""
        if _is_miniature(source):
            return MINIATURE_CLIP_S
        if is_plus(source.config):
            return 210.0 if config.task.name == Task.timestamps else 540.0
        return 120.0

    def piece_s(self, config: RunConfig) -> float:
        by_default = _is_miniature(self.source) and config.model.max_clip_s == MINIATURE_CLIP_S
        return MINIATURE_PIECE_S if by_default else super().piece_s(config)

    def window_s(self, config: RunConfig) -> float:
        fast = self.device.type == "cuda" and config.engine == EngineName.packed
        return super().window_s(config) * (3 if fast else 1)

    def target(
        self, waves: Sequence[np.ndarray], config: RunConfig, ops: Ops, answered: Sequence[str] | None = None
    ) -> Target:
        prompts = Prompt.of(config, self.source.config, self.tokenizer).for_clips(waves, config, answered)
        if config.engine == EngineName.packed:
            return PackedTarget(self.packed, ops, waves, self.tokenizer, config, prompts)
        return StockTarget(self.stock, waves, self.tokenizer, config, prompts)

    def transcribe(
        self, waves: Sequence[np.ndarray], config: RunConfig, clock: Clock
    ) -> Iterator[tuple[int, Transcript]]:
        if config.task.segments > 1:
            return self._transcribe_in_segments(waves, config, clock)
        return super().transcribe(waves, config, clock)

    @torch.inference_mode()
    def _transcribe_in_segments(
        self, waves: Sequence[np.ndarray], config: RunConfig, clock: Clock
    ) -> Iterator[tuple[int, Transcript]]:
        """Decode ever longer starts of the clips, each with the answer so far in its prompt."""
        so_far: dict[int, Transcript] = {}
        for segment in range(1, config.task.segments + 1):
            starts = [wave[: len(wave) * segment // config.task.segments] for wave in waves]
            answered = [so_far[clip].text for clip in range(len(waves))] if so_far else None
            drafts = self.drafter.draft(starts, config, clock) if self.drafter else None
            target = self.target(starts, config, self.ops_choice.ops, answered)
            for clip, transcript in Cascade(target, config.decoding).decode(clock, drafts):
                if earlier := so_far.get(clip):
                    transcript.text = f"{earlier.text} {transcript.text}"  # joined as IBM's example does
                    transcript.truncated |= earlier.truncated
                    transcript.llm_passes += earlier.llm_passes
                transcript.text = transcript.text.strip()
                so_far[clip] = transcript
        yield from so_far.items()

    def reference(self, wave: np.ndarray, config: RunConfig) -> Transcript:
        return Reference(self.checkpoint, self.tokenizer, self.source, config).transcribe(wave)

    def release(self) -> None:
        super().release()
        if "packed" in vars(self):
            self.packed.engine.release()


def _is_miniature(source: Source) -> bool:
    """By its shape, since a folder's name must not change a decode."""
    return all(getattr(source.config.text_config, key) == size for key, size in MINIATURE_SHAPE.items())


def _check_drafts_can_answer(config: RunConfig) -> None:
    task, method = config.task, f"decoding={config.decoding.method}"
    if not asks_for_plain_text(task):
        asked = f"task={task.name}" if task.name != Task.asr else "this task.instruction (unless task.plain=true)"
        raise UserError(f"{method} returns plain CTC drafts, which cannot answer {asked}: use decoding=lossless")
    if task.segments > 1:
        raise UserError(f"{method} drafts whole clips, which cannot answer task.segments: use decoding=lossless")
