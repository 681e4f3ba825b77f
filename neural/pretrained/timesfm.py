"""TimesFM-2.5, through transformers."""

from collections.abc import Sequence
from typing import Any

import torch

from agentsf.neural.pretrained.adapter import PretrainedModel, Scaled


class TimesFm(PretrainedModel):
    """TimesFM-2.5 as a method. It reads the target alone, with its gaps filled."""

    name = "timesfm"
    default_model = "google/timesfm-2.5-200m-transformers"
    reads_gaps = False

    @staticmethod
    def load(name: str, device: torch.device, **where: Any) -> Any:
        from transformers import TimesFm2_5ModelForPrediction

        model: Any = TimesFm2_5ModelForPrediction.from_pretrained(name, **where)
        return model.to(device, torch.float32)

    def quantiles(self, model: Any, batch: Sequence[Scaled], horizon: int) -> tuple[Sequence[float], torch.Tensor]:
        """Past the model's horizon, each stretch continues from the median, with intervals no narrower than before."""
        config = model.config
        rows = [torch.tensor(item.values, dtype=torch.float32, device=model.device) for item in batch]
        stretches: list[torch.Tensor] = []
        reached = torch.zeros(1, device=model.device)
        for _ in range(0, horizon, config.horizon_length):
            # Left alone, it pads every series to 16,384 rows, and clips at zero by the whole batch's lowest value.
            longest = max(map(len, rows))
            length = min(longest + -longest % config.patch_length, config.context_length)
            output = model(past_values=rows, forecast_context_len=length, truncate_negative=False)
            median = output.mean_predictions[:, None]
            spread = output.full_predictions[..., 1:].mT - median  # its first output is a mean
            spread = torch.where(spread.abs() > reached.abs(), spread, reached)
            reached = spread.mean(dim=-1, keepdim=True)
            stretches.append(median + spread)
            rows = [torch.cat(pair) for pair in zip(rows, output.mean_predictions, strict=True)]
        return config.quantiles, torch.cat(stretches, dim=-1)[..., :horizon]
