import pytest

from bench.errors import UserError
from tools.speed.options import read_options
from tools.speed.rows import Shape, chosen_rows


def test_the_device_decides_the_default_rows():
    assert [row.required for row in chosen_rows([], on_gpu=False)] == [1.6, 2, 1.6, 2, 1.8, 1.3, 1.8, 3, 3]
    assert [row.required or row.required_rtfx for row in chosen_rows([], on_gpu=True)] == [10, 5, 5, 1.7, 15_000]


def test_a_shape_asks_two_thirds_and_applies_only_where_it_can():
    rows = chosen_rows(["whisper-base", "wav2vec2-base-960h", "shapes"], on_gpu=False, dtypes=["float32"])
    whisper = {row.shape: row for row in rows if row.model == "whisper-base"}
    assert list(whisper) == [Shape.short, Shape.long, Shape.recording, Shape.beams, Shape.alone]
    assert [row.required for row in whisper.values()] == pytest.approx([1.6 * 2 / 3] * 5)
    assert "num_beams=5" in whisper[Shape.beams].peer_settings
    assert {row.shape for row in rows if row.model != "whisper-base"} == whisper.keys() - {Shape.beams}


def test_dtypes_narrow_the_rows_that_name_their_own():
    rows = chosen_rows(["whisper-small", "granite-mini"], on_gpu=False, dtypes=["int8"])
    assert [row.dtypes for row in rows] == [("int8",), ("auto",), ("auto",)]


@pytest.mark.parametrize("names", [["whisper-huge"], ["wav2vec2-base-960h", "beams"]])
def test_a_choice_of_no_row_is_refused(names):
    with pytest.raises(UserError):
        chosen_rows(names, on_gpu=False)


@pytest.mark.parametrize("arguments", ["--clips 0", "--batches -1", "--recording-minutes nan", "--checkpoint a b"])
def test_bad_options_are_refused(arguments):
    with pytest.raises(SystemExit):
        read_options(arguments.split())
