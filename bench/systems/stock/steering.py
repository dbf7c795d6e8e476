"""What a checkpoint's generation config may ask of a search.

Its start and end tokens and its repetition penalty are followed. Its sampling, beams and length give way to the job's.
"""

from collections.abc import Collection, Mapping
from typing import Any

from bench.config.run import DecodingConfig, RunConfig
from bench.errors import UserError

# Settings that would steer stock `generate`, with the values at which they do nothing.
IDLE: dict[str, Any] = {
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


def steering(settings: Mapping[str, Any], followed: Collection[str] = ()) -> list[str]:
    """The keys of these generation settings that steer a search, but for those that the family follows."""
    return [key for key, idle in IDLE.items() if key not in followed and settings.get(key) not in (None, idle)]


def require_plain_search(name: str, settings: Mapping[str, Any], followed: Collection[str] = ()) -> None:
    """Refuse generation settings that the packed engine would ignore."""
    if keys := steering(settings, followed):
        raise UserError(f"{name} sets {keys[0]} in its generation config: use engine=transformers")


def with_stored_penalty(config: RunConfig, settings: Mapping[str, Any]) -> RunConfig:
    """The checkpoint's repetition penalty, as stock `generate` would apply it, unless the job has one."""
    stored = settings.get("repetition_penalty")
    return (
        config.with_decoding(repetition_penalty=stored)
        if stored and config.decoding.repetition_penalty == 1
        else config
    )


def overruled(settings: Mapping[str, Any]) -> list[str]:
    """A note for each stored setting of the search that gives way."""
    notes = []
    if settings.get("do_sample"):
        notes.append("The checkpoint's generation config asks for sampling; this run did not sample.")
    if (beams := settings.get("num_beams") or 1) > 1:
        notes.append(f"The checkpoint's generation config asks for {beams} beams; this run used decoding.num_beams.")
    return notes


def require_greedy(name: str, decoding: DecodingConfig) -> None:
    """Refuse beams and a penalty, for a model that steps through its audio frame by frame."""
    if decoding.num_beams != 1:
        raise UserError(f"{name} steps through its audio greedily: it takes decoding.num_beams=1")
    if decoding.repetition_penalty != 1:
        raise UserError(f"{name} steps through its audio greedily: it takes no decoding.repetition_penalty")
