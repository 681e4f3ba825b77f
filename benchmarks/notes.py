"""What notes do to the hybrid's error.

python -m benchmarks.notes [--set development|held-out]      generated sales with repeating events
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from agentsf.core.arrays import Array
from agentsf.core.method import Forecast, History, Method
from agentsf.core.options.reading import ForecastReadOptions
from agentsf.core.series import Panel, Window
from agentsf.data.read import read_panel
from agentsf.events.placing import with_notes
from agentsf.events.step import EventStep
from agentsf.graphs.methods import build_method
from agentsf.graphs.resources import Resources

DAYS, ITEMS, HORIZON, WINDOWS = 730, 3, 14, 12


@dataclass(frozen=True)
class Shape:
    """What an event does on each of its days: a share of the day's sales, or of the item's mean if `added`."""

    days: Sequence[float]
    added: bool = False
    varies: float = 0.0  # from one occurrence to the next
    dip_after: float = 0.0  # on the two days that follow, which no note marks


SETS = {
    "development": (
        range(2),
        {
            "3 days up": Shape([0.8] * 3),
            "closed a day": Shape([-1.0]),
            "2 days added": Shape([1.0, 1.0], added=True),
            "peak in the middle": Shape([0.4, 1.4, 0.6], varies=0.05),
        },
    ),
    "held-out": (
        range(100, 103),
        {
            "fading over 4 days": Shape([1.5, 1.0, 0.6, 0.3]),
            "building over 5 days": Shape([0.2, 0.4, 0.7, 1.0, 1.4]),
            "a week up": Shape([0.6] * 7),
            "one-day spike": Shape([2.0], varies=0.1),
            "2 days down": Shape([-0.6, -0.6]),
            "closed 3 days": Shape([-1.0] * 3),
            "4 days added": Shape([0.8] * 4, added=True),
            "up, then a dip": Shape([1.0] * 3, varies=0.1, dip_after=-0.15),
        },
    ),
}


class EventsOnChronos(Method):
    """The events step alone, without the rest of the hybrid."""

    def __init__(self) -> None:
        self._tool = build_method("chronos-2", Resources())

    def fit(self, history: History) -> None:
        self._step = EventStep(history.series)

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        adjusted = list(map(self._step.take_out, windows))
        forecasts = self._tool.predict([one.window for one in adjusted])
        return [one.put_back(forecast) for one, forecast in zip(adjusted, forecasts, strict=True)]


def read(source: pd.DataFrame | str, options: ForecastReadOptions, horizon: int) -> Panel:
    return with_notes(read_panel(source, options, horizon), options, horizon)


def generated(shape: Shape | None, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Counts with a weekly pattern, a yearly swing and a drifting level. With no shape, the notes mean nothing."""
    dates, day = pd.date_range("2022-01-01", periods=DAYS), np.arange(DAYS)
    length = len(shape.days) if shape else 2
    starts = np.cumsum(rng.integers(length + 12, length + 40, DAYS))
    starts = starts[starts < DAYS - length - 2]
    texts = ["event"] * len(starts) if shape else rng.choice(["team lunch", "audit", "new poster"], len(starts))
    notes = pd.DataFrame({"date": dates[starts], "end": dates[starts + length - 1], "note": texts})
    items = []
    for item in range(ITEMS):
        weekly = np.exp(rng.normal(0, 0.2, 7))[day % 7]
        slow = 0.15 * np.sin(2 * np.pi * (day / 365 + rng.random())) + np.cumsum(rng.normal(0, 0.005, DAYS))
        usual = rng.uniform(60, 300) * weekly * np.exp(slow)
        mean, strength = usual.copy(), rng.uniform(0.8, 1.2)
        for start in starts if shape else ():
            rows = slice(start, start + length)
            sizes = np.array(shape.days) * (strength * rng.normal(1, shape.varies) if shape.days[0] > -1 else 1)
            mean[rows] += sizes * (usual.mean() if shape.added else usual[rows])
            mean[start + length : start + length + 2] *= 1 + shape.dip_after
        sales = rng.poisson(mean * np.exp(rng.normal(0, 0.04, DAYS)))
        items.append(pd.DataFrame({"unique_id": f"item {item}", "ds": dates, "y": sales}))
    return pd.concat(items), notes


def squared_errors(method: str, panel: Panel, horizon: int, windows: int) -> tuple[Array, Array]:
    """For each row of the last windows: its squared error over its series' variance, and whether it has an event."""
    back = [horizon * count for count in range(windows, 0, -1)]
    built = EventsOnChronos() if method == "events" else build_method(method, Resources())
    built.fit(History(series=[one.window(len(one) - back[0], horizon) for one in panel.series], horizon=horizon))
    cuts = [(one, len(one) - rows) for one in panel.series for rows in back]
    forecasts = built.predict([one.window(origin, horizon) for one, origin in cuts])
    errors, marked = [], []
    for (one, origin), forecast in zip(cuts, forecasts, strict=True):
        errors.append((forecast.mean - one.values[origin : origin + horizon]) ** 2 / np.nanvar(one.values[: -back[0]]))
        marked.append([any(row in event.rows for event in one.events) for row in range(origin, origin + horizon)])
    return np.concatenate(errors), np.concatenate(marked)


def ratios(noted: Array, plain: Array, marked: Array) -> list[float]:
    return [noted[rows].mean() / plain[rows].mean() for rows in (marked, ~marked, slice(None))]


def score_generated(name: str, method: str) -> None:
    seeds, shapes = SETS[name]
    table = {}
    for number, (label, shape) in enumerate([*shapes.items(), ("meaningless notes", None)]):
        runs = []
        for seed in seeds if shape else [seed + 10 * more for seed in seeds for more in range(2)]:
            sales, notes = generated(shape, np.random.default_rng([seed, number]))
            noted = read(sales, ForecastReadOptions(notes=notes, notes_planned=True), HORIZON)
            errors, marked = squared_errors(method, noted, HORIZON, WINDOWS)
            # Meaningless notes are held against the same method without them.
            rival = "chronos-2" if shape else method
            runs.append(
                (
                    errors,
                    squared_errors(rival, read_panel(sales, ForecastReadOptions(), HORIZON), HORIZON, WINDOWS)[0],
                    marked,
                )
            )
        table[label] = ratios(*map(np.concatenate, zip(*runs, strict=True)))
        print(f"{label:24}", *(f"{ratio:11.3f}" for ratio in table[label]), flush=True)
    means = np.mean([table[label] for label in shapes], axis=0)
    print(f"{'mean of the shapes':24}", *(f"{ratio:11.3f}" for ratio in means))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=SETS, default="held-out")
    parser.add_argument("--method", choices=["hybrid", "events"], default="hybrid")
    arguments = parser.parse_args()
    print(f"{'MSE ratio':24}  event days  other days    all days")
    score_generated(arguments.set, arguments.method)
