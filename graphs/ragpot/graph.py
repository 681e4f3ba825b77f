"""RAGPOT's nodes and edges. Many searches can run in one pass: they move in step, so that their calls share batches."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, wraps
from typing import Any, cast, get_args

from agentsf.agents.lessons.rules import shown, with_rules
from agentsf.agents.lessons.search import Search, StopReason
from agentsf.agents.parts import Agents
from agentsf.agents.task import Briefing, Case, Lessons, Memory, Task
from agentsf.core.errors import BudgetError
from agentsf.core.method import Forecast
from agentsf.core.past import PastWindow
from agentsf.graphs.builder import Endpoints, GraphBuilder, TracedGraph
from agentsf.graphs.describe import describe_windows
from agentsf.graphs.ragpot.replay import Replay
from agentsf.graphs.ragpot.review import keep_best
from agentsf.graphs.ragpot.state import RagpotState, SearchState, advice_data, memory_data, new_search
from agentsf.graphs.state import forecast_data, forecast_from

_SHOWN = 20


class RagpotContext:
    """The agents, the searches to run and the tasks to forecast. One search serves all targets, or each has its own."""

    def __init__(self, agents: Agents, plans: Sequence[Search] = (), targets: Sequence[Task] = ()) -> None:
        self.agents, self.plans, self.targets = agents, plans, targets
        self._replays = [Replay(agents.policy, plan) for plan in plans]

    def first_state(self, lessons: Sequence[str] = ()) -> RagpotState:
        """`lessons` are those to forecast with if there is no search."""
        return {
            "phase": "learn" if self.plans else "forecast",
            "searches": [new_search(list(plan.start)) for plan in self.plans],
            "lessons": list(lessons),
            "targets": len(self.targets),
        }

    def replays(self, state: RagpotState) -> list[tuple[SearchState, Replay]]:
        return [(search, replay.at(search)) for search, replay in zip(state["searches"], self._replays, strict=True)]

    def close(self) -> None:
        self.agents.close()


def build_graph(endpoints: Endpoints | None = None) -> GraphBuilder:
    graph = GraphBuilder(RagpotState, _show, endpoints)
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


def run_graph(context: RagpotContext, state: RagpotState, name: str = "ragpot") -> RagpotState:
    about = {"windows": describe_windows([task.window for task in context.targets])} if context.targets else {}
    with closing(context):
        return traced_graph(name).run(state, context, **about)


def run_search(agents: Agents, plan: Search, name: str = "ragpot") -> SearchState:
    context = RagpotContext(agents, [plan])
    return run_graph(context, context.first_state(), name)["searches"][0]


def forecast_with(
    agents: Agents, tasks: Sequence[Task], lessons: Sequence[Sequence[str]], name: str = "ragpot"
) -> list[Forecast]:
    """Each task's forecast under its own list of lessons."""
    if not tasks:
        return []
    context = RagpotContext(agents, targets=tasks)
    state = context.first_state() | {"target_lessons": list(map(list, lessons))}
    return [forecast_from(data) for data in run_graph(context, state, name)["forecasts"]]


def track_record(plan: Search, search: SearchState) -> list[tuple[PastWindow, Forecast]]:
    """The forecasts that a search made of its cases with the lessons that it kept."""
    cases, kept = dict(enumerate([*plan.practice, *plan.check])), tuple(search["kept"])
    return [
        (case.past, with_rules(forecast_from(attempt["forecast"]), kept, case.task))
        for attempt in search["attempts"]
        if (case := cases.get(attempt["case"])) and tuple(attempt["lessons"]) == shown(kept, case.task)
    ]


def _within_budget(node: Callable[[RagpotState, RagpotContext], RagpotState]) -> Callable[..., RagpotState]:
    """Reaching a cap ends the searches with the best prompt so far. It ends a real forecast with an error."""

    @wraps(node)
    def run(state: RagpotState, context: RagpotContext) -> RagpotState:
        try:
            return node(state, context)
        except BudgetError:
            if state["phase"] == "forecast":
                raise
            return {"searches": [{**s, "trials": [], "stop": s["stop"] or "budget"} for s in state["searches"]]}

    return run


