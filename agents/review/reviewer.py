"""The reviewer: sees a forecast with its dates, its history and its precedents, and answers with edits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from agentsf.agents.prompting import Prompter
from agentsf.agents.review.tables import Tables
from agentsf.agents.task import Briefing, Task
from agentsf.core.arrays import Integers
from agentsf.core.calendar import Monthly, to_ticks
from agentsf.core.edits import Applied, Edit, Effect
from agentsf.core.method import Forecast, UsageEstimate
from agentsf.llm.client import Request
from agentsf.llm.replies import Structured, short_text

Cause = Literal["holiday", "near a holiday", "break", "annual event", "working days", "one-off in the history"]


class Proposal(BaseModel):
    why: Annotated[str, short_text(80)]
    cause: Cause
    first: Annotated[str, short_text(16)]
    last: Annotated[str, short_text(16)]
    percent: float = Field(ge=-100, le=500)


class Review(BaseModel):
    edits: list[Proposal] = Field(max_length=60, json_schema_extra={"maxItems": 16})


@dataclass(frozen=True)
class Subject:
    """What the reviewer is told of the data as a whole."""

    about: str
    region: str = ""
    guessed: bool = False  # whether the region was told from the numbers


class Reviewer:
    """A forecaster whose forecast is its task's anchor with a few edits. It lists those in the forecast's `edits`."""

    def __init__(self, prompter: Prompter, subject: Subject) -> None:
        self._prompter, self._subject = prompter, subject

    def forecast(self, briefings: Sequence[Briefing]) -> list[Forecast]:
        answers = self._prompter.llm.ask([self.request(briefing) for briefing in briefings])
        return [
            _edited(briefing.task, answer.value) if answer.value else briefing.task.unanswered(answer.fault)
            for briefing, answer in zip(briefings, answers, strict=True)
        ]

    def estimate_usage(self, briefing: Briefing) -> UsageEstimate:
        return self._prompter.estimate_usage(self.request(briefing))

    def request(self, briefing: Briefing) -> Request[Review]:
        task, window = briefing.task, briefing.task.window
        tables, end = Tables(window), window.origin + window.horizon
        fields: dict[str, Any] = {
            **vars(self._subject),
            "name": window.id,
            "interval": window.calendar.label,
            "unit": tables.unit,
            "blocks": tables.past_blocks(),
            "memories": briefing.memories,
            "first": tables.date(window.origin),
            "last": tables.date(end - 1),
            "forecast": tables.block(window.origin, end, task.default),
            "held": tables.held(task.edits, task.default),
            "working_days": tables.working_days(),
            "easters": tables.easters(),
            "lessons": briefing.lessons,
        }
        return replace(self._prompter.request("reviewer", "Reviewing", Structured(Review), **fields), window=task.place)


def edits_of(task: Task, forecast: Forecast) -> Sequence[Applied]:
    """A user's own forecaster may give only numbers, and each step that it changed is then an edit."""
    if forecast.edits:
        return forecast.edits
    changed = np.flatnonzero((forecast.mean != task.default) & (task.default != 0) & np.isfinite(forecast.mean))
    shares = forecast.mean[changed] / task.default[changed] - 1
    return _placed(
        task, [("Correction", "correction", changed[[at]], share) for at, share in enumerate(shares.tolist())]
    )


def _edited(task: Task, review: Review) -> Forecast:
    times, monthly = (
        pd.DatetimeIndex(task.window.future_times).tz_localize(None),
        isinstance(task.window.calendar, Monthly),
    )
    proposed = [
        (
            " ".join(proposal.why.split())[:200] or proposal.cause,
            proposal.cause,
            np.flatnonzero(_within(times, proposal, monthly)),
            proposal.percent / 100,
        )
        for proposal in review.edits
    ]
    mean, edits = task.default.copy(), _placed(task, proposed)
    for applied in edits:
        mean[applied.steps] += applied.changes
    return Forecast(mean, edits=edits)


def _placed(task: Task, proposed: Sequence[tuple[str, str, Integers, float]]) -> list[Applied]:
    """An edit counts only on steps that no earlier one has taken, and for which the user has stated no effect."""
    ticks, free, edits = to_ticks(task.window.future_times), np.ones(task.window.horizon, bool), []
    for applied in task.edits:
        free[applied.steps] &= applied.basis != "stated" or bool(applied.effect and applied.effect.like)
    for text, cause, steps, share in proposed:
        if len(steps := steps[free[steps]]) and share:
            effect, free[steps] = Effect("share", share), False
            edit = Edit(text, int(ticks[steps[0]]), int(ticks[steps[-1]]) + 1, effect, source="review", cause=cause)
            edits.append(
                Applied(edit=edit, basis="review", effect=effect, steps=steps, changes=task.default[steps] * share)
            )
    return edits


def _within(times: pd.DatetimeIndex, proposal: Proposal, monthly: bool) -> np.ndarray:
    """A date stands for its whole day, and a month for its whole month."""
    try:
        first, last = (
            pd.Period(text[: 7 if monthly else None]) for text in (proposal.first, proposal.last or proposal.first)
        )
        return np.asarray((times >= first.start_time) & (times <= last.end_time))
    except (ValueError, AttributeError, OverflowError):
        return np.zeros(len(times), bool)
