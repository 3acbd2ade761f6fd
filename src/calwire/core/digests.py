"""Digests that tell whether data has changed. They are fast, and no proof against deliberate tampering."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_128


def digest_of(*parts: Any) -> str:
    """A digest of every value in these arrays, and of any other parts as JSON."""
    digest = xxh3_128()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(as_json([part.dtype.str, part.shape]).encode())
            digest.update(np.ascontiguousarray(part).data)
        else:
            digest.update(as_json([part]).encode())
    return digest.hexdigest()


def file_digest(path: Path) -> str:
    """A digest of a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxh3_128).hexdigest()  # type: ignore[arg-type]


def as_json(value: Any) -> str:
    """JSON in which NumPy's types are plain numbers and lists, and anything else unknown is text."""
    return json.dumps(value, default=lambda item: item.tolist() if hasattr(item, "tolist") else str(item))


def as_stored(value: Any) -> Any:
    """The value as it will read back from a JSON file."""
    return json.loads(as_json(value))
