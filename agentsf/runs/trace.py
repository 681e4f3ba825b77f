"""Spans: what ran, inside what, with which inputs and outputs. Outside a run they cost almost nothing."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

Kind = Literal["method", "graph", "node", "retrieval", "tool", "llm"]

_ids = itertools.count(1)


@dataclass
class Span:
    """Set `outputs`, and for an LLM call the counts, before the block ends."""

    name: str
    kind: Kind
    parent: int | None = None
    id: int = field(default_factory=lambda: next(_ids))
    start: float = field(default_factory=time.time)
    end: float | None = None
    inputs: Any = None
    outputs: Any = None
    error: str | None = None
    tokens_in: int = 0
    tokens_out: int = 0
    cost_usd: float | None = None
    lost_calls: int = 0  # attempts whose reply never came
    lost_cost_usd: float = 0.0  # the part of the cost that is allowed for them
    cached: bool = False
    retries: int = 0
    faults: list[str] = field(default_factory=list)  # why each failed attempt failed
    model: str = ""
    window: tuple[str, int] | None = None  # the series and origin that it was about, if it was about one


class Recorder(Protocol):
    def record(self, span: Span) -> None:
        """Called from any thread, when a span starts, when it has news, and when it ends."""


_recorder: ContextVar[Recorder | None] = ContextVar("trace_recorder", default=None)
_parent: ContextVar[int | None] = ContextVar("trace_parent", default=None)


@contextmanager
def recording(recorder: Recorder) -> Iterator[None]:
    token, outer = _recorder.set(recorder), _parent.set(None)  # a run inside another has a tree of its own
    try:
        yield
    finally:
        _parent.reset(outer)
        _recorder.reset(token)


def record_news(current: Span) -> None:
    """Let a reader see a change to a span that has not ended."""
    if recorder := _recorder.get():
        recorder.record(current)


@contextmanager
def span(
    name: str, kind: Kind, inputs: Any = None, *, window: tuple[str, int] | None = None, model: str = ""
) -> Iterator[Span]:
    """Inputs and outputs may be anything that `storage.to_json` takes. Threads must copy the context."""
    recorder = _recorder.get()
    current = Span(name, kind, parent=_parent.get(), inputs=inputs, window=window, model=model)
    token = _parent.set(current.id)
    if recorder:
        recorder.record(current)
    try:
        yield current
    except BaseException as error:
        current.error = f"{type(error).__name__}: {error}"
        raise
    finally:
        _parent.reset(token)
        current.end = time.time()
        if recorder:
            recorder.record(current)
