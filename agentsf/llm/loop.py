"""One event loop on its own thread, so that callers stay synchronous, also inside a notebook's loop."""

import asyncio
import logging
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, wait
from typing import Any, TypeVar

T = TypeVar("T")

log = logging.getLogger(__name__)

_lock = threading.Lock()
_loops: dict[int, asyncio.AbstractEventLoop] = {}  # by process, since a fork does not copy the thread


def run(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` in a copy of this thread's context. On Ctrl-C, cancel it and wait until it has wound up."""
    loop = _loop()
    task: Future[asyncio.Task[T]] = Future()
    ended: Future[None] = Future()

    def start() -> None:
        task.set_result(loop.create_task(work))
        task.result().add_done_callback(lambda _: ended.set_result(None))

    loop.call_soon_threadsafe(start)
    try:
        _wait_for(ended)
    except KeyboardInterrupt:
        loop.call_soon_threadsafe(task.result().cancel)
        if not wait([ended], timeout=1).done:
            log.warning("Waiting to keep the LLM replies that are on their way. Press Ctrl-C again to drop them.")
            _wait_for(ended)
        raise
    return task.result().result()


async def uninterrupted(work: Coroutine[Any, Any, T]) -> T:
    """If the caller is cancelled, `work` still runs to its end before the cancellation goes on."""
    task = asyncio.create_task(work)
    cancelled = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        task.exception()  # marks it as seen, or asyncio would print it
        raise cancelled
    return task.result()


def _wait_for(future: Future[None]) -> None:
    """On Windows, Ctrl-C cannot interrupt a wait before Python 3.14, so it waits in short turns."""
    while not wait([future], timeout=0.1).done:
        pass


def _loop() -> asyncio.AbstractEventLoop:
    with _lock:
        if os.getpid() not in _loops:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="agentsf-llm", daemon=True).start()
        return _loops[os.getpid()]
