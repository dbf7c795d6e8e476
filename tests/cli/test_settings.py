import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.cli.arguments import ConfigFiles
from bench.cli.schema import known_keys
from bench.cli.settings import read_request, read_settings
from bench.config.checks import check_values
from bench.config.overrides import changed, literal, nested, plain
from bench.errors import UserError
from bench.paths import CONFIGS
from tests.models import PLUS

MINI = "model=granite-mini", "dataset=demo_clean"
PRESETS = [
    f"{group}={path.stem}"
    for group in ("model", "dataset", "decoding", "task", "published")
    for path in sorted((CONFIGS / group).glob("*.yaml"))
    if path.stem != "custom"
]


@pytest.mark.slow
def test_every_preset_composes():
    for preset in PRESETS:
        (one,) = read_settings([preset])
        check_values(one.run)
    assert {path.name for path in (CONFIGS / "published").iterdir()} <= {
        path.name for path in (CONFIGS / "model").iterdir()
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "jobs"),
    [
        ("experiment=demo", 6),
        ("experiment=paper dataset=ami", 20),
        ("experiment=leaderboard model=whisper-tiny", 7),
        ("experiment=leaderboard suite=multilingual", 19),
        ("suite=multilingual_2026_08", 13),
        ("suite=shortform_2026_10", 9),
        ("suite=longform", 10),
        ("suite=longform_2026_08", 11),
        ("hydra/launcher=slurm", 1),
    ],
)
def test_experiments_and_suites_sweep(arguments, jobs):
    assert len(read_settings(arguments.split())) == jobs


@pytest.mark.slow
def test_the_leaderboard_runs_at_published_settings_unless_told_otherwise():
    found = read_settings(["experiment=leaderboard", "model=granite-4.1-2b", "suite=shortform_2026_03"])[0]
    assert (found.decoding.method, found.decoding.draft, found.batch_size, found.scoring) == (
        "speculative",
        "bpe",
        128,
        "2026-03",
    )
    assert read_settings(["experiment=leaderboard", "decoding=ar"])[0].decoding.method == "ar"


@pytest.mark.slow
def test_an_id_or_a_path_inherits_nothing():
    assert read_settings([])[0].model.revision
    for arguments in (["model.id=a/b"], ["model=granite-4.0-1b", "model.id=a/b"]):
        assert read_settings(arguments)[0].model.revision is None
    assert read_settings(["model.revision=v2", "model.id=a/b"])[0].model.revision == "v2"
    (own,) = read_settings(["dataset.path=mine"])
    assert (own.dataset.name, own.dataset.split, own.model.id) == (None, None, "ibm-granite/granite-4.0-1b-speech")


@pytest.mark.slow
@pytest.mark.parametrize(
    "path", ["~/my data/set.csv", "Müller (2024)/a=b.jsonl", r"C:\data\set.tsv", "it's.csv", "2024", "x[1].csv"]
)
def test_paths_as_a_shell_hands_them_over(path):
    assert read_settings([f"dataset.path={path}"])[0].dataset.path == path


@pytest.mark.slow
@settings(max_examples=25)
@given(st.text("a1 ,.'\"\\=[]é-_", min_size=1, max_size=8))
def test_a_written_value_reads_back(text):
    assert read_settings([f"task.instruction={literal(text)}"])[0].task.instruction == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_settings_gives_way_to_arguments(tmp_path, encoding):
    file = tmp_path / "best.yaml"
    file.write_text("dataset: {path: a, name: b}\r\ndecoding:\r\n  method: speculative\r\n  num_beams: 2\r\n", encoding)
    (found,) = read_settings([str(file), "dataset=ami", "decoding.num_beams=3"])
    assert (found.dataset.name, found.decoding.method, found.decoding.num_beams) == ("ami", "speculative", 3)


def test_the_reference_lists_every_key():
    page = (CONFIGS.parent / "docs/configuration.md").read_text()
    assert [key for key in known_keys() if f"`{key}`" not in page] == []


def test_a_users_own_presets(tmp_path):
    (tmp_path / "dataset").mkdir()
    (tmp_path / "dataset/calls.yaml").write_text("path: /data/calls.csv\nlanguage: de\n")
    assert read_settings(["dataset=calls"], config_dir=tmp_path)[0].dataset.language == "de"
    (tmp_path / "dataset/calls.yaml").write_text("path: /data/calls.csv\nlangauge: de\n")
    with pytest.raises(UserError, match=r"dataset/calls.*did you mean dataset.language"):
        read_settings(["dataset=calls"], config_dir=tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("typed", "spelled"),
    [
        ("tune.ctc_thresholds=0.5,0.9", "tune.ctc_thresholds=[0.5,0.9]"),
        ("task.keywords=Ada Lovelace,Müller", "task.keywords=['Ada Lovelace','Müller']"),
        ("+batch_size=4", "batch_size=4"),
    ],
)
def test_what_people_type_means_what_hydra_spells(typed, spelled):
    assert read_settings([typed]) == read_settings([spelled]) != read_settings([])


def test_an_experiment_takes_lists_and_leaves_ones_own_data_its_scoring():
    own = read_settings(["experiment=leaderboard", "dataset.path=a,b"])
    assert [(one.dataset.path, one.scoring) for one in own] == [("a", "auto"), ("b", "auto")]
    assert (
        read_settings(["experiment=leaderboard", "suite=shortform_2026_03", "dataset.path=a"])[0].scoring == "2026-03"
    )


