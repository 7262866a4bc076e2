"""Objects, with no threshold to give."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.checks import POLARITIES, check_choice, check_connectivity, check_non_negative, check_spacing
from .._core.grid import SIZE_TOLERANCE
from .._core.image import Image, check_finite, check_image, colour_axis
from .._core.threads import count_threads
from ._objects.edges import find_edges
from ._objects.levels import Levels, read_levels
from ._objects.lightness import edges_only
from ._objects.outlines import fill_pinholes, refine_outlines
from ._objects.selection import (
    Selection,
    evidence,
    label_pixels,
    select_components,
    select_level,
    with_dim_neighbours,
)


def label_objects(
    image: ArrayLike | Image,
    polarity: str = "auto",
    connectivity: int = 1,
    *,
    min_area: float | None = None,
    max_area: float | None = None,
    spacing: ArrayLike | None = None,
    return_polarity: bool = False,
    n_jobs: int | None = None,
) -> Any:
    """Find the objects of an image under uneven light, texture and noise, with no threshold to give.

    An object is a component of the image whose outline is steep. The blur and the slope that makes an edge
    come from the image itself, so its dtype, brightness and contrast do not matter. A blank image, or one of
    noise, has no objects. Objects that touch with no valley between them are one. See :ref:`objects`.

    Parameters
    ----------
    image : array_like
        A grey image of any dimension and any bool, integer or float dtype. Masked pixels are in no object.
    polarity : {"auto", "top", "bottom"}, default="auto"
        Whether the objects are bright ("top") or dark ("bottom"). "auto" takes the side of the edges that is
        in separate pieces, and leaves the one that reaches across the image as the background.
    connectivity : int, default=1
        How many axes a step within an object may move along: in 2-D, 1 means 4 neighbours and 2 means 8.
    min_area : float, optional
        Leave out smaller objects. By default, specks of under 6 pixels are noise (3 in a signal, and 12 in a
        volume).
    max_area : float, optional
        Leave out larger objects.
    spacing : float or sequence of float, optional
        A pixel's size along each axis. With it, `min_area` and `max_area` are physical, and thick slices are
        blurred less.
    return_polarity : bool, default=False
        Whether to return the polarity too.
    n_jobs : int, optional
        The number of threads that build the component trees. The result does not depend on it.

    Returns
    -------
    labels : ndarray of int32
        Of the image's shape: 0 on the background, and 1 to n on the objects, in the order of their first
        pixels. Masked pixels are a plain 0, so that :func:`skimage.measure.regionprops_table` takes it.
    polarity : {"top", "bottom", "auto"}
        Only with `return_polarity`. It stays "auto" if there are no objects to decide it.

    See Also
    --------
    sklearn_areascale.SizeSegmenter : Sorts these objects by size, and takes colour.

    Examples
    --------
    >>> from skimage.data import coins
    >>> from sklearn_areascale.morphology import label_objects
    >>> int(label_objects(coins()).max())
    24
    >>> labels, polarity = label_objects(255 - coins(), min_area=2200, return_polarity=True)
    >>> int(labels.max()), polarity
    (4, 'bottom')
    """
    check_choice(polarity, "polarity", ("auto", *POLARITIES))
    checked = check_image(image)
    shape = checked.data.shape
    if (
        not isinstance(image, Image)
        and len(shape) == 3
        and colour_axis(shape)
        and shape[2] > 2
        and np.array(spacing).size < 3
    ):
        raise ValueError(
            f"The image has shape {shape}, so its last axis probably holds colours. Pass one channel or "
            "skimage.color.rgb2gray(image), or use SizeSegmenter(channel_axis=-1). If it is a thin volume, "
            "put its slices first: numpy.moveaxis(image, -1, 0)."
        )
    connectivity = check_connectivity(connectivity, len(shape))
    sides = check_spacing(spacing, len(shape))
    axes = [axis for axis, side in enumerate(shape) if side > 1]
    limits = _check_limits(min_area, max_area, sides.prod(), len(axes))
    n_threads = count_threads(n_jobs)
    check_finite(checked, "label_objects")

    labels = np.zeros(shape, np.int32)
    if checked.n_pixels > 1:
        squeezed = Image(checked.data.squeeze(), None if checked.valid is None else checked.valid.squeeze())
        levels = read_levels(squeezed, sides[axes], limits.speck)
        found = levels and _find(levels, polarity, min(connectivity, len(axes)), limits, n_threads)
        if found and (allowed := np.append(False, limits.allow(found[0]))).any():
            numbers = allowed * np.cumsum(allowed, dtype=np.int32)
            labels, polarity = numbers[found[0]].reshape(shape), found[1]
    return (labels, polarity) if return_polarity else labels


class _Limits(NamedTuple):
    """Areas in pixels: the least that is not noise, and the least and the greatest of an object."""

    speck: int
    least: float
    greatest: float

    def allow(self, labels: NDArray[np.int32]) -> NDArray[np.bool_]:
        """Whether each object, from label 1 on, is within them."""
        areas = np.bincount(labels.ravel())[1:]
        return (areas >= self.least) & (areas <= self.greatest)


def _check_limits(min_area: Any, max_area: Any, pixel_area: float, ndim: int) -> _Limits:
    least = 0.0 if min_area is None else check_non_negative(min_area, "min_area")
    greatest = math.inf if max_area in (None, math.inf) else check_non_negative(max_area, "max_area")
    if least > greatest:
        raise ValueError(f"min_area ({min_area}) is above max_area ({max_area}), so no object could be kept.")
    # An object of exactly the limit is kept, however the division rounds.
    least, greatest = least / pixel_area * (1 - SIZE_TOLERANCE), greatest / pixel_area * (1 + SIZE_TOLERANCE)
    speck = 3 * 2 ** max(ndim - 1, 0)
    if min_area is None:
        return _Limits(speck, speck, greatest)
    return _Limits(math.ceil(min(speck, least)), least, greatest)


def _find(
    levels: Levels, polarity: str, connectivity: int, limits: _Limits, n_jobs: int
) -> tuple[NDArray[np.int32], str] | None:
    """The objects of any size. The limits only say which of them decide the polarity."""

    def likelier(select: Callable[[str], Selection]) -> Selection:
        if polarity != "auto":
            return select(polarity)
        return max(
            map(select, POLARITIES), key=lambda each: evidence(each, limits.allow(each.labels), levels.valid)
        )

    if levels.is_binary:
        found = likelier(lambda each: select_level(levels, each, connectivity))
        return found.labels, found.polarity
    edges = find_edges(levels)
    if edges is None:
        return None
    flat = edges_only(levels, edges)
    found = likelier(lambda each: select_components(flat, levels, edges, each, connectivity, n_jobs))
    bright = flat if found.polarity == "top" else -flat
    labels = with_dim_neighbours(found.labels, bright, levels, edges, connectivity, n_jobs)
    inside = fill_pinholes(
        refine_outlines(labels, bright, levels.valid, connectivity), levels.valid, connectivity
    )
    return label_pixels(inside, connectivity), found.polarity
