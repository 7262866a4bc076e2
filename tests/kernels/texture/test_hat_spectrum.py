"""The spectrum's kernels and the mean shift against literal definitions."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from sklearn_areascale._core.grid import padded_grid
from sklearn_areascale._core.image import check_image
from sklearn_areascale._kernels.texture.grey_levels import quantise
from sklearn_areascale._kernels.texture.mean_shift import mean_shift
from sklearn_areascale._kernels.texture.sources import pool_sources
from sklearn_areascale._kernels.texture.windows import ATTRIBUTES, MEASURES
from sklearn_areascale._textures.mean_shift import HatClusters
from sklearn_areascale._textures.spectrum import (
    GRADIENT,
    HIGH_PASS,
    SOURCES,
    HatSpectrum,
    Source,
    axis_shifts,
)

from ...definitions import label
from ...strategies import images
from ..tree.test_hats import has_float_heights

BOTH = ("top", "bottom")
# Areas of 1 to 5 have the first bins to themselves.
WINDOWS = np.array([np.arange(62) < 5, np.arange(62) >= 5], dtype=float)


def literal_slices(f, valid, connectivity, floor, mean, deviation):
    """The measures of each component of each upper level set above `floor`, once for each distinct one."""
    d = f.ndim
    for level in np.unique(f[valid & (f > floor)]):
        labels = label(valid & (f >= level), connectivity)
        for index in np.unique(labels[(f == level) & valid]):
            inside = labels == index
            rises = []
            for axis in range(d):
                g, member, ok = (np.moveaxis(array, axis, 0) for array in (f, inside, valid))
                rises += [*(g[1:] - g[:-1])[member[1:] & ~member[:-1] & ok[:-1]]]
                rises += [*(g[:-1] - g[1:])[member[:-1] & ~member[1:] & ok[1:]]]
            if not rises:
                continue
            ring = ndimage.binary_dilation(inside, ndimage.generate_binary_structure(d, connectivity))
            base = max(floor, f[ring & valid & ~inside].max())
            middle, area = (level + base) / 2, inside.sum()
            points, above, side = np.argwhere(inside), f[inside] - middle, area ** (1 / d)
            centred = points - points.mean(axis=0)
            moments = centred.T @ centred / area + np.eye(d) / 12
            tensor = moments / np.trace(moments) - np.eye(d) / d
            lean = above @ centred / above.sum() / np.sqrt(np.trace(moments))
            yield {
                "area": area,
                "volume": area * (level - base),
                "forks": label(inside & (f > level), connectivity).max() > 1,
                "level": (middle - mean) / deviation,
                "roundness": side**2 * d / 12 / np.trace(moments),
                "elongation": np.linalg.norm(tensor) * np.sqrt(d / max(d - 1, 1)),
                "peak": np.sqrt(above.max() / deviation),
                "mean_height": np.sqrt(above.mean() / deviation),
                "sharpness": np.sqrt(np.mean(rises) / deviation),
                "raggedness": len(rises) * side / area / (2 * d + side / 2),
                "asymmetry": np.linalg.norm(lean),
                "lean": lean,
                "tensor": tensor,
            }


def literal_attributes(slices, d, n_pixels, deviation):
    column = {name: np.array([piece[name] for piece in slices]) for name in slices[0]}

    def mean(values):
        return np.average(values, axis=0, weights=column["volume"])

    offsets = column["level"] - mean(column["level"])
    found = {name: mean(column[name]) for name in (*MEASURES, "level")}
    for name in MEASURES:
        found[f"{name}_trend"] = mean(offsets * column[name]) / np.sqrt(mean(offsets**2) + 1e-3)
    found["volume"] = np.sqrt(column["volume"].sum() / deviation / n_pixels)
    found["slices"] = np.sqrt(column["area"].sum() / n_pixels)
    found["forks"] = np.sqrt(column["area"] @ column["forks"] / n_pixels)
    found["lean_coherence"] = np.linalg.norm(mean(column["lean"]))
    tensor = mean(column["tensor"])
    found["alignment"] = np.linalg.norm(tensor) * np.sqrt(d / max(d - 1, 1))
    found["cross_alignment"] = 0
    if d == 2:
        angle = np.arctan2(column["tensor"][:, 0, 1], column["tensor"][:, 0, 0]) / 2
        found["cross_alignment"] = abs(mean(column["elongation"] * np.exp(4j * angle)))
    upper = [tensor[pair] for pair in combinations_with_replacement(range(d), 2)]
    return [*(found[name] for name in ATTRIBUTES), *mean(column["lean"]), *upper]


def pooled_source(image, connectivity, source, may_merge=True):
    """The image's values and mask, and one source's attributes, RMS and levels."""
    data, valid = np.ma.getdata(image), ~np.ma.getmaskarray(image)
    grid = padded_grid(data.shape, connectivity, reach=2)
    flat = (data * valid).ravel(), valid.view(np.uint8).ravel()
    arguments = *flat, grid, axis_shifts(data.shape), WINDOWS, [source], may_merge
    (pooled,), (rms,), mean, levels = pool_sources(*arguments)
    assert source != GRADIENT or mean == grid.inside(levels)[valid].mean()
    return data.astype(int), valid, pooled, rms, grid.inside(levels)[valid]


@st.composite
def planes(draw):
    """Noise of few or many levels, under a mask or none, 4-connected."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    shape = rng.integers(2, 10, 2)
    image = rng.integers(draw(st.sampled_from([2, 5, 256])), size=shape, dtype=np.uint8)
    return np.ma.MaskedArray(image, rng.random(shape) < draw(st.sampled_from([0, 0.2]))), 1


