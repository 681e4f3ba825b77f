"""Tells the holiday calendar from the numbers: the region on whose holidays the series are least themselves."""

import warnings
from collections.abc import Sequence
from importlib.metadata import version

import numpy as np
import orjson
import pandas as pd

from agentsf.core.arrays import Array, Integers
from agentsf.core.calendar import DAY, to_ticks
from agentsf.core.series import Series, Window
from agentsf.core.storage import atomic, digest, home

_MOST_SERIES, _MOST_DAYS, _FEWEST_DAYS = 20, 4 * 365, 56
_LIKE_WEEKS = 3  # on each side of a day
_MOST_GAP = 5.0  # in deviations, so that no single day makes the case
_FEWEST_HOLIDAYS = 3
_CLEAR = 4.5  # in standard errors. The best of all regions reaches about 4 by chance.
_PART_LEAD = 0.5  # by which a part of a country must beat the whole
# Many regions share most of their days. Of those that fit about equally, a populous one is the likelier.
_LIKELY = ("US", "GB", "DE", "FR", "ES", "IT", "CA", "AU", "BR", "MX", "IN", "CN", "JP", "KR", "NL", "PL", "RU", "TR")
_LIKELY_LEAD, _COUNTRIES_OPENED = 0.4, 3


def detect_region(series: Sequence[Window]) -> str | None:
    """None if no region's holidays stand out by more than chance."""
    gaps = _daily_gaps(series)
    if len(gaps) < _FEWEST_DAYS:
        return None
    years = [int(str(np.datetime64(int(day), "D"))[:4]) for day in gaps.index[[0, -1]]]
    scores = {country: _score(gaps, days) for country, days in _calendars("", *years).items()}
    if max(scores.values()) < _CLEAR - 1:
        return None

    def standing(region: str) -> float:
        return scores[region] + _LIKELY_LEAD * (region.partition("-")[0] in _LIKELY) - _PART_LEAD * ("-" in region)

    leaders = sorted(scores, key=standing, reverse=True)
    for country in dict.fromkeys([*leaders[:1], *[name for name in leaders if name in _LIKELY][:_COUNTRIES_OPENED]]):
        scores |= {part: _score(gaps, days) for part, days in _calendars(country, *years).items()}
    best = max(scores, key=standing)
    return best if scores[best] >= _CLEAR else None


def largest_daily(series: Sequence[Window]) -> list[Window]:
    """Of those with a row for each day, or more."""
    dated = [one for one in series if isinstance(one.times, pd.DatetimeIndex) and one.grid.spacing <= DAY]
    return sorted(dated, key=lambda one: (-abs(one.filled[-500:].mean()), one.id))[:_MOST_SERIES]


def _daily_gaps(series: Sequence[Window]) -> pd.DataFrame:
    """For each weekday, by its number from 1970: how far the largest series were off in level, and toward a Sunday."""
    found = [gaps for one in largest_daily(series) if (gaps := _gaps(one)) is not None]
    if not found:
        return pd.DataFrame()
    together = pd.concat(found).groupby(level=0).sum().iloc[-_MOST_DAYS * 5 // 7 :]
    return together.apply(_standardised).dropna(axis=1).pipe(lambda table: (table - table.mean()) / table.std())


def _gaps(series: Series) -> pd.DataFrame | None:
    days = to_ticks(series.times) // DAY
    recent = days > days[-1] - _MOST_DAYS
    days, values = days[recent], series.values[recent]
    monday = days[0] - (days[0] + 3) % 7
    hours = to_ticks(series.times)[recent] % DAY * 24 // DAY
    table = np.full((((days[-1] - monday) // 7 + 1) * 7, 24), np.nan)
    table[days - monday, hours] = values
    weeks = table[:, np.unique(hours)].reshape(len(table) // 7, 7, -1)
    if len(weeks) < _FEWEST_DAYS // 7:
        return None
    padded = np.pad(weeks, ((_LIKE_WEEKS, _LIKE_WEEKS), (0, 0), (0, 0)), constant_values=np.nan)
    like = [padded[at : at + len(weeks)] for at in range(2 * _LIKE_WEEKS + 1) if at != _LIKE_WEEKS]
    with warnings.catch_warnings(action="ignore"):  # of days with no like day
        usual = np.nanmedian(like, axis=0)
        size = np.nanmean(np.abs(usual), axis=2) + 0.1 * np.nanmean(np.abs(usual))
        level = np.nanmean(weeks - usual, axis=2) / size
        # Weather moves a whole day's level, so the shape is taken without it.
        shapes = [hourly / np.nanmean(np.abs(hourly), axis=2, keepdims=True) for hourly in (weeks, usual)]
        shape = np.nanmean((shapes[0] - shapes[1]) * (shapes[1][:, 6:] - shapes[1]), axis=2)
    numbers = monday + np.arange(len(table)).reshape(-1, 7)
    gaps = pd.DataFrame({"level": level[:, :5].ravel(), "shape": shape[:, :5].ravel()}, index=numbers[:, :5].ravel())
    return gaps.replace([np.inf, -np.inf], np.nan).dropna(subset="level").apply(_standardised)


def _standardised(gaps: pd.Series) -> pd.Series:
    if gaps.isna().all():
        return gaps
    centred = gaps - gaps.median()
    return (centred / (1.48 * centred.abs().median() or centred.std() or np.nan)).clip(-_MOST_GAP, _MOST_GAP)


def _score(gaps: pd.DataFrame, days: Integers) -> float:
    on: Array = gaps.to_numpy()[np.isin(gaps.index, days)]
    return float(np.abs(on.sum(axis=0)).max(initial=0) / np.sqrt(len(on))) if len(on) >= _FEWEST_HOLIDAYS else 0.0


def _calendars(country: str, first_year: int, last_year: int) -> dict[str, Integers]:
    """The holidays of every country, or of every part of one. They take a second to work out, so they are kept."""
    path = home("calendars") / f"{digest(version('holidays'), country, first_year, last_year)}.json"
    if not path.exists():
        import holidays

        from agentsf.events.calendar.holidays import holidays_of

        supported = holidays.list_supported_countries(include_aliases=False)
        regions = [f"{country}-{part}" for part in supported[country]] if country else supported
        days = {region: list(holidays_of(region, first_year, last_year)) for region in regions}
        with atomic(path) as draft:
            draft.write_bytes(orjson.dumps(days))
    return {region: np.array(days, "M8[D]").view(np.int64) for region, days in orjson.loads(path.read_bytes()).items()}
