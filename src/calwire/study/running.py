"""A whole study: read every recording, bring them to a common footing, and compare the conditions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from calwire.errors import InputError
from calwire.methods.resolvable import FEWEST_CELLS, SHORTEST_SECONDS, SLOWEST_RATE
from calwire.report.words import counted
from calwire.study.footing import MATCHED, NUISANCES, Footing, activity_footings, column, differs, footings
from calwire.study.judging import ACTIVITY, WIRING, firing_measure, judge_activity, judge_wiring
from calwire.study.matching import Matching
from calwire.study.outcome import Comparison, Contrast
from calwire.study.statistics import ALPHA, Design, units_needed
from calwire.study.table import Entry, conditions_of, read_study
from calwire.study.work import Job, Summary, summarise
from calwire.workflows.batch import Failure, Mapper, in_turn
from calwire.workflows.cluster import mapper_for

EXTENT = ("rate", "seconds", "cells", "active_cells", "noise")


def compare(
    study: str | Path,
    *,
    reference: str | None = None,
    activity_only: bool = False,
    rate: float | None = None,
    series: str | None = None,
    cells_in_rows: bool | None = None,
    start: float | None = None,
    stop: float | None = None,
    exclude: Sequence[tuple[float, float]] = (),
    clean: bool = True,
    seed: int = 0,
    scheduler: str | None = None,
) -> Comparison:
    """Compare the activity and wiring of each condition with those of a reference.

    Parameters
    ----------
    study : str or Path
        A table with the columns path, condition and unit, and optionally block, rate, positions and
        series. Paths are relative to the table.
    reference : str, optional
        By default the condition that is named like a control, or else the first.
    activity_only : bool
        Skip the wiring.
    rate, series, cells_in_rows
        As in `load`, for the rows that do not give their own.
    start, stop, exclude
        As in `Recording.during`, for every recording.
    clean : bool
        False skips the audit and its corrections.
    seed : int
        For the cells that are left out and the noise that is added to make recordings alike.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then measure the recordings.
    """
    if not isinstance(study, str | Path):
        raise InputError(f"The path of the study's table is needed, not a {type(study).__name__}.")
    periods = tuple((begin, end) for begin, end in exclude)
    entries = read_study(
        Path(study),
        rate=rate,
        series=series,
        cells_in_rows=cells_in_rows,
        start=start,
        stop=stop,
        exclude=periods,
    )
    with mapper_for(scheduler, files_of(entries)) as mapper:
        return compare_entries(
            entries, reference=reference, activity_only=activity_only, clean=clean, seed=seed, mapper=mapper
        )


def files_of(entries: Sequence[Entry]) -> list[Path]:
    return list(dict.fromkeys(path for entry in entries for path in entry.source.files))


def compare_entries(
    entries: Sequence[Entry],
    *,
    reference: str | None = None,
    activity_only: bool = False,
    clean: bool = True,
    seed: int = 0,
    mapper: Mapper = in_turn,
) -> Comparison:
    reference, *others = conditions_of(entries, reference)
    jobs = [Job(entry.source, clean, seed) for entry in entries]
    done: dict[Job, Summary] = {}

    def run(wanted: Iterable[Job]) -> None:
        new = [job for job in dict.fromkeys(wanted) if job not in done]
        for job, outcome in zip(new, mapper(summarise, new), strict=True):
            if isinstance(outcome, Failure):
                outcome = Summary(problem=outcome.problem.removeprefix(f"{job.source.path}: "))
            done[job] = outcome

    def designs(usable: Sequence[bool]) -> list[Design]:
        return [_design(entries, usable, reference, other) for other in others]

    def measure(used: Sequence[Footing], wiring: bool) -> dict[Footing, list[Summary]]:
        plans = {each: [_on_footing(job, done[job], each.matching, wiring) for job in jobs] for each in used}
        run(job for plan in plans.values() for job in plan)
        return {footing: [done[job] for job in plan] for footing, plan in plans.items()}

    run(jobs)
    recorded = [done[job] for job in jobs]
    _refuse_unreadable(entries, recorded, reference)
    activity = measure(activity_footings(designs([not each.problem for each in recorded]), recorded), False)
    faults = _problems(activity)
    readable = [fault is None for fault in faults]
    contrasts = []
    for other, design in zip(others, designs(readable), strict=True):
        contrast = Contrast(other, reference, _describe(design, entries, readable, reference, other))
        contrast.differences = _differences(design, recorded, contrast)
        if problem := _too_few(design, len(others)):
            contrast.untested["activity"] = problem
        judge_activity(contrast, design, activity, len(others))
        contrasts.append(contrast)
    table = _labels(entries).with_columns(
        *_figures(recorded, EXTENT), *_measures(activity, ACTIVITY, "problem")
    )
    table = table.cast({"cells": pl.Int64, "active_cells": pl.Int64})
    steps = {"activity": _steps(list(activity))}
    if activity_only:
        return Comparison(contrasts, table, steps)

    # A recording that is beyond help must not drag the others down to its level.
    wiring = measure(footings(designs([_may_resolve(each) for each in recorded]), recorded), True)
    problems = _problems(wiring)
    resolved = [each and problem is None for each, problem in zip(readable, problems, strict=True)]
    as_compared = next(iter(activity.values()))
    for contrast, design in zip(contrasts, designs(resolved), strict=True):
        unresolved = _unresolved(entries, readable, problems, contrast)
        if problem := unresolved or _too_few(design, len(others)):
            contrast.untested["wiring"] = problem
        if not unresolved:
            judge_wiring(contrast, design, as_compared, wiring, len(others))
            steps["wiring"] = _steps(list(wiring))
    table = table.with_columns(_measures(wiring, ("links_per_cell", *WIRING), "wiring_problem"))
    return Comparison(contrasts, table, steps)


def _design(entries: Sequence[Entry], usable: Sequence[bool], reference: str, other: str) -> Design:
    sides = {reference: False, other: True}
    return Design.of(
        [entry.unit for entry in entries],
        [entry.block for entry in entries],
        [sides.get(entry.condition) if each else None for entry, each in zip(entries, usable, strict=True)],
    )


def _may_resolve(summary: Summary) -> bool:
    least = {"rate": SLOWEST_RATE, "seconds": SHORTEST_SECONDS, "active_cells": FEWEST_CELLS}
    return all((summary.values.get(name) or 0) >= value for name, value in least.items())


def _on_footing(job: Job, recorded: Summary, matching: Matching, wiring: bool) -> Job:
    if recorded.problem is not None:
        return job
    binding = matching.binding(*(recorded.values[name] or 0 for name in MATCHED))
    return replace(job, matching=binding, wiring=wiring)


def _problems(measured: Mapping[Footing, Sequence[Summary]]) -> list[str | None]:
    """Each recording's first problem on any footing."""
    rows = zip(*measured.values(), strict=True)
    return [next((each.problem for each in row if each.problem), None) for row in rows]