BYTES = (images(dtypes=["u1"]) | planes()).filter(lambda case: case[0].size > 1 and np.ma.count(case[0]))


@given(BYTES, st.sampled_from([(0, 255), (1, 3), (129, 127)]), st.booleans())
def test_slices_follow_the_definition(case, floors, may_merge):
    image, connectivity = case
    f, valid, pooled, *_ = pooled_source(image, connectivity, Source(0, 1, floors, 7.5, 3.0), may_merge)
    for sign, floor, ours in zip((1, -1), floors, pooled, strict=True):
        slices = list(literal_slices(sign * f, valid, connectivity, sign * floor, sign * 7.5, 3.0))
        for is_large, row in enumerate(ours):
            chosen = [piece for piece in slices if (piece["area"] > 5) == is_large]
            expected = literal_attributes(chosen, f.ndim, valid.sum(), 3.0) if chosen else 0
            np.testing.assert_allclose(row, expected, atol=1e-7)


@pytest.mark.parametrize(
    "paint",
    [
        lambda rows, columns: (rows + columns) % 2 * 255,
        lambda rows, columns: (columns < 180) * 255,
        lambda rows, columns: (rows + columns > 0) * 255,
        lambda rows, columns: np.random.default_rng(0).integers(256, size=rows.shape),
    ],
    ids=["most hills", "greatest moment of volume", "greatest inertia", "noise"],
)
def test_the_largest_planes_that_are_merged_give_what_flooding_does(paint):
    image, source = paint(*np.indices((360, 360))).astype(np.uint8), Source(0, 1, (0, 255), 100, 50)
    merged, flooded = (pooled_source(image, 1, source, may_merge)[2] for may_merge in (True, False))
    np.testing.assert_allclose(merged, flooded, atol=1e-9)


@given(st.integers(0, 2**32 - 1), st.sampled_from(["u1", "u2", "f4", "f8"]), st.sampled_from([20, np.inf]))
def test_quantising_spreads_the_clipped_range(seed, dtype, reach):
    rng = np.random.default_rng(seed)
    values = rng.permutation(np.r_[90, 110, rng.uniform(0, 200, rng.integers(150))]).astype(dtype)
    levels, low, high, mean, deviation, _ = quantise(values, 100 - reach, 100 + reach)
    clipped = values.astype(float).clip(100 - reach, 100 + reach)
    assert (low, high) == (clipped.min(), clipped.max())
    np.testing.assert_allclose(levels, (clipped - low) / (high - low) * 255, atol=0.502)
    np.testing.assert_allclose([mean, deviation], [levels.mean(), levels.std()])


