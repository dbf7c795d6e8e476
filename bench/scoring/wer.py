"""Word error counts under a named scoring version. `Scorer.count` stands behind every printed WER."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from bench.errors import UserError
from bench.records import Row
from bench.scoring import alignment
from bench.scoring.languages import AUTO, ENGLISH, foreign_example, language_code
from bench.scoring.sessions import scored_pairs
from bench.scoring.variants import merging_errors
from bench.text import printable
from normalizer import BasicMultilingualTextNormalizer, EnglishTextNormalizer
from normalizer.multilingual import join_compounds
from normalizer.text import AUGUST, FOLDED, MARCH, known_version

_UNSCORED_MARKER = "ignore time segment in scoring"  # TED-LIUM's
_LEADERBOARD_DATA = re.compile(
    r"(^|-)(open-asr-leaderboard(-multilingual-datasets|-en-in)?|esb-datasets-test-only(-sorted)?"
    r"|asr-leaderboard-(longform|datasets)|earnings22-cleaned-aa(-chunked)?|bezzam-coraal|monsoon_en_in_test)"
    r"($|_)"
)


def error_rate(errors: int, words: int) -> float:
    """In percent, to two places. Errors without any reference words make it infinite."""
    if not words:
        return math.inf if errors else 0.0
    return round(100 * (int(errors) / int(words)), 2)  # divided first, so that ties round as published


@dataclass(frozen=True, slots=True)
class Counts:
    """The edits that turn references into hypotheses. Counts can be added."""

    insertions: int = 0
    deletions: int = 0
    substitutions: int = 0
    words: int = 0  # of the reference

    @property
    def errors(self) -> int:
        """All edits."""
        return self.insertions + self.deletions + self.substitutions

    @property
    def wer(self) -> float:
        """In percent, to two places."""
        return error_rate(self.errors, self.words)

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.insertions + other.insertions,
            self.deletions + other.deletions,
            self.substitutions + other.substitutions,
            self.words + other.words,
        )

    def __radd__(self, zero: int) -> "Counts":
        """Lets `sum` start from its default."""
        return self if zero == 0 else NotImplemented


class Scorer:
    """One scoring version for one language.

    With no `language`, English is assumed, and `check_references` holds the references to that. `auto` applies
    rules that suit any language. With `normalized`, texts are taken as they stand.
    """

    def __init__(self, version: str, language: str | None = None, normalized: bool = False) -> None:
        try:
            self.version = known_version(version)
        except ValueError as error:
            raise UserError(str(error)) from None
        self.language_named = language is not None
        self.language = ENGLISH if language is None else language_code(language)
        self.normalized = normalized
        self.english = self.language.partition("_")[0] == ENGLISH
        self._rules = lru_cache(maxsize=1 << 17)(self._normalizer())  # a reference often meets several hypotheses

    def _normalizer(self) -> Callable[[str], str]:
        if self.normalized:
            return str
        if self.english:
            return EnglishTextNormalizer(self.version)
        if self.language == AUTO:  # only the folded rules keep combining marks
            return BasicMultilingualTextNormalizer(language=None, version=FOLDED)
        return BasicMultilingualTextNormalizer(self.language, self.version)

    def check_references(self, texts: Iterable[str], setting: str = "dataset.language=") -> None:
        """Raise `UserError` if no language was named and the English rules would mangle these references.

        `setting` is what the user types before a language code, for the message.
        """
        if self.language_named or self.normalized:
            return
        example = foreign_example(texts)
        if example is not None:
            raise UserError(
                f'the references do not look English ("{printable(example[:60])}"), and the English rules would '
                f"hide errors in them: name their language with {setting}CODE ({ENGLISH} insists on English, "
                f"and {AUTO} suits a mix)"
            )

    def normalize(self, text: str) -> str:
        """The text as it is aligned."""
        return self._rules(text.encode(errors="replace").decode())  # kaldialign refuses lone surrogates

    def keeps(self, reference: str) -> bool:
        """Whether the leaderboard's runners would put a row with this reference in their manifest."""
        if self.english or self.language == AUTO:
            reference = self.normalize(reference)
        return reference.strip() not in ("", _UNSCORED_MARKER)

    def count(self, reference: str, hypothesis: str) -> Counts:
        """The errors of one hypothesis, as this version counts them."""
        edits = alignment.plain_edits if self.version == MARCH else alignment.merging_edits
        return self._count(reference, hypothesis, edits)

    def count_plain(self, reference: str, hypothesis: str) -> Counts:
        """jiwer's counts, with no free compounds: what most leaderboard runners print when they finish."""
        return self._count(reference, hypothesis, alignment.plain_edits)

    def count_characters(self, reference: str, hypothesis: str) -> Counts:
        """jiwer's counts of characters, spaces included, so that `wer` is the CER."""
        said = " ".join(self.normalize(reference).split())
        heard = " ".join(self.normalize(hypothesis).split())
        return _counts(alignment.character_edits(said, heard), words=len(said))

    def align(self, reference: str, hypothesis: str) -> list[alignment.Step]:
        """The steps that `count` counts, one for each word or compound."""
        said, heard = self._words(reference, hypothesis)
        return self.align_words(said, heard)

    def align_words(self, reference: list[str], hypothesis: list[str]) -> list[alignment.Step]:
        """The same for words that are already normalized."""
        alignment.check_size(reference, hypothesis)
        steps = alignment.plain_steps if self.version == MARCH else alignment.merging_steps
        return steps(reference, hypothesis)

    def count_rows(self, rows: Sequence[Row], count: Callable[[str, str], Counts] | None = None) -> list[Counts]:
        """One for each row; a session's are on its first chunk. `count` may be another counting method."""
        counts = [Counts()] * len(rows)
        for position, reference, hypothesis in scored_pairs(rows):
            try:
                counts[position] = (count or self.count)(reference, hypothesis)
            except UserError as error:
                raise UserError(f"row {rows[position].audio_filepath}: {error}") from error
        return counts

    def errors_of_each(self, reference: str, hypotheses: Sequence[str]) -> list[int]:
        """`count`'s errors, far sooner where the hypotheses are long and alike."""
        if self.version == MARCH or not self.english:  # jiwer is quick, and other languages rewrite the reference
            return [self.count(reference, hypothesis).errors for hypothesis in hypotheses]
        heard = [self._words(reference, hypothesis)[1] for hypothesis in hypotheses]
        return merging_errors(self.normalize(reference).split(), heard)

    def _words(self, reference: str, hypothesis: str) -> tuple[list[str], list[str]]:
        said = self.normalize(reference).split()
        heard = self.normalize(hypothesis).split()
        alignment.check_size(said, heard)
        if self.english or said == heard:
            return said, heard
        return join_compounds(said, heard)

    def _count(
        self, reference: str, hypothesis: str, edits: Callable[[list[str], list[str]], alignment.Edits]
    ) -> Counts:
        said, heard = self._words(reference, hypothesis)
        if said == heard:
            return Counts(words=len(said))
        return _counts(edits(said, heard), words=len(said))


def _counts(edits: alignment.Edits, words: int) -> Counts:
    insertions, deletions, substitutions = edits
    return Counts(insertions, deletions, substitutions, words)


shared_scorer = cache(Scorer)  # so that references are normalized once for all that is scored against them


def default_version(dataset: str) -> str:
    """For a data set's path or label: the leaderboard's own rules on its data, the folded ones elsewhere."""
    return AUGUST if _LEADERBOARD_DATA.search(dataset.lower().rstrip("/").replace("/", "-")) else FOLDED
