"""How much of an image disappears at each scale."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.checks import ORDERS, check_area, check_choice, check_connectivity
from .._core.grid import neighbour_steps
from .._core.image import MAX_PIXELS, Image, check_finite, check_image
from .._core.keys import has_keys, to_keys
from .._kernels.area.sieve import Sieve

_INSIDE, _BORDER, _MASKED = range(3)


def granulometry(
    image: ArrayLike, max_scale: float | None = None, order: str = "open-close", connectivity: int = 1
) -> NDArray[np.floating[Any]]:
    """Measure the mean change of grey level between each scale and the next.

    With ``I(s)`` the image at scale ``s`` of the cascade through every integer scale, the curve is
    ``G[s] = mean(abs(I(s + 1) - I(s)))``. A bright or dark object of ``a`` pixels shows at ``G[a]``. The
    whole curve is exact, and comes from one pass over the image.

    Parameters
    ----------
    image : array-like
        Finite grey levels, of any real dtype and number of dimensions. Masked pixels are no part of the
        image, and do not count in the mean.
    max_scale : int, optional
        Length of the curve. By default the number of pixels, from which on the curve is zero.
    order : {"open-close", "close-open"}, default="open-close"
        Whether bright or dark objects go first at each scale.
    connectivity : int, default=1
        How many axes a step to a neighbour may move along: in 2-D, 1 means 4 neighbours and 2 means 8.

    Returns
    -------
    ndarray of shape (max_scale,)
        The curve, in grey levels: float64, or long double if the image is.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_areascale.morphology import granulometry
    >>> image = np.zeros((10, 10), dtype=np.uint8)
    >>> image[2:4, 3:6] = 50
    >>> granulometry(image, max_scale=8)
    array([0., 0., 0., 0., 0., 0., 3., 0.])
    """
    checked = check_image(image)
    check_choice(order, "order", ORDERS)
    connectivity = check_connectivity(connectivity, checked.data.ndim)
    length = checked.n_pixels if max_scale is None else check_area(max_scale, "max_scale")
    if length > MAX_PIXELS:
        raise ValueError(
            f"max_scale is the length of the curve, at most {MAX_PIXELS:,}, not {max_scale}. Leave it out to "
            "get every scale at which the image can change."
        )
    return sieve_curves(checked, length, order, connectivity, by_polarity=False)[0]


def sieve_curves(
    image: Image, length: int, order: str, connectivity: int, *, by_polarity: bool
) -> NDArray[np.floating[Any]]:
    """The granulometry as one row, or `by_polarity` as two: the bright objects' share, and the dark ones'."""
    check_finite(image, "the granulometry")
    curves = np.zeros((1 + by_polarity, length), np.float64 if has_keys(image.data.dtype) else np.longdouble)
    if min(length, image.n_pixels) > 1:
        _flat_zones(image, connectivity).run(curves[0], curves[-1], image.n_pixels, order == "open-close")
    return curves


def _flat_zones(image: Image, connectivity: int) -> Sieve:
    # Axes of length 1 hold no neighbours, and would put every pixel on the border.
    data = image.data.squeeze()
    place = np.full(data.shape, _BORDER, np.uint8)
    place[(slice(1, -1),) * data.ndim] = _INSIDE
    if image.valid is not None:
        place[~image.valid.squeeze()] = _MASKED
    keys: NDArray[np.integer[Any]]
    is_float, levels = data.dtype.kind == "f", None
    if has_keys(data.dtype):
        # Masked pixels may hold signalling NaNs, which warn when they are widened.
        with np.errstate(invalid="ignore"):
            keys = to_keys(data.astype(np.float64, copy=False) if is_float else data)
    else:
        levels, keys = np.unique(data.astype(np.longdouble, copy=False), return_inverse=True)
    return Sieve(
        keys.astype(np.uint64, copy=False).reshape(-1),
        place.reshape(-1),
        np.array(data.shape, np.int64),
        neighbour_steps(data.ndim, min(connectivity, data.ndim)),
        is_float,
        levels,
    )
