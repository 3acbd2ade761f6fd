"""How the containers look in a notebook."""

from __future__ import annotations

from collections.abc import Mapping
from html import escape


def card(title: str, facts: Mapping[str, str]) -> str:
    """An HTML table of the facts that are not empty, all as plain text."""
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
