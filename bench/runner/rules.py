"""A job's gate and verifier, checked and pinned before anything is decoded."""

import json
from dataclasses import fields, is_dataclass, replace
from typing import Any

from bench.config.run import DecodingConfig
from bench.decoding.acceptance import BUILT_IN, load_rule
from bench.errors import UserError
from bench.runner.code import source_digest


def with_resolved_rules(decoding: DecodingConfig) -> DecodingConfig:
    """With every option's value, and the revision of a user's rule, so that all that names a decode has them."""
    resolved: dict[str, Any] = {}
    for role in BUILT_IN:
        name = getattr(decoding, role)
        if name is None:  # the method has no use for it
            continue
        rule = load_rule(role, name, getattr(decoding, f"{role}_options"))
        revision = None if name in BUILT_IN[role] else source_digest(type(rule).__module__)
        if revision and getattr(decoding, f"{role}_revision") not in (None, revision):
            raise UserError(
                f"the source of decoding.{role}={name} has changed since these settings were made, so their threshold "
                f"may not suit it: tune again, or add decoding.{role}_revision=null to run it as it is now"
            )
        resolved |= {f"{role}_options": _options_of(rule, role, name), f"{role}_revision": revision}
    return replace(decoding, **resolved)


def _options_of(rule: Any, role: str, name: str) -> dict[str, Any]:
    options = {key.name: getattr(rule, key.name) for key in fields(rule) if key.init} if is_dataclass(rule) else {}
    try:
        return json.loads(json.dumps(options, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise UserError(f"decoding.{role}={name}: options must be finite numbers, booleans, text or lists") from error
