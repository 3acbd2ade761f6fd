"""The record of a training run: its commit, seed and data. It is shipped beside the weights."""

from __future__ import annotations

import hashlib
import json
import subprocess
from pathlib import Path
from typing import Any

from training.learned.families import FAMILIES, culture_names
from training.learned.families.real import recordings_in
from training.learned.store import Store

RECORD = "training.json"


def begin(store: Store, scale: float, families: list[str]) -> dict[str, Any]:
    """Record what this run is made from, and refuse to resume one that was made from anything else."""
    paths = recordings_in(store.real_spikes) if store.real_spikes else []
    if not paths and any(FAMILIES[family].needs_real_spikes for family in families):
        raise SystemExit("Give --real-spikes a folder with the .mat files that docs/contributing.md names.")
    settings = {
        "seed": store.seed,
        "cultures": {family: len(culture_names(family, scale)) for family in families},
        "real_spikes_sha256": {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths},
    }
    path = store.folder / "weights" / RECORD
    record = json.loads(path.read_text()) if path.exists() else settings | {"commits": []}
    if changed := [name for name in settings if record[name] != settings[name]]:
        raise SystemExit(
            f"{store.folder} holds a run with other settings ({', '.join(changed)}). Give a new folder."
        )
    if (commit := _commit()) not in record["commits"]:
        record["commits"].append(commit)
    write(store, record)
    return record


def write(store: Store, record: dict[str, Any]) -> None:
    (store.folder / "weights").mkdir(parents=True, exist_ok=True)
    (store.folder / "weights" / RECORD).write_text(json.dumps(record, indent=1) + "\n")


def _commit() -> str:
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True).stdout.strip()
