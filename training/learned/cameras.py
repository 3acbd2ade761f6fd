"""The cameras that training draws from, and what labs do to traces before saving them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from calwire.core.recording import Recording
from calwire.signals.deconvolution import fitted_level
from calwire.simulation import Camera, film
from calwire.simulation.planting import in_order
from training.learned.culture import WARM_UP, Culture
from training.learned.draws import Draws


@dataclass(frozen=True)
class Filmed:
    recording: Recording
    seen: np.ndarray  # the culture's number for each cell of the recording
    cell: np.ndarray  # of each true spike of those cells
    position: np.ndarray  # of each, in frames on its own cell's clock


def shoot(
    culture: Culture,
    cameras: dict[str, float],
    draw: Draws,
    most_cells: int = 2000,
    most_seconds: float = np.inf,
    most_samples: float = np.inf,
) -> Filmed:
    """Film part or all of a culture through a random camera. `cameras` has the chance of each kind."""
    cells = culture.spikes.cells
    if draw.chance(0.3):
        cells = max(
            5, round(cells * (draw.between(0.5, 0.95) if draw.chance(0.85) else draw.scale(0.1, 0.5)))
        )
    seen = draw.rng.permutation(culture.spikes.cells)[: min(cells, most_cells)]
    if draw.chance(0.3):  # a field of view rather than a sample
        seen = np.argsort(np.abs(culture.positions - 0.5).max(axis=1))[: len(seen)]
    positions = culture.positions[seen]
    camera = _with_optics(
        CAMERAS[draw.rng.choice([*cameras], p=[*cameras.values()])](positions, draw), positions, draw
    )

    seconds = min(culture.spikes.seconds, most_seconds, WARM_UP + most_samples / len(seen) / camera.rate)
    spikes = in_order(culture.spikes.of_cells(seen)._replace(seconds=seconds))
    traces = film(spikes, positions, camera, draw.rng, WARM_UP)
    if not np.any(camera.brightness) and not camera.smoothing and draw.chance(0.12):
        traces = _denoised(traces, camera, draw)
    if draw.chance(0.06):
        traces[draw.rng.random(len(traces)) < draw.scale(0.002, 0.03)] = np.nan

    # Light gathered over an exposure shows a spike, on average, half that exposure late.
    delay = np.broadcast_to(camera.scan_delay, len(seen))[spikes.cell] - camera.exposure / 2
    position = (spikes.time - WARM_UP) * camera.rate - delay
    covariates = _covariates(culture, seconds) if draw.chance(0.5) else {}
    recording = Recording(traces, camera.rate, positions if draw.chance(0.8) else None, **covariates)
    return Filmed(recording, seen, spikes.cell, position)


def _covariates(culture: Culture, seconds: float) -> dict[str, pl.DataFrame]:
    """The stimuli and behaviour within the film, on its clock."""
    tables = {}
    for name, rows in {"stimuli": culture.stimuli, "behaviour": culture.behaviour}.items():
        if rows is not None and len(rows := rows[(rows[:, 0] >= WARM_UP) & (rows[:, 0] < seconds - 1)]) > 2:
            variables = [f"variable {number}" for number in range(1, rows.shape[1])]
            columns = ["onset", "duration", "trial_type"] if name == "stimuli" else ["time", *variables]
            tables[name] = pl.DataFrame(rows, columns, orient="row").with_columns(
                pl.col(columns[0]) - WARM_UP
            )
    return tables


def _with_optics(camera: Camera, positions: np.ndarray, draw: Draws) -> Camera:
    spacing = np.sqrt(np.ptp(positions, axis=0).prod() / len(positions)) + 1e-3
    return replace(
        camera,
        scatter_length=spacing * (draw.scale(0.6, 1.5) if draw.chance(0.8) else draw.scale(1.5, 3.8)),
        scatter_shape=2 if draw.chance(0.75) else draw.between(1, 2),
    )


def _dye(positions: np.ndarray, draw: Draws) -> Camera:
    """A synthetic dye that rises at once, in cells that are much alike."""
    cells, half_saturation, unlike = len(positions), draw.scale(4, 10), draw.sometimes(0.25, 0, 0.3)
    noise = 1 / (1 + half_saturation) / (draw.scale(3.2, 7) if draw.chance(0.65) else draw.scale(1.8, 12))
    before_mixing = draw.chance(0.8)
    return Camera(
        rate=draw.scale(36, 66) if draw.chance(0.65) else draw.scale(16, 105),
        exposure=draw.sometimes(0.1, 0.3, 1),
        decay=draw.scale(0.6, 1.6) * draw.spread(unlike / 2, cells),
        half_saturation=half_saturation,
        response=draw.spread(unlike, cells),
        cell_noise=noise * before_mixing,
        sensor_noise=noise * (not before_mixing),
        scatter=draw.sometimes(0.9, 0.04, 0.22),
    )


def _indicator(positions: np.ndarray, draw: Draws, speed: str) -> Camera:
    """A protein indicator: "slow" in a dish, "fast" as jGCaMP8, or of the "usual" speed."""
    cells, unlike, slow = len(positions), draw.between(0.05, 0.55), speed == "slow"
    rates, decays, rises = {
        "slow": ((2, 14), (0.5, 3), (0.02, 0.2)),
        "usual": ((12, 45) if draw.chance(0.9) else (45, 105), (0.2, 1.8), (0.008, 0.2)),
        "fast": ((22, 65) if draw.chance(0.9) else (15, 105), (0.1, 0.6), (0.006, 0.08)),
    }[speed]
    rate, decay = draw.scale(*rates), draw.scale(*decays)
    rise = min(decay * draw.scale(*rises), 0.45)
    decays = decay * draw.spread(unlike * draw.between(0.2, 0.8), cells)
    half_saturation, hill = (
        draw.scale(*((4, 22) if speed == "fast" else (2.5, 16))),
        1 + draw.sometimes(0.5, 0, 1) ** 2 * 1.3,
    )
    small_event = 1 / (1 + (half_saturation / 1.3) ** hill)
    noise = small_event / (draw.scale(3, 35) if slow else draw.scale(2.2, 18))
    noise_each = noise * draw.spread(draw.sometimes(0.4, 0, 0.4), cells)
    before_mixing, raw = draw.sometimes(0.25, 0.2, 1), draw.chance(0.55)
    scanned = draw.chance(0.1 if slow else 0.35)
    line = positions[:, draw.rng.integers(2)] if draw.chance(0.85) else draw.rng.uniform(size=cells)
    return Camera(
        rate=rate,
        exposure=0 if scanned else draw.sometimes(0.6, 0.4, 1),
        scan_delay=(line - line.min()) / (np.ptp(line) + 1e-9) * draw.between(0.7, 1) * scanned,
        rise=np.minimum(rise * draw.spread(draw.sometimes(0.6, 0.1, 0.7), cells), decays / 2),
        decay=decays,
        tail_share=draw.sometimes(0.25, 0, 0.25),
        jump_spread=draw.sometimes(0.35, 0, 0.35),
        half_saturation=half_saturation * draw.spread(draw.sometimes(0.3, 0, 0.3), cells),
        hill=hill,
        response=draw.spread(unlike, cells),
        cell_noise=noise_each * np.sqrt(before_mixing),
        sensor_noise=noise_each * np.sqrt(1 - before_mixing),
        shot_noise=draw.sometimes(0.8, 0, 4),
        scatter=draw.sometimes(0.85, 0.01, 0.45) ** 2,
        neuropil=draw.sometimes(0.75, 0.02, 0.5) * draw.spread(draw.sometimes(0.4, 0, 0.5), cells),
        neuropil_length=draw.scale(0.12, 0.6),
        background=noise * draw.sometimes(0.25, 0, 1),
        drift=small_event * draw.sometimes(0.35, 0, 0.5),
        bleaching=np.minimum(draw.between(0, 0.45) * draw.spread(draw.sometimes(0.5, 0, 0.3), cells), 0.8),
        brightness=500 * draw.spread(unlike, cells) * raw,
        smoothing=draw.sometimes(0.3 if slow else 0.1, 0.5, 1.8) / rate,
    )


CAMERAS: dict[str, Callable[[np.ndarray, Draws], Camera]] = {
    "dye": _dye,
    "challenge": lambda positions, draw: replace(_dye(positions, draw), rate=draw.scale(42, 60)),
    "slow": partial(_indicator, speed="slow"),
    "indicator": partial(_indicator, speed="usual"),
    "fast": partial(_indicator, speed="fast"),
}


def _denoised(traces: np.ndarray, camera: Camera, draw: Draws) -> np.ndarray:
    """What CNMF-like pipelines save: the nearest trace made of jumps and exponential decays."""
    kept = np.exp(
        -1 / (camera.rate * camera.decay * draw.spread(0.2, traces.shape[1]) * draw.between(0.7, 1.2))
    )
    noise = np.median(np.abs(np.diff(traces[:2000], axis=0)), axis=0)
    centred = traces - np.quantile(traces[::7], 0.2, axis=0)
    smallest = noise * draw.sometimes(0.6, 0.5, 2.5)
    return np.column_stack(
        [fitted_level(*each) for each in zip(centred.T.copy(), kept, smallest, strict=True)]
    )
