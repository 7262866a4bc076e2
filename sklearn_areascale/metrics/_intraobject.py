"""How far a labelling cuts through objects."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.checks import POLARITIES
from .._core.image import Image, check_image
from .._core.named import over_pixels
from .._kernels.tree.passes import preorder
from ..morphology import area_scale_space, component_tree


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
    classes = _number_classes(over_pixels(labels, image), checked)
    n_counted = np.count_nonzero(classes >= 0)
    if not n_counted:
        raise ValueError(
            "Every pixel is masked, in the image or in the labels, so there is nothing to score."
        )
    space = np.ma.getdata(area_scale_space(checked, scales, order, connectivity))
    total = sum(_count_strangers(Image(level, checked.valid), classes, connectivity) for level in space)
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


def _count_strangers(image: Image, classes: NDArray[np.integer], connectivity: int) -> int:
    """Sum, over pixels, the members of the pixel's object that are in another class.

    `classes` has the image's shape, and holds numbers from 0 to under 2**31. Class -1, which masked pixels
    must have, is left out of every count.
    """
    trees = [component_tree(image, polarity, connectivity) for polarity in POLARITIES]
    counted = classes >= 0
    classes = classes[counted].astype(np.int64)
    nodes = [tree.node_map[counted] for tree in trees]
    ascending, descending = (tree.area[node] for tree, node in zip(trees, nodes, strict=True))
    total = 0
    for tree, node, asks in zip(trees, nodes, (ascending < descending, descending < ascending), strict=True):
        # In preorder a component is a run of nodes, so its members of one class are a run of sorted keys.
        start, stop = preorder(tree.parent)
        members = tree.accumulate_pixels(counted)
        keys = classes << 32 | start[node]
        asked, n_askers = np.unique(keys[asks], return_counts=True)
        keys.sort()
        asked_node = np.empty_like(start)
        asked_node[start] = np.arange(len(start))
        asked_node = asked_node[asked & (2**32 - 1)]
        alike = np.searchsorted(keys, asked + (stop - start)[asked_node]) - np.searchsorted(keys, asked)
        total += int(n_askers @ (members[asked_node] - alike))
    return total
