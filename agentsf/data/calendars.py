"""Finds the calendar that a set of times follows: proposes several, and keeps the one that fits best."""

import pandas as pd

from agentsf.core.calendar import Grid
from agentsf.core.errors import InputError
from agentsf.data.fitting import Fit, fit_to
from agentsf.data.proposals import plain_calendars, proposals


def best_fit(times: pd.Index) -> Fit:
    """For two or more distinct, rising times. Of calendars that fit equally, the simplest wins."""
    best = None
    for calendar in proposals(times):
        fit = fit_to(calendar, times)
        if best is None or fit.score > best.score:
            best = fit
        if best.score == 1:
            break
    assert best is not None
    return best


def sparse_fit(times: pd.Index) -> Fit | None:
    """For times that skip most of their calendar: the longest plain interval that holds them all."""
    fits = (fit_to(calendar, times) for calendar in plain_calendars(times))
    return next((fit for fit in fits if fit.exact.all()), None)


def infer_calendar(times: pd.Index) -> Grid:
    """The calendar of one series' times, which may have gaps and repeats."""
    distinct = times.unique().sort_values()
    if len(distinct) < 2:
        raise InputError("A calendar takes at least two different dates.")
    return best_fit(distinct).calendar
