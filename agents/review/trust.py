"""How far to trust each cause's edits, by what edits of past windows did to their errors."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agentsf.backtest.compare import compare
from agentsf.core.arrays import Array, Integers

# The share of an edit that would have been right, and how likely each is before any record.
_SHARES = np.array([-1, -0.5, 0, 0.25, 0.5, 0.75, 1, 1.25])
_PRIOR = np.array([0.04, 0.04, 0.37, 0.08, 0.12, 0.15, 0.15, 0.05])
_OWN_WAY = 0.2  # the chance that one cause's edits are unlike the rest
_SCATTER = 0.45  # of a sound edit's size: how far the right size is from it
_FREEDOM = 4  # of Student's t, so that one storm does not outweigh the rest
_UNTRIED = 0.5
_WORTH_USING = 0.6  # the chance that at least half of an edit is right


@dataclass(frozen=True, eq=False)
class TriedEdit:
    """An edit of one past window. Its changes are in a unit that all series share."""

    cause: str
    steps: Integers
    changes: Array


@dataclass(frozen=True, eq=False)
class TriedWindow:
    """A past window's truth less its forecast, in that unit, and the edits that were proposed for it."""

    errors: Array
    edits: Sequence[TriedEdit]

    def error(self, trust: "Trust | None" = None) -> float:
        """The total absolute error, with its edits as far as they are trusted."""
        errors = self.errors.copy()
        for edit in self.edits if trust else ():
            errors[edit.steps] -= trust.of(edit.cause) * edit.changes  # type: ignore[union-attr]
        return float(np.nansum(np.abs(errors)))

    def helped(self, edit: TriedEdit) -> bool:
        errors = self.errors[edit.steps]
        return bool(np.nansum(np.abs(errors - edit.changes)) < np.nansum(np.abs(errors)))


@dataclass(frozen=True)
class Trust:
    """The share of an edit that is applied, by its cause. `other` is for a cause with no record of its own."""

    by_cause: dict[str, float]
    other: float

    def of(self, cause: str) -> float:
        return self.by_cause.get(cause, self.other)


def weigh(windows: Sequence[TriedWindow]) -> Trust:
    """Each cause leans on the record of all, as far as its own leaves doubt."""
    records: dict[str, Array] = {}
    for window in windows:
        alike = Counter(edit.cause for edit in window.edits)
        for edit in window.edits:
            # The edits of one window share its level's error, so they are not quite separate tests.
            record = _log_likelihood(edit, window, windows) / np.sqrt(alike[edit.cause])
            records[edit.cause] = records.get(edit.cause, 0) + record
    if not records:  # it has done no harm, and has shown nothing
        return Trust({}, _UNTRIED)
    likelihoods = {cause: np.exp(record - record.max()) for cause, record in records.items()}
    votes = {cause: (1 - _OWN_WAY) * own + _OWN_WAY * (own @ _PRIOR) for cause, own in likelihoods.items()}

    def weight(cause: str | None) -> float:
        overall = _PRIOR * np.prod([np.ones(len(_PRIOR)), *(v for other, v in votes.items() if other != cause)], axis=0)
        chances = ((1 - _OWN_WAY) * overall / overall.sum() + _OWN_WAY * _PRIOR) * likelihoods.get(cause or "", 1)
        chances /= chances.sum()
        sound = _SHARES >= 0.5
        if chances[sound].sum() < _WORTH_USING:
            return _UNTRIED * float(chances[sound].sum() > _PRIOR[sound].sum())  # a thin record is no worse than none
        return round(min(float(chances[sound] @ _SHARES[sound] / chances[sound].sum()) * 1.1, 1.0), 2)

    trust = Trust({cause: weight(cause) for cause in records}, weight(None))
    # Many small gains must not excuse a large loss.
    harmed = compare([window.error() for window in windows], [window.error(trust) for window in windows]).gain < 0
    return Trust(dict.fromkeys(records, 0.0), 0.0) if harmed else trust


def _log_likelihood(edit: TriedEdit, window: TriedWindow, windows: Sequence[TriedWindow]) -> Array:
    """Of the mean error on its steps, in its own direction, for each share of it that may have been right."""
    known = ~np.isnan(window.errors[edit.steps])
    changes, errors = edit.changes[known], window.errors[edit.steps][known]
    if not changes.any():
        return np.zeros(len(_SHARES))
    size = np.sqrt(np.mean(changes**2))
    seen = np.mean(errors * changes) / size
    spread = np.hypot(_usual_miss(windows, len(changes)), _SCATTER * size * np.abs(_SHARES))
    return -np.log(spread) - (_FREEDOM + 1) / 2 * np.log1p(((seen - _SHARES * size) / spread) ** 2 / _FREEDOM)


def _usual_miss(windows: Sequence[TriedWindow], steps: int) -> float:
    """The typical size of the mean error over that many steps in a row."""
    means = np.concatenate([np.convolve(window.errors, np.ones(steps) / steps, "valid") for window in windows])
    means = np.abs(means[~np.isnan(means)])
    return max(1.35 * float(np.median(means)), 1e-6) if len(means) else 1.0
