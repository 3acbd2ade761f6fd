"""How a recording and a result look in a notebook."""

from __future__ import annotations

from collections.abc import Mapping
from html import escape

from calwire.core.links import LinkChoice
from calwire.core.recording import Recording
from calwire.core.result import Result
from calwire.report import words

NAMES_SHOWN = 5


def recording_card(recording: Recording) -> str:
    """An HTML table of a recording's size and notes."""
    names = ", ".join(recording.names[:NAMES_SHOWN]) + ", ..." * (recording.cells > NAMES_SHOWN)
    facts = {
        "Cells": f"{recording.cells:,}: {names}",
        "Frames": f"{recording.frames:,} at {recording.rate:g} Hz ({recording.seconds:,.0f} s)",
        "Positions": "none" if recording.positions is None else f"{recording.positions.shape[1]}-D",
        "Notes": " ".join(recording.notes),
    }
    return _card("Recording", facts)


def result_card(result: Result) -> str:
    """An HTML table of what a result found."""
    facts = {
        "Method": result.method,
        "Cells": f"{result.cells:,}" + f" ({len(result.excluded):,} excluded)" * bool(result.excluded),
        "Frames": f"{len(result.activity.population):,} at {result.rate:g} Hz",
        "Links": words.verdict(result, LinkChoice()),
        "Inhibition": words.inhibition(result, LinkChoice()),
        "Shared drive": words.shared_drive(result),
        "Audit": " ".join(finding.text for finding in result.audit if finding.found),
    }
    return _card(f"Result {result.name}".strip(), facts)


def _card(title: str, facts: Mapping[str, str]) -> str:
    """A table of the facts that are not empty, all as plain text."""
    cell = 'style="text-align: left; vertical-align: top"'
    rows = "".join(
        f"<tr><th {cell}>{escape(name)}</th><td {cell}>{escape(text)}</td></tr>"
        for name, text in facts.items()
        if text
    )
    # The classes keep MathJax from reading dollar signs in a name as mathematics.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f"<caption {cell}><strong>{escape(title)}</strong></caption>{rows}</table>"
    )
