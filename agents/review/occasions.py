"""The reviewer's memory bank: past occasions in Chroma, recalled by what kind of day they were."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from zlib import crc32

import numpy as np
import pandas as pd
from dateutil.easter import easter

from agentsf.agents.review.tables import Tables
from agentsf.agents.task import Attempt, Memory, Task, trace_recall
from agentsf.combine.backtest import last_seen
from agentsf.core.arrays import Array, Integers
from agentsf.core.calendar import DAY, WEEK, cycle_of
from agentsf.core.edits import Applied
from agentsf.core.method import UsageEstimate
from agentsf.core.series import Window
from agentsf.core.storage import digest
from agentsf.events.counterfactual import Baseline
from agentsf.events.kinds import ANY_HOLIDAY
from agentsf.memory.store import SegmentStore

_YEARS = 4
_UNUSUAL = 2.5  # in typical misses, for a day with no name to be remembered
_ALIKE = 0.9  # the least similarity that is recalled: one shared name, date or distance from Easter
_MOST_RECALLED, _MOST_HOURLY = 30, 5
_NAMES, _DATES, _EASTER_DAYS = 256, 12 * 31, range(-9, 9)  # the lengths of a vector's parts


@dataclass(frozen=True, eq=False)
class Occasion:
    """One past day, week or month: its rows, what kind it was, and what was usual on it."""

    rows: Integers
    vector: Array
    usual: Array
    happened: Array
    names: Sequence[str]

    @property
    def share(self) -> float:
        known = ~np.isnan(self.happened + self.usual)
        return float((self.happened - self.usual)[known].sum() / (np.abs(self.usual[known]).sum() or np.inf))


class OccasionBank:
    """Recalls only from a window's own past, and only those `tried` edits whose outcome had ended by its origin."""

    def __init__(self, name: str, top_k: int, owner: str = "") -> None:
        self._top_k, self._tried = top_k, list[Attempt]()
        self._store = SegmentStore(digest("occasions", name, owner))

    def with_tried(self, attempts: Sequence[Attempt]) -> "OccasionBank":
        bank = copy(self)
        bank._tried = list(attempts)
        return bank

    def estimate_usage(self, *_: object) -> UsageEstimate:
        """Its memories need no description by an LLM."""
        return UsageEstimate()

    def recall(self, tasks: Sequence[Task]) -> list[tuple[Memory, ...]]:
        return [trace_recall(task, self._recall(task.window) if self._top_k else ()) for task in tasks]

    def close(self) -> None:
        self._store.close()

    def _recall(self, window: Window) -> tuple[Memory, ...]:
        tables = Tables(window)
        past, coming = _occasions(window, tables.times)
        if not past:
            return ()
        # An id stands for the day's kind and what happened on it, which no later row can change.
        by_id = {digest(window.id, tables.date(one.rows[0]), one.vector, window.values[one.rows]): one for one in past}
        if new := sorted(self._store.missing(list(by_id))):
            outcomes = np.array([[np.nansum(by_id[id].usual), np.nansum(window.values[by_id[id].rows])] for id in new])
            self._store.add(new, np.array([by_id[id].vector for id in new]), outcomes)
        scores: dict[str, float] = {}
        for hits in self._store.nearest(coming, list(by_id), min(4 * self._top_k, len(by_id))):
            latest = sorted(hits, key=lambda hit: (-round(hit.score, 3), -by_id[hit.id].rows[0]))[: self._top_k]
            scores |= {hit.id: max(hit.score, scores.get(hit.id, 0)) for hit in latest if hit.score >= _ALIKE}
        most = _MOST_HOURLY if window.grid.spacing < DAY else _MOST_RECALLED
        # The most alike and the furthest from the usual say the most.
        kept = sorted(scores, key=lambda id: -round(scores[id] * min(abs(by_id[id].share) + 0.1, 0.6), 3))[:most]
        tried = [
            (attempt, applied)
            for attempt in self._tried
            if attempt.case.task.window.id == window.id and last_seen(attempt.case.past.finished) <= last_seen(window)
            for applied in attempt.forecast.edits
        ]
        return tuple(
            _memory(window, tables, by_id[id], scores[id], tried)
            for id in sorted(kept, key=lambda id: by_id[id].rows[0])
        )


