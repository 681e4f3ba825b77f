"""FLAIRR-TS's three roles and its policy (Jalori, Verma and Arik 2025), in the form that RAGPOT's graph takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from agentsf.agents.baselines.frame import DECIMALS, Frame, Question
from agentsf.agents.baselines.segments import similar_segments
from agentsf.agents.lessons.adapter import Lessons
from agentsf.agents.lessons.refiner import Lesson, LessonReply
from agentsf.agents.lessons.search import Advice, Evidence, Round, Search, Steps, with_lessons
from agentsf.agents.task import Briefing, Memory, Task, trace_recall
from agentsf.core.method import Forecast
from agentsf.llm.client import Request
from agentsf.llm.replies import Numbers, Structured

SEGMENTS, INSTRUCTIONS, ROUNDS = 2, 3, 5
_LEAST_GAIN = 0.05
_REASONING_CHARACTERS = 120


@dataclass(frozen=True, kw_only=True)
class Rounds(Evidence):
    tried: Sequence[tuple[Lessons, float]]  # each set of instructions with its MAE, the current one last


class InstructionReply(BaseModel):
    instructions: list[Lesson] = Field(max_length=INSTRUCTIONS)


@dataclass(frozen=True)
class ReasonedNumbers(Numbers):
    """The array comes after a line of reasoning and a certainty. Only the array is read."""

    @property
    def max_tokens(self) -> int:
        return super().max_tokens + _REASONING_CHARACTERS + len("Reasoning: \nCertainty: 99%\nForecast: ")

    @property
    def grammar(self) -> str:
        reasoning = f"/[A-Za-z][A-Za-z ,.;'-]{{0,{_REASONING_CHARACTERS - 1}}}/"
        opening = rf'start: "Reasoning: " {reasoning} "\nCertainty: " /[1-9]?[0-9]%/ "\nForecast: " values'
        return f"{opening}\n{super().grammar.replace('start:', 'values:')}"

    @property
    def schema(self) -> Any:
        return None  # a server that held the reply to an array would leave out the reasoning


class ReplacePolicy:
    """A policy whose instructions replace one another. Of rounds on the same cases, it keeps the best."""

    def search(self, search: Search) -> Steps:
        instructions = search.start
        while True:
            yield [(instructions, case) for case in search.practice]
            error = float(search.errors(instructions, search.practice).mean())
            search.rounds.append(Round(search.calls, instructions, error))
            tried = [(done.lessons, done.practice_error) for done in search.rounds]
            search.kept = min(tried, key=lambda pair: pair[1])[0]
            if error == 0 or (len(tried) > 1 and error > (1 - _LEAST_GAIN) * tried[-2][1]):
                return "converged"
            if len(tried) == ROUNDS:
                return "round limit"
            advice = yield Rounds(instructions, search.evidence(instructions).attempts, tried=tried)
            instructions = with_lessons((), advice.add)
            if not instructions:
                return "refiner done" if advice.done else "converged"


class FlairrAgents:
    """The retriever, forecaster and refiner in one."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame

    def recall(self, tasks: Sequence[Task]) -> list[tuple[Memory, ...]]:
        recalled = []
        for task in tasks:
            training = self._frame.training_values(task.window)
            similar = similar_segments(training, task.context, horizon=task.window.horizon, count=SEGMENTS)
            recalled.append(trace_recall(task, similar))
        return recalled

    def forecast(self, briefings: Sequence[Briefing]) -> list[Forecast]:
        questions = [self.question(briefing) for briefing in briefings]
        return [question.read(answers) for question, answers in zip(questions, self._frame.ask(questions), strict=True)]

    def advise(self, evidence: Sequence[Evidence]) -> list[Advice]:
        """The advice is a whole new set of instructions. An unreadable reply is no advice."""
        return [self._advice(review) for review in evidence if isinstance(review, Rounds)]

    def question(self, briefing: Briefing) -> Question:
        return self._frame.question(
            briefing.task,
            "flairr_forecaster",
            shape=ReasonedNumbers(briefing.task.window.horizon, DECIMALS),
            instructions=briefing.lessons,
            segments=briefing.memories,
        )

    def critique(self, review: Rounds) -> Request[LessonReply]:
        fields = {"tried": review.tried, "attempts": review.attempts}
        shape = Structured(LessonReply)
        return self._frame.prompter.request("baselines/flairr_refiner", "Refining the prompt", shape, **fields)

    def synthesis(self, lessons: Sequence[str]) -> Request[InstructionReply]:
        fields = {"lessons": lessons, "most": INSTRUCTIONS}
        shape = Structured(InstructionReply)
        return self._frame.prompter.request("baselines/flairr_synthesiser", "Writing instructions", shape, **fields)

    def _advice(self, review: Rounds) -> Advice:
        llm = self._frame.prompter.llm
        critique = llm.ask([self.critique(review)])[0].value
        if critique is None or critique.done or not critique.lessons:
            return Advice(done=bool(critique and critique.done), unreadable=critique is None)
        reply = llm.ask([self.synthesis(critique.lessons)])[0].value
        return Advice(reply.instructions) if reply else Advice(unreadable=True)
