"""A study's page."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from calwire.core.comparison import FAMILIES, Comparison, Contrast
from calwire.report import comparison_words
from calwire.report.comparison_figures import DotPlot, dot_plot, key_of
from calwire.report.page import render
from calwire.report.words import counted

# The plotting area within a drawing of 240 by 150.
_LEFT, _RIGHT, _TOP, _BOTTOM = 50, 230, 10, 130
# Matplotlib's markers as SVG paths about the origin.
_SHAPES = {
    "o": "M-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0",
    "s": "M-2.9-2.9h5.8v5.8h-5.8z",
    "^": "M0-4L3.8 3h-7.6z",
    "D": "M0-4L4 0L0 4L-4 0z",
    "v": "M0 4L3.8-3h-7.6z",
    "P": "M-1.3-3.9h2.6v2.6h2.6v2.6h-2.6v2.6h-2.6v-2.6h-2.6v-2.6h2.6z",
}


@dataclass(frozen=True)
class _Scale:
    """From a plot's values to the coordinates of its drawing."""

    conditions: int
    ticks: list[float]

    @classmethod
    def of(cls, contrast: Contrast, plot: DotPlot) -> _Scale:
        values = [0, *(dot.point.value for dot in plot.dots), *(y for line in plot.means for _, y in line)]
        low, high = min(values), max(values)
        ticks = MaxNLocator(4).tick_values(low, high if high > low else 1)
        return cls(len(contrast.conditions), list(map(float, ticks)))

    def x(self, place: float) -> float:
        return round(float(np.interp(place, (-0.5, self.conditions - 0.5), (_LEFT, _RIGHT))), 1)

    def y(self, value: float) -> float:
        return round(float(np.interp(value, (self.ticks[0], self.ticks[-1]), (_BOTTOM, _TOP))), 1)

    def line(self, points: list[tuple[float, float]]) -> str:
        return " ".join(f"{self.x(x)},{self.y(y)}" for x, y in points)


def render_comparison(comparison: Comparison) -> str:
    """The page, as one HTML file that needs nothing else."""
    recordings = comparison.recordings
    conditions = counted(recordings["condition"].n_unique(), "condition")
    return render(
        "comparison.html",
        name=comparison.name,
        subject=f"{counted(recordings.height, 'recording')} in {conditions}.",
        data={},
        comparison=comparison,
        families=FAMILIES,
        told=comparison_words,
        key=key_of(comparison),
        dot_plot=dot_plot,
        scale_of=_Scale.of,
        shapes=_SHAPES,
    )
