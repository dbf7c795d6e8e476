"""Running jobs one after another: finished ones are skipped, unfinished ones resumed, failed ones recorded."""

import atexit
import gc
import itertools
import shutil
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from bench.config.choices import EngineName, Method, Scenario, Task
from bench.config.overrides import changed
from bench.config.run import RunConfig
from bench.digest import digest
from bench.errors import UserError
from bench.records import PERCENTILES, Run, Signature
from bench.runner.decode import decode_windows
from bench.runner.identity import (
    command_line,
    decode_name,
    neighbours_matter,
    pinned_settings,
    run_name,
    signature_of,
    stored_config,
)
from bench.runner.jobs import Job, Unavailable
from bench.runner.models import Model
from bench.runner.plausibility import check_before_decoding
from bench.runner.progress import progress_bar, say, waiting_lock
from bench.runner.record import finish_run
from bench.runner.reuse import Decoded, clips_by_key, decoded_rows, find_measurement
from bench.runner.rows import Rows
from bench.runner.windows import rows_together
from bench.runner.workers import Workers
from bench.runtime.memory import reset_peak
from bench.store.decodes import DECODES, PARTS, Measurement, Window
from bench.store.failures import Failure, write_failure
from bench.store.files import now
from bench.store.runs import RECORD, mark_asked, read_run
from bench.systems.base import System
from bench.text import without_secrets

LOCKS = ".locks"
MOST_REASON_CHARACTERS = 800


class State(StrEnum):
    """How far a job's decoding has come."""

    done = "done"
    begun = "begun"
    to_do = "to do"


@dataclass
class Outcome:
    """The runs of a sweep, and why its other jobs failed."""

    runs: list[Run] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    @property
    def results_dirs(self) -> list[Path]:
        """The folders that hold the runs."""
        return list(dict.fromkeys(Path(run.config["results_dir"]).expanduser() for run in self.runs))


