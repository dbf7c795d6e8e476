"""Running jobs one after another: finished ones are skipped, unfinished ones resumed, failed ones recorded."""

import atexit
import gc
import itertools
import shutil
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from bench.data.repository import SECRETS
from bench.digest import digest
from bench.errors import UserError
from bench.records import Run, Signature
from bench.runner.decode import decode_parts
from bench.runner.identity import command_for, run_name, signature_of
from bench.runner.jobs import Job
from bench.runner.progress import progress_bar, say, waiting_lock
from bench.runner.record import finish_run, now
from bench.runner.windows import Rows
from bench.runner.workers import Workers
from bench.runtime.memory import reset_peak
from bench.store.failures import Failure, write_failure
from bench.store.parts import read_parts, write_part
from bench.store.runs import RECORD, mark_asked, read_run
from bench.systems.base import System


@dataclass
class Outcome:
    runs: list[Run] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


class Sweep:
    """Holds the model and the rows of the last job for the next."""

    def __init__(self, workers: Workers | None = None) -> None:
        self.workers = workers or Workers()
        self._system: tuple[tuple, System] | None = None
        self._rows: tuple[str, Rows] | None = None
        self._load_s = 0.0

    def system(self, job: Job) -> System:
        if self._system is None or self._system[0] != job.model.weights_key:
            self._system, began = None, time.perf_counter()
            gc.unfreeze()
            gc.collect()  # the last model goes before the next comes
            self._system = job.model.weights_key, job.model.load()
            gc.freeze()  # no later collection, least of all inside the clock, walks the libraries and the model
            atexit.register(gc.unfreeze)  # or Triton's bindings report leaks
            self._load_s = time.perf_counter() - began
        return self._system[1]

    def rows(self, job: Job) -> Rows:
        if self._rows is None or self._rows[0] != job.rows_key:
            config, self._rows = job.config, None
            selection = job.corpus.select(
                job.scorer.keeps, config.max_eval_samples, config.seed, config.sample == "first"
            )
            self._rows = job.rows_key, Rows(selection)
        return self._rows[1]

    def locate(self, job: Job) -> tuple[Path, Signature]:
        """The job's folder: that of its latest run, or with `rerun` the next after it."""
        signature = signature_of(job, self.rows(job).selection.utterances)
        first = job.config.results_path / "runs" / run_name(job.config, signature)
        folders = (first.with_name(first.name + f"-{n}" * (n > 1)) for n in itertools.count(1))
        for folder, following in itertools.pairwise(folders):
            if not (folder / RECORD).exists() or not (job.config.rerun or (following / RECORD).exists()):
                break
        return folder, signature

    def run_all(self, jobs: list[Job]) -> Outcome:
        outcome = Outcome()
        for number, job in enumerate(jobs, start=1):
            title = f"[{number}/{len(jobs)}] {describe(job)}"
            try:
                outcome.runs.append(self.run(job, title))
            except Exception as error:
                outcome.failures.append(_reason(error))
                say(f"{title}: FAILED: {outcome.failures[-1]}")
        return outcome

    def run(self, job: Job, title: str) -> Run:
        # A failure is named by its command alone, so that success clears it even if the code had to change.
        failed = job.config.results_path / "runs" / f"failed-{digest(command_for(job))}"
        try:
            with self._together():
                folder, signature = self.locate(job)
            if len(set(self.workers.exchange(folder.name))) > 1:
                raise UserError("the workers differ in hardware, code, libraries or data, so they cannot share a run")
            with ExitStack() as held:
                with self._together():
                    if self.workers.leads and not (folder / RECORD).exists():
                        held.enter_context(waiting_lock(folder.parent / ".locks" / folder.name))
                finished = self.workers.exchange((folder / RECORD).exists())[0]
                if not finished:
                    self._decode(job, folder, title)
                    with self._together():
                        if self.workers.leads:
                            finish_run(folder, job, signature, self.rows(job).selection, read_parts(folder))
        except Exception as error:
            details = "" if isinstance(error, UserError) else SECRETS.sub("***", traceback.format_exc())
            with suppress(OSError):  # a full disk must not hide the first error
                if self.workers.leads:
                    write_failure(failed, Failure(describe(job), _reason(error), now(), command_for(job), details))
            raise
        shutil.rmtree(failed, ignore_errors=True)
        run = read_run(folder)
        if self.workers.leads:
            mark_asked(folder, now())
            stored = " (stored earlier; rerun=true measures again)" * finished
            say(f"{title}: WER {run.wer:.2f}%, RTFx {run.rtfx:.1f}{stored}")
        return run

    def _decode(self, job: Job, folder: Path, title: str) -> None:
        rows = self.rows(job)
        durations_s = [utterance.duration_s for utterance in rows.selection.utterances]
        done = self.workers.exchange({index for part in read_parts(folder) for index in part.indices})[0]
        indices = self.workers.shard([index for index in range(len(durations_s)) if index not in done], durations_s)
        if done and self.workers.leads:
            say(f"{title}: resuming after {len(done)} of {len(durations_s)} rows")
        with self._together():
            if not indices:
                return
            system = self.system(job)
            reset_peak(system.device)
            try:
                shown_s = [durations_s[index] for index in indices] * job.config.repeats
                with progress_bar(title, shown_s, self.workers.leads) as advance:
                    for part in decode_parts(system, job.config, rows, indices, advance):
                        part.untimed_s["load"], self._load_s = self._load_s, 0.0
                        part.worker = self.workers.rank
                        write_part(folder, part)
            finally:
                system.release()

    @contextmanager
    def _together(self) -> Iterator[None]:
        """Work that all workers finish before any goes on, and that fails for all if it fails for one."""
        try:
            yield
        except Exception as error:
            self.workers.exchange(_reason(error))
            raise
        if reasons := list(filter(None, self.workers.exchange(""))):
            raise UserError(f"another worker failed: {reasons[0]}")


def describe(job: Job) -> str:
    config, decoding = job.config, job.config.decoding
    parts = [job.model.source.name, job.corpus.label, decoding.method]
    parts += (
        [f"{decoding.ctc_threshold:g}/{decoding.confidence_threshold:g}"] if decoding.method == "speculative" else []
    )
    parts += [f"{decoding.num_beams} beams"] * ((decoding.num_beams or 1) > 1)
    parts += [f"batch {config.batch_size}"] * (config.batch_size != "auto")
    parts += [f"{config.engine} engine"] * (config.engine != "packed")
    parts += [config.task.name] * (config.task.name != "asr")
    return " ".join(parts)


def _reason(error: Exception) -> str:
    text = str(error)
    if not isinstance(error, UserError):
        place = traceback.extract_tb(error.__traceback__)[-1]
        text = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}: {text}"
    return SECRETS.sub("***", " ".join(text.split()))[:500]
