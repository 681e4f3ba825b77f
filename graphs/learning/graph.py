"""The learning loop's nodes and edges. Many searches can run in one pass: they move in step, to share batches."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache, wraps
from typing import Any, cast, get_args

from agentsf.agents.lessons.adapter import Lessons, Memories, Order
from agentsf.agents.lessons.record import SearchState, advice_data, new_search
from agentsf.agents.lessons.replay import Replay
from agentsf.agents.lessons.search import Loop, SearchPlan, StopReason
from agentsf.agents.task import Task
from agentsf.core.errors import BudgetError
from agentsf.graphs.builder import Endpoints, GraphBuilder, TracedGraph
from agentsf.graphs.describe import describe_windows
from agentsf.graphs.learning.review import keep_best
from agentsf.graphs.learning.state import LoopState

_SHOWN = 20


class LoopContext:
    """The loop, the searches to run and the tasks to forecast. One search serves all targets, or each has its own."""

    def __init__(self, loop: Loop, plans: Sequence[SearchPlan] = (), targets: Sequence[Task] = ()) -> None:
        self.adapter, self.proposer, self.plans, self.targets = loop.adapter, loop.proposer, plans, targets
        self._replays = [Replay(loop, plan) for plan in plans]

    def first_state(self, lessons: Sequence[str] = ()) -> LoopState:
        """`lessons` are those to forecast with if there is no search."""
        return {
            "phase": "learn" if self.plans else "forecast",
            "searches": [new_search(list(plan.start)) for plan in self.plans],
            "lessons": list(lessons),
            "targets": len(self.targets),
        }

    def replays(self, state: LoopState) -> list[tuple[SearchState, Replay]]:
        return [(search, replay.at(search)) for search, replay in zip(state["searches"], self._replays, strict=True)]

    def close(self) -> None:
        self.adapter.close()


def build_graph(endpoints: Endpoints | None = None) -> GraphBuilder:
    graph = GraphBuilder(LoopState, _show, endpoints)
    for node in (_judge, _memory_bank, _forecaster, _refiner, _keep_best):
        graph.add_step(node.__name__.lstrip("_"), node)
    graph.add_conditional_edges(graph.entry, _phase, {"learn": "judge", "forecast": "memory_bank"})
    stops = dict.fromkeys(get_args(StopReason), "keep_best")
    graph.add_conditional_edges("judge", _next_step, {"try": "memory_bank", "ask": "refiner", **stops})
    graph.add_edge("memory_bank", "forecaster")
    graph.add_conditional_edges("forecaster", _phase, {"learn": "judge", "forecast": graph.exit})
    graph.add_edge("refiner", "judge")
    graph.add_conditional_edges("keep_best", _after_learning, {"forecast": "memory_bank", "finish": graph.exit})
    return graph


@cache
def traced_graph(name: str) -> TracedGraph:
    return TracedGraph(name, build_graph())


def run_graph(context: LoopContext, state: LoopState, name: str = "ragpot") -> LoopState:
    about = {"windows": describe_windows([task.window for task in context.targets])} if context.targets else {}
    with closing(context):
        return traced_graph(name).run(state, context, **about)


def run_search(loop: Loop, plan: SearchPlan, name: str = "ragpot") -> SearchState:
    context = LoopContext(loop, [plan])
    return run_graph(context, context.first_state(), name)["searches"][0]


def _within_budget(node: Callable[[LoopState, LoopContext], LoopState]) -> Callable[..., LoopState]:
    """Reaching a cap ends the searches with the best prompt so far. It ends a real forecast with an error."""

    @wraps(node)
    def run(state: LoopState, context: LoopContext) -> LoopState:
        try:
            return node(state, context)
        except BudgetError:
            if state["phase"] == "forecast":
                raise
            return {"searches": [{**s, "trials": [], "stop": s["stop"] or "budget"} for s in state["searches"]]}

    return run


def _judge(state: LoopState, context: LoopContext) -> LoopState:
    searches = [
        search if search["stop"] else cast(SearchState, {**search, **replay.progress()})
        for search, replay in context.replays(state)
    ]
    stops = [search["stop"] for search in searches if search["stop"]]
    if len(stops) < len(searches):
        return {"searches": searches}
    return {"searches": searches, "stop": Counter(stops).most_common(1)[0][0]}


@_within_budget
def _memory_bank(state: LoopState, context: LoopContext) -> LoopState:
    if state["phase"] == "forecast":
        recalled = _recall(context, context.targets)
        return {"memories": [recalled[task] for task in context.targets]}
    wanted = [
        {case: context.adapter.task(replay.cases[int(case)]) for case in _without_memories(search)}
        for search, replay in context.replays(state)
    ]
    recalled = _recall(context, [task for tasks in wanted for task in tasks.values()])
    return {
        "searches": [
            {**search, "memories": search["memories"] | {case: recalled[task] for case, task in tasks.items()}}
            for search, tasks in zip(state["searches"], wanted, strict=True)
        ]
    }


@_within_budget
def _forecaster(state: LoopState, context: LoopContext) -> LoopState:
    adapter = context.adapter
    if state["phase"] == "forecast":
        lessons = map(tuple, state.get("target_lessons") or [state["lessons"]] * state["targets"])
        return {"forecasts": adapter.answer(list(map(Order, context.targets, state["memories"], lessons)))}
    orders = [
        Order(
            adapter.task(replay.cases[trial["case"]]), search["memories"][str(trial["case"])], tuple(trial["lessons"])
        )
        for search, replay in context.replays(state)
        for trial in search["trials"]
    ]
    forecasts = iter(adapter.answer(orders))
    searches: list[SearchState] = []
    for search in state["searches"]:
        attempts: list[Any] = [{**trial, "forecast": next(forecasts)} for trial in search["trials"]]
        searches.append({**search, "attempts": search["attempts"] + attempts, "trials": []})
    return {"searches": searches}


@_within_budget
def _refiner(state: LoopState, context: LoopContext) -> LoopState:
    evidence = [None if search["stop"] else replay.evidence for search, replay in context.replays(state)]
    advice = map(advice_data, context.proposer.advise(list(filter(None, evidence))))
    searches: list[SearchState] = []
    for search, shown in zip(state["searches"], evidence, strict=True):
        searches.append({**search, "advice": [*search["advice"], next(advice)]} if shown else search)
    return {"searches": searches}


def _keep_best(state: LoopState, context: LoopContext) -> dict[str, Any]:
    kept = keep_best(state)
    own = [search["kept"] for search in kept["searches"]] if len(context.plans) > 1 else None
    return {**kept, "phase": "forecast", "target_lessons": own}


def _phase(state: LoopState) -> str:
    return state["phase"]


def _next_step(state: LoopState) -> str:
    return state.get("stop") or ("try" if any(search["trials"] for search in state["searches"]) else "ask")


def _after_learning(state: LoopState) -> str:
    return "forecast" if state["targets"] else "finish"


def _without_memories(search: SearchState) -> list[str]:
    return [case for trial in search["trials"] if (case := str(trial["case"])) not in search["memories"]]


def _recall(context: LoopContext, tasks: Sequence[Any]) -> dict[Any, Memories]:
    distinct = list(dict.fromkeys(tasks))
    return dict(zip(distinct, context.adapter.recall(distinct) if distinct else [], strict=True))


def _show(state: Any) -> dict[str, Any]:
    summary = {key: state[key] for key in ("phase", "stop", "lessons") if state.get(key)}
    if state.get("searches"):
        searches = state["searches"] if state.get("stop") else state["searches"][:_SHOWN]
        summary |= {"searches": list(map(_show_search, searches)), "search_count": len(state["searches"])}
    if state.get("target_lessons"):
        distinct: list[Lessons] = list(dict.fromkeys(map(tuple, state["target_lessons"])))
        summary["target_lessons"] = distinct[:_SHOWN]
    if state.get("memories"):
        summary["memories"] = sum(map(len, state["memories"]))
    if state.get("forecasts"):
        summary["forecasts"] = [forecast["mean"] for forecast in state["forecasts"][:_SHOWN]]
    return summary


def _show_search(search: Any) -> dict[str, Any]:
    counts = {key: len(search[key]) for key in ("trials", "attempts")}
    latest = {"advice": search["advice"][-1]} if search["advice"] else {}
    return {**{key: search[key] for key in ("rounds", "tried", "kept", "calls", "stop")}, **counts, **latest}
