"""From a sweep's configs to the distinct jobs in it, all checked before any long work starts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from bench.config.run import RunConfig
from bench.data.corpus import Corpus
from bench.errors import UserError
from bench.runner.models import Model
from bench.scoring.wer import Scorer, default_version, shared_scorer
from bench.systems.source import Source, find_model


@dataclass
class Job:
    model: Model
    corpus: Corpus
    scorer: Scorer

    @property
    def config(self) -> RunConfig:
        return self.model.config

    @property
    def rows_key(self) -> str:
        """Equal for jobs that decode the same rows."""
        config = self.config
        sample = config.max_eval_samples and (config.max_eval_samples, config.sample, config.seed)
        return repr((config.dataset, config.streaming, config.scoring, sample))


def plan_jobs(configs: Iterable[RunConfig]) -> list[Job]:
    """Each distinct job once, ordered so that each model is loaded once, and each data set once for it."""
    sources, corpora, jobs = dict[str, Source](), dict[str, Corpus](), dict[str, Job]()
    for config in configs:
        if config.scoring == "auto":
            config = replace(config, scoring=default_version(config.dataset.path))
        scorer = shared_scorer(config.scoring, config.dataset.language)
        if (found := repr(replace(config.model, max_clip_s=None, system_prompt=None))) not in sources:
            sources[found] = find_model(config.model)
        model = Model.of(config, sources[found])
        if (opened := repr((config.dataset, config.streaming))) not in corpora:
            corpora[opened] = Corpus(config.dataset, config.streaming)
        jobs.setdefault(repr(model.config), Job(model, corpora[opened], scorer))
    for corpus, task in dict.fromkeys((job.corpus, job.config.task.name) for job in jobs.values()):
        _check_references(corpus, task)
    models, rows = dict[tuple, int](), dict[str, int]()
    return sorted(
        jobs.values(),
        key=lambda job: (
            models.setdefault(job.model.weights_key, len(models)),
            rows.setdefault(job.rows_key, len(rows)),
        ),
    )


def _check_references(corpus: Corpus, task: str) -> None:
    if not (needed := {"speakers": "speaker", "timestamps": "end_s"}.get(task)):
        return
    first_rows = corpus.select(bool, 20, 0, first=True).utterances if corpus.has_words else []
    if all(getattr(word, needed) is None for utterance in first_rows for word in utterance.words or ()):
        raise UserError(
            f"task={task} needs references with {'speakers' if task == 'speakers' else 'word times'}, which "
            f"{corpus.label} lacks: give it a words column, or dataset.references= an STM or CTM file"
        )
