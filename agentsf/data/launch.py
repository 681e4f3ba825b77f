"""Tells the zeros before a launch from those of an item that seldom sells."""

import numpy as np

from agentsf.core.arrays import Integers
from agentsf.core.calendar import DAY, Grid, Steps

_SALES = 5  # rows with a sale that tell a launch from a burst
_FEWEST = 3  # enough, if the series ends there and has sold in every row
_CHANCE = 0.005


def is_long_wait(zeros: int, calendar: Grid) -> bool:
    return bool(zeros >= 12 if isinstance(calendar, Steps) else zeros >= 4 and zeros * calendar.spacing >= 28 * DAY)


def rows_to_confirm(zeros: int, sales: Integers, last: int) -> int:
    """How many rows, from the first sale on, it takes to show a launch; 0 if they never do.

    `sales` are the slots that sold, and `last` is the series' last. No row after those counted has a say.
    """
    rows, count = sales - sales[0] + 1, np.arange(1, len(sales) + 1)
    # Had it been on sale all along, each sale would be as likely to fall among the zeros as in any other row.
    shown = (count >= _SALES) & (count * np.log(rows / (rows + zeros)) < np.log(_CHANCE))
    if shown.any():
        return int(rows[shown.argmax()])
    return len(sales) if _FEWEST <= len(sales) == last - sales[0] + 1 and len(sales) <= zeros else 0
