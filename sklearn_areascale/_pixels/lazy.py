"""The driver on Dask arrays.

Each step that makes rows gets a lazy input, channels first: the image itself if it works in windows, or its
scale spaces, which reach across chunks. A task then labels some whole blocks from its part of those inputs,
with the code and the runs that label them in memory, so chunks change no bit.
"""

import uuid
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise, product
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import NDArray
from sklearn import config_context, get_config

from .._base.steps import ImageStep, leaves, row_mixer
from .._core.channels import split_channels
from .._core.dask_graphs import read_after
from .._inputs.grey_scales import GreyScale, conversion, converted_dtype, join, may_differ, measure
from .._inputs.images import hold_fill
from .composites import entries, is_own
from .contract import OwnRows
from .driver import Labeller
from .windows import Box, Grid, Region, box_shape

Edges = list[list[int]]


def check_lazy(transformer: Any) -> None:
    """Refuse a transformer whose rows might depend on the chunks."""
    for before, step in entries(transformer):
        if not is_own(before, step):
            culprit = (
                row_mixer(each for each in (*before, *leaves(step)) if not isinstance(each, ImageStep))
                or step
            )
            raise TypeError(
                f"{type(culprit).__name__} might give other results on chunks than on the whole image, so it "
                "refuses a Dask array. This library's pixel transformers take one, also in a FeatureUnion, "
                "after a ChannelTransformer, or before scikit-learn's own steps on rows. Put a function of "
                "images in PixelFeatures(function, margin), or pass a crop: image[:2048, :2048].compute()."
            )
        if step._margin() is None and step._scale_space is None:
            raise TypeError(
                f"{type(step).__name__} needs the whole image, so it refuses a Dask array. Set its margin to "
                "the number of pixels that its function reaches, and it works in windows."
            )


def channels_first(image: Any, channel_axis: int | None) -> da.Array:
    """The image with its channels on the first axis, in one chunk."""
    image = image if isinstance(image, da.Array) else da.from_array(image, asarray=False)
    if channel_axis is None:
        return image[np.newaxis]
    axes = list(range(image.ndim))
    return image.transpose([axes.pop(channel_axis), *axes]).rechunk({0: -1})


def spatial_chunks(image: da.Array, channel_axis: int | None) -> tuple[Any, ...]:
    """The chunks along each axis but that of the channels."""
    return tuple(
        sides for axis, sides in enumerate(image.chunks) if channel_axis not in (axis, axis - image.ndim)
    )


def lazy_input(image: Any, channel_axis: int | None, before: Sequence[Any], step: Any) -> da.Array:
    """What a step describes, with the channels on the first axis, in one chunk."""
    image, first = channels_first(image, channel_axis), before[0] if before else step
    first._check_kind(image.ndim - 1, image.shape[0])
    image = _to_grey_scale(image, first)
    for each in before:
        # On whole blocks, which are the runs that it works on in memory.
        image = image.rechunk((-1, *map(_sides, _task_edges(image, 1))))
        image = _map_chunks(each._convert_image, image, each.n_channels_out_, np.dtype(each._dtype))
    if step._scale_space is None:
        return image
    if np.ma.isMaskedArray(image._meta):
        image = _map_chunks(None, image, len(image), image.dtype)
    return da.concatenate([step._scale_space(image[at]) for at in range(len(image))]).rechunk({0: -1})


def lazy_source(step: Any, regions: list[Region]) -> OwnRows:
    """The rows of a step, from parts of its `lazy_input`."""
    return OwnRows(step, regions, step._describe_levels)


def label_lazily(image: Any, channel_axis: int | None, labeller: Labeller) -> da.Array:
    """One image's lazy map, in the image's chunks."""
    steps = list(entries(labeller.transformer))
    inputs = [lazy_input(image, channel_axis, *entry) for entry in steps]
    margins = [step._margin() for _, step in steps if step._margin() is not None]
    grid = Grid(inputs[0].shape[1:])
    # A task describes again the windows that fade into it, so it takes several blocks along each axis.
    edges = _task_edges(inputs[0], 4 if margins else 1)
    before, after = (grid.side + max(margins), grid.fade + max(margins)) if margins else (0, 0)
    cores = [[slice(*ends) for ends in pairwise(each)] for each in edges]
    frames = [
        [slice(max(a.start - before, 0), min(a.stop + after, each[-1].stop)) for a in each] for each in cores
    ]
    tasks = list(zip(product(*cores), product(*frames), strict=True))

    empty, masked = labeller.empty, np.ma.isMaskedArray(inputs[0]._meta)
    dtype = hold_fill(empty, labeller.fill)[0].dtype if masked else empty.dtype
    # Axes: the image's are 1 to ndim, the classes' comes next; the model and each input have one more.
    pixels = tuple(range(1, len(edges) + 1))
    classes = dict(enumerate(empty.shape[1:], len(edges) + 1))
    result = da.blockwise(
        _label_task,
        (*pixels, *classes),
        # One task holds the model, so that it travels once to each worker.
        _lazy_objects([(labeller, grid.shape, dtype, get_config())], (1,)),
        (0,),
        _lazy_objects(tasks, tuple(map(len, cores))),
        pixels,
        *[part for at, each in enumerate(inputs) for part in (gather(each, frames), (-1 - at, *pixels))],
        new_axes=classes,
        adjust_chunks=dict(zip(pixels, map(_sides, edges), strict=True)),
        align_arrays=False,
        concatenate=True,
        meta=(np.ma.empty if masked else np.empty)((0,) * (len(pixels) + len(classes)), dtype),
    )
    if not isinstance(image, da.Array):
        return result
    return result.rechunk((*spatial_chunks(image, channel_axis), *empty.shape[1:]))