def _judge(state: RagpotState, context: RagpotContext) -> RagpotState:
    searches = [
        search if search["stop"] else cast(SearchState, {**search, **replay.progress()})
        for search, replay in context.replays(state)
    ]
    stops = [search["stop"] for search in searches if search["stop"]]
    if len(stops) < len(searches):
        return {"searches": searches}
    return {"searches": searches, "stop": Counter(stops).most_common(1)[0][0]}


@_within_budget
def _memory_bank(state: RagpotState, context: RagpotContext) -> RagpotState:
    if state["phase"] == "forecast":
        recalled = _recall(context, context.targets)
        return {"memories": [recalled[task] for task in context.targets]}
    wanted = [_without_memories(search, replay.cases) for search, replay in context.replays(state)]
    recalled = _recall(context, [task for tasks in wanted for task in tasks.values()])
    return {
        "searches": [
            {**search, "memories": search["memories"] | {case: recalled[task] for case, task in tasks.items()}}
            for search, tasks in zip(state["searches"], wanted, strict=True)
        ]
    }


@_within_budget
def _forecaster(state: RagpotState, context: RagpotContext) -> RagpotState:
    if state["phase"] == "forecast":
        lessons = state.get("target_lessons") or [state["lessons"]] * state["targets"]
        return {"forecasts": _forecast(context, list(map(_briefing, context.targets, state["memories"], lessons)))}
    briefings = [
        _briefing(replay.cases[trial["case"]].task, search["memories"][str(trial["case"])], trial["lessons"])
        for search, replay in context.replays(state)
        for trial in search["trials"]
    ]
    forecasts = iter(_forecast(context, briefings))
    searches: list[SearchState] = []
    for search in state["searches"]:
        attempts: list[Any] = [{**trial, "forecast": next(forecasts)} for trial in search["trials"]]
        searches.append({**search, "attempts": search["attempts"] + attempts, "trials": []})
    return {"searches": searches}


@_within_budget
def _refiner(state: RagpotState, context: RagpotContext) -> RagpotState:
    evidence = [None if search["stop"] else replay.evidence for search, replay in context.replays(state)]
    advice = map(advice_data, context.agents.refiner.advise([one for one in evidence if one]))
    searches: list[SearchState] = []
    for search, one in zip(state["searches"], evidence, strict=True):
        searches.append({**search, "advice": [*search["advice"], next(advice)]} if one else search)
    return {"searches": searches}


def _keep_best(state: RagpotState, context: RagpotContext) -> dict[str, Any]:
    kept = keep_best(state)
    own = [search["kept"] for search in kept["searches"]] if len(context.plans) > 1 else None
    return {**kept, "phase": "forecast", "target_lessons": own}


def _phase(state: RagpotState) -> str:
    return state["phase"]


def _next_step(state: RagpotState) -> str:
    return state.get("stop") or ("try" if any(search["trials"] for search in state["searches"]) else "ask")


def _after_learning(state: RagpotState) -> str:
    return "forecast" if state["targets"] else "finish"


def _without_memories(search: SearchState, cases: Sequence[Case]) -> dict[str, Task]:
    numbers = [trial["case"] for trial in search["trials"]]
    return {str(number): cases[number].task for number in numbers if str(number) not in search["memories"]}


def _recall(context: RagpotContext, tasks: Sequence[Task]) -> dict[Task, list[dict[str, Any]]]:
    distinct = list(dict.fromkeys(tasks))
    recalled = context.agents.retriever.recall(distinct) if distinct else []
    return {task: list(map(memory_data, memories)) for task, memories in zip(distinct, recalled, strict=True)}


def _briefing(task: Task, memories: Sequence[dict[str, Any]], lessons: Sequence[str]) -> Briefing:
    return Briefing(task, tuple(Memory(**memory) for memory in memories), tuple(lessons))


def _forecast(context: RagpotContext, briefings: Sequence[Briefing]) -> list[Any]:
    """The forecaster gets only the lessons that apply and need it, and each distinct prompt once."""
    keys = [(one.task, shown(one.lessons, one.task)) for one in briefings]
    asked = {key: replace(one, lessons=key[1]) for key, one in zip(keys, briefings, strict=True)}
    replies = dict(zip(asked, context.agents.forecaster.forecast(list(asked.values())) if asked else [], strict=True))
    return [forecast_data(with_rules(replies[key], b.lessons, b.task)) for key, b in zip(keys, briefings, strict=True)]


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
