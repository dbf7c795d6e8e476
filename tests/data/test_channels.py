import pytest

from bench.errors import UserError

SIDES = [("left", (0, 10)), ("right", (50, 10))]


@pytest.fixture(autouse=True)
def call(files):
    files.call("audio/call.wav")


@pytest.mark.parametrize("labels", [("A", "B"), ("0", "1"), ("1", "2"), ("L", "R"), ("left", "right"), ("ch1", "ch2")])
def test_a_channel_column(files, labels):
    files.write("m.csv", "path,text,Channel\ncall.wav,left,{}\ncall.wav,right,{}\n".format(*labels))
    assert files.read("m.csv") == SIDES
    assert len(set(files.select("m.csv").audio_keys())) == 2
    assert files.read("m.csv", channel=1) == SIDES[1:]
    assert "1 of other channels" in files.account("m.csv", channel="right")


def test_a_channel_column_in_the_references(files):
    references = files.write("refs.csv", "file,text,channel\ncall.wav,left,A\ncall.wav,right,B\n")
    assert files.read("audio", references=str(references)) == SIDES


@pytest.mark.parametrize("labels", ["AB", "12", "01"])
def test_each_side_of_a_call_is_a_row(files, labels):
    files.write("ref.stm", "call {} x 1 8 left\ncall {} y 3 9 right\n".format(*labels))
    files.write("ref.ctm", "call {} 1 7 left\ncall {} 3 6 right\n".format(*labels))
    assert files.read("ref.stm") == files.read("ref.ctm") == [("left", (0, 10)), ("right", (51, 9))]
    assert [utterance.id for utterance in files.select("ref.stm").utterances] == [f"call-{side}" for side in labels]
    assert files.read("ref.stm", channel=0) == [("left", (0, 10))]
    assert files.read("ref.stm", channel="mix") == [("left right", (25, 10))]


@pytest.mark.parametrize("stereo", [False, True])
def test_a_call_that_was_mixed_down_is_one_row(files, stereo):
    files.call("audio/call.wav", right=0) if stereo else files.audio("audio/call.wav", 10)
    files.write("ref.stm", "call A x 1 8 left\ncall B y 3 9 right\n")
    assert files.read("ref.stm") == [("left right", (0, 10))]


def test_a_segment_takes_the_turns_of_its_own_channel(files):
    references = str(files.write("ref.stm", "call A x 1 3 left\ncall B y 1 3 right\n"))
    files.write("m.csv", "path,start,end,channel\ncall.wav,1,3,B\n")
    assert files.read("m.csv", references=references) == [("right", (51, 2))]
    assert files.account("m.csv", references=references).endswith("1 reference outside these rows")


def test_lhotse_supervisions(files):
    rows = [
        {"id": f"s{n}", "recording_id": "call", "start": 2, "duration": 6, "channel": [n], "text": text}
        for n, text in enumerate(["left", "right"])
    ]
    assert files.read("audio", references=str(files.jsonl("supervisions.jsonl", rows))) == SIDES


def test_kaldis_channels(files):
    files.write("kaldi/wav.scp", "c-A audio/call.wav\nc-B audio/call.wav\n")
    files.write("kaldi/text", "u left\nv right\n")
    files.write("kaldi/segments", "u c-A 0 3\nv c-B 1 4\n")
    with pytest.raises(UserError, match="does not say which"):
        files.open("kaldi")
    expected = [("left", (0, 3)), ("right", (51, 3))]
    stated = files.write("kaldi/reco2file_and_channel", "c-A call A\nc-B call B\n")
    assert files.read("kaldi") == expected
    stated.unlink()
    files.write("kaldi/segments", "u c-A 0 3 0\nv c-B 1 4 1\n")
    assert files.read("kaldi") == expected


@pytest.mark.parametrize("label", ["1", "agent"])
def test_a_label_that_leaves_the_channel_open(files, label):
    files.write("m.csv", f"path,text,channel\ncall.wav,x,{label}\n")
    with pytest.raises(UserError, match=r"line 2: .*set dataset\.channel to 0, 1 or mix"):
        files.open("m.csv")
    assert files.read("m.csv", channel=1) == [("x", (50, 10))]
    files.audio("audio/call.wav", 10)
    assert files.read("m.csv") == [("x", (0, 10))]


def test_one_channel_of_every_file(files):
    files.write("audio/call.txt", "x")
    found = [files.read("audio", channel=channel)[0][1][0] for channel in (None, 0, "1", "B", "mix")]
    assert found == [25, 0, 50, 50, 25]
    with pytest.raises(UserError, match=r"too few channels \(2\) for dataset\.channel=2"):
        files.open("audio", channel=2)
    with pytest.raises(UserError, match="give a number from 0"):
        files.open("audio", channel=-1)
