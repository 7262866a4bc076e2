"""Attribute profiles of one plane: the components that hold each pixel, and those around it.

Levels are in noise units. A *slice* is a node's component, between its parent's level and its own.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.arrays import Doubles, Floats
from .._core.checks import POLARITIES
from .._core.gaussian import TRUNCATE, gaussian_blur
from .._core.image import Image
from .._kernels.profiles.components import measure_components
from .._kernels.profiles.lines import divide_rows
from .._kernels.profiles.paths import drop_slices, sum_rows, trace_paths
from ..morphology import ComponentTree, component_tree
from .feature_maps import (
    CellMap,
    FeatureMap,
    NodeMap,
    aligned_margin,
    cell_indices,
    cell_means,
    grid_shape,
    shifts_for,
)

# Trees are built on levels rounded to this step. Finer ones give three times the nodes, and the same labels.
LEVEL_STEP = 1 / 8
# Means are sum(w * x) / (sum(w) + PRIOR_WEIGHT), so that they go to zero with the slices' thickness w.
PRIOR_WEIGHT = 1e-2
# The sigmas of the near, middle and far surroundings, as multiples of the context.
CONTEXT_FACTORS = (0.4, 1.0, 2.5)
SHAPES = ("roundness", "sharpness", "peak", "compactness")
OBJECT = ("roundness", "sharpness", "size", "depth")
AT_CENTROIDS = ("density", "roundness", "sharpness")


class ProfileScales(NamedTuple):
    """What is measured. Areas are numbers of pixels; lengths are in units of a pixel's shortest side."""

    areas: Doubles
    smoothing: float
    context: float
    sides: Doubles
    connectivity: int

    @property
    def n_small(self) -> int:
        """How many of the areas count as texture: the smaller half."""
        return (len(self.areas) + 1) // 2

    @property
    def margin(self) -> int:
        """Half the side of the largest area or twice the widest sigma, plus the radius of the smoothing."""
        far = CONTEXT_FACTORS[-1] * self.context
        side = self.areas[-1] ** (1 / len(self.sides))
        return aligned_margin(max(side / 2, 2 * far) + TRUNCATE * self.smoothing, far)


