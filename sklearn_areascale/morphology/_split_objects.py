"""Part the touching objects of a mask."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.checks import check_spacing
from .._core.image import check_image
from .._core.named import one_channel
from ._objects.necks import split_at_necks, touches_higher
from ._objects.zones import label_zones

# A neck is under this share of the width on both sides. Two discs have one until their centres are
# a radius apart.
NARROWING = 0.88


def split_objects(labels: ArrayLike, *, spacing: ArrayLike | None = None) -> NDArray[np.int32]:
    """Part the objects of a mask or a label image at their necks.

    A neck is where an object is clearly narrower than on both sides, so touching balls come apart, and rods,
    worms and lamellae of even width stay whole. No pixel is deleted, and no two objects are joined.

    Parameters
    ----------
    labels : array_like
        Whole numbers or bools, of any dimension. 0 and masked pixels are the background. Each connected set
        of equal pixels is an object; corners connect.
    spacing : float or sequence of float, optional
        A pixel's size along each axis. Widths are then physical, as thick slices need.

    Returns
    -------
    labels : ndarray of int32
        0 on the background, and 1 to n on the objects, in the order of their first pixels.

    See Also
    --------
    label_objects : Finds the objects of a photograph or micrograph, already apart.

    References
    ----------
    .. [1] C. Lantuéjoul and S. Beucher, "On the use of the geodesic metric in image analysis", Journal of
       Microscopy 121(1), 39-49, 1981.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_areascale.morphology import split_objects
    >>> rows, columns = np.indices((60, 90))
    >>> pair = np.minimum(np.hypot(rows - 30, columns - 30), np.hypot(rows - 30, columns - 56)) < 16
    >>> rod = (abs(rows - 30) < 6) & (abs(columns - 45) < 35)
    >>> int(split_objects(pair).max()), int(split_objects(rod).max())
    (2, 1)
    """
    labels, frame = one_channel(labels, spacing)
    image = check_image(labels)
    sides = check_spacing(spacing, image.data.ndim)
    inside = (image.data != 0) & (True if image.valid is None else image.valid)
    values = image.data[inside]
    strange = values[(values < 0) | (values != np.floor(values))] if values.dtype.kind in "if" else values[:0]
    if len(strange):
        raise ValueError(
            f"labels must be bools or whole numbers from 0 up, but has {strange[0]}. For one class of a "
            "map, pass classes == k; for probabilities, pass probabilities > 0.5."
        )
    parts = label_zones(image.data, inside, inside.ndim)
    # Objects that touch are split in different rounds, of which a shuffled order needs few.
    pieces = np.append([0], 1 + np.random.default_rng(0).permutation(parts.max())).astype(np.int32)[parts]
    waiting = pieces.copy()
    while waiting.any():
        ready = (waiting > 0) & ~np.isin(waiting, waiting[touches_higher(waiting)])
        found = split_at_necks(ready, sides, NARROWING)
        pieces = np.where(found > 0, found + pieces.max(), pieces)
        waiting[ready] = 0
    objects = label_zones(pieces, inside, inside.ndim)
    return objects if frame is None else frame.label_map(objects)
