"""Figures for a paper: their colours, names and scale, in axes of the user's own and in saved files."""

from io import BytesIO

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import calwire
from calwire import figures
from tests.report.test_report import grouped, page_of

NAMES = ["$x^$", *(f"roi {number}" for number in range(2, 13))]


@pytest.fixture(scope="module")
def result():
    return grouped(12, 400, names=NAMES)


def test_figures_draw_into_the_users_axes(result):
    figure = Figure()
    panels = figure.subfigures(1, 2)[0].subplots(5)
    drawn = [
        figures.network(result, ax=panels[0]),
        figures.matrix(result, ax=panels[1]),
        figures.roc(result, (result.scores > 0.2).astype(int), ax=panels[2]),
        figures.activity(result, ax=panels[3]),
        figures.trace(result, "roi 2", ax=panels[4]),
    ]
    assert all(each is figure for each in drawn) and all(axes.has_data() for axes in panels)
    with pytest.raises(calwire.InputError, match="one Matplotlib Axes"):
        figures.matrix(result, ax=panels)


def test_cells_have_the_colours_of_the_page(result):
    network = page_of(result)[1]["network"]
    (module,) = [each for each in network["groupings"] if each["name"] == network["colouring"] == "module"]
    round_cells = figures.network(result).axes[0].collections[-2]
    wanted = [module["colours"][cell % 3] for cell in range(1, 11)] + [network["noGroup"]]
    assert [to_hex(colour) for colour in round_cells.get_facecolors()] == wanted
    with pytest.raises(calwire.InputError, match="Choose from: depth, module, sign, degree"):
        figures.network(result, colour="layer")


def test_scale_bar_is_as_long_as_it_says(result):
    axes = figures.network(result, unit="um", colour="degree", names=False).axes[0]
    (bar,), (text,) = axes.lines, axes.texts
    drawn_width = np.ptp(np.concatenate([each.get_offsets() for each in axes.collections[-2:]])[:, 0])
    length = np.ptp(bar.get_xdata()) / drawn_width * np.ptp(result.positions[:, 0])
    assert text.get_text() == "100 um" and length == pytest.approx(100)


def test_ordered_matrix_names_its_cells_and_saves_text_as_text(result):
    figure = figures.matrix(result, order="module")
    order = [0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11]
    image, wanted = figure.axes[0].images[0], result.probability[np.ix_(order, order)]
    np.fill_diagonal(wanted, np.nan)
    assert np.array_equal(image.get_array().filled(np.nan), wanted, equal_nan=True)
    assert [text.get_text() for text in figure.axes[0].get_yticklabels()] == [NAMES[cell] for cell in order]
    before, svg, pdf = matplotlib.rcParams["svg.fonttype"], BytesIO(), BytesIO()
    figure.savefig(svg, format="svg")
    figure.savefig(pdf, format="pdf")
    assert b">$x^$</text>" in svg.getvalue() and b"pixelated" in svg.getvalue()
    assert b"/FontFile2" in pdf.getvalue() and matplotlib.rcParams["svg.fonttype"] == before
