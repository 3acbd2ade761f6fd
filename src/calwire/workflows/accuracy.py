"""Runs that need known wiring: recordings paired with theirs, a result's accuracy, and training."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from calwire._runtime.progress import track
from calwire.analysis.evaluation import evaluate
from calwire.core.recording import Recording
from calwire.errors import GuessWarning, InputError
from calwire.inference.limits import check_size
from calwire.inference.pipeline import usable_part
from calwire.io.formats.challenge import WIRING, file_beside
from calwire.io.result_folder import load_result
from calwire.io.source import Source
from calwire.io.stored import naming
from calwire.io.wiring import load_wiring
from calwire.io.writing import new_files, protect_inputs, signed
from calwire.methods import METHODS
from calwire.report import words

MODEL_SIGNATURE = b'\n  "shared_steps": {'


@dataclass(frozen=True)
class WiringFile:
    """A file of known wiring, and the user's answers to what it leaves open."""

    path: Path
    columns: str | None = None
    numbers: str | None = None

    def load(
        self, cells: int | None, names: Sequence[str] | None, notes: list[str], complete: bool = False
    ) -> np.ndarray:
        """The matrix; `notes` gets what was taken from where. With `complete`, no pair may be untested."""
        with warnings.catch_warnings(action="ignore", category=GuessWarning):
            wiring = load_wiring(
                self.path, cells, names, columns=self.columns, numbers=self.numbers, notes=notes
            )
        if complete and np.isnan(wiring[~np.eye(len(wiring), dtype=bool)]).any():
            raise InputError(
                f"{self.path}: Some pairs are untested, and this command needs to know every pair. "
                "List only the links, or give every pair a weight."
            )
        return np.nan_to_num(wiring) if complete else wiring


class Examples:
    """Recordings with their wiring, each read only when its turn comes.

    Without `truths`, the wiring of fluorescence_X is network_X.txt beside it. `answers` are for each
    WiringFile, and `notes` gathers what was taken from where.
    """

    def __init__(self, sources: Sequence[Source], truths: Sequence[Path] | None, **answers: Any) -> None:
        if truths and len(truths) != len(sources):
            raise InputError(f"Give --truth once for each of the {len(sources)} inputs, in their order.")
        self.paths = [source.path for source in sources]
        truths = truths or [_wiring_beside(path) for path in self.paths]
        self.truths = [WiringFile(path, **answers) for path in truths]
        self.files = [*self.paths, *truths]
        self.sources = sources
        self.notes: list[str] = []

    def read(self, complete: bool = False) -> Iterator[tuple[Recording, np.ndarray]]:
        """Each recording and its wiring. With `complete`, no pair may be untested."""
        for source, truth in track(list(zip(self.sources, self.truths, strict=True)), "Recordings"):
            recording = source.load()
            with naming(source.path):
                check_size(recording.cells, recording.frames)
            notes = list(recording.notes)
            wiring = truth.load(recording.cells, recording.names, notes, complete)
            self.notes.append(f"{source.path.name}: {' '.join(notes)}")
            yield recording, wiring


def evaluate_folder(folder: Path, network: WiringFile, kind: str) -> tuple[dict[str, float], list[str]]:
    """A stored result's accuracy, as figures and as sentences."""
    result = load_result(folder)
    with naming(folder):
        result.scores_of(kind)  # refuses a kind that the result lacks
    notes: list[str] = []
    wiring = network.load(result.cells, result.names, notes)
    with naming(network.path):
        accuracy = evaluate(result, wiring, kind=kind)
    unresolved = [f"These scores are no evidence of wiring. {result.unresolved}"] * bool(result.unresolved)
    return accuracy.figures, [words.accuracy(accuracy), *unresolved, *notes]


def train_to_file(
    examples: Examples, output: Path, method: str, options: Mapping[str, Any], overwrite: bool
) -> list[str]:
    """Fit a method that can be trained, write its model, and return what to print."""
    trainable = {name: each.combiner for name, each in METHODS.items() if each.combiner}
    if method not in trainable:
        raise InputError(f"The method {method!r} cannot be trained. Choose from: {', '.join(trainable)}.")

    def audited(recording: Recording, wiring: np.ndarray) -> tuple[Recording, np.ndarray]:
        usable = usable_part(recording)
        return usable.recording, wiring[np.ix_(usable.kept, usable.kept)]

    protect_inputs(output, examples.files)
    with new_files([output], overwrite, signed(MODEL_SIGNATURE)) as (draft,):
        trained = trainable[method].fit(
            (audited(*example) for example in examples.read(complete=True)), **options
        )
        draft.write_bytes(trained.to_json().encode())
    lines = list(examples.notes)
    if coefficients := trained.model.details().get("coefficients"):
        lines.append(f"Coefficients: {words.listing(coefficients)}.")
    if options:
        lines.append(f"The model remembers: {words.listing(options)}.")
    return lines


def _wiring_beside(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path}: There is no such file. Check the path.")
    if (beside := file_beside(path, WIRING)) is None:
        raise InputError(
            f"{path}: Its wiring is needed. Put network_X.txt beside fluorescence_X, or give --truth."
        )
    return beside
