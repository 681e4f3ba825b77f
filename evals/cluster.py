"""Runs tasks on Dask. Each gets a share of the caps, and its spans come back to the one run."""

import logging
import math
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from distributed import Client, KilledWorker, LocalCluster, as_completed, get_client, get_worker

from agentsf.core.errors import AgentsfError, SetupError
from agentsf.core.options.cluster import ClusterOptions
from agentsf.core.options.llm import LLMOptions
from agentsf.core.progress import progress
from agentsf.core.switches import set_switches
from agentsf.evals.estimate import Need
from agentsf.evals.relay import Relay
from agentsf.evals.workers import T, Workers
from agentsf.graphs.resources import Resources
from agentsf.llm.budget import DEFAULT_MAX_UNPRICED_CALLS
from agentsf.llm.usage import Usage
from agentsf.runs.trace import Recorder, recording

CONNECT_S = 10


@contextmanager
def connect(options: ClusterOptions) -> Iterator[Client]:
    if options.workers:
        local = {"threads_per_worker": 1, "memory_limit": None, "dashboard_address": None, "host": "127.0.0.1"}
        with (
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


@dataclass(frozen=True)
class _Parcel:
    key: str
    work: Callable[[Any, Resources], Any]
    task: Any
    resources: Resources


class Cluster(Workers):
    def __init__(self, resources: Resources, client: Client, run: Recorder) -> None:
        super().__init__(resources)
        self._client, self._run, self._usage = client, run, Usage()
        self.count = sum(client.nthreads().values())

    @property
    def usage(self) -> Usage:
        return self._usage

    def map(self, work: Callable[[Any, Resources], T], tasks: Sequence[Any], needs: Sequence[Need]) -> list[T]:
        futures = []
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # scattered data would die with its worker
            for task, share in zip(tasks, self._shares(needs), strict=True):
                resources = Resources(replace(self.resources.settings, llm=share), self.resources.parts)
                parcel = _Parcel(f"agentsf-{uuid.uuid4().hex}", work, task, resources)
                futures.append(self._client.submit(partial(_run, parcel), key=parcel.key))
        results = {}
        with progress("Working", len(futures)) as advance:
            for future in as_completed(futures, loop=self._client.loop):
                try:
                    results[future.key], usage, relay = future.result()
                except KilledWorker:
                    raise SetupError("A task killed several workers in turn. Give the workers more memory.") from None
                self._usage += usage
                relay.replay(self._run)
                if isinstance(results[future.key], AgentsfError):
                    raise results[future.key]
                advance(1)
        return [results[future.key] for future in futures]

    def _shares(self, needs: Sequence[Need]) -> list[LLMOptions]:
        """The caps, split in proportion to each task's estimate."""
        options = self.resources.settings.llm
        calls, costs = np.array([[need.calls, need.cost_usd] for need in needs]).T
        if not calls.any():
            return [options] * len(needs)
        llm, unpriced = self.resources.llm, np.isnan(costs).any()
        most_calls = DEFAULT_MAX_UNPRICED_CALLS if options.max_calls is None and unpriced else options.max_calls
        costs = np.nan_to_num(costs)
        named = ",".join(llm.names) or None  # a worker's own AGENTSF_LLM has no say
        concurrency = max(1, options.concurrency // min(self.count, int(np.count_nonzero(calls))))
        return [
            replace(
                options,
                max_calls=None if most_calls is None else math.floor(most_calls * count / calls.sum()),
                max_cost=float(llm.max_cost * cost / costs.sum()) if cost else options.max_cost,
                llm=named,
                concurrency=concurrency,
            )
            for count, cost in zip(calls, costs, strict=True)
        ]


def _run(parcel: _Parcel) -> tuple[Any, Usage, Relay]:
    """On a worker. The scheduler keeps what the task has spent, since Dask runs it again if its worker dies."""
    set_switches()
    scheduler, place = get_client(), ["agentsf", parcel.key]
    calls, dollars = scheduler.get_metadata(place, default=(0, 0.0))
    share = parcel.resources.settings.llm
    left = {
        "max_calls": None if share.max_calls is None else max(0, share.max_calls - calls),
        "max_cost": None if share.max_cost is None else max(0.0, share.max_cost - dollars),
    }
    resources = Resources(parcel.resources.settings.changed(left), parcel.resources.parts, str(get_worker().name))
    resources.llm.watch_spending(lambda more, cost: scheduler.set_metadata(place, (calls + more, dollars + cost)))
    with recording(relay := Relay()):
        try:
            result = parcel.work(parcel.task, resources)
        except AgentsfError as error:
            result = type(error)(str(error))  # raised, it would take along causes that cannot be pickled
    return result, resources.usage + Usage(calls=calls, priced_usd=dollars), relay
