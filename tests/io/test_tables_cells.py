"""Tables of positions and wiring, matched to a recording's cells."""

import pytest

from calwire import InputError, load_wiring
from calwire.io.positions import read_positions

NAMES = ["AVA", "RIM", "AIB", "ASH"]
POSITIONS = [[1.5, 20], [3, 41], [5, 60.5], [7, 80]]
WIRING = [[0, 1, 0, 0], [0, 0, 0, 1], [1, 0, 0, 0], [0, 0, 0, 0]]


def saved(folder, text):
    path = folder / "table.csv"
    path.write_text(text.replace("|", "\n"))
    return path


@pytest.mark.parametrize(
    "text",
    [
        "1.5,20|3,41|5,60.5|7,80",
        "Centroids||Y (um);X (um);Area|20;1,5;9|41;3;9|60,5;5;9|80;7;9",
        ",x,y|0,1.5,20|1,3,41|2,5,60.5|3,7,80",
        "roi,x,y|4,7,80|1,1.5,20|2,3,41|3,5,60.5",
        "type,name,CentroidX,CentroidY|a,ash,7,80|a,RIS,0,0|b,AVA,1.5,20|b,RIM,3,41|b,AIB,5,60.5",
        "ASH,7,80|AVA,1.5,20|RIM,3,41|AIB,5,60.5",
    ],
)
def test_positions_read_alike(tmp_path, text):
    assert read_positions(saved(tmp_path, text), 4, NAMES).tolist() == POSITIONS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,x,y|AVA,1,2|RIM,3,4|AIB,5,6|RIS,7,8", "no position for 'ASH'"),
        ("name,x,y|AVA,1,2|RIM,3,4|AIB,5,6|ASH,7,8|AVA,0,0", "More than one row"),
        ("x,y|1,2|3,|5,6|7,8", "Line 3 lacks"),
        ("x,y|1,2|3,4|5,6", "positions for 3 cells"),
    ],
)
def test_bad_positions_are_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_positions(saved(tmp_path, text), 4, NAMES)


@pytest.mark.parametrize(
    "text",
    [
        "1,2,1|2,4,1|3,1,1",
        "1,2|2,4|3,1",
        "Known links|weight;post;pre|0,5;2;1|2;4;2|1;1;3",
        ",source,target|0,1,2|1,2,4|2,3,1",
        "AVA,RIM|RIM,ASH|AIB,AVA",
        "target,source,kind|RIM,AVA,chemical|ASH,RIM,chemical|AVA,AIB,chemical",
        "AVA,RIM,3|RIM,ASH,1|AIB,AVA,2|ASH,AVA,0",
        "0,1,0,0|0,0,0,1|1,0,0,0|0,0,0,0",
        ",0,1,2,3|0,0,1,0,0|1,0,0,0,1|2,1,0,0,0|3,0,0,0,0",
        ",RIM,AVA,AIB,ASH|ASH,0,0,0,0|AVA,1,0,0,0|RIM,0,0,0,1|AIB,0,1,0,0",
    ],
)
def test_wirings_read_alike(tmp_path, text):
    assert load_wiring(saved(tmp_path, text), 4, NAMES).tolist() == WIRING


def test_numbers_that_are_the_recordings_names_are_matched(tmp_path):
    path = saved(tmp_path, "source,target|0,5|5,12|9,0")
    assert load_wiring(path, names=["0", "5", "9", "12"]).tolist() == WIRING


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("source,target|AVA,RIS", "'RIS', which the recording lacks"),
        ("AVA,RIS|AVA,RIM|RIM,ASH", "'RIS', which the recording lacks"),
        ("1,2,1|2,x,1|3,1,1|4,1,1", "Line 2, column 2"),
    ],
)
def test_bad_wiring_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        load_wiring(saved(tmp_path, text), 4, NAMES)


def test_lone_named_link_is_no_header(tmp_path):
    assert load_wiring(saved(tmp_path, "AVA,RIM"), names=NAMES).tolist() == [[0, 1, 0, 0], *[[0] * 4] * 3]
