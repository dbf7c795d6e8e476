"""What `decoding.drafter` names: a model preset, a Hub id or a folder."""

from pathlib import Path

import yaml

from bench.config.run import ModelConfig
from bench.errors import UserError
from bench.paths import CONFIGS

MODEL_PRESETS = CONFIGS / "model"


def drafter_config(name: str, revision: str | None, trust_remote_code: bool) -> ModelConfig:
    """A preset's name comes before a folder's, which `./NAME` still reaches."""
    presets = {path.stem: path for path in MODEL_PRESETS.glob("*.yaml") if path.stem != "custom"}
    if name not in presets and "/" not in name and ":" not in name and not Path(name).is_dir():
        raise UserError(f"decoding.drafter={name} is no preset, folder or Hub id; draftbench --help lists the presets")
    config = ModelConfig(**yaml.safe_load(presets[name].read_bytes())) if name in presets else ModelConfig(name)
    config.revision = revision or config.revision
    config.trust_remote_code = trust_remote_code
    return config
