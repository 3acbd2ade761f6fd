"""From spikes to fluorescence: indicator, optics, sensor, and what a pipeline does before saving."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter
from scipy.spatial.distance import cdist

from calwire._runtime.compiling import compiled
from calwire.simulation.dynamics import Spikes

_FRAMES_PER_BLOCK = 8192
_GREATEST_DFF = 4.0


@dataclass(frozen=True)
class Camera:
    """An indicator, its optics and a sensor. The defaults are the challenge's.

    Times are seconds and lengths are in the positions' unit. Light is 1 at saturation. A value may be an
    array with one entry for each cell where the annotation allows it.

    Examples
    --------
    >>> from calwire.simulation import Camera
    >>> Camera(rate=30, rise=0.03, decay=0.45).rate
    30
    """

    rate: float = 50.0
    exposure: float = 0.0  # share of the frame, up to its sampling time, over which light is gathered
    scan_delay: float | np.ndarray = 0.0  # share of a frame by which a cell is sampled late
    rise: float | np.ndarray = 0.0
    decay: float | np.ndarray = 1.0
    tail_share: float = 0.0  # of the calcium, which decays five times more slowly
    jump_spread: float = 0.0  # log-normal spread of the calcium that each spike lets in
    half_saturation: float | np.ndarray = 6.0  # in spikes
    hill: float = 1.0
    response: float | np.ndarray = 1.0
    cell_noise: float | np.ndarray = 0.03  # added before light mixes
    scatter: float = 0.15
    scatter_length: float | None = None  # 1 / sqrt(cells) by default
    scatter_shape: float = 2.0  # 2 is Gaussian, 1 exponential
    neuropil: float | np.ndarray = 0.0  # share of the surrounding cells' mean light
    neuropil_length: float = 0.25
    background: float = 0.0  # flicker that every cell shares
    sensor_noise: float | np.ndarray = 0.0  # added after light mixes
    shot_noise: float = 0.0  # growth of the sensor noise's variance with light
    drift: float = 0.0  # of each cell's baseline, over about half a minute
    bleaching: float | np.ndarray = 0.0  # share of the brightness lost by the end
    brightness: float | np.ndarray = 0.0  # raw counts at rest; 0 gives unitless light
    smoothing: float = 0.0


def film(
    spikes: Spikes, positions: np.ndarray, camera: Camera, rng: np.random.Generator, skip: float = 0.0
) -> np.ndarray:
    """Turn spikes into fluorescence.

    Parameters
    ----------
    spikes : Spikes
    positions : array of shape (cells, 2)
    camera : Camera
    rng : numpy.random.Generator
    skip : float
        Frame ``t`` is sampled at ``skip + t / camera.rate`` seconds.

    Returns
    -------
    array of shape (frames, cells)

    Examples
    --------
    >>> import numpy as np
    >>> from calwire.simulation import Camera, Spikes, film
    >>> spikes = Spikes(np.array([0, 1]), np.array([0.5, 1.2]), cells=2, seconds=2)
    >>> film(spikes, np.eye(2), Camera(rate=20), np.random.default_rng(0)).shape
    (40, 2)
    """
    cells, frames = spikes.cells, int((spikes.seconds - skip) * camera.rate + 1e-6)

    def each(value: float | np.ndarray) -> np.ndarray:
        return np.full(cells, value, np.float32)

    light = np.empty((frames, cells), np.float32)
    samples = int(np.clip(np.ceil(camera.exposure * 50 / camera.rate) + 1, 2, 8)) if camera.exposure else 1
    position = (spikes.time - skip) * camera.rate - each(camera.scan_delay)[spikes.cell]
    order = np.argsort(position, kind="stable")
    decay = each(camera.decay) * camera.rate
    _glow(
        light, spikes.cell[order], position[order], rng.lognormal(0, camera.jump_spread, len(order)),
        np.array([decay, 5 * decay, np.maximum(each(camera.rise) * camera.rate, 1e-6)]),
        np.array([1 - camera.tail_share, camera.tail_share, -1], np.float32),
        each(camera.half_saturation), np.float32(camera.hill), samples, float(camera.exposure),
    )  # fmt: skip

    mixing = mixing_matrix(positions, camera)
    flicker = camera.background * wander(frames, camera.rate * rng.uniform(0.05, 2), rng).astype(np.float32)
    knots = camera.drift * wander(int(frames / camera.rate / 5) + 2, 6, rng, cells).astype(np.float32)
    log_brightness_left = np.log1p(-each(camera.bleaching))
    for start in range(0, frames, _FRAMES_PER_BLOCK):
        block = light[start : start + _FRAMES_PER_BLOCK]
        frame = np.arange(start, start + len(block), dtype=np.float32)[:, None]
        block *= each(camera.response)
        if np.any(camera.cell_noise):
            block += each(camera.cell_noise) * rng.standard_normal(block.shape, np.float32)
        block[:] = block @ mixing + flicker[start : start + len(block), None]
        if np.any(camera.sensor_noise):
            spread = each(camera.sensor_noise) * np.sqrt(1 + camera.shot_noise * np.maximum(block, 0))
            block += spread * rng.standard_normal(block.shape, np.float32)
        if camera.drift:
            past, knot = np.modf(frame / (5 * camera.rate))
            block += knots[knot[:, 0].astype(int)] * (1 - past) + knots[knot[:, 0].astype(int) + 1] * past
        if np.any(camera.brightness):
            left = np.exp(log_brightness_left * frame / frames)
            block[:] = each(camera.brightness) * (1 + _GREATEST_DFF * block) * left
    if camera.smoothing:
        light = gaussian_filter1d(light, camera.smoothing * camera.rate, axis=0)
    return light


def mixing_matrix(positions: np.ndarray, camera: Camera) -> np.ndarray:
    """The share of each cell's light [source] that each trace [target] holds."""
    distance = cdist(positions, positions)
    length = camera.scatter_length or len(positions) ** -0.5
    mixing = camera.scatter * np.exp(-((distance / length) ** camera.scatter_shape))
    np.fill_diagonal(mixing, 1)
    surround = np.exp(-((distance / camera.neuropil_length) ** 2))
    mixing += camera.neuropil * surround / surround.sum(axis=0)
    return np.where(mixing > 1e-6, mixing, 0).astype(np.float32)


