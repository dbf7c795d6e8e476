"""The cascade's decisions for all clips of a trace at once."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bench.config.choices import Fallback
from bench.config.run import DEFAULT_GATE, DEFAULT_VERIFIER, DecodingConfig
from bench.decoding.acceptance import Acceptance
from bench.decoding.rules import may_pass_gate, passes_gate, passes_verifier, verified_tokens
from bench.errors import UserError
from bench.evidence import Draft
from bench.records import ROUTES, Route
from bench.scoring.sessions import scored_pairs
from bench.scoring.wer import Scorer
from bench.store.traces import Trace

GATE_SHUT = -1.0
ACCEPT_ALL = 0.0
REJECT_ALL = 2.0
ACCEPTED = -1  # in place of a number of kept tokens
# How far a float32 score can move with its batch: a share of a verifier's score, or nats of entropy.
ROUNDING = 1e-3


@dataclass(eq=False)
class Cell:
    """What one pair of thresholds gives."""

    errors: np.ndarray  # of each row
    routes: np.ndarray  # of each row: an index into ROUTES, or -1 for an unreadable one
    unsure: np.ndarray  # of each clip: whether it reaches the decoder
    steps: np.ndarray  # of each clip's search; 0 without one


@dataclass
class _Recording:
    """A session, or a recording that was cut. Its errors are no sum over its clips."""

    counted_on: int  # the row that has them
    rows: list[int] = field(default_factory=list)
    clips: list[int] = field(default_factory=list)
    errors: dict[tuple[int, ...], int] = field(default_factory=dict)  # by mix


class Outcomes:
    """What a trace's clips would give under one gate and verifier, and any pair of thresholds."""

    def __init__(self, trace: Trace, decoding: DecodingConfig, scorer: Scorer) -> None:
        self.trace = trace
        self.scorer = scorer
        self.decoding = decoding
        _require_evidence(trace, decoding)
        acceptance = Acceptance(decoding)
        clips = trace.clips
        drafts = [Draft(clip.draft, clip.entropy, clip.frames) for clip in clips]
        self.rows = np.array([clip.row for clip in clips])
        self.may_gate = np.array([may_pass_gate(clip.draft, decoding.draft) for clip in clips])
        self.draft_errors = np.array([clip.draft_errors for clip in clips])
        # A draft without a score has NaN, which passes no threshold.
        self.gate_scores = np.array([acceptance.gate_score(draft) for draft in drafts], float)
        self.verifier_scores = np.full(len(clips), np.nan)
        self._token_scores: dict[int, np.ndarray] = {}
        for at, (clip, draft) in enumerate(zip(clips, drafts, strict=True)):
            if clip.tokens:
                tokens = clip.tokens if decoding.verify_end else clip.tokens.first(clip.draft_tokens)
                self._token_scores[at], self.verifier_scores[at] = acceptance.verifier_scores(draft, tokens)
        self._searched: dict[float, np.ndarray] = {}

    def gated(self, ctc_threshold: float) -> np.ndarray:
        """A mask of the clips whose drafts pass the gate."""
        return self.may_gate & passes_gate(self.gate_scores, ctc_threshold)

    def kept(self, confidence_threshold: float) -> np.ndarray:
        """How many draft tokens each clip's search starts from, or ACCEPTED."""
        kept = np.where(passes_verifier(self.verifier_scores, confidence_threshold), ACCEPTED, 0)
        if self.decoding.fallback == Fallback.resume:
            for at, scores in self._token_scores.items():
                if kept[at] != ACCEPTED:
                    kept[at] = verified_tokens(scores, confidence_threshold)
        return kept

    def cell(self, ctc_threshold: float, confidence_threshold: float) -> Cell:
        """The outcomes at one pair of thresholds."""
        gated = self.gated(ctc_threshold)
        choices = self._choices(gated, confidence_threshold)
        searched = choices != ACCEPTED
        _, search_errors, steps = self._searches(confidence_threshold)
        errors = self._unread_errors.copy()
        routes = np.full(len(self.trace.rows), -1)
        errors[self.rows] = np.where(searched, search_errors, self.draft_errors)
        # A row's furthest route counts.
        for route, taken in ((Route.gate, gated), (Route.verify, ~gated), (Route.fallback, searched)):
            routes[self.rows[taken]] = ROUTES.index(route)
        for recording in self._recordings:
            errors[recording.rows] = 0
            errors[recording.counted_on] = self._joint_errors(recording, [choices[recording.clips]])[0]
        return Cell(errors, routes, ~gated, steps * searched)

    def borderline_rows(self, ctc_threshold: float, confidence_threshold: float) -> set[int]:
        """Those with a score so near its threshold that rounding decides their outcome."""
        size = abs(ctc_threshold)
        margin = min(max(ROUNDING, ROUNDING * size), 10 * ROUNDING * size) + 1e-9  # a gate's scale is its own
        near_gate = self.gated(ctc_threshold + margin) != self.gated(ctc_threshold - margin)
        stricter = self.kept(confidence_threshold * (1 + ROUNDING))
        laxer = self.kept(confidence_threshold * (1 - ROUNDING))
        near_verifier = (stricter != laxer) & ~self.gated(ctc_threshold)
        return set(self.rows[near_gate | near_verifier].tolist())

    @cached_property
    def added_errors(self) -> np.ndarray:
        """What each row's draft adds to AR's errors. For a session or a cut recording, the mean over its clips."""
        drafts = self.cell(math.inf, ACCEPT_ALL).errors
        added = (drafts - self.cell(GATE_SHUT, REJECT_ALL).errors).astype(float)
        for recording in self._recordings:
            added[recording.counted_on] /= len(recording.clips)
        return added

    def score_recordings(self, pairs: Sequence[tuple[float, float]]) -> None:
        """Score each session or cut recording under all these thresholds at once, which is far quicker."""
        if self._recordings:
            choices = np.array([self._choices(self.gated(ctc), confidence) for ctc, confidence in pairs], np.int32)
            for recording in self._recordings:
                self._joint_errors(recording, list(choices[:, recording.clips]))

    def _choices(self, gated: np.ndarray, confidence_threshold: float) -> np.ndarray:
        """As `kept`, with gated clips ACCEPTED too."""
        return np.where(gated, ACCEPTED, self._searches(confidence_threshold)[0])

    def _searches(self, confidence_threshold: float) -> np.ndarray:
        """[3, clips]: the kept tokens, and the errors and steps of the search from them."""
        if confidence_threshold not in self._searched:
            kept = self.kept(confidence_threshold)
            found = np.vstack([kept, self._restarts])
            for at in np.flatnonzero(kept > 0).tolist():  # a clip that passes every gate of the grid lacks its search
                found[1:, at] = self.trace.clips[at].searches.get(kept[at], ("", 0, 0))[1:]
            self._searched[confidence_threshold] = found
        return self._searched[confidence_threshold]

    @cached_property
    def _restarts(self) -> np.ndarray:
        return np.array([clip.searches[0][1:] for clip in self.trace.clips]).T

    @cached_property
    def _unread_errors(self) -> np.ndarray:
        return np.array([row.errors or 0 for row in self.trace.rows])

    @cached_property
    def _recordings(self) -> list[_Recording]:
        found: dict[str | int, _Recording] = {}
        cut = np.bincount(self.rows, minlength=len(self.trace.rows)) > 1
        for at, row in enumerate(self.trace.rows):
            if row.parent_id is not None or cut[at]:
                recording = found.setdefault(at if row.parent_id is None else row.parent_id, _Recording(at))
                recording.rows.append(at)
                recording.clips += range(*np.searchsorted(self.rows, [at, at + 1]))
                recording.counted_on = at if row.ref_words else recording.counted_on
        return [recording for recording in found.values() if recording.clips]

    def _joint_errors(self, recording: _Recording, mixes: list[np.ndarray]) -> list[int]:
        """A mix holds the choice for each of the recording's clips."""
        keys = [tuple(mix.tolist()) for mix in mixes]
        if new := [key for key in dict.fromkeys(keys) if key not in recording.errors]:
            references, hypotheses = zip(*(self._texts(recording, key) for key in new), strict=True)
            recording.errors |= zip(new, self.scorer.errors_of_each(references[0], hypotheses), strict=True)
        return [recording.errors[key] for key in keys]

    def _texts(self, recording: _Recording, mix: tuple[int, ...]) -> tuple[str, str]:
        texts = defaultdict(list)
        for at, choice in zip(recording.clips, mix, strict=True):
            clip = self.trace.clips[at]
            texts[clip.row].append(clip.draft if choice == ACCEPTED else clip.searches[choice][0])
        rows = [replace(self.trace.rows[row], pred_text=" ".join(texts[row])) for row in recording.rows]
        return next(scored_pairs(rows))[1:]


def _require_evidence(trace: Trace, decoding: DecodingConfig) -> None:
    if decoding.gate != DEFAULT_GATE and not any(clip.frames for clip in trace.clips):
        raise UserError(f"decoding.gate={decoding.gate} reads each frame, but this trace has only peak entropies")
    if decoding.verifier != DEFAULT_VERIFIER and any(clip.tokens and not clip.tokens.text for clip in trace.clips):
        raise UserError(f"decoding.verifier={decoding.verifier} reads more of each token than a trace of format 1 has")
