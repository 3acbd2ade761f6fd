"""Tables of traces as people save them: text, workbooks and Parquet.

`parsing` finds the table in a file, and `traces` finds the cells and the times in the table. `frames` reads
the smaller tables that go with a recording, such as positions, wiring and stimuli.
"""

from __future__ import annotations

from pathlib import Path

from calwire.io.tables.text import PARQUET_SUFFIXES, TEXT_SUFFIXES, WORKBOOK_SUFFIXES
from calwire.io.tables.traces import read

__all__ = ["accepts", "read"]


def accepts(path: Path) -> bool:
    """Whether the file's name is that of a table."""
    name = path.name.lower()
    packed = name.endswith((*WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES))
    return path.is_file() and (packed or name.removesuffix(".gz").endswith(TEXT_SUFFIXES))
