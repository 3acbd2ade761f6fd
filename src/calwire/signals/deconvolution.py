"""Non-negative sparse deconvolution of one trace: OASIS, for a calcium level that decays exponentially.

Friedrich, Zhou and Paninski, PLoS Comput Biol 13:e1005423 (2017). The level obeys
``level[t] = ar_coefficient * level[t - 1] + spikes[t]``.
A pool is a run of frames from one spike to the next.
"""

from __future__ import annotations

import numpy as np

from calwire._runtime.compiling import compiled

# Far below rounding, and far above the subnormal numbers that slow a processor down.
_NOTHING = 1e-30
_MOST_PASSES = 30
_TOLERANCE = 1e-5


@compiled(error_model="numpy")
def oasis(
    trace: np.ndarray, ar_coefficient: float, penalty: float = 0.0, smallest: float = 0.0
) -> np.ndarray:
    """The spikes that minimise half the squared error plus `penalty` times their sum.

    Each is 0 or at least `smallest`; that problem is not convex, and the answer is then a good local one.
    The first frame has no spike, as its level may be left from before. The trace's baseline must be zero.
    """
    starts, pools = _pool(trace, ar_coefficient, penalty, smallest)
    spikes = np.zeros(len(trace), np.float32)
    left = 0.0
    for pool in range(len(pools)):
        level = max(pools[pool, 0] / pools[pool, 1], 0.0)
        spikes[starts[pool]] = max(level - left, 0.0) if pool else 0.0
        left = level * pools[pool, 2]
    return spikes


@compiled(error_model="numpy")
def fitted_level(trace: np.ndarray, ar_coefficient: float, smallest: float = 0.0) -> np.ndarray:
    """The trace without its noise: the level that the spikes of `oasis` make, with no penalty."""
    starts, pools = _pool(trace, ar_coefficient, 0.0, smallest)
    fitted = np.empty_like(trace)
    for pool in range(len(pools)):
        level = max(pools[pool, 0] / pools[pool, 1], 0.0)
        for frame in range(starts[pool], starts[pool + 1] if pool + 1 < len(pools) else len(trace)):
            fitted[frame] = level
            level *= ar_coefficient
    return fitted


@compiled(error_model="numpy")
def penalty_for_noise(trace: np.ndarray, ar_coefficient: float, noise: float) -> float:
    """The penalty at which the fit's root mean square error is `noise`; 0 if no fit comes that close.

    While the pools stay the same, the squared error is linear in the squared penalty. Merging only flattens
    that line, so Newton's steps rise to the answer without passing it.
    """
    to_explain = -noise * noise * len(trace)
    for value in trace:
        to_explain += np.float64(value) ** 2
    penalty = 0.0
    for _ in range(_MOST_PASSES):
        pools = _pool(trace, ar_coefficient, penalty, 0.0)[1]
        explained = slope = 0.0
        for pool in range(len(pools)):
            product, square, remains = pools[pool, 0], pools[pool, 1], pools[pool, 2]
            if product > 0:
                share = 1 - remains if pool < len(pools) - 1 else 1.0
                explained += (product + penalty * share) ** 2 / square
                slope += share * share / square
        if slope == 0 or explained - to_explain <= slope * (penalty * (1 + _TOLERANCE)) ** 2:
            break
        penalty = np.sqrt((explained - to_explain) / slope)
    return penalty


@compiled(error_model="numpy")
def _pool(
    trace: np.ndarray, ar_coefficient: float, penalty: float, smallest: float
) -> tuple[np.ndarray, np.ndarray]:
    """Merge neighbouring pools until each begins with a jump of at least `smallest`.

    Returns each pool's first frame, and a row of: the product of its decay curve with the trace, that of the
    curve with itself, and what remains of the curve after it. Its level is the first over the second.
    """
    frames = len(trace)
    starts, pools = np.empty(frames, np.int64), np.empty((frames, 3))
    if frames == 0:
        return starts, pools
    # The spikes' sum is linear in the level, so the penalty only lowers the trace, and its last frame most.
    lowering = penalty * (1 - ar_coefficient)
    # The newest pool stays out of the arrays, and ratios are compared without dividing.
    product, square, remains, start = trace[0] - (lowering if frames > 1 else penalty), 1.0, ar_coefficient, 0
    count = np.uint64(0)
    one = np.uint64(1)
    for frame in range(1, frames):
        value = trace[frame] - (lowering if frame < frames - 1 else penalty)
        if (value - smallest) * square >= max(product, 0.0) * remains:
            pools[count, 0], pools[count, 1], pools[count, 2], starts[count] = product, square, remains, start
            count += one
            product, square, remains, start = value, 1.0, ar_coefficient, frame
            continue
        product += remains * value
        square += remains * remains
        remains = remains * ar_coefficient if remains > _NOTHING else 0.0
        while count:
            last = count - one
            last_product, last_square, last_remains = pools[last, 0], pools[last, 1], pools[last, 2]
            least = max(last_product, 0.0) * last_remains + smallest * last_square
            if product * last_square >= least * square:
                break
            product = last_product + last_remains * product
            square = last_square + last_remains * last_remains * square
            remains *= last_remains
            start, count = starts[last], last
    pools[count, 0], pools[count, 1], pools[count, 2], starts[count] = product, square, remains, start
    return starts[: count + one], pools[: count + one]
