"""Settings that a class of someone else's declares: a family's, a gate's or a verifier's."""

from dataclasses import fields, is_dataclass
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from bench.errors import UserError


def with_options(kind: type, options: dict[str, Any], key: str, owner: str) -> Any:
    """An instance of a dataclass, from the options under the dotted `key`, checked against its fields."""
    known = [field.name for field in fields(kind)] if is_dataclass(kind) else []
    if unknown := sorted(options.keys() - set(known)):
        offered = f"its options are {', '.join(known)}" if known else "it has no options"
        raise UserError(f"{owner} has no {key}.{unknown[0]}; {offered}")
    if not known:
        return kind()
    try:
        return OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(kind), options))
    except OmegaConfBaseException as error:
        raise UserError(f"{key}.{error.full_key}: {str(error).splitlines()[0]}") from error
