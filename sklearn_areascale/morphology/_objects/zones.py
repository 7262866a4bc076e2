"""Number and count the flat zones of label images, by their runs of equal pixels, which are few."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..._core.grid import padded_grid
from .._hills import Indices
from .._look_up import look_up


def run_starts(labels: NDArray[Any]) -> NDArray[np.intp]:
    """The flat index of each run's first pixel. A run may go on into the next row."""
    flat = labels.ravel()
    return np.flatnonzero(np.append(np.ones(flat[:1].shape, bool), flat[1:] != flat[:-1]))


def count_labels(labels: NDArray[Any]) -> NDArray[np.intp]:
    """The number of pixels of each label, from 0 on."""
    starts = run_starts(labels)
    return np.bincount(labels.ravel()[starts], np.diff(starts, append=labels.size)).astype(np.intp)


def values_of(parts: Indices, values: NDArray[Any]) -> NDArray[Any]:
    """The value of each part, from label 1 on, in an image that is constant on each."""
    starts = run_starts(parts)
    own = np.zeros(parts.ravel()[starts].max() + 1, values.dtype)
    own[parts.ravel()[starts]] = values.ravel()[starts]
    return own[1:]


def label_zones(values: NDArray[Any], inside: NDArray[np.bool_], connectivity: int) -> Indices:
    """Number the flat zones `inside` from 1, in the order of their first pixels. The rest is 0."""
    grid = padded_grid(values.shape, connectivity)
    flat, counts = grid.pad(values, 0, values.dtype), grid.pad(inside, False, bool)
    starts = np.flatnonzero(
        np.append(True, (counts[1:] != counts[:-1]) | (flat[1:] != flat[:-1]) & counts[1:])
    )
    lengths, is_inside = np.diff(starts, append=len(flat)), counts[starts]
    firsts = starts[is_inside]
    run = np.repeat((np.cumsum(is_inside, dtype=np.int32) * is_inside), lengths)
    # Where two runs touch, the first pixel of one of them does.
    links = [np.empty((2, 0), np.int32)]
    for step in grid.neighbours[np.abs(grid.neighbours) > 1]:
        here = firsts[counts[firsts + step] & (flat[firsts + step] == flat[firsts])]
        links.append(np.array([run[here], run[here + step]]))
    ends = np.hstack(links)
    graph = coo_array((np.ones(ends.shape[1], bool), tuple(ends)), (len(firsts) + 1,) * 2)
    zone = connected_components(graph, directed=False)[1]
    order = np.unique(zone, return_index=True)[1].argsort().argsort().astype(np.int32)
    del flat, counts
    return grid.inside(look_up(order[zone], run, out=run)).copy()
