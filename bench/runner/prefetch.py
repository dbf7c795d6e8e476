"""Filling the Hub's cache with all that a sweep needs, for machines that have no network."""

from bench.runner.jobs import Job
from bench.runner.progress import progress_bar, say


def prefetch(jobs: list[Job]) -> None:
    """Download each job's weights and drafter, and read the audio of each of its rows. No model is loaded."""
    for model in (model for job in jobs for model in (job.model, job.model.drafter) if model):
        model.family.fetch(model.source, model.config)
    for job in {job.rows_key: job for job in jobs}.values():
        selection = job.select()
        failed = 0
        with progress_bar(f"fetching {job.corpus.label}", [None] * len(selection.utterances)) as advance:
            for clip in selection.clips():
                failed += bool(clip.failure)
                advance(0.0, 1)
        say(f"{job.corpus.label} is at hand: {selection.account.with_failed(failed)}")
