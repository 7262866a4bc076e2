"""Reading y and its weights: label maps of any type, in which most pixels may have no label."""

import math
from itertools import zip_longest
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from .._core.image import check_one_frame, holds_lazy, shape_of
from .._core.named import Frame, is_named, plain
from .axes import layers, listed
from .images import Form, Frames, ImageBatch


def _refuse_lazy(maps: Any) -> None:
    """Refuse labels that are not in memory."""
    if holds_lazy(maps):
        raise TypeError(
            "Labels and weights in a Dask array would have to be loaded whole. Pass a crop that fits in "
            "memory, such as labels[:2048, :2048].compute()."
        )


def list_label_maps(y: Any, form: Form, frames: Frames, shapes: list[tuple[int, ...]]) -> list[Any]:
    """The label map of each image, checked against the image's shape but not loaded."""
    if y is None:
        raise ValueError(
            "This requires y to be passed, but the target y is None. Give a label map for each image: an "
            "array of the image's height and width that holds each labelled pixel's class."
        )
    if form != "list" and frames and (whole := frames[0]) is not None:
        y = whole.aligned(y) if is_named(y) else y
        frames = [whole._replace(dims=whole.dims[form == "stack" :])] * len(shapes)
    found, items = shape_of(listed(y) or y), listed(y)
    if items and (form != "single" or (len(items) == 1 and len(found) > len(shapes[0]))):
        given = items
    else:
        fits = math.prod(found) == math.prod(shapes[0]) and len(found) <= len(shapes[0]) + 1
        is_row = form == "table" and found == (1, math.prod(shapes[0]))
        is_one = form == "single" or (len(shapes) == 1 and fits and not is_row)
        given = [y] if is_one else layers(y)
    if len(given) != len(shapes):
        raise ValueError(
            f"X has {len(shapes)} images, the first of shape {shapes[0]}, but y has shape {shape_of(y)}, "
            f"which makes {len(given)} label maps. Give one map for each image. One volume goes in a list, "
            "[X], and channels need a channel_axis."
        )
    return [_fit_map(index, *each) for index, each in enumerate(zip_longest(given, shapes, frames))]


def _fit_map(index: int, labels: Any, shape: tuple[int, ...], frame: Frame | None) -> Any:
    """A map laid over its image: by its names, or else axis by axis as the image was given."""
    if frame is not None and is_named(labels):
        labels = frame.aligned(labels)
    elif frame is not None and frame.own_order != frame.pixels:
        given = tuple(frame.blank.sizes[dim] for dim in frame.own_order)
        labels = _check_map(index, labels, given)
        labels = labels if holds_lazy(labels) else _as_array(labels).reshape(given)
        labels = labels.transpose(list(map(frame.own_order.index, frame.pixels)))
    return _check_map(index, plain(labels), shape)


def _check_map(index: int, labels: Any, shape: tuple[int, ...]) -> Any:
    check_one_frame(labels)
    found = shape_of(labels)
    # Labels that were read as a raster of one band.
    for axis in range(len(found)):
        if found == (*shape[:axis], 1, *shape[axis:]):
            return layers(labels, axis)[0]
    if found not in (shape, (math.prod(shape),)):
        coloured = found[:-1] == shape and found[-1] in (3, 4)
        raise ValueError(
            f"Label map {index} has shape {found}, but its image has shape {shape}. y needs one label "
            f"for each pixel{': give each colour a number' if coloured else ''}."
        )
    return labels


def read_label_maps(batch: ImageBatch, y: Any) -> list[NDArray[Any]]:
    """One label map in memory for each image, of that image's shape. Masks on the labels are kept."""
    _refuse_lazy(y)
    shapes = [image.shape for image in batch.images]
    # A palette image's indices are its labels, so Pillow images are not looked up here.
    maps = map(_as_array, list_label_maps(y, batch.form, batch.frames, shapes))
    return [labels.reshape(shape) for labels, shape in zip(maps, shapes, strict=True)]


def _as_array(labels: Any) -> NDArray[Any]:
    return labels if np.ma.isMaskedArray(labels) else np.asarray(labels)


