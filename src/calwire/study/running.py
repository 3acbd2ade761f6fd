"""A whole study: measure every recording as it is, then test each contrast."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from calwire.analysis import activity, wiring
from calwire.core.comparison import FAMILIES, Comparison, Contrast, Sample
from calwire.errors import InputError
from calwire.study.confounds import Limits, describe_confounds, limits_to_try
from calwire.study.design import Design
from calwire.study.matching import Matching
from calwire.study.statistics import ALPHA
from calwire.study.table import Entry, Study
from calwire.study.verdicts import Retest, judge, retests_within, retests_without_traces
from calwire.study.work import ACTIVITY, COACTIVITY, EXTENT, WIRING, Job, Summary, column, has_traces

# Gives the summary of each job, in order.
Summariser = Callable[[Sequence[Job]], Iterable[Summary]]


def compare_study(
    study: Study,
    contrasts: Sequence[tuple[str, ...]],
    summariser: Summariser,
    *,
    activity_only: bool = False,
    clean: bool = True,
    seed: int = 0,
) -> Comparison:
    """Test each contrast, which lists its conditions with the reference first."""
    jobs = [Job(entry.source, clean, seed, wiring=not activity_only) for entry in study.entries]
    measured = _Measured(study, jobs, summariser)
    _refuse_unreadable(contrasts, study.entries, measured.recorded)
    families = ("activity",) if activity_only else FAMILIES
    found = [_ContrastTest(measured, conditions, len(contrasts)).run(families) for conditions in contrasts]
    known = {**wiring.LABELS, **activity.LABELS, **COACTIVITY}
    labels = {name: known[name] for name in (*ACTIVITY, *WIRING)}
    table = _recordings_table(study.entries, measured.recorded, activity_only)
    return Comparison(study.name, found, table, labels, study.notes)


class _Measured:
    """A study's recordings, each measured at most once under each matching."""

    def __init__(self, study: Study, jobs: list[Job], summariser: Summariser) -> None:
        self.study, self._jobs, self._summariser = study, jobs, summariser
        self._done: dict[Job, Summary] = {}
        self.recorded = self._run(jobs)

    def matched(self, matchings: dict[int, Matching], wiring: bool) -> list[Summary]:
        """A summary for every recording. Those without a matching are as recorded."""
        jobs = list(self._jobs)
        for index, matching in matchings.items():
            if matching != Matching():
                jobs[index] = replace(jobs[index], matching=matching, wiring=wiring)
        return self._run(jobs)

    def _run(self, jobs: list[Job]) -> list[Summary]:
        if new := [job for job in dict.fromkeys(jobs) if job not in self._done]:
            self._done.update(zip(new, self._summariser(new), strict=True))
        return [self._done[job] for job in jobs]


