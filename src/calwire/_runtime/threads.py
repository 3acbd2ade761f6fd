"""Work on many cells at once."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from calwire._runtime.progress import track

Answer = TypeVar("Answer")


@cache
def _blas() -> ThreadpoolController:
    # SciPy brings a BLAS of its own, and only those that are loaded can be limited.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController().select(user_api="blas")


def one_blas_thread() -> AbstractContextManager[object]:
    return _blas().limit(limits=1)


def in_threads(work: Callable[[int], Answer], count: int, label: str) -> list[Answer]:
    """``work(0)`` to ``work(count - 1)``, on as many threads as BLAS may use, each with one BLAS thread."""
    threads = max((library["num_threads"] for library in _blas().info()), default=1)
    if threads == 1:
        return [work(index) for index in track(range(count), label)]
    with one_blas_thread():
        pool = ThreadPoolExecutor(threads)
        try:
            return [
                job.result() for job in track([pool.submit(work, index) for index in range(count)], label)
            ]
        finally:
            pool.shutdown(cancel_futures=True)
