"""What the spike network reads: a description of each cell, and a window around each likely spike."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from calwire._runtime.compiling import compiled
from calwire._runtime.threads import in_threads
from calwire.signals.conditioning import Conditioned
from calwire.signals.steps import noise, quantiles, running_sum, steps

# Blocks of a window, in frames from the candidate: single frames near it, and longer means farther off.
_EDGES = np.array([-40, -22, -14, -9, -6, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 9, 12, 17, 25, 40])
_MARGIN = 41
_SHAPE_LAGS = np.array([-4, -3, -2, -1, 0, 1, 2, 3, 4, 6, 9, 14, 22, 36])
_POPULATION_LAGS = 6
WINDOW_INPUTS = len(_EDGES) - 1 + 4 + _POPULATION_LAGS + 1 + 3
# Columns of a description. The pair networks read the traits too.
_PEAK, HEIGHT, _SINGLE_UNIT = 14, 17, 20
TRAITS = {
    "transient height": HEIGHT, "decay": 23, "rise at -1": 29, "rise at 0": 30, "rise at 2": 32,
    "neuropil": 47,
}  # fmt: skip
_SIZE_EDGES = np.geomspace(0.25, 2.6, 17)
# In units of the noise: the smallest step worth reading, in a quiet cell and in a busy one.
_CANDIDATE_STEP, _BUSY_CANDIDATE_STEP = 2.3, -1.0
_BUSY_EXCESS = (1.2, 2.4)
_FAINT_STEP = 0.6  # which a slow or faint transient must still show over the shorter span
_POPULATION_STEP = 0.6


class Windows:
    """The inputs of the spike network for one recording."""

    def __init__(self, conditioned: Conditioned) -> None:
        self.conditioned = conditioned
        self.cells = len(conditioned.traces)
        self.summed_light = conditioned.traces.sum(axis=0)
        mean = self.summed_light / max(self.cells - 1, 1)
        self._population_step = steps(
            running_sum(mean, _MARGIN), _MARGIN, conditioned.width, np.median(conditioned.ar_coefficient)
        )
        self._population_step -= quantiles(self._population_step, (0.4,))

    @cached_property
    def descriptions(self) -> np.ndarray:
        """A row for each cell: its noise, kinetics, saturation and share of the population's light."""
        return np.array(in_threads(self._describe, self.cells, "Describing cells"), np.float32)

    @cached_property
    def groups(self) -> np.ndarray:
        """Each cell's description beside the recording's, which is the steadier."""
        whole = [
            *self.descriptions.mean(axis=0),
            np.log(self.conditioned.rate / 20),
            np.log(min(self.cells, 150) / 30),
        ]
        return np.hstack([self.descriptions, np.tile(whole, (self.cells, 1))], dtype=np.float32)

    def candidates(self, cell: int) -> tuple[np.ndarray, np.ndarray]:
        """The frames at which a cell may have spiked, and its running sum for `read`."""
        total = running_sum(self.conditioned.traces[cell], _MARGIN)
        (narrow, unit), (wide, _) = (self._standard_steps(total, cell, widths) for widths in (1, 2))
        # In a cell that fires all the time, spikes pass for noise. They widen long steps the most.
        single_unit = np.exp(self.descriptions[cell, _SINGLE_UNIT] / 2)
        excess = unit * np.sqrt(self.conditioned.width) / single_unit
        least = np.interp(excess, _BUSY_EXCESS, (_CANDIDATE_STEP, _BUSY_CANDIDATE_STEP))
        raised = (narrow > least) | ((wide > _CANDIDATE_STEP) & (narrow > _FAINT_STEP))
        raised |= (self._population_step > _POPULATION_STEP + 3 / np.sqrt(self.cells)) & (narrow > 0)
        raised[:-1] |= raised[1:]
        return np.flatnonzero(raised & self.conditioned.usable), total

    def read(self, cell: int, frames: np.ndarray, total: np.ndarray) -> np.ndarray:
        """A row of inputs for each of these frames."""
        trace = self.conditioned.traces[cell]
        peak, typical = (
            np.sinh(2 * self.descriptions[cell, _PEAK]),
            np.sinh(self.descriptions[cell, HEIGHT] + 2),
        )
        return _windows(
            trace, total, self.summed_light, 1 / max(self.cells - 1, 1),
            float(max(peak, 1)), float(max(typical, 2)),
            self.conditioned.ar_coefficient[cell] ** np.array([3, 6, 9]), frames, _EDGES, 1 / np.diff(_EDGES),
        )  # fmt: skip

    def _standard_steps(self, total: np.ndarray, cell: int, widths: int) -> tuple[np.ndarray, float]:
        width = max(widths * self.conditioned.width, 1)
        found = steps(total, _MARGIN, width, self.conditioned.ar_coefficient[cell])
        unit = noise(found)
        found -= quantiles(found, (0.45,))
        found /= np.float32(unit)
        return found, unit

    def _describe(self, cell: int) -> np.ndarray:
        trace, width = self.conditioned.traces[cell], self.conditioned.width
        total = running_sum(trace, _MARGIN)
        (single, single_unit), (found, unit), (wide, wide_unit) = (
            self._standard_steps(total, cell, w) for w in range(3)
        )
        others = (
            self._population_step - found * np.float32(unit / (self.cells - 1))
            if self.cells > 1
            else 0 * found
        )

        peaks = _peaks(found, 2 * width)
        isolated = peaks[others[peaks] < 0.25 * found[peaks] * unit]
        chosen = isolated if len(isolated) >= 8 else peaks
        heights = quantiles(found[chosen] * unit, (0.1, 0.3, 0.5, 0.7, 0.9)) if len(chosen) else np.zeros(5)
        # Where single spikes and pairs stand apart in this histogram, it gives away the size of one spike.
        sizes = wide[chosen]
        histogram = np.histogram(
            sizes / (max(quantiles(sizes, (0.7,))[0], 1) if len(sizes) else 1), _SIZE_EDGES
        )[0]
        chosen = chosen[found[chosen] * unit >= heights[1]][:600]
        around = trace[np.clip(chosen[:, None] + np.append(-6, _SHAPE_LAGS), 0, len(trace) - 1)]
        shape = (around[:, 1:] - around[:, :1]).sum(axis=0)
        shape /= np.abs(shape).max() + 1e-6

        change = np.diff(trace)
        clipped = np.clip(single, -3, 3)
        resting = np.abs(found) < 2
        return np.concatenate([
            np.arcsinh(quantiles(found, (0.005, 0.03, 0.75, 0.9, 0.97, 0.99, 0.997, 0.9993)) * unit) / 2,
            np.arcsinh(quantiles(trace, (0.02, 0.25, 0.5, 0.75, 0.9, 0.99, 0.999))) / 2,
            np.arcsinh(heights) - 2,
            np.log([single_unit, unit, wide_unit, 1.002 - self.conditioned.ar_coefficient[cell]])
            * [2, 2, 2, 0.5],
            np.log([(len(peaks) + 1) / len(trace) * 100, (len(isolated) + 1) / (len(peaks) + 1)]) / 2,
            2 * shape,
            [2 * _slope(values[lag:], values[:-lag]) for values in (change, clipped) for lag in (1, 2, 3)],
            np.arcsinh([_slope(found * unit, others), _slope(found * resting, others * resting)]),
            np.sqrt(histogram / (len(sizes) + 5)),
        ])  # fmt: skip


