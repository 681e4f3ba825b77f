"""The reviewer's retriever: the past occasions that are like the coming days, with what any edit did on them."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from agentsf.agents.review.tables import Tables
from agentsf.agents.task import Attempt, Memory, Task, trace_recall
from agentsf.backtest.record import last_seen
from agentsf.core.calendar import DAY, to_ticks
from agentsf.core.edits import Applied
from agentsf.core.method import UsageEstimate
from agentsf.core.series import Window
from agentsf.events.kinds import ANY_HOLIDAY
from agentsf.events.listing.history import without_listed
from agentsf.memory.bank import MemoryBank
from agentsf.memory.occasions import Occasion, Occasions

_ALIKE = 0.9  # the least similarity that is recalled: one shared name, date or distance from Easter
_TINY = 0.1  # of the series' level
_MOST_RECALLED, _MOST_HOURLY = 30, 5


class PrecedentRetriever:
    """Recalls only from a window's own past, and only those `tried` edits whose outcome had ended by its origin."""

    def __init__(self, name: str, top_k: int) -> None:
        self._bank, self._top_k, self._tried = MemoryBank(name), top_k, list[Attempt]()

    def with_tried(self, attempts: Sequence[Attempt]) -> "PrecedentRetriever":
        bank = copy(self)
        bank._tried = list(attempts)
        return bank

    def estimate_usage(self, *_: object) -> UsageEstimate:
        """Its memories need no description by an LLM."""
        return UsageEstimate()

    def recall(self, tasks: Sequence[Task]) -> list[tuple[Memory, ...]]:
        return [trace_recall(task, self._recall(task.window) if self._top_k else ()) for task in tasks]

    def close(self) -> None:
        self._bank.close()

    def _recall(self, window: Window) -> tuple[Memory, ...]:
        tables, occasions, scores = Tables(window), Occasions(without_listed(window)), dict[int, float]()
        past, until = occasions.past, int(to_ticks(window.times[-1:])[0])
        for found in self._bank.recall(
            occasions, occasions.records, occasions.coming, until=until, count=self._top_k, least=_ALIKE
        ):
            scores |= {day: max(hit.score, scores.get(day, 0)) for day, hit in found}
        most = _MOST_HOURLY if window.grid.spacing < DAY else _MOST_RECALLED
        # The most alike and the furthest from the usual say the most.
        kept = sorted(scores, key=lambda day: -round(scores[day] * min(abs(past[day].share) + 0.1, 0.6), 3))[:most]
        tried = [
            (attempt, applied)
            for attempt in self._tried
            if attempt.case.task.window.id == window.id and last_seen(attempt.case.past.finished) <= last_seen(window)
            for applied in attempt.forecast.edits
        ]
        return tuple(_memory(window, tables, past[day], scores[day], tried) for day in sorted(kept))


def outcome_of(attempt: Attempt, applied: Applied) -> str:
    """What an edit did, beside the change that would have been right."""
    steps, anchor = applied.steps, attempt.case.task.default
    errors = attempt.case.past.truth[steps] - anchor[steps]
    helped = np.nansum(np.abs(errors - applied.changes)) < np.nansum(np.abs(errors))
    right = f"{np.nansum(errors) / (np.abs(anchor[steps]).sum() or np.inf):+z.0%}"
    if applied.effect and applied.effect.form == "amount":  # the forecast was too near 0 for a percentage
        right = f"{np.nansum(errors) / len(errors):+z,.4g}"
    return f"{applied.effect} {'helped' if helped else 'did harm'}, and {right} would have been right"


def _memory(
    window: Window, tables: Tables, occasion: Occasion, score: float, tried: Sequence[tuple[Attempt, Applied]]
) -> Memory:
    rows, happened = occasion.rows, occasion.happened
    names = "".join(f" {name[:80]!r}" for name in occasion.names[:3] if name != ANY_HOLIDAY)
    words = f"{tables.times[rows[0]]:%a %Y-%m-%d}{names}"
    # A percentage of next to nothing would mislead.
    is_tiny = np.nanmean(np.abs(occasion.usual)) < _TINY * np.abs(window.filled[-500:]).mean() or occasion.share > 5
    words += "" if is_tiny else f": {occasion.share:+z.0%}"
    if 1 < len(rows) <= 48 or is_tiny:
        went, usual = (" ".join(map(tables.number, values)) for values in (happened[:48], occasion.usual[:48]))
        words += f". It went {went}, against {usual}"
    for attempt, applied in tried:
        if (edited := attempt.case.task.window.origin + applied.steps)[0] in rows:
            words += f". On top of the forecast for {tables.dates(edited)}, your {outcome_of(attempt, applied)}"
    return Memory(int(rows[0]), round(score, 3), occasion.usual, happened, words)
