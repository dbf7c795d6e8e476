"""Why a checkpoint that no family runs cannot be run."""

from collections.abc import Collection
from importlib.util import find_spec

import transformers
from packaging.version import Version

from bench.errors import UserError
from bench.systems.source import Source

OWN_FAMILY = "model.family= takes a class of yours, and model.url= a server"
NO_PROMPT = "is a general assistant with no transcription prompt in its processor or in the leaderboard's scripts"
CAUSES = {
    "dia": "turns text into speech",
    "gemma3n": NO_PROMPT,
    "musicflamingo": "describes music",
    "phi4_multimodal": "hears only through a speech adapter that transformers does not load with it",
    "phi4mm": "runs only on its own code, with a speech adapter of its own",
    "pop2piano": "turns music into MIDI",
    "qwen2_5_omni": NO_PROMPT,
    "qwen3_omni_moe": NO_PROMPT,
    "vibevoice": "transformers runs as text to speech (model=vibevoice-asr is its conversion of the recognizer)",
}
LIBROSA_TYPES = ("canary", "cohere_asr", "nemotron", "parakeet")  # by a type's start
WITHOUT_LIBROSA = "5.23"  # the first transformers whose feature extractors for them do not need it


def lacks_librosa(model_type: str) -> bool:
    """Whether the installed transformers needs librosa for this type, and it is not installed."""
    needed = model_type.startswith(LIBROSA_TYPES) and Version(transformers.__version__) < Version(WITHOUT_LIBROSA)
    return needed and find_spec("librosa") is None


def refuse_known(source: Source, supported: Collection[str]) -> None:
    """Refuse a type whose cause is known. This takes no config class, so none of the checkpoint's code is run."""
    model_type = (source.base or source).read_json("config.json").get("model_type", "")
    if model_type in CAUSES:
        raise UserError(f"{source.name} is a {model_type} model, which {CAUSES[model_type]}; {OWN_FAMILY}")
    if model_type in supported and model_type not in transformers.CONFIG_MAPPING:
        raise UserError(
            f"{source.name} is a {model_type} model, which transformers {transformers.__version__} lacks: "
            "pip install --upgrade transformers"
        )
    if model_type in supported and lacks_librosa(model_type):
        raise UserError(
            f"{source.name} is a {model_type} model, for which transformers {transformers.__version__} needs librosa: "
            f"pip install librosa, or pip install 'transformers>={WITHOUT_LIBROSA}'"
        )


def unknown(source: Source) -> UserError:
    """For any other type."""
    has_code = getattr(source.config, "auto_map", None)
    cause = "is called in a way that only its own code knows" if has_code else "no built-in family transcribes with"
    return UserError(f"{source.name} is a {source.config.model_type} model, which {cause}; {OWN_FAMILY}")
