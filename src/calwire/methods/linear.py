"""A linear model over the other classical scores, fitted on networks with known wiring."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from math import isfinite
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from calwire.errors import InputError
from calwire.methods import gain, granger, gte, mi, xcorr
from calwire.methods.estimate import Estimate
from calwire.signals import Activity

FEATURES: dict[str, Callable[[Activity], np.ndarray]] = {
    "gte": gte.transfer_entropy,
    "xcorr": xcorr.cross_correlation,
    "granger": granger.granger_causality,
    "mi": mi.mutual_information,
    "gain-entropy": gain.entropy_gain,
    "gain-gini": gain.gini_gain,
}
SHIPPED_MODEL = Path(__file__).with_name("linear.json")
FORMAT_VERSION = 1
# The features are nearly collinear; without a penalty per pair their weights grow large and cancel.
RIDGE_PENALTY = 1e-3


@dataclass(frozen=True)
class LinearModel:
    """The log-odds of a link as a weighted sum of standardised scores."""

    coefficients: dict[str, float]
    intercept: float

    def to_json(self) -> str:
        header = {"method": "linear", "format_version": FORMAT_VERSION}
        fields = {"coefficients": self.coefficients, "intercept": self.intercept}
        return json.dumps(header | fields, indent=2) + "\n"

    @classmethod
    def load(cls, path: str | Path) -> LinearModel:
        """Read a file that holds the text of `to_json`."""
        if not isinstance(path, str | Path):
            raise InputError(f"model must be the path of a file from `calwire train`, not {path!r}.")
        remedy = "make one with `calwire train`"
        try:
            stored = json.loads(Path(path).read_text(encoding="utf-8"))
            method, version = stored["method"], stored["format_version"]
            coefficients = {name: float(weight) for name, weight in stored["coefficients"].items()}
            intercept = float(stored["intercept"])
        except OSError as error:
            raise InputError(f"{path}: cannot read the model ({error.strerror}); {remedy}.") from error
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(f"{path}: this is not a linear model; {remedy}.") from error
        if (method, version) != ("linear", FORMAT_VERSION):
            raise InputError(
                f"{path}: this is a {method} model of format {version}, "
                f"not a linear one of format {FORMAT_VERSION}; {remedy}."
            )
        if coefficients.keys() != FEATURES.keys() or not all(
            map(isfinite, [*coefficients.values(), intercept])
        ):
            raise InputError(f"{path}: the model needs a finite weight for {', '.join(FEATURES)}; {remedy}.")
        return cls(coefficients, intercept)


def combined_scores(activity: Activity, *, model: str | Path | None = None) -> Estimate:
    """Score pairs with the model in a file, or with the one that ships."""
    fitted = LinearModel.load(SHIPPED_MODEL if model is None else model)
    scores = np.full((activity.recording.cells,) * 2, fitted.intercept)
    for name, feature in _features(activity):
        scores += fitted.coefficients[name] * feature
    return Estimate(scores, details={"coefficients": fitted.coefficients, "intercept": fitted.intercept})


def fit(examples: Iterable[tuple[Activity, ArrayLike]]) -> LinearModel:
    """Fit a logistic regression to recordings and their wiring, in which a link is a value above 0."""
    from sklearn.linear_model import LogisticRegression

    rows, labels = [], []
    for activity, wiring in examples:
        cells, links = activity.recording.cells, np.asarray(wiring) > 0
        if links.shape != (cells, cells):
            raise InputError(
                f"The wiring has shape {links.shape} and the recording {cells} cells; give its own wiring."
            )
        if cells < 2:
            raise InputError("A recording has only one cell, so no pair to learn from; leave it out.")
        pairs = ~np.eye(cells, dtype=bool)
        rows.append(np.column_stack([feature[pairs] for _, feature in _features(activity)]))
        labels.append(links[pairs])
    if not labels or len(np.unique(is_link := np.concatenate(labels))) < 2:
        raise InputError("Training needs both linked and unlinked pairs; give networks that have both.")
    regression = LogisticRegression(C=1 / (RIDGE_PENALTY * len(is_link)), solver="newton-cholesky", tol=1e-8)
    regression.fit(np.concatenate(rows), is_link)
    weights = [round(float(weight), 6) for weight in regression.coef_[0]]
    return LinearModel(dict(zip(FEATURES, weights, strict=True)), round(float(regression.intercept_[0]), 6))


def _features(activity: Activity) -> Iterator[tuple[str, np.ndarray]]:
    """Each score, standardised over the recording's pairs so that a model carries over between recordings."""
    pairs = ~np.eye(activity.recording.cells, dtype=bool)
    for name, method in FEATURES.items():
        scores = method(activity)
        if name != "xcorr":
            # The others grow as the square of a weak correlation; the root puts them on its scale.
            scores = np.sqrt(np.maximum(scores, 0))
        values = scores[pairs]
        yield name, (scores - values.mean()) / (values.std() or 1.0)
