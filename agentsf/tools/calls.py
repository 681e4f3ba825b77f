"""Tool calls that may outlast their request. Those that make a run take turns, and can be polled by its id."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from langchain_core.tools import BaseTool

from agentsf.core.progress import Advance, showing_progress
from agentsf.runs.store import Reservation, reserving
from agentsf.tools.pages import running_page
from agentsf.tools.toolset import READ_ONLY

Report = Callable[[str], object]  # takes a line of progress, from any thread


class Calls:
    """`wait` is how many seconds a request waits for a run, before it gets only the run's id."""

    def __init__(self, tools: Sequence[BaseTool], wait: float) -> None:
        self._tools, self._wait = {tool.name: tool for tool in tools}, wait
        self._queue = ThreadPoolExecutor(1, "agentsf-call")
        self._unanswered: dict[str, _Call] = {}

    async def answer(self, name: str, arguments: dict[str, Any], report: Report) -> Any:
        """A page, or an error's text."""
        if name not in READ_ONLY:
            return await self._start(self._tools[name], arguments, report)
        if name == "read_run" and (call := self._unanswered.get(str(arguments.get("run")))):
            if not await call.ends_within(self._wait, report):
                return running_page(call.run.id)
            result = call.future.result()
            if isinstance(result, str):  # it may have stored no run, so the error is kept here
                return result
            self._unanswered.pop(call.run.id, None)
            if len(arguments) == 1:
                return result
        return await asyncio.to_thread(self._tools[name].invoke, arguments)

    def cancel_all(self) -> None:
        for call in self._unanswered.values():
            call.cancel()

    async def _start(self, tool: BaseTool, arguments: dict[str, Any], report: Report) -> Any:
        call = _Call(tool, arguments, self._queue)
        try:
            if await call.ends_within(self._wait, report):
                return call.future.result()
        except asyncio.CancelledError:
            call.cancel()
            raise
        self._unanswered[call.run.id] = call
        return running_page(call.run.id)


class _Call:
    def __init__(self, tool: BaseTool, arguments: dict[str, Any], queue: Executor) -> None:
        self.run = Reservation()
        self._reports: list[Report] = []  # of the requests that are waiting for it
        self._queued = queue.submit(self._work, tool, arguments)
        self.future = asyncio.wrap_future(self._queued)

    async def ends_within(self, seconds: float, report: Report) -> bool:
        self._reports.append(report)
        try:
            await asyncio.wait([self.future], timeout=seconds)
        finally:
            self._reports.remove(report)
        return self.future.done()

    def cancel(self) -> None:
        """A thread cannot be stopped from outside, so a call that has begun ends when it next reports progress."""
        self.run.cancelled = True
        self._queued.cancel()

    def _work(self, tool: BaseTool, arguments: dict[str, Any]) -> Any:
        with reserving(self.run), showing_progress(self._display):
            return tool.invoke(arguments)

    @contextmanager
    def _display(self, label: str, total: int) -> Iterator[Advance]:
        done = 0

        def advance(count: int) -> None:
            nonlocal done
            self.run.raise_if_cancelled()
            done += count
            if not count or 20 * done // total > 20 * (done - count) // total:
                for report in self._reports.copy():
                    report(f"{label}: {done:,} of {total:,}")

        advance(0)
        yield advance
