"""When each clip of a run arrives, and what a scenario asks of the other settings."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from bench.config.choices import EngineName, Scenario
from bench.config.run import RunConfig, ScenarioConfig
from bench.errors import UserError

# Reading audio between two windows would empty the queue, so a server run holds all of its own: 2.3 GB of it.
MOST_SERVER_HOURS = 10


def check_rate_is_read(configs: Sequence[RunConfig]) -> None:
    """Refuse a rate that no job of a sweep would go by."""
    scenarios = [config.scenario for config in configs]
    if any(scenario.rate for scenario in scenarios) and all(scenario.name != Scenario.server for scenario in scenarios):
        raise UserError("scenario.rate needs scenario=server")


def with_scenario_resolved(config: RunConfig) -> RunConfig:
    """Only the keys that the scenario reads, so that a sweep over the others runs it once."""
    scenario = config.scenario
    if scenario.name != Scenario.server:
        scenario = ScenarioConfig(name=scenario.name)
    elif scenario.arrival_seed is None:
        scenario = replace(scenario, arrival_seed=config.seed)
    return replace(config, scenario=scenario)


def without_padded_batches(config: RunConfig) -> RunConfig:
    """The leaderboard's batches change their clips' texts, and which clips meet in a queue is a matter of timing."""
    if config.offline or config.engine != EngineName.transformers:
        return config
    if (config.batch_limit or 1) > 1:
        raise UserError(
            f"scenario={config.scenario.name} on engine=transformers takes batch_size=1, "
            "since its padded batches change the transcripts"
        )
    return replace(config, batch_size=1)


def planned_arrivals(count: int, scenario: ScenarioConfig) -> np.ndarray:
    """The second at which each of so many clips arrives. The first does at 0.

    The gaps are exponential, and scaled so that their mean is exactly that of the rate. The order is random,
    since many data sets are sorted by length.
    """
    assert scenario.rate
    generator = np.random.default_rng(scenario.arrival_seed)
    gaps = generator.exponential(size=max(0, count - 1))
    gaps_s = gaps * len(gaps) / (gaps.sum() * scenario.rate) if len(gaps) else gaps
    return generator.permutation(np.append(0.0, np.cumsum(gaps_s))[:count])


def check_server_audio(durations_s: Iterable[float | None]) -> None:
    """Refuse more audio than a server run can hold. An unknown duration counts as none."""
    if sum(filter(None, durations_s)) >= MOST_SERVER_HOURS * 3600:
        raise UserError(
            f"scenario=server holds all its audio in memory, and takes less than {MOST_SERVER_HOURS} hours: "
            "set max_eval_samples"
        )
