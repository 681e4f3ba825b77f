"""Small trained tools and data for them."""

import subprocess
import sys

import numpy as np

from agentsf.core.options.compute import ComputeOptions
from agentsf.core.options.neural import NeuralOptions
from agentsf.neural.ictsp.tool import IctspTool
from agentsf.neural.timefk.tool import TimefkTool
from agentsf.prompts.templates import Templates
from tests.support.series import daily, seasonal

TINY = "width=16,heads=2,feed_forward=16,layers=1,precision=float32"


def ictsp(changes="", *, max_steps=10, seed=0, device="cpu", **options):
    options = NeuralOptions(max_steps=max_steps, set=f"{TINY},{changes}", **options)
    return IctspTool(options, ComputeOptions(seed=seed, device=device))


def timefk(changes="", *, max_steps=5, seed=0, device="cpu", **options):
    options = NeuralOptions(max_steps=max_steps, set=f"{TINY},{changes}", **options)
    return TimefkTool(Templates().render, options, ComputeOptions(seed=seed, device=device))


def waves(rows=300, helpers=1, seed=0, id="a"):
    past = {f"x{i}": seasonal(rows, seed + 100 + i) for i in range(helpers)}
    return daily(seasonal(rows, seed), id=id, past=past)


def fitted(tool, history):
    tool.fit(history)
    return tool


def forecast_of(tool, series, horizon=4, origin=None):
    return tool.predict([series.window(origin or len(series), horizon)])[0].mean


def same_weights(one, other):
    first, second = one.network.state_dict(), other.network.state_dict()
    return all(np.array_equal(first[name], second[name]) for name in first)


def in_new_process(code):
    """What the code prints, with this module's names at hand."""
    prelude = "from tests.support.neural import *\nfrom tests.support.series import *\n"
    return subprocess.run([sys.executable, "-c", prelude + code], capture_output=True, text=True, check=True).stdout
