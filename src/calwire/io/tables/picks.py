"""The user's answers where a table can be read in several ways."""

from __future__ import annotations

from collections.abc import Sequence

from calwire.errors import InputError


class Picks:
    """Holds `--series`, in which "/" joins the answers to several questions, and notes what was taken."""

    def __init__(self, series: str | None = None, *, has_option: bool = True) -> None:
        self.wanted = [] if series is None else [series, *series.split("/"), *series.split("/", 1)]
        self.has_option = has_option
        self.taken: list[str] = []
        self.notes: list[str] = []

    def one_of(self, options: Sequence[str], what: str, question: str = "") -> str:
        chosen = next((answer for answer in self.wanted if answer in options), None)
        if chosen is not None:
            self.taken.append(chosen)
            self.notes.append(f"Read the {what} {chosen!r}, as asked.")
            return chosen
        if len(options) == 1:
            return options[0]
        question = question or f"The file holds more than one {what}"
        remedy = "Save the table so that only one applies."
        if self.has_option:
            remedy = f'Pick one, as in --series "{"/".join([*self.taken, options[-1]])}" (series= in Python).'
        raise InputError(f"{question}: {', '.join(map(repr, options))}. {remedy}")

    def refuse_unused(self) -> None:
        if self.wanted and not self.taken:
            raise InputError(f"The table holds one series, and none named {self.wanted[0]!r}. Omit --series.")
