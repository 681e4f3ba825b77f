"""RAGPOT's graph and the hybrid's, with a first node that reads a request and a last that gives a forecast table."""

import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any, cast

import pandas as pd
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer

from agentsf.agents.parts import Parts
from agentsf.combine.shares import DEFAULT_TOOLS
from agentsf.core.edits import Edit
from agentsf.core.errors import InputError
from agentsf.core.host import switches
from agentsf.core.method_table import methods_where
from agentsf.core.options.hybrid import AUTO
from agentsf.core.options.settings import Settings
from agentsf.core.plain import forecast_from
from agentsf.core.storage import digest
from agentsf.data.files import Source
from agentsf.engine.entries import method_of
from agentsf.engine.predicting import long_enough
from agentsf.evals.sources import data_hash
from agentsf.events.calendar import format_1
from agentsf.events.calendar.month_days import is_found
from agentsf.graphs.builder import GraphMethod, State
from agentsf.graphs.exporting import ExportedGraph
from agentsf.graphs.hybrid import graph as hybrid
from agentsf.graphs.learning import graph as learning
from agentsf.graphs.methods import tools_by_name
from agentsf.graphs.resources import Resources
from agentsf.graphs.state import GraphReply, GraphRequest, RunIdentity
from agentsf.pipeline import Pipeline
from agentsf.report.results import forecast_result, plain, rows_of

_RUNS_KEPT = 16  # unfinished ones, in memory; an older one is loaded again when it goes on


def ragpot_graph(
    *,
    checkpointer: Checkpointer = None,
    review: bool = False,
    multivariate: bool = False,
    parts: Parts | None = None,
    **options: Any,
) -> CompiledStateGraph:
    """RAGPOT as a compiled LangGraph graph.

    It takes `{"file": "sales.csv", "horizon": 7}` or `{"values": [...], "horizon": 7}`, and gives `forecast` (the
    table's rows), `findings`, `attention`, `llm`, `messages` and `lessons`.

    Parameters
    ----------
    checkpointer : Any LangGraph checkpointer.
    review : Pause at an interrupt before lessons are kept. Resume with "accept", "drop" or a list of lessons.
    multivariate : Run `ragpot-mv`.
    parts : Your own retriever, forecaster, refiner or lesson policy.
    options : Options of `agentsf.forecast`, such as `llm`. A request's own `options` cannot override these.
    """
    endpoints = _Endpoints("ragpot-mv" if multivariate else "ragpot", review, parts, options)
    return ExportedGraph.of(learning.build_graph(endpoints), checkpointer, "ragpot")


def hybrid_graph(
    *, checkpointer: Checkpointer = None, review: bool = False, parts: Parts | None = None, **options: Any
) -> CompiledStateGraph:
    """The hybrid as a compiled LangGraph graph. It is built and called like `ragpot_graph`, and needs no LLM."""
    endpoints = _Endpoints("hybrid", review, parts, options)
    named = [name for name in tools_by_name(endpoints.settings.hybrid.tools) if name != AUTO]
    graph = hybrid.build_graph(
        named or list(dict.fromkeys([*DEFAULT_TOOLS, *methods_where(lambda spec: spec.is_tool)])), endpoints
    )
    compiled = ExportedGraph.of(graph, checkpointer, "hybrid")
    compiled.nodes["learn"].subgraphs = [learning.traced_graph("ragpot").compiled]  # LangGraph cannot find it unaided
    return compiled


@dataclass(frozen=True, eq=False)
class _Loaded:
    """A request's series, and the method and context that were set up for them."""

    pipeline: Pipeline
    method: GraphMethod
    context: Any
    first_state: State
    resumed: bool = False  # so what its earlier calls cost is not known here

    @property
    def data_hash(self) -> str:
        """It leaves out the calendar, which a later version may know better."""
        return self._hash([edit for edit in self.pipeline.job.panel.edits if not (edit.is_calendar or is_found(edit))])

    def is_of(self, run: RunIdentity) -> bool:
        job = self.pipeline.job
        return run["data_hash"] in (self.data_hash, self._hash(format_1.hashed_edits(job.panel, job.history.horizon)))

    def _hash(self, edits: Sequence[Edit]) -> str:
        return digest(data_hash(self.pipeline.job.panel), self.pipeline.job.history.context, edits)


