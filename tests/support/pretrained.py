"""Small pretrained forecasters with random weights, in folders, so that nothing is downloaded."""

import tempfile
from functools import cache
from pathlib import Path

import torch

from agentsf.core.quantiles import LEVELS

ADAPTED = ("chronos-bolt", "chronos-3", "timesfm")
DECILES = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
_SIZES = {"d_model": 32, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2}
_PATCHES = {"context_length": 2048, "input_patch_size": 16, "input_patch_stride": 16, "use_reg_token": True}
_folder = tempfile.TemporaryDirectory()


def _chronos_bolt():
    from chronos.chronos_bolt import ChronosBoltModelForForecasting
    from transformers import T5Config

    config = T5Config(**_SIZES, decoder_start_token_id=0, chronos_pipeline_class="ChronosBoltPipeline")
    config.chronos_config = _PATCHES | {"prediction_length": 16, "quantiles": DECILES}
    return ChronosBoltModelForForecasting(config)


def _chronos_3():
    from chronos import Chronos3Config, Chronos3Model

    forecasting = _PATCHES | {"output_patch_size": 16, "max_output_patches": 8, "quantiles": LEVELS.tolist()}
    return Chronos3Model(Chronos3Config(**_SIZES, chronos_config=forecasting))


def small_chronos_2(folder, dtype=torch.float32, activation="relu", **changes):
    from chronos.chronos2 import Chronos2CoreConfig, Chronos2Model

    forecasting = {"output_patch_size": 16, "max_output_patches": 8, "quantiles": LEVELS.tolist(), "use_arcsinh": True}
    own = _PATCHES | forecasting | changes
    config = Chronos2CoreConfig(**_SIZES, feed_forward_proj=activation, chronos_config=own)
    config.chronos_pipeline_class = "Chronos2Pipeline"
    return _saved(lambda: Chronos2Model(config).to(dtype), folder)


def _timesfm():
    from transformers import TimesFm2_5Config, TimesFm2_5ModelForPrediction

    sizes = {"hidden_size": 32, "intermediate_size": 32, "head_dim": 16, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2}
    lengths = {"context_length": 2048, "horizon_length": 32, "output_quantile_len": 32}
    return TimesFm2_5ModelForPrediction(TimesFm2_5Config(**sizes, **heads, **lengths))


@cache
def small_model(method):
    make = {"chronos-bolt": _chronos_bolt, "chronos-3": _chronos_3, "timesfm": _timesfm}[method]
    return _saved(make, Path(_folder.name, method))


def _saved(make, folder):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = make()
        for weights in model.parameters():
            if weights.ndim > 1:  # some start at zero, which would hide what a layer does
                torch.nn.init.normal_(weights, std=0.1)
    model.save_pretrained(folder)
    return str(folder)


def without_download(method):
    """The options with which any method runs on a small model, if it would need a download of its own."""
    return {"base_model": small_model(method)} if method in ADAPTED else {}
