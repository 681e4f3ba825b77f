"""The test notes that a model must read rightly before it may read a user's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from agentsf.agents.notes.checks import Refused, edits_of
from agentsf.agents.notes.reader import EditCells, Reading, Situation, reading_request
from agentsf.agents.prompting import Prompter
from agentsf.core.edits import ALWAYS
from agentsf.core.series import Panel, Series
from agentsf.data.proposals import named_calendar
from agentsf.events.apply import Change
from agentsf.events.placing import with_edits
from agentsf.llm.client import Request

_HORIZON = 21  # from Monday 5 May 2025
# Each note's right reading, as the series, date, end, on and effect of its edits.
EXAM: dict[str, list[tuple[str, str, str, str, str]]] = {
    "We no longer open on Mondays, starting next week.": [("", "2025-05-12", "onward", "Mon", "=0")],
    "A school has ordered 90 more rolls than usual for this Friday.": [("roll", "2025-05-09", "", "", "+90")],
    "Loaves were sold out all of last weekend.": [("bread", "2025-05-03", "2025-05-04", "", "ignore")],
    "Until 11 May we can make no more than 25 pies a day.": [("pie", "2025-05-05", "2025-05-11", "", "<=25")],
    "Pies 20% up on the 14th, and bread 10% down on the 15th.": [
        ("pie", "2025-05-14", "", "", "+20%"),
        ("bread", "2025-05-15", "", "", "-10%"),
    ],
    "Bread will rise evenly from +10% on 7 May to +30% on 9 May, then be as usual.": [
        ("bread", "2025-05-07", "2025-05-09", "", "+10% to +30%")
    ],
    "Bagels launch on 12 May, and should sell half as much as rolls.": [
        ("bagel", "2025-05-12", "onward", "", "like roll x0.5")
    ],
    "Rolls will sell rather better at some point this month.": [],
}
PASS_MARK = len(EXAM) - 1
_FIRST = 2  # asked before the rest, so that a model that cannot pass costs little


@dataclass(frozen=True)
class ExamResult:
    """How many of the test notes a model was asked, and how many it read rightly."""

    right: int
    asked: int

    @property
    def passed(self) -> bool:
        return self.right >= PASS_MARK


def exam_requests(prompter: Prompter) -> list[Request[Reading]]:
    return [reading_request(prompter, _bakery(), note) for note in EXAM]


def examine(prompter: Prompter) -> ExamResult:
    requests, bakery, marks = exam_requests(prompter), _bakery(), list[bool]()
    for part in (slice(_FIRST), slice(_FIRST, None)):
        if len(marks) - sum(marks) <= len(EXAM) - PASS_MARK:
            for note, answer in zip(list(EXAM)[part], prompter.llm.ask(requests[part]), strict=True):
                marks.append(
                    bool(answer.value) and _meaning(answer.value, bakery) == _meaning(right_reading(note), bakery)
                )
    return ExamResult(sum(marks), len(marks))


def right_reading(note: str) -> Reading:
    names = ("series", "date", "end", "on", "effect")
    return Reading(edits=[EditCells(what="Test", **dict(zip(names, cells, strict=True))) for cells in EXAM[note]])


def _bakery() -> Situation:
    times, daily = pd.date_range(end="2025-05-04", periods=28), named_calendar("day", None)
    levels = {"bread": 120.0, "pie": 35.0, "roll": 200.0}
    series = [Series(id=id, values=np.full(28, level), times=times, calendar=daily) for id, level in levels.items()]
    return Situation(
        Panel(name="bakery", series=series, target="sales"), [member.window(28, _HORIZON) for member in series]
    )


def _meaning(reading: Reading | None, bakery: Situation) -> set[tuple[object, ...]]:
    """What it does to each row, so that different ways of writing the same thing are equal."""
    try:
        edits = edits_of(reading, bakery, _HORIZON, ALWAYS)
    except Refused:
        return set()
    meaning: set[tuple[object, ...]] = set()
    for series in with_edits(bakery.panel, edits, _HORIZON, forecasting=True).series:
        for event in series.events:
            effect, change = event.effect, Change.of(event) if event.effect else None
            after = change.on(np.full(len(event.rows), 1000.0)).round(6) if change else event.indices
            about = (series.id.casefold()[:3], effect and (effect.form == "ignore", effect.like and str(effect)))
            meaning |= {(*about, row, value) for row, value in zip(event.rows, after.tolist(), strict=True)}
    return meaning
