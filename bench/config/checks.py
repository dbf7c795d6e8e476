"""Settings that are wrong whatever the model, and settings that a method ignores."""

import math
from dataclasses import asdict, fields
from operator import attrgetter
from typing import Any

from bench.config.choices import Method, Scenario
from bench.config.rules import RULE_KEYS
from bench.config.run import DecodingConfig, RunConfig
from bench.config.tune import TuneConfig
from bench.errors import UserError

SEARCH_KEYS = ("num_beams", "max_new_tokens", "repetition_penalty")
DRAFT_KEYS = ("draft", "drafter", "drafter_revision")
KEYS_OF_METHOD: dict[str, tuple[str, ...]] = {
    Method.ar: SEARCH_KEYS,
    Method.speculative: (
        *SEARCH_KEYS,
        "ctc_threshold",
        "confidence_threshold",
        *DRAFT_KEYS,
        "fallback",
        "verify_end",
        *RULE_KEYS,
    ),
    Method.lossless: (*SEARCH_KEYS, *DRAFT_KEYS),
    Method.ctc: DRAFT_KEYS,
    Method.served: (),
}
MOST_GATE_SCORE = 10**9
RANGES = {
    "decoding.num_beams": (1, 32),
    "decoding.max_new_tokens": (1, 100_000),
    "decoding.repetition_penalty": (0.01, 100),
    "decoding.ctc_threshold": (-1, MOST_GATE_SCORE),  # below 0 the gate is shut
    "decoding.confidence_threshold": (0, 2),  # above 1 no draft passes
    "model.max_clip_s": (1, 3600),
    "task.tokens_per_s": (1, 200),
    "task.segments": (1, 100),
    "scenario.rate": (0.001, 1_000_000),
    "scenario.arrival_seed": (0, 2**32 - 1),
    "max_eval_samples": (1, math.inf),
    "seed": (0, 2**32 - 1),
    "repeats": (1, 100),
}
MOST_BATCH = 16_384
MOST_THRESHOLDS = 300  # on each axis of a tuning grid


def check_values(config: RunConfig) -> None:
    """Refuse a value that is out of its key's range."""
    if config.decoding.method not in tuple(Method) and not config.model.family:
        raise UserError(f"decoding.method={config.decoding.method} is not one of {', '.join(Method)}")
    for key, (least, most) in RANGES.items():
        if (value := attrgetter(key)(config)) is not None and not least <= value <= most:
            upper = f" and at most {most}" if most < math.inf else ""
            raise UserError(f"{key}={value} must be at least {least}{upper}")
    if config.scenario.name == Scenario.server and config.scenario.rate is None:
        raise UserError("scenario=server needs scenario.rate, in requests a second")
    if config.model.url == "":  # as from a shell variable that is not set
        raise UserError("model.url is empty")
    if config.model.key_env is not None and not config.model.url:
        raise UserError("model.key_env names the key of a server, so it needs model.url")
    if not config.results_dir.strip():
        raise UserError("results_dir is empty: name a folder, or . for this one")
    size = str(config.batch_size)
    if size != "auto" and not (size.isdecimal() and 1 <= int(size) <= MOST_BATCH):
        raise UserError(f"batch_size={size} must be auto or a whole number from 1 to {MOST_BATCH}")


def for_method(decoding: DecodingConfig, method: str) -> DecodingConfig:
    """Only the keys that the method reads, so that a sweep over the others runs it once."""
    used = KEYS_OF_METHOD.get(method, SEARCH_KEYS)  # an outside family's method has `model.options` for the rest
    defaults = DecodingConfig()
    ignored: dict[str, Any] = {
        key.name: {} if key.type == dict[str, Any] else None for key in fields(decoding) if key.name not in used
    }
    unset = {key: getattr(defaults, key) for key in used if getattr(decoding, key) is None}
    settings: dict[str, Any] = asdict(decoding) | ignored | unset | {"method": str(method)}
    return DecodingConfig(**settings)


def check_tune(tune: TuneConfig) -> None:
    """Refuse a grid or a target that makes no sense."""
    for key in ("ctc_threshold", "confidence_threshold"):
        values = getattr(tune, f"{key}s")
        least, most = RANGES[f"decoding.{key}"]
        if values is not None and not 1 <= len(values) <= MOST_THRESHOLDS:
            raise UserError(f"tune.{key}s takes from 1 to {MOST_THRESHOLDS} values")
        if wrong := [value for value in values or () if not least <= value <= most]:
            raise UserError(f"tune.{key}s holds {wrong[0]}, which is not from {least} to {most}")
    if tune.confidence != 0 and not 0.5 < tune.confidence < 1:
        raise UserError(f"tune.confidence={tune.confidence:g} must be above 0.5 and below 1, or 0 for no margin")
    if sum(target is not None for target in (tune.max_wer_rise, tune.min_rtfx, tune.max_p95_s)) > 1:
        raise UserError("give one target: tune.max_wer_rise, tune.min_rtfx or tune.max_p95_s")
    if tune.max_p95_s is not None and not 0 < tune.max_p95_s < math.inf:
        raise UserError(f"tune.max_p95_s={tune.max_p95_s:g} must be a number of seconds above 0")
    if not (math.isfinite(tune.max_wer_rise or 0) and (tune.min_rtfx or 0) >= 0 and tune.confirm >= 0):
        raise UserError("tune.max_wer_rise must be a number, and tune.min_rtfx and tune.confirm not negative")
