"""The inverse of a covariance, in a third of the work of a general one."""

from __future__ import annotations

from contextlib import nullcontext

import numpy as np
from scipy.linalg import lapack

from calwire._runtime.threads import one_blas_thread

# Below this size LAPACK's threads mostly wait for each other, and on a busy machine for very long.
_FEWEST_ROWS_FOR_THREADS = 2000


def symmetric_inverse(matrix: np.ndarray) -> np.ndarray:
    """Of a positive definite float64 matrix, which is left as it is."""
    with one_blas_thread() if len(matrix) < _FEWEST_ROWS_FOR_THREADS else nullcontext():
        factor, failed = lapack.dpotrf(matrix.T)
        if failed:
            return np.linalg.inv(matrix)  # rounding has spoiled a barely definite one
        inverse = lapack.dpotri(factor, overwrite_c=True)[0]
    inverse += np.triu(inverse, 1).T
    return inverse.T
