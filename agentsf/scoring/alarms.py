"""What a person should look at in a scored forecast: an actual far outside its range, or a bias that lasts."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from agentsf.core.attention import Attention
from agentsf.core.wording import amount
from agentsf.data.iso import iso_times
from agentsf.scoring.stored import KEY

_FAR = 3.3  # deviations. A halved day is 5 away at 10% noise.
_LASTS = 3.3  # standard errors
_FEWEST_DATES, _LATEST_DATES, _MOST_PULL = 7, 28, 2.5


@dataclass(frozen=True)
class Alarm(Attention):
    date: str = ""


def alarms(rows: pd.DataFrame, level: float) -> list[Alarm]:
    """Each date is judged by the last forecast of it. The latest come first."""
    rows = rows.sort_values("cutoff", kind="stable").drop_duplicates(KEY, keep="last").sort_values("ds", kind="stable")
    rows = rows.assign(score=_deviations_off(rows, level), date=iso_times(rows["ds"]))
    far = rows[rows["score"].abs() > _FAR]
    far = far.assign(size=far["score"].abs()).sort_values(["ds", "size"], ascending=False, kind="stable")
    return [*_biases(rows), *(_far(row, level) for row in far.to_dict("records"))]


def _deviations_off(rows: pd.DataFrame, level: float) -> pd.Series:
    """By the interval or the 1% tail on that side, whichever allows more. A count can always be off by one."""
    miss, normal = rows["actual"] - rows["forecast"], NormalDist().inv_cdf
    inner, outer = (
        rows[high].where(miss > 0, rows[low]) - rows["forecast"]
        for low, high in (("low", "high"), ("lowest", "highest"))
    )
    is_count = (rows["actual"] % 1 == 0).groupby(rows["series"]).transform("all")
    least = np.maximum(is_count * 1.0, 1e-3 * rows["forecast"].abs() + 1e-12)
    return miss / np.maximum.reduce([inner.abs() / normal(0.5 + level / 200), outer.abs() / normal(0.99), least])


def _far(row: dict[Any, Any], level: float) -> Alarm:
    side = "above" if row["score"] > 0 else "below"
    message = (
        f"{row['series']} on {row['date']}: the actual is {amount(row['actual'])}, far {side} the forecast of "
        f"{amount(row['forecast'])} ({level:g}% range {amount(row['low'])} to {amount(row['high'])}). "
        "Check the record. If something happened, add a note."
    )
    return Alarm(row["series"], "far-outside", message, 1.0, f"{row['series']} on {row['date']}", row["date"])


def _biases(rows: pd.DataFrame) -> list[Alarm]:
    latest = rows.groupby("series").tail(_LATEST_DATES)
    own = latest.assign(score=latest["score"].clip(-_MOST_PULL, _MOST_PULL)).groupby("series")
    table = own.agg(
        dates=("ds", "size"),
        nights=("cutoff", "nunique"),
        score=("score", "mean"),
        first=("date", "first"),
        last=("date", "last"),
        forecast=("forecast", "sum"),
        actual=("actual", "sum"),
    )
    # The rows of one forecast err together, so they are worth less than as many nights.
    lasting = (table["dates"] >= _FEWEST_DATES) & (
        table["score"].abs() * (table["dates"] * table["nights"]) ** 0.25 > _LASTS
    )
    return [_bias(str(series), row) for series, row in table[lasting].to_dict("index").items()]


def _bias(series: str, row: dict[Any, Any]) -> Alarm:
    message = (
        f"{series}: the forecast has run {'low' if row['score'] > 0 else 'high'} from {row['first']} to {row['last']}, "
        f"with {amount(row['forecast'])} against actuals of {amount(row['actual'])}. "
        "Look for a change that the data or the notes lack."
    )
    return Alarm(series, "lasting-bias", message, 1.0, series, row["last"])