@dataclass
class _ContrastTest:
    measured: _Measured
    conditions: tuple[str, ...]
    contrasts: int  # in the whole study

    def run(self, families: Sequence[str]) -> Contrast:
        recorded, design = self.measured.recorded, self._design("activity")
        contrast = Contrast(self.conditions, self.measured.study.trend, self._sample(design))
        contrast.confounds = describe_confounds(design, recorded, self.conditions)
        for family in families:
            if family == "wiring" and (problem := self._why_no_wiring()):
                contrast.untested[family] = problem
                continue
            design = self._design(family)
            if problem := self._why_too_few(design):
                contrast.untested[family] = problem
            judge(contrast, family, design, recorded, self._retests(family, design, contrast), self.contrasts)
        return contrast

    @property
    def _readable(self) -> list[tuple[Entry, Summary]]:
        rows = zip(self.measured.study.entries, self.measured.recorded, strict=True)
        return [
            (entry, each) for entry, each in rows if entry.condition in self.conditions and not each.problem
        ]

    def _design(self, family: str) -> Design:
        entries, level = self.measured.study.entries, {name: at for at, name in enumerate(self.conditions)}
        levels = [
            None
            if each.problem or (family == "wiring" and each.wiring_problem)
            else level.get(entry.condition)
            for entry, each in zip(entries, self.measured.recorded, strict=True)
        ]
        return Design.of(
            [entry.unit for entry in entries], [entry.block for entry in entries], levels, len(level)
        )

    def _sample(self, design: Design) -> Sample:
        units = np.bincount(design.level, minlength=design.levels).tolist()
        blocks = {block for row in design.recordings for block in row} - {""}
        return Sample(
            units, design.paired, len(design.used), len(blocks), len(self._readable) - len(design.used)
        )

    def _why_too_few(self, design: Design) -> str | None:
        if design.smallest_p() <= ALPHA:
            return None
        if unread := set(self.conditions) - {entry.condition for entry, _ in self._readable}:
            return f"No recording of {min(unread)} can be used."
        if not design.unit:
            return (
                "No block holds units of two conditions, so the condition cannot be told from the block. "
                "Put each condition in each block."
            )
        return (
            "There are too few units for a p-value. For two conditions it takes 4 in each condition, or 6 "
            "that are in both, and more where blocks divide them. "
            "More recordings of the same units do not help."
        )

    def _why_no_wiring(self) -> str | None:
        # The few recordings that resolve are the most active ones, and do not stand for their condition.
        for condition in self.conditions:
            own = [each.wiring_problem for entry, each in self._readable if entry.condition == condition]
            failed = Counter(filter(None, own))
            if 2 * failed.total() > len(own):
                return (
                    f"It cannot be resolved in {failed.total()} of {len(own)} recordings of {condition}. "
                    f"{failed.most_common(1)[0][0]}"
                )
        if len({each.method for _, each in self._readable if not each.wiring_problem}) > 1:
            return (
                "The results come from different methods, options or releases of calwire. "
                "Infer them all alike, or give the recordings themselves."
            )
        return None

    def _retests(self, family: str, design: Design, contrast: Contrast) -> Iterator[Retest]:
        """Matches the recordings only as the tests are asked for, and notes in the contrast what was done."""
        recorded, entries = self.measured.recorded, self.measured.study.entries
        tried = limits_to_try(design, recorded, wiring=family == "wiring")
        if all(limits.events is not None for limits in tried):
            tried.insert(0, Limits(confounds=()))  # firing is then allowed for on the recordings as they are
        steps, stored = [], False
        for limits in tried:
            matchings = {index: limits.matching(recorded[index]) for index in design.used}
            needed = [entries[index].source for index, each in matchings.items() if each != Matching()]
            if all(map(has_traces, needed)):
                steps += limits.steps() if needed else []
                measured = self.measured.matched(matchings, family == "wiring")
                yield from retests_within(limits, family, design, measured)
            else:
                stored = True
                yield from retests_without_traces(limits, family, design, recorded)
        if steps:
            done = ", ".join(dict.fromkeys(steps))
            contrast.checks.append(f"Changes in {family} were tested again with the recordings {done}.")
        if stored:
            contrast.checks.append(
                f"Changes in {family} were adjusted for confounds by regression, since finished results hold "
                "no traces to match. The recordings themselves would give a sharper test."
            )


def _refuse_unreadable(
    contrasts: Sequence[tuple[str, ...]], entries: Sequence[Entry], recorded: Sequence[Summary]
) -> None:
    """Stop unless some contrast has usable recordings in two of its conditions."""
    rows = list(zip(entries, recorded, strict=True))
    read = {entry.condition for entry, summary in rows if summary.problem is None}
    if any(len(read.intersection(conditions)) > 1 for conditions in contrasts):
        return
    entry, summary = next(row for row in rows if row[0].condition not in read)
    raise InputError(f"No recording of {entry.condition!r} can be used. {entry.name}: {summary.problem}")


def _recordings_table(entries: Sequence[Entry], recorded: list[Summary], activity_only: bool) -> pl.DataFrame:
    def figures(names: Sequence[str]) -> list[pl.Series]:
        return [pl.Series(name, column(recorded, name), nan_to_null=True) for name in names]

    rows = [(entry.name, entry.condition, entry.unit, entry.block or None) for entry in entries]
    table = pl.DataFrame(rows, dict.fromkeys(("path", "condition", "unit", "block"), pl.String), orient="row")
    problems = pl.Series("problem", [each.problem for each in recorded], pl.String)
    table = table.with_columns(*figures((*EXTENT, *ACTIVITY)), problems)
    if not activity_only:
        problems = pl.Series("wiring_problem", [each.wiring_problem for each in recorded], pl.String)
        table = table.with_columns(*figures(("links_per_cell", *WIRING)), problems)
    return table.cast({"cells": pl.Int64, "active_cells": pl.Int64})
