"""Progress of long work. Silent unless a front end has set a display."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]
Display = Callable[[str, int], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("progress_display", default=None)


def progress(label: str, total: int) -> AbstractContextManager[Advance]:
    """Use as `with progress("Training", steps) as advance: ... advance(1)`."""
    display = _display.get()
    return display(label, total) if display else nullcontext(lambda _: None)


@contextmanager
def showing_progress(display: Display | None) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
