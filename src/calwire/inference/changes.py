"""From two recordings of the same cells to the links that were gained and lost."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import stdtr
from scipy.stats import false_discovery_control

from calwire._runtime.memory import require_memory
from calwire.analysis.transmission import BLOCKS, Correlator, time_blocks
from calwire.analysis.turnover import Session, direction_chances, loss_p_values
from calwire.core.changes import FELL, GAINED, LOST, ROSE, Changes
from calwire.core.links import DEFAULT_FDR, LinkChoice
from calwire.core.recording import Recording
from calwire.inference.evidence import Estimated
from calwire.inference.limits import check_type
from calwire.io.matches import match_cells
from calwire.methods.resolvable import FEWEST_CELLS

SIDES = ("first", "second")
# Estimated rates differ by less than this factor for no other reason than the camera.
_LEAST_RATE_FACTOR = 1.5
_LEAST_DIRECTION = 0.75
_BYTES_PER_PAIR = 250  # four matrices for each of four sessions, and as much again to compare them
# A peak of this many standard errors is about the least whose loss passes the test.
_DETECTABLE_DEVIATIONS = 6.0


@dataclass(frozen=True)
class Measured:
    """One recording's matched cells. `sessions` has their pairs without scattered light, then with it."""

    sessions: tuple[Session, Session]
    block_rates: np.ndarray  # (cells, blocks), NaN for an excluded cell
    untested: list[str | None]
    twins: np.ndarray  # (cells, cells)
    axes: np.ndarray  # (cells, axes) along which the cells may have been scanned
    problems: list[str]
    notes: list[str]


def changes(
    before: Recording,
    after: Recording,
    fdr: float = DEFAULT_FDR,
    *,
    matches: Any = None,
    sessions: Sequence[int] | None = None,
    clean: bool = True,
) -> Changes:
    """Test whether the wiring differs between two recordings of the same cells, and list what changed.

    Parameters
    ----------
    before, after : Recording
    fdr : float
        The share of the listed links that may be false.
    matches : path, data frame or array, optional
        Which cells are the same; by default those with the same name. Either a table with their names under
        before and after, or CellReg's file or index map, which counts cells from 1 and has 0 for none.
    sessions : pair of ints, optional
        The index map's two columns, counted from 1, where it has more than two.
    clean : bool
        False skips the audit and its corrections.

    Returns
    -------
    Changes
        With `p_value`, and the tables `links`, `undirected` and `cells`.

    Examples
    --------
    >>> import calwire
    >>> recording, _ = calwire.simulate(cells=16, seconds=30)
    >>> calwire.changes(recording, recording).links.columns[:3]
    ['source', 'target', 'change']
    """
    check_type(before)
    check_type(after)
    LinkChoice(fdr=fdr)  # refuses a rate that is no share
    first, second, note = match_cells(before, after, matches, sessions)
    require_memory(
        _BYTES_PER_PAIR * len(first) ** 2, f"The pairs of {len(first):,} cells", "Match fewer cells."
    )
    notes, slowest, measured = [note], min(before.rate, after.rate), []
    for side, recording, cells in zip(SIDES, (before, after), (first, second), strict=True):
        # Shared activity adds more to a peak in longer frames.
        if (factor := round(recording.rate / slowest)) > 1:
            notes.append(f"The {side} recording's frames were averaged {factor} at a time, to match.")
        measured.append(measure(recording.binned(factor) if factor > 1 else recording, cells, clean))
    names = [before.names[cell] for cell in first], [after.names[cell] for cell in second]
    positions = None if before.positions is None else before.positions[first]
    return compare_measured(measured[0], measured[1], fdr, names, positions, notes)


def measure(recording: Recording, cells: np.ndarray, clean: bool = True) -> Measured:
    """Measure the cells at these indices. The others help only to remove scattered light."""
    estimated = Estimated(recording, clean)
    usable, place, audited = estimated.recording, estimated.place[cells], estimated.audited
    kept = np.flatnonzero(place >= 0)
    pick = sparse.csr_array((np.ones(len(kept), np.float32), (kept, place[kept])), (len(cells), usable.cells))
    unmixed, mixed = (pick @ estimated.spikes(unmixes) for unmixes in (True, False))
    in_block = (time_blocks(usable.valid)[:, None] == np.arange(BLOCKS)) & usable.valid[:, None]
    block_rates = unmixed @ in_block.astype(np.float32) / in_block.sum(axis=0) * usable.rate
    block_rates[place < 0] = np.nan
    twins = np.zeros((len(cells), len(cells)), bool)
    for one, other in audited.twins:
        twins[np.ix_(place == one, place == other)] = True
    return Measured(
        (Session.of(Correlator(unmixed, usable)), Session.of(Correlator(mixed, usable))),
        block_rates,
        [
            audited.excluded.get(cell) or (None if estimated.active[at] else "no clear spikes")
            for cell, at in zip(cells, place, strict=True)
        ],
        twins | twins.T,
        np.column_stack([cells, *([] if recording.positions is None else recording.positions[cells].T)]),
        estimated.problems,
        [finding.text for finding in audited.findings if finding.found],
    )


