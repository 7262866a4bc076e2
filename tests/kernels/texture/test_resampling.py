"""The warps of planes against SciPy's."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from sklearn_areascale._kernels.texture.resampling import resample, spline_coefficients


@given(st.integers(0, 2**32 - 1), st.sampled_from([1, 3]), st.sampled_from([4, 30]), st.booleans())
def test_a_plane_is_interpolated_and_mirrored(seed, order, longest, is_on_the_grid):
    rng = np.random.default_rng(seed)
    plane = rng.random(rng.integers(2, longest, 2), np.float32)
    matrix, corner = rng.normal(size=(2, 2)), rng.normal(0, 10, 2)
    if is_on_the_grid:
        matrix, corner = matrix.round(), corner.round()
    result = np.empty(rng.integers(1, [8, 150]), np.float32)
    resample(spline_coefficients(plane) if order == 3 else plane, matrix, corner, order == 3, result)
    expected = ndimage.affine_transform(plane, matrix, corner, result.shape, float, order, "mirror")
    np.testing.assert_allclose(result, expected, atol=1e-5)
