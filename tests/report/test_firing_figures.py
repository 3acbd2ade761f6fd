"""The figures of events, bursts and coactivity draw what the tables hold."""

from dataclasses import replace

import numpy as np
import pytest

import calwire
from calwire import InputError, figures
from tests.workflows.test_activity import EPOCHS, culture


@pytest.fixture(scope="module")
def result():
    return calwire.infer(culture(), "random", epochs=EPOCHS)


def test_raster_and_traces_mark_the_events(result):
    events = result.activity_tables()["events"]
    times, rows = figures.raster(result).axes[0].lines[0].get_data()
    assert np.allclose(times[::3], events["onset"], atol=0.101)
    assert [result.names[round(row) - 1] for row in rows[::3]] == events["cell"].to_list()
    axes = figures.stacked_traces(result, ["c9"]).axes[0]
    (start, stop), onsets = axes.get_xlim(), events.filter(cell="c9")["onset"]
    ticks = [segment[0, 0] for segment in axes.collections[0].get_segments()]
    assert np.allclose(ticks, onsets.filter(onsets.is_between(start, stop)), atol=0.101)


def test_intervals_epochs_and_coactivity(result):
    assert figures.burst_intervals(result).axes[0].patches[0].get_data().values.sum() == 9
    assert [text.get_text() for text in figures.time_course(result).axes[0].texts] == list(EPOCHS)
    matrix = figures.coactivity(result).axes[0].images[0].get_array()
    assert matrix.shape == (20, 20) and matrix[0, 1] == result.firing.coactive.correlation[1, 2]


def test_what_cannot_be_drawn(result):
    with pytest.raises(InputError, match="without its events"):
        figures.raster(replace(result, firing=None))
    with pytest.raises(InputError, match="list of the cells' names"):
        figures.stacked_traces(result, "c9")
    with pytest.raises(InputError, match="mean_event_rate, burst_rate"):
        figures.time_course(result, "width")
