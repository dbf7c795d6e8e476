import pytest

from bench.data.labels import read_label
from bench.errors import UserError

PARTS = [("x", (1, 1.5)), ("y", (4, 2))]


@pytest.fixture(autouse=True)
def recordings(files):
    files.audio("long.wav", 10)
    files.audio("other.wav", 10)


@pytest.mark.parametrize("second", ["long.wav", "other.wav"])
@pytest.mark.parametrize(
    ("header", "x", "y"),
    [
        ("start_sec,end_sec", "1,2.5", "4,6"),
        ("Start (ms),End (ms)", "1000,2500", "4000,6000"),
        ("offset_ms,duration_ms", "1000,1500", "4000,2000"),
        ("startTime,endTime", "00:00:01.000,00:00:02.500", "0:04,0:06"),
        ("onset,offset", "1,2.5", "4,6"),
        ("from,to", "1s,2500ms", "4s,6s"),
        ("tbeg,tdur", "1,1.5", "4,2"),
        ("segment_start,segment_end", "1,2.5", "4,6"),
        ("start_offset,end_offset", "1,2.5", "4,6"),
        ("start_sample,end_sample", "16000,40000", "64000,96000"),
        ("start,stop,duration", "16000,40000,1.5", "64000,96000,2"),
        ("begin,length", "1,1.5", "4,2"),
    ],
)
def test_times_under_the_usual_headings(files, header, x, y, second):
    assert files.read(files.write("m.csv", f"wav,text,{header}\n$data_root/long.wav,x,{x}\n{second},y,{y}\n")) == PARTS


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("names", [("offset", "duration"), ("start", "dur")])
def test_times_in_parquet(files, stored, names):
    audio = {"bytes": files.sound(10), "path": None} if stored else "long.wav"
    rows = [{"audio": audio, "text": text} | dict(zip(names, times, strict=True)) for text, times in PARTS]
    assert files.read(files.parquet("m.parquet", rows)) == PARTS


def test_times_in_the_references(files):
    files.audio("audio/call.wav", 10)
    references = files.write("refs.csv", "file,start,end,text\ncall.wav,1,2.5,x\ncall.wav,4,6,y\n")
    assert files.read("audio", references=str(references)) == PARTS


@pytest.mark.parametrize(
    ("header", "x", "y", "message", "keys"),
    [
        ("start,end", "1000,2500", "4000,6000", "dataset.time_unit", {"time_unit": "ms"}),
        ("start_frame,end_frame", "100,250", "400,600", "counts frames", {"time_unit": "cs"}),
        ("von,bis", "1,2.5", "4,6", "dataset.start_column", {"start_column": "von", "end_column": "bis"}),
        ("start,dauer", "1,1.5", "4,2", "dataset.start_column", {"duration_column": "dauer"}),
    ],
)
def test_times_that_cannot_be_read_name_their_key(files, header, x, y, message, keys):
    files.write("m.csv", f"path,text,{header}\nlong.wav,x,{x}\nlong.wav,y,{y}\n")
    with pytest.raises(UserError, match=message):
        files.open("m.csv")
    assert files.read("m.csv", **keys) == PARTS


def test_rows_of_one_file_without_times(files):
    files.write("m.csv", "path,text,duration\nlong.wav,x,2\n./long.wav,y,3\n")
    with pytest.raises(UserError, match=r"line 3: .* also the audio of line 2"):
        files.open("m.csv")
    assert files.read("m.csv", cut=False) == [("x", (0, 10)), ("y", (0, 10))]
    assert files.texts(files.write("m.csv", "path,text\nlong.wav,x\nlong.wav,X.\n")) == ["x", "X."]


@pytest.mark.parametrize("start", [0, 0.5, 30])
@pytest.mark.parametrize("per_s", [1, 1000])
def test_one_clips_padding_decides_nothing(files, start, per_s):
    lengths = {start: 2.75, 10: 2, 14: 2, 20: 2}
    rows = [
        {"audio": files.audio(f"{at}.wav", length).name, "text": "x", "start": at * per_s, "end": (at + 2) * per_s}
        for at, length in lengths.items()
    ]
    assert files.read(files.jsonl("m.jsonl", rows)) == [("x", (0, length)) for length in lengths.values()]


