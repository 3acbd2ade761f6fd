"""A method that can be trained: its fit, its model files and its scores."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.methods.classical.lags import target_tiles
from calwire.methods.combiners.examples import sample_pairs
from calwire.methods.combiners.features import Pairs, standard_scores
from calwire.methods.combiners.model import Model
from calwire.methods.estimate import Estimate
from calwire.signals import ACTIVITY_OPTIONS, Activity

FORMAT_VERSION = 1
# About the widest row that a model makes of a pair. Tiles then stay in the processor's cache.
BYTES_PER_PAIR = 1024
REMEDY = "make one with `calwire train`"


@dataclass(frozen=True)
class Trained:
    """What a model file holds. `shared_steps` are the options of `Activity` that the training was given."""

    method: str
    model: Model
    shared_steps: dict[str, Any] = field(default_factory=dict)

    def to_json(self) -> str:
        """A line for each field."""
        header = {"method": self.method, "format_version": FORMAT_VERSION, "shared_steps": self.shared_steps}
        fields = header | self.model.fields()
        lines = [f'  "{name}": {json.dumps(value, allow_nan=False)}' for name, value in fields.items()]
        return "{\n" + ",\n".join(lines) + "\n}\n"


@dataclass(frozen=True)
class Combiner:
    """The function of a row in the table of methods, for one kind of model."""

    name: str
    kind: type[Model]

    @property
    def shipped_model(self) -> Path:
        return Path(__file__).with_name("models") / f"{self.name}.json"

    def __call__(self, activity: Activity, *, model: str | Path | None = None) -> Estimate:
        """Score pairs with the model in a file, or with the one that ships."""
        fitted = self.load(model).model
        scores = score_pairs(fitted, standard_scores(activity))
        if not np.isfinite(scores).all():
            raise InputError(f"{model}: this model is damaged (its scores overflow); {REMEDY}.")
        return Estimate(scores, details=fitted.details())

    def fit(self, examples: Iterable[tuple[Recording, ArrayLike]], **shared_steps: Any) -> Trained:
        """Fit to recordings and their wiring, in which a link is a value above 0."""

        def scored(recording: Recording) -> np.ndarray:
            if recording.cells < 2:
                raise InputError("A recording has only one cell, so no pair to learn from; leave it out.")
            return standard_scores(Activity(recording, **shared_steps))

        model = self.fit_scores((scored(recording), wiring) for recording, wiring in examples)
        return Trained(self.name, model, shared_steps)

    def fit_scores(self, examples: Iterable[tuple[np.ndarray, ArrayLike]]) -> Model:
        """Fit to recordings' `standard_scores` and their wiring."""
        return self.kind.fit(*sample_pairs(examples, self.kind))

    def shared_steps(self, model: str | Path | None, given: Mapping[str, Any]) -> dict[str, Any]:
        """The options for `Activity`: those given, and for the rest those that the model was trained with."""
        remembered = self.load(model).shared_steps
        if given.get("detector") == "none":
            remembered.pop("threshold", None)  # raw traces have none
        return remembered | dict(given)

    def load(self, path: str | Path | None = None) -> Trained:
        """Read a file that holds the text of `Trained.to_json`; by default the one that ships."""
        if not isinstance(path, str | Path | None):
            raise InputError(f"model must be the path of a file from `calwire train`, not {path!r}.")
        path = self.shipped_model if path is None else path
        try:
            stored = json.loads(Path(path).read_bytes())
            method, version = stored["method"], stored["format_version"]
        except OSError as error:
            raise InputError(f"{path}: cannot read the model ({error.strerror}); {REMEDY}.") from error
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(f"{path}: this is not a model, or it is cut short; {REMEDY}.") from error
        if method != self.name:
            raise InputError(
                f"{path}: this model is for the method {method}, not {self.name}; "
                f"use it with --method {method}, or {REMEDY} for {self.name}."
            )
        if version != FORMAT_VERSION:
            raise InputError(
                f"{path}: this model has format {version}, and this calwire reads {FORMAT_VERSION}; {REMEDY}."
            )
        try:
            steps = dict(stored.get("shared_steps", {}))
            if unknown := steps.keys() - set(ACTIVITY_OPTIONS):
                raise ValueError(f"there is no shared step {min(unknown)!r}")
            Activity(Recording(np.eye(2), 1), **steps)  # refuses values that are not allowed
            return Trained(self.name, self.kind.from_fields(stored), steps)
        except (ValueError, TypeError, LookupError, OverflowError, InputError) as error:
            fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise InputError(f"{path}: this model is damaged ({fault}); {REMEDY}.") from error


def score_pairs(model: Model, scores: np.ndarray) -> np.ndarray:
    """A model's ``[source, target]`` matrix from a recording's `standard_scores`."""
    pairs = Pairs(scores)
    cells = np.arange(pairs.cells)
    combined = np.empty((pairs.cells, pairs.cells))
    for tile in target_tiles(pairs.cells, BYTES_PER_PAIR):
        rows = model.features(pairs, cells[:, None], cells[None, tile])
        combined[:, tile] = model.predict(rows).reshape(pairs.cells, -1)
    return combined
