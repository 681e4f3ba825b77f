"""The attention list: each anomaly as a line that says what was done, and what the user can do about it."""

import csv
import io
import logging
from collections.abc import Sequence

import numpy as np

from agentsf.core.attention import Attention, worst_first
from agentsf.core.series import Anomaly, Panel, Window
from agentsf.core.wording import amount, counted
from agentsf.data.iso import time_text

log = logging.getLogger(__name__)

_ATTENTION_SHOWN = 20
_WEIGHTS = {
    "stock-out": 1.0,
    "stopped": 0.9,
    "typo": 0.7,
    "unfinished": 0.7,
    "outlier": 0.4,
    "out-of-range": 0.3,
    "never-varied": 0.2,
}
_COLUMNS = "date,end,unique_id,effect,note"


def announce(panel: Panel, latest: Sequence[Window], more: Sequence[Attention] = ()) -> list[Attention]:
    """Log the attention list, as of each series' `latest` window, and then how the file was read."""
    attention = attention_list(panel, latest, more)
    for item in attention[:_ATTENTION_SHOWN]:
        log.warning("Attention: %s", item.message, extra={"attention": True})
    if rest := attention[_ATTENTION_SHOWN:]:
        log.warning(
            "Attention: and %s, listed in the report.", counted(len(rest), "more line"), extra={"attention": True}
        )
    for repair in panel.repairs:
        log.info("%s", repair)
    return attention


def attention_list(panel: Panel, windows: Sequence[Window], more: Sequence[Attention] = ()) -> list[Attention]:
    """Worst first. Within one kind, the larger series comes first."""
    flagged = sorted((window for window in windows if window.anomalies), key=lambda one: -np.abs(one.filled).mean())
    found = [
        Attention(window.id, anomaly.kind, f"{window.id}: {_in_words(window, anomaly)}", _WEIGHTS[anomaly.kind])
        for window in flagged
        for anomaly in window.anomalies
        if anomaly.kind != "settled"
    ]
    return worst_first([*more, *found, *panel.attention])


def _in_words(window: Window, anomaly: Anomaly) -> str:
    times = window.times.append(window.future_times) if anomaly.column else window.times
    date, last = time_text(times, anomaly.rows[0]), time_text(times, anomaly.rows[-1])
    recorded, usual = f"{anomaly.recorded[0]:,.10g}", amount(anomaly.usual)

    def note(effect: str, text: str, end: str = "") -> str:
        row = io.StringIO()
        csv.writer(row, lineterminator="").writerow([date, end, window.id, effect, text])
        return f"`{row.getvalue()}`"

    zeros = f"it has been 0 for {counted(len(anomaly.rows), 'row')}, since {date}, after about {usual} a row."
    in_notes = f"In a --notes file with the columns {_COLUMNS},"
    back = (
        f"{in_notes} {note('ignore', 'Out of stock', last)} says that it is back, and {note('=0', 'Ended', 'onward')}"
    )
    both = ", though the intervals allow for a new level" * (anomaly.lasting >= 0.1)
    set_aside = (
        f"It was set aside, and {usual} was used in its place{both}. Correct it, or settle it by a note. {in_notes} "
        f"{note('ignore', 'Wrong value')} agrees, and {note('+0%' if anomaly.kind != 'outlier' else '', 'Real value')} "
        "says that it is real."
    )
    state = f"{in_notes} {note('+0%', 'Further effect', 'onward')} states a further effect, once you put in its size."
    return {
        "stock-out": f"{zeros} It may be out of stock, or it may have ended. The forecast lies between the two, and "
        f"its intervals cover both. {back} that it has ended.",
        "stopped": f"{zeros} It was taken to have stopped, and is forecast at 0. {back} agrees.",
        "unfinished": f"the last row, {date}, is only {recorded}, and looks unfinished. {set_aside}",
        "typo": f"the last row, {date}, is {recorded}, and looks like a typo. {set_aside}",
        "outlier": f"{recorded} on {date} is far from every value like it. {set_aside}",
        "out-of-range": f"{anomaly.column!r} is {recorded} on {date}, outside all its past values, so it was held at "
        f"{usual}. {state}",
        "never-varied": f"{anomaly.column!r} is {recorded} on {date}, but has always been {usual}, so its effect is "
        f"unknown and the forecast ignores it. {state}",
    }[anomaly.kind]
