"""RAGPOT's state machine: search for a better prompt on past cases, then forecast with the best one.

Many searches can run in one pass. They move in step, so that their LLM calls share batches.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypedDict, get_args

from langgraph.graph import END, START, StateGraph

from agentsf.agents.evidence import Evidence
from agentsf.agents.refiner import Advice
from agentsf.agents.task import Attempt, Briefing, Lessons, Memory, Task
from agentsf.core.errors import BudgetError
from agentsf.core.method import Forecast
from agentsf.graphs.describe import describe_windows
from agentsf.graphs.ledger import Ledger, LessonPolicy, Steps, StopReason, Trial
from agentsf.graphs.tracing import State, TracedGraph, traced

_SEARCHES_SHOWN = 20


class Retriever(Protocol):
    def recall(self, tasks: Sequence[Task]) -> list[tuple[Memory, ...]]: ...


class Forecaster(Protocol):
    def forecast(self, briefings: Sequence[Briefing]) -> list[Forecast]: ...


class Refiner(Protocol):
    def advise(self, evidence: Sequence[Evidence]) -> list[Advice]: ...


@dataclass(frozen=True, kw_only=True)
class Parts:
    """Replacements for the built-in agents and lesson policy."""

    retriever: Retriever | None = None
    forecaster: Forecaster | None = None
    refiner: Refiner | None = None
    policy: LessonPolicy | None = None


@dataclass(eq=False)
class Search:
    """A policy's steps, paused at the one that the graph has yet to take."""

    ledger: Ledger
    steps: Steps
    trials: list[Trial] = field(default_factory=list)
    evidence: Evidence | None = None
    advice: Any = None

    def advance(self) -> None:
        ledger = self.ledger
        while not (ledger.stop or self.trials or self.evidence):
            try:
                step, self.advice = self.steps.send(self.advice), None
            except StopIteration as stop:
                ledger.stop = stop.value or "converged"
                return
            if isinstance(step, Evidence):
                self.evidence, calls = step, 1
            else:
                self.trials = [trial for trial in dict.fromkeys(step) if trial not in ledger.attempts]
                calls = len(self.trials)
            if ledger.calls + calls > ledger.most_calls:
                self.end_at_budget()
            else:
                ledger.calls += calls

    def end_at_budget(self) -> None:
        self.trials, self.evidence = [], None
        self.ledger.stop = self.ledger.stop or "budget"


class RefinementState(TypedDict, total=False):
    searches: list[Search]
    targets: Sequence[Task]  # forecast at the end
    lessons: Sequence[Lessons]  # one for each target
    memories: dict[Task, tuple[Memory, ...]]
    advice: list[Advice]
    stop: StopReason
    forecasts: list[Forecast]


