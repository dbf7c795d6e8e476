import subprocess
import sys
import tarfile

import pytest
import yaml
from omegaconf import OmegaConf

from bench.config.dataset import DatasetConfig
from bench.data import repository
from bench.data.corpus import Corpus
from bench.errors import UserError
from bench.paths import CONFIGS

PRESETS = {path.stem: yaml.safe_load(path.read_text()) for path in (CONFIGS / "dataset").glob("*.yaml")}


def ids(selection):
    return [utterance.id for utterance in selection.utterances]


def lengths(selection, indices=None):
    return [(clip.index, len(clip.audio) // 160) for clip in selection.clips(indices)]


def test_audio_follows_its_row_across_shards_and_row_groups(files):
    files.hub("set", {("a", "test"): files.rows(20), ("a", "train"): files.rows(2)})
    corpus = files.open("set")
    selection = corpus.select(lambda text: text != "t 3", None, 0)
    assert (corpus.label, corpus.has_words, selection.dropped, selection.subset) == ("set_a_test", False, 1, False)
    assert lengths(selection) == list(enumerate(n + 1 for n in range(20) if n != 3))
    assert lengths(selection, [2, 3, 3, 18]) == [(2, 3), (3, 5), (3, 5), (18, 20)]
    assert lengths(selection, []) == []
    with pytest.raises(ValueError, match="ascend"):
        selection.clips([3, 2])


def test_a_sample_is_seeded_nested_and_in_stored_order(files):
    files.hub("set", {("a", "test"): files.rows(30)})
    corpus = files.open("set")
    sample = corpus.select(bool, 5, 0)
    assert ids(sample) == ["u0", "u2", "u5", "u12", "u14"]  # the same in every release
    assert sample.subset and [length - 1 for _, length in lengths(sample)] == [int(i[1:]) for i in ids(sample)]
    assert ids(files.open("set", streaming=True).select(bool, 5, 0)) == ids(sample)
    assert ids(corpus.select(bool, 5, 1)) != ids(sample)
    assert set(ids(corpus.select(bool, 9, 0))) > set(ids(sample))
    assert not corpus.select(bool, 30, 0).subset


def test_the_leaderboards_limit_comes_before_the_filter(files):
    files.hub("set", {("a", "test"): files.rows(9)})
    corpus = files.open("set")
    selection = corpus.select(lambda text: text != "t 1", 3, 0, first=True)
    assert (ids(selection), selection.dropped, selection.subset) == (["u0", "u2"], 1, True)
    assert not corpus.select(bool, 9, 0, first=True).subset
    with pytest.raises(UserError, match="no rows with a reference"):
        corpus.select(lambda text: False, None, 0)


def test_ids_are_the_leaderboards_and_may_repeat(files):
    names = ["call/1.wav", "other/1.wav", None, " "]
    files.hub("set", {("a", "test"): [row | {"id": name} for row, name in zip(files.rows(4), names, strict=True)]})
    selection = files.select("set", speaker_pattern="^([^/]+)/")
    assert ids(selection) == ["1.wav", "1.wav", "sample_2", "sample_3"]
    assert [utterance.speaker for utterance in selection.utterances] == ["call", "other", None, None]


def test_a_bad_clip_fails_alone(files):
    rows = files.rows(4)
    rows[0]["audio"]["bytes"], rows[1]["audio"]["bytes"], rows[2]["audio"] = b"not audio", b"", None
    files.hub("set", {("a", "test"): rows})
    clips = list(files.select("set").clips())
    assert [len(clip.audio) for clip in clips] == [0, 0, 0, 640]
    assert "empty" in clips[1].failure and "row 3: it has no audio" in clips[2].failure
    assert clips[0].failure and clips[3].failure is None


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "several names; set dataset.name to one of: a, b"),
        ({"name": "c"}, "no name 'c'; set dataset.name to one of: a, b"),
        ({"name": "a"}, "several splits; set dataset.split to one of: test.clean, test.other"),
        ({"name": "b", "split": "test"}, "no split 'test'; set dataset.split to one of: dev"),
        ({"name": "b", "text_column": "x"}, "no column 'x'; set dataset.text_column to one of: 'audio', 'id'"),
        ({"name": "b", "speaker_pattern": "("}, "not a regular expression"),
        ({"name": "b", "piece_s": 60}, "needs references with times"),
    ],
)
def test_a_wrong_setting_lists_the_choices(files, keys, message):
    rows = files.rows(1)
    folder = files.hub("set", {("a", "test.clean"): rows, ("a", "test.other"): rows, ("b", "dev"): rows})
    with pytest.raises(UserError, match=message):
        Corpus(DatasetConfig(str(folder), **keys))


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("???", "Set dataset.path"),
        ("./nowhere", "no such file"),
        ("data/test.csv", "no such file"),
        ("bundled:nothing", "no such file"),
        ("https://me:secret@host.invalid/set", "is an address; give a Hub id"),
    ],
)
def test_a_wrong_path(path, message):
    with pytest.raises(UserError, match=message) as caught:
        Corpus(DatasetConfig(path))
    assert "secret" not in str(caught.value)


def test_a_damaged_shard_is_named(files):
    folder = files.hub("set", {("a", "test"): files.rows(9)})
    (folder / "a/test-00007.parquet").write_bytes(b"version https://git-lfs")
    with pytest.raises(UserError, match=r"test-00007\.parquet"):
        files.select("set")


def test_a_folder_without_a_card_and_with_a_shard_missing(files):
    folder = files.hub("set", {("data", "test"): files.rows(9)})
    (folder / "README.md").unlink()
    first, second = sorted(folder.glob("data/*"))
    first.rename(first.with_name("test-00000-of-00002.parquet"))
    second = second.rename(second.with_name("test-00001-of-00002.parquet"))
    assert len(files.select("set").utterances) == 9
    assert ids(files.select(second)) == ["u7", "u8"]
    second.unlink()
    with pytest.raises(UserError, match="only 1 of the 2 files"):
        files.open("set")


