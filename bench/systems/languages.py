"""Matching `dataset.language` with the codes that a model knows."""

import difflib
from collections.abc import Collection

import langcodes

from bench.errors import UserError
from bench.text import some_of

AUTO = "auto"  # the model detects each clip's language


def _standard(code: str) -> str:
    """The language alone, as BCP 47 writes it: `pt` for `pt_BR` or `por`, `jv` for Whisper's `jw`, `zh` for `cmn`."""
    language = code.lower().replace("_", "-").partition("-")[0]
    try:
        return langcodes.standardize_tag(language, macro=True).partition("-")[0]
    except langcodes.LanguageTagError:
        return language


def shortest_code(language: str) -> str:
    """The language without its region, in two letters if it has such a code: `pt` for `pt_BR` or `por`."""
    bare = language.lower().replace("_", "-").partition("-")[0]
    return bare if len(bare) == 2 else _standard(bare)  # `tl` would become `fil`


def codes_for(language: str, known: Collection[str]) -> list[str]:
    """The model's codes for this language: the very same one, else all that name it in another way."""
    bare = language.lower().replace("_", "-").partition("-")[0]
    if exact := [code for code in (language, bare) if code in known]:
        return exact[:1]
    wanted = _standard(language)
    return sorted(code for code in known if _standard(code) == wanted)


def require_language(who: str, known: Collection[str] | None, language: str) -> str:
    """The model's code for the language, or a refusal with the nearest codes. None stands for unknown languages."""
    if known is None:
        raise UserError(f"{who} does not say which languages it knows: list them under `language:` in its README.md")
    if language == AUTO:
        raise UserError(f"{who} cannot follow dataset.language=auto: name the language")
    if codes := codes_for(language, known):
        return codes[0]
    nearest = difflib.get_close_matches(language.lower(), sorted(known), cutoff=0.3) if len(known) > 5 else []
    hint = f"the nearest codes are {', '.join(nearest)}" if nearest else f"it has {some_of(sorted(known))}"
    raise UserError(f"{who} does not know the language {language} (dataset.language); {hint}")
