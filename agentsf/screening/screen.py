"""The one screening step. `Series.window` runs it, so a backtest sees each window as a user would have."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from agentsf.core.arrays import Array
from agentsf.core.series import Anomaly, Panel, Window
from agentsf.screening.columns import with_unseen_values
from agentsf.screening.explanations import is_settled
from agentsf.screening.outliers import FEWEST_ROWS, gross_outliers, lone_outliers
from agentsf.screening.years import closed_season, disruptions
from agentsf.screening.zeros import closing_zeros


def screened(panel: Panel, *, gaps_are_unknown: bool = False) -> Panel:
    own = partial(screen, gaps_are_unknown=True) if gaps_are_unknown else screen
    return replace(panel, series=[replace(series, screen=own) for series in panel.series])


def screen(window: Window, *, gaps_are_unknown: bool = False) -> Window:
    """The window with what was expected in place of each fault."""
    if np.count_nonzero(~np.isnan(window.values)) >= FEWEST_ROWS:
        window = _replaced(window, gross_outliers(window))
        if zeros := closing_zeros(window):
            window = _replaced(window, [zeros[0]], zeros[1])
        for anomaly, usual in disruptions(window):
            window = _replaced(window, [anomaly], usual)
        window = _replaced(window, lone_outliers(window))
        if not gaps_are_unknown and (closed := closed_season(window)):
            window = replace(window, anomalies=[*window.anomalies, *closed])
    return with_unseen_values(window) if window.known else window


def _unless_settled(window: Window, anomaly: Anomaly) -> Anomaly:
    """A fault that a note voids or corrects is still kept from methods that read no notes, but needs no look."""
    return replace(anomaly, kind="settled", readings=()) if is_settled(window, anomaly.rows[-1]) else anomaly


def _replaced(window: Window, anomalies: Sequence[Anomaly], by: Array | None = None) -> Window:
    taken = {row for anomaly in window.anomalies for row in anomaly.rows}
    anomalies = [_unless_settled(window, anomaly) for anomaly in anomalies if taken.isdisjoint(anomaly.rows)]
    if not anomalies:
        return window
    values = window.values.copy()
    rows = [row for anomaly in anomalies for row in anomaly.rows]
    rest = np.delete(window.filled, rows)
    usual = np.array([anomaly.usual for anomaly in anomalies]) if by is None else by
    # Methods tell counts, and series that are never negative, from the values that they are shown.
    usual = np.rint(usual) if (rest == np.rint(rest)).all() else usual
    values[rows] = usual = np.maximum(usual, 0) if (rest >= 0).all() else usual
    if by is None:
        anomalies = [replace(anomaly, usual=value) for anomaly, value in zip(anomalies, usual.tolist(), strict=True)]
    values.flags.writeable = False
    return replace(window, values=values, anomalies=[*window.anomalies, *anomalies])
