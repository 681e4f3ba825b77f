"""The reviewer: sees a forecast with its dates, its history and its precedents, and answers with edits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import mode
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from agentsf.agents.prompting import Prompter
from agentsf.agents.review.findings import Drop
from agentsf.agents.review.tables import Tables
from agentsf.agents.task import Briefing, Task
from agentsf.core.arrays import Integers, Mask
from agentsf.core.calendar import Monthly, to_ticks
from agentsf.core.edits import Applied, Edit, Effect
from agentsf.core.method import Forecast, UsageEstimate
from agentsf.llm.client import Request
from agentsf.llm.replies import Structured, short_text

Cause = Literal[
    "holiday", "near a holiday", "break", "annual event", "promotion", "closing day", "working days", "wrong calendar",
    "one-off in the history",
]  # fmt: skip


class Proposal(BaseModel):
    why: Annotated[str, short_text(80)]
    cause: Cause
    first: Annotated[str, short_text(16)]
    last: Annotated[str, short_text(16)]
    percent: float = Field(ge=-100, le=500)
    amount: float = Field(0, allow_inf_nan=False)  # where the forecast is too near 0 for a percentage


class Review(BaseModel):
    edits: list[Proposal] = Field(max_length=60, json_schema_extra={"maxItems": 16})


@dataclass(frozen=True)
class Subject:
    """What the reviewer is told of the data as a whole."""

    about: str
    guessed: bool = False  # whether a series' region was told from the numbers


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
        # A holiday that two calendars share bears the name of only one.
        places = [event.edit.place for event in window.events if event.edit.source == "holiday"]
        fields: dict[str, Any] = {
            **vars(self._subject),
            "name": window.id,
            "region": mode(places) if places else "",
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
    free = _unstated(task)
    return [
        _applied(task, "Correction", "correction", changed[[at]], Effect("share", share))
        for at, share in enumerate(shares.tolist())
        if free[changed[at]] and share
    ]


def _edited(task: Task, review: Review) -> Forecast:
    """An edit counts only on steps that no earlier one has taken, and for which the user has stated no effect."""
    times = pd.DatetimeIndex(task.window.future_times).tz_localize(None)
    monthly, unstated = isinstance(task.window.calendar, Monthly), _unstated(task)
    mean, taken, edits, proposals = task.default.copy(), np.zeros(len(times), bool), [], []
    for proposal in review.edits:
        text, effect = " ".join(proposal.why.split())[:200] or proposal.cause, _effect(task, proposal)
        named = _within(times, proposal, monthly)
        steps = np.flatnonzero(named & unstated & ~taken & bool(effect.size))
        faults: dict[Drop, Any] = {
            "outside": not named.any(),
            "stated": (named & ~unstated).any(),
            "overlap": (named & taken).any(),
            "no size": not effect.size,
        }
        dropped = [fault for fault, holds in faults.items() if holds]
        fate = {"proposed": effect.size, "form": effect.form, "rows": len(steps), "dropped": dropped}
        proposals.append(proposal.model_dump(exclude={"percent", "amount"}) | {"why": text, **fate})
        if len(steps):
            edits.append(applied := _applied(task, text, proposal.cause, steps, effect))
            mean[steps] += applied.changes
            taken[steps] = True
    return Forecast(mean, edits=edits, proposals=proposals)


def _effect(task: Task, proposal: Proposal) -> Effect:
    """No amount is larger than any value that the series has had."""
    if proposal.percent or not proposal.amount:
        return Effect("share", proposal.percent / 100)
    most = np.abs(task.window.filled).max()
    return Effect("amount", np.clip(proposal.amount * Tables(task.window).scale, -most, most))


def _unstated(task: Task) -> Mask:
    free = np.ones(task.window.horizon, bool)
    for applied in task.edits:
        free[applied.steps] &= applied.basis != "stated" or bool(applied.effect and applied.effect.like)
    return free


def _applied(task: Task, text: str, cause: str, steps: Integers, effect: Effect) -> Applied:
    ticks, sizes = to_ticks(task.window.future_times[steps]), np.full(len(steps), effect.size)
    changes = sizes * task.default[steps] if effect.form == "share" else sizes
    edit = Edit(text, int(ticks[0]), int(ticks[-1]) + 1, effect, source="review", cause=cause)
    return Applied(edit=edit, basis="review", effect=effect, steps=steps, changes=changes)


def _within(times: pd.DatetimeIndex, proposal: Proposal, monthly: bool) -> np.ndarray:
    """A date stands for its whole day, and a month for its whole month."""
    try:
        first, last = (
            pd.Period(text[: 7 if monthly else None]) for text in (proposal.first, proposal.last or proposal.first)
        )
        return np.asarray((times >= first.start_time) & (times <= last.end_time))
    except (ValueError, AttributeError, OverflowError):
        return np.zeros(len(times), bool)