@given(BYTES)
def test_high_pass_subtracts_the_mean_of_the_valid_pixels_nearby(case):
    f, valid, _, rms, fine = pooled_source(*case, HIGH_PASS)
    total, count = (ndimage.uniform_filter(array * 1.0, 5, mode="constant") for array in (f * valid, valid))
    detail = f[valid] - total[valid] / count[valid]
    assert abs(rms - np.sqrt(np.mean(detail**2))) < 1 / 15
    expected = np.clip(128 + detail * 10 / (rms or np.inf), 1, 255)
    np.testing.assert_allclose(fine, expected, atol=0.51)


@given(BYTES)
def test_gradient_is_the_root_of_the_blurred_slope(case):
    f, valid, _, rms, levels = pooled_source(*case, GRADIENT)
    total, count = f * valid, valid * 1
    for axis in range(f.ndim):
        total, count = (
            ndimage.convolve1d(array, [1, 2, 1], axis, mode="constant") for array in (total, count)
        )
    blurred = np.pad(
        np.where(valid, 16 * total // np.maximum(count, 1) / 16, np.nan), 1, constant_values=np.nan
    )
    squares = 0
    for axis in range(f.ndim):
        ahead, back = (np.nan_to_num(np.roll(blurred, step, axis) - blurred) for step in (-1, 1))
        squares += ((ahead - back) / 2) ** 2
    slopes = np.sqrt(squares[~np.isnan(blurred)])
    np.testing.assert_allclose(rms, np.sqrt(np.mean(slopes**2)))
    expected = np.minimum(40 * np.sqrt(slopes / (rms or 1)), 255)
    np.testing.assert_allclose(levels, expected, atol=0.51)


@given(images(finite=True), st.randoms(), st.sampled_from([0, 0.7]))
def test_features_are_finite_and_blind_to_flips_and_turns(case, random, smoothing):
    image, connectivity = case
    moved = np.flip(image, random.randrange(image.ndim)).transpose(
        random.sample(range(image.ndim), image.ndim)
    )
    describers = [(HatSpectrum(BOTH, connectivity, smoothing, (2, 8), SOURCES, False), 1e-3)]
    if has_float_heights(image):
        describers.append((HatClusters(BOTH, connectivity, smoothing, 3, 0.45), 1e-9))
    for describe, tolerance in describers:
        features = describe(check_image(image))
        assert np.isfinite(features.astype(np.float32)).all()
        np.testing.assert_allclose(describe(check_image(moved)), features, atol=tolerance)


def test_slices_far_along_an_axis_are_measured_exactly():
    crop = np.random.default_rng(0).integers(0, 256, (9, 300), dtype=np.uint8)
    long = np.ma.masked_all((9, 40_000), np.uint8)
    long[:, -300:] = long[:, :300] = crop
    describe = HatSpectrum(BOTH, 1, 0, (2, 32, 512), ("image", "highpass", "gradient"), True)
    np.testing.assert_allclose(describe(check_image(long)), describe(check_image(crop)), atol=1e-9)


@given(st.integers(0, 2**32 - 1), st.integers(1, 40), st.sampled_from([1e-3, 0.2, 0.45, 3.0]))
def test_mean_shift_moves_every_point_to_its_mode(seed, n_points, bandwidth):
    rng = np.random.default_rng(seed)
    points, weights = np.sort(rng.uniform(0, 5, n_points)), rng.geometric(0.2, n_points).astype(np.int64)
    modes = points
    for _ in range(100):
        near = (abs(modes[:, None] - points) <= bandwidth) * weights
        modes = near @ points / near.sum(axis=1)
    firsts = [modes[0]]
    for mode in modes:
        if mode - firsts[-1] > bandwidth:
            firsts.append(mode)
    expected = np.searchsorted(firsts, modes + 1e-9) - 1
    np.testing.assert_array_equal(mean_shift(points, weights, bandwidth), expected)
