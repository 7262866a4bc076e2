"""Openings and closings by the longest side of the bounding box."""

from typing import Any

from numpy.typing import ArrayLike, NDArray

from .._core.checks import check_area
from ._component_tree import component_tree


def diameter_opening(image: ArrayLike, diameter_threshold: float = 8, connectivity: int = 1) -> NDArray[Any]:
    """Remove the bright objects whose bounding box has no side as long as a threshold.

    Unlike an area opening, this keeps what is long and thin. For physical lengths, filter a
    :func:`component_tree` with a `spacing` by its `diameter`.

    Parameters
    ----------
    image : array_like
        A grey image of any dimension and real dtype. Masked pixels connect nothing and stay masked.
    diameter_threshold : float, default=8
        The least length that is kept, in pixels. A region shorter than this becomes its own minimum.
    connectivity : int, default=1
        How many axes a step to a neighbour may move along: in 2-D, 1 means 4 neighbours and 2 means 8.

    Returns
    -------
    ndarray
        The filtered image, in the shape and dtype of `image`.

    Examples
    --------
    >>> from sklearn_areascale.morphology import diameter_opening
    >>> diameter_opening([[9, 9, 0, 7],
    ...                   [9, 9, 0, 7],
    ...                   [0, 0, 0, 7]], 3)
    array([[0, 0, 0, 7],
           [0, 0, 0, 7],
           [0, 0, 0, 7]])
    """
    return _filter(image, "top", diameter_threshold, connectivity)


def diameter_closing(image: ArrayLike, diameter_threshold: float = 8, connectivity: int = 1) -> NDArray[Any]:
    """Fill the dark objects whose bounding box has no side as long as a threshold.

    This is :func:`diameter_opening` with the order of the grey levels reversed, and the same parameters.

    Examples
    --------
    >>> from sklearn_areascale.morphology import diameter_closing
    >>> diameter_closing([9, 0, 9, 4, 2, 4, 9], 3)
    array([9, 9, 9, 4, 4, 4, 9])
    """
    return _filter(image, "bottom", diameter_threshold, connectivity)


def _filter(image: ArrayLike, polarity: str, threshold: float, connectivity: int) -> NDArray[Any]:
    least = check_area(threshold, "diameter_threshold")
    tree = component_tree(image, polarity, connectivity)
    return tree.filter(tree.diameter >= least)
