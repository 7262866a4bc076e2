"""The hat scale space by the tree algorithm of Jalba, Roerdink and Wilkinson (their section 3)."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._kernels.hats import label_entries, measure_details, measure_shapes, sum_to_root
from ._hat_tree import check_hat_input, height_dtype, heights, node_levels, reach, to_pixels
from ._tree import component_tree
from ._validation import Image


@dataclass(frozen=True, eq=False, repr=False)
class HatScaleSpace:
    """The hats of one image, as one array for each attribute. Made by :func:`hat_scale_space`.

    An entry's *support* is a connected component of a level set. Its *detail* is the part of the image
    between its `base` and its `top`, on that support. An entry comes before the one that encloses it.

    Attributes
    ----------
    polarity : {"top", "bottom"}
        Whether the entries are peaks or pits.
    area : ndarray of int64
        A, the number of pixels in the support.
    perimeter : ndarray of int64
        P, the number of pixel faces between the support and anything else, the image's border included.
    complexity : ndarray of float64
        P / A.
    compactness : ndarray of float64
        P^d over its value for a ball of volume A in d dimensions. In 2-D, P^2 / (4 pi A).
    inertia : ndarray of float64
        The support's moment of inertia about its centroid, over A^(1 + 2 / d).
    mean_height : ndarray of float64
        The mean of the detail. It is positive for bottom hats too.
    entropy : ndarray of float64
        The entropy of the detail's values, in bits.
    base : ndarray
        The grey level that the entry stands on, in the image's dtype.
    top : ndarray
        The grey level that it reaches, which for a bottom hat is below `base`.
    parent : ndarray of int32
        The index of the enclosing entry, or -1.
    """

    polarity: str
    area: NDArray[np.int64]
    perimeter: NDArray[np.int64]
    complexity: NDArray[np.float64]
    compactness: NDArray[np.float64]
    inertia: NDArray[np.float64]
    mean_height: NDArray[np.float64]
    entropy: NDArray[np.float64]
    base: NDArray[Any]
    top: NDArray[Any]
    parent: NDArray[np.int32]
    # Each pixel's node, and each node's level and entry.
    _nodes: Image = field(kw_only=True)
    _level: NDArray[Any] = field(kw_only=True)
    _entry: NDArray[np.int32] = field(kw_only=True)

    def __len__(self) -> int:
        return len(self.area)

    def __repr__(self) -> str:
        return f"<HatScaleSpace of {len(self)} {self.polarity} hats, shape {self._nodes.data.shape}>"

    def entry_map(self) -> NDArray[np.int32]:
        """The innermost entry at each pixel; `parent` leads to the others whose support holds it.

        Returns
        -------
        ndarray of int32
            Of the image's shape and mask. It is -1 where there is no entry.

        Examples
        --------
        >>> from sklearn_areascale.morphology import hat_scale_space
        >>> hat_scale_space([0, 0, 1, 1, 4, 1, 1, 0, 0]).entry_map().tolist()
        [-1, -1, 1, 1, 0, 1, 1, -1, -1]
        """
        return self._nodes.with_mask(np.append(self._entry, np.int32(-1))[self._nodes.data])

    def reconstruct(self, keep: ArrayLike | None = None) -> NDArray[Any]:
        """Rebuild the image from its minimum (or maximum, for bottom hats) and the entries' details.

        Parameters
        ----------
        keep : array_like of bool, shape (n_entries,), optional
            The entries to use; by default all, which gives the image back exactly. Entries that stand on
            one that is left out sink by its height, and only that can round a float.

        Returns
        -------
        ndarray
            An image of the original's shape, dtype and mask.

        Examples
        --------
        >>> from sklearn_areascale.morphology import hat_scale_space
        >>> hats = hat_scale_space([0, 0, 2, 5, 3, 6, 2, 0, 0])
        >>> hats.reconstruct(hats.area > 1)
        array([0, 0, 2, 3, 3, 3, 2, 0, 0])
        """
        level = self._level if keep is None else self._kept_levels(np.asarray(keep))
        return self._nodes.with_mask(to_pixels(level, self._nodes.data))

    def _kept_levels(self, keep: NDArray[Any]) -> NDArray[Any]:
        if keep.shape != (len(self),) or (keep.size and keep.dtype != bool):
            raise ValueError(
                f"keep must hold one boolean for each of the {len(self)} entries, such as hats.area > 10, "
                f"but it has shape {keep.shape} and dtype {keep.dtype}."
            )
        keep = keep.astype(bool)
        # Integer levels are summed modulo 2^64, which is exact since every result is in the dtype's range.
        dtype = self._level.dtype
        wide = np.promote_types(dtype, np.float64) if dtype.kind == "f" else np.dtype(np.uint64)
        level, base, top = (array.astype(wide) for array in (self._level, self.base, self.top))

        # A run of dropped entries falls to the base of its first, so plain pruning needs no subtraction.
        starts_run = ~keep & np.append(keep, True)[self.parent]
        run = np.where(starts_run, np.arange(len(self)), 0).astype(np.uint64)
        sum_to_root(np.where(keep | starts_run, np.int32(-1), self.parent), run)
        floor = base[run]
        on_dropped = keep & ~np.append(keep, True)[self.parent]
        sunk = np.where(on_dropped, top[self.parent] - floor[self.parent], wide.type(0))
        sum_to_root(self.parent, sunk)

        in_entry = self._entry >= 0
        entry = self._entry[in_entry]
        level[in_entry] = np.where(keep[entry], level[in_entry], floor[entry]) - sunk[entry]
        return level.astype(dtype)


def hat_scale_space(image: ArrayLike, polarity: str = "top", connectivity: int = 1) -> HatScaleSpace:
    """Split an image into nested hats, and measure each one's size, shape and height.

    A new hat starts wherever peaks part, and wherever one rises from a plateau. This takes linear time.

    Parameters
    ----------
    image : array_like
        Finite grey levels, in any number of dimensions. Masked pixels are no part of the image, and each
        separate region that they leave is an image of its own.
    polarity : {"top", "bottom"}, default="top"
        Whether to describe peaks or pits.
    connectivity : int, default=1
        How many axes one step between neighbours may move along, from 1 to ``image.ndim``.

    Returns
    -------
    HatScaleSpace
        The entries. A flat image has none.

    Examples
    --------
    >>> from sklearn_areascale.morphology import hat_scale_space
    >>> hats = hat_scale_space([0, 0, 1, 1, 4, 1, 1, 0, 0])
    >>> hats.area, hats.base, hats.mean_height
    (array([1, 5]), array([1, 0]), array([3., 1.]))
    """
    checked, connectivity = check_hat_input(image, polarity, connectivity)
    return find_hats(checked, polarity, connectivity)


def find_hats(image: Image, polarity: str, connectivity: int) -> HatScaleSpace:
    """`hat_scale_space` on checked arguments."""
    tree = component_tree(image, connectivity, reverse=polarity == "bottom")
    level = node_levels(image, tree)
    entry, first, last = label_entries(tree.parent, reach(tree, connectivity))
    mean_height, entropy = measure_details(tree.parent, tree.area, _steps(level, tree.parent), first, last)
    shape = np.array(image.data.shape, dtype=np.int64)
    inner_faces, spread = measure_shapes(tree.node.ravel(), shape, tree.parent, tree.area)

    ndim = image.data.ndim
    area = tree.area[first].astype(np.int64)
    perimeter = 2 * (ndim * area - inner_faces[first])
    complexity = perimeter / area
    unit_ball = math.pi ** (ndim / 2) / math.gamma(ndim / 2 + 1)
    return HatScaleSpace(
        polarity=polarity,
        area=area,
        perimeter=perimeter,
        complexity=complexity,
        compactness=(complexity / ndim) ** ndim * area / unit_ball,
        inertia=(spread[first] / area + ndim / 12) / area ** (2 / ndim),
        mean_height=mean_height,
        entropy=entropy,
        base=level[tree.parent[first]],
        top=level[last],
        parent=entry[tree.parent[first]],
        _nodes=Image(tree.node, image.valid),
        _level=level,
        _entry=entry,
    )


def _steps(level: NDArray[Any], parent: NDArray[np.int32]) -> NDArray[np.float64]:
    """Each node's height above its parent. A root's means nothing."""
    if level.dtype.kind == "f":
        level = level.astype(np.promote_types(level.dtype, np.float64))
    with np.errstate(over="ignore"):
        step = heights(level, level[parent], height_dtype(level)).astype(np.float64)
    if np.isinf(step).any():
        raise ValueError("A hat's height overflows float64: scale the image down.")
    return step
