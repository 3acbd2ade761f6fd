"""A study's table, and the contrasts that are chosen from it."""

import polars as pl
import pytest

import calwire
from calwire.study.contrasts import choose_contrasts
from calwire.study.table import read_study
from tests.study.made_up import run, table, traces


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    text = "\ufeffOur study;;;;;\r\n\r\nFile;Group;Donor ID;Plate;Frame rate (Hz);Notes\r\n"
    text += "a\\1.csv; drug ;01;1;7,5;\r\nb.csv;WT;1;1;;ok\r\n;;;;;"
    study = read_study(table(tmp_path, text), rate=20)
    first, second = study.entries
    assert first.source.path == tmp_path / "a/1.csv"
    assert (first.condition, first.unit, first.block) == ("drug", "01", "1")
    assert (first.source.rate, second.source.rate, second.unit) == (7.5, 20, "1")
    assert choose_contrasts(study) == [("WT", "drug")]
    assert study.notes == ["These columns of the table were not used: Notes."]


def test_a_workbook_and_data_frames(tmp_path):
    pytest.importorskip("xlsxwriter")
    columns = {"path": ["a", "b"], "condition": ["x", "y"], "unit": [1.0, 2.0], "stop": [float("nan"), 60]}
    pl.DataFrame(columns, strict=False).fill_nan(None).write_excel(tmp_path / "s.xlsx")
    for study in (tmp_path / "s.xlsx", columns, pytest.importorskip("pandas").DataFrame(columns)):
        assert [(each.unit, each.source.stop) for each in read_study(study).entries] == [
            ("1", None),
            ("2", 60),
        ]


def test_settings_of_a_row_reach_its_source(tmp_path):
    text = "path,condition,unit,Start (min),end_s,exclude,stimuli,behavior,labels\n"
    text += "a.npy,baseline,1,,300,10:20,s.tsv,run.csv,cells.csv\na.npy,drug,1,5,,,,,"
    study = read_study(table(tmp_path, text), start=5, exclude=((1, 2),))
    first, second = (entry.source for entry in study.entries)
    assert (first.start, first.stop, second.start, second.stop) == (5, 300, 300, None)
    assert first.exclude == ((1, 2), (10, 20))
    assert [path.name for path in (first.stimuli, first.behaviour, first.labels)] == [
        "s.tsv",
        "run.csv",
        "cells.csv",
    ]
    assert [entry.name for entry in study.entries] == ["a.npy (5 to 300 s)", "a.npy (from 300 s)"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,condition\na,x\nb,y", "no column 'unit'"),
        ("path,condition,unit", "lists no recordings"),
        ("path,condition,unit\na,x,1\n./a,y,1", "Lines 2 and 3 both list the same frames"),
        ("path,condition,unit,start,stop\na,x,1,0,60\na,y,1,50,", "Lines 2 and 3 both list the same frames"),
        ("path,condition,unit,start,stop\na,x,1,0,60\na,y,2,60,", "give them the same unit"),
        ("path,condition,unit,start,stop\na,x,1,60,0\nb,y,2,,", "Line 2 runs from 60 to 0 s"),
        ("path,condition,unit,start\na,x,1,5:00\nb,y,2,", "'5:00' under 'start'"),
        ('path,condition,unit,start\na,x,1,"1,500"\nb,y,2,0', "may mark thousands or decimals"),
        ("path,condition,unit,start frame\na,x,1,5\nb,y,2,5", "counts frames"),
        ("path,condition,unit,exclude\na,x,1,yes\nb,y,2,", "delete its row"),
        ("path,condition,unit\na,x,1\nb,y,", "Line 3 has no unit"),
        ("path,condition,unit\na,x,1\nb,c,y,2", "Line 3 has more fields"),
        ("path,condition,donor,culture\na,x,1,1\nb,y,2,2", "could both be the unit"),
        ("path,condition,unit,rate\na,x,1,fast\nb,y,2,3", "'fast' under 'rate'"),
        ("path,condition,unit\na,x,1\nb,x,2", "only the condition 'x'"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(tmp_path, text, message):
    assert message in run(table(tmp_path, text), exit_code=2)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "heading",
    ["strat", "t_start", "From (s)", "drug onset", "first frame", "include", "Plate no.", "Hz", "method"],
)
def test_a_column_that_looks_like_a_setting_is_never_ignored(heading):
    columns = {"path": ["a", "b"], "condition": ["x", "y"], "unit": [1, 2]}
    with pytest.raises(calwire.InputError, match="looks like a setting"):
        read_study(columns | {heading: [1, 2]})
    assert read_study(columns | {f"note: {heading}": [1, 2], "sex": ["f", "m"], "start date": [1, 2]}).notes


@pytest.mark.parametrize(
    ("units", "twins"),
    [
        (["Donor 1", "Donor1"], True),
        (["donor_1", "Donor-01"], True),
        (["A 1-2", "a1_2"], True),
        (["D1", "D1."], True),
        (["1-11", "11-1"], False),
        (["Cre+", "Cre-"], False),
        (["1.5", "15"], False),
        (["D1", "D10"], False),
        (["D101", "D11"], False),
    ],
)
def test_labels_that_differ_by_a_slip_are_asked_about(units, twins):
    columns = {"path": ["a", "b"], "condition": ["x", "y"], "unit": units}
    if twins:
        with pytest.raises(calwire.InputError, match="Spell them alike"):
            read_study(columns)
    else:
        assert [entry.unit for entry in read_study(columns).entries] == units


def test_labels_that_look_the_same_are_one_unit():
    columns = {"path": ["a", "b"], "condition": ["x", "y"], "unit": ["M\u00fcller 3", "Mu\u0308ller\u00a03"]}
    assert {entry.unit for entry in read_study(columns).entries} == {"M\u00fcller 3"}


def test_what_is_read_already_takes_no_setting_in_silence():
    recording = calwire.Recording(traces(0, frames=400), 20)
    row = {"condition": "x", "unit": 1}
    with pytest.raises(calwire.InputError, match="its rate cannot be set"):
        read_study([{"recording": recording, "rate": 10, **row}])
    with pytest.raises(calwire.InputError, match="its stop can no longer be set"):
        read_study([{"recording": calwire.infer(recording, "xcorr"), **row}], stop=10)


def test_planned_contrasts_and_trends():
    columns = {
        "path": list("abc"),
        "condition": ["high", "low", "none"],
        "unit": [1, 2, 3],
        "Dose": [10, 2, 0],
    }
    study = read_study(columns)
    planned = ["high vs low", ("none", "low"), "low"]
    assert choose_contrasts(study, "none", planned) == [("low", "high"), ("low", "none")]
    with pytest.raises(calwire.InputError, match="Write it like"):
        choose_contrasts(study, None, ["high-low"])
    assert choose_contrasts(read_study(columns, "dose")) == [("none", "low", "high")]
    with pytest.raises(calwire.InputError, match="one Dose for each condition"):
        choose_contrasts(read_study(columns | {"condition": ["KO", "KO", "WT"]}, "dose"))