def _slope(values: np.ndarray, on: np.ndarray) -> float:
    return float(values @ on / (on @ on + 1e-3))


def _peaks(found: np.ndarray, reach: int) -> np.ndarray:
    """Frames whose step is well above the noise and the largest nearby."""
    frames = np.flatnonzero(found > np.float64(3.2))
    nearby = found.take(np.arange(-reach, reach + 1)[:, None] + frames, mode="clip")
    return frames[found[frames] >= nearby.max(axis=0)]


@compiled(error_model="numpy")
def _windows(
    trace: np.ndarray,
    total: np.ndarray,
    summed_light: np.ndarray,
    per_other: float,
    peak: float,
    typical: float,
    fades: np.ndarray,
    frames: np.ndarray,
    edges: np.ndarray,
    shares: np.ndarray,
) -> np.ndarray:
    """The window's shape at a standard size, then its level and size, the other cells' rise, and steps."""
    blocks, last = len(edges) - 1, len(trace) - 1
    rows = np.empty((len(frames), WINDOW_INPUTS), np.float32)
    for index, frame in enumerate(frames):
        row, now = rows[index], frame + _MARGIN
        level = (total[now] - total[now - 3]) / 3
        for block in range(blocks):
            first, last_of_block = np.uint64(now + edges[block]), np.uint64(now + edges[block + 1])
            row[block] = (total[last_of_block] - total[first]) * shares[block] - level
        power = 0.0
        for block in range(6, 14):
            power += row[block] ** 2
        size = np.sqrt(4 + power / 8)
        standard = np.float32(1.5 / size)
        for block in range(blocks):
            # A large transient far off must not swamp the small one at hand.
            row[block] = min(max(row[block] * standard, np.float32(-6)), np.float32(6))
        row[blocks] = min(2 * level / peak, 4)
        row[blocks + 1], row[blocks + 2] = _squashed(level / 2), np.log(size / 2)
        row[blocks + 3] = _squashed(3 * level / size)
        at = max(frame - 3, 0)
        before = (summed_light[at] - trace[at]) * per_other
        row[blocks + 4] = _squashed(before / 2)
        for lag in range(_POPULATION_LAGS):
            at = min(max(frame - 2 + lag, 0), last)
            after = (summed_light[at] - trace[at]) * per_other
            row[blocks + 5 + lag] = _squashed(3 * (after - before))
            before = after
        for span in range(3):
            width = 2 + 3 * span
            rise = total[now + 1 + width] - total[now + 1] - fades[span] * (total[now] - total[now - width])
            row[blocks + 5 + _POPULATION_LAGS + span] = _squashed(3 * rise / (width * typical))
    return rows


@compiled(inline="always", error_model="numpy")
def _squashed(value: float) -> np.float32:
    """Linear near zero and a square root far from it."""
    single = np.float32(value)
    return single / np.sqrt(np.float32(2) + abs(single) * np.float32(2))
