"""Gives each series its calendar, and each row its slot on it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from agentsf.core.arrays import Integers, Mask
from agentsf.core.calendar import DAY, WEEK, Cycle, Grid, Monthly, Steps, to_ticks
from agentsf.core.errors import InputError
from agentsf.core.options.reading import ReadOptions
from agentsf.core.wording import counted
from agentsf.data.calendars import best_fit, sparse_fit
from agentsf.data.fitting import Fit, fit_to
from agentsf.data.iso import time_text
from agentsf.data.proposals import interval_name, named_calendar
from agentsf.data.table import Table

_FEW = 10
_RUN = 12  # rows that show an interval


@dataclass(frozen=True)
class Placed:
    calendars: list[Grid]  # one for each group of rows
    slots: Integers  # one for each row
    kept: Mask  # false for a row that is off its calendar
    pooled: bool = False  # whether times were rounded down to the start of their period


def place_rows(
    table: Table,
    codes: Integers,
    times: pd.Index,
    group: Integers,
    options: ReadOptions,
    repairs: list[str],
    may_be_sparse: Callable[[], bool],
    spare: int,
) -> Placed:
    """`times` are distinct and rising. `codes` gives each row's place among them, and `group` its series.

    A first or last period that the rows cover only in part is left out, unless there are no more than `spare`.
    """
    count = int(group.max()) + 1
    dated = isinstance(times, pd.DatetimeIndex)
    if options.every and not dated:
        raise InputError(f"{table.name} has step numbers, not dates, so --every has nothing to go by. Leave it out.")
    if len(times) < 2 and dated and not options.every:
        raise InputError(f"{table.name} has only one date, so its interval is unknown. Name it, as in --every month.")
    _refuse_a_stray_date(table, codes, times)
    fit = best_fit(times) if len(times) > 1 else None
    if options.every:
        wanted = named_calendar(options.every, getattr(times, "tz", None))
        same = fit and fit.exact.all() and fit.calendar.spacing == wanted.spacing and _is_unbroken(fit.calendar)
        if not same:
            return _pooled(wanted, codes, times, count, options, repairs, spare)
    if fit is None:
        return Placed([Steps()] * count, to_ticks(times)[codes], np.ones(len(codes), bool))
    steady = fit.exact.all() and fit.adjacent >= (0.25 if fit.calendar.spacing >= DAY or not dated else 0.9)
    if options.aggregate and dated and not steady:
        repairs.append("The times are uneven, so the rows were combined by day; --every sets another interval.")
        return _pooled(named_calendar("day", getattr(times, "tz", None)), codes, times, count, options, repairs, spare)

    calendars, slots = [fit.calendar] * count, fit.slots[codes]
    exact, kept = fit.exact[codes], fit.placed[codes]
    sound = np.full(count, fit.convincing)
    if count > 1:
        for rows, own in _own_fits(fit, codes, times, group):
            if len(rows) < _FEW and exact[rows].all() and fit.convincing and not own.exact.all() and may_be_sparse():
                continue  # a few sales, about evenly spaced by chance
            places = np.unique(codes[rows], return_inverse=True)[1]
            slots[rows], exact[rows], kept[rows] = own.slots[places], own.exact[places], own.placed[places]
            calendars[group[rows[0]]], sound[group[rows[0]]] = own.calendar, own.placed.mean() >= 0.9
    if dated and fit.score < 1 and not options.every:
        series = sound.argmin() if not sound.all() else group[codes.argmax()]
        own_times = times[np.unique(codes[group == series])]
        _refuse_a_change_of_interval(table, own_times, calendars[series] if sound[series] else None, may_be_sparse)
    if not sound.all():
        if may_be_sparse() and (sparse := sparse_fit(times)):
            return Placed([sparse.calendar] * count, sparse.slots[codes], np.ones(len(codes), bool))
        rows = np.flatnonzero(group == sound.argmin())
        raise _uneven(table, rows, codes, times, kept)
    for odd, what in (
        (kept & ~exact, "Moved {} to the nearest date of the calendar"),
        (~kept, "Left out {} off the calendar"),
    ):
        if odd.any():
            first = time_text(times, codes[odd].min())
            repairs.append(f"{what.format(counted(odd.sum(), 'row'))} (first: {first}); --every sets another calendar.")
    return Placed(calendars, slots, kept)


def _is_unbroken(calendar: Grid) -> bool:
    return not isinstance(calendar, Cycle) or len(calendar.offsets) == 1


def _refuse_a_stray_date(table: Table, codes: Integers, times: pd.Index) -> None:
    """One mistyped year would bury the series in empty rows, or move its end."""
    ticks = to_ticks(times)
    if len(ticks) < 8:
        return
    gaps = np.diff(ticks)
    widest = int(gaps.argmax())
    rest = ticks[-1] - ticks[0] - gaps[widest]
    before, after = widest + 1, len(gaps) - widest
    if min(before, after) <= 2 and gaps[widest] > max(rest, 20 * np.median(gaps)):
        stray = widest if before < after else widest + 1
        raise InputError(
            f"{table.place((codes == stray).argmax())}: {time_text(times, stray)} lies far from all the other "
            f"times (the nearest is {time_text(times, 2 * widest + 1 - stray)}). Correct it, or remove the row."
        )


def _refuse_a_change_of_interval(
    table: Table, times: pd.Index, found: Grid | None, may_be_sparse: Callable[[], bool]
) -> None:
    """Unless the calendar that was `found` is that of the latest rows, among which the earlier ones only leave gaps."""
    gaps = np.diff(to_ticks(times, elapsed=True))
    if len(gaps) < 2 * _RUN:
        return
    old, new = (int(np.quantile(some, 0.5, method="lower")) for some in (gaps[:_RUN], gaps[-_RUN:]))
    was, now = (np.abs(gaps / step - 1) < 0.12 for step in (old, new))  # months differ by that much
    at = int(np.cumsum(was.astype(int) - now).argmax()) + 1
    if (was & now).any() or not _RUN <= at <= len(gaps) - _RUN or min(was[:at].mean(), now[at:].mean()) < 0.75:
        return
    if (found and new < old and abs(found.spacing / new - 1) < 0.45) or may_be_sparse():
        return
    every = "--every " + interval_name(max(old, new)).replace(" ", "")
    raise InputError(
        f"The interval in {table.name} changes from {interval_name(old)} to {interval_name(new)} at "
        f"{time_text(times, at)}. If each value is a level or a rate, such as kW, use {every} --aggregate mean. If it "
        f"is an amount for its interval, such as kWh, use {every} --aggregate sum. Or remove the earlier rows."
    )


def _uneven(table: Table, rows: Integers, codes: Integers, times: pd.Index, kept: Mask) -> InputError:
    odd = rows[~kept[rows]] if not kept[rows].all() else rows[1:] if len(rows) > 1 else rows
    return InputError(
        f"The times in {table.name} follow no even calendar (see {time_text(times, codes[odd[0]])} in row "
        f"{table.row_numbers[odd[0]]}). Name an interval, as in --every day, with --aggregate sum or "
        "--aggregate mean if several rows share one."
    )


def _pooled(
    calendar: Grid, codes: Integers, times: pd.Index, count: int, options: ReadOptions, repairs: list[str], spare: int
) -> Placed:
    ticks = calendar.ticks(times)
    slots = calendar.floor(ticks)
    kept = np.ones(len(ticks), bool)
    if options.aggregate == "sum" and slots[-1] - slots[0] >= spare and len(ticks) > 1:
        # The total of half a month would pass for a bad month.
        pause = np.quantile(np.diff(ticks), 0.99, method="higher")
        starts = calendar.ticks_at(np.array([slots[0], slots[-1] + 1]))
        for slot, unseen in ((slots[0], ticks[0] - starts[0] + 1), (slots[-1], starts[1] - ticks[-1])):
            if unseen > pause:
                kept &= slots != slot
                start = time_text(calendar.at(np.array([slot])))
                repairs.append(f"Left out the period that starts on {start}, which the rows cover only in part.")
    return Placed([calendar] * count, slots[codes], kept[codes], pooled=True)


def _own_fits(shared: Fit, codes: Integers, times: pd.Index, group: Integers) -> list[tuple[Integers, Fit]]:
    """The rows of each series that keeps a calendar of its own: weekly among daily, or shut on Sundays."""
    sizes = np.bincount(group)
    if shared.score == 1 and (sizes == len(times)).all():
        return []
    calendar = shared.calendar
    cycle = 12 if isinstance(calendar, Monthly) else min(max(WEEK // calendar.spacing, 2), 10_080)
    if isinstance(calendar, Cycle) and len(calendar.offsets) > 1:
        cycle = len(calendar.offsets)
    order = np.argsort(group, kind="stable")
    found, short, memo = [], [], {}
    for rows in np.split(order, np.cumsum(sizes)[:-1]):
        own = np.unique(codes[rows])
        slots = shared.slots[own]
        on_it = shared.convincing and shared.exact[own].all()
        steps = np.diff(slots)
        if on_it and ((steps == 1).all() or (steps.min() == 1 and np.bincount(slots % cycle, minlength=cycle).all())):
            if len(own) < 4:
                short.append((rows, own))
            continue
        key = own.tobytes()
        if key not in memo:
            memo[key] = best_fit(times[own]) if len(own) > 1 else None
        fit = memo[key]
        if fit and fit.score > 0.8 and fit.coverage > 0.8 and (len(own) >= 5 or not on_it):
            found.append((rows, fit))
        elif len(own) < 5:
            short.append((rows, own))
        elif not on_it and shared.convincing:
            found.append((rows, fit_to(calendar, times[own])))
    # A series too short to show its calendar follows the commonest that has its dates.
    tally = Counter(fit.calendar for _, fit in found)
    tally[calendar] += (len(sizes) - len(found) - len(short)) if shared.convincing else 0
    ranked = [calendar for calendar, _ in tally.most_common(5)]
    for rows, own in short:
        if ranked != [calendar] or not shared.exact[own].all():
            fits = [fit_to(calendar, times[own]) for calendar in ranked]
            found.append((rows, max(fits, key=lambda fit: (fit.exact.all(), fit.placed.all()))))
    return found
