"""The attention list: each anomaly as a line that says what was done, and what the user can do about it."""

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
_KEEP = "If it is real, give its date a note, or use --outliers keep."


def announce(panel: Panel, latest: Sequence[Window]) -> list[Attention]:
    """Log the attention list, as of each series' `latest` window, and then how the file was read."""
    attention = attention_list(panel, latest)
    for item in attention[:_ATTENTION_SHOWN]:
        log.warning("Attention: %s", item.message, extra={"attention": True})
    if rest := attention[_ATTENTION_SHOWN:]:
        log.warning(
            "Attention: and %s, listed in the report.", counted(len(rest), "more line"), extra={"attention": True}
        )
    for repair in panel.repairs:
        log.info("%s", repair)
    return attention


def attention_list(panel: Panel, windows: Sequence[Window]) -> list[Attention]:
    """Worst first. Within one kind, the larger series comes first."""
    flagged = sorted((window for window in windows if window.anomalies), key=lambda one: -np.abs(one.filled).mean())
    found = [
        Attention(window.id, anomaly.kind, f"{window.id}: {_in_words(window, anomaly)}", _WEIGHTS[anomaly.kind])
        for window in flagged
        for anomaly in window.anomalies
    ]
    return worst_first([*found, *panel.attention])


def _in_words(window: Window, anomaly: Anomaly) -> str:
    times, row = (
        (window.future_times, anomaly.rows[0] - len(window)) if anomaly.column else (window.times, anomaly.rows[0])
    )
    date, recorded, usual = time_text(times, row), f"{anomaly.recorded[0]:,.10g}", amount(anomaly.usual)
    zeros = f"it has been 0 for {counted(len(anomaly.rows), 'row')}, since {date}, after about {usual} a row."
    set_aside = f"It was set aside, and {usual} was used in its place"
    both = ", though the intervals allow for a new level" * (anomaly.lasting >= 0.1)
    match anomaly.kind:
        case "stock-out":
            return (
                f"{zeros} It may be out of stock, or it may have ended. The forecast lies between the two, and its "
                "intervals cover both. If it was out of stock and is back, give those dates a note with the effect =0. "
                "If it has ended, give the coming dates such a note too."
            )
        case "stopped":
            return (
                f"{zeros} It was taken to have stopped, and is forecast at 0. If it is coming back, give those dates "
                "a note with the effect =0."
            )
        case "unfinished":
            return (
                f"the last row, {date}, is only {recorded}, and looks unfinished. {set_aside}{both}. "
                f"Complete the row or remove it. {_KEEP}"
            )
        case "typo":
            return f"the last row, {date}, is {recorded}, and looks like a typo. {set_aside}{both}. Correct it. {_KEEP}"
        case "outlier":
            return f"{recorded} on {date} is far from every value like it. {set_aside}. Correct it. {_KEEP}"
        case "out-of-range":
            return (
                f"{anomaly.column!r} is {recorded} on {date}, outside all its past values, so it was held at {usual}. "
                "If it will have a further effect, state that in a note."
            )
        case "never-varied":
            return (
                f"{anomaly.column!r} is {recorded} on {date}, but has always been {usual}, so its effect is unknown "
                "and the forecast ignores it. State the effect in a note."
            )
