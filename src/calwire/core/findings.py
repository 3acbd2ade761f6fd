"""What the audit has to say about a recording."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """The outcome of one check.

    Attributes
    ----------
    check : str
        What was looked for, such as "motion".
    status : {"clear", "corrected", "flagged", "skipped"}
        Nothing was found; it was found and mended; it was found and remains; it could not be looked for.
    text : str
        A sentence or two for the user.
    """

    check: str
    status: Literal["clear", "corrected", "flagged", "skipped"]
    text: str

    @property
    def found(self) -> bool:
        return self.status in ("corrected", "flagged")
