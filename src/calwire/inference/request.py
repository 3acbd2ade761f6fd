"""What an inference is asked to do: its method, options and input, checked before any work."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from calwire._runtime.memory import bytes_held, size_text
from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.methods import DEFAULT_METHOD, METHODS, Method
from calwire.signals import ACTIVITY_OPTIONS

MIN_FRAMES = 120
FRAMES_HASHED_WHOLE = 512
MOST_CELLS = 20_000


def find_method(name: str | None) -> Method:
    if name is not None and name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose from: {', '.join(METHODS)}.")
    return METHODS[name or DEFAULT_METHOD]


def split_options(
    method: Method, options: Mapping[str, Any], seed: int = 0
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The method's own options with their defaults filled in, and the options for its Activity."""
    known = [*method.options, *method.activity_options]
    if unknown := [name for name in options if name not in known]:
        owners = [
            name for name, each in METHODS.items() if unknown[0] in (*each.options, *each.activity_options)
        ]
        raise InputError(
            f"The method {method.name} has no option {unknown[0]!r}. "
            f"Its options: {', '.join(known) or 'none'}."
            + (f" Methods that have it: {', '.join(owners)}." if owners else "")
        )
    given = {"seed": seed, **options}
    own = {name: given.get(name, default) for name, default in method.options.items()}
    steps = {name: options[name] for name in ACTIVITY_OPTIONS if name in options}
    return own, method.combiner.shared_steps(own["model"], steps) if method.combiner else steps


def check_request(recording: Recording, method: str | None, options: Mapping[str, Any]) -> None:
    """Refuse, from its shape alone, a recording that this method cannot work on here."""
    check_type(recording)
    chosen = find_method(method)
    own = {name: options.get(name, default) for name, default in chosen.options.items()}
    check_size(
        recording.cells, recording.frames, needed=chosen.memory(recording.cells, recording.frames, **own)
    )
    chosen.check_memory(recording.cells, recording.frames, own, bytes_held(recording.traces))


def check_type(recording: Recording) -> None:
    if not isinstance(recording, Recording):
        raise InputError(
            f"A Recording is needed, not a {type(recording).__name__}. Make one with "
            "calwire.load(path) or calwire.Recording(traces, rate)."
        )


def request_for(
    recording: Recording,
    method: str | None = None,
    *,
    clean: bool = True,
    seed: int = 0,
    intervals: bool = False,
    reliability: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """All that decides what `infer` returns for these arguments, as JSON values."""
    chosen = find_method(method)
    own_options, activity_options = split_options(chosen, options, seed)
    asked = own_options | activity_options
    # A model counts by its content: the same name may since have been trained again.
    if isinstance(model := asked.get("model"), str | Path) and Path(model).is_file():
        asked["model"] = hashlib.sha256(Path(model).read_bytes()).hexdigest()
    return as_stored(
        {
            "input_digest": digest(recording),
            "method": chosen.name,
            "clean": clean,
            "intervals": intervals and {"seed": seed},
            "reliability": reliability,
            "options": asked,
        }
    )


def digest(recording: Recording) -> str:
    """A fingerprint that changes with any one value of a recording, and with the order of its cells."""
    bits = recording.traces.view(np.uint32)
    # Hashing every byte would take as long as the inference, so most frames enter by an exact checksum.
    checksums = bits.sum(axis=1, dtype=np.uint32)
    whole_frames = bits[:: max(1, recording.frames // FRAMES_HASHED_WHOLE)]
    about = [bits.shape, recording.rate, recording.names, recording.joins, recording.positions]
    parts = (checksums.tobytes(), whole_frames.tobytes(), recording.keep.tobytes(), _as_json(about).encode())
    return hashlib.sha256(b"".join(parts)).hexdigest()


def check_size(cells: int, frames: int, kind: str = "", needed: float | None = None) -> None:
    """Refuse a size that no method can work with. `needed` is the memory that it would take, if known."""
    if cells < 2:
        raise InputError(f"There is only one {kind}cell, so no pair to score. Give two or more.")
    if frames < MIN_FRAMES:
        raise InputError(
            f"There are too few {kind}frames: {frames}, of {cells} cells. Record at least {MIN_FRAMES}, "
            "or give --cells-in-rows if the two are swapped."
        )
    if cells > MOST_CELLS:
        cost = f" They would need about {size_text(needed)} of memory." if needed else ""
        raise InputError(
            f"There are {cells:,} cells, and the limit is {MOST_CELLS:,}.{cost} "
            "Give fewer cells, or --cells-in-rows if frames and cells are swapped."
        )


def _as_json(value: Any) -> str:
    return json.dumps(value, default=lambda item: item.tolist() if hasattr(item, "tolist") else str(item))


def as_stored(values: Mapping[str, Any]) -> dict[str, Any]:
    """The values as they will read back from run.json: no paths, no NumPy types."""
    return json.loads(_as_json(values))
