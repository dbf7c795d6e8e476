import pytest

from bench.errors import UserError
from bench.records import Word


@pytest.fixture(autouse=True)
def recordings(files):
    files.audio("a.wav", 1)
    files.audio("b.wav", 10)


def test_a_nemo_manifest_with_offsets(files):
    rows = [
        {"audio_filepath": "b.wav", "text": "late", "offset": 6, "duration": 2.5},
        {"audio_filepath": str(files.root / "b.wav"), "text": "early", "duration": 1},
        {"audio_filepath": "b.wav", "text": "rest", "offset": 9},
    ]
    assert files.read(files.jsonl("m.json", rows)) == [("late", (6, 2.5)), ("early", (0, 1)), ("rest", (9, 1))]
    assert files.open("m.json").label == "m"


def test_a_duration_without_offsets_cuts_nothing(files):
    files.write("m.csv", "path,duration,text\nb.wav,9,x\na.wav,0:01,y\n")
    assert files.read("m.csv") == [("x", (0, 10)), ("y", (0, 1))]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("b.wav,0,2,x\nb.wav,2,5,y", [("x", (0, 2)), ("y", (2, 3))]),
        ("b.wav,4,6,x", [("x", (4, 2))]),
        ("a.wav,60,61,x\nb.wav,0.5,10.5,y", [("x", (0, 1)), ("y", (0, 10))]),
    ],
    ids=["segments", "one segment", "clips that are already cut"],
)
def test_start_and_end_columns(files, rows, expected):
    assert files.read(files.write("m.csv", f"file,start,end,text\n{rows}")) == expected


def test_a_missing_file_fails_its_row_and_all_missing_is_an_error(files):
    rows = [{"audio_filepath": name, "text": "x"} for name in ("gone.wav", "a.wav")]
    assert "line 1: the audio file 'gone.wav' is not there" in files.read(files.jsonl("m.jsonl", rows))[0][1]
    with pytest.raises(UserError, match=r"line 1: .*gone\.wav.*nor is any other"):
        files.open(files.jsonl("m.jsonl", rows[:1]))


def test_common_voice(files):
    files.audio("cv/clips/1.mp3", 1)
    files.write("cv/train.tsv", "client_id\tpath\tsentence\n")
    files.write("cv/test.tsv", 'client_id\tpath\tsentence\tage\nc\t1.mp3\t"Open, he said\t\nd\t1.mp3\tNA\t\n')
    assert [(u.id, u.text, u.speaker) for u in files.select("cv").utterances] == [
        ("1.mp3", '"Open, he said', "c"),
        ("1.mp3", "NA", "d"),
    ]


def test_an_audio_folder_with_splits(files):
    for split, seconds in (("train", 1), ("test", 2)):
        files.audio(f"set/{split}/sub/0.wav", seconds)
        files.write(f"set/{split}/metadata.csv", f"file_name,transcription\nsub\\0.wav,{split}\n")
    assert files.read("set") == files.read("set/test") == [("test", (0, 2))]
    assert files.read("set", split="train") == [("train", (0, 1))]
    assert (files.open("set").label, files.open("set/test/metadata.csv").label) == ("set__test", "test")


def test_audio_with_a_text_file_beside_it(files):
    files.audio("calls/ann/0.wav", 1)
    files.audio("calls/bob/0.flac", 2)
    files.write("calls/ann/0.txt", "\ufeffHello,\r\nworld\r\n")
    with pytest.raises(UserError, match=r"bob/0.flac has no text: write it in 0.txt"):
        files.open("calls")
    files.write("calls/bob/0.flac.txt", "bye")
    assert files.read("calls") == [("Hello, world", (0, 1)), ("bye", (0, 2))]
    revision = files.open("calls").revision
    files.write("calls/bob/0.flac.txt", "buy")
    assert files.open("calls").revision != revision
    (files.root / "calls/ann").rename(files.root / "calls/dev")
    assert len(files.read("calls")) == 2
    (files.root / "calls/bob").rename(files.root / "calls/test")
    assert (files.read("calls"), files.read("calls", split="dev")) == ([("buy", (0, 2))], [("Hello, world", (0, 1))])


