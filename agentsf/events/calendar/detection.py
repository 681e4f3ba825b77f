"""Tells each series' holiday calendar from its numbers: the region on whose holidays it is least itself."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version

import numpy as np
import orjson
import pandas as pd

from agentsf.core.arrays import Array, Integers, Mask
from agentsf.core.calendar import DAY
from agentsf.core.series import Window
from agentsf.core.storage import atomic, digest, home
from agentsf.events.calendar.holidays import FEASTS, holidays_of
from agentsf.events.calendar.odd_days import odd_days, standardised

_FEWEST_HOLIDAYS = 3
_CLEAR = 4.0  # in standard errors, for the best of the hundreds of regions that are tried
_CLEAR_IF_NAMED = 2.5  # the same, for a region that other series of the file have shown
_NAMED_LEAD = 2.0  # by which another region must fit a series better than that one does
_PART_LEAD = 0.5  # by which a part of a country must beat the whole
# Many regions share most of their days. Of those that fit about equally, a populous one is the likelier.
_LIKELY = ("US", "GB", "DE", "FR", "ES", "IT", "CA", "AU", "BR", "MX", "IN", "CN", "JP", "KR", "NL", "PL", "RU", "TR")
_LIKELY_LEAD, _COUNTRIES_OPENED = 1.0, 3


def detect_regions(series: Sequence[Window], ids: Collection[str], likely: str | None = None) -> dict[str, str]:
    """By id, for the series whose holidays stand out by more than chance, alone or beside those that agree.

    Any of `ids` that is too young or too coarse to tell goes with most of the others. A `likely` region needs less
    evidence, and another must beat it clearly. It is also that of the series if none of them can tell.
    """
    untold = dict.fromkeys(ids, likely) if likely else {}
    dated = sorted(daily_or_finer(series), key=lambda window: window.id)
    if not dated:
        return untold
    days, scores = odd_days(dated)
    telling = np.asarray(np.isfinite(scores).any(axis=(1, 2)))
    if not telling.any():
        return untold
    told = [window.id for window, tells in zip(dated, telling, strict=True) if tells]
    found = {
        told[place]: region
        for place, region in _Search(days, {likely} if likely else set()).regions(scores[telling]).items()
    }
    for region, count in Counter(found.values()).most_common(1):
        if count > len(told) / 2:
            found |= dict.fromkeys(set(ids) - set(told), region)
    return found


def daily_or_finer(series: Sequence[Window]) -> list[Window]:
    return [window for window in series if isinstance(window.times, pd.DatetimeIndex) and window.grid.spacing <= DAY]


@dataclass(frozen=True, eq=False)
class _Search:
    """Matches `odd_days`' scores on these `days` with the holidays of every region."""

    days: Integers
    likely: set[str]

    def regions(self, scores: Array) -> dict[int, str]:
        """By the series' place. Those that show a calendar alone are grouped, and the rest are then tried together."""
        countries = self._holidays("")
        fits = _fits(scores, np.array(list(countries.values())))
        best = np.abs(fits).max(axis=1)
        agrees = (np.abs(fits) >= best[:, None] - _NAMED_LEAD) & (best >= _CLEAR + 1)[:, None]
        found: dict[int, str] = {}
        while agrees.any():
            country = (np.abs(fits) * agrees).sum(axis=0).argmax()
            members = np.flatnonzero(agrees[:, country])
            agrees[members] = False
            if region := self._region(
                _pooled(scores[members], fits[members, country]), {*self.likely, *found.values()}
            ):
                found |= dict.fromkeys(members.tolist(), region)
        rest = np.setdiff1d(np.arange(len(scores)), list(found))
        if len(rest) and (region := self._region(_pooled(scores[rest]), {*self.likely, *found.values()})):
            found |= dict.fromkeys(rest.tolist(), region)
        return found

    def _region(self, pooled: Array, named: Collection[str]) -> str | None:
        """The `named` regions are those that an LLM finds likely, or that other series have shown."""

        def scored(holidays: Mapping[str, Mask]) -> dict[str, float]:
            fits = _fits(pooled[None], np.array(list(holidays.values())))[0] if holidays else []
            return dict(zip(holidays, map(abs, fits), strict=True))

        def standing(region: str) -> float:
            likely = _LIKELY_LEAD * (region.partition("-")[0] in (*_LIKELY, FEASTS)) - _PART_LEAD * ("-" in region)
            return scores[region] + (_LIKELY_LEAD + _NAMED_LEAD if region in named else likely)

        scores = scored(self._holidays("") | {region: self._days_off(region) for region in sorted(named)})
        if max(scores.values()) >= _CLEAR:
            leaders = sorted(self._holidays(""), key=standing, reverse=True)
            for country in [*leaders[:1], *[name for name in leaders if name in _LIKELY][:_COUNTRIES_OPENED]]:
                scores |= scored(self._holidays(country))
        best = max(scores, key=standing)
        needed = _CLEAR_IF_NAMED if best in named else _CLEAR
        return best if self._evidence(pooled, self._days_off(best)) >= needed else None

    def _evidence(self, pooled: Array, off: Mask) -> float:
        """Without the week of the year that speaks for it most, since one yearly event is no calendar."""
        dates = self.days.astype("M8[D]")
        day_of_year = (dates - dates.astype("M8[Y]")).astype(int)
        weeks = (day_of_year[off] - np.arange(366)[:, None]) % 366 < 7
        fits = _fits(pooled[None, :, off], np.vstack([np.ones(off.sum(), bool), ~weeks]), fewest=1)[0]
        return float((np.sign(fits[0]) * fits).min())

    def _days_off(self, region: str) -> Mask:
        return self._holidays(region.partition("-")[0] if "-" in region else "")[region]

    def _holidays(self, country: str) -> dict[str, Mask]:
        if country not in self._opened:
            first, last = self.days[[0, -1]].astype("M8[D]").astype("M8[Y]").astype(int) + 1970
            calendars = _calendars(country, int(first), int(last)) if country != FEASTS else {}
            if not country:
                calendars[FEASTS] = np.array(list(holidays_of(FEASTS, first, last)), "M8[D]").view(np.int64)
            self._opened[country] = {region: np.isin(self.days, days) for region, days in calendars.items()}
        return self._opened[country]

    @cached_property
    def _opened(self) -> dict[str, dict[str, Mask]]:
        return {}


