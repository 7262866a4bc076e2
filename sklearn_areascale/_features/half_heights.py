"""The areas of objects half-way up their sides."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.heights import float_heights
from .._core.image import Image
from ..morphology import component_tree


def half_height_areas(
    image: Image, connectivity: int, dark: bool, max_area: int
) -> tuple[NDArray[np.int64], NDArray[np.floating[Any]]]:
    """The area half-way up, and the height, of every bright (or `dark`) object of at most `max_area` pixels.

    An object runs from a summit down to where it meets a higher one, or outgrows `max_area`. Blur widens its
    foot and narrows its top, but hardly changes this area.
    """
    tree = component_tree(image, "bottom" if dark else "top", connectivity)
    level = float_heights(tree.level, tree.level[-1:])
    nodes = np.flatnonzero((tree.area <= max_area) & (tree.parent >= 0))
    summit = tree.accumulate(np.arange(len(tree)), "min")[nodes]
    foot = level.copy()
    np.minimum.at(foot, summit, level[tree.parent[nodes]])
    upper = level[nodes] >= level[summit] / 2 + foot[summit] / 2
    area = np.zeros_like(tree.area)
    np.maximum.at(area, summit[upper], tree.area[nodes[upper]])
    return area[area > 0], (level - foot)[area > 0]