class Sweep:
    """Runs jobs, and holds the model and the rows of the last one for the next."""

    def __init__(self, workers: Workers | None = None) -> None:
        self.workers = workers or Workers()
        self._system: tuple[tuple, System] | None = None
        self._rows: tuple[str, Rows] | None = None
        self._load_s = 0.0

    def system(self, job: Job) -> System:
        """The job's model, loaded unless the last job had the same weights."""
        began = time.perf_counter()
        if self._system is None or self._system[0] != job.model.weights_key:
            self._system = None
            gc.unfreeze()
            gc.collect()  # the last model goes before the next comes
            self._system = job.model.weights_key, job.model.load()
            gc.freeze()  # no later collection, least of all inside the clock, walks the libraries and the model
            atexit.register(gc.unfreeze)  # or Triton's bindings report leaks
        system = self._system[1]
        job.model.attach_drafter(system)
        self._load_s = time.perf_counter() - began
        return system

    def rows(self, job: Job) -> Rows:
        """The job's rows, read unless the last job had the same."""
        if self._rows is None or self._rows[0] != job.rows_key:
            self._rows = None  # the last set's audio goes first
            self._rows = job.rows_key, Rows(job.select())
        return self._rows[1]

    def locate(self, job: Job) -> tuple[Path, Signature]:
        """The job's signature and folder: that of its latest run, or the next if that one cannot stand for it."""
        rows = self.rows(job)
        signature = signature_of(job, rows.selection.utterances)
        folder = first = job.config.results_path / "runs" / run_name(job, rows, signature)
        for number in itertools.count(2):
            following = first.with_name(f"{first.name}-{number}")
            if not (folder / RECORD).exists() or (not (following / RECORD).exists() and _stands(folder, job.config)):
                break
            folder = following
        return folder, signature

    def state(self, job: Job, folder: Path) -> State:
        """How much of the job with this folder is decoded. It writes nothing."""
        if (folder / RECORD).exists():
            return State.done
        measurement = None if job.config.model_may_change else self._find_measurement(job, folder / PARTS)
        clips = clips_by_key(measurement.windows()) if measurement else {}
        stored = {key for key, clip in clips.items() if not clip.unanswered}
        if all(key in stored for key in self.rows(job).keys):
            return State.done
        return State.begun if stored else State.to_do

    def run(self, job: Job, title: str) -> Run:
        """The job's run, decoding only what is not stored. A failure is recorded, and then raised."""
        try:
            folder, origin = self._make_run(job, title)
        except Exception as error:
            if self.workers.leads:
                _record_failure(_failure_folder(job.config), describe(job), command_line(pinned_settings(job)), error)
            raise
        run = read_run(folder)
        if self.workers.leads:
            for failed in (_failure_folder(job.config), _failure_folder(job.config, any_device=True)):
                shutil.rmtree(failed, ignore_errors=True)
            mark_asked(folder)
            reused = f" ({origin}; rerun=true measures again)" if origin else ""
            say(f"{title}: {run.metric} {run.wer:.2f}%, {_speed_line(run)}{reused}")
            if run.keyword_counts:
                say(f"  {_keyword_line(run)}")
            say(f"  {self.rows(job).selection.account.with_failed(run.failed_rows)}")
        return run

    def _make_run(self, job: Job, title: str) -> tuple[Path, str | None]:
        """The run's folder, and where its figures come from if nothing was decoded."""
        if self.workers.count > 1 and job.config.scenario.name == Scenario.server:
            raise UserError("scenario=server measures one queue in front of one device: run it without torchrun")
        with self._together():
            folder, signature = self.locate(job)
        if len(set(self.workers.exchange(folder.name))) > 1:
            raise UserError("the workers differ in hardware, code, libraries or data, so they cannot share a run")
        with ExitStack() as held:
            with self._together():
                if self.workers.leads and not (folder / RECORD).exists():
                    held.enter_context(waiting_lock(folder.parent / LOCKS / folder.name))
            if self.workers.exchange((folder / RECORD).exists())[0]:
                return folder, "stored earlier"
            decoded = self.decode(job, folder / PARTS, title)
            with self._together():
                if decoded:
                    finish_run(folder, job, signature, self.rows(job).selection, decoded)
        all_reused = decoded and decoded.reused == len(decoded.clips)
        return folder, "scored from stored transcripts" if all_reused else None

    def decode(self, job: Job, progress: Path, title: str) -> Decoded | None:
        """The transcripts and times of the job's rows, for the leading worker; the others get None.

        Only rows that no stored measurement has are decoded. Their windows lie in `progress` until all are done.
        """
        rows = self.rows(job)
        with ExitStack() as held:
            work = None
            with self._together():
                if self.workers.leads:
                    if not job.config.allow_implausible:
                        check_before_decoding(rows.selection)
                    measurement = self._open_measurement(job, progress, held)
                    missing, unreadable = _missing_rows(measurement, rows, job.config)
                    work = measurement, missing
                    if 0 < len(missing) < len(rows.keys):
                        say(f"{title}: resuming after {len(rows.keys) - len(missing)} of {len(rows.keys)} rows")
            measurement, missing = next(filter(None, self.workers.exchange(work)))
            measurement.results = job.config.results_path  # machines may mount it in different places
            with self._together():
                for window in self._decode_shard(job, missing, title):
                    _drop_probabilities(window)
                    measurement.add(window)
            decoded = None
            with self._together():
                if self.workers.leads:
                    measurement.close()
                    decoded = decoded_rows(measurement, measurement.windows(), rows.keys)
                    decoded.reused = len(rows.keys) - len(missing)
                    for index, failure in unreadable.items():
                        decoded.clips[index].failure = failure  # as it is today, where the file may have moved
            return decoded

    def _find_measurement(self, job: Job, progress: Path) -> Measurement | None:
        rows = self.rows(job)
        name = decode_name(job, rows)
        rerun = job.config.rerun or job.config.model_may_change
        return find_measurement(job.config.results_path, name, rows.keys, progress, rerun=rerun)

    def _open_measurement(self, job: Job, progress: Path, held: ExitStack) -> Measurement:
        """A stored measurement or a new one, which no other process adds to until `held` ends."""
        results = job.config.results_path
        rows = self.rows(job)
        name = decode_name(job, rows)
        with waiting_lock(results / DECODES / LOCKS / name):
            found = self._find_measurement(job, progress)
            if found and job.config.model_may_change:  # one run must not hold two models' transcripts
                found.clear()
                found.close()
                found = None
            found = found or Measurement.begin(results, name, rows.keys, progress)
        held.enter_context(waiting_lock(results / DECODES / LOCKS / found.name.replace("/", "-")))
        measurement = Measurement.read(results, found.name)  # whoever had the lock may have changed it
        measurement.open(progress)
        return measurement

    def _decode_shard(self, job: Job, missing: list[int], title: str) -> Iterator[Window]:
        rows = self.rows(job)
        durations_s = [utterance.duration_s for utterance in rows.selection.utterances]
        indices = self.workers.shard(missing, durations_s, together=rows_together(job.config))
        if not indices:
            return
        system = self.system(job)
        reset_peak(system.device)
        shown_s = [durations_s[index] for index in indices] * job.config.repeats
        try:
            with progress_bar(title, shown_s, shown=self.workers.leads, with_rtfx=job.config.offline) as advance:
                for window in decode_windows(system, job.config, rows.clips(indices), rows.keys, advance):
                    window.untimed_s["load"] = self._load_s
                    self._load_s = 0.0
                    window.worker = self.workers.rank
                    window.parameters = int(system.parameters)
                    yield window
        finally:
            system.release()

    @contextmanager
    def _together(self) -> Iterator[None]:
        """Work that all workers finish before any goes on, and that fails for all if it fails for one."""
        try:
            yield
        except Exception as error:
            self.workers.exchange(reason_of(error))
            raise
        if reasons := list(filter(None, self.workers.exchange(""))):
            raise UserError(f"another worker failed: {reasons[0]}")


