"""Area openings and closings, and their scale spaces."""

from collections.abc import Iterable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from .._core.checks import check_connectivity, check_order, check_sizes, check_thresholds
from .._core.image import Image, check_image, is_lazy
from .._core.named import by_channel
from .._core.threads import count_threads
from ._area.cascade import Stops, plan_cascade, run_cascade
from ._area.tiles import AreaFilter
from ._tree_of_shapes import check_for_shapes, filter_grains


def area_opening(
    image: ArrayLike,
    area_threshold: float = 64,
    connectivity: int = 1,
    *,
    spacing: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Any:
    """Remove the bright objects whose area is below a threshold.

    Each pixel drops to the highest level at which it lies in a connected set of at least that area.
    No edge moves, and every value in the result is one of the image's.

    Parameters
    ----------
    image : array_like
        A grey image of any dimension and any bool, integer or float dtype. Masked pixels connect nothing
        and stay masked. A Dask array gives a lazy result, and a DataArray is filtered channel by channel.
    area_threshold : float, default=64
        The least area that is kept, in pixels by default. An image smaller than this becomes its own minimum.
        So does each separate region that a mask leaves.
    connectivity : int, default=1
        From 1 to ``image.ndim``: how many axes a step between neighbours may move along. In 2-D, 1 means 4
        neighbours and 2 means 8.
    spacing : float or sequence of float, optional
        A pixel's size along each axis. With it, `area_threshold` is a physical area (or volume).
    n_jobs : int, optional
        The number of threads, as in scikit-learn. The result does not depend on it. Dask arrays run on
        Dask's scheduler instead.

    Returns
    -------
    ndarray
        The filtered image, in the shape and dtype of `image`.

    References
    ----------
    L. Vincent, "Grayscale area openings and closings, their efficient implementation and applications",
    EURASIP Workshop on Mathematical Morphology and its Applications to Signal Processing, 1993.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_areascale.morphology import area_opening
    >>> area_opening(np.array([0, 9, 0, 5, 7, 5, 0]), 3)
    array([0, 0, 0, 5, 5, 5, 0])
    """
    return _filter(image, area_threshold, (False,), connectivity, spacing, n_jobs)


def area_closing(
    image: ArrayLike,
    area_threshold: float = 64,
    connectivity: int = 1,
    *,
    spacing: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Any:
    """Fill the dark objects whose area is below a threshold.

    This is :func:`area_opening` with the order of the grey levels reversed, and takes the same parameters.

    References
    ----------
    L. Vincent, "Grayscale area openings and closings, their efficient implementation and applications",
    EURASIP Workshop on Mathematical Morphology and its Applications to Signal Processing, 1993.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_areascale.morphology import area_closing
    >>> area_closing(np.array([9, 0, 9, 4, 2, 4, 9]), 3)
    array([9, 9, 9, 4, 4, 4, 9])
    """
    return _filter(image, area_threshold, (True,), connectivity, spacing, n_jobs)


def area_open_close(
    image: ArrayLike,
    area_threshold: float = 64,
    connectivity: int = 1,
    *,
    spacing: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Any:
    """Remove small bright objects, then fill small dark ones.

    This is :func:`area_opening` followed by :func:`area_closing`, and takes the same parameters.

    References
    ----------
    S. T. Acton and D. P. Mukherjee, "Scale space classification using area morphology", IEEE Transactions on
    Image Processing, 2000.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_areascale.morphology import area_open_close
    >>> area_open_close(np.array([5, 5, 9, 0, 9, 0, 5, 5]), 2)
    array([5, 5, 5, 0, 0, 0, 5, 5])
    """
    return _filter(image, area_threshold, (False, True), connectivity, spacing, n_jobs)


def area_close_open(
    image: ArrayLike,
    area_threshold: float = 64,
    connectivity: int = 1,
    *,
    spacing: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Any:
    """Fill small dark objects, then remove small bright ones.

    This is :func:`area_closing` followed by :func:`area_opening`, and takes the same parameters.

    References
    ----------
    S. T. Acton and D. P. Mukherjee, "Scale space classification using area morphology", IEEE Transactions on
    Image Processing, 2000.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_areascale.morphology import area_close_open
    >>> area_close_open(np.array([5, 5, 9, 0, 9, 0, 5, 5]), 2)
    array([5, 5, 9, 9, 9, 5, 5, 5])
    """
    return _filter(image, area_threshold, (True, False), connectivity, spacing, n_jobs)


def area_scale_space(
    image: ArrayLike | Image,
    scales: Iterable[float],
    order: str = "open-close",
    connectivity: int = 1,
    *,
    spacing: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Any:
    """The image with ever larger objects removed, bright and dark alike.

    The scales form a cascade: each is filtered from the image at the next smaller scale, so the image at
    one scale depends on which smaller scales were asked for.

    Parameters
    ----------
    image : array_like
        As for :func:`area_opening`.
    scales : sequence of float
        Area thresholds, in any order and without repeats. Scale 0 is the image itself.
    order : {"open-close", "close-open", "self-dual"}, default="open-close"
        Which filter comes first at each scale. "self-dual" is the :func:`grain_filter`, whose result at one
        scale depends on no other. It runs on one thread, needs ``connectivity=1``, and takes no Dask array.
    connectivity : int, default=1
        As for :func:`area_opening`.
    spacing : float or sequence of float, optional
        A pixel's size along each axis. With it, the `scales` are physical areas (or volumes).
    n_jobs : int, optional
        As for :func:`area_opening`.

    Returns
    -------
    ndarray of shape (n_scales, ...)
        The image at each scale, in the order of `scales` and the dtype of `image`.

    References
    ----------
    S. T. Acton and D. P. Mukherjee, "Scale space classification using area morphology", IEEE Transactions on
    Image Processing, 2000. Equations 2 and 3.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_areascale.morphology import area_scale_space
    >>> area_scale_space(np.array([0, 0, 9, 0, 0, 9, 9, 0, 0]), (0, 2, 3))
    array([[0, 0, 9, 0, 0, 9, 9, 0, 0],
           [0, 0, 0, 0, 0, 9, 9, 0, 0],
           [0, 0, 0, 0, 0, 0, 0, 0, 0]])
    """
    check_order(order, connectivity)
    areas = check_sizes(scales, "scales", allow_zero=True)
    if order == "self-dual":
        count_threads(n_jobs)
        check_for_shapes(image, spacing)
        return by_channel(lambda grey: filter_grains(grey, areas, spacing), image, spacing, scale=areas)
    closings = (False, True) if order == "open-close" else (True, False)
    return by_channel(
        lambda grey: _run(grey, areas, closings, connectivity, spacing, n_jobs), image, spacing, scale=areas
    )


def _filter(
    image: Any,
    area: float,
    closings: tuple[bool, ...],
    connectivity: int,
    spacing: ArrayLike | None,
    n_jobs: int | None,
) -> Any:
    return by_channel(
        lambda grey: _run(grey, [area], closings, connectivity, spacing, n_jobs)[0], image, spacing
    )


def _run(
    image: Any,
    areas: Sequence[float],
    closings: tuple[bool, ...],
    connectivity: int,
    spacing: ArrayLike | None,
    n_jobs: int | None,
) -> Any:
    """The image at each of the `areas` of a cascade, stacked. See `plan_cascade` for `closings`."""
    if is_lazy(image):
        # Dask is optional, so it is imported only for an image that is one of its arrays.
        from ._area.lazy import check_lazy_image, run_lazy_cascade

        lazy = check_lazy_image(image)
        return run_lazy_cascade(lazy, *_plan(areas, closings, connectivity, spacing, lazy.ndim))
    checked = check_image(image)
    steps, stops = _plan(areas, closings, connectivity, spacing, checked.data.ndim)
    return checked.with_mask(run_cascade(checked, steps, stops, n_jobs))


def _plan(
    areas: Sequence[float],
    closings: tuple[bool, ...],
    connectivity: int,
    spacing: ArrayLike | None,
    ndim: int,
) -> tuple[list[AreaFilter], Stops]:
    """Check the parameters against the image's dimension, and plan the cascade in whole pixels."""
    thresholds = check_thresholds(areas, spacing, ndim)
    return plan_cascade(thresholds, closings, check_connectivity(connectivity, ndim))
