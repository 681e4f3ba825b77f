"""Blends the tools' forecasts: fixed shares, moved only as far as earlier windows justify."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from agentsf.backtest.record import Record, error_unit
from agentsf.core.arrays import Array
from agentsf.core.method import Forecast
from agentsf.core.past import PastWindow
from agentsf.core.series import Window

# The fixed shares count for as much as this many past windows. Weights that follow errors freely do harm.
_FIRMNESS = 8.0


@dataclass(frozen=True, eq=False)
class Opinions:
    """The forecasts of the tools that gave one for a window, and each one's starting share."""

    forecasts: Mapping[str, Forecast]
    shares: Mapping[str, float]

    @property
    def prior(self) -> dict[str, float]:
        return _normalised({name: self.shares[name] for name in self.forecasts})

    def mixed(self, weights: Mapping[str, float]) -> Forecast:
        """The weighted mean, with the weighted spread of those tools that have one."""
        means = {name: forecast.mean for name, forecast in self.forecasts.items()}
        mean = _average(means, weights)
        spreads = {
            name: said.quantiles - said.mean for name, said in self.forecasts.items() if said.quantiles is not None
        }
        spread = _average(spreads, _normalised({name: weights[name] for name in spreads})) if spreads else None
        fallback = next(iter(self.forecasts.values())).fallback
        return Forecast(mean, None if spread is None else mean + spread, fallback, parts=means)


class Blend:
    """A ridge regression of the fixed blend's past errors on each tool's departure from that blend."""

    def __init__(self, record: Record[Opinions]) -> None:
        self._record, self._names = record, sorted({name for _, said in record for name in said.forecasts})
        products = [self._products(past, said) for past, said in record]
        self._totals = np.cumsum(products, axis=0)
        self._moves: dict[int, dict[str, float]] = {0: {}}

    def weights(self, window: Window, opinions: Opinions) -> dict[str, float]:
        moves = self._moves_after(self._record.ended_by(window))
        rest = 1 - sum(moves.get(name, 0.0) for name in opinions.forecasts)
        return _normalised({name: rest * share + moves.get(name, 0.0) for name, share in opinions.prior.items()})

    def _products(self, past: PastWindow, opinions: Opinions) -> Array:
        """Mean products among the tools' departures and, last, the error."""
        rows = np.zeros((len(self._names) + 1, past.window.horizon))
        fixed = opinions.mixed(opinions.prior).mean
        for place, name in enumerate(self._names):
            if name in opinions.forecasts:
                rows[place] = opinions.forecasts[name].mean - fixed
        rows[-1] = past.truth - fixed
        rows = rows[:, ~np.isnan(past.truth)] / error_unit(past.window)
        products = rows @ rows.T / rows.shape[1]
        # Dividing by the error's size makes this a fit of root mean squares, which one wild window cannot sway.
        return np.nan_to_num(products / np.sqrt(products[-1, -1] + 1e-4))

    def _moves_after(self, count: int) -> dict[str, float]:
        if count not in self._moves:
            totals = self._totals[count - 1]
            evidence = totals * self._record.worth(count) / (totals[-1, -1] or np.inf)
            penalty = _FIRMNESS * np.eye(len(self._names))
            moves = np.linalg.solve(evidence[:-1, :-1] + penalty, evidence[:-1, -1])
            self._moves[count] = dict(zip(self._names, moves.tolist(), strict=True))
        return self._moves[count]


def _normalised(weights: Mapping[str, float]) -> dict[str, float]:
    total = sum(max(weight, 0.0) for weight in weights.values())
    return {name: max(weight, 0.0) / total if total else 1 / len(weights) for name, weight in weights.items()}


def _average(arrays: Mapping[str, Array], weights: Mapping[str, float]) -> Array:
    """Taken about one of the arrays, so that equal forecasts stay exactly equal."""
    first = next(iter(arrays.values()))
    return first + sum(weights[name] * (array - first) for name, array in arrays.items())
