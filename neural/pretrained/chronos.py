"""Chronos-Bolt and Chronos-3, through the chronos-forecasting package."""

import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import torch

from agentsf.core.errors import SetupError
from agentsf.core.options.compute import ComputeOptions
from agentsf.neural.pretrained.adapter import PretrainedModel, Scaled


class _Pipeline(PretrainedModel):
    def __init__(self, compute: ComputeOptions | None = None, base_model: str | None = None) -> None:
        if not find_spec("chronos"):
            raise SetupError(f"{self.name} needs the chronos extra. Run: pip install 'chronos-forecasting>=3,<4'")
        super().__init__(compute, base_model)

    @staticmethod
    def load(name: str, device: torch.device, **where: Any) -> Any:
        from chronos import BaseChronosPipeline

        # It advises an option of its own at every batch of a long horizon.
        warnings.filterwarnings("ignore", "We recommend keeping prediction length", module="chronos")
        pipeline = BaseChronosPipeline.from_pretrained(name, dtype=torch.float32, **where)
        pipeline.model.to(device)
        return pipeline


class ChronosBolt(_Pipeline):
    """Chronos-Bolt as a method. It reads the target alone."""

    name = "chronos-bolt"
    default_model = "amazon/chronos-bolt-small"

    def quantiles(self, model: Any, batch: Sequence[Scaled], horizon: int) -> tuple[Sequence[float], torch.Tensor]:
        return model.quantiles, model.predict([torch.tensor(item.values).float() for item in batch], horizon)


class Chronos3(_Pipeline):
    """Chronos-3 as a method. It also reads the columns known in advance."""

    name = "chronos-3"
    default_model = "amazon/chronos-3-tiny"

    def quantiles(self, model: Any, batch: Sequence[Scaled], horizon: int) -> tuple[Sequence[float], torch.Tensor]:
        inputs = [
            {
                "target": item.values,
                "past_covariates": {name: column[:-horizon] for name, column in item.columns.items()},
                "future_covariates": {name: column[-horizon:] for name, column in item.columns.items()},
            }
            for item in batch
        ]
        # With cross-learning, a window would read its own future in a later one. Scaled values are no integers.
        return model.quantiles, torch.cat(model.predict(inputs, horizon, cross_learning=False, snap_integers=False))
