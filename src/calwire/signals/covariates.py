"""What the stimuli and the behaviour predict of each cell's activity."""

from __future__ import annotations

from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve

from calwire.core.recording import Recording

# A response may start a little before a logged onset, and outlasts the stimulus.
_SECONDS_BEFORE, _SECONDS_AFTER = 0.3, 2.0
_MOST_STIMULUS_TERMS = 1500
_FEWEST_REPEATS = 3
# Knots of a tuning curve, and along each side of a tuning surface such as a place field in an arena.
_CURVE_KNOTS, _SURFACE_KNOTS = 48, 12
_MOST_BEHAVIOUR_TERMS = 1000
_MOST_VARIABLES_IN_SURFACES = 4
_FOLDS, _FRAMES_PER_BLOCK = 4, 64
# In frames. It only steadies the terms that few frames touch.
_RIDGE = 1.0


def design_matrix(recording: Recording, times: np.ndarray) -> sparse.csr_array | None:
    """Piecewise-linear splines of the time since each kind of stimulus, and of the behaviour.

    Parameters
    ----------
    recording : Recording
    times : array of shape (frames,)
        Rising seconds on the recording's clock.

    Returns
    -------
    sparse array of shape (frames, terms), or None if the recording has neither stimuli nor behaviour
    """
    terms = [*_stimulus_terms(recording, times), *_behaviour_terms(recording, times)]
    if not terms:
        return None
    return sparse.hstack([sparse.csr_array(np.ones((len(times), 1))), *terms], "csr", np.float32)


class Responses:
    """Regression on a design matrix, in which each frame is predicted by a fit to other frames.

    A fit to all frames would hold some of the cells' own noise, and so explain some real links away.
    """

    def __init__(self, design: sparse.csr_array) -> None:
        # Blocks are dealt out at random, as a regular pattern could lock on to a periodic stimulus.
        blocks = np.random.default_rng(0).integers(_FOLDS, size=design.shape[0] // _FRAMES_PER_BLOCK + 1)
        fold = blocks[np.arange(design.shape[0]) // _FRAMES_PER_BLOCK]
        self.frames = [np.flatnonzero(fold == each) for each in range(_FOLDS)]
        self._designs = [design[frames].T.tocsr() for frames in self.frames]
        squares = [(part @ part.T).toarray().astype(float) for part in self._designs]
        total = sum(squares) + _RIDGE * np.eye(design.shape[1])
        self._factors = [cho_factor(total - own) for own in squares]

    def project(self, activity: sparse.csr_array) -> np.ndarray:
        """The sums of each term times a (frames, cells) array, as (folds, terms, cells)."""
        return np.array(
            [(part @ activity[at]).toarray() for part, at in zip(self._designs, self.frames, strict=True)]
        )

    def coefficients(self, projected: np.ndarray) -> np.ndarray:
        """For each fold, the least-squares fit to the other folds, as (folds, terms, cells)."""
        total = projected.sum(axis=0, dtype=float)
        fits = [cho_solve(factor, total - own) for factor, own in zip(self._factors, projected, strict=True)]
        return np.array(fits, np.float32)


def _stimulus_terms(recording: Recording, times: np.ndarray) -> list[sparse.csr_array]:
    if recording.stimuli is None or recording.stimuli.is_empty():
        return []
    kinds = recording.stimuli.partition_by("trial_type", maintain_order=True)
    repeated = [kind for kind in kinds if len(kind) >= _FEWEST_REPEATS]
    # Stimuli that are shown too seldom for a response of their own still share one.
    tables = repeated if len(repeated) == len(kinds) else [*repeated, recording.stimuli]
    events = [(table["onset"].to_numpy(), table["duration"].to_numpy().max()) for table in tables]
    durations = [table["duration"].to_numpy() for table in tables]
    if any(np.ptp(each) > 1 / recording.rate for each in durations):
        events.append(
            (np.concatenate([at + each for (at, _), each in zip(events, durations, strict=True)]), 0)
        )
    spans = [_SECONDS_BEFORE + duration + _SECONDS_AFTER for _, duration in events]
    spacing = max(np.median(np.diff(times)), sum(spans) / _MOST_STIMULUS_TERMS)
    terms = []
    for (onsets, _), span in zip(events, spans, strict=True):
        starts = onsets - _SECONDS_BEFORE
        first, last = np.searchsorted(times, [starts, starts + span])
        frames = np.concatenate([np.arange(*ends) for ends in zip(first, last, strict=True)])
        place = (times[frames] - np.repeat(starts, last - first)) / spacing
        terms.append(_splines(frames, [place], int(span / spacing) + 2, len(times)))
    return terms


def _behaviour_terms(recording: Recording, times: np.ndarray) -> list[sparse.csr_array]:
    if recording.behaviour is None:
        return []
    clock, places = recording.behaviour["time"].to_numpy(), []
    for column in recording.behaviour.drop("time"):
        known = np.isfinite(column.to_numpy())
        if known.any() and np.ptp(values := column.to_numpy()[known]):
            values = np.interp(times, clock[known], values)
            # Half by rank and half by value, so that neither outliers nor long rests take all the knots.
            rank = np.searchsorted(np.sort(values), values) / len(values)
            places.append((rank + (values - values.min()) / (np.ptp(values) + 1e-12)) / 2)
    frames = np.arange(len(times))
    knots = int(np.clip(_MOST_BEHAVIOUR_TERMS // max(len(places), 1), 3, _CURVE_KNOTS))
    curves = [_splines(frames, [place * (knots - 1)], knots, len(times)) for place in places]
    return curves + [
        _splines(frames, [place * (_SURFACE_KNOTS - 1) for place in pair], _SURFACE_KNOTS, len(times))
        for pair in combinations(places[:_MOST_VARIABLES_IN_SURFACES], 2)
    ]


def _splines(frames: np.ndarray, places: list[np.ndarray], knots: int, length: int) -> sparse.csr_array:
    """Share each frame among the knots around its place, on a grid with an axis for each array of places."""
    columns, shares = np.zeros((1, len(frames)), int), np.ones((1, len(frames)))
    for place in places:
        below = np.minimum(place.astype(int), knots - 2)
        columns = np.vstack([columns * knots + below, columns * knots + below + 1])
        shares = np.vstack([shares * (below + 1 - place), shares * (place - below)])
    entries = (np.tile(frames, len(columns)), columns.ravel())
    return sparse.csr_array((shares.ravel(), entries), (length, knots ** len(places)))
