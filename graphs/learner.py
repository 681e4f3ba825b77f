"""RAGPOT's three agents, set up for one history. `ragpot`, the hybrid and `optimize` all work through it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from agentsf.agents.evidence import Evidence
from agentsf.agents.forecaster import Forecaster
from agentsf.agents.memory_bank import MemoryBank
from agentsf.agents.prompting import Prompter
from agentsf.agents.refiner import Refiner
from agentsf.agents.saved_prompt import SavedPrompt
from agentsf.agents.task import Attempt, Briefing, Case, Lessons, Memory, Task
from agentsf.core.arrays import Array
from agentsf.core.method import Demand, Findings, Forecast, History
from agentsf.core.past import PastWindow
from agentsf.core.series import Window
from agentsf.core.wording import counted
from agentsf.graphs.append_policy import AppendPolicy
from agentsf.graphs.ledger import Ledger
from agentsf.graphs.race_policy import RacePolicy
from agentsf.graphs.refinement import Parts, RefinementGraph
from agentsf.graphs.resources import Resources

FEWEST_CASES = 6  # to practise on, and as many to check on


class Learner:
    def __init__(self, resources: Resources, history: History, *, multivariate: bool = False) -> None:
        self._options = options = resources.agents
        self._context = history.context
        self.saved = SavedPrompt.load(options.prompt) if options.prompt else None
        if self.saved:
            self.saved.check_fits(history, options.prompt or "")
        self._refine = options.refine or ("off" if self.saved else "once")
        self.lessons: Lessons = self.saved.texts if self.saved else ()
        self.ledgers: list[Ledger] = []
        self._too_little_history = False

        self._llm = resources.llm
        self._teacher = self._llm.with_model(options.refiner_llm) if options.refiner_llm else self._llm
        prompter = Prompter(self._llm, resources.templates)
        self.bank = MemoryBank(
            prompter,
            history,
            size=options.memory_size,
            top_k=options.top_k,
            multivariate=multivariate,
            owner=resources.worker,
        )
        self._forecaster = Forecaster(prompter)
        self._refiner = Refiner(Prompter(self._teacher, resources.templates), multivariate=multivariate)
        # The race gets the calls that appending would take.
        race = RacePolicy(calls=options.rounds * (2 * FEWEST_CASES + 1) - 1, seed=resources.compute.seed)
        parts = resources.parts or Parts()
        self.graph = RefinementGraph(
            retriever=parts.retriever or self.bank,
            forecaster=parts.forecaster or self._forecaster,
            refiner=parts.refiner or self._refiner,
            policy=parts.policy or (race if options.policy == "race" else AppendPolicy(options.rounds)),
        )

    @property
    def counts(self) -> tuple[int, int]:
        """How many practice and check windows `learn` needs. Both are 0 if it has nothing to do."""
        return (FEWEST_CASES, FEWEST_CASES) if self._refine == "once" else (0, 0)

    def task(self, window: Window, anchor: Array | None = None, tools: Mapping[str, Array] | None = None) -> Task:
        return Task(window, self._context, anchor, tools or {})

    def has_seen(self, past: PastWindow) -> bool:
        """Whether the prompt file may have learned from this window's outcome."""
        return bool(self.saved and self.saved.has_seen(past.finished.times[past.window.origin]))

    def learn(self, practice: Sequence[Case], check: Sequence[Case], most_calls: float = float("inf")) -> None:
        """Search once for better lessons. With too few cases the starting prompt stays."""
        self._too_little_history = len(practice) < self.counts[0] or len(check) < self.counts[1]
        if any(self.counts) and not self._too_little_history:
            ledger = Ledger(practice, check, start=self.lessons, most_calls=most_calls)
            self.graph.learn([ledger])
            self.ledgers, self.lessons = [ledger], ledger.kept

    def forecast(self, tasks: Sequence[Task], latest: Sequence[Case | None] | None = None) -> list[Forecast]:
        """Under --refine rolling, each task first practises on its `latest` finished case, if it has one."""
        if not tasks:
            return []
        if self._refine != "rolling" or latest is None:
            return self.graph.forecast(tasks, [self.lessons] * len(tasks))
        ledgers = [
            Ledger([case], start=self.lessons) if case else Ledger([], start=self.lessons, stop="converged")
            for case in latest
        ]
        self.ledgers += [ledger for ledger in ledgers if ledger.practice]
        self._too_little_history = not self.ledgers
        return self.graph.learn(ledgers, tasks)

    def latest_past(self, window: Window) -> PastWindow | None:
        """The window that ended at this one's origin, if --refine rolling wants it and it has an outcome."""
        origin = window.origin - window.horizon
        if self._refine != "rolling" or origin < self._context or np.isnan(window.values[origin:]).all():
            return None
        return PastWindow.cut(window, origin, window.horizon)

    def demand(self, sample: Task, tasks: int, series: int) -> Demand:
        """The most that learning and then forecasting `tasks` windows like `sample` would take."""
        forecast, advice = self.call_demands(sample)
        searches, cases = {"once": (1, sum(self.counts)), "rolling": (tasks, 1), "off": (0, 0)}[self._refine]
        search = forecast * (cases * self._options.rounds) + advice * (self._options.rounds - 1)
        return self.bank.demand(sample, tasks + searches * cases, series) + search * searches + forecast * tasks

    def call_demands(self, sample: Task) -> tuple[Demand, Demand]:
        """One call to the forecaster, and one to the refiner, with prompts of a typical size."""
        window, future = sample.window, np.resize(sample.context, sample.window.horizon)
        memories = (Memory(0, 1.0, sample.context, future, "word " * 30),) * self._options.top_k
        lessons = self.lessons or ("word " * 20,) * 4
        finished = replace(window, values=np.concatenate([window.values, sample.in_units(future)]), past={}, known={})
        attempt = Attempt(Case(sample, PastWindow(window, finished)), Forecast(sample.default))
        advice = self._refiner.demand(Evidence(lessons, [attempt]))
        own, teachers = (llm.cost_of(advice.tokens_in, advice.tokens_out) for llm in (self._llm, self._teacher))
        premium = 0.0 if own is None else float("nan") if teachers is None else teachers - own
        return self._forecaster.demand(Briefing(sample, memories, lessons)), replace(advice, premium_usd=premium)

    def findings(self) -> Findings:
        details: dict[str, Any] = {"refine": self._refine, "lessons": list(self.lessons)}
        if self._too_little_history:
            return Findings(["Too little history to refine the prompt, so the starting one was used."], details)
        if not self.ledgers:
            return Findings(details=details)
        last = self.ledgers[-1]
        details |= {"lessons": list(last.kept), "stop": last.stop, "rounds": [asdict(one) for one in last.rounds]}
        if self._refine == "rolling":
            changed = sum(ledger.kept != ledger.start for ledger in self.ledgers)
            return Findings([f"Refinement changed the prompt at {changed} of {len(self.ledgers)} origins."], details)
        prompts = len({lessons for lessons, _ in last.attempts})
        tried = f"Refinement tried {counted(prompts, 'prompt')} on past windows (stopped: {last.stop})"
        if last.kept == last.start:
            return Findings([f"{tried}. Nothing beat the starting prompt, so it was kept."], details)
        errors = {one.lessons: one.practice_error for one in last.rounds}
        if last.start in errors and last.kept in errors:
            tried += (
                f". Practice error, which is no test, went from {errors[last.start]:.3f} to {errors[last.kept]:.3f}"
            )
        return Findings([f"{tried}. Lessons kept:", *(f"- {one}" for one in last.kept or ["(none)"])], details)