def _refuse_unreadable(entries: Sequence[Entry], recorded: Sequence[Summary], reference: str) -> None:
    rows = list(zip(entries, recorded, strict=True))
    read = {entry.condition for entry, summary in rows if summary.problem is None}
    if reference not in read or len(read) < 2:
        entry, summary = next(row for row in rows if row[0].condition not in read)
        raise InputError(
            f"No recording of {entry.condition!r} can be used. {entry.source.path}: {summary.problem}"
        )


def _describe(design: Design, entries: Sequence[Entry], usable: Sequence[bool], *conditions: str) -> str:
    used = [index for row in design.recordings for block in row for index in block]
    units = [int(np.sum(design.treated == side)) for side in (False, True)]
    text = f"{counted(units[1], 'unit')} of {conditions[1]} against {units[0]} of {conditions[0]}"
    text += f", {design.pairs} of them paired" * bool(design.pairs)
    text += f", from {counted(len(used), 'recording')}"
    if blocks := {entries[index].block for index in used} - {""}:
        text += f" in {counted(len(blocks), 'block')}"
    given = sum(each and entry.condition in conditions for entry, each in zip(entries, usable, strict=True))
    if idle := given - len(used):
        text += f". No evidence comes from {idle} more, for want of a counterpart in the same blocks"
    return f"{text}."


