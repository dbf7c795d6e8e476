"""Whisper's special tokens, and the prompts that are made of them."""

from dataclasses import dataclass
from typing import Any

from transformers.models.whisper.tokenization_whisper import LANGUAGES

from bench.errors import UserError
from bench.systems.source import Source

MULTILINGUAL_VOCABULARY = 51_865
MAX_INITIAL_TIMESTAMP = 50  # one second, as in OpenAI's checkpoints


def generation_settings(source: Source, tokenizer: Any) -> dict[str, Any]:
    """The checkpoint's generation config. What older fine-tunes lack of it is read from the tokenizer."""
    stored = source.read_json("generation_config.json")
    settings = {key: getattr(source.config, key) for key in ("decoder_start_token_id", "eos_token_id")}
    if not stored:  # these stood in config.json before there were generation configs
        older = source.read_json("config.json")
        settings |= {key: older.get(key) for key in ("suppress_tokens", "begin_suppress_tokens")}
    tokens = tokenizer.get_vocab()
    if "no_timestamps_token_id" not in stored and "<|notimestamps|>" in tokens:
        settings["no_timestamps_token_id"] = tokens["<|notimestamps|>"]
        settings["max_initial_timestamp_index"] = MAX_INITIAL_TIMESTAMP
    settings["is_multilingual"] = stored.get("is_multilingual", source.config.vocab_size >= MULTILINGUAL_VOCABULARY)
    if settings["is_multilingual"]:
        settings["lang_to_id"] = {f"<|{code}|>": tokens[f"<|{code}|>"] for code in LANGUAGES if f"<|{code}|>" in tokens}
        settings["task_to_id"] = {task: tokens.get(f"<|{task}|>") for task in ("transcribe", "translate")}
    settings |= {key: value for key, value in stored.items() if value is not None}
    if "no_timestamps_token_id" not in settings:
        raise UserError(f"the tokenizer of {source.name} has no <|notimestamps|>, so it is not Whisper's")
    return settings


@dataclass(frozen=True)
class Vocabulary:
    """The ids that steer decoding."""

    start: int
    end: int
    no_timestamps: int  # all ids above it are times
    transcribe: int | None  # None for an English-only model, whose prompt names no language and no task
    languages: dict[str, int]
    suppressed: list[int]
    suppressed_first: list[int]
    max_initial_timestamp: int | None

    @classmethod
    def of(cls, settings: dict[str, Any]) -> "Vocabulary":
        """From `generation_settings`."""
        multilingual = settings["is_multilingual"]
        end = settings["eos_token_id"]
        return cls(
            start=settings["decoder_start_token_id"],
            end=end[0] if isinstance(end, list) else end,
            no_timestamps=settings["no_timestamps_token_id"],
            transcribe=settings["task_to_id"]["transcribe"] if multilingual else None,
            languages={name[2:-2]: token for name, token in settings["lang_to_id"].items()} if multilingual else {},
            suppressed=settings.get("suppress_tokens") or [],
            suppressed_first=settings.get("begin_suppress_tokens") or [],
            max_initial_timestamp=settings.get("max_initial_timestamp_index"),
        )

    @property
    def first_timestamp(self) -> int:
        """The id of 0.00 s."""
        return self.no_timestamps + 1

    def prompt(self, language: str, timestamps: bool) -> list[int]:
        """From the start token on."""
        task = [] if self.transcribe is None else [self.languages[language], self.transcribe]
        return [self.start, *task] if timestamps else [self.start, *task, self.no_timestamps]


def keyword_prompt(keywords: list[str], tokenizer: Any) -> list[int]:
    """The keywords as earlier text, which goes before the start token."""
    try:
        return tokenizer.get_prompt_ids(", ".join(keywords)).tolist() if keywords else []
    except ValueError as error:
        raise UserError(f"task.keywords: {error}") from error