class _Endpoints:
    """Reads requests for one method and answers them. It keeps the unfinished runs' series and agents."""

    def __init__(self, method: str, review: bool, parts: Parts | None, options: Mapping[str, Any]) -> None:
        self._method, self._review, self._parts = method, review, parts
        self._options = {name: value for name, value in options.items() if value is not None}
        self.settings = Settings.of(self._options, "forecast")
        self._runs: dict[str, _Loaded] = {}
        self._lock = threading.Lock()

    def read(self, request: GraphRequest) -> State:
        reviewing = bool(self._review or request.get("review"))
        loaded = self._load(request, learns=reviewing)
        if reviewing and loaded.pipeline.entry.settings.agents.refine == "rolling":
            raise InputError('review shows one list of lessons, and refine="rolling" makes one for each series.')
        if previous := loaded.pipeline.previous:  # "latest" may be another run by the time that this one resumes
            request = {**request, "options": {**(request.get("options") or {}), "previous": previous.run.id}}
        run: RunIdentity = {"id": uuid.uuid4().hex, "request": request, "data_hash": loaded.data_hash}
        self._keep(run, loaded)
        return {**loaded.first_state, "run": run, "reviewing": reviewing}

    @contextmanager
    def context(self, state: State) -> Iterator[Any]:
        # A run may pause after any node, and must not hold the memories' lock meanwhile.
        with switches(), closing(self._loaded(state).context) as context:
            yield context

    @switches()
    def answer(self, state: State) -> GraphReply:
        loaded = self._loaded(state)
        loaded.method.adopt(loaded.context, state)
        pipeline, answers = loaded.pipeline, [forecast_from(data) for data in state["forecasts"] or ()]
        result = pipeline.deliver(pipeline.job.finish(loaded.method, answers))
        with self._lock:
            self._runs.pop(state["run"]["id"], None)
        cost = None if loaded.resumed else pipeline.resources.usage.cost_usd
        return cast(GraphReply, {"forecast": plain(rows_of(result.frame)), **forecast_result(result, cost)})

    def _loaded(self, state: State) -> _Loaded:
        run = state["run"]
        if loaded := self._runs.get(run["id"]):
            return loaded
        request, learns = run["request"], bool(state["reviewing"] or state["searches"])
        fixed = {name: value for name, value in (request.get("options") or {}).items() if name == "previous"}
        loaded = self._load(request, state, learns=learns, **fixed)
        if not loaded.is_of(run) and loaded.pipeline.entry.settings.reading.holidays == "auto":
            # Another version may have guessed another calendar, and the run goes on with its own.
            loaded = self._load(request, state, learns=learns, holidays=_region_in(state), **fixed)
        loaded = replace(loaded, resumed=True)
        if not loaded.is_of(run):
            raise InputError(
                f"{loaded.pipeline.panel.name} is not as it was when this run began, so the run cannot be resumed. "
                "Restore the data and the graph's options, or send the request again."
            )
        self._keep(run, loaded)
        return loaded

    def _keep(self, run: RunIdentity, loaded: _Loaded) -> None:
        with self._lock:
            self._runs = dict([*self._runs.items(), (run["id"], loaded)][-_RUNS_KEPT:])

    @switches()
    def _load(self, request: GraphRequest, paused: State | None = None, *, learns: bool, **fixed: Any) -> _Loaded:
        """A run that `learns` searches for lessons, unless its options say otherwise."""
        source, horizon = _source(request), request.get("horizon")
        if horizon is None:
            raise InputError('The request has no "horizon". Give the number of rows to forecast.')
        options = (request.get("options") or {}) | self._options | fixed
        if learns and not (options.get("refine") or options.get("prompt")):
            options["refine"] = "once"
        pipeline = Pipeline(source, horizon, self._method, Resources(Settings.of(options, "forecast"), self._parts))
        method, history = cast(GraphMethod, method_of(pipeline.entry, pipeline.resources)), pipeline.job.history
        windows = [window for window in history.series if long_enough(method, window)]
        return _Loaded(pipeline, method, *method.begin(history, windows, paused))


def _region_in(state: State) -> str:
    forecasts = (*state.get("anchors", ()), *state.get("blends", ()))
    edits = (applied["edit"] for forecast in forecasts for applied in forecast["edits"])
    return next((edit["place"] for edit in edits if edit["source"] == "holiday"), "none")


def _source(request: GraphRequest) -> Source:
    file, values, dates = request.get("file"), request.get("values"), request.get("dates")
    if file and values is None:
        return file
    if file or values is None:
        raise InputError('A request takes either "file", a path or a dataset\'s name, or "values", a list of numbers.')
    if dates is not None and len(dates) != len(values):
        raise InputError(f'The request has {len(dates)} "dates" for {len(values)} "values". Give one for each.')
    return pd.DataFrame({"ds": range(len(values)) if dates is None else dates, "y": values})