def wander(length: int, memory: float, rng: np.random.Generator, *shape: int) -> np.ndarray:
    """Noise of unit variance along the first axis that forgets itself over ``memory`` samples."""
    kept = np.exp(-1 / memory)
    noise = rng.standard_normal((length, *shape))
    noise[1:] *= np.sqrt(1 - kept**2)
    return lfilter([1], [1, -kept], noise, axis=0)


@compiled(error_model="numpy")
def _glow(
    light: np.ndarray,
    cell: np.ndarray,
    position: np.ndarray,
    jump: np.ndarray,
    time_constants: np.ndarray,
    shares: np.ndarray,
    half_saturation: np.ndarray,
    hill: np.float32,
    samples: int,
    exposure: float,
) -> None:
    """Calcium is a sum of exponentials, exact at each sampling instant. Times are in frames."""
    frames, cells = light.shape
    spacing = exposure / samples
    within = np.exp(-spacing / time_constants).astype(np.float32)
    between = np.exp(-(1 - spacing * (samples - 1)) / time_constants).astype(np.float32)
    parts = np.zeros((3, cells), np.float32)
    level = np.empty(cells, np.float32)
    spike = 0
    for frame in range(frames):
        row = light[frame]
        row[:] = 0
        for sample in range(samples):
            now = frame - spacing * (samples - 1 - sample)
            kept = within if sample else between
            for part in range(3):
                for index in range(cells):
                    parts[part, index] = parts[part, index] * kept[part, index] + np.float32(1e-20)
            while spike < len(cell) and position[spike] < now:
                for part in range(3):
                    age = (now - position[spike]) / time_constants[part, cell[spike]]
                    parts[part, cell[spike]] += shares[part] * jump[spike] * np.exp(-age)
                spike += 1
            for index in range(cells):
                calcium = parts[0, index] + parts[1, index] + parts[2, index]
                level[index] = max(calcium, np.float32(1e-9)) / half_saturation[index]
            if hill != 1:
                for index in range(cells):
                    level[index] **= hill
            for index in range(cells):
                row[index] += level[index] / (level[index] + np.float32(1)) / np.float32(samples)
