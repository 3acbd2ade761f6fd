"""The work folder. Each step's output appears whole or not at all, so a stopped run resumes."""

from __future__ import annotations

import shutil
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from calwire._runtime.threads import one_blas_thread

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Store:
    folder: Path
    seed: int
    workers: int = 2
    real_spikes: Path | None = None

    def path(self, step: str, item: str) -> Path:
        return self.folder / step / f"{item}.npz"

    def read(self, step: str, item: str, *names: str) -> Arrays:
        with np.load(self.path(step, item)) as stored:
            return {name: stored[name] for name in names or stored.files}

    def write(self, step: str, item: str, arrays: Arrays) -> None:
        path = self.path(step, item)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".partial").open("wb") as file:
            np.savez(file, **arrays)
        path.with_suffix(".partial").replace(path)

    def holds(self, step: str, item: str) -> bool:
        """Whether an item was made and is not empty, as one that inference would decline is."""
        with np.load(self.path(step, item)) as stored:
            return bool(stored.files)

    def discard(self, step: str) -> None:
        shutil.rmtree(self.folder / step, ignore_errors=True)

    def fill(self, step: str, items: Iterable[str], make: Callable[[Store, str], Arrays]) -> None:
        """Make each item of a step that is not there yet, a process to a core."""
        missing, started = [item for item in items if not self.path(step, item).exists()], time.monotonic()
        if missing:
            each = map if self.workers == 1 else _pool(self.workers).map
            seconds = sum(each(partial(self._make_one, step, make), missing))
            print(
                f"{step}: {len(missing)} in {time.monotonic() - started:.0f} s, {seconds:.0f} s of CPU",
                flush=True,
            )

    def _make_one(self, step: str, make: Callable[[Store, str], Arrays], item: str) -> float:
        started = time.process_time()
        with one_blas_thread():
            self.write(step, item, make(self, item))
        return time.process_time() - started


@cache
def _pool(workers: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(workers, get_context("spawn"))
