"""RAGPOT's three agents, set up for one history. `ragpot`, the hybrid and `optimize` all work through it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from agentsf.agents.continuer import Continuer
from agentsf.agents.cycles import rows_read
from agentsf.agents.evidence import Evidence
from agentsf.agents.forecaster import Forecaster
from agentsf.agents.lessons.append import AppendPolicy
from agentsf.agents.lessons.prompt_file import SavedPrompt
from agentsf.agents.lessons.race import RacePolicy
from agentsf.agents.lessons.rule_search import RulesPolicy
from agentsf.agents.lessons.rules import rule_of
from agentsf.agents.lessons.search import LessonPolicy, Search
from agentsf.agents.memory_bank import SIMILAR, MemoryBank
from agentsf.agents.parts import Agents, Parts
from agentsf.agents.prompting import Prompter
from agentsf.agents.refiner import Refiner
from agentsf.agents.task import Attempt, Briefing, Case, Lessons, Memory, Task
from agentsf.core.findings import LessonSearch
from agentsf.core.method import Forecast, History, UsageEstimate
from agentsf.core.own_metric import OwnMetric
from agentsf.core.past import PastWindow
from agentsf.core.series import Window
from agentsf.graphs.ragpot.graph import RagpotContext, forecast_with, run_graph
from agentsf.graphs.ragpot.state import SearchState
from agentsf.graphs.resources import Resources
from agentsf.graphs.state import forecast_from
from agentsf.llm.client import Request

FEWEST_CASES = 6  # to practise on, and as many to check on
_MOST_SHOWN = 40  # attempts in the figures that the refiner sees


class Learner:
    """The agents and the starting lessons. It plans searches; what they learn is in the graph's state."""

    def __init__(self, resources: Resources, history: History, *, multivariate: bool = False) -> None:
        self._options = options = resources.agents
        self._context = history.context
        self.saved = SavedPrompt.load_for(history, options.prompt) if options.prompt else None
        self.refine = options.refine or ("off" if self.saved else "once")
        self.start: Lessons = self.saved.texts if self.saved else ()

        self._llm = resources.llm
        self._teacher = self._llm.with_model(options.refiner_llm) if options.refiner_llm else self._llm
        self._multivariate, self._paper = multivariate, "paper" in resources.settings.baselines.variant
        self.metric = OwnMetric.given(resources.settings.evaluation.metric, [history.horizon])
        parts = resources.parts or Parts()
        # A small model can only carry digits on. It cannot coach either, so with no other coach only rules are sought.
        own_forecaster = parts.forecaster or resources.templates.replaces("forecaster")
        self._continues = self._llm.stand_in and not (self._paper or own_forecaster)
        self._coached = bool(parts.refiner or not self._teacher.stand_in or self._paper)
        self.bank, self._forecaster, self._refiner = self._built_in(resources, history)
        # The race gets the calls that appending would take.
        race = RacePolicy(calls=options.rounds * (2 * FEWEST_CASES + 1) - 1, seed=resources.compute.seed)
        self.agents = Agents(
            retriever=parts.retriever or self.bank,
            forecaster=parts.forecaster or self._forecaster,
            refiner=parts.refiner or self._refiner,
            policy=parts.policy or self._policy(race),
        )

    def _policy(self, race: RacePolicy) -> LessonPolicy:
        if (self._options.policy or ("append" if self._paper or self.refine == "rolling" else "race")) == "append":
            return AppendPolicy(self._options.rounds)
        return race if self._paper else RulesPolicy(replace(race, shown=_MOST_SHOWN) if self._coached else None)

    def _built_in(self, resources: Resources, history: History) -> tuple[Any, Any, Any]:
        """The memory bank, the forecaster and the refiner."""
        options, prompter = resources.agents, Prompter(self._llm, resources.templates)
        bank = MemoryBank(
            prompter,
            history,
            size=options.memory_size,
            top_k=options.top_k,
            multivariate=self._multivariate,
            least_score=-np.inf if self._paper else SIMILAR,
            describes=not self._continues,
            owner=resources.worker,
        )
        teacher = Prompter(self._teacher, resources.templates)
        refiner = Refiner(teacher, None if self._paper else self._prompts, multivariate=self._multivariate)
        return bank, Continuer(prompter) if self._continues else Forecaster(prompter, paper=self._paper), refiner

    def _prompts(self, tasks: Sequence[Task]) -> list[Request[Any]]:
        """What the forecaster is sent for these tasks, but for its lessons."""
        return list(map(self._forecaster.request, map(Briefing, tasks, self.agents.retriever.recall(tasks))))

    def rows_seen(self, windows: Sequence[Window]) -> int:
        """The most rows before an origin that a prompt or a rule draws on, apart from the memories."""
        return self._context if self._paper else max([self._context, *map(rows_read, windows)])

    @property
    def counts(self) -> tuple[int, int]:
        """How many practice and check windows a search needs. Both are 0 if there is to be none."""
        return (FEWEST_CASES, FEWEST_CASES) if self.refine == "once" else (0, 0)

    def task(self, window: Window) -> Task:
        return Task(window, self._context, metric=self.metric)

    def has_seen(self, past: PastWindow) -> bool:
        """Whether the prompt file may have learned from this window's outcome."""
        return bool(self.saved and self.saved.has_seen_outcome(past))

    def plans(self, practice: Sequence[Case], check: Sequence[Case], most_calls: float = float("inf")) -> list[Search]:
        """The one search of --refine once, or none if there are too few cases."""
        enough = any(self.counts) and len(practice) >= self.counts[0] and len(check) >= self.counts[1]
        return [Search(practice, check, start=self.start, most_calls=most_calls)] if enough else []

    def rolling_plans(self, latest: Sequence[Case | None]) -> list[Search]:
        """The searches of --refine rolling: one for each task, on its `latest` finished case if it has one."""
        return [Search([case] if case else [], start=self.start, stop=None if case else "converged") for case in latest]

    def forecast(
        self, tasks: Sequence[Task], lessons: Sequence[str], latest: Sequence[Case | None], agents: Agents | None = None
    ) -> tuple[list[Forecast], list[SearchState]]:
        """The forecasts, and the searches that --refine rolling ran for them."""
        if self.refine != "rolling" or not tasks:
            return forecast_with(agents or self.agents, tasks, [lessons] * len(tasks)), []
        context = RagpotContext(agents or self.agents, self.rolling_plans(latest), tasks)
        state = run_graph(context, context.first_state())
        return [forecast_from(data) for data in state["forecasts"]], state["searches"]

    def latest_past(self, window: Window) -> PastWindow | None:
        """The window that ended at this one's origin, if --refine rolling wants it and it has an outcome."""
        origin = window.origin - window.horizon
        if self.refine != "rolling" or origin < self._context or np.isnan(window.values[origin:]).all():
            return None
        return PastWindow.cut(window, origin, window.horizon)

    def estimate_usage(self, sample: Task, tasks: int, series: int) -> UsageEstimate:
        """The most that learning and then forecasting `tasks` windows like `sample` would take."""
        forecast, advice = self.call_estimates(sample)
        searches, cases = {"once": (1, sum(self.counts)), "rolling": (tasks, 1), "off": (0, 0)}[self.refine]
        rounds, policy = self._options.rounds, self.agents.policy
        search = forecast * (cases * rounds) + advice * (rounds - 1)
        if isinstance(policy, RulesPolicy):  # one in five of a race's calls is the refiner's
            raced = policy.race.calls - cases if policy.race else 0
            search = forecast * (cases + raced - raced // 5) + advice * (raced // 5)
        return self.bank.estimate_usage(sample, tasks + searches * cases, series) + search * searches + forecast * tasks

    def call_estimates(self, sample: Task) -> tuple[UsageEstimate, UsageEstimate]:
        """One call to the forecaster, and one to the refiner, with prompts of a typical size."""
        window, future = sample.window, np.resize(sample.context, sample.window.horizon)
        memories = (Memory(0, 1.0, sample.context, future, "word " * 30),) * self._options.top_k
        lessons = self.start or ("word " * 20,) * 4
        finished = replace(window, values=np.concatenate([window.values, sample.in_units(future)]), past={}, known={})
        attempt = Attempt(Case(sample, PastWindow(window, finished)), Forecast(sample.default))
        briefing = Briefing(sample, memories, lessons)
        advice = self._advice_usage(Evidence(lessons, [attempt]), briefing)
        own, teachers = (llm.cost_of(advice.tokens_in, advice.tokens_out, 1) for llm in (self._llm, self._teacher))
        premium = 0.0 if own is None else float("nan") if teachers is None else teachers - own
        return self._forecaster.estimate_usage(briefing), replace(advice, premium_usd=premium)

    def _advice_usage(self, evidence: Evidence, briefing: Briefing) -> UsageEstimate:
        if isinstance(self._refiner, Refiner):
            return self._refiner.estimate_usage(evidence, self._forecaster.request(briefing))
        return self._refiner.estimate_usage(evidence)

    def finding(self, searches: Sequence[SearchState]) -> LessonSearch:
        if self.refine == "rolling":
            searches = [search for search in searches if search["calls"]]
        if self.refine == "off" or not searches:
            return LessonSearch(refine=self.refine, start=self.start, lessons=self.start)
        last = searches[-1]
        return LessonSearch(
            refine=self.refine,
            start=last["start"],
            lessons=last["kept"],
            searches=len(searches),
            changed=sum(search["kept"] != search["start"] for search in searches),
            prompts=len({tuple(attempt["lessons"]) for attempt in last["attempts"]}),
            edited=last["edited"],
            stop=last["stop"],
            rounds=last["rounds"],
            tried=last["tried"],
            rules=sum(bool(rule_of(lesson)) for lesson in last["kept"]),
            metric=self.metric.name if self.metric else None,
        )
