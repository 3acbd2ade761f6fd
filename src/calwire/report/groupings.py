"""The ways to colour and order cells, for the page and the figures alike."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from calwire.core.result import Result
from calwire.core.result_tables import label_columns
from calwire.report import words

if TYPE_CHECKING:
    import polars as pl

DEGREE = "degree"  # the one grouping that depends on the choice of links
NUMBERED = ("module", "assembly")  # measures that give each cell the number of its group
# None is a colour of the arrows.
GROUP_COLOURS = (
    "#009e73", "#e69f00", "#56b4e9", "#882255", "#999933",
    "#332288", "#cc79a7", "#661100", "#e6d72e", "#8f7fff",
)  # fmt: skip
OTHER_GROUPS, NO_GROUP = "#52606d", "#c5ced6"


@dataclass(frozen=True, eq=False)
class Grouping:
    """Each cell's index into `groups` or, if that is None, a quantity. NaN for a cell that has neither."""

    values: np.ndarray
    groups: list[str] | None = None

    @property
    def colours(self) -> list[str]:
        """The colour of each group. Those beyond the colours that can be told apart share one."""
        count = len(self.groups or ())
        return [*GROUP_COLOURS, *[OTHER_GROUPS] * count][:count]

    @property
    def order(self) -> np.ndarray:
        """The cells by group, or from the highest quantity down; those with neither come last."""
        return np.argsort(self.values if self.groups else -self.values, kind="stable")

    @property
    def key(self) -> list[tuple[str, str]]:
        """What each colour stands for, apart from a quantity's scale."""
        key = list(zip(self.groups or (), GROUP_COLOURS, strict=False))
        if others := len(self.groups or ()) - len(key):
            key.append((words.counted(others, "other"), OTHER_GROUPS))
        return key + [("none", NO_GROUP)] * bool(np.isnan(self.values).any())


def groupings(result: Result) -> dict[str, Grouping]:
    """By name, every grouping that this result has but `DEGREE`: labels, module, assembly and sign."""
    found = {}
    for name, column in label_columns(result).items():
        if grouping := _by_label(column):
            found[f"label_{name}" if name in (*NUMBERED, "sign", DEGREE) else name] = grouping
    measured = {name: values for each in result.measures.values() for name, values in each.cells.items()}
    for name in NUMBERED:
        if name in measured and (known := np.isfinite(measured[name])).any():
            numbers = np.unique(measured[name][known])
            values = np.where(known, np.searchsorted(numbers, measured[name]), np.nan)
            found[name] = Grouping(values, [f"{number:.0f}" for number in numbers])
    if result.inhibitory_cells is not None and not result.unresolved:
        values = np.where(np.isnan(result.inhibitory_cells), np.nan, words.likely_inhibitory(result))
        found["sign"] = Grouping(values, ["more likely excitatory", "more likely inhibitory"])
    return found


def default_grouping(found: dict[str, Grouping]) -> str | None:
    """The first label that has a colour for each value, or else the modules or the assemblies."""
    for name, grouping in found.items():
        if name in NUMBERED or (name != "sign" and 0 < len(grouping.groups or ()) <= len(GROUP_COLOURS)):
            return name
    return None


def _by_label(column: pl.Series) -> Grouping | None:
    """None if the label is the same for all cells, or is nearly a name for each."""
    texts = [None if value is None or value != value else str(value) for value in column]
    counts = Counter(text for text in texts if text is not None)
    if len(set(texts)) < 2:
        return None
    numeric = column.dtype.is_numeric()
    if len(counts) <= len(GROUP_COLOURS):
        groups = sorted(counts, key=lambda text: (float(text) if numeric else 0, text))
    elif numeric:
        values = column.cast(float).to_numpy()
        return Grouping(np.where(np.isfinite(values), values, np.nan))
    elif len(counts) <= len(texts) / 2:
        groups = [text for text, _ in counts.most_common()]
    else:
        return None
    index: dict[str | None, int] = {text: number for number, text in enumerate(groups)}
    return Grouping(np.array([index.get(text, np.nan) for text in texts], float), groups)
