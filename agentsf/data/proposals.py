"""The calendars that a set of times might follow, and the one that --every names."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import tzinfo
from itertools import product

import numpy as np
import pandas as pd

from agentsf.core.arrays import Integers, Mask
from agentsf.core.calendar import DAY, HOUR, MINUTE, MONDAY, MONTH, SECOND, WEEK, Cycle, Grid, Monthly, Steps, to_ticks
from agentsf.core.errors import InputError
from agentsf.core.wording import counted
from agentsf.data.fitting import fit_to

_RARE = 0.1  # of the usual share: a weekday or an hour with rows this seldom is closed
_LATELY = 6  # rows that show a new habit
_CHANCE = 0.005  # an absence this unlikely to be luck is a rule
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_UNITS = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND, "millisecond": 1_000}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_NAMED = {HOUR: "hourly", DAY: "daily", WEEK: "weekly", 2 * WEEK: "fortnightly"}


def named_calendar(interval: str, zone: tzinfo | None) -> Grid:
    """The calendar of period starts for "day", "monthly", "15min" or "4 weeks"."""
    found = re.fullmatch(r"([1-9]\d{0,3})?\s*([a-z]+?)(?:ly|s)?", interval.strip().lower().replace("dai", "day"))
    units = [unit for unit in (*_UNITS, *_MONTHS) if found and unit.startswith(found[2])]
    if not found or not units or found[2] == "m":
        raise InputError(
            f"Cannot read --every {interval!r}. Use hour, day, week, month, quarter or year, or a count of "
            "them such as 15min or 4weeks."
        )
    count = int(found[1] or 1)
    if units[0] in _MONTHS:
        return _monthly(count * _MONTHS[units[0]], 0, (1,), 0, zone)
    step = count * _UNITS[units[0]]
    return _fixed(step, MONDAY % step, zone, elapsed=zone is not None and step <= HOUR)


def proposals(times: pd.Index) -> Iterator[Grid]:
    ticks = to_ticks(times)
    if not isinstance(times, pd.DatetimeIndex):
        stride = _commonest(np.diff(ticks))
        yield Steps(stride, phase=_commonest(ticks % stride))
        stride = int(np.gcd.reduce(np.diff(ticks)))
        yield Steps(stride, phase=int(ticks[0] % stride))
        return
    zone, instants = times.tz, to_ticks(times, elapsed=True)
    gaps = np.diff(instants)
    usual = int(np.quantile(gaps, 0.4, method="lower"))
    months = _monthly_like(ticks, usual, zone) if usual >= 6 * DAY else None
    if months and len(months.days) == 1:
        yield months
    if zone is not None and usual < DAY - HOUR:
        yield from (_fixed(step, _phase(instants, step), zone, elapsed=True) for step in _steps(gaps, usual))
    even = [_fixed(step, _phase(ticks, step), zone) for step in _steps(np.diff(ticks), usual)]
    yield from even
    if usual < WEEK:
        steady = fit_to(even[-1], times)
        yield from _opening_times(ticks, zone)
        if steady.placed.all() and not steady.exact.all():
            yield from _opening_times(even[-1].ticks_at(steady.slots), zone)
    if months:
        yield months
        yield from _rolled(months, ticks)
    if 4 * WEEK <= usual <= 5 * WEEK and len(ticks) >= 6:
        offsets = tuple(np.unique(ticks[-3:] % (13 * WEEK)).tolist())
        yield Cycle(period=13 * WEEK, offsets=offsets, label="4-4-5 fiscal months", season=12, zone=zone)


def plain_calendars(times: pd.Index) -> Iterator[Grid]:
    """Years, quarters, months, weeks, days and hours through the first time."""
    if not isinstance(times, pd.DatetimeIndex):
        yield Steps()
        return
    first, tick = times[0], int(to_ticks(times[:1])[0])
    for months, day in product((12, 3, 1), (first.day, 31)):
        yield _monthly(months, (first.month - 1) % months, (day,), tick % DAY, times.tz)
    for step in (WEEK, DAY):
        yield _fixed(step, tick % step, times.tz)
    yield named_calendar("hour", times.tz)


def _commonest(values: Integers) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])


def _steps(gaps: Integers, usual: int) -> list[int]:
    """The commonest gap, the divisor of all, and last the usual gap rounded, for a clock that drifts."""
    gaps = gaps[gaps > 0]
    unit = next((unit for unit in _UNITS.values() if usual > 0.8 * unit), 1)
    typical = np.median(gaps[gaps < 1.5 * usual]) if (gaps < 1.5 * usual).any() else usual
    rounded = max(round(typical / unit), 1) * unit
    others = {_commonest(gaps), int(np.gcd.reduce(gaps))} if len(gaps) else set()
    return [*sorted(others - {rounded}, reverse=True), rounded]


def _phase(ticks: Integers, step: int) -> int:
    """Where in a step the rows fall: where the latest or most do, or else the middle of their scatter, rounded."""
    rest = ticks % step
    if len(rest) > _LATELY and (rest[-_LATELY:] == rest[-1]).all():
        return int(rest[-1])
    commonest = _commonest(rest)
    if (rest == commonest).mean() > 0.5:
        return commonest
    middle = np.angle(np.exp(2j * np.pi * rest / step).mean()) / (2 * np.pi) * step
    unit = DAY if step >= WEEK else HOUR if step >= DAY else max(step // 4, 1)
    return round(middle / unit) * unit % step


def _fixed(step: int, phase: int, zone: tzinfo | None, *, elapsed: bool = False) -> Cycle:
    label = _NAMED.get(step, f"every {_duration(step)}")
    if step % WEEK == 0:
        label += f", on {_WEEKDAYS[(phase - MONDAY) // DAY % 7]}s"
    cycles = (MINUTE, HOUR) if step < MINUTE else (DAY, WEEK, 52 * WEEK)
    season = next((cycle // step for cycle in cycles if cycle > step and cycle % step == 0), 1)
    season = season if season <= 1_440 else 1
    return Cycle(period=step, offsets=(phase,), label=label, season=season, zone=zone, elapsed=elapsed)


def interval_name(ticks: int) -> str:
    """Such as "30 minutes" or "1 month"."""
    months = round(ticks / MONTH)
    name = counted(months, "month") if months and abs(ticks / months - MONTH) < 1.5 * DAY else _duration(ticks)
    return name if name[0].isdigit() else f"1 {name}"


def _duration(ticks: int) -> str:
    name, unit = next((pair for pair in _UNITS.items() if ticks % pair[1] == 0), ("microsecond", 1))
    return name if ticks == unit else f"{ticks // unit} {name}s"


def _opening_times(ticks: Integers, zone: tzinfo | None) -> Iterator[Cycle]:
    """A week that skips certain days or hours."""
    days, clocks = np.divmod(ticks - MONDAY, DAY)
    hours, hour = np.unique(clocks, return_inverse=True)
    span = int(days[-1] - days[0] + 1)
    if len(ticks) < 1.8 * len(hours) or span * len(hours) > 50 * len(ticks):
        return
    seen = np.zeros((span, len(hours)), bool)
    seen[days - days[0], hour] = True
    weekday = np.arange(days[0], days[-1] + 1) % 7
    busy = seen.sum(axis=1) > 0

    on_days = np.array([busy[weekday == day].sum() for day in range(7)])
    chances = np.bincount(weekday, minlength=7)
    closed = _closed(on_days, chances, np.isin(np.arange(7), weekday[-14:][busy[-14:]]))
    if not on_days[5:].any() and chances[5:].all() and busy[weekday < 5].mean() > 0.75:
        closed[5:] = True  # one missing weekend is evidence enough
    open_ = np.logical_and.outer(
        ~closed, ~_closed(seen.sum(axis=0), np.full(len(hours), busy.sum()), seen[-2:].sum(axis=0) > 0)
    )
    if len(hours) > 1:
        counts = np.array([seen[weekday == day].sum(axis=0) for day in range(7)])
        lately = np.array([seen[weekday == day][-1:].any(axis=0) for day in range(7)])
        open_[open_] = ~_closed(counts[open_], np.broadcast_to(on_days[:, None], open_.shape)[open_], lately[open_])

    open_days, open_hours = np.nonzero(open_)
    offsets = np.sort((MONDAY + open_days * DAY + hours[open_hours]) % WEEK)
    per_day = set(open_.sum(axis=1).tolist()) - {0}
    season = max(per_day) if len(per_day) == 1 and max(per_day) > 1 else len(offsets)
    used = hours[open_.any(axis=0)]
    label = "daily"
    if len(used) > 1:
        step = _commonest(np.diff(used))
        label = _NAMED.get(step, f"every {_duration(step)}")
        if step * len(used) != DAY or len(per_day) > 1:
            label += " in opening hours"
    if shut := [name for name, row in zip(_WEEKDAYS, open_, strict=True) if not row.any()]:
        label += ", without " + " and ".join(f"{name}s" for name in shut)
    yield Cycle(period=WEEK, offsets=tuple(offsets.tolist()), label=label, season=season, zone=zone)


def _closed(counts: Integers, chances: Integers, lately: Mask) -> Mask:
    """Which places in a cycle are empty by rule, given how often each had a row out of how many chances."""
    shares = counts / np.maximum(chances, 1)
    often = shares > _RARE * shares.max()
    usual = counts[often].sum() / chances[often].sum()
    return ~often & ~lately & (chances >= 2) & ((1 - usual) ** (chances - counts) < _CHANCE)


def _monthly_like(ticks: Integers, usual: int, zone: tzinfo | None) -> Monthly:
    dates = ticks.view("M8[us]").astype("M8[D]")
    month = dates.astype("M8[M]")
    day = (dates - month.astype("M8[D]")).astype(np.int64) + 1
    last = (dates + 1).astype("M8[M]") != month
    if last[-_LATELY:].all() or (day[-_LATELY:] == day[-1]).all():
        day, last = day[-2 * _LATELY + 1 :], last[-2 * _LATELY + 1 :]
    counts = np.bincount(day[~last], minlength=32)
    counts[31] = last.sum()
    for short in (28, 29, 30):  # the 30th of April counts for "the 30th" as well as for "the last"
        counts[short] += (last & (day <= short)).sum() if counts[short] else 0
    per_month = max(round(MONTH / usual), 1)
    days: list[int] = []
    for candidate in sorted(range(31, 0, -1), key=lambda name: -counts[name]):
        if len(days) < per_month and all(3 < abs(candidate - other) < 28 for other in days):
            days.append(candidate)
    months = max(round(usual / MONTH), 1)
    nearest = (ticks - (days[0] - 1) * DAY + MONTH // 2) // MONTH
    phase = _commonest(nearest % months)
    return _monthly(months, phase, tuple(sorted(days)), _commonest(ticks % DAY), zone)


def _monthly(months: int, phase: int, days: tuple[int, ...], clock: int, zone: tzinfo | None) -> Monthly:
    names = {1: "monthly", 3: "quarterly", 6: "half-yearly", 12: "yearly"}
    label = names.get(months, f"every {months} months")
    if len(days) > 1:
        label = "twice a month" if len(days) == 2 else f"{len(days)} times a month"
    if days != (1,):
        label += ", on " + " and ".join("the last day" if day == 31 else f"day {day}" for day in days)
    season = 12 // months * len(days) if 12 % months == 0 else 1
    return Monthly(months=months, phase=phase, days=days, clock=clock, label=label, season=season, zone=zone)


def _rolled(plain: Monthly, ticks: Integers) -> Iterator[Monthly]:
    """The last working day, the second Tuesday, the Saturday nearest a quarter's end, and their like."""
    weekdays = np.unique((ticks - MONDAY) // DAY % 7)
    interval = plain.label.partition(",")[0]
    if len(weekdays) == 1:
        mask, name = "".join("01"[int(day == weekdays[0])] for day in range(7)), _WEEKDAYS[weekdays[0]]
    elif weekdays.max() < 5:
        mask, name = "1111100", "working day"
    else:
        return
    choices: list[tuple[int, ...]]
    if len(plain.days) == 1:
        usual = (31, 1, 15, 8, 22, 7, 14, 21)
        choices = [(day,) for day in (*usual, *(day for day in range(1, 32) if day not in usual))]
    else:
        choices = [plain.days, (15, 31), (1, 15), (1, 16)]
    phases = {(plain.phase + shift) % plain.months for shift in (-1, 0, 1)}
    for days, phase in product(choices, sorted(phases)):
        label = f"{interval}, on a {name}"
        yield replace(plain, days=days, phase=phase, weekdays=mask, roll="backward", label=label)
        yield replace(plain, days=days, phase=phase, weekdays=mask, roll="forward", label=label)
