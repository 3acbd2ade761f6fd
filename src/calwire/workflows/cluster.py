"""The mapper that works on a Dask cluster. See docs/clusters.md.

Jobs are handed out here, one to a worker. Left to Dask, a worker would hold several recordings at once, and
a job that kills its worker would bring the blame on those that wait beside it.
"""

from __future__ import annotations

import logging
import pickle
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from calwire import __version__
from calwire._runtime.progress import track
from calwire.errors import InputError
from calwire.io.drafts import recover, workspace_in
from calwire.io.writing import place_of_drafts
from calwire.workflows.batch import Failure, Mapper, attempt, in_turn

CONNECT_SECONDS = 5
FIRST_WORKER_SECONDS, NEXT_WORKER_SECONDS = 10, 120
MOST_WORKERS_LOST = 3  # by one job
_POLL_SECONDS = 0.05


@contextmanager
def mapper_for(scheduler: str | None, reads: Iterable[Path], writes: Path | None = None) -> Iterator[Mapper]:
    """The cluster at this address, or this process without one. The paths must be absolute.

    Workers must see the files that the jobs read, and the place of a folder that they write.
    """
    if scheduler is None:
        yield in_turn
        return
    with _connect(scheduler) as client, ExitStack() as stack:
        shared = [path for path in reads if path.exists()]
        if writes is not None:
            recover(writes)
            place = place_of_drafts(writes)
            if not place.exists():
                stack.callback(_remove_if_empty, place)
            # A worker may have a folder of the same name on its own disk, but not this one in it.
            shared.append(stack.enter_context(workspace_in(place)))
        yield Cluster(client, scheduler, shared).map


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            '--scheduler needs Dask. In calwire\'s checkout, run: pip install ".[cluster]"'
        ) from error
    # Dask logs with a traceback what is reported here in a sentence.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). "
            "Give the address that it printed on starting, such as tcp://10.0.0.5:8786."
        ) from error


class Cluster:
    """A scheduler's workers. Each is checked when it is first seen, and one that joins unfit is not used."""

    def __init__(self, client: Any, address: str, shared: Sequence[Path]) -> None:
        self.client, self.address, self.shared = client, address, shared
        self.faults: dict[str, str | None] = {}
        deadline = time.monotonic() + FIRST_WORKER_SECONDS
        while not self._fit_workers() and not self.faults:
            if time.monotonic() > deadline:
                raise InputError(
                    f"The scheduler at {address} has no workers. "
                    f"Start some with `dask worker {address}`, or wait until their jobs have started."
                )
            time.sleep(_POLL_SECONDS)
        if fault := next(filter(None, self.faults.values()), None):
            raise InputError(fault)

    def map(self, work: Callable[[Any], Any], jobs: Sequence[Any]) -> Iterator[Any]:
        finished = self._as_finished([pickle.dumps(partial(attempt, work, job)) for job in jobs])
        early: dict[int, Any] = {}
        for index in track(range(len(jobs)), "Recordings"):
            while index not in early:
                early.update([next(finished)])
            yield early.pop(index)

    def _as_finished(self, calls: Sequence[bytes]) -> Iterator[tuple[int, Any]]:
        # A local function travels whole, and the calls as bytes, so that the scheduler needs no calwire.
        def calwire_job(call: bytes) -> Any:
            return pickle.loads(call)()

        waiting, losses = deque(range(len(calls))), Counter[int]()
        running: dict[str, tuple[int, Any]] = {}
        last_had_workers = time.monotonic()
        while waiting or running:
            workers = self._fit_workers()
            for worker, (index, future) in list(running.items()):
                answer = self._answer(future)
                if answer is None and worker in workers:
                    continue
                del running[worker]
                future.release()
                if answer is not None:
                    yield index, answer[0]
                    continue
                losses[index] += 1
                if losses[index] < MOST_WORKERS_LOST:
                    waiting.append(index)  # last, in case it was the job that killed the worker
                else:
                    yield index, Failure(_KILLED)
            for worker in workers:
                if waiting and worker not in running:
                    index = waiting.popleft()
                    future = self.client.submit(calwire_job, calls[index], workers=[worker], pure=False)
                    running[worker] = index, future
            if workers:
                last_had_workers = time.monotonic()
            elif time.monotonic() - last_had_workers > NEXT_WORKER_SECONDS:
                yield from ((index, Failure(_NO_WORKERS_LEFT)) for index in waiting)
                return
            time.sleep(_POLL_SECONDS)

    def _answer(self, future: Any) -> tuple[Any] | None:
        """None while there is no outcome to be had, as when its worker died before handing it over."""
        from distributed import KilledWorker

        try:
            return (future.result(timeout=CONNECT_SECONDS),) if future.done() else None
        except TimeoutError:
            return None
        except KilledWorker:
            return (Failure(_KILLED),)
        except Exception as error:
            self._workers()
            return (Failure(f"The worker could not run it ({type(error).__name__}: {error})."),)

    def _workers(self) -> list[str]:
        lost = f"The scheduler at {self.address} is gone. Run the command again; finished work is kept."
        if self.client.status != "running":
            raise ConnectionError(lost)
        try:
            return list(self.client.nthreads())
        except (OSError, RuntimeError) as error:
            raise ConnectionError(lost) from error

    def _fit_workers(self) -> list[str]:
        def look(paths: list[str]) -> tuple[str | None, list[int]]:
            from importlib import import_module, util
            from os.path import exists

            version = import_module("calwire").__version__ if util.find_spec("calwire") else None
            return version, [index for index, path in enumerate(paths) if not exists(path)]

        workers = self._workers()
        if new := [worker for worker in workers if worker not in self.faults]:
            answers = self.client.run(look, list(map(str, self.shared)), workers=new, on_error="return")
            for worker, answer in answers.items():
                if not isinstance(answer, OSError):  # which is a worker that has just died
                    self.faults[worker] = self._fault(worker, answer)
        return [worker for worker in workers if self.faults.get(worker, "unchecked") is None]

    def _fault(self, worker: str, answer: tuple[str | None, list[int]] | Exception) -> str | None:
        same = "Start the workers from the same environment as this command."
        if isinstance(answer, Exception):
            return f"The worker {worker} cannot run calwire ({type(answer).__name__}: {answer}). {same}"
        version, unseen = answer
        if version != __version__:
            found = f"calwire {version}" if version else "no calwire"
            return f"The worker {worker} has {found}, and this is {__version__}. {same}"
        if unseen:
            return (
                f"The worker {worker} cannot see {self.shared[unseen[0]]}. Keep the inputs and the output "
                "on a file system that every worker has under the same path."
            )
        return None


_KILLED = "Every worker that took it died, most likely for lack of memory. Give the workers more."
_NO_WORKERS_LEFT = f"No worker was left for {NEXT_WORKER_SECONDS} s. Start some, and run the command again."