class RefinementGraph:
    def __init__(
        self,
        *,
        retriever: Retriever,
        forecaster: Forecaster,
        refiner: Refiner,
        policy: LessonPolicy,
        name: str = "ragpot",
    ) -> None:
        self.retriever, self.forecaster, self.refiner, self.policy = retriever, forecaster, refiner, policy
        builder = StateGraph(RefinementState)
        for node in (self._judge, self._memory_bank, self._forecaster, self._refiner, self._keep_best):
            label = node.__name__.lstrip("_")
            builder.add_node(label, traced(label, node, _show))  # type: ignore[call-overload]
        builder.add_conditional_edges(START, _phase, {"learn": "judge", "forecast": "memory_bank"})
        stops = dict.fromkeys(get_args(StopReason), "keep_best")
        builder.add_conditional_edges("judge", _next_step, {"try": "memory_bank", "ask": "refiner", **stops})
        builder.add_edge("memory_bank", "forecaster")
        builder.add_conditional_edges("forecaster", _phase, {"learn": "judge", "forecast": END})
        builder.add_edge("refiner", "judge")
        builder.add_conditional_edges("keep_best", _after_learning, {"forecast": "memory_bank", "finish": END})
        # Each pass round the loop counts a call against the search's limits, and those end it first.
        self.graph = TracedGraph(name, builder, _show, most_steps=100_000)

    def learn(self, ledgers: Sequence[Ledger], targets: Sequence[Task] = ()) -> list[Forecast]:
        """Run the searches. `targets`, one for each ledger, are then forecast with the lessons that it kept."""
        searches = [Search(ledger, self.policy.search(ledger)) for ledger in ledgers]
        return self._run({"searches": searches, "targets": targets})

    def forecast(self, targets: Sequence[Task], lessons: Sequence[Lessons]) -> list[Forecast]:
        return self._run({"searches": [], "targets": targets, "lessons": lessons})

    def _run(self, state: RefinementState) -> list[Forecast]:
        try:
            return self.graph.run({**state, "memories": {}}).get("forecasts", [])
        finally:
            if hasattr(self.retriever, "close"):
                self.retriever.close()

    def _judge(self, state: RefinementState) -> RefinementState:
        searches = state["searches"]
        for search in searches:
            search.advance()
        stops = [search.ledger.stop for search in searches if search.ledger.stop]
        if len(stops) < len(searches):
            return {"searches": searches}
        return {"searches": searches, "stop": Counter(stops).most_common(1)[0][0]}

    def _memory_bank(self, state: RefinementState) -> RefinementState:
        tasks = [task for task in dict.fromkeys(task for task, _ in _pending(state)) if task not in state["memories"]]
        recalled = _within_budget(state, self.retriever.recall, tasks)
        return {"memories": state["memories"] | dict(zip(tasks, recalled, strict=False))}

    def _forecaster(self, state: RefinementState) -> RefinementState:
        briefings = [Briefing(task, state["memories"][task], lessons) for task, lessons in _pending(state)]
        forecasts = _within_budget(state, self.forecaster.forecast, briefings)
        answers = iter(forecasts)
        for search in state["searches"]:
            for lessons, case in search.trials:
                search.ledger.attempts[lessons, case] = Attempt(case, next(answers))
            search.trials = []
        return {"forecasts": forecasts}

    def _refiner(self, state: RefinementState) -> RefinementState:
        asking = [search for search in state["searches"] if search.evidence]
        advice = _within_budget(state, self.refiner.advise, [search.evidence for search in asking])
        for search, answer in zip(asking, advice, strict=False):
            search.evidence, search.advice = None, answer
        return {"advice": advice}

    def _keep_best(self, state: RefinementState) -> RefinementState:
        return {"lessons": [search.ledger.kept for search in state["searches"]], "forecasts": []}


def _phase(state: RefinementState) -> str:
    return "forecast" if "lessons" in state else "learn"


def _next_step(state: RefinementState) -> str:
    return state.get("stop") or ("try" if any(search.trials for search in state["searches"]) else "ask")


def _after_learning(state: RefinementState) -> str:
    return "forecast" if state["targets"] else "finish"


def _pending(state: RefinementState) -> list[tuple[Task, Lessons]]:
    if _phase(state) == "forecast":
        return list(zip(state["targets"], state["lessons"], strict=True))
    return [(case.task, lessons) for search in state["searches"] for lessons, case in search.trials]


def _within_budget(state: RefinementState, agent: Any, items: Sequence[Any]) -> list[Any]:
    """Reaching a cap ends the searches with the best prompt so far. It ends a real forecast with an error."""
    try:
        return agent(items) if items else []
    except BudgetError:
        if _phase(state) == "forecast":
            raise
        for search in state["searches"]:
            search.end_at_budget()
        return []


def _show(state: State) -> dict[str, Any]:
    shown = {key: state[key] for key in ("stop", "advice") if key in state}
    if state.get("searches"):
        shown["searches"] = [
            {
                "rounds": list(search.ledger.rounds),
                "kept": search.ledger.kept,
                "calls": search.ledger.calls,
                "trials": len(search.trials),
                "stop": search.ledger.stop,
            }
            for search in state["searches"][:_SEARCHES_SHOWN]
        ]
    if state.get("targets"):
        shown["targets"] = describe_windows([task.window for task in state["targets"]])
    if "lessons" in state:
        shown["lessons"] = list(dict.fromkeys(state["lessons"]))[:_SEARCHES_SHOWN]
    if "memories" in state:
        shown["memories"] = sum(map(len, state["memories"].values()))
    if state.get("forecasts"):
        shown["forecasts"] = [forecast.mean for forecast in state["forecasts"][:_SEARCHES_SHOWN]]
    return shown
