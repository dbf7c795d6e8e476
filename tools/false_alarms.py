"""How often `draftbench compare` fails a candidate, in a seeded simulation: `python -m tools.false_alarms`.

Speakers differ in difficulty and in their number of rows, and errors come in bursts. Each of the two systems makes
its errors independently, and is better or worse for each speaker by a log-normal factor of its own.
"""

import argparse
from dataclasses import dataclass

import numpy as np

from bench.analysis.comparison import Rules
from bench.analysis.verdicts import PairedErrors, Verdict, judge, significance_level

WER = 0.08
DIFFICULTY_SIGMA = 0.5  # of the speakers' rates, for both systems
SECOND_ERROR = 0.5  # the chance that an error brings another
RISES = (0.0, 0.1, 0.25, 0.5)  # of the candidate's true WER over the baseline's, relative


@dataclass(frozen=True)
class Scenario:
    """A kind of test set, and a way in which two systems differ on it."""

    title: str
    speakers: int
    rows_each: int = 20  # on average
    sigma: float = 0.3  # of each system's own factor for a speaker
    redrawn: float = 1.0  # the share of rows whose errors the candidate makes anew; the others keep the baseline's
    datasets: int = 1  # judged in one comparison


SCENARIOS = (
    Scenario("2 speakers", speakers=2, rows_each=50),
    Scenario("6 speakers", speakers=6, rows_each=50),
    Scenario("20 speakers", speakers=20),
    Scenario("40 speakers", speakers=40, rows_each=65),
    Scenario("50 rows, each its own speaker's", speakers=50, rows_each=1),
    Scenario("20 speakers, no factor by speaker", speakers=20, sigma=0),
    Scenario("20 speakers, 5% of rows differ", speakers=20, sigma=0, redrawn=0.05),
    Scenario("5 data sets of 20 speakers", speakers=20, datasets=5),
)


def simulate(scenario: Scenario, rise: float, generator: np.random.Generator) -> PairedErrors:
    """Two systems' errors on one data set. The candidate's true WER is higher by the share `rise`."""
    rows_each = scenario.rows_each
    sizes = generator.integers(rows_each - rows_each // 2, rows_each + rows_each // 2, scenario.speakers, endpoint=True)
    speakers = np.repeat(np.arange(scenario.speakers), sizes)
    words = generator.integers(3, 35, len(speakers), endpoint=True)

    def factors(sigma: float) -> np.ndarray:
        return generator.lognormal(-(sigma**2) / 2, sigma, scenario.speakers)[speakers]

    def errors(rates: np.ndarray) -> np.ndarray:
        bursts = generator.binomial(words, np.minimum(1, rates / (1 + SECOND_ERROR)))
        return bursts + generator.binomial(bursts, SECOND_ERROR)

    rates = WER * factors(DIFFICULTY_SIGMA)
    baseline = errors(rates * factors(scenario.sigma))
    anew = errors(rates * factors(scenario.sigma))
    candidate = np.where(generator.random(len(words)) < scenario.redrawn, anew, baseline) + errors(rise * rates)
    return PairedErrors(baseline, candidate, words, groups=speakers.tolist())


def failure_rate(scenario: Scenario, rise: float, trials: int, seed: int = 0) -> float:
    """The share of comparisons that end in "regressed", under the default rules."""
    generator = np.random.default_rng(seed)
    failures = 0
    for _ in range(trials):
        datasets = [simulate(scenario, rise, generator) for _ in range(scenario.datasets)]
        level = significance_level(datasets)
        rose = [errors for errors in datasets if errors.candidate.sum() > errors.baseline.sum()]
        failures += any(judge(errors, Rules.wer_tolerance, level).verdict == Verdict.regressed for errors in rose)
    return failures / trials


def main() -> None:
    """Print the table of docs/regressions.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000, help="for equal systems; a fifth as many for each rise")
    trials = parser.parse_args().trials
    print("| Test set | Equally good | " + " | ".join(f"{rise:.0%} more errors" for rise in RISES[1:]) + " |")
    print("|---|" + "--:|" * len(RISES))
    for scenario in SCENARIOS:
        cells = [f"{failure_rate(scenario, 0, trials):.1%}"]
        cells += [f"{failure_rate(scenario, rise, max(1, trials // 5)):.0%}" for rise in RISES[1:]]
        print(f"| {scenario.title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
