"""Runs a lesson policy from the plain record of its search.

A policy is a generator, which no checkpoint can hold. It is deterministic, so sending a new one the recorded attempts
and advice brings it to the same step, with no LLM call. While a record only grows, one generator serves throughout.
"""

from typing import Any

from agentsf.agents.lessons.measured import Measurements
from agentsf.agents.lessons.record import RoundData, SearchState, TrialData
from agentsf.agents.lessons.search import Advice, Evidence, Loop, Round, Search, SearchPlan, Trial
from agentsf.core.errors import InputError


class Replay:
    """A policy's search, stopped at the first step that a record does not answer."""

    def __init__(self, loop: Loop, plan: SearchPlan) -> None:
        self._policy, self._adapter, self._plan = loop.policy, loop.adapter, plan
        self._restart()

    def at(self, record: SearchState) -> "Replay":
        """This replay, brought to the end of `record`."""
        attempts, advice = record["attempts"], record["advice"]
        if not (_continues(attempts, self._attempts) and _continues(advice, self._advice)):
            self._restart()
        while not self._search.stop:
            if self._trials and len(attempts) > len(self._attempts):
                self._enter(attempts[len(self._attempts) :][: len(self._trials)])
            elif self.evidence and len(advice) > len(self._advice):
                self._advice.append(advice[len(self._advice)])
                self._advance(Advice(**self._advice[-1]))
            else:
                break
        if len(attempts) > len(self._attempts) or len(advice) > len(self._advice):
            raise _diverged()
        return self

    def progress(self) -> dict[str, Any]:
        """The keys of a `SearchState` that the policy decides."""
        search, measurements = self._search, Measurements(self._search)
        return {
            "trials": [self._trial_data(trial) for trial in self._trials],
            "rounds": [_round_data(point, measurements) for point in search.rounds],
            "tried": measurements.lessons(),
            "calls": search.calls,
            "kept": list(search.kept),
            "stop": search.stop,
        }

    def _restart(self) -> None:
        self._search = Search(self._adapter, **vars(self._plan))
        self._search.stop = None if self._plan.practice else "converged"
        self.cases = self._search.cases
        self._attempts: list[Any] = []
        self._advice: list[Any] = []
        self._steps = self._policy.search(self._search)
        self._advance()

    def _enter(self, attempts: list[Any]) -> None:
        recorded = [{"lessons": attempt["lessons"], "case": attempt["case"]} for attempt in attempts]
        if recorded != [self._trial_data(trial) for trial in self._trials]:
            raise _diverged()
        self._search.replies.update(zip(self._trials, (attempt["forecast"] for attempt in attempts), strict=True))
        self._attempts += attempts
        self._search.enter(self._asked)
        self._advance()

    def _advance(self, advice: Any = None) -> None:
        """Go on to the policy's next step that needs a call."""
        search, adapter = self._search, self._adapter
        self._trials: list[Trial] = []
        self.evidence: Evidence | None = None
        while not (search.stop or self._trials or self.evidence):
            try:
                step, advice = self._steps.send(advice), None
            except StopIteration as stop:
                search.stop = stop.value or "converged"
                if search.stop == "converged" and self._advice and self._advice[-1].get("unreadable"):
                    search.stop = "refiner unreadable"
                return
            asks = step if isinstance(step, Evidence) else None
            self._asked: list[Trial] = [] if isinstance(step, Evidence) else list(step)
            prompts = dict.fromkeys(
                (adapter.needed(lessons, adapter.task(case)), case) for lessons, case in self._asked
            )
            tries = [trial for trial in prompts if trial not in search.replies]
            calls = adapter.asks_llm if asks else adapter.calls(tries, search.replies)
            if search.calls + calls > search.most_calls:
                search.stop = search.stop or "budget"
            else:
                search.calls, self._trials, self.evidence = search.calls + calls, tries, asks
                self.cases += dict.fromkeys(case for _, case in tries if case not in self.cases)  # a policy's own
                if not tries:
                    search.enter(self._asked)

    def _trial_data(self, trial: Trial) -> TrialData:
        return {"lessons": list(trial[0]), "case": self.cases.index(trial[1])}


def _continues(record: list[Any], replayed: list[Any]) -> bool:
    """A record that has been through a checkpoint holds other objects, and may be from another branch."""
    return not replayed or (len(record) >= len(replayed) and record[len(replayed) - 1] is replayed[-1])


def _round_data(point: Round, measurements: Measurements) -> RoundData:
    return {
        "calls": int(point.calls),
        "lessons": list(point.lessons),
        "practice_error": float(point.practice_error),
        "check_error": None if point.check_error is None else float(point.check_error),
        "measured": measurements.against_start(point.lessons),
    }


def _diverged() -> InputError:
    return InputError(
        "The search cannot be resumed, since its policy now takes other steps than the checkpoint records. "
        "Build the graph with the options that it first had, and seed any random choice in a policy of your own."
    )
