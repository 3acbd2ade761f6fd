"""The containers for what a recording shows of some links."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Correlograms:
    """The cross-correlograms of many pairs. The values of a pair with an excluded cell are NaN.

    Attributes
    ----------
    lags : array of shape (lags,)
        Seconds from a spike of the source.
    observed, expected : arrays of shape (pairs, lags)
    transmission, lag : arrays of shape (pairs,)
    interval : array of shape (pairs, 2)
        Each row is as in `Evidence`.
    """

    lags: np.ndarray
    observed: np.ndarray
    expected: np.ndarray
    transmission: np.ndarray
    interval: np.ndarray
    lag: np.ndarray


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evidence:
    """What a recording shows of one link, as `calwire.evidence` returns it.

    Attributes
    ----------
    source, target : str
    lags : array of shape (lags,)
        Seconds from a spike of the source, a frame apart.
    observed, expected : arrays of shape (lags,)
        The target's spikes in the frame at each lag, for each spike of the source: as estimated from the
        traces, and as shared activity would give without a link.
    transmission : float
        The extra spikes of the target for each spike of the source.
    interval : pair of floats
        Where the transmission lies at least nine times in ten.
    lag : float
        The mean seconds by which the extra spikes follow the source's.
    cautions : list of str
        Each reason to doubt these numbers.
    times : array of shape (times,)
        Seconds from an event of the source.
    response : array of shape (times, 2)
        The mean traces of the source and the target around the source's events, less their level before.
    moments : array of shape (moments,)
        Seconds into the recording at which the two cells fired together while few others did.
    examples : array of shape (moments, times, 2)
        The two traces around those moments, less their level before.

    Examples
    --------
    >>> import calwire
    >>> recording, _ = calwire.simulate(cells=16, seconds=30)
    >>> found = calwire.evidence(recording, "1", "2")
    >>> found.source, found.observed.shape == found.lags.shape
    ('1', True)
    """

    source: str
    target: str
    lags: np.ndarray
    observed: np.ndarray
    expected: np.ndarray
    transmission: float
    interval: tuple[float, float]
    lag: float
    cautions: list[str]
    times: np.ndarray
    response: np.ndarray
    moments: np.ndarray
    examples: np.ndarray

    def __repr__(self) -> str:
        low, high = self.interval
        cautions = "".join(f"\n  {caution}" for caution in self.cautions)
        return (
            f"Evidence({self.source} to {self.target}: transmission {self.transmission:.3f}, "
            f"from {low:.3f} to {high:.3f}){cautions}"
        )