def compare_measured(
    before: Measured,
    after: Measured,
    fdr: float,
    names: tuple[list[str], list[str]],
    positions: np.ndarray | None = None,
    notes: Sequence[str] = (),
) -> Changes:
    """The changes between two measured recordings. `names` are the matched cells' in each."""
    sides = dict(zip(SIDES, (before, after), strict=True))
    cells = _cell_table(sides, names, fdr)
    tested = cells["untested"].is_null().to_numpy()
    problems = [f"In the {side} recording: {text}" for side, each in sides.items() for text in each.problems]
    if not problems and tested.sum() < FEWEST_CELLS:
        problems = [
            f"Only {tested.sum()} of the matched cells show clear spikes in both recordings, and it takes "
            f"at least {FEWEST_CELLS}."
        ]
    pairs = np.triu(np.outer(tested, tested) & ~before.twins & ~after.twins & (not problems), 1)
    table = _changed_pairs(before, after, pairs, names[0])
    changed = table.filter(pl.col("q_value") <= fdr, pl.col("q_value") < 1)
    changed = changed.sort("direction", descending=True, maintain_order=True)
    # A link that points the wrong way is false too, so both kinds of error share the rate.
    wrong = (1 - pl.col("direction") * (1 - pl.col("q_value"))).cum_sum() / pl.int_range(1, pl.len() + 1)
    sure = (wrong.reverse().cum_min().reverse() <= fdr) & (pl.col("direction") >= _LEAST_DIRECTION)
    clear = [
        each.sessions[0].transmission > _DETECTABLE_DEVIATIONS * each.sessions[0].error
        for each in sides.values()
    ]
    return Changes(
        p_value=np.nan if problems else float(table["q_value"].to_numpy().min(initial=1)),
        links=changed.filter(sure).sort("q_value", maintain_order=True),
        undirected=changed.filter(~sure).sort("q_value", maintain_order=True),
        cells=cells,
        fdr=fdr,
        clear_pairs=(int((clear[0] & clear[0].T)[pairs].sum()), int((clear[1] & clear[1].T)[pairs].sum())),
        unresolved=" ".join(problems) or None,
        positions=positions,
        notes=[
            *notes,
            *(f"In the {side} recording: {text}" for side, each in sides.items() for text in each.notes),
        ],
    )


def _changed_pairs(before: Measured, after: Measured, pairs: np.ndarray, names: list[str]) -> pl.DataFrame:
    """A row for each of these pairs that shows any sign of a change. The least q-value is Simes's p-value."""
    first, second = np.nonzero(pairs)
    # Removing scattered light can take a link with it on one day only, and leaving it in lets a change of
    # focus pass for a link. So a change must show both ways.
    lost, gained = (
        np.maximum(*map(loss_p_values, one.sessions, other.sessions))[first, second]
        for one, other in ((before, after), (after, before))
    )
    q_value = false_discovery_control(np.minimum(2 * np.minimum(lost, gained), 1)) if len(first) else lost
    first, second, is_lost, q_value = (each[q_value < 1] for each in (first, second, lost < gained, q_value))
    forward = np.where(
        is_lost, *(direction_chances(each.sessions[0], each.axes)[first, second] for each in (before, after))
    )
    source, target = np.where(forward >= 0.5, [first, second], [second, first])
    cells = pl.Series(names, dtype=pl.String)
    return pl.DataFrame(
        {
            "source": cells.gather(source),
            "target": cells.gather(target),
            "change": pl.Series([GAINED, LOST]).gather(is_lost.astype(int)),
            "before": before.sessions[0].transmission[source, target],
            "after": after.sessions[0].transmission[source, target],
            "q_value": q_value,
            "direction": np.maximum(forward, 1 - forward),
        }
    )


def _cell_table(sides: dict[str, Measured], names: tuple[list[str], list[str]], fdr: float) -> pl.DataFrame:
    rates = np.array([each.block_rates for each in sides.values()], float)
    before, after = rates.mean(axis=2)
    error = np.sqrt(rates.var(axis=2, ddof=1).sum(axis=0) / BLOCKS) + 1e-12
    q_value, known = np.full(len(before), np.nan), np.isfinite(error)
    if known.any():
        q_value[known] = false_discovery_control(
            2 * stdtr(BLOCKS - 1, -(np.abs(after - before) / error)[known])
        )
    # Of a cell that is silent both times, the estimates are noise.
    spiking = [None in reasons for reasons in zip(*(each.untested for each in sides.values()), strict=True)]
    differs = (q_value <= fdr) & (np.maximum(before, after) > _LEAST_RATE_FACTOR * np.minimum(before, after))
    change = [
        (ROSE if up else FELL) if sure else None
        for up, sure in zip(after > before, differs & spiking, strict=True)
    ]
    untested = [
        "; ".join(
            f"{each.untested[cell]} in the {side} recording"
            for side, each in sides.items()
            if each.untested[cell]
        )
        or None
        for cell in range(len(before))
    ]
    return pl.DataFrame(
        {
            "cell": names[0],
            "name_after": names[1],
            "rate_before": before,
            "rate_after": after,
            "change": pl.Series(change, dtype=pl.String),
            "q_value": q_value,
            "untested": pl.Series(untested, dtype=pl.String),
        }
    ).fill_nan(None)
