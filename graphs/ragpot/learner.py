"""RAGPOT's three agents, set up for one history. `ragpot`, the hybrid and `optimize` all work through it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from agentsf.agents.continuer import Continuer
from agentsf.agents.corrections import prose
from agentsf.agents.cycles import rows_read
from agentsf.agents.forecast_adapter import CorrectingPolicy, ForecastAdapter
from agentsf.agents.forecaster import Forecaster
from agentsf.agents.lessons.adapter import Lessons
from agentsf.agents.lessons.append import AppendPolicy
from agentsf.agents.lessons.prompt_file import SavedPrompt
from agentsf.agents.lessons.race import RacePolicy
from agentsf.agents.lessons.record import SearchState, search_finding
from agentsf.agents.lessons.search import Evidence, LessonPolicy, Loop, SearchPlan
from agentsf.agents.parts import Parts
from agentsf.agents.prompting import Prompter, at_the_price_of
from agentsf.agents.refiner import ForecastRefiner
from agentsf.agents.retriever import SIMILAR, ShapeRetriever
from agentsf.agents.task import Attempt, Briefing, Case, Memory, Task
from agentsf.core.findings import LessonSearch
from agentsf.core.method import Forecast, History, UsageEstimate
from agentsf.core.own_metric import OwnMetric
from agentsf.core.past import PastWindow
from agentsf.core.plain import forecast_from
from agentsf.core.series import Window
from agentsf.graphs.learning.graph import LoopContext, run_graph
from agentsf.graphs.resources import Resources
from agentsf.llm.client import Request

FEWEST_CASES = 6  # to practise on, and as many to check on
MOST_SHOWN = 40  # attempts in the figures that the refiner sees


class Learner:
    """The loop and the starting lessons. It plans searches; what they learn is in the graph's state."""

    usual_rounds = AppendPolicy.rounds

    def __init__(self, resources: Resources, history: History, *, multivariate: bool = False) -> None:
        self._options = options = resources.agents
        self._context, self._rounds = history.context, options.rounds or self.usual_rounds
        self.saved = SavedPrompt.load_for(history, options.prompt) if options.prompt else None
        parts = resources.parts or Parts()
        self.refine = options.refine or ("once" if not self.saved and self._learns_unasked(parts) else "off")
        self.start: Lessons = self.saved.texts if self.saved else ()

        self._llm, self._teacher = resources.llm, resources.teacher
        self._multivariate, self._paper = multivariate, "paper" in resources.settings.baselines.variant
        self.metric = OwnMetric.given(resources.settings.evaluation.metric, [history.horizon])
        # A small model can only carry digits on. It cannot coach either, so with no other coach only rules are sought.
        own_forecaster = parts.forecaster or resources.templates.replaces("forecaster")
        self._continues = self._llm.stand_in and not (self._paper or own_forecaster)
        self._coached = bool(parts.refiner or not self._teacher.stand_in or self._paper)
        self.bank, self._forecaster, self._refiner = self._built_in(resources, history)
        # The race gets the calls that appending would take.
        race = RacePolicy(calls=self._rounds * (2 * FEWEST_CASES + 1) - 1, seed=resources.compute.seed)
        self.adapter = ForecastAdapter(parts.retriever or self.bank, parts.forecaster or self._forecaster)
        self.loop = Loop(self.adapter, parts.refiner or self._refiner, parts.policy or self._policy(race))

    def _learns_unasked(self, parts: Parts) -> bool:
        return True

    def _policy(self, race: RacePolicy) -> LessonPolicy:
        if (self._options.policy or ("append" if self._paper or self.refine == "rolling" else "race")) == "append":
            return AppendPolicy(self._rounds)
        return race if self._paper else CorrectingPolicy(replace(race, shown=MOST_SHOWN) if self._coached else None)

    def _built_in(self, resources: Resources, history: History) -> tuple[Any, Any, Any]:
        """The memory bank, the forecaster and the refiner."""
        options, prompter = resources.agents, Prompter(self._llm, resources.templates)
        bank = ShapeRetriever(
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
        refiner = ForecastRefiner(teacher, None if self._paper else self._seen, multivariate=self._multivariate)
        return bank, Continuer(prompter) if self._continues else Forecaster(prompter, paper=self._paper), refiner

    def _seen(self, task: Task) -> Request[Any]:
        return self._forecaster.request(Briefing(task, self.adapter.retriever.recall([task])[0]))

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

    def plans(self, practice: Sequence[Case], check: Sequence[Case]) -> list[SearchPlan]:
        """The one search of --refine once, or none if there are too few cases."""
        enough = any(self.counts) and len(practice) >= self.counts[0] and len(check) >= self.counts[1]
        return [SearchPlan(practice, check, self.start)] if enough else []

    def rolling_plans(self, latest: Sequence[Case | None]) -> list[SearchPlan]:
        """The searches of --refine rolling: one for each task, on its `latest` finished case if it has one."""
        return [SearchPlan([case] if case else [], start=self.start) for case in latest]

    def forecast(
        self, tasks: Sequence[Task], lessons: Sequence[str], latest: Sequence[Case | None], loop: Loop | None = None
    ) -> tuple[list[Forecast], list[SearchState]]:
        """The forecasts, and the searches that --refine rolling ran for them."""
        context = LoopContext(loop or self.loop, self.rolling_plans(latest) if self.refine == "rolling" else (), tasks)
        state = run_graph(context, context.first_state(lessons)) if tasks else {}
        return list(map(forecast_from, state.get("forecasts", ()))), state.get("searches", [])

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
        rounds, policy = self._rounds, self.loop.policy
        search = forecast * (cases * rounds) + advice * (rounds - 1)
        if isinstance(policy, CorrectingPolicy):  # one in five of a race's calls is the refiner's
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
        advice = self._refiner.usage_beside(Evidence(lessons, [attempt]), self._forecaster.request(briefing))
        return self._forecaster.estimate_usage(briefing), at_the_price_of(self._teacher, advice, self._llm)

    def finding(self, searches: Sequence[SearchState]) -> LessonSearch:
        if self.refine == "rolling":
            searches = [search for search in searches if search["calls"]]
        if self.refine == "off" or not searches:
            return LessonSearch(refine=self.refine, start=self.start, lessons=self.start)
        found, metric = search_finding(searches, self.refine), self.metric.name if self.metric else None
        return replace(found, rules=len(found.lessons) - len(prose(tuple(found.lessons))), metric=metric)
