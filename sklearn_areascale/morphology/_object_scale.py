"""The object at each pixel, and its size."""

from typing import Any

from numpy.typing import ArrayLike, NDArray

from .._core.checks import POLARITIES
from .._core.image import check_image
from .._core.named import one_channel
from ._component_tree import component_tree
from ._look_up import look_up


def object_scale(
    image: ArrayLike, connectivity: int = 1, *, spacing: ArrayLike | None = None, n_jobs: int | None = None
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Measure the bright and the dark object that each pixel belongs to.

    A pixel is part of a bright object where its ascending scale is the smaller, of a dark one where its
    descending scale is, and a boundary point where they are equal.

    Parameters
    ----------
    image : array-like
        Of any real dtype and number of dimensions. Masked pixels join nothing, and come back masked.
    connectivity : int, default=1
        How many axes a step to a neighbour may move along: in 2-D, 1 means 4 neighbours and 2 means 8.
    spacing : float or sequence of float, optional
        A pixel's size along each axis. With it, the areas are physical, and float64.
    n_jobs : int, optional
        The number of threads. The result does not depend on it.

    Returns
    -------
    ascending : ndarray of int64
        For each pixel, the area of the connected set around it that is at least as bright as it is.
    descending : ndarray of int64
        The same for the set that is at least as dark.

    References
    ----------
    S. T. Acton and D. P. Mukherjee, "Scale space classification using area morphology", IEEE Transactions on
    Image Processing, 2000. Definitions 1 and 2.

    Examples
    --------
    >>> from sklearn_areascale.morphology import object_scale
    >>> ascending, descending = object_scale([0, 0, 5, 9, 5, 0])
    >>> ascending
    array([6, 6, 3, 1, 3, 6])
    >>> descending
    array([2, 2, 3, 6, 2, 1])
    """
    image, frame = one_channel(image, spacing)
    checked = check_image(image)
    trees = (
        component_tree(checked, polarity, connectivity, spacing=spacing, n_jobs=n_jobs)
        for polarity in POLARITIES
    )
    ascending, descending = (checked.with_mask(look_up(tree.area, tree.node_map, fill=0)) for tree in trees)
    return (
        (ascending, descending)
        if frame is None
        else (frame.label_map(ascending), frame.label_map(descending))
    )
