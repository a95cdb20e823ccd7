import pytest

from napari_shape_dynamics import InputError
from napari_shape_dynamics.io.modes import read_modes

MOVIES, LENGTHS = ["a/labels.tif", "b/labels.tif", "worm.ome.tif"], [4, 2, 3]
TABLE = "movie,first,last,mode\na/labels.tif,0,1,left\na/labels,3,,Rückwärts\nworm,,,=1+1\n"


def read(tmp_path, text, encoding="utf-8", movies=MOVIES):
    (tmp_path / "modes.csv").write_bytes(text.encode(encoding))
    return read_modes(tmp_path / "modes.csv", movies, LENGTHS[: len(movies)])


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace(",", ";").replace(";1;", ";1,0;"),
        TABLE.replace(",", "\t"),
        TABLE.replace(",", " , "),
        "Modes of March,,,\n\n" + TABLE.replace("\n", "\n,,,\n"),
        TABLE.replace("movie,first,last,mode", '"Movie","FIRST",Last,Mode,notes').replace(
            "left", "left,unsure"
        ),
        TABLE.replace("a/", "A\\"),
        TABLE.replace(",3,", ",3.000e+00,").replace("ü", "u\u0308").replace("left", "left\xa0"),
    ],
)
def test_a_table_reads_the_same_as_spreadsheets_save_it(tmp_path, text):
    assert read(tmp_path, text) == [["left", "left", None, "Rückwärts"], [None, None], ["=1+1"] * 3]


def test_columns_that_say_nothing_may_be_left_out(tmp_path):
    assert read(tmp_path, "mode,first,last\nrun,1,2\n", movies=MOVIES[:1]) == [[None, "run", "run", None]]
    assert read(tmp_path, "movie,mode\nworm,run\n")[2] == ["run"] * 3


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no header"),
        ("movie,first,last,mode\n", "names no stretch"),
        ("movie,start,stop,mode\nworm,0,1,run", "unknown column 'start'"),
        ("file,first,last,mode\nworm,0,1,run", "unknown column 'file'"),
        ("movie,mode,mode\nworm,run,walk", "repeated column 'mode'"),
        (TABLE + "labels,0,1,run", "Line 5.*fits 2 of the label files"),
        (TABLE + "other,0,1,run", "Line 5.*fits 0"),
        (TABLE + "b/labels,0,1,", "Line 5.*no mode"),
        (TABLE + "b/labels,0,1,run,fast", "Line 5.*more cells"),
        (TABLE + 'b/labels,0,0,"run\nb/labels,1,1,walk\n', "unclosed quote"),
        (TABLE + "b/labels,0,1.000,run", "Line 5.*'1.000'"),
        (TABLE + "b/labels,-1,1,run", "Line 5.*'-1'"),
        (TABLE + "b/labels,1,2,run", "has frames 0 to 1"),
        (TABLE + "a/labels,1,2,run", "Frame 1.*both 'left' and 'run'"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, text, words):
    with pytest.raises(InputError, match=words) as refusal:
        read(tmp_path, text)
    assert "modes.csv" in str(refusal.value)


def test_another_encoding_is_refused(tmp_path):
    with pytest.raises(InputError, match="UTF-8"):
        read(tmp_path, TABLE, "cp1252")
