"""`multi`: a random walk and delayed copies of it. Only a model that reads across columns can forecast it."""

import numpy as np
import pandas as pd

from agentsf.core.series import Panel, Series

_SEED = 0


def multi_panel(rows: int = 20_000, lags: tuple[int, int, int, int] = (96, 192, 336, 720)) -> Panel:
    lead_in = max(lags)
    walk = np.random.default_rng(_SEED).normal(size=rows + lead_in).cumsum()
    copies = [walk[lead_in - lag :][:rows] for lag in lags]
    followers = {f"lag_{lag}": copy for lag, copy in zip(lags, copies, strict=True)} | {
        "mean_near": np.mean(copies[:2], axis=0),
        "mean_far": np.mean(copies[2:], axis=0),
        "mean_all": np.mean(copies, axis=0),
    }
    series = Series(id="leader", values=walk[lead_in:], times=pd.RangeIndex(rows), past=followers)
    return Panel(name="multi", series=[series], target="leader")