def outcome_of(attempt: Attempt, applied: Applied) -> str:
    """What an edit did, beside the change that would have been right."""
    steps, anchor = applied.steps, attempt.case.task.default
    errors = attempt.case.past.truth[steps] - anchor[steps]
    helped = np.nansum(np.abs(errors - applied.changes)) < np.nansum(np.abs(errors))
    right = np.nansum(errors) / (np.abs(anchor[steps]).sum() or np.inf)
    return f"{applied.effect} {'helped' if helped else 'did harm'}, and {right:+z.0%} would have been right"


def _occasions(window: Window, times: pd.DatetimeIndex) -> tuple[list[Occasion], Array]:
    """The past days that have a name or were unusual, and a vector for each day to come."""
    origin, spacing = window.origin, window.grid.spacing
    start = int(times.searchsorted(times[origin] - pd.DateOffset(years=_YEARS * (1 + (spacing > WEEK)), days=14)))
    days, numbers = np.unique(times[start:].normalize(), return_inverse=True)
    names: list[list[str]] = [[] for _ in days]
    for event in window.events:
        if spacing < WEEK and len(event.rows) * spacing < 32 * DAY:
            for day in np.unique(
                numbers[event.indices[(event.indices >= start) & (event.indices < len(times))] - start]
            ):
                names[day] += [event.text, ANY_HOLIDAY] if event.edit.source == "holiday" else [event.text]
    vectors = np.array([_vector(day, own, spacing) for day, own in zip(pd.DatetimeIndex(days), names, strict=True)])
    coming, numbers = vectors[numbers[origin - start] :], numbers[: origin - start]
    if spacing > WEEK:  # every month is like the same month of each year, which the latest rows show
        return [], coming
    values = window.values[start:]
    baseline = Baseline(values, np.array([not names[day] for day in numbers]), cycle_of(window.calendar, len(values)))
    if not baseline.usable:
        return [], coming
    misses = np.bincount(numbers, np.nan_to_num(np.abs(values - baseline.expected) / np.sqrt(baseline.variance)))
    unusual, edges = misses > _UNUSUAL * np.median(misses), np.searchsorted(numbers, np.arange(len(misses) + 1))
    past = [
        Occasion(start + rows, vectors[day], baseline.expected[rows], values[rows], names[day])
        for day in range(len(misses))
        if (names[day] or unusual[day]) and misses[day] and len(rows := np.arange(edges[day], edges[day + 1]))
    ]
    return past, coming


def _vector(day: pd.Timestamp, names: Sequence[str], spacing: int) -> Array:
    """Its dot product with another counts what the two days share. Being near in the year counts for less."""
    vector = np.zeros(_NAMES + _DATES + len(_EASTER_DAYS))
    vector[[crc32(name.encode()) % _NAMES for name in names]] = 1
    reach = 0 if spacing < WEEK else 4
    vector[_NAMES + (31 * (day.month - 1) + day.day - 1 + np.arange(-reach, reach + 1)) % _DATES] = 1 / np.sqrt(
        reach or 1
    )
    if (after := (day.date() - easter(day.year)).days) in _EASTER_DAYS:
        vector[_NAMES + _DATES + _EASTER_DAYS.index(after)] = 1
    return vector


def _memory(
    window: Window, tables: Tables, occasion: Occasion, score: float, tried: Sequence[tuple[Attempt, Applied]]
) -> Memory:
    rows, happened = occasion.rows, occasion.happened
    names = "".join(f" {name[:80]!r}" for name in occasion.names[:3] if name != ANY_HOLIDAY)
    words = f"{tables.times[rows[0]]:%a %Y-%m-%d}{names}: {occasion.share:+z.0%}"
    if 1 < len(rows) <= 48:
        went, usual = (" ".join(map(tables.number, values)) for values in (happened, occasion.usual))
        words += f". It went {went}, against {usual}"
    for attempt, applied in tried:
        if (edited := attempt.case.task.window.origin + applied.steps)[0] in rows:
            words += f". On top of the forecast for {tables.dates(edited)}, your {outcome_of(attempt, applied)}"
    return Memory(int(rows[0]), round(score, 3), occasion.usual, happened, words)