def profile_names(areas: Doubles, context: float) -> list[str]:
    """The columns of `hat_profiles`, for areas and a context in the user's units."""
    each = [f"{area:g}" for area in areas]
    small = each[: (len(each) + 1) // 2]
    ranges = [f"{each[at]}-{each[at + 1]}" for at in range(len(each) % 2, len(each), 2)]
    near, middle, far = (f"sigma{factor * context:g}" for factor in CONTEXT_FACTORS)
    through = [f"through_height_{area}" for area in each]
    through += [f"through_{name}_{pair}" for pair in ranges for name in SHAPES]
    through += [f"object_{name}_{pair}" for pair in ranges for name in OBJECT]
    at_centroids = [f"{name}_{area}" for name in AT_CENTROIDS for area in small]
    groups = [
        through,
        [f"around_height_{area}_{near}" for area in small],
        [f"around_height_{area}_{middle}" for area in each],
        [f"around_{name}_{far}" for name in at_centroids],
    ]
    return [f"{polarity}_{name}" for group in groups for polarity in POLARITIES for name in group]


def hat_profiles(plane: Floats, valid: NDArray[np.bool_] | None, scales: ProfileScales) -> list[FeatureMap]:
    """The maps of one channel, whose masked pixels have been filled."""
    shape, n_areas, n_small = plane.shape, len(scales.areas), scales.n_small
    near, middle, far = (factor * scales.context / scales.sides for factor in CONTEXT_FACTORS)
    fine, coarse = shifts_for(near), shifts_for(middle)
    image = Image(_levels(gaussian_blur(plane, scales.smoothing / scales.sides)), valid)
    cell = cell_indices(np.indices(shape, np.int32, sparse=True), shape, fine)

    cover = np.zeros((*grid_shape(shape, fine), 2 * n_areas), np.float32)
    cover_rows = cover.reshape(-1, cover.shape[-1])
    # Pixels are counted too, so that sums can become means beside a mask or a border.
    unmasked = cell if valid is None else cell[valid.ravel()]
    counts: Floats = (
        np.bincount(unmasked, minlength=len(cover_rows)).astype(np.float32).reshape(cover.shape[:-1])
    )
    at_centroids = np.zeros(
        (2, math.prod(grid_shape(shape, coarse)), len(AT_CENTROIDS) * n_small), np.float32
    )
    through: list[FeatureMap] = []
    for side, polarity in enumerate(POLARITIES):
        tree = component_tree(image, polarity, scales.connectivity)
        n_pixels, thickness, shapes, centres = _measure(tree, image.data, scales.sides)
        place = _places(n_pixels, scales.areas)
        table = trace_paths(tree.parent, thickness, place, shapes, n_areas, PRIOR_WEIGHT)
        through.append(NodeMap(table, tree.node_map))
        sum_rows(cell, tree.node_map.reshape(-1), table, cover_rows[:, side * n_areas :][:, :n_areas])
        mass = thickness * np.sqrt(n_pixels)
        drop_slices(cell_indices(list(centres), shape, coarse), mass, place, shapes, at_centroids[side])

    small = cover.take([*range(n_small), *range(n_areas, n_areas + n_small)], axis=-1)
    near_cover = _per_pixel(CellMap(small, fine, shape), counts, near)
    middle_cover = _per_pixel(CellMap(cover, fine, shape), counts, middle)
    counts = cell_means(counts, coarse - fine) * np.float32(2 ** int((coarse - fine).sum()))
    sums = np.concatenate(list(at_centroids.reshape(2, *counts.shape, -1)), axis=-1)
    return [
        *through,
        near_cover,
        middle_cover,
        _slice_means(_per_pixel(CellMap(sums, coarse, shape), counts, far)),
    ]


def _levels(plane: Floats) -> NDArray[np.unsignedinteger]:
    """Quantise to multiples of `LEVEL_STEP`, in the narrowest dtype, whose tree is the quickest to build."""
    levels = np.rint(plane / np.float32(LEVEL_STEP)).astype(np.int32)
    levels -= levels.min()
    return levels.astype(np.min_scalar_type(levels.max()))


def _measure(
    tree: ComponentTree, levels: NDArray[np.unsignedinteger], sides: Doubles
) -> tuple[Floats, Floats, Floats, NDArray[np.int32]]:
    """Each node's number of pixels, its slice's thickness, its `SHAPES`, and the pixel at its centroid."""
    ndim, length, sign = levels.ndim, levels.shape[-1], 1 if tree.polarity == "top" else -1
    ball = math.pi ** (ndim / 2) / math.gamma(ndim / 2 + 1)
    return measure_components(
        np.multiply(levels, sign, dtype=np.int32).reshape(-1, length),
        tree.node_map.reshape(-1, length),
        np.array(levels.shape, np.intp),
        sides,
        tree.parent,
        np.multiply(tree.level, sign, dtype=np.int32),
        LEVEL_STEP,
        ndim / (ndim + 2) / ball ** (2 / ndim),
    )


def _places(n_pixels: Floats, areas: Doubles) -> Floats:
    """Each area's fractional index among `areas`, linear in log area, and extrapolated by one step."""
    knots = np.log([*areas, areas[-1] ** 2 / areas[-2]])
    return np.interp(np.log(n_pixels), knots, np.arange(len(knots))).astype(np.float32)


def _per_pixel(sums: CellMap, counts: Floats, sigmas: Doubles) -> CellMap:
    """The Gaussian means over pixels, from sums over cells that have these `counts` of pixels."""
    means = sums.blurred(sigmas)
    weights = sums._replace(cells=counts[..., np.newaxis]).blurred(sigmas).cells
    divide_rows(means.cells.reshape(-1, means.width), weights.reshape(-1).clip(1e-6))
    return means


def _slice_means(means: CellMap) -> CellMap:
    """For each polarity and area: the slices' mass per pixel, and the mean roundness and sharpness."""
    cells = means.cells.reshape(-1, len(AT_CENTROIDS), means.width // (2 * len(AT_CENTROIDS)))
    cells[:, 1:] /= cells[:, :1] + np.float32(PRIOR_WEIGHT / 100)
    return means
