"""Tables of positions and wiring, matched to a recording's cells."""

import numpy as np
import polars as pl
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
        "cell,Size X,Size Y,Position X,Position Y|AVA,9,9,1.5,20|RIM,8,9,3,41|AIB,9,8,5,60.5|ASH,9,9,7,80",
        "label,area,centroid-0,centroid-1|1,90,1.5,20|2,80,3,41|3,70,5,60.5|4,99,7,80",
        "Field 2|links,oben|1.5,20|3,41|5,60.5|7,80",
        "Made on,Monday,by hand|name,x,y|AVA,1.5,20|RIM,3,41|AIB,5,60.5|ASH,7,80|Mean,4,50",
        "1.5,20,1|5,60.5,3|3,41,2|7,80,4",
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
        ("2,1.5,20|5,3,41|8,5,60.5|11,7,80", "--position-columns"),
        ("name,area,mean|AVA,1,2|RIM,3,4|AIB,5,6|ASH,7,8", "--position-columns"),
        ("Size X,Size Y|1,2|3,4|5,6|7,8", "--position-columns"),
        ("a,b,c|9,1,2|7,3,4|8,5,6|9,7,8", "--position-columns"),
        ("x,y|1,2|3,4o|5,6|7,8", "Line 3 holds '4o'"),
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
        "AVA,RIM,3|RIM,ASH,1|AIB,AVA,2|ASH,ASH,0",
        "destination,source|RIM,AVA|ASH,RIM|AVA,AIB",
        "neuron 1,neuron 2|AVA,RIM|RIM,ASH|AIB,AVA",
        "pre type,post,pre,delay (ms)|a,RIM,AVA,0|b,ASH,RIM,2|a,AVA,AIB,1",
        '"from","to"|"1","AVA","RIM"|"2","RIM","ASH"|"3","AIB","AVA"',
        "post/pre,AVA,RIM,AIB,ASH|AVA,0,0,1,0|RIM,1,0,0,0|AIB,0,0,0,0|ASH,0,1,0,0",
        ",AVA,RIM,AIB,ASH|AVA,,1,,|RIM,,,,1|AIB,1,,,|ASH,,,,",
        "ASH,AIB,RIM,AVA,cell|0,0,1,0,AVA|1,0,0,0,RIM|0,0,0,1,AIB|0,0,0,0,ASH",
        "AVA,RIM,AIB,ASH|0,1,0,0|0,0,0,1|1,0,0,0|0,0,0,0",
        "0,1,2,3|0,1,0,0|0,0,0,1|1,0,0,0|0,0,0,0",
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
        ("1,2,1|2,x,1|3,1,1|4,1,1", "Line 2 holds 'x'"),
        ("source,weight|AVA,1|RIM,1", "--wiring-columns"),
        ("source,target,weight|AVA,RIM,|RIM,ASH,1|AIB,AVA,1", "Line 2 has nothing under 'weight'"),
        ("source,target,p_value|AVA,RIM,0.001|RIM,ASH,0.6", '--wiring-columns "source,target"'),
        ("source,target,note|AVA,RIM,clear|RIM,ASH,absent", "--wiring-columns"),
        ("source,target,Befund|AVA,RIM,verbunden|RIM,ASH,getrennt", "--wiring-columns"),
        ("source,target,connected|AVA,RIM,yes|RIM,ASH,maybe", "Line 3 holds 'maybe'"),
        ("source,target,weight|AVA,RIM,1|AVA,RIM,0", "listed again"),
    ],
)
def test_bad_wiring_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        load_wiring(saved(tmp_path, text), 4, NAMES)


def test_lone_named_link_is_no_header(tmp_path):
    assert load_wiring(saved(tmp_path, "AVA,RIM"), names=NAMES).tolist() == [[0, 1, 0, 0], *[[0] * 4] * 3]


@pytest.mark.parametrize(
    "text",
    [
        "AVA,RIM,1|RIM,AVA,0|AIB,ASH,-2",
        "pre,post,p_value,weight|AVA,RIM,0.001,1|RIM,AVA,0.6,0|AIB,ASH,0.01,-1|ASH,AVA,0.5,nan",
        "pre,post,link,type|AVA,RIM,yes,excitatory|RIM,AVA,No,|AIB,ASH,yes,inhibitory",
        "pre,post,type|AVA,RIM,exc|RIM,AVA,none|AIB,ASH,inh",
        "from,to,tested,connected,sign|AVA,RIM,1,TRUE,1|RIM,AVA,1,FALSE,|AIB,ASH,1,TRUE,-1|ASH,AVA,0,FALSE,",
        ",AVA,RIM,AIB,ASH|AVA,,1,,|RIM,0,,,|AIB,,,,-1|ASH,,,,",
    ],
)
def test_table_with_absent_pairs_lists_the_tested_ones(tmp_path, text):
    expected = np.where(np.eye(4), 0, np.nan)
    expected[0, 1], expected[1, 0], expected[2, 3] = 1, 0, -1
    np.testing.assert_array_equal(load_wiring(saved(tmp_path, text), names=NAMES), expected)


def test_numbers_beside_names_in_another_order_are_the_users_to_explain(tmp_path):
    path, names = saved(tmp_path, "source,target|1,2|2,4|3,1"), ["ROI1", "ROI4", "ROI2", "ROI3"]
    with pytest.raises(InputError, match="--wiring-numbers"):
        load_wiring(path, names=names)
    assert load_wiring(path, names=names, numbers="places").tolist() == WIRING
    assert np.argwhere(load_wiring(path, names=names, numbers="names")).tolist() == [[0, 2], [2, 1], [3, 0]]
    assert load_wiring(path, names=sorted(names)).tolist() == WIRING


def test_chosen_columns_are_used_and_named(tmp_path):
    notes = []
    table = pl.DataFrame({"b": [2, 4, 1], "p": [0.1, 0.2, 0.3], "a": [1, 2, 3]})
    assert load_wiring(table, 4, columns="a,1", notes=notes).tolist() == WIRING
    path = saved(tmp_path, "2,1.5,20|5,3,41|8,5,60.5|11,7,80")
    assert read_positions(path, 4, None, "2,3", notes).tolist() == POSITIONS
    assert "sources in 'a', the targets in 'b'" in notes[0]
    assert "'column 2', 'column 3'" in notes[1]


def test_positions_are_matched_by_the_number_in_each_name(tmp_path):
    path = saved(tmp_path, "2,1.5,20|5,3,41|8,5,60.5|11,7,80")
    names = ["ROI11", "ROI2", "ROI5", "ROI8"]
    assert read_positions(path, 4, names).tolist() == [POSITIONS[3], *POSITIONS[:3]]


def test_positions_of_rejected_cells_too_do_not_fit_unnamed_traces(tmp_path):
    with pytest.raises(InputError, match="positions for 4 cells"):
        read_positions(saved(tmp_path, "roi,x,y|1,1.5,20|2,3,41|3,5,60.5|4,7,80"), 3)
