"""Gathers the edits that a method is to apply, beyond those in the user's files, before it is fitted."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING

from agentsf.core.attention import ABOVE_ALL, Attention
from agentsf.core.calendar import Steps
from agentsf.core.edits import Edit
from agentsf.core.errors import InputError
from agentsf.core.findings import Finding
from agentsf.core.method import History, UsageEstimate
from agentsf.core.series import Panel, Window
from agentsf.core.wording import listing
from agentsf.engine.entries import Entry
from agentsf.engine.estimate import announce_estimate, estimate_of
from agentsf.engine.history import whole_history
from agentsf.events.calendar.detection import detect_regions
from agentsf.events.calendar.holidays import holiday_edits, lapse_warning, region_named
from agentsf.events.calendar.month_days import days_of_the_month
from agentsf.events.calendar.occasions import calendar_edits
from agentsf.events.findings import CalendarGuessed, NotesRead
from agentsf.events.notes_file import grid_of
from agentsf.events.placing import with_edits, years_of
from agentsf.graphs.methods import spec_of
from agentsf.graphs.resources import Resources

if TYPE_CHECKING:
    from agentsf.agents.locator import Locator
    from agentsf.agents.notes.free_text import FreeText
    from agentsf.agents.prompting import Prompter
    from agentsf.engine.listing import ListingReading

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Edited:
    """A panel with its edits in place, and what there is to say of them. It is the same panel if none was added."""

    panel: Panel
    attention: Sequence[Attention] = ()
    findings: Sequence[Finding] = ()


def edited_history(panel: Panel, horizon: int, entry: Entry, shared: Resources) -> tuple[Edited, History]:
    """For the real forecast."""
    history = whole_history(panel, horizon, entry.settings)
    edited = gather_edits(panel, history, entry, shared)
    return edited, history if edited.panel is panel else whole_history(edited.panel, horizon, entry.settings)


def gather_edits(
    panel: Panel, history: History, entry: Entry, shared: Resources, scored: Sequence[Window] | None = None
) -> Edited:
    """It draws only on `history`. The edits are for the `scored` windows, or else for the rows after its end."""
    if not spec_of(entry.method).applies_edits:
        return Edited(panel)
    edited = with_calendar(panel, history, entry, shared, scored)
    if not (reading := _listing_reading(edited.panel, history, entry, shared, scored)):
        return edited
    if not scored:  # an evaluation has given its estimate by now
        announce_estimate([estimate_of(panel.name, entry, reading.estimate_usage(), shared)], shared)
    panel, findings = reading.sorted_panel()
    return Edited(panel, edited.attention, [*edited.findings, *findings])


def with_calendar(
    panel: Panel, history: History, entry: Entry, shared: Resources, scored: Sequence[Window] | None = None
) -> Edited:
    """With the free text, the calendar and the rules, but with a listing's kinds as they were."""
    notes = _with_free_text(panel, history, entry, shared, scored)
    locator = _locator(panel, history, entry, shared)
    regions = _regions(notes.panel, history, entry, likely := locator.region() if locator else None)
    calendars = {region: _calendar(panel, region, history.horizon, entry) for region in regions}
    rules = _rules(panel, history, entry)
    found = days_of_the_month(history.series) if entry.settings.reading.holidays != "none" else []
    rules += [new for new in found if all(new.on != old.on for old in (*rules, *panel.edits))]
    if not (added := [*chain(*calendars.values()), *rules]):
        return notes
    edited = notes.panel
    if len(regions) > 1:
        own = {region: frozenset(edits) for region, edits in calendars.items()}
        edited = replace(edited, calendars={id: own[region] for region, ids in regions.items() for id in ids})
    edited = with_edits(edited, [*edited.edits, *added], history.horizon, forecasting=scored is None)
    guessed = [
        CalendarGuessed(region, ids if len(regions) > 1 else (), named_by_llm=region == likely)
        for region, ids in regions.items()
        if region
    ]
    attention = [*notes.attention, *_lapses(panel, history.horizon, entry, regions)]
    return Edited(edited, attention, [*guessed, *notes.findings])


def _lapses(panel: Panel, horizon: int, entry: Entry, guessed: Iterable[str | None]) -> list[Attention]:
    asked = entry.settings.reading.holidays
    regions = filter(None, guessed if asked in ("auto", "none") else [region_named(asked)])
    lines = (line for region in regions for line in lapse_warning(region, years_of(panel.series, horizon)[1]))
    return [Attention("", "calendar-ends", line, 1.0) for line in lines]


