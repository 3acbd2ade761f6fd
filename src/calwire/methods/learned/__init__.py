"""The default method: small neural networks, trained on calwire's simulator. See docs/learned.md.

The modules that do the work load Numba and SciPy, so they are imported on first use.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from calwire.methods.estimate import Estimate
    from calwire.signals import Activity


def link_probabilities(activity: Activity) -> Estimate:
    from calwire.methods.learned.inference import estimate

    return estimate(activity)
