"""Error counts under a named scoring version. `Scorer.count` stands behind every printed WER."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, cached_property, lru_cache
from importlib.util import find_spec

from bench.errors import UserError
from bench.records import Row
from bench.scoring import alignment, lattices
from bench.scoring.languages import AUTO, ENGLISH, foreign_example, language_code
from bench.scoring.replacements import Replacer
from bench.scoring.sessions import scored_pairs
from bench.scoring.user_rules import UserRules
from bench.scoring.variants import merging_errors
from bench.text import printable
from normalizer import BasicMultilingualTextNormalizer, EnglishTextNormalizer
from normalizer.locales import base_language, characters, is_unspaced
from normalizer.multilingual import join_compounds
from normalizer.text import AUGUST_FOLDED, MARCH, NOVEMBER, NOVEMBER_FOLDED, OCTOBER, known_version

_UNSCORED_MARKER = "ignore time segment in scoring"  # TED-LIUM's
_LEADERBOARD_DATA = re.compile(
    r"(^|-)(open-asr-leaderboard(-multilingual-datasets|-en-in|-hi-in)?|esb-datasets-test-only(-sorted)?"
    r"|asr-leaderboard-(longform|datasets)|earnings22-cleaned-aa(-chunked)?|bezzam-coraal|monsoon_(en_in|hi)_test)"
    r"($|_)"
)


class Unit(StrEnum):
    """What errors are counted in. A character is a grapheme cluster; spaces do not count."""

    word = "word"
    character = "character"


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
    words: int = 0  # of the reference; its characters, where those are the unit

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
    rules that suit any language. With `normalized`, texts are taken as they stand. With no `unit`, it follows from
    the version and the language. `rules` are the user's own.
    """

    def __init__(
        self,
        version: str,
        language: str | None = None,
        normalized: bool = False,
        unit: str | None = None,
        rules: UserRules | None = None,
    ) -> None:
        if unit is not None and unit not in tuple(Unit):
            raise UserError(f"unknown unit {unit!r}: choose from {', '.join(Unit)}")
        self.language_named = language is not None
        self.language = ENGLISH if language is None else language_code(language)
        self.english = self.language.partition("_")[0] == ENGLISH
        self.normalized = normalized
        self.rules = rules
        self._built_in = not normalized and not (rules and rules.normalizer)  # the version's own normalizer runs
        self._base_language = self.language if self.english else base_language(self.language)
        try:
            self.version = known_version(version)
            self.default_unit = self._default_unit()
            self.unit = Unit(unit or self.default_unit)
            self._oiwer = self._built_in and self.unit == Unit.word and self._is("hi", OCTOBER, NOVEMBER)
            self._normalizer = self._choose_normalizer()
        except ValueError as error:
            raise UserError(str(error)) from None

    def _is(self, language: str, *versions: str) -> bool:
        return self._base_language == language and self.version in versions

    def _default_unit(self) -> Unit:
        if self.version == NOVEMBER_FOLDED and not self.english and self.language != AUTO:
            return Unit.character if is_unspaced(self.language) else Unit.word
        return Unit.character if self._is("zh", NOVEMBER) else Unit.word

    def _choose_normalizer(self) -> Callable[[str], str]:
        if self.normalized:
            return str
        if self.rules and self.rules.normalizer:
            return self.rules.normalize
        if self._oiwer:
            return lattices.normalize_hindi
        if self.english:
            return EnglishTextNormalizer(self.version)
        if self.language == AUTO:  # the earliest versions would not keep combining marks
            return BasicMultilingualTextNormalizer(language=None, version=max(self.version, AUGUST_FOLDED))
        return BasicMultilingualTextNormalizer(self.language, self.version)

    @cached_property
    def _normalize(self) -> Callable[[str], str]:
        """Made at first use, so that stored counts can be read without an extra or the user's code."""
        if self._oiwer:
            _require("voi_oiwer", f"Hindi under {self.version}", extra="hindi")
        if self._built_in and self._is("zh", NOVEMBER):
            _require("wetext", f"Chinese under {self.version}", extra="chinese")
        normalize = self._normalizer
        if self.rules and self.rules.replacements:
            normalize = Replacer(self.rules.replacements, normalize)
        return lru_cache(maxsize=1 << 17)(normalize)  # a reference often meets several hypotheses

    @property
    def metric(self) -> str:
        """What the rate is called: WER, CER or OIWER."""
        if self.unit == Unit.character:
            return "CER"
        return "OIWER" if self._oiwer else "WER"

    def check(self) -> None:
        """Raise now the `UserError` that the first text would: for a missing extra, or faulty rules of the user's."""
        self.normalize("a")

    def check_references(self, texts: Iterable[str], setting: str = "dataset.language=") -> None:
        """Raise `UserError` if no language was named and the English rules would mangle these references.

        `setting` is what the user types before a language code, for the message.
        """
        if self.language_named or not self._built_in:
            return
        example = foreign_example(map(lattices.plain_reference, texts))
        if example is not None:
            raise UserError(
                f'the references do not look English ("{printable(example[:60])}"), and the English rules would '
                f"hide errors in them: name their language with {setting}CODE ({ENGLISH} insists on English, "
                f"and {AUTO} suits a mix)"
            )

    def normalize(self, text: str) -> str:
        """The text as it is aligned. Of a lattice, the first spellings are taken."""
        if "[[" in text:
            text = lattices.plain_reference(text)
        return self._normalize(_encodable(text))

    def normalize_reference(self, reference: str, hypothesis: str) -> str:
        """The same, but under OIWER with the spellings that suit this hypothesis best."""
        if self._oiwer:
            return " ".join(said for _, said, _ in self.align(reference, hypothesis) if said)
        return self.normalize(reference)

    def keeps(self, reference: str) -> bool:
        """Whether the leaderboard's runners would put a row with this reference in their manifest."""
        if self.english or self.language == AUTO:
            reference = self.normalize(reference)
        return reference.strip() not in ("", _UNSCORED_MARKER)

    def count(self, reference: str, hypothesis: str) -> Counts:
        """The errors of one hypothesis, as this version counts them, in this scorer's unit."""
        if self._oiwer:
            found = self._align_lattice(reference, hypothesis)
            return _counts(found.edits, found.words)
        if self.unit == Unit.character:
            return _count(*self._characters(reference, hypothesis), alignment.exact_edits)
        edits = alignment.plain_edits if self.version == MARCH else alignment.merging_edits
        return _count(*self._words(reference, hypothesis), edits)

    def count_plain(self, reference: str, hypothesis: str) -> Counts:
        """jiwer's counts of words, with no free compounds: what most leaderboard runners print when they finish."""
        return _count(*self._words(reference, hypothesis), alignment.plain_edits)

    def count_characters(self, reference: str, hypothesis: str) -> Counts:
        """Counts whose `wer` is a CER: `count`'s if the unit is the character, or else jiwer's, spaces included."""
        if self.unit == Unit.character:
            return self.count(reference, hypothesis)
        said = " ".join(self.normalize_reference(reference, hypothesis).split())
        heard = " ".join(self.normalize(hypothesis).split())
        return _counts(alignment.character_edits(said, heard), words=len(said))

    def align(self, reference: str, hypothesis: str) -> list[alignment.Step]:
        """The steps that `count` counts, one for each word, compound or character."""
        if self._oiwer:
            return self._align_lattice(reference, hypothesis).steps
        if self.unit == Unit.character:
            return alignment.exact_steps(*self._characters(reference, hypothesis))
        return self.align_words(*self._words(reference, hypothesis))

    def split(self, text: str) -> list[str]:
        """The normalized text's words or characters, whichever is the unit."""
        normalized = self.normalize(text)
        return characters(normalized) if self.unit == Unit.character else normalized.split()

    def align_words(self, reference: list[str], hypothesis: list[str]) -> list[alignment.Step]:
        """The same as `align` for what `split` gives."""
        if self.unit == Unit.character:
            return alignment.exact_steps(reference, hypothesis)
        alignment.check_size(reference, hypothesis)
        steps = alignment.plain_steps if self.version == MARCH else alignment.merging_steps
        return steps(reference, hypothesis)

    def count_rows(self, rows: Sequence[Row], count: Callable[[str, str], Counts] | None = None) -> list[Counts]:
        """One for each row; a session's are on its first chunk. `count` may be another counting method."""
        self.check()  # what it raises is no row's fault
        counts = [Counts()] * len(rows)
        for position, reference, hypothesis in scored_pairs(rows):
            try:
                counts[position] = (count or self.count)(reference, hypothesis)
            except UserError as error:
                raise UserError(f"row {rows[position].audio_filepath}: {error}") from error
        return counts

    def errors_of_each(self, reference: str, hypotheses: Sequence[str]) -> list[int]:
        """`count`'s errors, far sooner where the hypotheses are long and alike."""
        # Alignments without compounds are quick, and other languages rewrite the reference.
        if self.version == MARCH or self.unit == Unit.character or not self.english:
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

    def _characters(self, reference: str, hypothesis: str) -> tuple[list[str], list[str]]:
        said = self.split(reference)
        heard = self.split(hypothesis)
        alignment.check_size(said, heard, "characters", alignment.MAX_CHARACTERS)
        return said, heard

    def _align_lattice(self, reference: str, hypothesis: str) -> lattices.LatticeAlignment:
        alignment.check_size(self.split(reference), self.split(hypothesis), limit=lattices.MAX_WORDS)
        # The package normalizes by itself, but replacements need normalized words.
        return lattices.align_hindi(reference, hypothesis, prepare=self.normalize if self.rules else _encodable)


def _require(module: str, purpose: str, extra: str) -> None:
    if find_spec(module) is None:
        raise UserError(f"scoring {purpose} needs {module}: pip install 'draftbench[{extra}]'")


def _encodable(text: str) -> str:
    """The aligners refuse lone surrogates."""
    return text.encode(errors="replace").decode()


def _count(said: list[str], heard: list[str], edits: Callable[[list[str], list[str]], alignment.Edits]) -> Counts:
    if said == heard:
        return Counts(words=len(said))
    return _counts(edits(said, heard), words=len(said))


def _counts(edits: alignment.Edits, words: int) -> Counts:
    insertions, deletions, substitutions = edits
    return Counts(insertions, deletions, substitutions, words)


shared_scorer = cache(Scorer)  # so that references are normalized once for all that is scored against them


def default_version(dataset: str) -> str:
    """For a data set's path or label: the leaderboard's own rules on its data, the folded ones elsewhere."""
    return NOVEMBER if _LEADERBOARD_DATA.search(dataset.lower().rstrip("/").replace("/", "-")) else NOVEMBER_FOLDED
