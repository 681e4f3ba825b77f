import numpy as np
import pytest
import torch

from tests.support.neural import fitted, forecast_of, ictsp, timefk, waves
from tests.support.series import history_of

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

SERIES = waves(120, helpers=6)
HISTORY = history_of(SERIES, horizon=4)


@pytest.mark.parametrize("tool", [ictsp, timefk])
@pytest.mark.parametrize("trained_on", ["cpu", "cuda"])
def test_a_checkpoint_forecasts_alike_on_both_devices(tool, trained_on, tmp_path):
    fitted(tool("ictsp.example_step=1", device=trained_on), HISTORY).checkpoint.save(tmp_path)
    on_cpu, on_cuda = (
        forecast_of(fitted(tool(checkpoint=tmp_path, device=device), HISTORY), SERIES) for device in ("cpu", "cuda")
    )
    np.testing.assert_allclose(on_cuda, on_cpu, rtol=1e-3)


@pytest.mark.parametrize("tool", [ictsp, timefk])
def test_training_in_mixed_precision_follows_the_cpu(tool):
    on_cpu, on_cuda = (
        fitted(tool(changes, device=device, max_steps=30), HISTORY).checkpoint.record.validation_mse
        for device, changes in {"cpu": "", "cuda": "precision=auto"}.items()
    )
    assert on_cuda == pytest.approx(on_cpu, rel=0.05)
