"""Runs tasks on Dask. Each gets a share of the caps, and its spans come back to the one run."""

import logging
import math
import sys
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.machinery import ModuleSpec
from typing import Any

import numpy as np
import orjson
from distributed import Client, KilledWorker, LocalCluster, as_completed, get_client, get_worker

from agentsf.core.errors import AgentsfError, SetupError
from agentsf.core.host import set_switches
from agentsf.core.options.cluster import ClusterOptions
from agentsf.core.options.llm import LLMOptions
from agentsf.core.progress import progress
from agentsf.core.storage import to_json
from agentsf.engine.estimate import Estimate
from agentsf.engine.workers import T, Workers
from agentsf.graphs.resources import Resources
from agentsf.llm.budget import DEFAULT_MAX_UNPRICED_CALLS
from agentsf.llm.usage import Usage
from agentsf.runs.trace import Recorder, Span, recording

CONNECT_S = 10


@contextmanager
def connect(options: ClusterOptions) -> Iterator[Client]:
    if options.workers:
        local = {"threads_per_worker": 1, "memory_limit": None, "dashboard_address": None, "host": "127.0.0.1"}
        with (
            _main_left_alone(),
            # With one-off TLS keys, or any account on the machine could send it code to run.
            LocalCluster(n_workers=options.workers, security=True, silence_logs=logging.CRITICAL, **local) as own,
            Client(own) as client,
        ):
            yield client
        return
    try:
        client = Client(options.scheduler, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError):
        raise SetupError(
            f"No Dask scheduler answers at {options.scheduler}. Start one with `dask scheduler`, or use --workers N."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_S)
        except TimeoutError:
            raise SetupError(f"The scheduler has no worker. Start one with: dask worker {options.scheduler}") from None
        yield client


@contextmanager
def _main_left_alone() -> Iterator[None]:
    """A new worker would run the user's script again, unless it is named `__main__`. Its classes travel by value."""
    main = sys.modules["__main__"]
    usual, main.__spec__ = getattr(main, "__spec__", None), ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = usual


@dataclass
class _SpanBuffer:
    """Carries a worker's spans back to the run. It keeps inputs and outputs as JSON values, so it can be pickled."""

    spans: dict[int, Span] = field(default_factory=dict)

    def record(self, span: Span) -> None:
        inputs, outputs = orjson.loads(to_json([span.inputs, span.outputs]))
        self.spans[span.id] = replace(span, inputs=inputs, outputs=outputs)

    def replay(self, run: Recorder) -> None:
        """Enter the spans in a run, under ids of this process's own."""
        ids: dict[int | None, int] = {}
        for span in self.spans.values():
            ids[span.id] = Span(span.name, span.kind).id
            run.record(replace(span, id=ids[span.id], parent=ids.get(span.parent)))


@dataclass(frozen=True)
class _RemoteTask:
    """All that a worker needs to run one task."""

    key: str
    work: Callable[[Any, Resources], Any]
    task: Any
    resources: Resources


class Cluster(Workers):
    """Runs tasks on the workers of a Dask client."""

    def __init__(self, resources: Resources, client: Client, run: Recorder) -> None:
        super().__init__(resources)
        self._client, self._run, self._usage = client, run, Usage()
        self.count = sum(client.nthreads().values())

    @property
    def usage(self) -> Usage:
        return self._usage + self.resources.usage  # notes are read before the work is split

    def map(self, work: Callable[[Any, Resources], T], tasks: Sequence[Any], estimates: Sequence[Estimate]) -> list[T]:
        futures = []
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # scattered data would die with its worker
            for task, share in zip(tasks, self._shares(estimates), strict=True):
                resources = Resources(replace(self.resources.settings, llm=share), self.resources.parts)
                remote = _RemoteTask(f"agentsf-{uuid.uuid4().hex}", work, task, resources)
                futures.append(self._client.submit(partial(_run, remote), key=remote.key))
        results = {}
        with progress("Working", len(futures)) as advance:
            for future in as_completed(futures, loop=self._client.loop):
                try:
                    results[future.key], usage, spans = future.result()
                except KilledWorker:
                    raise SetupError("A task killed several workers in turn. Give the workers more memory.") from None
                self._usage += usage
                spans.replay(self._run)
                if isinstance(results[future.key], AgentsfError):
                    raise results[future.key]
                advance(1)
        return [results[future.key] for future in futures]

    def _shares(self, estimates: Sequence[Estimate]) -> list[LLMOptions]:
        """The caps, split in proportion to each task's estimate."""
        options = self.resources.settings.llm
        calls, costs = np.array([[estimate.calls, estimate.cost_usd] for estimate in estimates]).T
        if not calls.any():
            return [options] * len(estimates)
        llm, unpriced = self.resources.llm, np.isnan(costs).any()
        most_calls = DEFAULT_MAX_UNPRICED_CALLS if options.max_calls is None and unpriced else options.max_calls
        spent, costs = self.resources.usage, np.nan_to_num(costs)
        most_calls = most_calls and max(most_calls - spent.calls, 0)
        named = ",".join(llm.names) or None  # a worker's own AGENTSF_LLM has no say
        concurrency = max(1, options.concurrency // min(self.count, int(np.count_nonzero(calls))))
        return [
            replace(
                options,
                max_calls=None if most_calls is None else math.floor(most_calls * count / calls.sum()),
                max_cost=float(max(llm.max_cost - spent.priced_usd, 0) * cost / costs.sum())
                if cost
                else options.max_cost,
                llm=named,
                concurrency=concurrency,
            )
            for count, cost in zip(calls, costs, strict=True)
        ]


def _run(remote: _RemoteTask) -> tuple[Any, Usage, _SpanBuffer]:
    """On a worker. The scheduler keeps what the task has spent, since Dask runs it again if its worker dies."""
    set_switches()
    scheduler, place = get_client(), ["agentsf", remote.key]
    calls, dollars = scheduler.get_metadata(place, default=(0, 0.0))
    share = remote.resources.settings.llm
    left = {
        "max_calls": None if share.max_calls is None else max(0, share.max_calls - calls),
        "max_cost": None if share.max_cost is None else max(0.0, share.max_cost - dollars),
    }
    resources = Resources(remote.resources.settings.changed(left), remote.resources.parts, str(get_worker().name))
    resources.llm.watch_spending(lambda more, cost: scheduler.set_metadata(place, (calls + more, dollars + cost)))
    with recording(spans := _SpanBuffer()):
        try:
            result = remote.work(remote.task, resources)
        except AgentsfError as error:
            result = type(error)(str(error))  # raised, it would take along causes that cannot be pickled
    return result, resources.usage + Usage(calls=calls, priced_usd=dollars), spans
