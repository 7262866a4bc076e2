"""Openings and closings by the longest side of the bounding box."""

from typing import Any

from numpy.typing import ArrayLike, NDArray

from .._core.checks import check_area
from .._core.grid import SIZE_TOLERANCE
from .._core.named import by_channel
from ._component_tree import component_tree


def diameter_opening(
    image: ArrayLike,
    diameter_threshold: float = 8,
    connectivity: int = 1,
    *,
    spacing: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> NDArray[Any]:
    """Remove the bright objects whose bounding box has no side as long as a threshold.

    Unlike an area opening, this keeps what is long and thin.

    Parameters
    ----------
    image : array_like
        A grey image of any dimension and real dtype. Masked pixels connect nothing and stay masked.
    diameter_threshold : float, default=8
        The least length that is kept, in pixels by default. An image shorter than this becomes its own
        minimum. So does each separate region that a mask leaves.
    connectivity : int, default=1
        How many axes a step to a neighbour may move along: in 2-D, 1 means 4 neighbours and 2 means 8.
    spacing : float or sequence of float, optional
        A pixel's size along each axis. With it, `diameter_threshold` is a physical length.
    n_jobs : int, optional
        The number of threads. The result does not depend on it.

    Returns
    -------
    ndarray
        The filtered image, in the shape and dtype of `image`.

    References
    ----------
    T. Walter and J.-C. Klein, "Automatic detection of microaneurysms in color fundus images of the human
    retina by means of the bounding box closing", Medical Data Analysis, Lecture Notes in Computer Science
    2526, 2002.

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
    return _filter(image, "top", diameter_threshold, connectivity, spacing, n_jobs)


def diameter_closing(
    image: ArrayLike,
    diameter_threshold: float = 8,
    connectivity: int = 1,
    *,
    spacing: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> NDArray[Any]:
    """Fill the dark objects whose bounding box has no side as long as a threshold.

    This is :func:`diameter_opening` with the order of the grey levels reversed, and the same parameters.

    References
    ----------
    T. Walter and J.-C. Klein, "Automatic detection of microaneurysms in color fundus images of the human
    retina by means of the bounding box closing", Medical Data Analysis, Lecture Notes in Computer Science
    2526, 2002.

    Examples
    --------
    >>> from sklearn_areascale.morphology import diameter_closing
    >>> diameter_closing([9, 0, 9, 4, 2, 4, 9], 3)
    array([9, 9, 9, 4, 4, 4, 9])
    """
    return _filter(image, "bottom", diameter_threshold, connectivity, spacing, n_jobs)


def _filter(
    image: ArrayLike,
    polarity: str,
    threshold: float,
    connectivity: int,
    spacing: ArrayLike | None,
    n_jobs: int | None,
) -> NDArray[Any]:
    n_pixels = check_area(threshold, "diameter_threshold")
    least = n_pixels if spacing is None else float(threshold) * (1 - SIZE_TOLERANCE)

    def run(grey: ArrayLike) -> NDArray[Any]:
        tree = component_tree(grey, polarity, connectivity, spacing=spacing, n_jobs=n_jobs)
        return tree.filter(tree.diameter >= least)

    return by_channel(run, image, spacing)
