"""A list of pairs to patch or photostimulate: predicted links, each with an unlinked control."""

from __future__ import annotations

from numbers import Integral
from pathlib import Path

import numpy as np
import polars as pl

from calwire.core.links import LinkChoice
from calwire.core.result import Result
from calwire.errors import InputError
from calwire.io.outputs import write_table
from calwire.io.writing import new_files

_LEAST_RATE = 0.001  # Hz, so that a silent cell's rate has a logarithm
_CANDIDATES = 200_000  # pairs among which controls are sought, in a large recording
_MOST_INHIBITION = 0.2
_LOWEST_SHARE = 2 / 3  # of the uncalled pairs; the rest hold most of the links that were missed


def pairs_to_test(
    result: Result,
    path: str | Path | None = None,
    *,
    count: int = 20,
    fdr: float | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """Choose links to test in an experiment, each with a control pair that is probably not linked.

    A control is the pair most like its link in distance and in both cells' event rates, among the pairs that
    are no link in either direction and that score in the lower two thirds of those.

    Parameters
    ----------
    result : Result
    path : str or Path, optional
        A new CSV file to write. Once its column connected is filled in, `evaluate` reads it.
    count : int
        The number of links, drawn at random from those that `result.links(fdr)` gives.
    fdr : float, optional
    seed : int

    Returns
    -------
    polars.DataFrame
        A row for each link and each control: source_name, target_name, connected ("untested"), role ("link"
        or "control"), set (a number that the two share), distance, and the event rates in Hz.

    Examples
    --------
    >>> import calwire
    >>> recording, _ = calwire.simulate(cells=16, seconds=30)
    >>> calwire.pairs_to_test(calwire.infer(recording, "xcorr"), count=1)["role"].to_list()
    ['link', 'control']
    """
    if not isinstance(count, Integral) or count < 1:
        raise InputError(f"count is a number of links, 1 or more, not {count!r}.")
    links = result.chosen(LinkChoice(fdr))
    if result.unresolved or not len(links):
        raise InputError(f"This result has no link to test. {result.unresolved or 'Try a higher fdr.'}")
    if result.activity_measures is None:
        raise InputError("This result lacks the cells' event rates. Infer it again.")
    rng = np.random.default_rng(seed)
    drawn = np.sort(rng.permutation(len(links))[:count])
    rates = np.nan_to_num(result.activity_measures.cells["event_rate"])
    chosen = np.array([links.sources[drawn], links.targets[drawn]])
    candidates = _unlinked(result, np.array([links.sources, links.targets]), len(drawn), rng)
    wanted, offered = (_traits(result, rates, pairs) for pairs in (chosen, candidates))
    spread, taken = np.vstack([wanted, offered]).std(axis=0) + 1e-9, np.zeros(len(offered), bool)
    controls = []
    for traits in wanted:
        controls.append(np.where(taken, np.inf, np.sum(((offered - traits) / spread) ** 2, axis=1)).argmin())
        taken[controls[-1]] = True
    source, target = np.stack([chosen, candidates[:, controls]], axis=2).reshape(2, -1)
    table = pl.DataFrame(
        {
            "source_name": [result.names[cell] for cell in source],
            "target_name": [result.names[cell] for cell in target],
            "connected": ["untested"] * len(source),
            "role": ["link", "control"] * len(drawn),
            "set": np.repeat(np.arange(len(drawn)) + 1, 2),
            "distance": _distances(result, source, target),
            "source_rate": rates[source],
            "target_rate": rates[target],
        }
    ).fill_nan(None)
    if path is not None:
        if Path(path).exists():
            raise InputError(f"{path} exists, and may hold your findings. Choose another name.")
        with new_files([Path(path)], False, lambda _: False) as (draft,):
            write_table(table, draft)
    return table


def _unlinked(result: Result, links: np.ndarray, needed: int, rng: np.random.Generator) -> np.ndarray:
    """The sources and targets, as two rows, of pairs with no sign of a link in either direction."""
    cells, strength = result.cells, result.strength
    pairs = np.array(np.divmod(rng.choice(cells**2, min(cells**2, _CANDIDATES), replace=False), cells))
    source, target = pairs
    stronger = np.maximum(strength[source, target], strength[target, source])
    usable = (source != target) & np.isfinite(stronger)
    usable &= ~np.isin(
        source * cells + target, np.append(links[0] * cells + links[1], links[1] * cells + links[0])
    )
    if result.inhibition is not None:
        usable &= result.inhibition[source, target] < _MOST_INHIBITION
    if usable.sum() < needed:
        raise InputError(f"Only {usable.sum()} pairs could serve as controls. Give a lower count or fdr.")
    cut = max(np.quantile(stronger[usable], _LOWEST_SHARE), np.sort(stronger[usable])[needed - 1])
    return pairs[:, usable & (stronger <= cut)]


def _traits(result: Result, rates: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """What a control is matched in, with a row for each pair."""
    return np.column_stack([np.nan_to_num(_distances(result, *pairs)), *np.log(rates[pairs] + _LEAST_RATE)])


def _distances(result: Result, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    if result.positions is None:
        return np.full(len(source), np.nan)
    return np.linalg.norm(result.positions[source] - result.positions[target], axis=1)
