"""Dates week numbers that cannot be ISO's, since they give a 53rd week to a year that has 52."""

from collections.abc import Sequence
from datetime import date, timedelta

from agentsf.data.date_text import Day


def first_mondays(days: Sequence[Day]) -> dict[int, date]:
    """Where each year's week 1 starts, or nothing if these are ISO weeks. Years have their century."""
    weeks = [day for day in days if day.week and 1 < day.year < 9000]
    long = {day.year for day in weeks if day.week == 53}
    if all(Day(year, week=53).resolve(year) for year in long):
        return {}
    years = range(min(day.year for day in weeks), max(day.year for day in weeks) + 1)
    if any(year + 1 in long for year in long):  # a spreadsheet's numbers, which cut a week in two at New Year
        return {year: date(year, 1, 1) - timedelta(date(year, 1, 1).weekday()) for year in years}
    found = {years[0]: date.fromisocalendar(years[0], 1, 1)}
    for year in years[:-1]:
        found[year + 1] = found[year] + timedelta(weeks=52 + (year in long))
    return found


def day_of_week(day: Day, mondays: dict[int, date]) -> date | None:
    if day.week and day.week <= 53 and 1 <= day.day <= 7 and day.year in mondays:
        return mondays[day.year] + timedelta(weeks=day.week - 1, days=day.day - 1)
    return day.resolve(day.year)
