"""What Hydra's users expect of the command, on a family that takes no time."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import yaml
from hydra.core.utils import JobStatus
from hydra.experimental.callback import Callback

from bench import api
from bench.cli.settings import read_settings
from bench.paths import PACKAGE
from tests.clips import stored_runs, write_set
from tests.families import COUNTER, Counter

RECORDER = "+hydra.callbacks.recorder._target_=tests.cli.test_hydra.Recorder"
ONE_TRIAL_OF_TWO_FAILS = (
    *("hydra/sweeper=optuna", "hydra/sweeper/sampler=random", "hydra.sweeper.sampler.seed=0"),
    *("hydra.sweeper.n_trials=2", "hydra.sweeper.max_failure_rate=1", "decoding.num_beams=1,13"),
)
ADDRESS = "http://me:PASSWORD@127.0.0.1:9/v1"


class Recorder(Callback):
    """Writes each event to a file, since Hydra may import this module under another name."""

    def note(self, *event):
        with Path("events").open("a") as file:
            print(json.dumps(event), file=file)

    def on_run_start(self, config, **_):
        self.note("run")

    def on_multirun_start(self, config, **_):
        self.note("multirun")

    def on_job_end(self, config, job_return, **_):
        run = job_return.return_value if job_return.status == JobStatus.COMPLETED else None
        self.note(config.decoding.num_beams, run and run.config["decoding"]["num_beams"], config.dataset.language)

    def on_multirun_end(self, config, **_):
        self.note("end")


def events():
    return [json.loads(line) for line in Path("events").read_text().splitlines()]


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.setattr("bench.report.build.build_report", lambda *_: None)
    for count in ("loads", "heard"):
        monkeypatch.setattr(Counter, count, 0)
    manifest = write_set(tmp_path / "data", [np.full(size, 0.1) for size in (800, 900)], ["n800", "n900"])
    return [*COUNTER, f"dataset.path={manifest}", "allow_implausible=true"]


def test_no_module_imports_hydras_internals():
    sources = [*PACKAGE.rglob("*.py"), *(PACKAGE.parent / "hydra_plugins").glob("draftbench*.py")]
    assert [path.name for path in sources if "hydra._internal" in path.read_text()] == []


@pytest.mark.slow
def test_callbacks_see_each_distinct_job_and_a_sweep_goes_on_after_a_failure(draftbench, job):
    line = "-m", *job, RECORDER, "decoding.num_beams=13,2", "decoding.ctc_threshold=1,2", "hydra.sweep.dir=out"
    assert (draftbench(*line).status, Counter.loads) == (1, 1)
    assert events() == [["multirun"], [13, None, "en"], [2, 2, "en"], ["end"]]
    assert sorted(path.name for path in Path("out").iterdir()) == ["0", "1", "multirun.yaml"]
    assert yaml.safe_load(Path("out/1/.hydra/config.yaml").read_text())["decoding"]["num_beams"] == 2
    assert json.loads(Path("out/1/result.json").read_text())["name"] == stored_runs()[0][0].name


@pytest.mark.slow
def test_a_lone_run_is_hydras_run_and_has_a_folder_only_on_demand(draftbench, job):
    assert draftbench(*job).status == 0
    assert sorted(path.name for path in Path().iterdir()) == ["data", "results"] and not Path("results/logs").exists()
    assert "stored earlier" in draftbench(*job, RECORDER).err
    assert events() == [["run"], [1, 1, "en"]] and len(list(Path("results/logs").glob("*/result.json"))) == 1
    assert draftbench(*job, "hydra.run.dir=out/${seed}", "results_dir=${hydra:run.dir}/results").status == 0
    assert Path("out/0/.hydra/overrides.yaml").exists() and len(stored_runs(Path("out/0/results"))) == 1


@pytest.mark.slow
def test_a_mistake_in_the_last_job_comes_before_any_callback_or_folder(draftbench, job):
    result = draftbench("-m", *job, RECORDER, "decoding=ar,ctc", "hydra.sweep.dir=out")
    assert (result.status, Counter.loads, [path.name for path in Path().iterdir()]) == (2, 0, ["data"])


@pytest.mark.slow
def test_a_sweep_in_python_calls_callbacks(job, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs, _ = api.sweep(*job, RECORDER, "hydra/sweeper=basic", quiet=True)
    assert len(runs) == 1 and events() == [["multirun"], [1, 1, "en"], ["end"]]


@pytest.mark.slow
def test_hydra_is_given_no_credential(draftbench, job):
    write("own/model/far.yaml", f"id: served\nurl: {ADDRESS}\n")
    printed = [
        draftbench("--cfg", "all", "--resolve", f"model.url={ADDRESS}", "model.id=served").out,
        draftbench("--cfg", "-cd", "own", "model=far").out,
    ]
    assert all("http://***@127.0.0.1" in text and "PASSWORD" not in text for text in printed)
    result = draftbench(*job, f"decoding.drafter={ADDRESS}", "decoding.num_beams=13", "hydra.run.dir=out")
    written = [path.read_text() for path in Path("out/.hydra").iterdir()]
    assert result.status == 1 and "PASSWORD" not in "".join([result.err, *written])


@pytest.mark.slow
def test_cfg_prints_each_job_or_hydras_own_settings(draftbench):
    line = "-m", "batch_size=1,2", "results_dir=r${seed}"
    jobs = list(yaml.safe_load_all(draftbench("--cfg", *line).out))
    assert [(one["batch_size"], one["results_dir"], one["dataset"]["language"]) for one in jobs] == [
        (size, "r${seed}", "en") for size in (1, 2)
    ]
    assert draftbench("--cfg", "job", "--resolve", "-p", "results_dir", "seed=4").out == "./results\n"
    assert yaml.safe_load(draftbench("--cfg", "--resolve", line[-1]).out)["results_dir"] == "r0"
    own = yaml.safe_load(draftbench("--cfg", "hydra", "--resolve", *line, "hydra.sweep.dir=out").out)
    assert own["hydra"]["sweep"]["dir"] == "out"
    resolved = draftbench("--cfg", "hydra", "--resolve", *line, "hydra/callbacks=mlflow").out
    assert yaml.safe_load(resolved)["hydra"]["callbacks"]["mlflow"]["folder"] == "r0/mlflow"


def test_info_is_hydras(draftbench):
    assert "model: whisper-tiny" in draftbench("--info", "defaults-tree", "model=whisper-tiny").out


@pytest.mark.slow
def test_a_config_of_ones_own_is_a_start_as_in_hydra(draftbench):
    write("own/nightly.yaml", "defaults:\n  - config\n  - override model: whisper-tiny\n  - _self_\nseed: 7\n")
    write("own/best.yaml", "model: {id: a/b}\nseed: 8\n")
    write("own/alien.yaml", "defaults:\n  - _self_\nseed: 9\n")
    write("own/model/whisper-tiny.yaml", "id: mine/tiny\n")

    def shown(*flags):
        config = yaml.safe_load(draftbench("--cfg", *flags).out)
        return config["model"]["id"], config["seed"]

    assert shown("-cd", "own", "--config-name", "nightly") == ("openai/whisper-tiny", 7)
    assert shown("-cp", "own", "-cn", "nightly.yaml", "seed=1") == ("mine/tiny", 1)
    assert shown("-cd", "own", "-cn", "best") == ("a/b", 8)
    assert "begin its defaults with `- config`" in draftbench("-cd", "own", "-cn", "alien").err


def test_a_config_can_make_the_command_a_sweep():
    assert len(read_settings(["hydra.mode=MULTIRUN", "seed=1,2"])) == 2
    found = read_settings(["decoding=glob(speculative*)"], multirun=True)
    assert [one.overrides for one in found] == [("decoding=speculative",), ("decoding=speculative_fast",)]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("draftbench tune --dry-run best.yaml decoding.num", ["decoding.num_beams="]),
        ("draftbench suite=longform model=whisper-ti", ["model=whisper-tiny"]),
        ("draftbench -cd own dataset=cal", ["dataset=calls"]),
        ("draftbench tu", ["tune", "tune."]),
        ("draftbench score ", []),
    ],
)
def test_tab_completes_commands_keys_and_presets(draftbench, monkeypatch, line, words):
    write("own/dataset/calls.yaml", "path: calls.csv\n")
    monkeypatch.setenv("COMP_LINE", line)
    assert draftbench("-sc", "query=bash").out.split() == words


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-cn", "nightly"], "there is no nightly.yaml"),
        (["--resolve"], "go with --cfg"),
        (["-sc", "install=csh"], "install=SHELL"),
        (["hydra.job.chdir=true"], "set results_dir instead"),
        (["hydra.sweeper.max_batch_size=-1"], "above 0"),
        (["hydra.swep.dir=out"], "hydra.swep.dir"),
        (["-m", "hydra.sweep.dir=a,b"], "Hydra's own settings cannot be"),
        (["-m", "seed=interval(0,9)"], "is no list of values"),
        (["-m", "seed=range(0,0)"], "has no values"),
        (["tune", "hydra/callbacks=mlflow"], "only runs and sweeps have"),
    ],
)
def test_a_mistake_in_hydras_part_gets_one_line(draftbench, arguments, message):
    result = draftbench(*arguments)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1) and message in result.err
    assert "HYDRA_FULL_ERROR" not in os.environ


@pytest.mark.slow
class TestOptuna:
    @pytest.fixture(autouse=True)
    def optuna(self):
        optuna = pytest.importorskip("optuna", reason="needs the optuna extra")
        optuna.logging.disable_default_handler()  # it holds the standard error of the test that imported it

    def test_it_searches_beams_and_thresholds_for_wer_and_rtfx(self, draftbench, job):
        data = "model=granite-mini", "dataset=demo_noisy", "max_eval_samples=1", "decoding.max_new_tokens=8"
        trials = "hydra.sweeper.n_trials=3", "hydra.sweeper.sampler.n_startup_trials=2"  # the third is modelled
        result = draftbench("experiment=search", *data, *trials, "allow_implausible=true", "hydra.sweep.dir=out")
        assert result.status == 0, result.err
        runs = [run for run, _ in stored_runs()]
        solutions = yaml.safe_load(Path("out/optimization_results.yaml").read_text())["solutions"]
        assert len(runs) > 1 and solutions
        for solution in solutions:
            settings = {key.removeprefix("decoding."): value for key, value in solution["params"].items()}
            (run,) = [run for run in runs if settings.items() <= run.config["decoding"].items()]
            assert len(settings) == 3 and solution["values"] == [run.wer, run.rtfx]

    def test_a_setting_is_decoded_once_by_one_loaded_model(self, draftbench, job):
        line = "hydra/sweeper=optuna", "hydra.sweeper.n_trials=4", "hydra.sweeper.sampler.seed=1", "batch_size=1,2"
        assert draftbench(*job, *line, "objective=batch_size").status == 0
        assert (Counter.loads, Counter.heard, len(stored_runs())) == (1, 4, 2)
        (file,) = Path("results/logs").glob("*/optimization_results.yaml")
        assert yaml.safe_load(file.read_text())["best_value"] == 1

    def test_a_failed_trial_ends_the_search(self, draftbench, job):
        result = draftbench(*job, "hydra/sweeper=optuna", "decoding.num_beams=13", "hydra.sweeper.n_jobs=1")
        assert (result.status, result.err.count("FAILED")) == (1, 1) and "Traceback" not in result.err

    def test_trials_can_run_in_other_processes(self, draftbench, job, monkeypatch):
        pytest.importorskip("submitit", reason="needs the slurm extra")
        monkeypatch.setenv("PYTHONPATH", str(PACKAGE.parent))
        result = draftbench(*job, *ONE_TRIAL_OF_TWO_FAILS, "hydra/launcher=submitit_local")
        assert (result.status, len(stored_runs()), result.err.count("FAILED")) == (1, 1, 1)

    def test_a_search_can_go_on_after_a_failed_trial(self, draftbench, job):
        result = draftbench(*job, *ONE_TRIAL_OF_TWO_FAILS)
        assert (result.status, len(stored_runs())) == (1, 1)

    @pytest.mark.parametrize(
        ("argument", "message"),
        [
            ("decoding.num_beams=range(1,99)", "at most 32"),
            ("decoding=ar,ctc", "ctc"),
            ("suite=longform", "one data set"),
            ("objective=wer,speed", "no figure of a run"),
            ("objective=wer,rtfx", "for each figure"),
        ],
    )
    def test_the_space_is_checked_before_the_first_trial(self, draftbench, job, argument, message):
        result = draftbench(*job, "hydra/sweeper=optuna", argument)
        assert (result.status, Counter.loads) == (2, 0) and message in result.err
        assert not Path("results").exists()


@pytest.mark.slow
def test_mlflow_gets_each_finished_run_once(draftbench, job, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    mlflow = pytest.importorskip("mlflow", reason="needs the mlflow extra")
    for beams, status in (("1,13", 1), ("1,2", 0)):
        assert draftbench("-m", *job, "hydra/callbacks=mlflow", f"decoding.num_beams={beams}").status == status
    client = mlflow.MlflowClient(f"sqlite:///{Path('results/mlflow/mlflow.db').resolve()}")
    found = client.search_runs([client.get_experiment_by_name("draftbench").experiment_id], order_by=["start_time"])
    assert len(found) == 2
    for logged, (run, _) in zip(found, stored_runs(), strict=True):
        assert (logged.info.run_name, logged.info.status) == (run.name, "FINISHED")
        assert logged.data.params["decoding.num_beams"] == str(run.config["decoding"]["num_beams"])
        assert [logged.data.metrics[name] for name in ("wer", "rtfx", "routes.ar")] == [run.wer, run.rtfx, 2]
        assert logged.data.tags["signature.scoring"] == run.signature.scoring
        assert [file.path for file in client.list_artifacts(logged.info.run_id)] == ["result.json"]
    refused = draftbench(*job, "hydra/callbacks=mlflow", "hydra.callbacks.mlflow.folder=data/set.jsonl/store")
    assert refused.status == 2 and "cannot be used" in refused.err