def _too_few(design: Design, contrasts: int) -> str:
    if not design.unit:
        return (
            "No block holds units of both conditions, so the condition cannot be told from the block. "
            "Put both conditions in each block."
        )
    if design.smallest_p() * contrasts <= ALPHA:
        return ""
    apart, pairs = units_needed(contrasts)
    return (
        f"There are too few units for a p-value. It takes {apart} in each condition, or {pairs} that are in "
        "both, and more where blocks divide them. More recordings of the same units do not help."
    )


def _unresolved(
    entries: Sequence[Entry], readable: Sequence[bool], problems: Sequence[str | None], contrast: Contrast
) -> str:
    """The few recordings that resolve are the most active ones, and do not stand for their condition."""
    for condition in (contrast.reference, contrast.condition):
        rows = zip(entries, readable, problems, strict=True)
        own = [problem for entry, each, problem in rows if each and entry.condition == condition]
        failed = Counter(problem for problem in own if problem)
        if 2 * failed.total() > len(own):
            return (
                f"It cannot be resolved in {failed.total()} of {counted(len(own), 'recording')} "
                f"of {condition}. {failed.most_common(1)[0][0]}"
            )
    return ""


def _differences(design: Design, recorded: Sequence[Summary], contrast: Contrast) -> list[str]:
    names = [name for name in EXTENT if differs(design, recorded, name, surely=True)]
    if "cells" in names and "active_cells" in names:
        names.remove("active_cells")
    if differs(design, recorded, firing := firing_measure(design, recorded), surely=True):
        names.append(firing)
    found = []
    for name in names:
        values, nuisance = design.means(column(recorded, name)), NUISANCES[name]
        before, after = (_rounded(np.nanmean(values[design.treated == side])) for side in (False, True))
        found.append(
            f"{nuisance.label}: {after}{nuisance.unit} in {contrast.condition}, "
            f"{before} in {contrast.reference}"
        )
    return found


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}"


def _steps(used: Sequence[Footing]) -> list[str]:
    first, steps = used[0].matching, []
    if first.rate:
        steps.append(
            f"slowed to {_rounded(first.rate)} Hz, once by picking frames and once by averaging them"
        )
    if first.seconds:
        steps.append(f"cut to their first {first.seconds:.0f} s")
    if first.cells:
        steps.append(f"taken once with {first.cells} cells drawn at random, and once with all")
    if noise := next((each.matching.noise for each in used if each.matching.noise), None):
        steps.append(
            f"given added noise{'' if first.noise else ' after averaging'}, up to {noise:.2g} of their peaks"
        )
    return steps


def _labels(entries: Sequence[Entry]) -> pl.DataFrame:
    rows = [(entry.name, entry.condition, entry.unit, entry.block or None) for entry in entries]
    return pl.DataFrame(rows, dict.fromkeys(("path", "condition", "unit", "block"), pl.String), orient="row")


def _figures(summaries: Sequence[Summary], names: Sequence[str]) -> list[pl.Series]:
    return [pl.Series(name, column(summaries, name), nan_to_null=True) for name in names]


def _measures(
    measured: Mapping[Footing, Sequence[Summary]], names: Sequence[str], problem: str
) -> list[pl.Series]:
    return [
        *_figures(next(iter(measured.values())), names),
        pl.Series(problem, _problems(measured), pl.String),
    ]
