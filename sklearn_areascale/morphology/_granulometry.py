"""How much of an image disappears at each scale."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.checks import ORDERS, check_area, check_choice, check_connectivity
from .._core.grid import padded_grid
from .._core.image import MAX_PIXELS, Image, check_finite, check_image
from .._core.keys import has_keys, rank, to_keys
from .._kernels.area.sieve import Sieve

# Keys are made this many at a time, so that their temporary arrays stay in the cache.
SLAB_PIXELS = 2**16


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

    References
    ----------
    S. T. Acton and D. P. Mukherjee, "Scale space classification using area morphology", IEEE Transactions on
    Image Processing, 2000. Equation 16.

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
    check_finite(checked, "the granulometry")
    curve = np.zeros(length, np.result_type(checked.data.dtype, np.float64))
    if min(length, checked.n_pixels) > 1:
        _flat_zones(checked, connectivity).run(curve, checked.n_pixels, order == "open-close")
    return curve


def _flat_zones(image: Image, connectivity: int) -> Sieve:
    data, grid = image.data, padded_grid(image.data.shape, connectivity)
    if math.prod(grid.padded_shape) + 2 * grid.margin > MAX_PIXELS:
        raise ValueError(
            f"With a border around it, an image of shape {data.shape} has more than {MAX_PIXELS:,} pixels, "
            "the granulometry's limit. Measure it in parts."
        )
    is_float, values = data.dtype.kind == "f", None
    if not has_keys(data.dtype):
        values, data = rank(data.astype(np.longdouble, copy=False))
    is_outside = grid.pad(0 if image.valid is None else ~image.valid, 1, np.uint8)
    keys = np.zeros(len(is_outside), np.uint64)
    n_rows = math.ceil(SLAB_PIXELS * len(data) / data.size)
    for start in range(0, len(data), n_rows):
        slab = data[start : start + n_rows]
        # Masked pixels may hold signalling NaNs, which warn when they are widened.
        with np.errstate(invalid="ignore"):
            slab = slab.astype(np.float64, copy=False) if slab.dtype.kind == "f" else slab
        grid.inside(keys)[start : start + n_rows] = to_keys(slab)
    return Sieve(keys, is_outside, grid.neighbours, is_float, values)
