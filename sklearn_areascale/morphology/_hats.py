"""The hat scale space by the tree algorithm of Jalba, Roerdink and Wilkinson (their section 3)."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.heights import float_heights, height_dtype, heights
from .._core.image import Image, check_finite, check_image
from .._core.named import one_channel
from .._kernels.tree.hats import label_entries, measure_details
from ._component_tree import ComponentTree, component_tree
from ._look_up import look_up
from ._tree.reach import reach


@dataclass(frozen=True, eq=False, repr=False)
class HatScaleSpace:
    """The hats of one image, as one array for each attribute. Made by :func:`hat_scale_space`.

    An entry's *support* is a connected component of a level set. Its *detail* is the part of the image
    between its `base` and its `top`, on that support. An entry comes before the one that encloses it. With a
    `spacing`, `area` and `perimeter` are physical sizes, in float64.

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

    References
    ----------
    A. C. Jalba, J. B. T. M. Roerdink and M. H. F. Wilkinson, "Morphological hat-transform scale spaces and
    their use in texture classification", International Conference on Image Processing, 2003. Section 3.
    """

    polarity: str
    area: NDArray[Any]
    perimeter: NDArray[Any]
    complexity: NDArray[np.float64]
    compactness: NDArray[np.float64]
    inertia: NDArray[np.float64]
    mean_height: NDArray[np.float64]
    entropy: NDArray[np.float64]
    base: NDArray[Any]
    top: NDArray[Any]
    parent: NDArray[np.int32]
    # The tree, its mask, and each node's entry.
    _tree: ComponentTree = field(kw_only=True)
    _valid: NDArray[np.bool_] | None = field(kw_only=True)
    _entry: NDArray[np.int32] = field(kw_only=True)

    @property
    def height(self) -> NDArray[Any]:
        """The distance from `base` to `top`, which unlike their difference never wraps."""
        return heights(self.top, self.base, height_dtype(self._tree.level))

    def __len__(self) -> int:
        return len(self.area)

    def __repr__(self) -> str:
        return f"<HatScaleSpace of {len(self)} {self.polarity} hats, shape {self._tree.node_map.shape}>"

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
        entries = look_up(self._entry, self._tree.node_map, fill=-1)
        return Image(entries, self._valid).with_mask(entries)

    def reconstruct(self, keep: ArrayLike | None = None) -> NDArray[Any]:
        """Rebuild the image from its minimum (or maximum, for bottom hats) and the entries' details.

        Each hat is kept or removed whole. For attribute filters, see `ComponentTree.filter`.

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
        keep = np.ones(len(self), bool) if keep is None else np.asarray(keep)
        if keep.shape != (len(self),) or (keep.size and keep.dtype != bool):
            raise ValueError(
                f"keep must hold one boolean for each of the {len(self)} entries, such as hats.area > 10, "
                f"but it has shape {keep.shape} and dtype {keep.dtype}."
            )
        return self._tree.filter(np.append(keep.astype(bool), True)[self._entry], "subtractive")


def hat_scale_space(
    image: ArrayLike | Image,
    polarity: str = "top",
    connectivity: int = 1,
    *,
    spacing: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> HatScaleSpace:
    """Split an image into nested hats, and measure each one's size, shape and height.

    A new hat starts where the max-tree forks, and where a peak rises from a plateau. This takes linear time.

    Parameters
    ----------
    image : array_like
        Finite grey levels, in any number of dimensions. Masked pixels are no part of the image, and each
        separate region that they leave is an image of its own.
    polarity : {"top", "bottom"}, default="top"
        Whether to describe peaks or pits.
    connectivity : int, default=1
        How many axes a step to a neighbour may move along: in 2-D, 1 means 4 neighbours and 2 means 8.
    spacing : float or sequence of float, optional
        A pixel's size along each axis. With it, areas, perimeters and the shape measures are physical.
    n_jobs : int, optional
        The number of threads. The result does not depend on it.

    Returns
    -------
    HatScaleSpace
        The entries. A flat image has none.

    References
    ----------
    A. C. Jalba, J. B. T. M. Roerdink and M. H. F. Wilkinson, "Morphological hat-transform scale spaces and
    their use in texture classification", International Conference on Image Processing, 2003. Section 3.

    Examples
    --------
    >>> from sklearn_areascale.morphology import hat_scale_space
    >>> hats = hat_scale_space([0, 0, 1, 1, 4, 1, 1, 0, 0])
    >>> hats.area, hats.base, hats.mean_height
    (array([1, 5]), array([1, 0]), array([3., 1.]))
    """
    checked = check_image(one_channel(image, spacing)[0])
    check_finite(checked, "a hat")
    tree = component_tree(checked, polarity, connectivity, spacing=spacing, n_jobs=n_jobs)
    entry, first, last = label_entries(tree.parent, reach(tree.node_map, tree.parent, tree.connectivity))
    mean_height, entropy = measure_details(tree.parent, tree._nodes.n_pixels, _steps(tree), first, last)

    ndim, beneath = checked.data.ndim, look_up(tree.parent, first)
    inertia, area, perimeter = (
        look_up(values, first) for values in (tree.inertia, tree.area, tree.perimeter)
    )
    complexity = perimeter / area
    unit_ball = math.pi ** (ndim / 2) / math.gamma(ndim / 2 + 1)
    return HatScaleSpace(
        polarity=polarity,
        area=area,
        perimeter=perimeter,
        complexity=complexity,
        compactness=(complexity / ndim) ** ndim * area / unit_ball,
        inertia=inertia,
        mean_height=mean_height,
        entropy=entropy,
        base=look_up(tree.level, beneath),
        top=look_up(tree.level, last),
        parent=look_up(entry, beneath),
        _tree=tree,
        _valid=checked.valid,
        _entry=entry,
    )


def _steps(tree: ComponentTree) -> NDArray[np.float64]:
    """Each node's height above its parent. The value at a root is not used."""
    with np.errstate(over="ignore"):
        step = float_heights(tree.level, look_up(tree.level, np.maximum(tree.parent, 0))).astype(
            np.float64, copy=False
        )
    if np.isinf(step).any():
        raise ValueError("A hat's height overflows float64: scale the image down.")
    return step
