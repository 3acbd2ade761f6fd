"""The work folder. Each step's output appears whole or not at all, so a stopped run resumes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from rich.progress import track
from threadpoolctl import threadpool_limits

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Store:
    folder: Path
    seed: int
    workers: int = 2

    def path(self, step: str, item: int | str) -> Path:
        return self.folder / step / f"{item}.npz"

    def read(self, step: str, item: int | str, *names: str) -> Arrays:
        with np.load(self.path(step, item)) as stored:
            return {name: stored[name] for name in names or stored.files}

    def write(self, step: str, item: int | str, arrays: Arrays) -> None:
        path = self.path(step, item)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".partial").open("wb") as file:
            np.savez(file, **arrays)
        path.with_suffix(".partial").replace(path)

    def fill(self, step: str, items: Iterable[int], make: Callable[[Store, int], Arrays]) -> None:
        """Make each item of a step that is not there yet, a process to a core."""
        missing = [item for item in items if not self.path(step, item).exists()]
        if missing:
            pool = ProcessPoolExecutor(self.workers, get_context("spawn"))
            try:
                for job in track([pool.submit(self._make_one, step, item, make) for item in missing], step):
                    job.result()
            finally:
                pool.shutdown(cancel_futures=True)

    def _make_one(self, step: str, item: int, make: Callable[[Store, int], Arrays]) -> None:
        with threadpool_limits(1):
            self.write(step, item, make(self, item))
