"""The words around the audio."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.config.choices import Task
from bench.config.run import PLAIN_INSTRUCTION, RunConfig, TaskConfig
from bench.decoding.audio_prompt import Prompts
from bench.errors import UserError
from bench.records import SAMPLE_RATE

AUDIO = "<|audio|>"
# The system turns of IBM's model cards. Their dates are fixed.
SYSTEM_TURN = "Knowledge Cutoff Date: April 2024.\nToday's Date: {}.\nYou are Granite, developed by IBM. You are a helpful AI assistant"  # noqa: E501
PLUS_DATE, LORA_DATE = "December 19, 2024", "April 9, 2025"
MIN_TOKEN_LIMIT = 200


def is_plus(model_config: Any) -> bool:
    """Whether the checkpoint is Granite Speech Plus."""
    return model_config.model_type == "granite_speech_plus"


def asks_for_plain_text(task: TaskConfig) -> bool:
    """Whether a CTC draft can be the answer."""
    return task.name == Task.asr and (task.plain or task.instruction == PLAIN_INSTRUCTION)


def _token_limit(wave: np.ndarray, config: RunConfig) -> int:
    by_length = math.ceil(len(wave) * config.task.tokens_per_s / SAMPLE_RATE)
    return config.decoding.max_new_tokens or max(MIN_TOKEN_LIMIT, by_length)


def _user_turn(task: TaskConfig, plus: bool) -> str:
    instruction = task.instruction.removeprefix(AUDIO).strip()
    if task.keywords:
        if instruction == PLAIN_INSTRUCTION:  # the wordings that each was trained to see keywords after
            instruction = instruction.capitalize() if plus else "transcribe the speech to text."
        instruction += f" Keywords: {', '.join(task.keywords)}"
    if task.spoken_language:
        instruction = f"The speech is in {task.spoken_language}. Transcribe it exactly; do not translate. {instruction}"
    return f"{AUDIO} {instruction}" if plus else f"{AUDIO}{instruction}"


@dataclass
class Prompt:
    """A job's chat, in the checkpoint's own template."""

    tokenizer: Any
    chat: list[dict[str, str]]

    @classmethod
    def of(cls, config: RunConfig, model_config: Any, tokenizer: Any) -> "Prompt":
        """The prompt that these settings ask for."""
        plus = is_plus(model_config)
        system = config.model.system_prompt
        if system is None and (plus or model_config.has_lora_adapter):
            system = SYSTEM_TURN.format(PLUS_DATE if plus else LORA_DATE)
        chat = [{"role": "system", "content": system}] if system else []
        return cls(tokenizer, [*chat, {"role": "user", "content": _user_turn(config.task, plus)}])

    def tokens(self, answered: str = "") -> tuple[list[int], list[int]]:
        """What comes before and after the audio. `answered` is the start of the answer."""
        options = {"prefix_text": answered} if answered else {}
        text = self.tokenizer.apply_chat_template(self.chat, tokenize=False, add_generation_prompt=True, **options)
        if text.count(AUDIO) != 1:
            raise UserError(f"the prompt must hold {AUDIO} once; leave it out of the instruction and the system turn")
        before, after = (self.tokenizer.encode(part, add_special_tokens=False) for part in text.split(AUDIO))
        return before, after

    def for_clips(self, waves: Sequence[np.ndarray], config: RunConfig, answered: Sequence[str] | None) -> Prompts:
        """`answered` holds the start of each clip's answer, if it has one."""
        prefix, suffix = self.tokens()
        return Prompts(
            prefix=prefix,
            suffixes=[self.tokens(text)[1] for text in answered] if answered else [suffix] * len(waves),
            token_limits=[_token_limit(wave, config) for wave in waves],
            end_tokens=[self.tokenizer.eos_token_id],
        )
