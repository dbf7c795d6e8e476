"""Which gate and verifier are best on a stored trace, held out: `python -m tools.best_rule TRACE`.

The rows are halved as `draftbench tune` halves them. For each pair of rules and each speed-up, the most accurate
thresholds that reach it are chosen on one half and scored on the other, both ways round, so every row is held out once.
Each row's errors are averaged over many such splits, and paired with those of the paper's rules. Nothing is decoded.
"""

import argparse
from dataclasses import dataclass
from itertools import compress, product

import numpy as np

from bench.config.rules import rules_label
from bench.config.tune import TuneConfig
from bench.decoding.builtin_rules import GATES, VERIFIERS
from bench.errors import UserError
from bench.scoring.statistics import ALPHA, Difference, paired_difference
from bench.store.traces import read_trace
from bench.tuning.grid import Grid, Share, axes, plain_mean
from bench.tuning.outcomes import GATE_SHUT, REJECT_ALL
from tools.held_out import RULE, add_trace_arguments, rule_settings, stored_share

GRID_STEPS = 32  # twice a tuning's, so that all rules come close to each speed-up
SPEED_UPS = 6  # by default: from AR's speed up toward the drafter's, in equal ratios


@dataclass
class Cells:
    """Every point of one pair of rules' grid."""

    errors: np.ndarray  # [points, rows]
    speed_ups: np.ndarray  # estimated, over AR, fastest first

    @classmethod
    def of(cls, share: Share) -> "Cells":
        """The grid of the share's own rules."""
        outcomes = share.outcomes
        pairs = list(product(*axes([outcomes], TuneConfig(), GRID_STEPS)))
        outcomes.score_recordings(pairs)
        cells = [outcomes.cell(*pair) for pair in pairs]
        times_s = np.array([share.time_s(cell, *pair) for cell, pair in zip(cells, pairs, strict=True)])
        order = np.argsort(times_s, kind="stable")
        ar_s = times_s[pairs.index((GATE_SHUT, REJECT_ALL))]
        return cls(np.array([cells[at].errors for at in order], np.float32), ar_s / times_s[order])


@dataclass
class HeldOut:
    """What one pair of rules gives at each speed-up, as a mean over the splits."""

    errors: np.ndarray  # [speed-ups, rows]
    reached: np.ndarray  # the speed-up of the chosen thresholds


def halves(share: Share, splits: int) -> np.ndarray:
    """[2 * splits, 2, rows]: masks of the tuning rows and the held-out ones, for each split both ways round."""
    grids = [Grid.halved([share], plain_mean, seed) for seed in range(splits)]
    masks = np.array([(grid.tuning[0].rows, grid.held_out[0].rows) for grid in grids])
    return np.concatenate([masks, masks[:, ::-1]])


def held_out(cells: Cells, masks: np.ndarray, speed_ups: list[float]) -> HeldOut:
    """Choose on each tuning half, and count errors only on its other half."""
    tuning_errors = cells.errors @ masks[:, 0].T  # [points, halves]
    errors, reached = [], []
    for speed_up in speed_ups:
        fast_enough = np.count_nonzero(cells.speed_ups >= speed_up)
        if not fast_enough:
            raise UserError(f"no thresholds reach a speed-up of {speed_up:g}; the most is {cells.speed_ups[0]:.3g}")
        chosen = tuning_errors[:fast_enough].argmin(0)  # among equals, the fastest
        errors.append((cells.errors[chosen] * masks[:, 1]).sum(0, dtype=float) / (len(masks) / 2))
        reached.append(cells.speed_ups[chosen].mean())
    return HeldOut(np.array(errors), np.array(reached))


def report(share: Share, found: dict[str, HeldOut], speed_ups: list[float]) -> list[str]:
    """Two tables and a verdict. The first of `found` is the paper's pair."""
    rows = share.rows
    words = share.words[rows]
    groups = list(compress(share.units, rows))
    baseline_name, *others = found
    baseline = found[baseline_name].errors[:, rows]

    def wer(errors: np.ndarray) -> str:
        return f"{100 * errors[rows].sum() / words.sum():.2f}"

    def against_baseline(errors: np.ndarray, baseline_errors: np.ndarray) -> Difference:
        return paired_difference(errors[rows], baseline_errors, words, groups)

    ar_errors = share.outcomes.cell(GATE_SHUT, REJECT_ALL).errors
    titles = " | ".join(f"{speed_up:g}x" for speed_up in speed_ups)
    ruler = "|---|" + "--:|" * (len(speed_ups) + 1)
    lines = [
        f"{len(words):,} rows in {len(set(groups)):,} independent units; AR has {wer(ar_errors)}.",
        "\nHeld-out error rate at an estimated speed-up of at least (and the speed-up reached):\n",
        f"| Gate + verifier | {titles} | Mean |",
        ruler,
    ]
    for name, one in found.items():
        cells = [f"{wer(errors)} ({reached:.2f}x)" for errors, reached in zip(one.errors, one.reached, strict=True)]
        lines.append(f"| {name} | {' | '.join(cells)} | {wer(one.errors.mean(0))} |")
    if not others:
        return lines
    lines += [f"\nLess that of {baseline_name}, with 95% intervals:\n", f"| Gate + verifier | {titles} | Mean |", ruler]
    means = {name: against_baseline(found[name].errors.mean(0), baseline.mean(0)) for name in others}
    for name in others:
        differences = [*map(against_baseline, found[name].errors, baseline), means[name]]
        lines.append(f"| {name} | {' | '.join(map(_with_interval, differences))} |")
    best = min(others, key=lambda name: found[name].errors.sum())
    p_value = min(1.0, means[best].p_value * len(others))  # Bonferroni's, since it is the best of several
    beats = means[best].difference < 0 and p_value < ALPHA
    return [
        *lines,
        f"\nThe best other pair on the mean is {best}: {_with_interval(means[best])}, p = {p_value:.3f} corrected for "
        f"{len(others)} tried. It {'beats' if beats else 'is not shown to beat'} the paper's rules.",
    ]


def _with_interval(found: Difference) -> str:
    return f"{found.difference:+.2f} ({found.interval[0]:+.2f} to {found.interval[1]:+.2f})"


def main(argv: list[str] | None = None) -> None:
    """Print the comparison as Markdown."""
    parser = argparse.ArgumentParser(description=__doc__)
    add_trace_arguments(parser, count=1)
    parser.add_argument("--gates", nargs="+", default=list(GATES), metavar=RULE, help="default: the built-in ones")
    parser.add_argument("--verifiers", nargs="+", default=list(VERIFIERS), metavar=RULE)
    parser.add_argument("--speed-ups", type=float, nargs="+", help="default: six, from 1 toward the drafter's")
    parser.add_argument("--splits", type=int, default=100)
    args = parser.parse_args(argv)
    if args.splits < 1:
        parser.error("--splits must be at least 1")
    try:
        trace = read_trace(args.traces[0])
        share = stored_share(trace, args, {})
        fastest = Cells.of(share).speed_ups[0]
        speed_ups = args.speed_ups or sorted({round(fastest ** (step / SPEED_UPS), 2) for step in range(SPEED_UPS)})
        masks = halves(share, args.splits)
        pairs = [rule_settings(gate, verifier) for gate, verifier in product(args.gates, args.verifiers)]
        found = {}
        for name, rules in {rules_label(rules): rules for rules in [{}, *pairs]}.items():
            found[name] = held_out(Cells.of(stored_share(trace, args, rules)), masks, speed_ups)
    except (UserError, OSError) as error:
        parser.error(str(error))
    print("\n".join(report(share, found, speed_ups)))


if __name__ == "__main__":
    main()
