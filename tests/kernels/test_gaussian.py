"""The Gaussian blur, against SciPy's."""

import numpy as np
import pytest
from scipy import ndimage

from sklearn_areascale._core.gaussian import gaussian_blur


@pytest.mark.parametrize("mode", ["reflect", "constant"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_blur_is_scipys(mode, dtype):
    rng = np.random.default_rng(0)
    shapes = [(1,), (1100,), (3, 300), (200, 3), *(rng.integers(1, 9, ndim) for ndim in (1, 2, 3, 4) * 5)]
    for shape in shapes:
        image, sigmas = rng.random(shape).astype(dtype).T, rng.choice([0, 0.1, 0.7, 2, 7], len(shape))
        expected = ndimage.gaussian_filter(image, sigmas, mode=mode, truncate=3)
        found = gaussian_blur(image, sigmas, mode=mode, dtype=dtype)
        assert found.dtype == dtype
        np.testing.assert_allclose(found, expected, rtol=8 * np.finfo(dtype).eps)
