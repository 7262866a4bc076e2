"""The steps around the Fourier transform against literal definitions."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sklearn_areascale._kernels.texture.blocks import add_amplitudes, taper_blocks

SEEDS = st.integers(0, 2**32 - 1)


@given(SEEDS, st.sampled_from([None, 0.05, 0.7]))
def test_blocks_are_centred_and_tapered_over_their_valid_pixels(seed, share):
    rng = np.random.default_rng(seed)
    levels = rng.integers(256, size=(8, 40), dtype=np.uint8)
    valid = rng.random(levels.shape) < (share or 1)
    height, width = rng.integers(1, [5, 20])
    taper, corners = (
        rng.uniform(0.1, 1, (height, width)).astype(np.float32),
        rng.integers([4, 20], size=(3, 2)),
    )
    flat = levels.ravel(), share and valid.view(np.uint8).ravel(), corners @ [40, 1], 40 * np.arange(height)
    tapered, weights = taper_blocks(*flat, taper, 50)

    boxes = [np.s_[top : top + height, left : left + width] for top, left in corners]
    for box, block, weight in zip([box for box in boxes if valid[box].any()], tapered, weights, strict=True):
        shown = taper * valid[box]
        expected = (levels[box] - np.average(levels[box], weights=shown.astype(float))) / 50 * shown
        np.testing.assert_allclose(block, expected, atol=1e-5)
        np.testing.assert_allclose(weight, np.square(shown).sum(), rtol=1e-5)


@given(SEEDS, st.integers(1, 4), st.integers(1, 40))
def test_amplitudes_are_added_by_weight(seed, n_blocks, n_frequencies):
    rng = np.random.default_rng(seed)
    parts, weights = rng.standard_normal((n_blocks, 2 * n_frequencies), np.float32), 1 + rng.random(n_blocks)
    moments = np.ones((3, n_frequencies))
    expected = np.abs(parts.view(np.complex64)) / np.sqrt(weights[:, None]) + 0.1
    np.testing.assert_allclose(add_amplitudes(parts, weights, 0.1, moments), expected, rtol=1e-5)
    np.testing.assert_allclose(moments[:2], 1 + weights @ [expected, expected**2], rtol=1e-5)