def _locator(panel: Panel, history: History, entry: Entry, shared: Resources) -> "Locator | None":
    about, wanted = entry.settings.neural.describe, entry.settings.reading.holidays == "auto"
    if not (entry.llm and about and wanted and spec_of(entry.method).applies_edits) or isinstance(
        grid_of(panel), Steps
    ):
        return None
    from agentsf.agents.locator import Locator

    return Locator(_prompter(entry, shared), history, about)


def _regions(panel: Panel, history: History, entry: Entry, likely: str | None) -> dict[str | None, list[str]]:
    """The series of each region that the numbers show, and under None the others."""
    ids, sharing = [series.id for series in panel.series], defaultdict[str | None, list[str]](list)
    found = detect_regions(history.series, ids, likely) if entry.settings.reading.holidays == "auto" else {}
    for id in ids:
        sharing[found.get(id)].append(id)
    return sharing


def _calendar(panel: Panel, guessed: str | None, horizon: int, entry: Entry) -> list[Edit]:
    """A named region's holidays are on the panel already, since every method may read those."""
    asked, spacings = entry.settings.reading.holidays, {series.grid.spacing for series in panel.series}
    if asked == "none" or isinstance(grid_of(panel), Steps):
        return []
    years, region = years_of(panel.series, horizon), guessed if asked == "auto" else region_named(asked)
    return [*(holiday_edits(guessed, *years) if guessed else ()), *calendar_edits(spacings, region, years)]


def _rules(panel: Panel, history: History, entry: Entry) -> list[Edit]:
    if not (path := entry.settings.agents.prompt):
        return []
    from agentsf.agents.lessons.prompt_file import SavedPrompt

    saved = SavedPrompt.load_for(history, path)
    if saved.rules and isinstance(grid_of(panel), Steps):
        raise InputError(f"The rules in {path} need dates, and the data has step numbers. Delete them from the file.")
    if saved.lessons and not entry.llm:
        log.warning("No LLM is named, so these lessons were not used: %s", listing(map(repr, saved.texts)))
    return saved.edits


def _with_free_text(
    panel: Panel, history: History, entry: Entry, shared: Resources, scored: Sequence[Window] | None
) -> Edited:
    if not (texts := _free_text(panel, history, entry, scored)):
        return Edited(panel)
    read = texts.read(_prompter(entry, shared) if entry.llm else None)
    attention = [
        Attention("", "note-unused", f"The note {text[:200]!r} changed nothing. {why}", ABOVE_ALL)
        for text, why in read.refused.items()
    ]
    attention += [
        Attention("", "note-doubtful", f"The note {text[:200]!r} was applied, but {why}. Check its dates.", 1.0)
        for text, why in read.doubted.items()
    ]
    if not read.exam:
        return Edited(panel, attention)
    cancelled = [edit.text for edit in read.cancelled]
    found = NotesRead(read.exam.right, read.exam.asked, read.exam.passed, cancelled, list(read.refused))
    return Edited(with_edits(panel, read.edits, history.horizon, forecasting=scored is None), attention, [found])


def _listing_reading(
    panel: Panel, history: History, entry: Entry, shared: Resources, scored: Sequence[Window] | None
) -> "ListingReading | None":
    """With neither an LLM nor a prompt file, a listing is sorted by its words alone."""
    if not ((entry.llm or entry.settings.agents.prompt) and any(window.listed for window in scored or history.series)):
        return None
    from agentsf.engine.listing import ListingReading

    return ListingReading(panel, history, entry, shared, scored or history.series)


def reading_usage(
    panel: Panel, history: History, entry: Entry, shared: Resources, scored: Sequence[Window]
) -> UsageEstimate:
    texts = _free_text(panel, history, entry, scored)
    usage = texts.estimate_usage(_prompter(entry, shared)) if texts else UsageEstimate()
    if locator := _locator(panel, history, entry, shared):
        usage += locator.estimate_usage()
    reading = spec_of(entry.method).applies_edits and _listing_reading(panel, history, entry, shared, scored)
    return usage + reading.estimate_usage() if reading else usage


def _free_text(panel: Panel, history: History, entry: Entry, scored: Sequence[Window] | None) -> "FreeText | None":
    notes = entry.settings.reading.note
    if not spec_of(entry.method).applies_edits or not (notes or (entry.llm and panel.edits)):
        return None
    from agentsf.agents.notes.free_text import FreeText
    from agentsf.agents.notes.reader import Situation

    return FreeText(Situation(panel, history.series, entry.settings.neural.describe or ""), notes, scored)


def _prompter(entry: Entry, shared: Resources) -> "Prompter":
    from agentsf.agents.prompting import Prompter

    resources = shared.varied(entry.settings, entry.llm)
    return Prompter(resources.llm, resources.templates)
