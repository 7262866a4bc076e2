import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sklearn_areascale._kernels.sorting import sort_descending


@given(st.sampled_from(["u1", "u2", "u4", "u8"]), st.integers(0, 2**64 - 1), st.integers(0, 300))
def test_sort_is_stable_whichever_bits_vary(dtype, varying, n):
    bits = np.random.default_rng(n).integers(0, 2**64, n, dtype=np.uint64)
    keys = (bits | ~np.uint64(varying)).astype(dtype)
    sorted_keys, order = sort_descending(keys, np.arange(n, dtype=np.int32))
    np.testing.assert_array_equal(order, np.argsort(~keys, kind="stable"))
    np.testing.assert_array_equal(sorted_keys, keys[order])
