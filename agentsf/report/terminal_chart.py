"""A small chart of one series' forecast, in terminal characters."""

import numpy as np
import plotext

from agentsf.data.iso import iso_times
from agentsf.engine.panel_forecast import PanelForecast

_HEIGHT = 12
_MOST_CHARTS = 3


def charted(result: PanelForecast) -> list[int]:
    """The total of all series if there is one, and otherwise the largest series."""
    if result.groups:
        return [len(result.windows)]
    return sorted(np.argsort(-np.abs(result.adder.spreads.mean).sum(axis=1), kind="stable")[:_MOST_CHARTS].tolist())


def terminal_chart(result: PanelForecast, index: int, width: int) -> str:
    """Recent history, then the forecast and its first interval."""
    window = result.adder.windows[index]
    rows = result.steps[index * window.horizon : (index + 1) * window.horizon]
    past = window.values[-max(3 * window.horizon, 24) :]
    steps = np.arange(len(past) + window.horizon)
    seen, ahead = steps[: len(past)][~np.isnan(past)], steps[len(past) :].tolist()

    chart = plotext.figure
    chart.clear()
    plotext.terminal.limit(False, False)
    chart.plot_size(width, _HEIGHT)
    chart.theme("simple")
    for side in ("lo", "hi"):
        bound = rows.filter(like=f"forecast-{side}-").iloc[:, 0].tolist()
        chart.draw(chart.signal(ahead, bound, marker=plotext.marker("·", plotext.pixel("gray"))))
    for x, y, colour in [(seen.tolist(), past[seen], "default"), (ahead, rows["forecast"], "cyan")]:
        chart.draw(chart.signal(x, y.tolist(), marker=plotext.marker("braille", plotext.pixel(colour))).lines())
    times = window.times[[-len(past), -1]].append(window.future_times[-1:])
    chart.ruler("x").ticks([0, len(past) - 1, ahead[-1]], iso_times(times))
    return chart.build().string().rstrip()
