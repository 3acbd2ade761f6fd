"""The one table of methods. A row here is all that the command line, the API and the tests need."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from calwire._runtime.memory import require_memory
from calwire.errors import InputError
from calwire.methods import combiners, learned, regression
from calwire.methods.classical import gain, granger, gte, mi, partial, random, xcorr
from calwire.methods.estimate import Estimate
from calwire.signals import ACTIVITY_OPTIONS, Activity

MATRICES_HELD = 8


def pair_matrices(cells: int, frames: int, **options: Any) -> float:
    """The bytes of the few float64 matrices that most methods hold."""
    return MATRICES_HELD * 8 * cells**2


@dataclass(frozen=True)
class Method:
    """A way to score pairs.

    Attributes
    ----------
    name, summary : str
    function : callable
        Takes an `Activity` and keyword-only options with defaults; returns the scores or an `Estimate`.
        Its module imports Numba, SciPy and scikit-learn only on use, so that the table loads quickly.
    activity_options : tuple of str
        The options of `Activity` that the method honours.
    memory : callable
        The bytes needed beside the traces, from cells, frames and the method's own options.
    weights_digest : callable, optional
        Identifies the trained weights that come with the method, so that a result can record them.
    caveat : str
        For a method with an error rate, one sentence on where that rate comes from.
    uses_covariates : bool
        Whether the method allows for the recording's stimuli and behaviour.
    """

    name: str
    summary: str
    function: Callable[..., np.ndarray | Estimate]
    activity_options: tuple[str, ...] = ACTIVITY_OPTIONS
    memory: Callable[..., float] = pair_matrices
    weights_digest: Callable[[], str] | None = None
    caveat: str = ""
    uses_covariates: bool = False

    @property
    def options(self) -> dict[str, Any]:
        """The method's own options and their defaults."""
        parameters = inspect.signature(self.function).parameters.values()
        return {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}

    @property
    def combiner(self) -> combiners.Combiner | None:
        """What fits the method and reads its model files, if users can train it."""
        return self.function if isinstance(self.function, combiners.Combiner) else None

    def check_memory(self, cells: int, frames: int, options: Mapping[str, Any], held: float = 0) -> None:
        """Refuse a size that would not fit beside the `held` bytes of traces."""
        require_memory(
            self.memory(cells, frames, **{**self.options, **options}),
            f"With the method {self.name}, {cells:,} cells over {frames:,} frames",
            "Give fewer cells or more memory, or --cells-in-rows if frames and cells are swapped.",
            held,
        )

    def run(self, activity: Activity, **options: Any) -> Estimate:
        """Score every directed pair of the activity's cells."""
        if activity.recording.cells < 2:
            raise InputError("There is only one cell, so no pair to score; give at least two.")
        self.check_memory(activity.recording.cells, activity.recording.frames, options)
        answer = self.function(activity, **options)
        estimate = answer if isinstance(answer, Estimate) else Estimate(answer)
        np.fill_diagonal(estimate.scores, 0)
        return estimate


METHODS = {
    method.name: method
    for method in (
        Method(
            "learned",
            "calibrated probabilities from trained networks",
            learned.link_probabilities,
            ("unmix",),
            learned.memory_needed,
            learned.weights_digest,
            "The error rate is calibrated on simulations and on planted links; "
            "it may be off for data unlike them.",
            uses_covariates=True,
        ),
        Method(
            "sparse",
            "L1-penalised regression on all sources",
            regression.sparse_regression,
            ("unmix",),
            regression.memory_needed,
        ),
        Method(
            "bayes",
            "regression under a spike-and-slab prior",
            regression.spike_and_slab,
            ("unmix",),
            regression.memory_needed,
        ),
        Method(
            "partial",
            "partial correlation, which won the challenge",
            partial.partial_correlation,
            ("detector", "unmix"),
        ),
        Method("gte", "generalised transfer entropy", gte.transfer_entropy),
        Method("xcorr", "largest cross-correlation over lags", xcorr.cross_correlation),
        Method("granger", "Granger causality", granger.granger_causality),
        Method("mi", "largest mutual information over lags", mi.mutual_information),
        Method("gain-entropy", "information gain from the source's recent frames", gain.entropy_gain),
        Method("gain-gini", "Gini gain from the source's recent frames", gain.gini_gain),
        Method("linear", "a fitted linear model over the other classical scores", combiners.LINEAR),
        Method("svm", "a fitted support vector machine over the classical scores", combiners.SVM),
        Method("mlp", "a fitted neural network over the classical scores", combiners.MLP),
        Method("random", "seeded noise, the level of chance", random.noise, activity_options=()),
    )
}
DEFAULT_METHOD = "learned"
