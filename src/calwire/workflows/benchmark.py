"""Every method against known wiring, and what each preprocessing step adds."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from calwire._runtime.progress import track
from calwire.analysis.evaluation import Evaluation, evaluate
from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.inference.pipeline import usable_part
from calwire.inference.request import find_method
from calwire.io.outputs import write_table
from calwire.io.writing import new_folder, protect_inputs
from calwire.methods import METHODS, Method
from calwire.report import accuracy_figures
from calwire.report.style import save_figures
from calwire.signals import Activity
from calwire.signals.audit import Audited
from calwire.workflows.accuracy import Examples
from calwire.workflows.jobs import names_of

# Each step keeps those before it; the last is the default.
STEPS: dict[str, dict[str, Any]] = {
    "raw traces": {"detector": "none", "burst_level": None, "same_bin": False},
    "+ spike detection": {"burst_level": None, "same_bin": False},
    "+ burst mask": {"same_bin": False},
    "+ same bin": {},
}
WARM_UP_FRAMES, WARM_UP_CELLS = 5000, 10
FALSE_POSITIVE_GRID = np.linspace(0, 1, 1001)


@dataclass
class Benchmark:
    """Measurements so far. Recordings are added one at a time, so only one is ever in memory."""

    methods: Sequence[Method]
    with_steps: bool = True
    rows: list[dict[str, Any]] = field(default_factory=list)
    step_rows: list[dict[str, Any]] = field(default_factory=list)
    curves: dict[str, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))
    skipped: list[str] = field(default_factory=list)

    def add(self, name: str, recording: Recording, wiring: np.ndarray) -> None:
        usable = usable_part(recording)
        *partial_steps, last_step = STEPS
        switches = STEPS["raw traces"].keys()
        stepped = [each for each in self.methods if self.with_steps and switches <= {*each.activity_options}]
        for step in track(partial_steps, f"Preprocessing steps on {name}"):
            shared = Activity(usable.recording, **STEPS[step])
            for method in stepped:
                if measured := self._measure(method, shared, usable, wiring, f"{name}, {step}"):
                    self._add_step(name, method, step, measured[0])
        for method in track(self.methods, f"Methods on {name}"):
            if method.name not in self.curves:
                _warm_up(method, usable.recording)
            # A fresh Activity makes each time what that method would take alone.
            if measured := self._measure(method, Activity(usable.recording), usable, wiring, name):
                self._add_row(name, method, *measured)
                if method in stepped:
                    self._add_step(name, method, last_step, measured[0])

    def write(self, folder: Path) -> None:
        if not self.rows:
            raise InputError(f"No method could run. {self.skipped[0]}")
        table = pl.DataFrame(self.rows)
        write_table(table, folder / "benchmark.csv")
        curves = {
            method: (FALSE_POSITIVE_GRID, np.mean(self.curves[method], axis=0), auroc)
            for method, auroc in mean_by_method(table).select("method", "auroc").iter_rows()
        }
        figures = {"roc": accuracy_figures.roc(curves)}
        if self.step_rows:
            steps = pl.DataFrame(self.step_rows)
            write_table(steps, folder / "steps.csv")
            figures["steps"] = accuracy_figures.steps(mean_by_step(steps))
        save_figures(figures, folder)

    def _measure(
        self, method: Method, activity: Activity, usable: Audited, wiring: np.ndarray, label: str
    ) -> tuple[Evaluation, float] | None:
        start = time.perf_counter()
        try:
            estimate = method.run(activity)
        except InputError as error:
            self.skipped.append(f"Skipped {method.name} on {label}: {error}")
            return None
        seconds = time.perf_counter() - start
        return evaluate(usable.widen(usable.mend(estimate.scores)), wiring), seconds

    def _add_step(self, name: str, method: Method, step: str, accuracy: Evaluation) -> None:
        self.step_rows.append(
            {"recording": name, "method": method.name, "step": step, "auroc": accuracy.auroc}
        )

    def _add_row(self, name: str, method: Method, accuracy: Evaluation, seconds: float) -> None:
        self.rows.append({"recording": name, "method": method.name, **accuracy.figures, "seconds": seconds})
        curve = np.interp(FALSE_POSITIVE_GRID, accuracy.false_positive_rate, accuracy.true_positive_rate)
        self.curves[method.name].append(curve)


def benchmark_to_folder(
    examples: Examples, folder: Path, methods: Sequence[str] | None, with_steps: bool, overwrite: bool
) -> tuple[dict[str, pl.DataFrame], list[str]]:
    """Measure these methods, or all. Returns the tables to show by title, and what was skipped."""
    measured = Benchmark([find_method(name) for name in dict.fromkeys(methods or METHODS)], with_steps)
    protect_inputs(folder, examples.files)
    names = names_of(examples.paths)
    request = {"benchmark": names, "methods": [each.name for each in measured.methods]}
    with new_folder(folder, {"request": request}, overwrite) as draft:
        for name, (recording, wiring) in zip(names, examples.read(), strict=True):
            measured.add(name, recording, wiring)
        measured.write(draft)
    scope = names[0] if len(names) == 1 else f"mean over {len(names)} recordings"
    tables = {f"Methods: {scope}": mean_by_method(pl.DataFrame(measured.rows))}
    if measured.step_rows:
        tables["AUROC as each step is added"] = mean_by_step(pl.DataFrame(measured.step_rows))
    return tables, measured.skipped


def _warm_up(method: Method, recording: Recording) -> None:
    """Run a method on a scrap of the recording, so that its time leaves out loading and compiling."""
    scrap = Recording(recording.traces[:WARM_UP_FRAMES, :WARM_UP_CELLS], recording.rate)
    with suppress(InputError):
        method.run(Activity(scrap))


def mean_by_method(table: pl.DataFrame) -> pl.DataFrame:
    """The benchmark's table averaged over recordings, best first."""
    means = table.drop("recording").group_by("method", maintain_order=True).mean()
    return means.sort("auroc", descending=True, maintain_order=True)


def mean_by_step(steps: pl.DataFrame) -> pl.DataFrame:
    """Mean AUROC with a row for each method and a column for each step."""
    return steps.pivot("step", index="method", values="auroc", aggregate_function="mean")
