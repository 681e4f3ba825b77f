"""Simulated trials of the gate."""

import numpy as np
from scipy.signal import lfilter

from agentsf.combine.gate import Outcome, judge

WINDOWS, HORIZON = 12, 14


def share_let_in(*, size, persistence, shared, trials=2000, seed=0):
    """How often an LLM passes whose errors are `size` times the blend's.

    Errors follow an AR(1) with `persistence` from step to step, across windows too. The two correlate by `shared`.
    """
    shocks = np.random.default_rng(seed).normal(size=(2, trials, 200 + WINDOWS * HORIZON))
    blend, own = lfilter([1], [1, -persistence], shocks)[..., 200:].reshape(2, trials, WINDOWS, HORIZON)
    llm = size * (shared * blend + np.sqrt(1 - shared**2) * own)
    rulings = (judge([[Outcome(*pair)] for pair in zip(*trial, strict=True)]) for trial in zip(blend, llm, strict=True))
    return np.mean([ruling.weight > 0 for ruling in rulings])
