"""A fitted PixelClassifier's predictions on Dask arrays.

Scale spaces reach across chunks, and come from the lazy `area_scale_space`. All that follows them treats each
pixel alone, and runs chunk by chunk.
"""

from collections.abc import Callable, Iterator
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer

from .._aoc_scale_space import ScaleSpaceTransformer, check_fits
from .._core.image import Image, check_layout
from ..morphology import area_scale_space
from .images import ChannelImage, refuse_ambiguous
from .label_maps import hold_fill, to_map
from .steps import active_steps

PredictRows = Callable[[Any], NDArray[Any]]


def predict_lazily(X: Any, layout: dict[str, Any], transformer: Any, predict: PredictRows, fill: Any) -> Any:
    """Lazy maps of `predict`'s results, arranged as X is."""
    if layout["image_shape"] is not None:
        raise TypeError(
            "With image_shape, X cannot be a Dask array. Pass a part that fits: X[:1000].compute()."
        )
    axis = layout["channel_axis"]
    if isinstance(X, list | tuple):
        return [_predict_image(da.asanyarray(image), axis, transformer, predict, fill) for image in X]
    X = da.asanyarray(X)
    check_layout(X.shape, X.dtype)
    refuse_ambiguous(X, axis, None)
    if X.ndim == 2 + (axis is not None):
        return _predict_image(X, axis, transformer, predict, fill)
    return da.stack([_predict_image(image, axis, transformer, predict, fill) for image in X])


def _predict_image(image: Any, axis: int | None, transformer: Any, predict: PredictRows, fill: Any) -> Any:
    steps = list(_scale_space_steps(transformer))
    if axis is None:
        channels = [image]
    else:
        image = da.moveaxis(image, axis, 0).rechunk({0: -1})
        channels = list(image.map_blocks(_share_mask, meta=image._meta))
    ndim, fitted = channels[0].ndim, (steps[0].n_dims_in_, steps[0].n_channels_in_)
    if (ndim, len(channels)) != fitted:
        raise ValueError(
            f"X holds images with {ndim} dimensions and {len(channels)} channels, but PixelClassifier was "
            f"fitted on {fitted[0]} dimensions and {fitted[1]} channels. Only their sizes may differ; one "
            "volume goes in a list."
        )
    spaces = [
        area_scale_space(channel, step._fitted_scales(), order=step.order, connectivity=step.connectivity)
        for step in steps
        for channel in channels
    ]
    empty = predict(None)
    masked = np.ma.isMaskedArray(image._meta)
    dtype = hold_fill(empty, fill)[0].dtype if masked else empty.dtype
    # Axes: the image's are 1 to ndim, the classes' comes next, and each space has its own for the scales.
    pixels, classes = tuple(range(1, ndim + 1)), dict(enumerate(empty.shape[1:], ndim + 1))
    return da.blockwise(
        _predict_chunk,
        (*pixels, *classes),
        # One task holds the model, so that it travels once to each worker.
        dask.delayed((transformer, predict, fill, dtype), traverse=False),
        None,
        *[part for index, space in enumerate(spaces) for part in (space, (-1 - index, *pixels))],
        new_axes=classes,
        concatenate=True,
        meta=(np.ma.empty if masked else np.empty)((0,) * (ndim + len(classes)), dtype),
    )


def _scale_space_steps(transformer: Any) -> Iterator[ScaleSpaceTransformer]:
    """The steps that are handed the image, in the order of their columns."""
    if isinstance(transformer, ScaleSpaceTransformer):
        yield transformer
    elif isinstance(transformer, FeatureUnion):
        for _, part in active_steps(transformer):
            yield from _scale_space_steps(part)
    elif isinstance(transformer, Pipeline):
        first, *later = (step for _, step in active_steps(transformer))
        yield from _scale_space_steps(first)
        for step in later:
            for part in (step, *step.get_params().values()):
                if isinstance(part, ScaleSpaceTransformer) or _may_mix_rows(part):
                    raise _not_by_chunks(part)
    else:
        raise _not_by_chunks(transformer)


def _may_mix_rows(step: Any) -> bool:
    # scikit-learn's transformers treat each row alone, but a function can do anything.
    return isinstance(step, FunctionTransformer) and not isinstance(step.func, np.ufunc | None)


def _not_by_chunks(step: Any) -> TypeError:
    return TypeError(
        f"{type(step).__name__} might give other results on chunks than on the whole image, so it refuses "
        "a Dask array. AOCScaleSpace and GranulometrySampler can, also in a FeatureUnion, or followed by "
        "steps that treat each pixel alone. Otherwise pass a crop, such as image[:2048, :2048].compute()."
    )


def _share_mask(channels: NDArray[Any]) -> NDArray[Any]:
    """Mask a pixel in every channel if it is masked in any."""
    if not np.ma.isMaskedArray(channels):
        return channels
    mask = np.ma.getmaskarray(channels).any(axis=0)
    return np.ma.MaskedArray(np.ma.getdata(channels), mask=np.broadcast_to(mask, channels.shape).copy())


def _predict_chunk(model: tuple[Any, PredictRows, Any, np.dtype[Any]], *spaces: NDArray[Any]) -> NDArray[Any]:
    transformer, predict, fill, dtype = model
    valid = ~np.ma.getmaskarray(spaces[0][0]) if np.ma.isMaskedArray(spaces[0]) else None
    chunk = ChannelImage(spaces[0], valid)
    tables = (chunk.to_rows(np.moveaxis(np.ma.getdata(space), 0, -1)) for space in spaces)
    rows = _transform(transformer, tables) if chunk.n_pixels else None
    return to_map(chunk, predict(rows), fill).astype(dtype, copy=False)


def _transform(transformer: Any, tables: Iterator[NDArray[Any]]) -> NDArray[Any]:
    """What `transformer.transform` gives, from the table of each scale-space step and channel."""
    if isinstance(transformer, FeatureUnion):
        weights = transformer.transformer_weights or {}
        parts = active_steps(transformer)
        return np.hstack([_transform(part, tables) * weights.get(name, 1) for name, part in parts])
    if isinstance(transformer, Pipeline):
        first, *later = (step for _, step in active_steps(transformer))
        rows = _transform(first, tables)
        for step in later:
            rows = step.transform(_with_names(rows, step))
        return rows
    rows = np.hstack([next(tables) for _ in range(transformer.n_channels_in_)])
    dtype = transformer._table_dtype([rows.dtype])
    check_fits(Image(rows, None), dtype)
    return rows.astype(dtype, order="C", copy=False)


def _with_names(rows: Any, step: Any) -> Any:
    """The rows as a data frame, if the step was fitted on one."""
    if not isinstance(rows, np.ndarray) or not hasattr(step, "feature_names_in_"):
        return rows
    import pandas as pd

    return pd.DataFrame(rows, columns=step.feature_names_in_)