def test_ready_cut_clips_beside_a_long_file(files):
    files.audio("cut.wav", 2)
    files.write("m.csv", "path,text,start,end\ncut.wav,x,20,22\nlong.wav,y,4,6\n")
    with pytest.raises(UserError, match=r"line 3: .*set dataset\.cut"):
        files.open("m.csv")
    files.write("m.csv", "path,text,start,end\ncut.wav,z,20,22\nlong.wav,x,1,2.5\nlong.wav,y,4,6\n")
    assert files.read("m.csv") == [("z", (0, 2)), *PARTS]


def test_a_row_after_the_end_fails(files):
    files.write("m.csv", "path,text,start,end\nlong.wav,x,1,2\nlong.wav,y,8,10.4\nlong.wav,z,9.5,14\n")
    assert files.read("m.csv")[1] == ("y", (8, 2))
    assert "it reaches 14 s, but its audio lasts 10.0 s" in files.read("m.csv")[2][1]
    with pytest.raises(UserError, match="it reaches 2500 s"):
        files.open(files.write("ref.stm", "long 1 s 1000 2500 x\n"))


def test_a_length_in_another_unit_is_not_passed_on(files):
    lengths = [files.select(files.write("m.csv", f"path,text,duration\nlong.wav,x,{n}\n")) for n in (10, 10_000)]
    assert [selection.utterances[0].duration_s for selection in lengths] == [10, None]


def test_a_date_is_no_time(files):
    files.write("m.csv", "path,text,start_time,end_time\nlong.wav,x,2026-01-02 10:00:00,2026-01-02 10:00:10\n")
    assert files.read("m.csv") == [("x", (0, 10))]


@pytest.mark.parametrize(
    "content",
    [
        "0 46797 she had it\n",
        "3050 5723 she\n5723 10337 had\n10337 11517 it\n",
        "0 1000000 sil -80.5\n1000000 3600000 she -101.2\n3600000 8200000 had -3.0\n8200000 9000000 it -1.5\n",
        "0.000000\t1.500000\tshe had\n\\\t100.0\t900.0\n1,5\t2,25\tit\n3.0\t3.0\n",
        "0\t2\tshe had it",
        "0.5 1.5 she had it",
        "sa1 she had it",
    ],
)
def test_the_words_of_a_label_file(files, content):
    assert read_label(files.write("sa1.lab", content)) == "she had it"


@pytest.mark.parametrize(
    "text",
    [
        "10 20 30",
        "1 2 buckle my shoe",
        "1990 2000 were good",
        "at 10:30 or 3.5",
        "1 2 3\n4 5 6",
        "It is 3.5\nor less",
        "",
    ],
)
def test_spoken_numbers_are_words(files, text):
    assert read_label(files.write("a.txt", text)) == " ".join(text.split())


@pytest.mark.parametrize(
    "content",
    [
        "1\n00:00:01,000 --> 00:00:02,000\nhello\n",
        "WEBVTT\n\n00:01.000 --> 00:02.000\nhello\n",
        'File type = "ooTextFile"\n',
        "[00:01] hello",
        "00:01 hello\n00:03 there",
        "call A x 0.5 1.5 hello",
        "hello 0.0 0.5\nthere 0.5 1.0",
        "hello 0 8000\nthere 8000 16000",
        "0.0,1.2,hello",
        "#\n0.12 125 hello\n0.5 125 there",
        "0 hello\n3600000 there",
        "0 1513 h#\n1513 2994 sh\n2994 4440 iy\n",
        "0 2200000 ay ice\n2200000 3600000 s\n",
        "0 50000 x^sil-sh+iy=hh\n",
        "0.5 2.1 A: hello\n2.2 3.0 B: hi",
        "0 3600000 ice\n///\n0 3600000 eyes",
    ],
)
def test_other_times_and_phones_are_refused(files, content):
    with pytest.raises(UserError, match=r"a\.lab (holds|names)"):
        read_label(files.write("a.lab", content))