def _lazy_objects(items: list[Any], shape: tuple[int, ...]) -> da.Array:
    """Objects as an array with one in each chunk, which is how tasks get them under query planning too."""
    return da.from_array(_objects(items, shape), chunks=1, name=f"objects-{uuid.uuid4().hex}")


def _objects(items: list[Any], shape: tuple[int, ...]) -> NDArray[np.object_]:
    return np.fromiter(items, dtype=object, count=len(items)).reshape(shape)


def map_chunks_to_objects(function: Callable[[NDArray[Any], Box], Any], array: da.Array) -> da.Array:
    """An array of what the function makes of each chunk and its box."""
    edges = [np.cumsum([0, *sides]).tolist() for sides in array.chunks]
    boxes = list(product(*([slice(*ends) for ends in pairwise(each)] for each in edges)))
    axes, meta = tuple(range(array.ndim)), np.empty((0,) * array.ndim, dtype=object)
    return da.blockwise(
        partial(_to_object, function),
        axes,
        *(_lazy_objects(boxes, array.numblocks), axes, array, axes),
        adjust_chunks=dict.fromkeys(axes, 1),
        align_arrays=False,
        meta=meta,
    )


def _to_object(function: Callable[..., Any], box: NDArray[Any], chunk: NDArray[Any]) -> NDArray[np.object_]:
    return _objects([function(chunk, box.item())], box.shape)


def _label_task(model: NDArray[Any], task: NDArray[Any], *inputs: NDArray[Any]) -> NDArray[Any]:
    (labeller, shape, dtype, config), (box, frame) = model.item(), task.item()
    regions = [Region(split_channels(each, 0), frame, shape) for each in inputs]
    pairs = zip(entries(labeller.transformer), regions, strict=True)
    sources = [lazy_source(step, [region]) for (_, step), region in pairs]
    with config_context(**config):
        return labeller.label_box(sources, 0, regions[0], box, 1, lambda share: None).astype(
            dtype, copy=False
        )


def _task_edges(image: da.Array, least: int) -> Edges:
    """Edges of the grid, about a chunk apart and at least that many blocks."""
    grid = Grid(image.shape[1:])
    counts = [max(round(side / grid.side), least) for side in map(max, image.chunks[1:])]
    return [[*edges[:-1:count], edges[-1]] for edges, count in zip(grid.edges, counts, strict=True)]


def _sides(edges: list[int]) -> tuple[int, ...]:
    return tuple(np.diff(edges).tolist())


def gather(image: da.Array, frames: list[list[slice]]) -> da.Array:
    """An array whose chunks are the frames, which may overlap."""
    for axis, sides in enumerate(frames, start=1):
        parts = [image[(*[slice(None)] * axis, side)] for side in sides]
        image = da.concatenate(parts, axis)
    return image.rechunk((-1, *(box_shape(tuple(sides)) for sides in frames)))


def _to_grey_scale(image: da.Array, step: Any) -> da.Array:
    """As in memory, one conversion serves the whole image. It is found when the result is computed."""
    scale, need = step._grey_scale, step._grey_levels
    if not may_differ(image.dtype, scale, need):
        return image
    parts = map_chunks_to_objects(_measure_chunk, image).rechunk(-1, method="tasks")
    convert = map_chunks_to_objects(partial(_find_conversion, scale, need), parts)[(0,) * (image.ndim - 1)]
    dtype = np.result_type(converted_dtype(scale), bool if need == "dtype" else image.dtype)
    # The copy of the image's graph waits for the conversion, so that no chunk is held meanwhile.
    return _map_chunks(convert, read_after(image, convert), len(image), dtype)


def _measure_chunk(chunk: NDArray[Any], box: Box) -> GreyScale:
    return measure(split_channels(chunk, 0))


def _find_conversion(scale: Any, need: Any, parts: NDArray[Any], box: Box) -> Any:
    return conversion(join(parts.flat), scale, need)


def _map_chunks(function: Any, image: da.Array, n_channels: int, dtype: np.dtype[Any]) -> da.Array:
    """Apply a function of `ChannelImage`s, or None, which may be the one element of a lazy array.

    A pixel that is masked in any channel is then masked in all.
    """
    axes = tuple(range(image.ndim))
    return da.blockwise(
        partial(_apply, dtype),
        axes,
        *(
            function if isinstance(function, da.Array) else _lazy_objects([function], (1,)),
            (-1,),
            image,
            axes,
        ),
        adjust_chunks={0: n_channels},
        concatenate=True,
        meta=(np.ma.empty if np.ma.isMaskedArray(image._meta) else np.empty)((0,) * image.ndim, dtype),
    )


def _apply(dtype: np.dtype[Any], functions: NDArray[Any], chunk: NDArray[Any]) -> NDArray[Any]:
    image, function = split_channels(chunk, 0), functions.item()
    return (image if function is None else function(image)).to_array(0).astype(dtype, copy=False)
