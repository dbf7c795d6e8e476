"""What is known of a type that runs only on stock transformers."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch

from bench.config.run import RunConfig
from bench.errors import UserError
from bench.records import Transcript
from bench.systems.source import TEMPLATE_FILES, Source
from bench.systems.stock.call import StockCall

SHORT_FORM_S = 40.0  # above the longest clips of LibriSpeech, which the leaderboard passes whole
LONG_FORM_S = 300.0
NOISE_SEED = 42  # the leaderboard's


def padded_prompts() -> dict[str, Any]:
    """What a chat template's caller passes to get a batch for `generate`. Not every processor has it as its default."""
    text_kwargs = {"padding": True, "padding_side": "left"}
    return {"return_tensors": "pt", "processor_kwargs": {"text_kwargs": text_kwargs}}


class TypeCall(StockCall):
    """A type says here only where it differs."""

    may_pad: ClassVar[bool] = False  # the tests show that padding changes no logit
    max_clip_s: ClassVar[float] = SHORT_FORM_S
    needs_template: ClassVar[bool] = True  # its prompt is the checkpoint's chat template
    takes_instruction: ClassVar[bool] = False  # `task.instruction`
    adds_noise: ClassVar[bool] = False  # so each clip is decoded alone, from one seed
    ends_with_audio: ClassVar[bool] = False  # it takes one step for each frame, and has no use for a token limit

    @classmethod
    def window_s(cls, source: Source) -> float:
        """The length past which it would drop audio, or fail."""
        return math.inf

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> None:
        super().check(source, config)
        in_processor_config = "chat_template" in source.read_json("processor_config.json")
        if cls.needs_template and not (source.folder_with(*TEMPLATE_FILES) or in_processor_config):
            raise UserError(
                f"the model {source.name} has no chat template ({TEMPLATE_FILES[0]}), which writes its prompt: "
                "save its processor into that folder, with processor.save_pretrained"
            )

    def __call__(self, waves: Sequence[np.ndarray]) -> list[Transcript]:
        if not self.adds_noise:
            return super().__call__(waves)
        device = self.model.device
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            torch.manual_seed(NOISE_SEED)
            return super().__call__(waves)
