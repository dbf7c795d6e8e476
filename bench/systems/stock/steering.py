"""What a checkpoint's generation config may ask of the packed engine.

Its start and end tokens are followed. Its sampling, beams, repetition penalty and length give way to the job's.
"""

from collections.abc import Collection, Mapping
from typing import Any

from bench.errors import UserError

# Settings that would steer stock `generate`, with the values at which they do nothing.
IDLE = {
    "no_repeat_ngram_size": 0,
    "encoder_no_repeat_ngram_size": 0,
    "encoder_repetition_penalty": 1.0,
    "min_length": 0,
    "min_new_tokens": 0,
    "length_penalty": 1.0,
    "exponential_decay_length_penalty": None,
    "bad_words_ids": None,
    "sequence_bias": None,
    "suppress_tokens": [],
    "begin_suppress_tokens": [],
    "forced_bos_token_id": None,
    "forced_eos_token_id": None,
    "guidance_scale": 1.0,
    "stop_strings": None,
}


def require_plain_search(name: str, settings: Mapping[str, Any], followed: Collection[str] = ()) -> None:
    """Refuse generation settings that the packed engine would ignore, but for those that the family follows."""
    for key, idle in IDLE.items():
        if key not in followed and settings.get(key) not in (None, idle):
            raise UserError(f"{name} sets {key} in its generation config: use engine=transformers")
