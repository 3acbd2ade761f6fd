"""Tables with a header, such as stimuli and studies, as data frames."""

import polars as pl
import pytest

from calwire import InputError
from calwire.io.tables.frames import LINE, numbers_in, read_table

from .test_tables import workbook

ROWS = [(1.5, 2, "left tone"), (9.0, None, "light")]
HEADINGS = ("onset", "duration")


def saved(folder, text):
    path = folder / "table.csv"
    path.write_text(text.replace("|", "\n"))
    return path


@pytest.mark.parametrize(
    "text",
    [
        "onset,duration,type|1.5,2,left tone|9,,light",
        "Mouse 4, day 2||onset;duration;type|1,5;2;left tone|9;n/a;light||Typed from the lab book",
        "Mouse,left eye,awake|,onset,duration,type,|,1.5,2,left tone,|,,,,|,9,NA,light,|,Total,2,,",
        "onset\tduration\ttype|1.5\t2\tleft tone|onset\tduration\ttype|9\t\tlight",
    ],
)
def test_spellings_read_alike(tmp_path, text):
    table = read_table(saved(tmp_path, text), HEADINGS)
    assert (table.columns, table.rows()) == (["onset", "duration", "type"], ROWS)


def test_workbook_parquet_and_data_frames_read_alike(tmp_path):
    frame = pl.DataFrame(ROWS, schema=["onset", "duration", "type"], orient="row")
    frame.write_parquet(tmp_path / "a.parquet")
    book = workbook(tmp_path / "a.xlsx", notes=[[1, 2], [3, 4]], shown=[["Mouse 4"], frame.columns, *ROWS])
    for source in (book, tmp_path / "a.parquet", frame, frame.to_dict(as_series=False)):
        assert read_table(source, HEADINGS).rows() == ROWS
    pandas = pytest.importorskip("pandas")
    assert read_table(pandas.DataFrame(ROWS, columns=frame.columns).set_index("onset")).rows() == ROWS


def test_units_join_the_headings_and_names_stay_as_spelled(tmp_path):
    table = read_table(saved(tmp_path, "time,Cell|ms,|10,007||20,1.0"), as_text=["cell"], lines=True)
    assert table.to_dict(as_series=False) == {"time (ms)": [10, 20], "Cell": ["007", "1.0"], LINE: [3, 5]}


def test_rows_that_sound_like_a_header_or_a_total_stay(tmp_path):
    text = "group,file,unit|max,plate_file.npy,donor group|SD,b.npy,Zo\u00eb|SD,c.npy,Zoe\u0308"
    table = read_table(saved(tmp_path, text), ["group", "file", "unit", "donor", "plate"])
    assert table["unit"].to_list() == ["donor group", "Zo\u00eb", "Zo\u00eb"]


def test_word_among_numbers_is_named(tmp_path):
    table = read_table(saved(tmp_path, "onset,type|1,a|2o,b|3,c"), lines=True)
    with pytest.raises(InputError, match="Line 3 holds '2o' under 'onset'"):
        numbers_in(table, "onset")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("1,2|3,4", "no header"),
        ("a,a|1,2", "headed 'a'"),
        ("a,b|1,2|1,5,2|3,4", "Line 3 has more"),
    ],
)
def test_bad_table_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_table(saved(tmp_path, text))
