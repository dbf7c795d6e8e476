"""The leaderboard's WER as an `evaluate` metric, for training loops. It needs no network."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import datasets
import evaluate

from bench.scoring.user_rules import UserRules
from bench.scoring.wer import Counts, Scorer
from normalizer.text import NOVEMBER_FOLDED


class LeaderboardWER(evaluate.Metric):
    """`compute` gives `wer` (percent, two places), `errors` and the counts behind them.

    With no `language`, English is assumed, and references that the English rules would mangle are refused.
    Where `scorer.unit` is the character, the counts are of characters and `wer` is the CER.
    """

    def __init__(
        self,
        scoring: str = NOVEMBER_FOLDED,
        language: str | None = None,
        normalized: bool = False,
        unit: str | None = None,
        normalizer: str | None = None,
        replacements: str | Path | None = None,
        **options: Any,
    ) -> None:
        self.scorer = Scorer(scoring, language, normalized, unit, UserRules.load(normalizer, replacements))
        self.scorer.check()
        # Several processes pool their rows through cache files; one alone needs none.
        options.setdefault("keep_in_memory", options.get("num_process", 1) == 1)
        super().__init__(**options)

    def add_batch(self, *, predictions: Any = None, references: Any = None, **others: Any) -> None:
        """Add lists of transcripts."""  # evaluate appends to this docstring, so it must exist
        if isinstance(predictions, str) or isinstance(references, str):  # each letter would become a row
            raise ValueError("predictions and references must be lists of transcripts, not strings")
        super().add_batch(predictions=predictions, references=references, **others)

    def _info(self) -> evaluate.MetricInfo:
        text = datasets.Value("string")
        return evaluate.MetricInfo(
            description=f"The Open ASR Leaderboard's {self.scorer.metric}, version {self.scorer.version}",
            citation="",
            inputs_description="predictions and references: lists of raw transcripts, of equal length",
            features=datasets.Features({"predictions": text, "references": text}),
        )

    def _compute(self, predictions: list[str | None], references: list[str]) -> dict[str, float]:
        self.scorer.check_references(references, setting="language=")
        pairs = zip(references, predictions, strict=True)
        counts = sum((self.scorer.count(said, heard or "") for said, heard in pairs), Counts())
        return {"wer": counts.wer, "errors": counts.errors} | asdict(counts)
