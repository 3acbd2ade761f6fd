"""Confounds and verdicts, on made-up figures in place of recordings."""

from pathlib import Path

import numpy as np
import pytest

from calwire.io.source import Source
from calwire.study.matching import Matching
from calwire.study.running import compare_study
from calwire.study.table import Entry, Study
from calwire.study.work import Summary

PATIENT = np.repeat([0, 1], 8)
USUAL = {"rate": 20, "seconds": 600, "cells": 50, "active_cells": 50, "noise": 0.3}
MEASURED = {"event_rate": 0.2, "burst_rate": 0.1, "density": 0.1, "clustering": 0.2, "reciprocity": 0.2}


def compared(patients, after_matching=lambda values, matching: values, source=Source):
    """Eight units a group. `patients` holds the factors by which the patients' figures differ."""
    asked = []
    figures = [
        USUAL | {name: usual * own for name, usual in MEASURED.items()} for own in np.linspace(0.97, 1.03, 8)
    ]
    figures += [dict(values) for values in figures]
    for values in figures[8:]:
        values.update({name: values[name] * factor for name, factor in patients.items()})

    def summariser(jobs):
        for job in jobs:
            asked.append(job.matching)
            values = figures[int(getattr(job.source, "path", job.source).name)]
            values = values if job.matching == Matching() else after_matching(values, job.matching)
            assert source is Source or job.matching == Matching()
            links = values["density"] * (values["active_cells"] - 1)
            yield Summary(values | {"links_per_cell": links})

    entries = [Entry("", source(Path(str(at))), "ab"[each], str(at)) for at, each in enumerate(PATIENT)]
    table = compare_study(Study(entries), [("a", "b")], summariser).table
    return {row["measure"]: row for row in table.iter_rows(named=True)}, set(asked) - {Matching()}


def scaling(name, factor):
    return lambda values, matching: values | {name: values[name] * factor}


@pytest.mark.parametrize(
    ("as_recorded", "controls_matched", "verdict"),
    [(0.8, 1, "changed"), (0.8, 0.8, "confounded"), (0.8, 0.4, "confounded"), (1, 0.5, "no clear change")],
)
def test_matching_never_makes_or_reverses_a_change(as_recorded, controls_matched, verdict):
    found, _ = compared({"noise": 2, "event_rate": as_recorded}, scaling("event_rate", controls_matched))
    row = found["event_rate"]
    assert row["verdict"] == verdict
    assert (row["reference_mean"], row["condition_mean"]) == pytest.approx((0.2, 0.2 * as_recorded), rel=0.03)


def test_nothing_is_matched_unless_something_changed_and_a_confound_differs():
    assert compared({"noise": 2})[1] == compared({"density": 0.5})[1] == set()
    _, asked = compared({"density": 0.5, "seconds": 0.5, "noise": 2})
    assert asked == {Matching(seconds=300, noise=2), Matching(seconds=300, noise=2, shared=True)}


@pytest.mark.parametrize("source", [Source, Path])
def test_lost_links_count_although_they_stop_the_bursts(source):
    lost = {"density": 0.6, "event_rate": 0.8, "burst_rate": 0.1, "clustering": 0.6}
    found, _ = compared(lost, scaling("density", 0.85), source)
    assert (found["density"]["verdict"], found["clustering"]["verdict"]) == ("changed", "confounded")
    assert "burst rate" in found["clustering"]["note"]


@pytest.mark.parametrize("source", [Source, Path])
@pytest.mark.parametrize(("event_rate", "density"), [(0.5, 0.55), (1.7, 0.85)])
def test_firing_does_not_pass_for_density(event_rate, density, source):
    """Half the events may show half the links, and more firing may hide a few."""

    def cut(values, matching):
        return values | {"density": values["density"] * matching.seconds / 600}

    found, _ = compared({"density": density, "event_rate": event_rate}, cut, source)
    assert (found["density"]["verdict"], found["density"]["note"][-10:]) == ("confounded", "event rate")


def test_a_smaller_culture_with_as_many_links_a_cell_is_no_change():
    found, asked = compared({"active_cells": 0.6, "density": 49 / 29})
    assert found["density"]["verdict"] == "confounded"
    assert asked == {Matching(cells=30)}


def test_results_whose_lengths_go_with_the_condition_are_confounded():
    found, _ = compared({"density": 0.5, "seconds": 0.5}, source=Path)
    assert found["density"]["verdict"] == "confounded"
