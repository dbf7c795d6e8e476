"""General assistants that hear, and are asked for a transcript in words."""

from typing import Any, ClassVar

import numpy as np

from bench.config.run import PLAIN_INSTRUCTION, RunConfig
from bench.errors import UserError
from bench.systems.source import Source
from bench.systems.stock.types.base import TypeCall, padded_prompts

WINDOW_S = 30.0  # their feature extractors drop the rest
INSTRUCTION = "Transcribe this audio verbatim, in the language spoken, however short it is. Give only the transcript."
THINKING_TOKEN = "<|channel>"


class Chat(TypeCall):
    """One user turn: the audio, then `task.instruction` if that was set, or else ours."""

    auto_class: ClassVar[str] = "AutoModelForMultimodalLM"
    takes_instruction = True

    @classmethod
    def window_s(cls, source: Source) -> float:
        return WINDOW_S

    def inputs(self, waves: list[np.ndarray]) -> Any:
        asked = self.config.task.instruction
        text = {"type": "text", "text": INSTRUCTION if asked == PLAIN_INSTRUCTION else asked}
        chats = [[{"role": "user", "content": [{"type": "audio", "audio": wave}, text]}] for wave in waves]
        return self.processor.apply_chat_template(
            chats, add_generation_prompt=True, tokenize=True, return_dict=True, **padded_prompts()
        )


class Gemma(Chat):
    """Gemma 4. As on the leaderboard, it may not start to think."""

    needs = ("torchvision",)  # for the video part of its processor
    may_pad = True

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> None:
        if source.config.audio_config is None:
            raise UserError(f"{source.name} has no audio encoder")
        super().check(source, config)

    def search_options(self) -> dict[str, Any]:
        suppressed = self.model.generation_config.suppress_tokens or []
        thinking = self.processor.tokenizer.convert_tokens_to_ids(THINKING_TOKEN)
        return super().search_options() | {"suppress_tokens": [*suppressed, thinking]}


class Qwen2Audio(Chat):
    """Its processor has a template of its own for a checkpoint that lacks one."""

    needs_template = False
    may_pad = True
