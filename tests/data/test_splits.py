import pytest

from bench.errors import UserError


@pytest.mark.parametrize(
    "names", [("train", "valid", "test"), ("TRAIN/DR1", "DEV", "TEST/DR1"), ("en/train", "en/val", "en/test")]
)
def test_folders_that_are_named_as_splits(files, names):
    files.pairs(*(f"set/{name}/a" for name in names))
    assert files.texts("set") == files.texts("set", split="test") == [f"set/{names[2]}/a"]
    assert files.account("set") == "3 rows found = 1 scored + 0 dropped + 0 failed + 2 outside the split"
    assert len(files.texts("set", split="all")) == 3


def test_a_stray_file_beside_the_splits(files):
    files.pairs("set/train/a", "set/test/a")
    files.audio("set/a.wav", 2)
    assert files.read("set", split="test") == files.read("set/test") == [("set/test/a", (0, 1))]
    with pytest.raises(UserError, match=r"a\.wav outside them; set dataset\.split to one of: test, train, all"):
        files.open("set")


@pytest.mark.parametrize("path", ["set", "m.csv", "m.parquet", "ref.stm", "kaldi", "shard"])
def test_unsplit_data_has_no_named_split(files, path):
    files.pairs("set/a", "a")
    files.write("m.csv", "path,text\na.wav,x\n")
    files.parquet("m.parquet", files.rows(1))
    files.parquet("shard/m.parquet", files.rows(1))
    files.write("ref.stm", "a 1 s 0 1 x\n")
    files.write("kaldi/wav.scp", "u a.wav\n")
    files.write("kaldi/text", "u x\n")
    assert len(files.texts(path)) == 1
    with pytest.raises(UserError, match="has no splits, so no split 'test'"):
        files.open(path, split="test")


@pytest.mark.parametrize("name", ["test.csv", "test_manifest.csv", "test/metadata.csv"])
def test_a_table_may_be_named_for_its_split(files, name):
    files.write(name, f"path,text\n{files.audio('a.wav', 1)},x\n")
    assert files.open(name, split="test").label.endswith("__test")


@pytest.mark.parametrize("name", ["m.jsonl", "m.parquet", "set/data/metadata.jsonl"])
def test_a_split_column_in_any_case(files, name):
    marks = ["Test", "train", " test ", None, "", "TEST."]
    rows = [{"audio": str(files.audio(f"{n}.wav", n + 1)), "text": str(n), "split": m} for n, m in enumerate(marks)]
    (files.parquet if name.endswith("parquet") else files.jsonl)(name, rows)
    path = name.partition("/")[0]
    assert files.read(path) == [("0", (0, 1)), ("2", (0, 3)), ("5", (0, 6))]
    assert files.account(path) == "6 rows found = 3 scored + 0 dropped + 0 failed + 3 outside the split"


def test_stored_audio_follows_a_split_column(files):
    rows = [row | {"split": "test" if n % 2 else "train"} for n, row in enumerate(files.rows(4))]
    assert files.read(files.parquet("m.parquet", rows)) == [("t 1", (0, 0.02)), ("t 3", (0, 0.04))]


@pytest.mark.parametrize("table", ["old/metadata.csv", "test/metadata.csv", "old.csv", "old/wav.scp", "old/x.stm"])
def test_a_part_is_not_taken_for_the_whole(files, table):
    files.pairs("calls/a", "calls/b")
    audio = files.audio(f"calls/{table.split('/')[0]}/x.wav".replace(".csv", ""), 1)
    content = {"scp": f"x {audio}\n", "stm": "x 1 s 0 1 old\n"}.get(table[-3:], f"file_name,text\n{audio},old\n")
    files.write(f"calls/{table}", content)
    if table.endswith("scp"):
        files.write("calls/old/text", "x old\n")
    with pytest.raises(UserError, match=r"holds both .* such as .*a\.wav|x\.stm is in a format"):
        files.open("calls")
    assert files.texts(f"calls/{table}") == ["old"]


def test_two_tables_at_different_depths(files):
    for folder in ("calls", "calls/new"):
        files.audio(f"{folder}/a.wav", 1)
        files.write(f"{folder}/metadata.csv", "file_name,text\na.wav,x\n")
    with pytest.raises(UserError, match=r"holds both .*metadata\.csv and audio .*new/a\.wav"):
        files.open("calls")


def test_audio_that_no_row_names_is_counted(files):
    for name in ("a", "b", "more/c"):
        files.audio(f"set/{name}.wav", 1)
    files.write("set/metadata.csv", "file_name,text\na.wav,x\n")
    assert files.account("set").endswith("; 2 audio files in no row")
