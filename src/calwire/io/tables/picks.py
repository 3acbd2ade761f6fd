"""The user's answers where a table can be read in several ways."""

from __future__ import annotations

from collections.abc import Sequence

from calwire.errors import InputError
from calwire.io.series import MOST_LISTED, raw_form

ALL = "all"


class Picks:
    """Holds `--series`, in which "/" joins the answers to several questions, and notes what was taken.

    `guesses` are the notes on choices that the table did not settle, and that could change a result.
    """

    def __init__(self, series: str | None = None, *, has_option: bool = True) -> None:
        self.series = series or ""
        parts = series.split("/") if series else []
        # An answer may itself hold a slash, as dF/F does, so the longest come first.
        spans = [
            (start, start + size)
            for size in range(len(parts), 0, -1)
            for start in range(len(parts) - size + 1)
        ]
        self.wanted = ["/".join(parts[start:stop]) for start, stop in spans]
        self.has_option = has_option
        self.taken: list[str] = []
        self.notes: list[str] = []
        self.guesses: list[str] = []

    def one_of(self, options: Sequence[str], what: str, question: str = "", *, or_all: bool = False) -> str:
        """The option that the user named, or the only one, or the raw form of the other. Otherwise ask."""
        answers = [answer for answer in self.wanted if answer in options or (or_all and answer == ALL)]
        if chosen := next(
            (each for each in answers if each not in self.taken), answers[0] if answers else None
        ):
            self.taken.append(chosen)
            self.notes.append(f"Read the {what} {chosen!r}, as asked.")
            return chosen
        if len(options) == 1:
            return options[0]
        listed = ", ".join(map(repr, options[:MOST_LISTED]))
        if self.has_option and (raw := raw_form(options)):
            self.notes.append(f"Of {listed}, read {raw!r}, which is the raw form; --series picks another.")
            return raw
        remedy = "Save the table so that only one applies."
        if self.has_option:
            remedy = f'Pick one, as in --series "{"/".join([*self.taken, options[-1]])}" (series= in Python).'
            remedy += f' If they all belong to one recording, pick "{ALL}".' * or_all
        raise InputError(f"{question or f'The file holds more than one {what}'}: {listed}. {remedy}")

    def refuse_unused(self) -> None:
        """Refuse an answer that no question took, which may be mistyped."""
        rest = self.series
        for answer in self.taken:
            rest = rest.replace(answer, "", 1)
        if rest := rest.strip("/"):
            raise InputError(f"The table has no series named {rest!r}. Correct --series, or omit it.")
