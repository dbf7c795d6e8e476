"""The settings that name a gate and a verifier. Nothing here imports a rule."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from bench.config.overrides import literal
from bench.config.run import DEFAULT_GATE, DEFAULT_VERIFIER, DecodingConfig, RunConfig

DEFAULT_RULES = {"gate": DEFAULT_GATE, "verifier": DEFAULT_VERIFIER}
RULE_KEYS = tuple(f"{role}{part}" for role in DEFAULT_RULES for part in ("", "_options", "_revision"))


def with_default_rules(config: RunConfig) -> RunConfig:
    """The same job with the paper's gate and verifier, if its method has any."""
    defaults = asdict(DecodingConfig())
    return config.with_decoding(**{key: defaults[key] for key in RULE_KEYS}) if config.decoding.gate else config


def rule_label(decoding: Mapping[str, Any], role: str) -> str:
    """Such as `peak_entropy` or `mine.Gate(floor=0.1)@3fa9c2d1`, for the role `gate` or `verifier`."""
    label = str(decoding.get(role) or DEFAULT_RULES[role])
    if options := decoding.get(f"{role}_options"):
        label += "(" + ", ".join(f"{key}={literal(value)}" for key, value in options.items()) + ")"
    revision = decoding.get(f"{role}_revision")
    return f"{label}@{revision}" if revision else label


def rules_label(decoding: Mapping[str, Any]) -> str:
    """The gate and the verifier together."""
    return " + ".join(rule_label(decoding, role) for role in DEFAULT_RULES)
