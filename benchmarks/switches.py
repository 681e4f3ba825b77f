"""Each automatic rule, as a way to switch it off, so that the wide benchmark can show whether it pays."""

from functools import partial
from unittest.mock import patch


def _answering(target, answer):
    return partial(patch, f"agentsf.{target}", lambda *_, **__: answer)


SWITCHES = {
    "gross-outliers": _answering("screening.screen.gross_outliers", []),
    "old-outliers": _answering("screening.outliers._old_outliers", []),
    "last-row": _answering("screening.outliers._last_row", []),
    "closing-zeros": _answering("screening.screen.closing_zeros", None),
    "disruptions": _answering("screening.screen.disruptions", []),
    "days-of-the-month": _answering("engine.edits.days_of_the_month", []),
    "unseen-values": partial(patch, "agentsf.screening.screen.with_unseen_values", lambda window: window),
    "slow-mover-tails": _answering("screening.doubts.seldom_sells", False),
    "running-total": _answering("screening.limits._is_a_running_total", False),
    "ceiling": _answering("screening.limits._stops_at_100", False),
    "increments": _answering("combine.views.Increments.suits", False),
    "holidays": _answering("engine.edits.detect_regions", {}),
    "days-around-holidays": _answering("events.calendar.occasions._occasion_edits", []),
    "working-days": _answering("events.step.working_day_change", None),
    "no-smoothing-after-a-leap": _answering("combine.shares._has_leapt", False),
    "year": _answering("combine.year.Year.suits", False),
    "together": _answering("combine.together.Together.suits", False),
    "random-walk": _answering("combine.shares._is_random_walk", False),
}
