"""A small chart of one series' forecast, in terminal characters."""

import numpy as np
import plotext

from agentsf.data.write import iso_times
from agentsf.evals.forecasting import Outlook

_HEIGHT = 12


def terminal_chart(outlook: Outlook, index: int, width: int) -> str:
    """Recent history, then the forecast and its first interval."""
    window = outlook.windows[index]
    rows = outlook.frame[index * window.horizon : (index + 1) * window.horizon]
    past = window.values[-max(3 * window.horizon, 24) :]
    steps = np.arange(len(past) + window.horizon)
    seen, ahead = steps[: len(past)][~np.isnan(past)], steps[len(past) :].tolist()

    plotext.clear_figure()
    plotext.theme("clear")
    plotext.plot_size(width, _HEIGHT)
    for side in ("lo", "hi"):
        plotext.plot(ahead, rows.filter(like=f"forecast-{side}-").iloc[:, 0].tolist(), marker="dot", color="gray")
    plotext.plot(seen.tolist(), past[seen].tolist(), marker="braille", color="default")
    plotext.plot(ahead, rows["forecast"].tolist(), marker="braille", color="cyan")
    times = window.times[[-len(past), -1]].append(window.future_times[-1:])
    plotext.xticks([0, len(past) - 1, ahead[-1]], iso_times(times))
    return plotext.build()
