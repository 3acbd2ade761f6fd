"""What an inference is asked to do: its method and options, checked once and before any work."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

from calwire._runtime.memory import bytes_held
from calwire.core.digests import as_stored, file_digest
from calwire.core.periods import checked_epochs
from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.inference.digest import digest
from calwire.inference.limits import check_size, check_type
from calwire.methods import DEFAULT_METHOD, METHODS, Method


def find_method(name: str | None) -> Method:
    """The method of this name, or the default one."""
    if name is not None and not (isinstance(name, str) and name in METHODS):
        raise InputError(f"There is no method {name!r}. Choose from: {', '.join(METHODS)}.")
    return METHODS[name or DEFAULT_METHOD]


@dataclass(frozen=True)
class Request:
    """The arguments of `infer` beside the recording, in a form that can be sent to a worker."""

    method_name: str | None = None
    clean: bool = True
    seed: int = 0
    intervals: bool = False
    reliability: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)
    event_threshold: float | Literal["auto"] = "auto"
    epochs: Mapping[str, tuple[float, float]] | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.seed, Integral) and self.seed >= 0):
            raise InputError(f"seed is a whole number, 0 or more, not {self.seed!r}.")
        known = _option_names(self.method)
        if unknown := [name for name in self.options if name not in known]:
            owners = [name for name, each in METHODS.items() if unknown[0] in _option_names(each)]
            raise InputError(
                f"The method {self.method.name} has no option {unknown[0]!r}. "
                f"Its options: {', '.join(known) or 'none'}."
                + (f" Methods that have it: {', '.join(owners)}." if owners else "")
            )
        _ = self.activity_options  # a model file that cannot be read should not wait for a long recording

    @property
    def method(self) -> Method:
        return find_method(self.method_name)

    @cached_property
    def method_options(self) -> dict[str, Any]:
        """The method's own options, with their defaults filled in."""
        given = {"seed": self.seed, **self.options}
        return {name: given.get(name, default) for name, default in self.method.options.items()}

    @cached_property
    def activity_options(self) -> dict[str, Any]:
        """The options of the shared steps: those given, and those that a model was trained with."""
        given = {name: self.options[name] for name in self.method.activity_options if name in self.options}
        combiner = self.method.combiner
        return combiner.shared_steps(self.model, given) if combiner else given

    @property
    def model(self) -> Path | None:
        """The user's own model file, if one was given."""
        return self.options.get("model")

    def check(self, recording: Recording) -> None:
        """Refuse, from its shape alone, a recording that this method cannot work on here."""
        check_type(recording)
        shape = recording.cells, recording.frames
        check_size(*shape, needed=self.method.memory(*shape, **self.method_options))
        self.method.check_memory(*shape, self.method_options, bytes_held(recording.traces))

    def epochs_of(self, recording: Recording) -> dict[str, tuple[float, float]]:
        """The epochs, checked against this recording's length."""
        return checked_epochs(self.epochs, float(recording.times[-1]), recording.rate)

    def record(self, recording: Recording) -> dict[str, Any]:
        """All that decides the result for this recording, as JSON values."""
        options = self.method_options | self.activity_options
        return as_stored(
            {
                "input_digest": digest(recording),
                "method": self.method.name,
                "weights_digest": self._weights_digest(),
                "clean": self.clean,
                "seed": self.seed,
                "intervals": self.intervals,
                "reliability": self.reliability,
                "event_threshold": self.event_threshold,
                "epochs": self.epochs_of(recording),
                # A model counts by its content: the same name may since have been trained again.
                "options": {name: value for name, value in options.items() if name != "model"},
            }
        )

    def _weights_digest(self) -> str | None:
        if combiner := self.method.combiner:
            return file_digest(Path(self.model or combiner.shipped_model))
        return self.method.weights_digest() if self.method.weights_digest else None


def _option_names(method: Method) -> list[str]:
    return [*method.options, *method.activity_options]
