import importlib.util
from pathlib import Path

import numpy as np
import pytest

from agentsf.core.metrics import LOSS_LEVELS, Scales, seasonal_errors, summarise, window_losses
from agentsf.core.quantiles import LEVELS, at_levels, normal_quantiles


@pytest.fixture(scope="module")
def fev_metrics():
    """fev's metrics need only numpy, while importing the package needs libraries that clash with ours."""
    package = importlib.util.find_spec("fev")
    if package is None:
        pytest.skip("fev is not installed: pip install --no-deps fev")
    spec = importlib.util.spec_from_file_location("fev_metrics", Path(package.origin).with_name("metrics.py"))
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@pytest.mark.parametrize("seed", range(5))
def test_scores_equal_fevs_with_gaps_and_a_constant_series(fev_metrics, seed):
    rng = np.random.default_rng(seed)
    pasts = [rng.normal(10, 3, rows) for rows in (30, 12, 50)] + [np.full(20, 7.0), rng.normal(size=3)]
    pasts[0][[3, 11]] = np.nan
    truth, point = rng.normal(10, 3, (2, 5, 6))
    truth[1, 2] = np.nan
    quantiles = np.array([normal_quantiles(row, rng.uniform(1, 3, 6)) for row in point])
    absolute, squared = np.hstack([seasonal_errors(past, 4, [len(past)]) for past in pasts])
    scales = Scales(deviation=np.ones(5), seasonal_absolute=absolute, seasonal_squared=squared)

    losses = window_losses(truth=truth, point=point, quantiles=quantiles, scales=scales)
    ours = summarise(losses.assign(fold=0, all=0), ["all"]).iloc[0]

    for name in ("mse", "mae", "mase", "rmsse", "sql", "wql"):
        with np.errstate(all="ignore"):
            theirs = fev_metrics.get_metric(name).compute(
                y_true=truth[..., None],
                y_pred=point[..., None],
                y_past=np.concatenate(pasts)[:, None],
                y_past_lengths=np.array([len(past) for past in pasts]),
                q_pred=at_levels(quantiles, LOSS_LEVELS).transpose(0, 2, 1)[:, :, None],
                seasonality=4,
                quantile_levels=list(LOSS_LEVELS),
            )
        assert ours[name] == pytest.approx(theirs), name


def test_bias_and_coverage_match_hand_values():
    truth = np.array([[0.0, 1.2, -1.3, np.nan]])
    scales = Scales(deviation=np.ones(1), seasonal_absolute=np.ones(1), seasonal_squared=np.ones(1))
    quantiles = normal_quantiles(np.zeros(4), np.ones(4))[None]
    losses = window_losses(truth=truth, point=np.ones((1, 4)), quantiles=quantiles, scales=scales, level=80)
    scores = summarise(losses.assign(fold=0, all=0), ["all"]).iloc[0]
    assert scores["coverage"] == pytest.approx(2 / 3)
    assert scores["bias"] == pytest.approx(3.1 / 3)


def test_any_level_of_a_normal_forecast_is_exact_even_past_the_grid():
    quantiles = normal_quantiles(np.zeros(1), np.ones(1))
    assert at_levels(quantiles, [0.001, 0.025, 0.5, 0.975])[:, 0] == pytest.approx([-3.0902, -1.96, 0, 1.96], abs=1e-4)
    assert at_levels(quantiles, LEVELS) == pytest.approx(quantiles)