@pytest.mark.parametrize("small_bytes", [0, 2**24])
def test_the_revision_follows_the_audio(files, monkeypatch, small_bytes):
    monkeypatch.setattr(repository, "SMALL_BYTES", small_bytes)
    files.jsonl("m.jsonl", [{"audio_filepath": "set/a.flac", "text": "a"}])
    files.hub("set", {("a", "test"): [{"audio": {"bytes": None, "path": "a.flac"}, "text": "a"}]})
    revisions = []
    for seconds in (1, None, 2):
        if seconds:
            files.audio("set/a.flac", seconds)
        revisions.append((files.open("m.jsonl").revision, files.open("set").revision))
    assert revisions[0] == revisions[1]
    assert all(before != after for before, after in zip(*revisions[1:], strict=True))
    assert files.read("set") == [("a", (0, 2))]


@pytest.mark.parametrize("name", [None, "earnings22_cleaned_aa_chunked"])
def test_chunks_get_their_sessions_reference(files, name):
    corpus = files.open(files.chunked("org"), name=name, split="test")
    assert corpus.label == f"Earnings22-Cleaned-AA-chunked_{name or ''}_test"
    selection = corpus.select(bool, None, 0)
    assert [(u.id, u.text, u.parent_id, u.chunk_index, u.chunk_count) for u in selection.utterances[:2]] == [
        ("b_1.wav", "call b", "b", 1, 2),
        ("a_0.wav", "call a", "a", 0, 3),
    ]
    assert lengths(selection) == [(n, 100 * (n + 1)) for n in range(5)]
    samples = {tuple(ids(corpus.select(bool, 1, seed))) for seed in range(8)}
    assert samples == {("b_1.wav", "b_0.wav"), ("a_0.wav", "a_1.wav", "a_2.wav")}
    assert corpus.select(bool, 1, 0, first=True).utterances[0].chunk_count == 2


def test_an_unknown_session_is_an_error(files):
    folder = files.chunked("org")
    files.jsonl("org/Earnings22-Cleaned-AA/calls.jsonl", [{"id": "b", "transcript": "call b"}])
    with pytest.raises(UserError, match=r"line 2: .* has no reference for 'a'"):
        files.open(folder)


def test_chunks_with_their_own_text_are_joined(files):
    files.audio("a.wav", 1)
    rows = [{"audio": "a.wav", "parent_id": 7, "chunk_index": i, "text": t} for i, t in [(1, "two"), (0, "one")]]
    assert [u.text for u in files.select(files.jsonl("m.jsonl", rows)).utterances] == ["one two"] * 2


def test_other_formats_of_datasets(files):
    import datasets

    datasets.Dataset.from_list(files.rows(20)).cast_column("audio", datasets.Audio()).save_to_disk(files.root / "saved")
    assert lengths(files.select("saved"), [1, 17]) == [(1, 2), (17, 18)]
    with tarfile.open(files.write("web/test/0.tar", b""), "w") as archive:
        for path in (files.audio("k.flac", 1), files.write("k.txt", "hello")):
            archive.add(path, path.name)
    assert files.read("web", streaming=True) == [("hello", (0, 1))]


@pytest.mark.parametrize("folder", ["set [1]", "csv", "a b,c"])
def test_a_folder_may_have_any_name(files, folder):
    files.hub(folder, {("a", "test"): files.rows(2)})
    assert ids(files.select(folder)) == ["u0", "u1"]


@pytest.mark.parametrize("name", sorted(PRESETS))
def test_a_preset_has_only_known_keys(name):
    config = OmegaConf.merge(OmegaConf.structured(DatasetConfig), PRESETS[name])
    assert name == "custom" or config.split.startswith("test")


@pytest.mark.parametrize(
    ("preset", "name", "speaker"),
    [
        ("librispeech_other", "1089-134686-0000", "1089"),
        ("ami_cleaned", "AMI_IS1009b_H03_FIO089_0023485_0026102", "FIO089"),
        ("gigaspeech_cleaned", "YOU1000000134_S0000258", "YOU1000000134"),
        ("earnings22", "4432298/12.wav", "4432298"),
    ],
)
def test_a_preset_reads_a_local_copy(files, preset, name, speaker):
    keys = PRESETS[preset].copy()
    folder = files.hub(keys.pop("path"), {(keys["name"], keys["split"]): [files.rows(1)[0] | {"id": name}]})
    assert files.select(folder, **keys).utterances[0].speaker == speaker


@pytest.mark.parametrize("preset", ["demo_clean", "demo_noisy"])
def test_the_demo_data(preset):
    selection = Corpus(DatasetConfig(**PRESETS[preset])).select(bool, None, 0)
    assert len(selection.utterances) == 50 and len({u.speaker for u in selection.utterances}) == 12
    assert [len(clip.audio) for clip in selection.clips()] == [
        round(utterance.duration_s * 16_000) for utterance in selection.utterances
    ]


def test_a_manifest_is_read_without_heavy_imports(files):
    files.audio("a.wav", 1)
    code = (
        "import sys; from bench.data.corpus import DatasetConfig, Corpus;"
        "list(Corpus(DatasetConfig(sys.argv[1])).select(bool, None, 0).clips());"
        "print({'torch', 'transformers', 'datasets'} & set(sys.modules))"
    )
    path = files.jsonl("m.jsonl", [{"audio_filepath": "a.wav", "text": "a"}])
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True) == "set()\n"
