"""How far a labelling cuts through objects."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..morphology._cascade import plan_cascade, run_cascade
from ..morphology._objects import count_strangers
from ..morphology._validation import (
    ORDERS,
    Image,
    check_choice,
    check_connectivity,
    check_image,
    check_scales,
)


def intraobject_error(
    image: ArrayLike,
    labels: ArrayLike,
    scales: Sequence[float],
    order: str = "open-close",
    connectivity: int = 1,
) -> float:
    """Count the pixels that share an object with a pixel but not its label, on average.

    The mean is over pixels and scales. Objects are those of
    :func:`~sklearn_areascale.morphology.object_scale`, in the image at each scale; a boundary point has none.
    Lower is better, and no ground truth is needed. One label everywhere scores 0, so compare only
    labellings with the same number of classes.

    Parameters
    ----------
    image : array-like
        One grey image, of any real dtype and number of dimensions. Masked pixels are no part of it.
    labels : array-like
        A map of the image's shape, or one label for each unmasked pixel in C order, as a pipeline gives.
        Pixels whose label is masked are left out of the counts and of the mean.
    scales : sequence of float
        The scales of the cascade. Scale 0 is the image itself.
    order : {"open-close", "close-open"}, default="open-close"
        Which filter comes first at each scale.
    connectivity : int, default=1
        How many axes a step to a neighbour may move along: in 2-D, 1 means 4 neighbours and 2 means 8.

    Returns
    -------
    float
        The error, in pixels.

    Examples
    --------
    >>> from sklearn_areascale.metrics import intraobject_error
    >>> signal = [0, 0, 0, 7, 7, 0, 0, 0]
    >>> intraobject_error(signal, [0, 0, 0, 1, 1, 0, 0, 0], scales=[0])
    0.0
    >>> intraobject_error(signal, [0, 0, 0, 1, 0, 0, 0, 0], scales=[0])
    0.25
    """
    if isinstance(image, list | tuple) and any(getattr(item, "ndim", 0) > 1 for item in image):
        raise ValueError(
            "intraobject_error takes one image, not a list. Call it on each; for the slices of one volume, "
            "pass numpy.stack(image)."
        )
    checked = check_image(image)
    check_choice(order, "order", ORDERS)
    connectivity = check_connectivity(connectivity, checked.data.ndim)
    steps, stops = plan_cascade(check_scales(scales), order, connectivity)
    classes = _number_classes(labels, checked)
    n_counted = np.count_nonzero(classes >= 0)
    if not n_counted:
        raise ValueError(
            "Every pixel is masked, in the image or in the labels, so there is nothing to score."
        )
    space = run_cascade(checked, steps, stops, 1)
    total = sum(count_strangers(Image(level, checked.valid), classes, connectivity) for level in space)
    return total / (int(n_counted) * len(space))


def _number_classes(labels: ArrayLike, image: Image) -> NDArray[np.int32]:
    """A map of class numbers from 0, with -1 where the image or the label is masked."""
    given = np.asanyarray(labels)
    valid = np.ones(image.data.shape, bool) if image.valid is None else image.valid
    if given.shape in (valid.shape, (valid.size,)):
        given = given.reshape(valid.shape)[valid]
    elif given.shape != (image.n_pixels,):
        raise ValueError(
            f"labels has shape {given.shape}, but the image has shape {valid.shape}. Give a map of that "
            f"shape, or one label for each of its {image.n_pixels} unmasked pixels."
        )
    known = ~np.ma.getmaskarray(given)
    values = np.ma.getdata(given)[known]
    if (values != values).any():
        raise ValueError(
            "The labels contain NaN. To leave those pixels out, pass numpy.ma.masked_invalid(labels)."
        )
    rows = np.full(len(given), -1, np.int32)
    rows[known] = np.unique(values, return_inverse=True)[1]
    classes = np.full(valid.shape, -1, np.int32)
    classes[valid] = rows
    return classes
