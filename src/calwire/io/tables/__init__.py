"""Tables of traces as people save them: text, workbooks and Parquet.

`parsing` finds the table in a file, and `traces` finds the cells and the times in the table.
"""

from __future__ import annotations

from pathlib import Path

from calwire.io.tables.text import PARQUET_SUFFIXES, TEXT_SUFFIXES, WORKBOOK_SUFFIXES
from calwire.io.tables.traces import read

__all__ = ["accepts", "read"]


def accepts(path: Path) -> bool:
    name = path.name.lower()
    packed = name.endswith((*WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES))
    return path.is_file() and (packed or name.removesuffix(".gz").endswith(TEXT_SUFFIXES))
