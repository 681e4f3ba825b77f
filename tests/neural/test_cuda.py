import numpy as np
import pytest
import torch

import agentsf
from agentsf.core.options.compute import ComputeOptions
from agentsf.core.options.llm import LLMOptions
from agentsf.llm.client import LLMClient, Request
from agentsf.llm.replies import Numbers, Text
from tests.support.neural import fitted, forecast_of, ictsp, timefk, waves
from tests.support.series import frame, history_of, seasonal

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


def devices_of(findings):
    return {finding["device"] for finding in findings if finding["kind"] == "model"}


@pytest.mark.parametrize("method", ["chronos-2", "hybrid"])
@pytest.mark.parametrize(("bf16", "tolerance"), [("0", 0.005), ("1", 0.05)])
def test_a_forecast_with_gaps_follows_the_cpus_in_float32(method, bf16, tolerance, monkeypatch):
    values = seasonal(800)
    values[100:150] = np.nan
    monkeypatch.setenv("AGENTSF_BF16", "0")
    on_cpu = agentsf.forecast(frame(values), 14, method=method, device="cpu")
    monkeypatch.setenv("AGENTSF_BF16", bf16)
    on_cuda = agentsf.forecast(frame(values), 14, method=method, device="cuda")
    assert devices_of(on_cuda.attrs["findings"]) == {"cuda"}
    numbers = on_cpu.select_dtypes("number").columns
    np.testing.assert_allclose(on_cuda[numbers], on_cpu[numbers], atol=tolerance * np.nanstd(values))


def test_the_local_model_answers_a_batch():
    client = LLMClient(LLMOptions(llm="local"), ComputeOptions(device="cuda"))
    counting = [Request("count", "", f"Continue: {n}, {n + 1}, {n + 2}", Numbers(3)) for n in range(8)]
    capital, *counts = client.ask([Request("ask", "", "What is the capital of France?", Text(20)), *counting])
    assert "Paris" in capital.value and [len(answer.value) for answer in counts] == [3] * 8
    assert [model.device for model in client.findings()] == ["cuda"]
