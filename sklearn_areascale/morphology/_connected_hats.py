"""The connected top hat of Jalba, Roerdink and Wilkinson (definitions 5 and 6), and its dual."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.checks import POLARITIES, check_choice, check_connectivity
from .._core.heights import height_dtype, heights
from .._core.image import Image, check_finite, check_image
from .._core.named import by_channel, one_channel
from .._core.threads import count_threads
from .._kernels.tree.hats import cut_peaks
from ._component_tree import component_tree
from ._look_up import look_up
from ._tree.reach import reach


def connected_top_hat(image: ArrayLike, connectivity: int = 1, *, n_jobs: int | None = None) -> NDArray[Any]:
    """The top of every peak, down to the first level at which it grows by more than one ring of pixels.

    Parameters
    ----------
    image : array_like
        Finite grey levels, in any number of dimensions. Masked pixels are no part of the image.
    connectivity : int, default=1
        How many axes a step to a neighbour may move along: in 2-D, 1 means 4 neighbours and 2 means 8.
    n_jobs : int, optional
        The number of threads. The result does not depend on it.

    Returns
    -------
    ndarray
        Heights, masked where the image is. They have the image's dtype unless its range of values does
        not fit in that: then signed integers become unsigned, and floats twice as wide.

    See Also
    --------
    iter_hats : This hat, and those of what is left.
    hat_scale_space : The tree algorithm, which takes a smooth slope whole.

    References
    ----------
    A. C. Jalba, J. B. T. M. Roerdink and M. H. F. Wilkinson, "Morphological hat-transform scale spaces and
    their use in texture classification", International Conference on Image Processing, 2003. Section 2.

    Examples
    --------
    >>> from sklearn_areascale.morphology import connected_top_hat
    >>> connected_top_hat([0, 0, 2, 5, 3, 6, 2, 0, 0])
    array([0, 0, 0, 2, 0, 3, 0, 0, 0])
    """
    return by_channel(lambda grey: _first_hat(grey, "top", connectivity, n_jobs), image, fill=np.nan)


def connected_bottom_hat(
    image: ArrayLike, connectivity: int = 1, *, n_jobs: int | None = None
) -> NDArray[Any]:
    """The depth of the bottom of every pit: the dual of :func:`connected_top_hat`.

    Parameters
    ----------
    image : array_like
        Finite grey levels, in any number of dimensions. Masked pixels are no part of the image.
    connectivity : int, default=1
        How many axes a step to a neighbour may move along: in 2-D, 1 means 4 neighbours and 2 means 8.
    n_jobs : int, optional
        The number of threads. The result does not depend on it.

    Returns
    -------
    ndarray
        Depths, which are not negative, with the dtype and mask that :func:`connected_top_hat` gives.

    References
    ----------
    A. C. Jalba, J. B. T. M. Roerdink and M. H. F. Wilkinson, "Morphological hat-transform scale spaces and
    their use in texture classification", International Conference on Image Processing, 2003. Section 2.

    Examples
    --------
    >>> from sklearn_areascale.morphology import connected_bottom_hat
    >>> connected_bottom_hat([6, 6, 4, 1, 3, 0, 4, 6, 6])
    array([0, 0, 0, 2, 0, 3, 0, 0, 0])
    """
    return by_channel(lambda grey: _first_hat(grey, "bottom", connectivity, n_jobs), image, fill=np.nan)


def iter_hats(
    image: ArrayLike, polarity: str = "top", connectivity: int = 1, *, n_jobs: int | None = None
) -> Iterator[NDArray[Any]]:
    """Take off one connected hat after another, until the image is flat.

    The top hats add up to the image less its minimum, and the bottom hats to its maximum less the image.
    Each takes time in proportion to the number of pixels.

    Parameters
    ----------
    image : array_like
        Finite grey levels, in any number of dimensions. Masked pixels are no part of the image.
    polarity : {"top", "bottom"}, default="top"
        Whether to take off peaks or to fill pits.
    connectivity : int, default=1
        How many axes a step to a neighbour may move along: in 2-D, 1 means 4 neighbours and 2 means 8.
    n_jobs : int, optional
        The number of threads. The result does not depend on it.

    Returns
    -------
    iterator of ndarray
        The hats, with the dtype and mask that :func:`connected_top_hat` gives. A flat image has none.

    References
    ----------
    A. C. Jalba, J. B. T. M. Roerdink and M. H. F. Wilkinson, "Morphological hat-transform scale spaces and
    their use in texture classification", International Conference on Image Processing, 2003. Section 2.

    Examples
    --------
    >>> from sklearn_areascale.morphology import iter_hats
    >>> for hat in iter_hats([0, 0, 2, 5, 3, 6, 2, 0, 0]):
    ...     print(hat)
    [0 0 0 2 0 3 0 0 0]
    [0 0 2 3 3 3 2 0 0]
    """
    image, frame = one_channel(image)
    checked = _check(image, polarity, connectivity)
    # Checked and copied now rather than at the first step, by when the caller may have changed the array.
    copy = Image(checked.data.copy(), checked.valid)
    hats = _hats(copy, polarity, connectivity, _hat_dtype(checked), count_threads(n_jobs))
    return hats if frame is None else (frame.levels(hat, fill=np.nan) for hat in hats)


def _check(image: ArrayLike, polarity: str, connectivity: int) -> Image:
    check_choice(polarity, "polarity", POLARITIES)
    checked = check_image(image)
    check_connectivity(connectivity, checked.data.ndim)
    check_finite(checked, "a hat")
    return checked


def _first_hat(image: ArrayLike, polarity: str, connectivity: int, n_jobs: int | None) -> NDArray[Any]:
    checked = _check(image, polarity, connectivity)
    dtype = _hat_dtype(checked)
    hat = next(_hats(checked, polarity, connectivity, dtype, n_jobs), None)
    return checked.with_mask(np.zeros(checked.data.shape, dtype)) if hat is None else hat


def _hat_dtype(image: Image) -> np.dtype[Any]:
    return height_dtype(image.data if image.valid is None else image.data[image.valid])


def _hats(
    image: Image, polarity: str, connectivity: int, dtype: np.dtype[Any], n_jobs: int | None
) -> Iterator[NDArray[Any]]:
    while True:
        tree = component_tree(image, polarity, connectivity, n_jobs=n_jobs)
        if not (tree.parent >= 0).any():
            return
        lowered = tree.level[cut_peaks(tree.parent, reach(tree.node_map, tree.parent, connectivity))]
        yield image.with_mask(look_up(heights(tree.level, lowered, dtype), tree.node_map, fill=0))
        image = Image(look_up(lowered, tree.node_map, fill=0), image.valid)
