"""A window's rows as dated lines of text, with the names of its days."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from dateutil.easter import easter

from agentsf.core.arrays import Array, runs
from agentsf.core.calendar import DAY, HOUR, WEEK, Monthly
from agentsf.core.edits import Applied
from agentsf.core.series import Window
from agentsf.data.periods import is_coarse, period_edges
from agentsf.events.calendar.occasions import WORKING_DAYS
from agentsf.events.listing.rows import listed_of
from agentsf.events.placing import first_slot

_MOST_VALUES = 400  # in one block; more are shown as averages
_MOST_NAMES, _NAME_LENGTH = 40, 120
_UNITS = {1e9: "billions", 1e6: "millions", 1e3: "thousands", 1.0: ""}


class Tables:
    """Writes the rows of one window, all in one unit."""

    def __init__(self, window: Window) -> None:
        self._window, self._spacing = window, window.grid.spacing
        self.times = pd.DatetimeIndex(window.times.append(window.future_times)).tz_localize(None)
        level = float(np.abs(window.filled[-500:]).mean()) or 1.0
        self.scale = next(scale for scale in _UNITS if level >= 100 * scale or scale == 1)
        self._decimals = max(0, 2 + (self._spacing > WEEK) - int(np.floor(np.log10(level / self.scale))))
        self.unit = _UNITS[self.scale]
        self._marks = {  # a lone value may have been a holiday's, which the reviewer can tell
            row: f"*({self.number(anomaly.recorded[0])})" if len(anomaly.rows) == 1 == len(anomaly.recorded) else "*"
            for anomaly in window.anomalies
            if not anomaly.column
            for row in anomaly.rows
        }

    def date(self, row: int, *, weekday: bool = False) -> str:
        if isinstance(self._window.calendar, Monthly) and len(self._window.calendar.days) == 1:
            return f"{self.times[row]:%Y-%m}"
        return f"{self.times[row]:{'%a ' * weekday}%Y-%m-%d{' %H:%M' * (self._spacing < DAY)}}"

    def dates(self, rows: Sequence[int] | np.ndarray) -> str:
        return " to ".join(dict.fromkeys(self.date(rows[at], weekday=True) for at in (0, -1)))

    def number(self, value: float) -> str:
        return "?" if np.isnan(value) else f"{value / self.scale:z.{self._decimals}f}"

    def past_blocks(self) -> list[tuple[str, str]]:
        """The same dates in earlier years, and then the latest rows."""
        window, origin = self._window, self._window.origin
        if self._spacing > WEEK:
            return [("The latest rows", self.block(max(origin - 6 * max(window.calendar.season, 4), 0), origin))]
        before = pd.Timedelta(days=9 if self._spacing < DAY else 35 if self._spacing < WEEK else 182)
        after, blocks = pd.Timedelta(days=1 if self._spacing < DAY else 7), []
        for years, title in ((2, "Two years before"), (1, "A year before")):
            back = pd.Timedelta(weeks=52 * years)
            start, stop = self.times.searchsorted([self.times[origin] - back - before, self.times[-1] - back + after])
            if self.times[origin] - back >= self.times[0] and (years == 1 or self._spacing >= DAY):
                blocks.append((f"{title}, on the same weekdays", self.block(int(start), min(int(stop) + 1, origin))))
        before *= 1 if blocks or self._spacing < DAY else 4
        return [
            *blocks,
            ("The latest rows", self.block(int(self.times.searchsorted(self.times[origin] - before)), origin)),
        ]

    def block(self, start: int, stop: int, values: Array | None = None) -> str:
        """A line for each day, week or year, and one for the named days among them."""
        rows = pd.Series(self._window.values[start:stop] if values is None else values, self.times[start:stop])
        marks, spacing = [self._marks.get(row, "") for row in range(start, stop)], self._spacing
        note = ""
        for length, rule, name in ((HOUR, "h", "hour"), (DAY, "D", "day"), (WEEK, "W-MON", "week")):
            if len(rows) > _MOST_VALUES and spacing < length:
                rows, spacing = rows.resample(rule, label="left", closed="left").mean(), length
                marks, note = [""] * len(rows), f"(averages of each {name})"
        cycle = "D" if spacing < DAY else "W" if spacing < WEEK else "Q" if spacing == WEEK else "Y"
        cells = pd.Series([self.number(value) + mark for value, mark in zip(rows, marks, strict=True)], rows.index)
        form = "%Y-%m" if isinstance(self._window.calendar, Monthly) else "%a %Y-%m-%d" + " %H:%M" * (spacing < DAY)
        lines = [f"{line.index[0]:{form}}: {' '.join(line)}" for _, line in cells.groupby(cells.index.to_period(cycle))]
        names = self.named_days(start, stop)
        listed = self.listed_days(start, stop) if values is None else ""
        return "\n".join(filter(None, [note, *lines, names and f"Named days: {names}", listed]))

    def listed_days(self, start: int, stop: int) -> str:
        if not ((listed := listed_of(self._window)) and listed.effects):
            return ""
        rows = start + np.flatnonzero(listed.totals(listed.effects, stop)[:, start:].any(axis=0))
        spans = ", ".join(self.dates(span) for span in runs(rows)[-_MOST_NAMES:])
        return spans and f"Moved by events in the user's listing, which the forecast allows for: {spans}"

    def named_days(self, start: int, stop: int) -> str:
        window, named = self._window, []
        for event in window.events:
            source, rows = event.edit.source, event.indices[(event.indices >= start) & (event.indices < stop)]
            if len(rows) and source == "holiday" and self._spacing <= WEEK:
                named.append((rows[0], f"{pd.Timestamp(event.edit.start, unit='us'):%a %Y-%m-%d} {event.text}"))
            elif len(rows) and source in ("note", "free text"):
                named.append((rows[0], f"{self.dates(rows)}, the user's note {event.text[:_NAME_LENGTH]!r}"))
        return "; ".join(text for _, text in sorted(named)[-_MOST_NAMES:])

    def held(self, edits: Sequence[Applied], forecast: Array) -> list[str]:
        lines = []
        for applied in sorted((edit for edit in edits if edit.changes.any()), key=lambda edit: edit.steps[0])[
            :_MOST_NAMES
        ]:
            rows, without = self._window.origin + applied.steps, forecast[applied.steps] - applied.changes
            shares = applied.changes / np.where(without > 0, without, np.nan)
            size = f"{applied.changes.sum() / without.sum():+z.0%}" if without.sum() > 0 else "a change"
            if is_coarse(self._window.grid) and len(shares) > 1:
                size = " ".join(f"{share:+z.1%}" for share in np.nan_to_num(shares[:24]))
            elif len(shares) > 2 and np.ptp(np.nan_to_num(shares)) > 0.1:
                size += f" in all, with single rows from {np.nanmin(shares):+z.0%} to {np.nanmax(shares):+z.0%}"
            size += ", for the weekdays, holidays, Easter days and length of each" * (applied.edit == WORKING_DAYS)
            fixed = ", as the user stated, so leave those rows alone" * (applied.basis == "stated")
            fixed += f", from the user's listing, as measured on {applied.precedents} like events" * bool(applied.kinds)
            lines.append(f"{self.dates(rows)}, {applied.edit.text[:_NAME_LENGTH]!r}: {size}{fixed}")
        return lines

    def easters(self) -> list[str]:
        """For rows too long to have named days."""
        years = range(max(self.times[self._window.origin].year - 6, 1583), min(self.times[-1].year, 4099) + 1)
        return [str(easter(year)) for year in years[:12]] if self._spacing > WEEK else []

    def working_days(self) -> list[str]:
        window, calendar = self._window, self._window.grid
        if not isinstance(calendar, Monthly):
            return []
        slots = first_slot(window) + window.origin + np.arange(min(window.horizon, 24) + 1)
        now, before = ((period_edges(calendar, slots - back) // DAY).astype("M8[D]") for back in (0, calendar.season))
        counts = [
            np.busday_count(days[:-1], days[1:], mask) for days in (now, before) for mask in ("1111100", "0000011")
        ]
        return [
            f"{self.date(window.origin + step)} {a}+{b} ({c}+{d})"
            for step, (a, b, c, d) in enumerate(zip(*counts, strict=True))
        ]