def _fits(scores: Array, holidays: Mask, fewest: int = _FEWEST_HOLIDAYS) -> Array:
    """(series, region): the mean score on its holidays in standard errors, by the sign that shows it best."""
    off = holidays.T.astype(scores.dtype)
    counts = np.isfinite(scores).astype(scores.dtype) @ off
    fits = np.nan_to_num(scores) @ off / np.sqrt(np.maximum(counts, 1)) * (counts >= fewest)
    return np.take_along_axis(fits, np.abs(fits).argmax(axis=1, keepdims=True), axis=1)[:, 0]


def _pooled(scores: Array, fits: Array | None = None) -> Array:
    """(sign, day), for some series together. Given their `fits`, one that rises on holidays adds to one that falls."""
    signed = scores if fits is None else scores * np.sign(fits)[:, None, None]
    counts = np.isfinite(scores).sum(axis=0)
    return standardised(np.nansum(signed, axis=0) / np.sqrt(np.where(counts, counts, np.nan)))


def _calendars(country: str, first_year: int, last_year: int) -> dict[str, Integers]:
    """The holidays of every country, or of every part of one. They take a second to work out, so they are kept."""
    path = home("calendars") / f"{digest(version('holidays'), country, first_year, last_year)}.json"
    with suppress(OSError, ValueError, TypeError, AttributeError):  # not kept yet, or damaged
        return _as_days(orjson.loads(path.read_bytes()))
    import holidays

    supported = holidays.list_supported_countries(include_aliases=False)
    regions = [f"{country}-{part}" for part in supported[country]] if country else supported
    days = {region: list(holidays_of(region, first_year, last_year)) for region in regions}
    with atomic(path) as draft:
        draft.write_bytes(orjson.dumps(days))
    return _as_days(days)


def _as_days(dates: Mapping[str, Sequence[object]]) -> dict[str, Integers]:
    return {region: np.array(days, "M8[D]").view(np.int64) for region, days in dates.items()}
