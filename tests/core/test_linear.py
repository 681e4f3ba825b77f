import threading

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from agentsf.core import linear as module
from agentsf.core.lanes import in_lanes
from agentsf.core.linear import fastest_precision, linear, sparse_linear

CPU = torch.device("cpu")
needs_int8 = pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"), reason="needs an x86 CPU with AVX2"
)


def random(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def error(product, exact):
    return ((product - exact).norm(dim=-1) / exact.norm(dim=-1)).max()


@needs_int8
@given(st.integers(1, 40), st.sampled_from([32, 96, 100]), st.booleans(), st.booleans(), st.integers(0, 99))
def test_int8_follows_float32_on_rows_of_any_size_and_no_row_sways_another(rows, width, biased, relu, seed):
    weight, bias = random(64, width, seed=seed), random(64) if biased else None
    x = random(rows, width, seed=seed + 1) * 10 ** (3 * random(rows, 1))
    exact = torch.nn.functional.linear(x, weight, bias)
    product = linear(weight, "int8", bias=bias, relu=relu)
    assert error(product(x), exact.relu() if relu else exact) < 0.03
    assert torch.equal(product(x)[-1:], product(x[-1:]))


@needs_int8
def test_one_huge_feature_does_not_drown_the_others():
    weight, x = random(64, 256), random(8, 256, seed=1)
    x[:, 3], weight[:, 3] = 300, weight[:, 3] / 300
    assert error(linear(weight, "int8")(x), x @ weight.T) < 0.03


@needs_int8
def test_the_largest_products_do_not_saturate_and_zeros_stay_zero():
    product = linear(torch.eye(32), "int8")(torch.cat([torch.eye(32), -torch.eye(32), torch.zeros(1, 32)]))
    assert torch.allclose(product[:64], torch.cat([torch.eye(32), -torch.eye(32)]), atol=1e-4)
    assert not product[64].any()


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("int8", 2e-2)])
def test_a_sparse_product_is_the_dense_one_even_where_a_row_is_all_zero(precision, tolerance):
    weight, x = random(24, 50), (random(2, 5, 50, seed=1) - 1).relu()
    x[0, 0] = x[1, -1] = 0
    assert torch.allclose(sparse_linear(weight, precision)(x), x @ weight.T, atol=tolerance)


@needs_int8
def test_without_bfloat16_the_choice_is_int8_unless_it_is_turned_off_or_its_operators_are_gone(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    monkeypatch.delenv("AGENTSF_BF16", raising=False)
    assert fastest_precision(CPU) == "int8"
    monkeypatch.setenv("AGENTSF_BF16", "0")
    assert fastest_precision(CPU) == "float32"
    monkeypatch.delenv("AGENTSF_BF16")
    monkeypatch.setattr(module, "_can_quantise", module._can_quantise.__wrapped__)
    monkeypatch.setattr(torch.ops.onednn, "qlinear_pointwise", None)
    assert fastest_precision(CPU) == "float32"


def test_products_do_without_torchs_private_operators(monkeypatch):
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    monkeypatch.setattr(module, "_can_pack", module._can_pack.__wrapped__)
    assert linear(-torch.eye(2), "float32", relu=True)(torch.tensor([[1.0, -2]])).tolist() == [[0, 2]]


def test_bfloat16_does_without_them_where_they_take_only_float32(monkeypatch):
    pack = torch.ops.mkldnn._reorder_linear_weight

    def only_float32(weight, rows):
        if weight.dtype != torch.float32:
            raise RuntimeError("mkldnn_reorder_linear_weight: bf16 path needs the cpu support avx512bw")
        return pack(weight, rows)

    monkeypatch.setattr(torch.ops.mkldnn, "_reorder_linear_weight", only_float32)
    monkeypatch.setattr(module, "_can_pack", module._can_pack.__wrapped__)
    assert linear(-torch.eye(2), "bfloat16", relu=True)(torch.tensor([[1.0, -2]]).bfloat16()).tolist() == [[0, 2]]


@pytest.fixture
def three_threads():
    usual = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(usual)


@pytest.mark.usefixtures("three_threads")
def test_lanes_keep_the_order_take_one_core_each_and_leave_the_callers_threads_alone():
    later = []
    assert list(in_lanes(lambda n: (n, torch.get_num_threads()), range(9), CPU)) == [(n, 1) for n in range(9)]
    thread = threading.Thread(target=lambda: later.append(torch.get_num_threads()))
    thread.start()
    thread.join()
    assert torch.get_num_threads() == later[0] == 3


def test_lanes_drop_the_waiting_work_when_the_caller_stops():
    started, release = [], threading.Event()

    def work(number):
        started.append(number)
        if not number:
            threading.Timer(0.2, release.set).start()
            raise KeyboardInterrupt
        release.wait()

    with pytest.raises(KeyboardInterrupt):
        list(in_lanes(work, range(1000), CPU))
    assert len(started) <= torch.get_num_threads() + 1
