"""FLAIRR-TS as a method: the refinement graph, with instructions that replace one another."""

from collections.abc import Callable, Sequence
from dataclasses import asdict

from agentsf.agents.baselines.flairr import INSTRUCTIONS, FlairrAgents, Review
from agentsf.agents.baselines.frame import Frame
from agentsf.agents.task import Attempt, Briefing, Case, Task
from agentsf.core.method import Demand, Findings, Forecast, History, Method
from agentsf.core.past import PastWindow, split_past
from agentsf.core.series import Window
from agentsf.graphs.ledger import Ledger, Round, Steps, with_lessons
from agentsf.graphs.refinement import RefinementGraph

_ROUNDS, _WINDOWS, _LEAST_GAIN = 5, 3, 0.05


class ReplacePolicy:
    """Every round is scored on the same cases, and the one with the least error is kept."""

    def search(self, ledger: Ledger) -> Steps:
        instructions = ledger.start
        while True:
            yield [(instructions, case) for case in ledger.practice]
            error = float(ledger.errors(instructions, ledger.practice).mean())
            ledger.rounds.append(Round(ledger.calls, instructions, error))
            tried = [(one.lessons, one.practice_error) for one in ledger.rounds]
            ledger.kept = min(tried, key=lambda pair: pair[1])[0]
            if error == 0 or (len(tried) > 1 and error > (1 - _LEAST_GAIN) * tried[-2][1]):
                return "converged"
            if len(tried) == _ROUNDS:
                return "round limit"
            advice = yield Review(instructions, ledger.evidence(instructions).attempts, tried=tried)
            instructions = with_lessons((), advice.add)
            if not instructions:
                return "refiner done" if advice.done else "converged"


class Flairr(Method):
    def __init__(self, frame_for: Callable[[History], Frame], *, refines: bool) -> None:
        self._frame_for, self._refines = frame_for, refines

    def fit(self, history: History) -> None:
        self.rows_seen = self._context = history.context
        agents = FlairrAgents(self._frame_for(history))
        self._graph = RefinementGraph(
            retriever=agents, forecaster=agents, refiner=agents, policy=ReplacePolicy(), name="flairr-ts"
        )
        self._ledger = Ledger(self._cases(history))
        if self._ledger.practice:
            self._graph.learn([self._ledger])

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        tasks = [Task(window, self._context) for window in windows]
        return self._graph.forecast(tasks, [self._ledger.kept] * len(tasks)) if tasks else []

    def track_record(self, history: History) -> list[tuple[PastWindow, Forecast]]:
        return self._ledger.track_record

    def findings(self) -> Findings:
        ledger = self._ledger
        if not self._refines:
            return Findings()
        if not ledger.practice:
            return Findings(["Too little history to refine the prompt, so it has no instructions."])
        details = {"lessons": list(ledger.kept), "stop": ledger.stop, "rounds": [asdict(one) for one in ledger.rounds]}
        tried = f"Tried {len(ledger.rounds)} of at most {_ROUNDS} prompts on past windows (stopped: {ledger.stop})"
        if not ledger.kept:
            return Findings([f"{tried}, and kept the one with no instructions."], details)
        return Findings([f"{tried}, and kept these instructions:", *(f"- {one}" for one in ledger.kept)], details)

    def demand(self, history: History, windows: Sequence[Window]) -> Demand:
        frame, cases = self._frame_for(history), self._cases(history)
        agents, task = FlairrAgents(frame), Task(max(windows, key=len), history.context)
        instructions = ("word " * 20,) * INSTRUCTIONS if cases else ()
        forecast = frame.demand(agents.question(Briefing(task, agents.recall([task])[0], instructions)))
        if not cases:
            return forecast * len(windows)
        attempts = [Attempt(case, Forecast(case.task.default)) for case in cases]
        critique = agents.critique(Review(instructions, attempts, tried=[(instructions, 1.0)] * (_ROUNDS - 1)))
        advice = frame.prompter.demand(critique) + frame.prompter.demand(agents.synthesis(instructions))
        return forecast * (len(windows) + _ROUNDS * _WINDOWS) + advice * (_ROUNDS - 1)

    def _cases(self, history: History) -> list[Case]:
        """The last windows of the training part, or none if there are too few."""
        if not self._refines:
            return []
        training = [
            one.window(min(history.training_rows or len(one), len(one)), history.horizon) for one in history.series
        ]
        (pasts,) = split_past(training, history.horizon, [_WINDOWS], rows_before=history.context)
        return [Case(Task(past.window, history.context), past) for past in pasts] if len(pasts) == _WINDOWS else []
