"""Run a sequence of area filters on a Dask array.

Each filter is one round: every chunk reports its seams, one task merges the reports, and every chunk gets
back the cutoffs of its seam hills. Nothing else is kept between rounds. A chunk is read again each round and
taken through the earlier filters with their cutoffs, which costs time but keeps the image out of memory.
"""

import math
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from ..._core.dask_graphs import read_after
from ..._core.image import MAX_PIXELS, Image, check_image, check_layout
from ..._core.keys import Keys, has_keys, has_plus_zero, restore_zeros
from .cascade import Stops
from .seams import Side, Summary, inner_sides, merge_summaries
from .tiles import AreaFilter, TiledFilter

# Reports and verdicts travel in arrays of objects, with one element for each chunk of the image.
PerChunk = NDArray[Any]


class Report(NamedTuple):
    """From a chunk to the merge."""

    summary: Summary
    plus_zero: bool


class Verdict(NamedTuple):
    """From the merge to a chunk."""

    sides: list[Side]
    seam_cutoffs: Keys
    plus_zero: bool


def run_lazy_cascade(image: da.Array, steps: list[AreaFilter], stops: Stops) -> da.Array:
    """The image at each of the `stops`, stacked along a new first axis of one chunk."""
    per_chunk: dict[str, Any] = {"dtype": object, "meta": np.empty((0,) * image.ndim, dtype=object)}
    one_each = tuple((1,) * n_chunks for n_chunks in image.numblocks)
    source = image
    verdicts: list[da.Array] = []
    for done, step in enumerate(steps):
        reports = da.map_blocks(
            _report,
            source,
            *verdicts,
            steps=steps[: done + 1],
            grid=image.numblocks,
            chunks=one_each,
            **per_chunk,
        )
        merged = reports.rechunk(-1, method="tasks").map_blocks(_merge, step=step, **per_chunk)
        verdicts.append(merged.rechunk(one_each, method="tasks"))
        # A copy of the image's graph that waits for the merge, so that no chunk is held meanwhile.
        source = read_after(image, merged)
    return da.map_blocks(
        _finish,
        source,
        *verdicts,
        steps=steps,
        stops=stops,
        new_axis=0,
        chunks=((len(stops),), *image.chunks),
        dtype=image.dtype,
        meta=da.utils.meta_from_array(image, ndim=image.ndim + 1),
    )


def check_lazy_image(image: Any) -> da.Array:
    """Check a Dask image without computing it, and drop its empty chunks."""
    if not isinstance(image, da.Array):
        raise TypeError(f"Pass a dask.array or a DataArray, not a {type(image).__name__}.")
    if np.isnan(image.shape).any():
        raise ValueError("The Dask array's chunk sizes are unknown. Call its compute_chunk_sizes() first.")
    check_layout(image.shape, image.dtype)
    if not has_keys(image.dtype):
        raise ValueError(f"A Dask array of dtype {image.dtype} is not supported. Convert it to float64.")
    if math.prod(map(max, image.chunks)) > MAX_PIXELS:
        raise ValueError(f"A chunk may hold {MAX_PIXELS:,} pixels at most. Rechunk the array.")
    return image.rechunk(tuple(tuple(side for side in sides if side) for sides in image.chunks))


def _report(
    chunk: NDArray[Any],
    *verdicts: PerChunk,
    steps: list[AreaFilter],
    grid: tuple[int, ...],
    block_id: tuple[int, ...],
) -> PerChunk:
    image = check_image(chunk)
    plus_zero = image.data.dtype.kind == "f" and has_plus_zero(image.data, image.valid)
    for step, verdict in zip(steps, verdicts, strict=False):
        image = _apply(image, step, verdict.item())
    summary = TiledFilter(image, steps[-1], inner_sides(block_id, grid)).summary
    return _wrap([Report(summary, plus_zero)], (1,) * len(grid))


def _merge(reports: PerChunk, step: AreaFilter) -> PerChunk:
    summaries = [report.summary for report in reports.flat]
    cutoffs, _ = merge_summaries(summaries, reports.shape, step.connectivity, step.threshold, [])
    plus_zero = any(report.plus_zero for report in reports.flat)
    verdicts = [
        Verdict(list(each.faces), own.levels, plus_zero) for each, own in zip(summaries, cutoffs, strict=True)
    ]
    return _wrap(verdicts, reports.shape)


def _finish(chunk: NDArray[Any], *verdicts: PerChunk, steps: list[AreaFilter], stops: Stops) -> NDArray[Any]:
    image = original = check_image(chunk)
    result = np.empty((len(stops), *image.data.shape), dtype=image.data.dtype)
    result[np.equal(stops, 0)] = image.data
    for done, (step, verdict) in enumerate(zip(steps, verdicts, strict=True), start=1):
        image = _apply(image, step, verdict.item())
        result[np.equal(stops, done)] = image.data
    if verdicts and result.dtype.kind == "f":
        restore_zeros(result, original.data, verdicts[0].item().plus_zero)
    return original.with_mask(result)


def _apply(image: Image, step: AreaFilter, verdict: Verdict) -> Image:
    out = np.empty(image.data.shape, dtype=image.data.dtype)
    TiledFilter(image, step, verdict.sides).write(out, verdict.seam_cutoffs)
    return Image(out, image.valid)


def _wrap(items: list[Any], shape: tuple[int, ...]) -> PerChunk:
    return np.fromiter(items, dtype=object, count=len(items)).reshape(shape)
