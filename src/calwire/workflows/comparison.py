"""From a study's table to a comparison, and to a folder of output."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from calwire.core.comparison import Comparison
from calwire.errors import InputError
from calwire.inference.request import Request
from calwire.io.drafts import PREFIX
from calwire.io.outputs import write_page, write_table
from calwire.io.source import Source
from calwire.io.writing import needs_writing, new_folder, protect_inputs
from calwire.methods.learned import weights_digest
from calwire.report.comparison import render_comparison
from calwire.report.comparison_words import printed as printed
from calwire.study.cache import Cache, fingerprint
from calwire.study.contrasts import Planned, choose_contrasts
from calwire.study.running import compare_study
from calwire.study.table import Study, read_study
from calwire.study.work import Input, Job, Summary, summarise
from calwire.workflows.batch import Failure, Mapper
from calwire.workflows.cluster import mapper_for
from calwire.workflows.folders import REPORT

CACHE = f"{PREFIX}work"  # with this prefix, it outlasts the replacing of the folder that holds it


def compare(
    study: Any,
    *,
    reference: str | None = None,
    contrasts: Planned = (),
    trend: str | None = None,
    activity_only: bool = False,
    rate: float | None = None,
    series: str | None = None,
    cells_in_rows: bool | None = None,
    start: float | None = None,
    stop: float | None = None,
    exclude: Sequence[tuple[float, float]] | str | Path = (),
    clean: bool = True,
    seed: int = 0,
    cache: str | Path | None = None,
    scheduler: str | None = None,
) -> Comparison:
    """Test whether activity or wiring differs between conditions.

    Parameters
    ----------
    study : path, data frame, dict of columns or list of dicts
        A row for each recording or epoch, with the columns path, condition and unit, and optionally block,
        start, stop, exclude, rate, series, positions, stimuli, behaviour and labels. A path names traces or a
        result's folder, relative to the table's file. In its place may stand a `Recording` or a `Result`.
    reference : str, optional
        By default the condition that is named like a control, or else the first.
    contrasts : sequence of (condition, reference), optional
        The comparisons that were planned. By default each condition is compared with the reference.
    trend : str, optional
        A column of doses or days. One test then asks whether each measure rises or falls with it.
    activity_only : bool
        Skip the wiring.
    rate, series, cells_in_rows
        As in `load`, for the files whose rows do not give their own.
    start, stop : float, optional
        Seconds from the first frame, for the rows that do not give their own.
    exclude : sequence of (from, to), or the path of a table of periods
        Seconds to leave out of every recording.
    clean : bool
        False skips the audit and its corrections.
    seed : int
        For the cells that are left out and the noise that is added to make recordings alike.
    cache : path, optional
        A folder that keeps each recording's work, so that an interrupted or extended study goes on.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then measure the recordings.

    Returns
    -------
    Comparison
        With `table`, `recordings`, `left_out` and `changed(family)`.

    Examples
    --------
    Six cultures, each of whose twelve cells fire three times as often after a drug:

    >>> import calwire
    >>> import numpy as np
    >>> from scipy.signal import lfilter
    >>> rng = np.random.default_rng(0)
    >>> def recorded(chance):
    ...     calcium = lfilter([1], [1, -0.8], rng.random((1000, 12)) < chance, axis=0)
    ...     return calwire.Recording(calcium + rng.normal(0, 0.05, calcium.shape), rate=10)
    >>> study = [
    ...     {"recording": recorded(chance), "condition": condition, "culture": culture}
    ...     for culture in range(6)
    ...     for condition, chance in (("baseline", 0.01), ("drug", 0.03))
    ... ]
    >>> "event_rate" in calwire.compare(study, activity_only=True).changed("activity")
    True
    """
    Request(seed=seed)  # refuses a bad seed before any recording is read
    periods = (Path(exclude).absolute(),) if isinstance(exclude, str | Path) else tuple(map(tuple, exclude))
    found = read_study(
        study,
        trend,
        rate=rate,
        series=series,
        cells_in_rows=cells_in_rows,
        start=start,
        stop=stop,
        exclude=periods,
    )
    chosen = choose_contrasts(found, reference, contrasts)
    with mapper_for(scheduler, found.files) as mapper:
        kept = None if cache is None else Cache(Path(cache), _fingerprints(found, mapper))
        summariser = partial(_summaries, mapper, kept)
        return compare_study(found, chosen, summariser, activity_only=activity_only, clean=clean, seed=seed)


def compare_to_folder(
    table: Path,
    folder: Path,
    *,
    reading: Mapping[str, Any],
    reference: str | None,
    contrasts: Planned,
    trend: str | None,
    overwrite: bool,
    scheduler: str | None,
    **options: Any,
) -> Comparison | None:
    """None if the folder holds this comparison already. `options` are those of `compare_study`."""
    study = read_study(table, trend, **reading)
    chosen = choose_contrasts(study, reference, contrasts)
    protect_inputs(folder, [table, *study.files])
    if any(path.resolve() == folder.resolve() for path in study.files):
        raise InputError(
            f"{folder} is one of the study's inputs, so it is never replaced. Give another folder."
        )
    with mapper_for(scheduler, study.files) as mapper:
        cache = Cache(folder / CACHE, _fingerprints(study, mapper))
        rows = [
            [entry.name, entry.condition, entry.unit, entry.block, cache.fingerprints.get(entry.source)]
            for entry in study.entries
        ]
        request: dict[str, Any] = {
            "compare": study.name,
            "recordings": rows,
            "contrasts": chosen,
            "trend": study.trend,
        }
        request |= {"options": options, "weights_digest": weights_digest()}
        # A comparison that lacks recordings is never finished: their faults must be told again.
        if not needs_writing(folder, {"request": request, "complete": True}, overwrite):
            return None
        comparison = compare_study(study, chosen, partial(_summaries, mapper, cache), **options)
    with new_folder(folder, {"request": request, "complete": not comparison.left_out}, overwrite) as draft:
        write_table(comparison.table, draft / "comparison.csv")
        write_table(comparison.recordings, draft / "recordings.csv")
        write_page(render_comparison(comparison), draft / REPORT)
    return comparison


def _fingerprints(study: Study, mapper: Mapper) -> dict[Input, str]:
    """Those of the inputs that can be read."""
    sources = [entry.source for entry in study.entries]
    found = zip(sources, mapper(fingerprint, sources), strict=True)
    return {source: each for source, each in found if not isinstance(each, Failure)}


def _summaries(mapper: Mapper, cache: Cache | None, jobs: Sequence[Job]) -> Iterator[Summary]:
    found = {job: summary for job in jobs if cache and (summary := cache.get(job))}
    missing = [job for job in jobs if job not in found]
    for job, outcome in zip(missing, mapper(summarise, missing), strict=True):
        if isinstance(outcome, Failure):
            path = job.source.path if isinstance(job.source, Source) else job.source
            outcome = Summary(problem=outcome.problem.removeprefix(f"{path}: "))
        if cache:
            cache.put(job, outcome)
        found[job] = outcome
    return (found[job] for job in jobs)
