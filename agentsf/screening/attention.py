"""The attention list: each anomaly as a line that says what was done, and what the user can do about it."""

import csv
import io
import logging
from collections.abc import Mapping, Sequence

import numpy as np

from agentsf.core.attention import Attention, attention_lines, worst_first
from agentsf.core.series import Anomaly, Panel, Window
from agentsf.core.wording import amount, counted
from agentsf.data.iso import time_text

log = logging.getLogger(__name__)

Weights = Mapping[tuple[str, str], float]  # by series and kind of anomaly

_LINES_SHOWN = 20
# The kinds that are listed, and their weights where there is no forecast to measure them on.
USUAL_WEIGHTS = {
    "stock-out": 1.0,
    "stopped": 0.9,
    "closed": 0.9,
    "typo": 0.7,
    "unfinished": 0.7,
    "disruption": 0.5,
    "outlier": 0.4,
    "out-of-range": 0.3,
    "unseen-label": 0.3,
    "never-varied": 0.2,
}
_COLUMNS = "date,end,unique_id,effect,note"


def announce(panel: Panel, latest: Sequence[Window]) -> None:
    """Log the attention list, as of each series' `latest` window, and then how the file was read."""
    log_attention(attention_list(panel, latest))
    log_repairs(panel)


def log_attention(attention: Sequence[Attention]) -> None:
    lines = attention_lines(attention)
    if rest := lines[_LINES_SHOWN:]:
        lines[_LINES_SHOWN:] = [f"and {counted(len(rest), 'more line')}, listed in the report."]
    for line in lines:
        log.warning("Attention: %s", line, extra={"attention": True})


def log_repairs(panel: Panel) -> None:
    for repair in panel.repairs:
        log.info("%s", repair)


def attention_list(
    panel: Panel, windows: Sequence[Window], more: Sequence[Attention] = (), weights: Weights | None = None
) -> list[Attention]:
    """Worst first, and else the larger series first. Given `weights`, an anomaly that has none is left out."""
    flagged = sorted(
        (window for window in windows if window.anomalies), key=lambda window: -np.abs(window.filled).mean()
    )
    found = []
    for window, anomaly in [(cut, anomaly) for cut in flagged for anomaly in cut.anomalies]:
        weight = USUAL_WEIGHTS.get(anomaly.kind) if weights is None else weights.get((window.id, anomaly.kind))
        if weight is not None:
            message = f"{window.id}: {_in_words(window, anomaly)}"
            found.append(Attention(window.id, anomaly.kind, message, weight, briefly(window, anomaly)))
    closed = {item.series for item in found if item.kind == "closed"}
    read = [item for item in panel.attention if not (item.kind == "absent-days" and item.series in closed)]
    return worst_first([*more, *found, *read])


def briefly(window: Window, anomaly: Anomaly) -> str:
    if anomaly.kind in ("disruption", "closed"):
        return f"{window.id} ({' to '.join(_dates(window, anomaly))})"
    what = repr(anomaly.column) + " " if anomaly.column else ""
    when = "0 since" if len(anomaly.rows) > 1 else f"{_recorded(window, anomaly)} on"
    return f"{window.id} ({what}{when} {_dates(window, anomaly)[0]})"


def _recorded(window: Window, anomaly: Anomaly) -> str:
    if anomaly.kind == "unseen-label":
        return repr(str(window.known[anomaly.column][anomaly.rows[0]]))
    return f"{anomaly.recorded[0]:,.10g}"


def _dates(window: Window, anomaly: Anomaly) -> tuple[str, str]:
    times = window.times.append(window.future_times) if anomaly.column else window.times
    return time_text(times, anomaly.rows[0]), time_text(times, anomaly.rows[-1])


def _in_words(window: Window, anomaly: Anomaly) -> str:
    (date, last), recorded, usual = _dates(window, anomaly), _recorded(window, anomaly), amount(anomaly.usual)

    def note(effect: str, text: str, end: str = "") -> str:
        row = io.StringIO()
        csv.writer(row, lineterminator="").writerow([date, end, window.id, effect, text])
        return f"`{row.getvalue()}`"

    zeros = f"it has been 0 for {counted(len(anomaly.rows), 'row')}, since {date}, after about {usual} a row."
    in_notes = f"In a --notes file with the columns {_COLUMNS},"
    back = (
        f"{in_notes} {note('ignore', 'Out of stock', last)} says that it is back, and {note('=0', 'Ended', 'onward')}"
    )
    both = ", though the intervals allow for a new level" * bool(anomaly.readings)
    set_aside = (
        f"It was set aside, and {usual} was used in its place{both}. Correct it, or settle it by a note. {in_notes} "
        f"{note('ignore', 'Wrong value')} agrees, and {note('+0%' if anomaly.kind != 'outlier' else '', 'Real value')} "
        "says that it is real."
    )
    cell = f"{anomaly.column!r} is {recorded} on {date}"
    state = f"{in_notes} {note('+0%', 'Further effect', 'onward')} states a further effect, once you put in its size."
    return {
        "stock-out": f"{zeros} It may be out of stock, or it may have ended. The forecast lies between the two, and "
        f"its intervals cover both. {back} that it has ended.",
        "stopped": f"{zeros} It was taken to have stopped, and is forecast at 0. {back} agrees.",
        "disruption": f"from {date} to {last} it was far below the year before, as in a lockdown or a strike. The year "
        f"before was used in its place, so that it does not come round again. {in_notes} "
        f"{note('+0%', 'Real values', last)} keeps it.",
        "closed": f"it has no values at this time of any year, as from {date} to {last}, so those rows are forecast at "
        "0. If the records are only missing, use --gaps unknown.",
        "unfinished": f"the last row, {date}, is only {recorded}, and looks unfinished. {set_aside}",
        "typo": f"the last row, {date}, is {recorded}, and looks like a typo. {set_aside}",
        "outlier": f"{recorded} on {date} is far from every value like it. {set_aside}",
        "out-of-range": f"{cell}, beyond all its past values, which end at {usual}. It was used as it is, and the "
        f"intervals are wider for it. Check it. {state}",
        "unseen-label": f"{cell}, a label that its past does not have, so its effect is unknown and the intervals "
        "cover that of every label. Write it as one of those in the data, if it means the same.",
        "never-varied": f"{cell}, but has always been {usual}, so its effect is unknown and the forecast ignores it. "
        f"{state}",
    }[anomaly.kind]
