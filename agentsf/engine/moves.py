"""How far screening moved each forecast, which ranks the attention list."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from agentsf.core.method import Forecast
from agentsf.core.quantiles import at_levels, interval_levels
from agentsf.core.series import Window
from agentsf.engine.replaying import Replaying
from agentsf.runs.trace import span
from agentsf.screening.attention import USUAL_WEIGHTS, Weights

_SLIGHT = 0.02  # of a forecast's size: any change to one old row moves a pretrained model's answer about this far


@dataclass(frozen=True)
class Move:
    """From the forecast with one kind of anomaly left as it was recorded, to the forecast as it is."""

    size: float  # summed over the steps, in the data's units
    is_slight: bool  # for the bounds too


Moves = Mapping[tuple[str, str], Move]  # by series and kind


def moves_of(replaying: Replaying) -> Moves | None:
    """None if finding out would take calls to an LLM."""
    cases = [
        (window, kind)
        for window in replaying.made
        for kind in USUAL_WEIGHTS
        if any(anomaly.kind == kind for anomaly in window.anomalies)
    ]
    if not cases:
        return {}
    if not replaying.is_possible:
        return None
    with span("forecast as recorded", "node", {"series": len(cases)}):
        before = replaying.forecasts([_as_recorded(window, kind) for window, kind in cases])
        after = replaying.as_made([window for window, _ in cases])
    return {(window.id, kind): _move(*pair) for (window, kind), *pair in zip(cases, before, after, strict=True)}


def weights_of(moves: Moves, forecasts: Sequence[Forecast]) -> Weights:
    """Each move as a share of the file's forecast. An old outlier that made no difference needs no look."""
    whole = sum(float(np.abs(forecast.mean).sum()) for forecast in forecasts) + sum(m.size for m in moves.values())
    return {
        (series, kind): move.size / (whole or 1)
        for (series, kind), move in moves.items()
        if not (kind in ("outlier", "disruption") and move.is_slight)
    }


def _as_recorded(window: Window, kind: str) -> Window:
    undone = replace(window, anomalies=[anomaly for anomaly in window.anomalies if anomaly.kind == kind])
    kept = [anomaly for anomaly in window.anomalies if anomaly.kind != kind]
    return replace(window, values=undone.recorded, anomalies=kept)


def _move(before: Forecast, after: Forecast) -> Move:
    old, new = (
        np.vstack([forecast.mean, at_levels(np.asarray(forecast.quantiles), interval_levels(80))])
        for forecast in (before, after)
    )
    moved = np.abs(new - old).sum(axis=1)
    return Move(float(moved[0]), bool(moved.max() <= _SLIGHT * np.abs(new).sum(axis=1).max()))
