"""What RAGPOT's refiner is shown of past forecasts."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from agentsf.agents.lessons.search import Evidence
from agentsf.agents.task import Attempt
from agentsf.core.arrays import Array, carry_forward, centre_and_scale, unit_vectors
from agentsf.core.series import numeric

_PLOT_ROWS, _PLOT_COLUMNS = 9, 48
_MOST_VARIABLES = 6


def overview(evidence: Evidence) -> dict[str, Any]:
    """What holds for all of its attempts."""
    attempts, found = evidence.attempts, {"effects": evidence.effects, "rules": evidence.rules}
    return found | {"windows": len(attempts), "bias": bias_by_step(attempts), "faults": shared_faults(attempts)}


def bias_by_step(attempts: Sequence[Attempt]) -> Array:
    """The median of forecast minus truth, which one outlier cannot rule."""
    misses = np.ma.masked_invalid([attempt.guess - attempt.truth for attempt in attempts])
    return np.ma.median(misses, axis=0).filled(np.nan)


def shared_faults(attempts: Sequence[Attempt]) -> dict[str, int]:
    """The kinds of mistake made on most of the windows, and on how many."""
    counts = Counter(fault for attempt in attempts for fault in _faults(attempt))
    return {fault: count for fault, count in counts.most_common() if count > max(1, len(attempts) / 2)}


def _faults(attempt: Attempt) -> list[str]:
    if attempt.forecast.fallback:
        return ["unreadable"]
    known = ~np.isnan(attempt.truth)
    truth, guess, last = attempt.truth[known], attempt.guess[known], attempt.case.task.context[-1]
    bias, size = (guess - truth).mean(), np.abs(guess - truth).mean()
    found = {
        "too high": bias > size / 2,
        "too low": bias < -size / 2,
        # The best forecast is smoother than the truth, so this is a fault only if a wider swing would have been closer.
        "too flat": np.mean((guess - guess.mean()) * truth) > 1.5 * guess.var() > 0,
        "too volatile": guess.std() > truth.std() * 1.5,
        "heading the wrong way": (guess.mean() - last) * (truth.mean() - last) < 0,
        "starting with a jump": abs(guess[0] - last) > 2 * abs(truth[0] - last) + 0.25,
    }
    return [fault for fault, present in found.items() if present]


def text_plot(*, truth: Array, forecast: Array) -> str:
    """The two overlaid: o is the truth, x the forecast, and # both."""
    both = np.stack([truth, forecast])[:, :: -(-len(truth) // _PLOT_COLUMNS)]
    low, high = np.nanmin(both), np.nanmax(both)
    truth_row, forecast_row = np.round((both - low) / ((high - low) or 1) * (_PLOT_ROWS - 1))
    marks = np.array(list(" ox#"))
    return "\n".join(
        f"{low + (high - low) * row / (_PLOT_ROWS - 1):6.2f} |"
        + "".join(marks[(truth_row == row) + 2 * (forecast_row == row)]).rstrip()
        for row in reversed(range(_PLOT_ROWS))
    )


def other_variables(attempt: Attempt) -> dict[str, Array]:
    """The columns most correlated with the target, over the forecast steps, z-scored by their own context."""
    task, finished = attempt.case.task, attempt.case.past.finished
    origin, rows = task.window.origin, len(task.context)
    scored, likeness = {}, {}
    for name, column in numeric({**finished.past, **finished.known}).items():
        values = carry_forward(column[origin - rows : len(finished)])
        centre, scale = centre_and_scale(values[:rows])
        scored[name] = (values[rows:] - centre) / scale
        likeness[name] = abs(unit_vectors(values[:rows]) @ unit_vectors(task.context))
    return {name: scored[name] for name in sorted(scored, key=lambda name: -likeness[name])[:_MOST_VARIABLES]}
