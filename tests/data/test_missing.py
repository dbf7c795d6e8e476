"""No reference may vanish, and nothing may stand in for one."""

import pytest

from bench.cli import transcribe
from bench.errors import UserError
from bench.records import Transcription, Word
from bench.text import without_secrets

ONE_FAILED = "3 rows found = 2 scored + 0 dropped + 1 failed"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("refs.csv", "id,text\na,x\ngone,lost\nb,y\n"),
        ("audio/refs.tsv", "file\ttext\na.wav\tx\ngone.wav\tlost\nb.wav\ty\n"),
        ("refs.stm", "a 1 s 0 1 x\ngone 1 s 0 1 lost\nb 1 s 0 1 y\n"),
    ],
)
@pytest.mark.parametrize("path", ["audio", "m.csv"])
def test_a_reference_whose_audio_is_absent_is_a_failed_row(files, name, content, path):
    files.audio("audio/a.wav", 1)
    files.audio("audio/b.wav", 1)
    files.write("m.csv", "path\na.wav\nb.wav\n")
    references = str(files.write(name, content))
    text, failure = files.read(path, references=references)[-1]
    assert text == "lost" and "there is no audio for 'gone" in failure
    assert files.account(path, references=references) == ONE_FAILED
    assert files.account(path, references=references, skip_unmatched=True).endswith("1 reference outside these rows")


def test_references_of_audio_that_is_left_out_are_no_deletions(files):
    for name in ("test/a", "train/b", "train/c"):
        files.audio(f"set/{name}.wav", 1)
    references = str(files.write("refs.csv", "file,text\ntest/a.wav,x\ntrain/b.wav,y\nc,z\ntrain/gone.wav,z\n"))
    assert files.read("set", references=references) == [("x", (0, 1))]
    with pytest.raises(UserError, match=r"3 of the 4 names .* dataset\.skip_unmatched=true"):
        files.open(files.write("set/test/m.csv", "id,path\ntest/a.wav,a.wav\n"), references=references)


def test_two_files_cannot_share_a_reference_by_chance(files):
    files.audio("set/ann/0.wav", 1)
    files.audio("set/bob/0.wav", 1)
    with pytest.raises(UserError, match="both match '0'"):
        files.open("set", references=str(files.write("refs.csv", "id,text\n0,x\n")))


def test_a_text_whose_audio_is_absent_is_a_failed_row(files):
    files.pairs("set/a")
    files.write("set/gone/a.lab", "lost")
    files.write("set/README.txt", "about this set")
    files.audio("set/b.recording", 2)
    files.write("set/b.txt", "y")
    assert files.read("set")[1] == ("y", (0, 2)) and "gone/a.lab" in files.read("set")[2][1]
    assert files.account("set") == ONE_FAILED
    files.write("set/prompts.txt", "word " * 100)
    with pytest.raises(UserError, match=r"prompts\.txt: it has no audio"):
        files.open("set")
    files.audio("set/c.wav", 1)
    assert files.account("set", skip_unmatched=True).endswith("1 audio file in no row; 2 references outside these rows")


def test_a_kaldi_utterance_without_audio_or_without_text(files):
    files.audio("a.wav", 1)
    files.write("kaldi/wav.scp", "u a.wav\nw a.wav\n")
    files.write("kaldi/text", "u x\nv lost\n")
    assert files.account("kaldi") == "3 rows found = 1 scored + 1 dropped + 1 failed"


def test_a_session_without_chunks_is_a_failed_row(files):
    folder = files.chunked("org")
    files.jsonl("org/Earnings22-Cleaned-AA/calls.jsonl", [{"id": call, "transcript": call} for call in "abc"])
    lost = files.select(folder).utterances[-1]
    assert (lost.parent_id, lost.text, lost.chunk_count) == ("c", "c", 1)


def test_the_revision_follows_files_that_parquet_names(files):
    files.parquet("m.parquet", [{"audio": name, "text": "x"} for name in ("gone.wav", "a.wav")])
    revisions = {files.audio("a.wav", seconds) and files.open("m.parquet").revision for seconds in (1, 2)}
    assert len(revisions) == 2


@pytest.mark.parametrize("value", [float("nan"), float("inf"), "NaN", "#N/A"])
def test_a_missing_value_is_not_text(files, value):
    rows = [{"audio": files.audio("a.wav", 1).name, "text": text} for text in ("nan", value)]
    with pytest.raises(UserError, match=r"line 2: 'text' is .*not text"):
        files.open(files.jsonl("m.jsonl", rows))


@pytest.mark.parametrize(
    "address",
    [
        "http://me:s3cret@127.0.0.1:9/b.wav?Signature=s3cret",
        "https://me:s3/cr@et@host.invalid/b.wav",
        "s3://s3cret@bucket/b.wav?s3cret",
        "https://host.invalid/my b.wav?name='x'&sig=s3cret#token=s3cret",
    ],
)
@pytest.mark.parametrize("name", ["m.jsonl", "m.parquet"])
def test_no_credential_of_an_address_is_kept(files, address, name):
    rows = [{"audio": one, "file_name": one, "speaker": one, "text": "x"} for one in (address, "a.wav")]
    files.audio("a.wav", 1)
    selection = files.select((files.jsonl if name.endswith("l") else files.parquet)(name, rows))
    told = repr([selection.utterances, [clip.failure for clip in selection.clips()]])
    assert "b.wav" in told and "is an address" in told and "s3cr" not in told and "s3/cr" not in told


def test_what_is_no_secret_is_kept():
    text = "http://127.0.0.1:8000/v1 and datasets/org/set@abc/a.wav; is it there? x=1"
    assert without_secrets(text) == text


@pytest.fixture
def draft(files, monkeypatch):
    """Runs `draftbench transcribe` into the audio's own folder, with a model that always says "draft"."""

    def transcriptions(paths, *_):
        return (Transcription(str(path), 0, 1, "draft", [Word("draft", "1", 0, 1)], "ar") for path in paths)

    monkeypatch.setattr(transcribe, "transcriptions", transcriptions)
    monkeypatch.setattr(transcribe, "configure_libraries", lambda: None)
    files.audio("set/a.wav", 1)
    folder = str(files.root / "set")
    return lambda *options: transcribe.main([folder, "--output", folder, *options])


@pytest.mark.parametrize("format", ["text", "json", "srt", "rttm"])
@pytest.mark.parametrize("label", ["a.lab", "a.wav.txt"])
def test_a_draft_never_displaces_a_reference(files, draft, format, label):
    files.write(f"set/{label}", "written")
    assert draft("--format", format) == 0
    assert files.texts("set") == ["written"]


def test_a_draft_counts_as_one_until_it_is_corrected(files, draft):
    assert draft() == draft("--force") == 0
    assert files.account("set").endswith("1 reference written by a model and never corrected")
    files.write("set/a.txt", "corrected")
    assert "model" not in files.account("set")
    with pytest.raises(UserError, match="may be a reference"):
        draft("--force")
    files.write("set/a.lab", "written")
    with pytest.raises(UserError, match="different text for one recording"):
        files.open("set")
