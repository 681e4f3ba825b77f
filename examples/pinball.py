"""A metric of your own, for a shop where a lost sale costs four times as much as a leftover.

agentsf evaluate --dataset examples/shop.csv --horizons 7 --methods seasonal-naive --metric examples.pinball:pinball
"""

import numpy as np


def pinball(truth, forecast, quantile=0.8):
    """Pinball loss at 0.8: a forecast that is too low costs four times as much as one that is too high."""
    short = truth - forecast
    return float(np.mean(np.maximum(quantile * short, (quantile - 1) * short)))
