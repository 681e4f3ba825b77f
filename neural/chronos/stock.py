"""The stock package's network, for a Chronos-2 checkpoint that the fast path cannot run."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agentsf.core.errors import SetupError
from agentsf.core.linear import Precision
from agentsf.core.pretrained import file_stamps, quiet_transformers
from agentsf.core.quantiles import LEVELS, at_levels


class StockNetwork:
    """It is called as `ChronosNetwork` is."""

    precision: Precision = "float32"

    def __init__(self, folder: Path, device: torch.device) -> None:
        if not find_spec("chronos"):
            raise SetupError(
                f"The model in {folder} is built otherwise than Amazon's Chronos-2, so it needs the chronos extra. "
                "Run: pip install 'chronos-forecasting>=3,<4'"
            )
        from chronos import Chronos2Model, __version__

        with quiet_transformers():
            model: Any = Chronos2Model.from_pretrained(folder, dtype=torch.float32)
        self._model, own = model.to(device), model.chronos_config
        self.identity = [vars(own), file_stamps(str(folder)), device.type, torch.__version__, __version__]
        self.patch: int = own.input_patch_size
        self.longest_context: int = own.context_length
        self.longest_horizon: int = own.max_output_patches * self.patch

    @torch.inference_mode()
    def __call__(self, rows: Tensor, horizon: int, targets: int = 1) -> Tensor:
        (windows, members), flat = rows.shape[:2], rows.flatten(0, 1).to(self._model.device)
        answers = self._model(
            context=flat[:, :-horizon],
            future_covariates=flat[:, -horizon:],
            group_ids=torch.arange(windows, device=flat.device).repeat_interleave(members),
            num_output_patches=horizon // self.patch,
        )
        wanted = answers.quantile_preds.unflatten(0, (windows, members))[:, :targets].flatten(0, 1)
        quantiles = np.sort(wanted.cpu().double().numpy(), axis=1)
        return torch.from_numpy(at_levels(quantiles, LEVELS, sorted(self._model.chronos_config.quantiles)))