@pytest.mark.slow
def test_a_familys_options_are_set_swept_stored_and_read_back(tmp_path):
    swept = read_settings(["model.options.depth=1,2", "+model.options.lm.weight=0.5"], multirun=True)
    assert [one.model.options for one in swept] == [{"depth": depth, "lm": {"weight": 0.5}} for depth in (1, 2)]
    options = {"a": None, "b": "1", "c": [1, {"d": "x y"}], "e": {"f": False}, "g": 1e-05}
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump({"model": {"options": options}}))
    (found,) = read_settings([str(tmp_path / "mine.yaml")])
    assert found.model.options == options
    keys = changed(plain(found.run))
    assert nested(keys)["model"]["options"] == options
    assert read_settings([f"{key}={literal(value)}" for key, value in keys.items()])[0].model.options == options
    assert read_settings([str(tmp_path / "mine.yaml"), "model.options.b=2"])[0].model.options == options | {"b": 2}


def test_another_drafter_drops_a_files_pinned_revision(tmp_path):
    (tmp_path / "best.yaml").write_text("decoding: {method: speculative, drafter: a/b, drafter_revision: abc}")
    (found,) = read_settings([str(tmp_path / "best.yaml"), "decoding.drafter=c/d"])
    assert (found.decoding.drafter, found.decoding.drafter_revision) == ("c/d", None)


@pytest.mark.parametrize(("key", "named"), [("seed=1", False), ("dataset.language=en", True), ("dataset=mls_es", True)])
def test_a_named_language_is_told_from_the_default(key, named):
    (found,) = read_settings([key])
    assert found.run.language_named == named and found.dataset.language in ("en", "es")


def test_a_launcher_is_found_in_a_file_of_settings(tmp_path):
    pytest.importorskip("submitit")
    (tmp_path / "far.yaml").write_text("hydra/launcher: slurm")
    assert read_request([str(tmp_path / "far.yaml")], False, ConfigFiles()).launches
    assert not read_request([str(tmp_path / "far.yaml"), "hydra/launcher=basic"], False, ConfigFiles()).launches


@pytest.mark.slow
def test_hydras_habits_work_and_an_idle_key_is_named(draftbench):
    assert draftbench("--cfg", "job").out == draftbench("--cfg").out
    assert "no thresholds to tune" in draftbench("-m", "tune", *MINI, "decoding=ar,ctc").err
    line = "--dry-run", "-m", *MINI, "decoding.ctc_threshold=0.5,0.9"
    assert "ctc_threshold changes nothing" in draftbench(*line).err
    assert draftbench(*line, "decoding=ar,speculative").err == ""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["decoding.num_beam=2"], "did you mean decoding.num_beams?"),
        (["num_beams=2"], "did you mean decoding.num_beams?"),
        (["+decoding.beams=2"], "there is no key decoding.beams"),
        (["model=granite"], "there is no model 'granite': choose from"),
        (["suite=short"], "unknown suite"),
        (["decoding=guess"], "there is no decoding 'guess': choose from"),
        (["model.options=3"], "model.options=3"),
        (["in_suite=true"], "there is no key in_suite"),
        (["tune", *MINI, "hydra/launcher=submitit_local"], "add hydra/launcher=basic"),
        (["scor"], "is not a command"),
        (["decoding.num_beams=two"], "could not be converted to Integer"),
        (["batch_size=1,2"], "add -m"),
        (["-m", "seed=range(0,1000000000)"], "more than 10,000 jobs"),
        (["model=custom"], "model.id needs a value"),
        ([*MINI, "batch_size=0"], "batch_size=0 must be"),
        ([*MINI, "decoding.num_beams=0"], "must be at least 1"),
        ([*MINI, "decoding.ctc_threshold=nan"], "must be at least"),
        ([*MINI, "engine=vllm"], "expected one of [packed, transformers]"),
        ([*MINI, "device=cuda:9"], "CUDA devices"),
        ([*MINI, "scoring=2025"], "2026-08"),
        ([*MINI, "task=speakers"], "needs Granite Speech Plus"),
        ([*MINI, "decoding=lossless", "decoding.num_beams=2"], "is greedy"),
        ([*MINI, "model.family=json.loads"], "not a subclass"),
        (["-m", *MINI, "dataset.split=test,train"], "train"),
        (["model.id=granite-mini"], "is a preset"),
        (["results_dir="], "results_dir is empty"),
        (["model.id=./nowhere"], "is not a folder"),
        (["model.id=."], "has no config.json"),
        ([f"model.id={PLUS}", "dataset=demo_clean", "task=timestamps"], "needs references with word times"),
        ([f"model.id={PLUS}", "dataset=demo_clean", "decoding=ctc", "decoding.draft=bpe"], "has no BPE draft head"),
        (["tune", *MINI, "decoding=ar"], "no thresholds to tune"),
        (["tune", *MINI, "tune.min_rtfx=1", "tune.max_wer_rise=1"], "one target"),
        (["tune", *MINI, "tune.validation_split=test"], "another split"),
    ],
)
def test_a_mistake_gets_one_line_before_any_work(draftbench, tmp_path, arguments, message):
    result = draftbench(*arguments)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
    assert not (tmp_path / "results").exists()
