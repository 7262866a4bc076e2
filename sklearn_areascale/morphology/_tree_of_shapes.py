"""The self-dual tree, and its filter by area."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.checks import check_area, check_spacing, check_thresholds
from .._core.image import Image, check_image, check_size_for_shapes, holds_lazy, shape_of
from .._core.named import Frame, by_channel, is_named, one_channel
from ._component_tree import ComponentTree
from ._tree.self_dual import build_shapes


def tree_of_shapes(image: ArrayLike | Image, *, spacing: ArrayLike | None = None) -> ComponentTree:
    """Build the tree of shapes: the bright and the dark components, with their holes filled, in one tree.

    The negative of an image has the same tree. A shape's pixels are joined by faces, so at a saddle, where
    two pixels touch by a corner alone, the outer shape passes between them. The image is framed in the median
    level of its border, which is the root's. In a signal, the narrowest peak or pit is always the next
    shape. See :ref:`shapes`.

    Parameters
    ----------
    image : array_like
        A grey image of up to 3 dimensions, and any bool, integer or float dtype. Masked pixels are in no
        shape. Those that reach the border are part of the frame.
    spacing : float or sequence of float, optional
        A pixel's size along each axis. With it, the tree's lengths and areas are physical.

    Returns
    -------
    ComponentTree
        With the `polarity` "self-dual".

    References
    ----------
    - P. Monasse and F. Guichard, "Fast computation of a contrast-invariant image representation", IEEE
      Transactions on Image Processing, 2000.
    - T. Géraud, E. Carlinet, S. Crozet and L. Najman, "A quasi-linear algorithm to compute the tree of shapes
      of nD images", International Symposium on Mathematical Morphology, 2013.

    Examples
    --------
    >>> from sklearn_areascale.morphology import tree_of_shapes
    >>> tree = tree_of_shapes([[4, 9, 9, 9, 4, 4],
    ...                        [4, 9, 1, 9, 4, 0],
    ...                        [4, 9, 9, 9, 4, 4]])
    >>> tree.level, tree.parent, tree.area
    (array([0, 1, 9, 4]), array([ 3,  2,  3, -1], dtype=int32), array([ 1,  1,  9, 18]))
    """
    check_for_shapes(image, spacing)
    image, frame = one_channel(image, spacing)
    checked = check_image(image)
    check_spacing(spacing, checked.data.ndim)
    return ComponentTree(build_shapes(checked), checked, "self-dual", 1, spacing, frame)


def grain_filter(image: ArrayLike, area_threshold: float = 64, *, spacing: ArrayLike | None = None) -> Any:
    """Remove the bright and the dark shapes whose area, holes included, is below a threshold.

    Each takes the level of the smallest shape round it that stays. The filter of the negative is the negative
    of the filter, exactly, which neither :func:`area_open_close` nor :func:`area_close_open` can promise.

    Parameters
    ----------
    image : array_like
        As for :func:`tree_of_shapes`. Masked pixels stay masked. A DataArray is filtered channel by channel.
    area_threshold : float, default=64
        The least area that is kept, in pixels by default.
    spacing : float or sequence of float, optional
        A pixel's size along each axis. With it, `area_threshold` is a physical area (or volume).

    Returns
    -------
    ndarray
        The filtered image, in the shape and dtype of `image`.

    References
    ----------
    V. Caselles and P. Monasse, "Grain filters", Journal of Mathematical Imaging and Vision, 2002.

    Examples
    --------
    >>> from sklearn_areascale.morphology import grain_filter
    >>> grain_filter([4, 4, 0, 4, 4, 9, 9, 1, 9, 9, 4, 4], 2)
    array([4, 4, 4, 4, 4, 9, 9, 9, 9, 9, 4, 4])
    """
    check_area(area_threshold, "area_threshold")
    check_for_shapes(image, spacing)
    return by_channel(lambda grey: filter_grains(grey, [area_threshold], spacing)[0], image, spacing)


def filter_grains(image: Any, areas: Sequence[float], spacing: ArrayLike | None) -> NDArray[Any]:
    """The grain filter at each area, stacked. A larger one absorbs a smaller, so one tree serves all."""
    checked = check_image(image)
    thresholds = check_thresholds(areas, spacing, checked.data.ndim)
    tree, result = tree_of_shapes(checked), np.empty((len(areas), *checked.data.shape), checked.data.dtype)
    for level, least in zip(result, thresholds, strict=True):
        level[...] = np.ma.getdata(tree.filter(tree.area >= least))
    return checked.with_mask(result)


def check_for_shapes(image: Any, spacing: ArrayLike | None) -> None:
    """Refuse a lazy image or too large a one, without reading it."""
    if holds_lazy(image):
        raise TypeError(
            "The tree of shapes needs the whole image, so it refuses a Dask array. Pass image.compute(), or "
            "use area_open_close, or order='open-close', which are lazy."
        )
    if is_named(image):
        check_size_for_shapes(tuple(image.sizes[dim] for dim in Frame.of_grey(image, spacing).dims))
    else:
        check_size_for_shapes(shape_of(image.data if isinstance(image, Image) else image))
