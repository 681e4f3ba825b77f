"""Times one ICTSP training step against the plain forward pass that the tests use as their reference.

python -m benchmarks.ictsp_step [--channels 7] [--horizon 96] [--threads 1]
"""

import argparse
import resource
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from agentsf.core.devices import bf16_is_native
from agentsf.core.method import History
from agentsf.core.options.neural_settings import IctspSettings
from agentsf.core.series import Series
from agentsf.neural.examples import TrainingData
from agentsf.neural.ictsp.tool import IctspTool
from agentsf.neural.training import Trainer, TrainingSetup
from tests.support.plain_ictsp import plain_forward

CPU = torch.device("cpu")
RATE = 5e-4


def new_setup(channels: int, horizon: int) -> TrainingSetup:
    target, *others = np.random.default_rng(0).normal(size=(channels, 6000)).cumsum(1)
    series = Series(id="a", values=target, times=pd.RangeIndex(6000), past={str(i): c for i, c in enumerate(others)})
    data = TrainingData(History(series=[series.window(6000, horizon)], horizon=horizon, all_channels=True))
    tool = IctspTool()
    return tool._setup(tool._settle(IctspSettings(), data), data)


def plain_step(setup: TrainingSetup) -> Callable[[], object]:
    optimiser, rng = torch.optim.Adam(setup.network.parameters(), RATE), np.random.default_rng(0)

    def step() -> None:
        (values,), labels = setup.training.batch(rng.integers(len(setup.training), size=32))
        values, labels = setup.network.augment(values, labels)
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(plain_forward(setup.network, values), labels).backward()
        optimiser.step()

    return step


def our_step(setup: TrainingSetup, bf16: bool) -> Callable[[], object]:
    trainer = Trainer(setup, device=CPU, bf16=bf16, seed=0, state_file=Path("never written"))
    return lambda: trainer.step(RATE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"channels": 7, "horizon": 96, "threads": 1, "steps": 15}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    asked = parser.parse_args()
    torch.set_num_threads(asked.threads)
    shape = asked.channels, asked.horizon
    steps = {"plain, float32": plain_step(new_setup(*shape)), "agentsf, float32": our_step(new_setup(*shape), False)}
    if bf16_is_native(CPU):
        steps["agentsf, bf16"] = our_step(new_setup(*shape), True)
    times: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(3 + asked.steps):  # in turn, so that a busy moment slows them alike
        for name, step in steps.items():
            start = time.perf_counter()
            step()
            times[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(taken[3:]) for name, taken in times.items()}
    for name, median in medians.items():
        print(f"{name:18}{1000 * median:7.0f} ms {medians['plain, float32'] / median:5.1f}x")
    print(f"peak memory, all together: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB")


if __name__ == "__main__":
    main()
