"""Progress of long work. It is silent until a caller, such as the command line, listens."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

Item = TypeVar("Item")

_display: ContextVar[Progress | None] = ContextVar("display", default=None)


@contextmanager
def shown_on(display: Progress) -> Iterator[None]:
    """Draw the work done inside this block on a Rich display."""
    token = _display.set(display)
    try:
        with display:
            yield
    finally:
        _display.reset(token)


def track(items: Sequence[Item], label: str) -> Iterator[Item]:
    """Yield the items, advancing a bar after each."""
    display = _display.get()
    if display is None:
        yield from items
        return
    task = display.add_task(label, total=len(items))
    try:
        for item in items:
            yield item
            display.advance(task)
    finally:
        display.remove_task(task)
