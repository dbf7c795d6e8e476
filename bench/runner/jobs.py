"""From a sweep's configs to the distinct jobs in it, all checked before any long work starts."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from bench.config.choices import Sample, Scenario, Task
from bench.config.dataset import DatasetConfig
from bench.config.run import RunConfig
from bench.data.corpus import Corpus, Selection
from bench.errors import UserError
from bench.runner.models import Model
from bench.runner.scenarios import check_server_audio
from bench.scoring.user_rules import UserRules
from bench.scoring.wer import Scorer, default_version, shared_scorer
from bench.systems.source import Source, find_model
from bench.text import distinct_tails

# What a task needs of each reference word, and what a user calls that.
WORD_FIELDS = {Task.speakers: ("speaker", "speakers"), Task.timestamps: ("end_s", "word times")}
FIRST_ROWS = 20  # in which to look for it


@dataclass
class Job:
    """One model with its settings, on one data set."""

    model: Model
    corpus: Corpus
    scorer: Scorer
    position: int = 0  # of the first config of its sweep that asks for it

    @property
    def config(self) -> RunConfig:
        """The settings, with every `auto` resolved that can be before decoding."""
        return self.model.config

    @property
    def rows_key(self) -> str:
        """Equal for jobs that decode the same rows."""
        config = self.config
        sample = config.max_eval_samples and (config.max_eval_samples, config.sample, config.seed)
        rules = self.scorer.rules and self.scorer.rules.signature
        return repr((config.dataset, config.streaming, config.scoring, config.unit, rules, sample))

    def select(self) -> Selection:
        """Read the job's rows, without their audio."""
        config = self.config
        return self.corpus.select(
            self.scorer.keeps, limit=config.max_eval_samples, seed=config.seed, first=config.sample == Sample.first
        )

    def with_config(self, config: RunConfig) -> "Job":
        """The same job with other settings, which must be resolved and suit the same model and drafter."""
        return replace(self, model=replace(self.model, config=config))


@dataclass
class Unavailable:
    """A job on one of a suite's sets that cannot be opened."""

    model: Model
    error: UserError


@dataclass
class Plan:
    """The jobs of a sweep."""

    jobs: list[Job] = field(default_factory=list)
    unavailable: list[Unavailable] = field(default_factory=list)


def plan_jobs(configs: Iterable[RunConfig]) -> list[Job]:
    """As `plan_sweep`, for callers that need every data set."""
    plan = plan_sweep(configs)
    if plan.unavailable:
        raise plan.unavailable[0].error
    return plan.jobs


def plan_sweep(configs: Iterable[RunConfig]) -> Plan:
    """Each distinct job once, ordered so that each model is loaded once, and each data set once for it.

    Any mistake raises `UserError`, except that a suite goes on without a set as long as it has another.
    """
    planner = _Planner()
    models = [planner.model(config) for config in configs]
    positions: dict[str, int] = {}
    for position, model in enumerate(models):
        positions.setdefault(repr(model.config), position)
    _label_namesakes([models[position] for position in positions.values()])
    plan = Plan()
    for position in positions.values():
        model = models[position]
        found = planner.job(model)
        if isinstance(found, Job):
            plan.jobs.append(replace(found, position=position))
        elif model.config.in_suite:
            plan.unavailable.append(Unavailable(model, found))
        else:
            raise found
    if plan.unavailable and not plan.jobs:
        raise plan.unavailable[0].error
    for job in {job.rows_key: job for job in plan.jobs if job.config.scenario.name == Scenario.server}.values():
        check_server_audio(utterance.duration_s for utterance in job.select().utterances)
    weights = _first_places(job.model.weights_key for job in plan.jobs)
    rows = _first_places(job.rows_key for job in plan.jobs)
    plan.jobs.sort(key=lambda job: (weights[job.model.weights_key], rows[job.rows_key]))
    return plan


class _Planner:
    """Finds each model, opens each data set and checks each selection of rows only once."""

    def __init__(self) -> None:
        self._sources: dict[str, Source] = {}
        self._corpora: dict[str, Corpus] = {}
        self._unreadable: dict[str, UserError] = {}
        self._rules: dict[tuple[str | None, str | None], UserRules | None] = {}
        self._checked: set[tuple[str, Task]] = set()

    def model(self, config: RunConfig) -> Model:
        if config.scoring == "auto":
            config = replace(config, scoring=default_version(config.dataset.path))
        self._scorer(config).check()  # a mistake in these keys is found without the network
        key = repr(replace(config.model, max_clip_s=None, system_prompt=None, options={}))
        if key not in self._sources:
            self._sources[key] = find_model(config.model)
        return Model.of(config, self._sources[key])

    def job(self, model: Model) -> Job | UserError:
        """The job, or why its data set cannot be read. A mistake of any other kind is raised."""
        config = model.config
        key = repr((config.dataset, config.streaming))
        if key in self._unreadable:
            return self._unreadable[key]
        try:
            if key not in self._corpora:
                self._corpora[key] = Corpus(config.dataset, config.streaming)
            job = Job(model=model, corpus=self._corpora[key], scorer=self._scorer(config))
            if (job.rows_key, config.task.name) in self._checked:
                return job
            utterances = [] if job.scorer.language_named else job.select().utterances
        except UserError as error:
            self._unreadable[key] = error
            return error
        _check_words(job.corpus, config.task.name)
        job.scorer.check_references(dict.fromkeys(utterance.text for utterance in utterances))
        self._checked.add((job.rows_key, config.task.name))
        return job

    def _scorer(self, config: RunConfig) -> Scorer:
        key = config.normalizer, config.replacements
        if key not in self._rules:
            self._rules[key] = UserRules.load(normalizer=config.normalizer, replacements=config.replacements)
        language = config.dataset.language
        named = config.language_named or language != DatasetConfig.language
        unit = None if config.unit == "auto" else config.unit
        return shared_scorer(config.scoring, language if named else None, unit=unit, rules=self._rules[key])


def _label_namesakes(models: list[Model]) -> None:
    tails = distinct_tails(str(model.path) for model in models if model.path)
    for model in models:
        model.label = tails.get(str(model.path))


def _first_places(keys: Iterable[object]) -> dict[object, int]:
    return {key: place for place, key in enumerate(dict.fromkeys(keys))}


def _check_words(corpus: Corpus, task: Task) -> None:
    if task not in WORD_FIELDS:
        return
    needed, called = WORD_FIELDS[task]
    first_rows = corpus.select(bool, limit=FIRST_ROWS, seed=0, first=True).utterances if corpus.has_words else []
    if all(getattr(word, needed) is None for utterance in first_rows for word in utterance.words or ()):
        raise UserError(
            f"task={task} needs references with {called}, which {corpus.label} lacks: "
            "give it a words column, or dataset.references= an STM or CTM file"
        )
