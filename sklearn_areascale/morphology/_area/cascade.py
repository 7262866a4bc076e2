"""Run a sequence of area filters on a checked image in memory, and keep some of the stages."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.image import Image
from ..._core.keys import has_keys, has_plus_zero, rank, restore_zeros
from ..._core.threads import Mapper, count_threads, thread_map
from .specks import LARGEST_SPECK, can_remove_specks, has_many_specks, remove_specks
from .tiles import TILE_PIXELS, AreaFilter, TiledFilter
from .zones import FlatZones

# For each result, the number of filters that come before it.
Stops = Sequence[int]


def plan_cascade(
    areas: Sequence[int], closings: tuple[bool, ...], connectivity: int
) -> tuple[list[AreaFilter], Stops]:
    """The filters of a cascade, smallest first, and where each of the `areas` falls among them.

    At each area there is one filter for each of `closings`: a closing for True, and an opening for False.
    """
    thresholds = sorted({area for area in areas if area > 1})
    steps = [AreaFilter(threshold, closing, connectivity) for threshold in thresholds for closing in closings]
    stop_of = {threshold: len(closings) * count for count, threshold in enumerate(thresholds, start=1)}
    return steps, [stop_of.get(area, 0) for area in areas]


def run_cascade(
    image: Image, steps: list[AreaFilter], stops: Stops, n_jobs: int | None = None
) -> NDArray[Any]:
    """The image at each of the `stops`, stacked. Openings and closings must alternate."""
    if not has_keys(image.data.dtype):
        values, ranks = rank(image.data)
        result = run_cascade(Image(ranks, image.valid), steps, stops, n_jobs)
        result = values.astype(image.data.dtype)[result]
    else:
        result = np.empty((len(stops), *image.data.shape), dtype=image.data.dtype)
        # One tile has no use for threads, so joblib need not be asked for its default.
        is_one_tile = image.data.size <= TILE_PIXELS
        n_threads = 1 if is_one_tile and n_jobs is None else count_threads(n_jobs)
        with thread_map(n_threads) as mapper:
            _fill(result, image, steps, stops, mapper, n_threads)
    if image.data.dtype.kind == "f" and not result.all():
        restore_zeros(result, image.data, has_plus_zero(image.data, image.valid))
    return result


def _fill(
    result: NDArray[Any], image: Image, steps: list[AreaFilter], stops: Stops, mapper: Mapper, n_threads: int
) -> None:
    slots: dict[int, list[int]] = {}
    for slot, stop in enumerate(stops):
        slots.setdefault(stop, []).append(slot)
    for slot in slots.get(0, []):
        result[slot] = image.data

    # The last stage's slot is free until then, so it holds the stages that are not kept.
    spare = result[slots[len(steps)][0]]
    zones = None
    for done, step in enumerate(steps, start=1):
        if zones is None and _zones_pay(image, done - 1, len(steps) - done + 1, n_threads):
            zones = FlatZones(image, step.connectivity, step.closing)
        first, *others = [result[slot] for slot in slots.get(done, [])] or [spare]
        if zones is None:
            _filter_pixels(image, step, first, mapper)
            image = Image(first, image.valid)
        else:
            zones.filter(step.threshold)
            if done in slots:
                zones.write(first)
        for other in others:
            other[...] = first


def _filter_pixels(image: Image, step: AreaFilter, out: NDArray[Any], mapper: Mapper) -> None:
    is_enough = step.threshold <= LARGEST_SPECK + 1
    if can_remove_specks(image, step.connectivity) and (
        is_enough or has_many_specks(image.data, step.closing)
    ):
        remove_specks(image.data, step, out, mapper)
        if is_enough:
            return
        image = Image(out, None)
    TiledFilter(image, step, [], mapper).write(out)


def _zones_pay(image: Image, n_done: int, n_filters: int, n_threads: int) -> bool:
    """Whether the remaining filters are quicker on flat zones, which run on one thread."""
    if n_filters < 3 * n_threads or n_done % 2:
        return False
    rows = image.data[:: len(image.data) // 64 + 1].ravel() if image.data.ndim > 1 else image.data
    run_share = np.count_nonzero(rows[1:] != rows[:-1]) / rows.size
    # In units of one filter on pixels, finding the zones costs about 1 + 3 * run_share, and a filter on them
    # about run_share. With more runs than `most`, another scale on pixels is the quicker way to fewer zones:
    # the first two scales remove the most.
    most = 0.4 if n_done < 4 else 0.62
    return bool(run_share < most and 1 + (3 + n_filters) * run_share < n_filters / n_threads)