def as_maps(labels: Any, like: Any = None) -> list[NDArray[Any]]:
    """The arrays in a list or a column of maps; anything else as one array. Masks are kept.

    DataArrays are laid over those of `like`.
    """
    _refuse_lazy(labels)
    items, others = listed(labels), listed(like)
    if not (items and np.ndim(items[0])):
        if not (is_named(labels) and others and len(others) == len(labels) > 1):
            return [_as_array(plain(labels, others[0] if others and len(others) == 1 else like))]
        items = layers(labels)
    if is_named(like):
        others = [like] if len(items) == 1 else layers(like)
    pairs = zip_longest(items, (others or [])[: len(items)])
    return [_as_array(plain(item, other)) for item, other in pairs]


def flatten(maps: list[NDArray[Any]]) -> NDArray[Any]:
    """All the values, map by map in C order. Masks are kept."""
    if len(maps) == 1:
        return maps[0].ravel()
    join = np.ma.concatenate if any(map(np.ma.isMaskedArray, maps)) else np.concatenate
    return join([part.ravel() for part in maps])


def is_labelled(labels: NDArray[Any], unlabeled: Any) -> NDArray[np.bool_]:
    """Where a label is neither masked nor `unlabeled`. A marker outside the dtype matches nothing."""
    if np.ndim(unlabeled):
        raise TypeError(
            f"unlabeled must be one label, not {unlabeled!r}. To leave out several, mask them: "
            "numpy.ma.masked_where(numpy.isin(y, values), y)."
        )
    values = np.ma.getdata(labels)
    known = ~np.ma.getmaskarray(labels)
    is_nan = values != values
    if unlabeled != unlabeled:
        return known & ~is_nan
    if (known & is_nan).any():
        raise ValueError(
            "The labels contain NaN. To leave those pixels out, set unlabeled=numpy.nan, or pass "
            "numpy.ma.masked_invalid(labels)."
        )
    return known & ~matches(values, unlabeled)


def matches(values: NDArray[Any], marker: Any) -> NDArray[np.bool_]:
    """Where the labels equal a marker of any type."""
    if values.dtype.kind in "US" and marker is not None:
        # NumPy turns the -1 in ["sea", -1] into text.
        marker = np.array(marker).astype(values.dtype.kind)
    elif values.dtype.kind != "O" and (marker is None or isinstance(marker, str)):
        return np.zeros(values.shape, bool)
    elif values.dtype.kind == "O" and marker == "0":
        # Beside text, a 0 is reported as text.
        return (values == marker) | (values == 0)
    return values == marker


def pixel_rows(batch: ImageBatch, maps: Any) -> NDArray[Any]:
    """From one map for each image, the value at each unmasked pixel. The maps' own masks are kept."""
    pairs = zip(batch.images, read_label_maps(batch, maps), strict=True)
    return flatten([image.to_rows(pixel_map) for image, pixel_map in pairs])


def one_for_each_image(values: Any, n_images: int) -> bool:
    """Whether weights or the like are numbers for whole images, rather than maps."""
    return shape_of(listed(values) or values) == (n_images,)


def metadata_maps(batch: ImageBatch, values: Any, name: str) -> list[NDArray[Any]]:
    """A map for each image, from weights or the like: maps as in y, or one number for each image."""
    _refuse_lazy(values)
    if one_for_each_image(values, len(batch.images)):
        pairs = zip(np.asarray(values), batch.images, strict=True)
        return [np.broadcast_to(value, image.shape) for value, image in pairs]
    try:
        return [np.ma.filled(each, 0) for each in read_label_maps(batch, values)]
    except ValueError as error:
        raise ValueError(
            f"{name} must be laid out like y, or have one value for each image. {error}"
        ) from None


class Scribbles(NamedTuple):
    """The labelled, unmasked pixels of each image; then their labels and metadata, image after image."""

    pixels: list[NDArray[np.intp]]
    labels: NDArray[Any]
    metadata: dict[str, NDArray[Any]]

    def subset(self, keep: NDArray[np.bool_]) -> "Scribbles":
        """Only some of them."""
        parts = np.split(keep, np.cumsum(list(map(len, self.pixels)))[:-1])
        pixels = [own[part] for own, part in zip(self.pixels, parts, strict=True)]
        return Scribbles(pixels, self.labels[keep], {key: each[keep] for key, each in self.metadata.items()})


