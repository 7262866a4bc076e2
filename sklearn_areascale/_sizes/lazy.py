"""The tiles of a Dask array, as tasks."""

import math
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.core import flatten, literal
from numpy.typing import NDArray

from .._core.channels import Box, split_channels
from .._core.dask_graphs import array_of_tasks
from .._pixels.lazy import channels_first, gather, spatial_chunks
from .tiles import Runs, Tile, Tiling, assemble, offer


def find_lazily(
    image: Any, channel_axis: int | None, find: Any, max_width: NDArray[np.int64], classify: Any
) -> tuple[da.Array, da.Array]:
    """One image's lazy map, in the image's chunks; and its objects' lazy scores."""
    channels = channels_first(image, channel_axis)
    tiling, token = Tiling(channels.shape[1:], max_width), uuid.uuid4().hex
    frames = gather(channels, tiling.frames)
    graph = dict(frames.__dask_graph__())

    def call(function: Callable[..., Any], *arguments: Any) -> Any:
        key = f"{getattr(function, 'func', function).__name__.strip('_')}-{token}", len(graph)
        graph[key] = (function, *arguments)
        return key

    # One task holds the model, so that it travels once to each worker.
    graph[model := f"finder-{token}"] = (literal(find),)
    offers = [
        call(partial(_search, tiling.core(tile), tiling.frame(tile), tiling.shape), model, key)
        for tile, key in zip(tiling.tiles, flatten(frames.__dask_keys__()), strict=True)
    ]
    blocks, scores = assemble(tiling, offers, classify, call)
    if is_masked := np.ma.isMaskedArray(channels._meta):
        blocks = [call(_masked, block) for block in blocks]
    chunks = tuple(tuple(core.stop - core.start for core in cores) for cores in tiling.cores)
    meta = (np.ma.empty if is_masked else np.empty)((0,) * len(chunks), np.int32)
    labels = array_of_tasks(graph, blocks, chunks, meta)
    return (
        labels.rechunk(spatial_chunks(image, channel_axis)) if isinstance(image, da.Array) else labels,
        array_of_tasks(graph, [scores], ((math.nan,),), np.empty(0, np.float32)),
    )


def _search(core: Box, frame: Box, shape: Tile, find: Any, channels: NDArray[Any]) -> Runs:
    image = split_channels(channels, 0)
    image.check_finite("the object finder")
    return offer(find, core, frame, shape, image)


def _masked(labels: NDArray[np.int32]) -> NDArray[np.int32]:
    return np.ma.MaskedArray(labels, labels < 0, fill_value=-1)
