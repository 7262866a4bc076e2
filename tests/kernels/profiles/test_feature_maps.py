"""Coarse grids and Gaussian derivatives, against SciPy and against surfaces whose derivatives are known."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import block_reduce

from sklearn_areascale._kernels.profiles.squash import squash
from sklearn_areascale._scribbles.feature_maps import CellMap, DerivativeMap, Rows, cell_means, grid_shape
from sklearn_areascale._scribbles.gaussian_maps import (
    EPSILON,
    GaussianScales,
    _entries,
    _statistics,
    gaussian_maps,
    gaussian_names,
)


def random_grids():
    rng = np.random.default_rng(0)
    for _ in range(40):
        shape = tuple(rng.integers(1, 14, rng.integers(1, 4)).tolist())
        shifts = rng.integers(0, 4, len(shape))
        cells = rng.random((*grid_shape(shape, shifts), rng.integers(1, 36)), np.float32)
        yield rng, CellMap(cells, shifts, shape)


def test_cells_are_interpolated_linearly_whichever_pixels_are_read():
    for rng, grid in random_grids():
        every = np.arange(np.prod(grid.shape))
        at = (np.array(np.unravel_index(every, grid.shape)) + 0.5) / 2.0 ** grid.shifts[:, np.newaxis] - 0.5
        planes = np.moveaxis(grid.cells, -1, 0)
        expected = [ndimage.map_coordinates(plane, at, order=1, mode="nearest") for plane in planes]
        rows = Rows([grid])(every)
        np.testing.assert_allclose(rows.T, expected, atol=1e-6)
        some = every[rng.random(len(every)) < 0.3]
        np.testing.assert_array_equal(Rows([grid, grid])(some), np.tile(rows[some], 2))


def test_a_blur_is_the_gaussian_mean_of_the_cells_within_three_sigmas():
    for rng, grid in random_grids():
        sigmas = rng.uniform(0.3, 9, len(grid.shape))
        blurred, expected = grid.blurred(sigmas), grid.cells
        for axis, sigma in enumerate(sigmas):
            old, new = ((np.arange(g.cells.shape[axis]) + 0.5) * 2 ** g.shifts[axis] for g in (grid, blurred))
            distance = np.abs(new[:, np.newaxis] - old) / sigma
            weights = np.exp(-(distance**2) / 2) * (distance <= 3)
            weights /= weights.sum(axis=1, keepdims=True)
            expected = np.moveaxis(np.tensordot(weights, expected, (1, axis)), 0, axis)
        np.testing.assert_allclose(blurred.cells, expected, atol=1e-5)


def test_cell_means_count_only_the_pixels_that_exist():
    for rng, grid in random_grids():
        image = rng.random(grid.shape, np.float32)
        expected = block_reduce(image, tuple(2**grid.shifts), np.nanmean, np.nan)
        np.testing.assert_allclose(cell_means(image, grid.shifts), expected, atol=1e-6)


def traceless(matrices):
    """Their entries, and their anisotropy."""
    ndim = len(matrices)
    rest = matrices - np.multiply.outer(np.eye(ndim), np.trace(matrices) / ndim)
    return [rest[entry] for entry in _entries(ndim)], np.sqrt((rest**2).sum(axis=(0, 1)) / 2)


def test_derivatives_and_their_statistics_equal_their_definitions():
    for rng, grid in random_grids():
        ndim, every = len(grid.shape), np.arange(np.prod(grid.shape))
        smooth, finer = rng.random((2, *grid.shape), np.float32)
        sigmas = rng.uniform(0.5, 2, ndim).astype(np.float32)

        def along(image, axis, order, sigmas=sigmas):
            weights = [-0.5, 0, 0.5] if order == 1 else [1, -2, 1]
            return sigmas[axis] ** order * ndimage.correlate1d(image, weights, axis, mode="nearest")

        slopes = np.array([along(smooth, a, 1) for a in range(ndim)])
        hessian = np.array(
            [
                [along(smooth, a, 2) if a == b else along(slopes[a], b, 1) for b in range(ndim)]
                for a in range(ndim)
            ]
        )
        tensor, curvature = slopes * slopes[:, np.newaxis], np.trace(hessian) / ndim
        entries, anisotropy = traceless(hessian)
        columns = [smooth, finer - smooth, np.trace(tensor) ** 0.5, curvature + anisotropy]
        columns += [curvature - anisotropy, *entries] * (ndim > 1)
        local, some = DerivativeMap(smooth, finer, sigmas), every[rng.random(len(every)) < 0.6]
        np.testing.assert_allclose(
            Rows([local])(some).T, np.reshape(columns, (local.width, -1))[:, some], atol=1e-5
        )

        def mean(images, ndim=ndim, shifts=grid.shifts):
            return block_reduce(images, (1,) * (images.ndim - ndim) + tuple(2**shifts), np.nanmean, np.nan)

        energy, laplacian, anisotropy = np.trace(mean(tensor)), mean(abs(curvature)), mean(anisotropy)
        direction, half_coherence = traceless(mean(tensor) / (energy + EPSILON**2))
        columns = [energy**0.5, laplacian]
        columns += [anisotropy / (anisotropy + laplacian + EPSILON), 2 * half_coherence, *direction] * (
            ndim > 1
        )
        found = _statistics([grid._replace(cells=local.moments(grid.shifts))])
        np.testing.assert_allclose(np.moveaxis(found.cells, -1, 0), columns, atol=1e-4)


def named_rows(plane, sigmas, contexts, sides, pixel):
    scales = GaussianScales(*map(np.array, (sigmas, contexts, sides)))
    maps = gaussian_maps(plane.astype(np.float32), scales)
    row = Rows(maps)(np.array([np.ravel_multi_index(pixel, plane.shape)]))[0]
    return dict(zip(gaussian_names(sigmas, contexts, plane.ndim), row, strict=True))


@pytest.mark.parametrize("sides", [(1.0, 1.0), (2.0, 1.0)])
def test_derivatives_of_a_quadratic_surface(sides):
    y, x = (np.indices((120, 120)) - 60.0) * np.reshape(sides, (2, 1, 1))
    hessian = np.array([[0.03, 0.01], [0.01, -0.01]])
    surface = 3 * y + 4 * x + 0.015 * y * y + 0.01 * x * y - 0.005 * x * x
    found, (low, high) = named_rows(surface, (1.0, 6.0), (), sides, (60, 60)), np.linalg.eigvalsh(hessian)
    for sigma in (1, 6):
        bends = {"curvature_high": high, "curvature_low": low, "hessian00": 0.02, "hessian01": 0.01}
        for name, value in bends.items():
            assert found[f"{name}_sigma{sigma}"] == pytest.approx(value * sigma**2, rel=0.01)
        assert found[f"gradient_sigma{sigma}"] == pytest.approx(5 * sigma, rel=0.01)
    assert found["level"] == 0
    assert found["mean_sigma6"] == pytest.approx(0.01 * 36, rel=0.2)
    assert found["detail_sigma1"] == pytest.approx(-found["mean_sigma1"], abs=1e-5)
    assert found["contrast_sigma6"] == found["mean_sigma1"] - found["mean_sigma6"]


@pytest.mark.parametrize("wave", [(0.5,), (0.3, 0.3), (0.0, 0.5), (0.5, 0.0, 0.0)])
def test_statistics_of_a_plane_wave(wave):
    ndim, number = len(wave), np.linalg.norm(wave)
    stripes = 10 * np.sin(np.tensordot(wave, np.indices((48,) * ndim), 1))
    found = named_rows(stripes, (1.0,), (5.0,), (1.0,) * ndim, (24,) * ndim)
    slope = 10 * np.exp(-(number**2) / 2) * number
    expected = {"gradient": slope / 2**0.5, "laplacian": slope * number * 2 / np.pi / ndim}
    if ndim == 2:
        normal = np.divide(wave, number)
        expected |= {"ridgeness": 0.5, "coherence": 1, "direction00": normal[0] ** 2 - 0.5}
        expected["direction01"] = normal.prod()
    if ndim == 3:
        expected |= {"direction00": 2 / 3, "direction11": -1 / 3, "direction12": 0}
    found = {name: found[f"around_{name}_sigma1_over5"] for name in expected}
    assert found == pytest.approx(expected, rel=0.06, abs=0.01)


def test_squashing_is_bounded_and_keeps_what_is_not_finite():
    rows = np.array([[1, 3, -5, 3e38, np.inf, np.nan]], np.float32)
    out = np.empty_like(rows)
    squash(rows, np.ones(6, np.float32), np.full(6, 2, np.float32), out)
    np.testing.assert_array_equal(out, [[0, 0.5, -0.75, 1, np.nan, np.nan]])
