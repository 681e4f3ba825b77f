"""RAGPOT's three agents, set up for one history. `ragpot` and the hybrid both learn and forecast through it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from agentsf.agents.evidence import Evidence
from agentsf.agents.forecaster import Forecaster
from agentsf.agents.memory_bank import MemoryBank
from agentsf.agents.prompting import Prompter
from agentsf.agents.refiner import Refiner
from agentsf.agents.task import Attempt, Briefing, Case, Lessons, Memory, Task
from agentsf.core.arrays import Array
from agentsf.core.method import Demand, Findings, Forecast, History
from agentsf.core.past import PastWindow
from agentsf.core.series import Window
from agentsf.graphs import refinement
from agentsf.graphs.append_policy import AppendPolicy
from agentsf.graphs.ledger import Ledger, LessonPolicy
from agentsf.graphs.resources import Resources


@dataclass(frozen=True, kw_only=True)
class Parts:
    """Replacements for the built-in agents and lesson policy."""

    retriever: refinement.Retriever | None = None
    forecaster: refinement.Forecaster | None = None
    refiner: refinement.Refiner | None = None
    policy: LessonPolicy | None = None


class Learner:
    def __init__(
        self,
        resources: Resources,
        history: History,
        *,
        multivariate: bool = False,
        parts: Parts | None = None,
    ) -> None:
        self._options, self._context = resources.agents, history.context
        prompter = Prompter(resources.llm, resources.templates)
        self._bank = MemoryBank(
            prompter,
            history,
            size=self._options.memory_size,
            top_k=self._options.top_k,
            multivariate=multivariate,
        )
        self._forecaster = Forecaster(prompter)
        self._refiner = Refiner(prompter, multivariate=multivariate)
        parts = parts or Parts()
        self.graph = refinement.RefinementGraph(
            retriever=parts.retriever or self._bank,
            forecaster=parts.forecaster or self._forecaster,
            refiner=parts.refiner or self._refiner,
            policy=parts.policy or AppendPolicy(self._options.rounds),
        )
        self.lessons: Lessons = ()
        self.ledgers: list[Ledger] = []
        self._too_little_history = False

    @property
    def counts(self) -> tuple[int, int]:
        """How many practice and check windows `learn` needs. Both are 0 if it has nothing to do."""
        return (6, 6) if self._options.refine == "once" else (0, 0)

    def task(self, window: Window, anchor: Array | None = None, tools: Mapping[str, Array] | None = None) -> Task:
        return Task(window, self._context, anchor, tools or {})

    def learn(self, practice: Sequence[Case], check: Sequence[Case]) -> None:
        """Search once for better lessons. With too few cases the starting prompt stays."""
        self._too_little_history = len(practice) < self.counts[0] or len(check) < self.counts[1]
        if any(self.counts) and not self._too_little_history:
            ledger = Ledger(practice, check, start=self.lessons)
            self.graph.learn([ledger])
            self.ledgers, self.lessons = [ledger], ledger.kept

    def forecast(self, tasks: Sequence[Task], latest: Sequence[Case | None] | None = None) -> list[Forecast]:
        """Under --refine rolling, each task first practises on its `latest` finished case, if it has one."""
        if self._options.refine != "rolling" or latest is None:
            return self.graph.forecast(tasks, self.lessons) if tasks else []
        ledgers = [Ledger([case] if case else [], start=self.lessons) for case in latest]
        for ledger in ledgers:
            ledger.stop = None if ledger.practice else "converged"
        self.ledgers += [ledger for ledger in ledgers if ledger.practice]
        self._too_little_history = not self.ledgers
        return self.graph.learn(ledgers, tasks) if tasks else []

    def latest_past(self, window: Window) -> PastWindow | None:
        """The window that ended at this one's origin, if --refine rolling wants it and it has an outcome."""
        origin = window.origin - window.horizon
        if self._options.refine != "rolling" or origin < self._context or np.isnan(window.values[origin:]).all():
            return None
        return PastWindow.cut(window, origin, window.horizon)

    def demand(self, sample: Task, tasks: int, series: int) -> Demand:
        """The most that learning and then forecasting `tasks` windows like `sample` would take."""
        future = np.resize(sample.context, sample.window.horizon)
        memory = Memory(0, 1.0, sample.context, future, "word " * 30)
        forecast = self._forecaster.demand(Briefing(sample, (memory,) * self._options.top_k, ("word " * 20,) * 4))
        window = sample.window
        outcome = replace(window, values=np.concatenate([window.values, sample.in_units(future)]), past={}, known={})
        attempt = Attempt(Case(sample, PastWindow(window, outcome)), Forecast(sample.default))
        advice = self._refiner.demand(Evidence((), [attempt]))
        searches, cases = {"once": (1, sum(self.counts)), "rolling": (tasks, 1), "off": (0, 0)}[self._options.refine]
        search = forecast * (cases * self._options.rounds) + advice * (self._options.rounds - 1)
        return self._bank.demand(sample, tasks + searches * cases, series) + search * searches + forecast * tasks

    def findings(self) -> Findings:
        details: dict[str, Any] = {"refine": self._options.refine, "lessons": list(self.lessons)}
        if self._too_little_history:
            return Findings(["Too little history to refine the prompt, so the starting one was used."], details)
        if not self.ledgers:
            return Findings(details=details)
        last = self.ledgers[-1]
        details |= {
            "lessons": list(last.kept),
            "stop": last.stop,
            "rounds": [asdict(one) for one in last.rounds],
        }
        if self._options.refine == "rolling":
            changed = sum(ledger.kept != ledger.start for ledger in self.ledgers)
            return Findings([f"Refinement changed the prompt at {changed} of {len(self.ledgers)} origins."], details)
        tried = f"Tried {len(last.rounds)} prompts on past windows (stopped: {last.stop})"
        if last.kept == last.start:
            return Findings([f"{tried}. None beat the starting prompt, so it was kept."], details)
        first, best = last.rounds[0], next(one for one in reversed(last.rounds) if one.lessons == last.kept)
        practice = f"practice error {first.practice_error:.3f} to {best.practice_error:.3f}"
        return Findings([f"{tried}, and kept these lessons ({practice}):", *(f"- {one}" for one in last.kept)], details)
