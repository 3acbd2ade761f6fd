"""The same work on many recordings, where the failure of one is an outcome and stops no other."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from calwire._runtime.progress import track
from calwire.errors import InputError

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

# Like `map`, but it may give a Failure in place of an outcome.
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]

OUT_OF_MEMORY = "There is not enough memory. Use fewer cells, fewer frames or a shorter history."


@dataclass(frozen=True)
class Failure:
    """Why a job has no outcome."""

    problem: str


def attempt(work: Callable[[Job], Outcome], job: Job) -> Outcome | Failure:
    try:
        return work(job)
    except (InputError, OSError) as error:
        return Failure(str(error))
    except MemoryError:
        return Failure(OUT_OF_MEMORY)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Polars is no Exception
        place = traceback.extract_tb(error.__traceback__)[-1]
        return Failure(
            f"Unexpected {type(error).__name__} in {Path(place.filename).name}, line {place.lineno} "
            f"({error}). This is a fault in calwire; please report it."
        )


def in_turn(work: Callable[[Job], Outcome], jobs: Sequence[Job]) -> Iterator[Outcome | Failure]:
    """The mapper that works in this process."""
    for job in track(jobs, "Recordings") if len(jobs) > 1 else jobs:
        yield attempt(work, job)
