"""The Open ASR Leaderboard's text normalizers. docs/scoring.md describes the rules."""

import warnings

with warnings.catch_warnings():
    # One of its docstrings has a stray backslash, which Python warns of when it first compiles the module.
    warnings.filterwarnings("ignore", message=".*invalid escape sequence")
    import whisper_normalizer.basic  # noqa: F401

from normalizer.english import EnglishTextNormalizer
from normalizer.multilingual import BasicMultilingualTextNormalizer
from normalizer.text import VERSIONS

__all__ = ["VERSIONS", "BasicMultilingualTextNormalizer", "EnglishTextNormalizer"]
