"""Why a recording cannot show its wiring, with the cells concerned. `explore` and `infer` both say this."""

from __future__ import annotations

import numpy as np

from calwire.core.recording import Recording
from calwire.methods.resolvable import extent_problems, transient_causes

NAMES_LISTED = 12


def wiring_causes(recording: Recording) -> dict[str, str]:
    """Each reason for which the default method declines an audited recording, and the same with its cells."""
    from calwire.methods.learned.spike_estimates import Pieces

    transients = Pieces(recording).transients
    return {problem: problem for problem in extent_problems(recording)} | {
        problem: f"{problem} {_concerning(np.flatnonzero(cells), recording.names)}"
        for problem, cells in transient_causes(transients).items()
    }


def lines_of_decline(unresolved: str, recording: Recording) -> list[str]:
    """A method's reasons for declining, a line each."""
    causes = {problem: line for problem, line in wiring_causes(recording).items() if problem in unresolved}
    return list(causes.values()) if " ".join(causes) == unresolved else [unresolved]


def _concerning(cells: np.ndarray, names: list[str]) -> str:
    if len(cells) == len(names):
        return "This concerns every cell."
    listed = ", ".join(names[cell] for cell in cells[:NAMES_LISTED])
    more = f" and {len(cells) - NAMES_LISTED:,} more" * (len(cells) > NAMES_LISTED)
    return f"This concerns {len(cells):,} of the {len(names):,} usable cells: {listed}{more}."
