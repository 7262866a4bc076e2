"""Reading label images, whose positive numbers are objects, or dots on them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.measure import label

from .._core.channels import ChannelImage

Labels = NDArray[np.int32]


def read_objects(labels: NDArray[Any], name: str) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """An image whose positive numbers are its objects, and where it is neither masked nor -1."""
    if labels.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold whole numbers, with 0 on the background, not {labels.dtype}.")
    numbers = np.ma.filled(labels, 0)
    if numbers.dtype.kind == "f":
        strange = numbers[~np.isfinite(numbers) | (numbers != np.floor(numbers))]
        if len(strange):
            raise ValueError(
                f"{name} must hold whole numbers, but has {strange[0]}. Threshold a map of probabilities "
                "first, and mark unlabelled pixels with -1 or a mask."
            )
    if numbers.min() < -1:
        raise ValueError(
            f"{name} has the negative number {numbers.min()}. Objects are positive, 0 is the background, and "
            "-1 marks unlabelled pixels."
        )
    known, inside = ~np.ma.getmaskarray(labels) & (numbers >= 0), numbers > 0
    is_binary = (numbers == numbers.max()).all(where=inside)
    return ndimage.label(inside)[0] if is_binary else numbers, known


def read_marks(images: list[ChannelImage], maps: list[NDArray[Any]], are_dots: bool) -> list[Labels]:
    """Each connected object, or the middle pixel of each dot, numbered from 1. Unlabelled pixels are -1."""
    marks = [_connected(image, *read_objects(own, "y")) for image, own in zip(images, maps, strict=True)]
    areas = np.concatenate(list(map(areas_of, marks)))
    if not len(areas):
        raise ValueError(
            "y marks no object: it is all 0, -1 or masked. Give each object a positive number, or leave y "
            "out to fit without labels."
        )
    if are_dots:
        return list(map(_middles, marks))
    if np.median(areas) == 1:
        raise ValueError(
            "Most objects in y are single pixels. If they are dots, one on each object, set "
            "annotations='dots'. Otherwise give all of an object's pixels its number."
        )
    return marks


def areas_of(labels: NDArray[Any]) -> NDArray[np.intp]:
    """The pixels of each object that there is."""
    return np.unique(labels[labels > 0], return_counts=True)[1]


def _connected(image: ChannelImage, numbers: NDArray[Any], known: NDArray[np.bool_]) -> Labels:
    known = known if image.valid is None else known & image.valid
    inside, ranks = known & (numbers > 0), np.zeros(numbers.shape, np.int32)
    ranks[inside] = np.unique(numbers[inside], return_inverse=True)[1] + 1
    return np.where(known, label(ranks), -1).astype(np.int32)


def _middles(marks: Labels) -> Labels:
    places, owner = np.nonzero(marks > 0), marks[marks > 0] - 1
    offsets = (along - (np.bincount(owner, along) / np.bincount(owner))[owner] for along in places)
    order = np.argsort(sum(map(np.square, offsets)), kind="stable")
    middles = order[np.unique(owner[order], return_index=True)[1]]
    dots = np.minimum(marks, 0)
    dots[*(along[middles] for along in places)] = owner[middles] + 1
    return dots
