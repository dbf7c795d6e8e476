"""How often a tuning's choice keeps its target on the held-out half: `python -m tools.held_out TRACE...`.

The rows of stored traces are split again and again, as `draftbench tune` splits them with each seed. Several traces
are tuned together, for their mean WER. Nothing is decoded or written, and no model is needed.
"""

import argparse
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from omegaconf import OmegaConf

from bench.config.checks import check_tune
from bench.config.run import DEFAULT_GATE, DEFAULT_VERIFIER, DecodingConfig
from bench.config.tune import TuneConfig
from bench.errors import UserError
from bench.scoring.wer import Scorer
from bench.store.traces import Trace, read_trace
from bench.tuning.choice import choose
from bench.tuning.cost import CostModel
from bench.tuning.grid import Grid, Share, axes, plain_mean
from bench.tuning.outcomes import Outcomes
from normalizer.text import AUGUST_FOLDED

RULE = "NAME[,OPTION=VALUE...]"


@dataclass
class Trial:
    """One choice on one split."""

    kept: bool  # the target, on the held-out half; for a target of speed, AR's WER there
    speed_up: float  # estimated, over AR
    wer: float  # held out
    ar_wer: float


def share_of(
    trace: Trace, scorer: Scorer, drafter: bool = False, window_s: float | None = None, **decoding: Any
) -> Share:
    """A trace's readable rows, under these keys of `decoding`."""
    outcomes = Outcomes(trace, DecodingConfig(**decoding), scorer)
    return Share.of("", outcomes, CostModel(trace, partial(_encoded_s, trace, window_s), drafter))


def _encoded_s(trace: Trace, window_s: float | None, durations_s: np.ndarray) -> np.ndarray:
    if trace.config:
        return np.array([clip.encoded_s for clip in trace.clips])
    return np.ceil(durations_s / window_s) * window_s if window_s else durations_s


def add_trace_arguments(parser: argparse.ArgumentParser, count: int | str) -> None:
    """The files, and what a trace of format 1 does not say of itself."""
    parser.add_argument("traces", nargs=count, type=Path, metavar="TRACE", help="a file under traces/")
    parser.add_argument("--verify-end", action="store_true", help="as decoding.verify_end=true")
    old = parser.add_argument_group("for a trace of format 1")
    old.add_argument("--drafter", action="store_true", help="a separate model made the drafts")
    old.add_argument("--window-s", type=float, help="the model pads each clip to this length: 30 for Whisper")
    old.add_argument("--scoring", default=AUGUST_FOLDED, help="the trace's; sessions and cut recordings need it")
    old.add_argument("--language", help="the trace's, if not English")


def stored_share(trace: Trace, args: argparse.Namespace, rules: dict[str, Any]) -> Share:
    """As `share_of`, by what the trace says of itself, or else by the arguments."""
    decoding = rules | {"verify_end": args.verify_end}
    if not (trace.config and trace.signature):
        return share_of(trace, Scorer(args.scoring, args.language), args.drafter, args.window_s, **decoding)
    signature = trace.signature
    joint = len({clip.row for clip in trace.clips}) < len(trace.clips) or any(row.parent_id for row in trace.rows)
    if signature["rules"] and joint:
        raise UserError("sessions and cut recordings need your scoring rules, which a trace lacks: use draftbench tune")
    scorer = Scorer(signature["scoring"], signature["language"], unit=signature["unit"])
    return share_of(trace, scorer, bool(signature["drafter"]), draft=trace.config["decoding"]["draft"], **decoding)


def rule_settings(gate: str, verifier: str) -> dict[str, Any]:
    """Keys of `decoding`, from two arguments such as `word_entropy,renyi=true`."""
    settings: dict[str, Any] = {}
    for role, argument in {"gate": gate, "verifier": verifier}.items():
        settings[role], *options = argument.split(",")
        settings[f"{role}_options"] = OmegaConf.to_container(OmegaConf.from_dotlist(options))
    return settings


def remembering(share: Share) -> Share:
    """A share's cells and times are the same for every split, so they are computed once."""
    share.outcomes.cell = cache(share.outcomes.cell)  # type: ignore[method-assign]
    share.cost.time_s = cache(share.cost.time_s)  # type: ignore[method-assign]
    return share


def trials(shares: list[Share], tunes: list[TuneConfig], seed: int) -> list[Trial]:
    """The choice for each target on one split, over the first target's grid."""
    grid = Grid.halved(shares, plain_mean, seed)
    points = grid.points(*axes([share.outcomes for share in shares], tunes[0]))
    ar = grid.ar_among(points)
    found = []
    for tune in tunes:
        chosen = choose(points, ar, tune, grid.data_needed).point
        wer = chosen.wer_held_out
        kept = tune.allows(wer, ar.wer_held_out) if tune.min_rtfx is None else wer <= ar.wer_held_out
        speed_up = chosen.rtfx_estimated / ar.rtfx_estimated
        found.append(Trial(kept=kept, speed_up=speed_up, wer=wer, ar_wer=ar.wer_held_out))
    return found


def main() -> None:
    """Print a table like those of docs/tuning.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    add_trace_arguments(parser, count="+")
    parser.add_argument("--splits", type=int, default=200)
    parser.add_argument("--max-wer-rise", type=float, nargs="+", default=[TuneConfig().wer_rise])
    parser.add_argument("--confidence", type=float, nargs="+", default=[0, TuneConfig.confidence])
    parser.add_argument("--min-rtfx", type=float, nargs="+", default=[], help="such a choice must keep AR's WER")
    parser.add_argument("--gate", default=DEFAULT_GATE, metavar=RULE)
    parser.add_argument("--verifier", default=DEFAULT_VERIFIER, metavar=RULE)
    args = parser.parse_args()
    if args.splits < 1:
        parser.error("--splits must be at least 1")
    tunes = [TuneConfig(max_wer_rise=rise, confidence=level) for rise in args.max_wer_rise for level in args.confidence]
    tunes += [TuneConfig(min_rtfx=rtfx, confidence=0) for rtfx in args.min_rtfx]
    try:
        for tune in tunes:
            check_tune(tune)
        rules = rule_settings(args.gate, args.verifier)
        shares = [remembering(stored_share(read_trace(path), args, rules)) for path in args.traces]
        by_split = [trials(shares, tunes, seed) for seed in range(args.splits)]
    except (UserError, OSError) as error:
        parser.error(str(error))
    print("| Target | `confidence` | Keeps the target | Faster than AR | Mean speed-up | Held-out WER | AR's |")
    print("|---|" + "--:|" * 6)
    for tune, found in zip(tunes, zip(*by_split, strict=True), strict=True):
        kept = fmean(trial.kept for trial in found)
        faster = fmean(trial.speed_up > 1 for trial in found)
        speed_up = fmean(trial.speed_up for trial in found)
        wers = f"{fmean(trial.wer for trial in found):.3f} | {fmean(trial.ar_wer for trial in found):.3f}"
        target = f"`max_wer_rise={tune.wer_rise:g}`" if tune.min_rtfx is None else f"`min_rtfx={tune.min_rtfx:g}`"
        print(f"| {target} | {tune.confidence:g} | {kept:.1%} | {faster:.1%} | {speed_up:.2f} | {wers} |")


if __name__ == "__main__":
    main()