def _speed_line(run: Run) -> str:
    if run.latency is None:
        return f"RTFx about {run.rtfx:.1f}" if run.time_estimated else f"RTFx {run.rtfx:.1f}"
    estimates_s = {name: run.latency.estimate_s(name) for name in PERCENTILES}
    parts = [f"{name} {latency_s:.3g} s" for name, latency_s in estimates_s.items() if latency_s is not None]
    if run.latency.too_few_rows:
        parts.append(f"too few rows for {', '.join(run.latency.too_few_rows)}")
    if run.overloaded:
        parts.append("OVERLOADED")
    return f"latency: {', '.join(parts) or 'most requests failed'}"


def _keyword_line(run: Run) -> str:
    recall, precision = (
        "-" if rate is None else f"{rate:.2f}%" for rate in (run.keyword_recall, run.keyword_precision)
    )
    counts = "{said:,} in the references, {heard:,} in the transcripts".format_map(run.keyword_counts or {})
    return f"Keywords: recall {recall}, precision {precision} ({counts})"


def _stands(folder: Path, config: RunConfig) -> bool:
    """Whether the finished run in this folder is all that the job asks for."""
    return not (config.rerun or config.model_may_change or read_run(folder).unanswered_rows)


def _missing_rows(measurement: Measurement, rows: Rows, config: RunConfig) -> tuple[list[int], dict[int, str]]:
    """The rows to decode, and why each row that could not be read before still cannot be."""
    stored = clips_by_key(measurement.windows())
    failed = [index for index, key in enumerate(rows.keys) if key in stored and stored[key].failure]
    retried = rows.selection.clips(failed) if failed else ()
    unreadable = {clip.index: clip.failure for clip in retried if clip.failure}
    if len(unreadable) < len(failed) and neighbours_matter(config):
        measurement.clear()
        return list(range(len(rows.keys))), {}
    absent = [index for index, key in enumerate(rows.keys) if key not in stored]
    return sorted({*absent, *failed} - unreadable.keys()), unreadable


def _drop_probabilities(window: Window) -> None:
    """Only a tuning reads them, and they would be most of what is stored."""
    for clip in window.clips:
        for _, _, transcript in clip.pieces:
            transcript.probabilities = None


def fail_unavailable(unavailable: Sequence[Unavailable]) -> list[str]:
    """Record and print each of these jobs as failed, and return the reasons."""
    for job in unavailable:
        config = job.model.config
        label = describe_unavailable(job)
        command = command_line(changed(stored_config(config)))
        _record_failure(_failure_folder(config, any_device=True), label, command, job.error)
        say(f"{label}: FAILED: {reason_of(job.error)}")
    return [reason_of(job.error) for job in unavailable]


def _record_failure(folder: Path, label: str, command: str, error: Exception) -> None:
    details = "" if isinstance(error, UserError) else without_secrets("".join(traceback.format_exception(error)))
    failure = Failure(label=label, error=reason_of(error), created=now(), command=command, traceback=details)
    with suppress(OSError):  # a full disk must not hide the first error
        write_failure(folder, failure)


def _failure_folder(config: RunConfig, any_device: bool = False) -> Path:
    """Named by the settings alone, so that success clears it even if the code or the data had to change."""
    settings = stored_config(config)
    if any_device:  # the machine that launches jobs does not know theirs
        settings |= {"device": None, "dtype": None}
    return config.results_path / "runs" / f"failed-{digest(changed(settings))}"


def describe(job: Job) -> str:
    """The job in a few words."""
    return _described(job.model, job.corpus.label)


def describe_unavailable(job: Unavailable) -> str:
    """The same for a job whose data set could not be opened."""
    dataset = job.model.config.dataset
    return _described(job.model, "_".join(filter(None, (dataset.path, dataset.name, dataset.split))))


def _described(model: Model, dataset: str) -> str:
    config = model.config
    decoding = config.decoding
    parts = [model.label or model.source.name, dataset, decoding.method]
    if config.model.url:
        parts.append(f"at {config.model.url}")
    if decoding.method == Method.speculative:
        parts.append(f"{decoding.ctc_threshold:g}/{decoding.confidence_threshold:g}")
    if model.drafter:
        parts.append(f"drafted by {model.drafter.source.name}")
    if (decoding.num_beams or 1) > 1:
        parts.append(f"{decoding.num_beams} beams")
    if config.batch_limit:
        parts.append(f"batch {config.batch_limit}")
    if config.engine != EngineName.packed:
        parts.append(f"{config.engine} engine")
    if config.task.name != Task.asr:
        parts.append(config.task.name)
    if not config.offline:
        rate = config.scenario.rate
        parts.append(f"server at {rate:g}/s" if rate else config.scenario.name)
    return without_secrets(" ".join(parts))


def reason_of(error: Exception) -> str:
    """An error in one line, without credentials. One that is no mistake in the input says where it arose."""
    text = str(error)
    if not isinstance(error, UserError):
        place = traceback.extract_tb(error.__traceback__)[-1]
        text = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}: {text}"
    return without_secrets(" ".join(text.split()))[:MOST_REASON_CHARACTERS]
