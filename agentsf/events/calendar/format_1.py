"""A panel's edits as format 1 of the graphs' checkpoints hashed them, which took in the calendar of its day."""

from dataclasses import replace

from agentsf.core.edits import ALWAYS, Edit
from agentsf.core.series import Panel
from agentsf.events.calendar.holidays import FEASTS, day_edit, holidays_of
from agentsf.events.calendar.month_days import is_found
from agentsf.events.calendar.occasions import WORKING_DAYS, days_around, days_of_the_year
from agentsf.events.placing import years_of

_WEEKEND = (5, 6)


def hashed_edits(panel: Panel, horizon: int) -> list[Edit]:
    edits = [edit for edit in panel.edits if not is_found(edit)]
    occasions = [place for place, edit in enumerate(edits) if edit.source == "calendar" and edit != WORKING_DAYS]
    if occasions:
        region = next((edit.place for edit in edits if edit.source == "holiday"), "") or FEASTS
        holidays = holidays_of(region, *(years := years_of(panel.series, horizon)))
        named = dict([*days_of_the_year(*years, _WEEKEND), *days_around(set(holidays), _WEEKEND)][::-1])
        edits[occasions[0] : occasions[-1] + 1] = [
            day_edit(name, day, "calendar") for day, name in sorted(named.items()) if day not in holidays
        ]
    return [replace(edit, known=ALWAYS) if edit.source == "holiday" else edit for edit in edits]