@pytest.mark.parametrize(("stored", "typed"), [("e\u0301", "\u00e9"), ("\u00e9", "e\u0301")])
def test_an_accent_in_a_files_name_may_be_spelled_either_way(files, stored, typed):
    files.audio(f"caf{stored}.wav", 1)
    assert files.read(files.write("m.csv", f"path,text\ncaf{typed}.wav,x\n")) == [("x", (0, 1))]


def test_a_split_column(files):
    files.write("m.csv", "path,text,split\na.wav,x,train\nb.wav,y,test\n")
    assert files.read("m.csv") == [("y", (0, 10))]
    assert files.read("m.csv", split="train") == [("x", (0, 1))]


def test_a_librispeech_tree(files):
    for subset in ("test-clean", "dev-clean"):
        files.audio(f"LibriSpeech/{subset}/19/198/19-198-0000.flac", 1)
        files.write(f"LibriSpeech/{subset}/19/198/19-198.trans.txt", f"19-198-0000 IN {subset}\n")
    for path, split in (("", "test-clean"), ("test-clean", None), ("test-clean/19/198", None)):
        assert files.read(f"LibriSpeech/{path}", split=split) == [("IN test-clean", (0, 1))]
    assert files.read(".", split="dev-clean") == [("IN dev-clean", (0, 1))]
    assert files.select("LibriSpeech/dev-clean").utterances[0].speaker == "19"
    with pytest.raises(UserError, match="one of: dev-clean, test-clean"):
        files.open("LibriSpeech")


def test_a_kaldi_directory(files):
    files.write("data/test/wav.scp", "u1 a.wav\r\nrec\tb.wav\r\n")
    files.write("data/test/text", "u1 hello there\n")
    assert files.read("data/test") == [("hello there", (0, 1))]
    files.write("data/test/text", "s1 one\ns2 two\ns3\n")
    files.write("data/test/segments", "s1 rec 1.5 3\ns2 rec 8 -1\ns3 rec 0 1\n")
    files.write("data/test/utt2spk", "s1 x\ns2 y\n")
    assert files.read("data") == [("one", (1.5, 1.5)), ("two", (8, 2))]
    selection = files.select("data/test/wav.scp")
    assert ([u.speaker for u in selection.utterances], selection.dropped) == (["x", "y"], 1)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("wav.scp", "rec b.wav\nother touch ran |\n", "wav.scp, line 2: this is a command"),
        ("wav.scp", "rec b.wav\nrec a.wav\n", "wav.scp, line 2: 'rec' was already given"),
        ("wav.scp", "other b.wav\n", "text, line 1: 'rec' is not in wav.scp"),
        ("segments", "s1 rec 3 1\n", "segments, line 1: it ends at 1 s"),
        ("segments", "s1 rec 3\n", "segments, line 1: expected"),
        ("text", "\ns2 two\n", "text, line 2: 's2' is not in segments"),
    ],
)
def test_a_bad_kaldi_line_is_named(files, monkeypatch, name, content, message):
    monkeypatch.chdir(files.root)
    good = {"wav.scp": "rec b.wav\n", "segments": "s1 rec 0 1\n", "text": "s1 one\n"}
    for file, text in (good | {name: content}).items():
        files.write(f"kaldi/{file}", text)
    with pytest.raises(UserError, match=message):
        files.open("kaldi")
    assert not (files.root / "ran").exists()


def test_a_words_column(files):
    words = [{"word": "hi", "speaker": 1, "start": 0.1, "end": 0.4}, {"word": "you", "end": 0.9}]
    corpus = files.open(files.jsonl("m.jsonl", [{"audio": "a.wav", "words": words}]))
    (utterance,) = corpus.select(bool, None, 0).utterances
    assert corpus.has_words and utterance.text == "hi you"
    assert utterance.words == (Word("hi", "1", 0.1, 0.4), Word("you", None, None, 0.9))
    assert not files.open(files.write("m.csv", "audio,text,words\na.wav,hi you,2\n")).has_words


def test_what_is_not_a_data_set(files):
    with pytest.raises(UserError, match="has audio but no references"):
        files.open(".")
    with pytest.raises(UserError, match="is not a data set"):
        files.open("a.wav")
    with pytest.raises(UserError, match="has no names"):
        files.open(files.write("m.csv", "path,text\na.wav,x\n"), name="clean")
