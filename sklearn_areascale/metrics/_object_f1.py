"""The F1 score of objects that are matched by their intersection over union."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching

from .._core.checks import check_non_negative
from .._core.image import check_one_frame, colour_axis
from .._core.named import is_named, is_space
from .._inputs.axes import Layout, listed
from .._inputs.labels import as_maps
from .._inputs.objects import read_objects


def object_f1(true: Any, found: Any, iou: float = 0.5) -> float:
    """The F1 score of found objects against true ones: 2 * matches / (true objects + found objects).

    A found object and a true one may match if their intersection over union (IoU) is above `iou`. Each has at
    most one partner, and as many pairs are made as can be. The counts of all the images are pooled.

    Parameters
    ----------
    true : label images
        0 on the background, and a positive whole number for each object of an image. As with X, a 2-D array
        is one image, an array with more axes is a stack, and a list holds images of any shapes. **One volume
        goes in a list**, ``[volume]``: bare, it is scored slice by slice.

        An image whose objects all have one value, such as True, 1 or 255, is a binary mask. Its objects are
        its connected components, with a connectivity of 1.

        Pixels that are -1 or masked are unlabelled. They are left out of every object, and a found object
        with more than half of its pixels there is not counted.
    found : label images
        Read likewise, and of the same shapes. Its -1 and masked pixels are left out too.
    iou : float, default=0.5
        The IoU that a match must exceed: at least 0, and below 1.

    Returns
    -------
    f1 : float
        From 0 to 1. It is 1 if neither side has an object.

    Examples
    --------
    Two objects that touch were found as one, which matches the larger.

    >>> import numpy as np
    >>> from sklearn_areascale.metrics import object_f1
    >>> true = np.array([[1, 1, 1, 2, 0, 3, 3]])
    >>> found = np.array([[7, 7, 7, 7, 0, 4, 4]])
    >>> object_f1(true, found)
    0.8
    """
    if check_non_negative(iou, "iou") >= 1:
        raise ValueError(f"iou must be below 1, since a match needs an IoU above it, but it is {iou}.")
    trues, founds = _list_label_images(true, "true", found), _list_label_images(found, "found", true)
    if len(trues) != len(founds):
        raise ValueError(
            f"true has {len(trues)} label images, but found has {len(founds)}. An array with more than two "
            "axes is a stack: one volume goes in a list, [volume]."
        )
    counts = np.zeros(3, np.int64)
    for index, (one, other) in enumerate(zip(trues, founds, strict=True)):
        if one.shape != other.shape:
            raise ValueError(
                f"Label image {index} has shape {one.shape} in true, but {other.shape} in found."
            )
        counts += _count(one, other, iou)
    n_matches, n_objects, n_pixels = counts.tolist()
    if not n_pixels:
        raise ValueError("No pixel is left to score: all are masked or -1.")
    return 2 * n_matches / n_objects if n_objects else 1.0


def _list_label_images(labels: Any, name: str, other: Any) -> list[NDArray[Any]]:
    """The images on one side. A bare array is one volume if the `other` side lists one of its shape."""
    items = listed(labels)
    for item in items or [labels]:
        check_one_frame(item)
    maps = as_maps(labels, other if name == "found" else None)
    if not all(each.size and each.ndim for each in maps):
        raise ValueError(f"{name} is empty, or is no array: give a label image, or a list of them.")
    if items:
        is_nested = isinstance(items[0], list | tuple) and maps[0].ndim == 1
        if is_nested and len(maps) > 1 and len({each.shape for each in maps}) == 1:
            raise ValueError(
                f"{name} is a list of equally long lists of numbers, which could be one image or several "
                f"signals. Pass numpy.asarray({name}) for one image, or a list of arrays for signals."
            )
        return maps
    if len(maps) > 1 or (is_named(labels) and all(map(is_space, labels.dims))):
        return maps
    (array,) = maps
    if Layout().is_one_image(array.shape) or list(map(np.shape, listed(other) or ())) == [array.shape]:
        return maps
    if colour_axis(array.shape) == -1:
        raise ValueError(
            f"{name} has shape {array.shape}, so its last axis probably holds colours: give each object a "
            f"number. If it is a stack, pass list({name}); if it is a volume, [{name}]."
        )
    return list(array)


def _count(true: NDArray[Any], found: NDArray[Any], iou: float) -> tuple[int, int, int]:
    """In one image: the matches, the objects on both sides together, and the pixels that are scored."""
    (true, true_known), (found, found_known) = read_objects(true, "true"), read_objects(found, "found")
    known = true_known & found_known
    in_true, in_found = known & (true > 0), known & (found > 0)
    true_names, true_areas = np.unique(true[in_true], return_counts=True)
    found_names, found_areas = np.unique(found[in_found], return_counts=True)
    all_names, whole_areas = np.unique(found[found > 0], return_counts=True)
    is_counted = 2 * found_areas >= whole_areas[np.searchsorted(all_names, found_names)]

    # Only the pairs that overlap are listed, so there are no more of them than pixels.
    both = in_true & in_found
    rows, columns = np.searchsorted(true_names, true[both]), np.searchsorted(found_names, found[both])
    shape = len(true_names), len(found_names)
    pairs = sparse.csr_array((np.ones(len(rows), np.int64), (rows, columns)), shape).tocoo()
    unions = true_areas[pairs.row] + found_areas[pairs.col] - pairs.data
    may_match = (pairs.data / unions > iou) & is_counted[pairs.col]
    # Older SciPy matches only graphs whose indices have 32 bits.
    edges = pairs.row[may_match].astype(np.int32), pairs.col[may_match].astype(np.int32)
    partners = maximum_bipartite_matching(sparse.csr_array((pairs.data[may_match], edges), shape))
    return int((partners >= 0).sum()), len(true_names) + int(is_counted.sum()), int(known.sum())
