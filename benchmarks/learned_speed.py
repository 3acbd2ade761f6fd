"""The default method's time against one float32 product of the traces, and its peak memory."""

from __future__ import annotations

import argparse
import resource
from functools import partial
from timeit import repeat

import numpy as np
from reference import Reference

import calwire


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    Reference.add_arguments(parser)
    arguments = parser.parse_args()
    reference = Reference(arguments.reference, arguments.cache)
    for case in ("small-1", "small-3", "normal-1"):
        recording = reference.load(case)[0]
        # The best of several runs leaves out compiling.
        product = min(repeat(partial(np.matmul, recording.traces.T, recording.traces), number=1, repeat=3))
        seconds = min(repeat(partial(calwire.infer, recording), number=1, repeat=2))
        print(f"{case}: {seconds:.2f} s, {seconds / product:.0f} times the product's {product:.3f} s")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"peak memory {peak:.2f} GB, which includes rendering unless the cases were cached")


if __name__ == "__main__":
    main()