def read_scribbles(
    batch: ImageBatch, maps: list[NDArray[Any]], unlabeled: Any, metadata: dict[str, Any]
) -> Scribbles:
    """Find the pixels that have a label, in maps from `read_label_maps`."""
    known = [
        is_labelled(labels if image.valid is None else np.ma.MaskedArray(labels, ~image.valid), unlabeled)
        for image, labels in zip(batch.images, maps, strict=True)
    ]
    pixels = list(map(np.flatnonzero, known))
    values = np.concatenate([np.ma.getdata(each)[own] for each, own in zip(maps, known, strict=True)])
    given = {name: metadata_maps(batch, each, name) for name, each in metadata.items()}
    found = {
        name: np.concatenate([each[own] for each, own in zip(given[name], known, strict=True)])
        for name in given
    }
    # Classifiers refuse numbers held as objects, as they are beside None.
    return Scribbles(pixels, np.array(values.tolist()) if values.dtype == object else values, found)


def marks_blanks(maps: list[NDArray[Any]]) -> bool:
    """Whether y itself shows how a pixel without a label is marked: by -1, or by a mask."""
    return any(np.ma.is_masked(each) or matches(np.asarray(each), -1).any() for each in maps)


def ask_for_blank(labels: NDArray[Any]) -> None:
    """The rule for the blank. 0 is no label in napari and ilastik, and is a class in scikit-learn."""
    if labels.dtype == bool or not len(labels):
        return
    if matches(labels, None).any():
        raise ValueError("y holds None. If that marks the pixels without a label, set unlabeled=None.")
    names, counts = np.unique(labels, return_counts=True)
    doubtful = counts * ((10 * counts >= 9 * len(labels)) | matches(names, 0) | matches(names, ""))
    if doubtful.any():
        name, share = names[doubtful.argmax()].item(), doubtful.max() / len(labels)
        raise ValueError(
            f"{share:.0%} of y is {name!r}, which may be a class or may mark the pixels without a label. Set "
            f"unlabeled={name!r} if it marks them, or unlabeled=None if every value is a class."
        )


def check_learnable(batch: ImageBatch, scribbles: Scribbles, unlabeled: Any) -> None:
    """Refuse scribbles with nothing to tell apart, as when only the objects were drawn on."""
    labels = scribbles.labels
    if not len(labels):
        raise ValueError(f"y labels no pixel: all are masked or equal unlabeled={unlabeled!r}.")
    if np.all(labels == labels[0]) and len(labels) < sum(image.n_pixels for image in batch.images):
        raise ValueError(
            f"y labels only one class, {labels[:1].tolist()[0]!r}, which every pixel would get. Label some "
            f"of the background too. If {unlabeled!r} is the background of a dense map, set unlabeled=None; "
            "if y's mask or _FillValue hides the background, remove that."
        )


def thin_out(scribbles: Scribbles, limit: int) -> tuple[Scribbles, NDArray[np.float64] | None]:
    """At most `limit` pixels, with rare classes whole; and, if any went, weights that restore the shares."""
    if len(scribbles.labels) <= limit:
        return scribbles, None
    classes, counts = np.unique(scribbles.labels, return_counts=True)
    ascending = np.sort(counts)
    # The greatest count such that the classes, each cut down to it, add up to the limit.
    quota = np.max((limit - (np.cumsum(ascending) - ascending)) // np.arange(len(counts), 0, -1))
    keep, random = np.zeros(len(scribbles.labels), dtype=bool), np.random.default_rng(0)
    for name, count in zip(classes, counts, strict=True):
        keep[random.choice(np.flatnonzero(scribbles.labels == name), min(count, quota), replace=False)] = True
    kept = scribbles.subset(keep)
    return kept, np.maximum(counts / quota, 1)[np.searchsorted(classes, kept.labels)]


def check_weights(sample_weight: Any, n_samples: int) -> NDArray[np.float64]:
    """One weight for each sample. Equal weights take no memory; never write to the result."""
    if sample_weight is None:
        return np.broadcast_to(1.0, n_samples)
    if isinstance(sample_weight, Real):
        sample_weight = np.broadcast_to(float(sample_weight), n_samples)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (n_samples,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but there are {n_samples} samples: give one for each."
        )
    if weights.min() < 0:
        raise ValueError("Negative values in sample_weight: weights must be zero or more.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero: at least one must be a non-zero number.")
    return np.require(weights, requirements="A")
