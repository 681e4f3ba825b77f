"""How well a set of times fits one calendar."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from agentsf.core.arrays import Integers, Mask
from agentsf.core.calendar import MONTH, WEEK, Grid, Monthly

_NEAR = 0.3  # of the spacing: a time this close to a slot belongs to it


@dataclass(frozen=True)
class Fit:
    """Where distinct, rising times fall on a calendar."""

    calendar: Grid
    slots: Integers  # the nearest
    exact: Mask
    placed: Mask  # exact, or near a slot that no other time has

    @property
    def adjacent(self) -> float:
        """The share of placed times that directly follow another. One long gap hardly lowers it."""
        steps = np.diff(self.slots[self.placed])
        return float((steps == 1).mean()) if len(steps) else 0.0

    @property
    def coverage(self) -> float:
        return float(self.placed.sum() / (self.slots[-1] - self.slots[0] + 1) * self.placed.mean())

    @property
    def score(self) -> float:
        return float(self.adjacent * (0.9 * self.placed.mean() + 0.1 * self.exact.mean()) ** 3)

    @property
    def convincing(self) -> bool:
        holds = self.placed.mean() >= 0.9 and self.placed[-2:].any()
        return bool(holds and self.adjacent >= (0.25 if self.exact.mean() > 0.9 else 0.8))


def fit_to(calendar: Grid, times: pd.Index) -> Fit:
    ticks = calendar.ticks(times)
    slots = calendar.floor(ticks)
    before, after = ticks - calendar.ticks_at(slots), calendar.ticks_at(slots + 1) - ticks
    slots += after < before
    exact = before == 0
    if isinstance(calendar, Monthly) and calendar.spacing == MONTH and not exact.all():
        months = ticks.view("M8[us]").astype("M8[M]").view(np.int64)
        if np.diff(months).all():  # one row a month, on whatever day
            return Fit(calendar, months, exact, np.ones(len(ticks), bool))
    reach = (_NEAR if calendar.spacing < WEEK else 1.5 * _NEAR) * calendar.spacing
    shared = np.diff(slots) == 0
    alone = ~(np.append(shared, False) | np.append(False, shared))
    return Fit(calendar, slots, exact, exact | (alone & (np.minimum(before, after) <= reach)))
