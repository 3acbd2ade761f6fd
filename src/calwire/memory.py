"""Refuse work that cannot fit in this machine's memory, before it starts."""

from __future__ import annotations

import os

from calwire.errors import InputError


def require_memory(needed: float, what: str, remedy: str) -> None:
    if hasattr(os, "sysconf") and needed > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        raise InputError(f"{what} need about {needed / 1e9:.0f} GB, more memory than there is. {remedy}")
