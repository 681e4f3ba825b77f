import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from agentsf.core.arrays import sliding_correlation, unit_vectors


@given(st.integers(0, 1000), st.integers(3, 40), st.sampled_from([0, 1e3, -1e9]))
def test_sliding_correlation_is_pearsons_r_at_any_level_and_0_where_flat(seed, rows, level):
    rng = np.random.default_rng(seed)
    values, query = level + rng.normal(size=200).cumsum(), rng.normal(size=rows)
    values[50:100] = values[50]
    found = sliding_correlation(values, query)
    assert found == pytest.approx(unit_vectors(sliding_window_view(values, rows)) @ unit_vectors(query), abs=1e-5)
    assert not found[50 : 100 - rows].any()
