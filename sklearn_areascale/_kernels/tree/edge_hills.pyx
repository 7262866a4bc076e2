"""Hills and links, as `hills` defines them, of a grid whose edges have levels of their own.

`edges[axis, pixel]` is the level of the edge to the pixel before. No edge is higher than its two pixels.
Level 0 is outside the tree, and the outermost pixels have it.
"""

import numpy as np

from libc.stdint cimport uint32_t

from ..common cimport check_interrupt, choose, find_root, index_t

cdef enum:
    RUN = 1024


def label_edge_hills(const index_t[::1] levels, const index_t[:, ::1] edges, const index_t[::1] strides):
    """Return (each pixel's hill, their number).

    A pixel joins a neighbour that is higher, or as high and earlier, by an edge of its own level.
    """
    cdef Py_ssize_t n = levels.shape[0], pixel, axis
    cdef index_t[::1] up = np.arange(n, dtype=np.int32), label = np.empty(n, np.int32)
    cdef index_t n_hills = 0, stride, level
    with nogil:
        for axis in range(strides.shape[0]):
            stride = strides[axis]
            for pixel in range(stride, n - stride):
                level = levels[pixel]
                up[pixel] = choose(
                    (edges[axis, pixel + stride] == level) & (level < levels[pixel + stride]),
                    pixel + stride,
                    choose(edges[axis, pixel] == level, pixel - stride, up[pixel]),
                )
            check_interrupt()
        for pixel in range(n):
            up[pixel] = choose(levels[pixel] == 0, 0, up[pixel])
            label[pixel] = n_hills
            n_hills += up[pixel] == pixel
        for pixel in range(n):
            label[pixel] = label[find_root(&up[0], pixel)]
    return label.base, n_hills


def link_edge_hills(const index_t[::1] label, const index_t[:, ::1] edges, const index_t[::1] strides):
    """Return (levels, ends) of the edges between hills, but for the lowest edge of each square.

    Its ends are joined by the other three. Of equal edges, that along the earlier axis counts as lower, and
    then the later one.
    """
    cdef Py_ssize_t ndim = strides.shape[0], n = label.shape[0], n_links = 0
    cdef Py_ssize_t axis, other, along, across, run, start, length, at
    cdef uint32_t[::1] levels = np.empty(n * ndim + 1, np.uint32)
    cdef index_t[:, ::1] ends = np.empty((levels.shape[0], 2), np.int32)
    cdef const index_t* own
    cdef const index_t* side
    cdef index_t detour[RUN]
    cdef index_t tie, before, after
    with nogil:
        for run in range((n - 2 * strides[0]) // RUN + 1):
            start = strides[0] + run * RUN
            length = min(RUN, n - strides[0] - start)
            for axis in range(ndim):
                own, along = &edges[axis, start], strides[axis]
                for at in range(length):
                    detour[at] = 0
                for other in range(ndim):
                    if other == axis:
                        continue
                    side, across, tie = &edges[other, start], strides[other], other < axis
                    for at in range(length):
                        before = min(min(side[at], side[at - along]) - tie, own[at - across])
                        after = min(min(side[at + across], side[at + across - along]) - tie,
                                    own[at + across] - 1)
                        detour[at] = max(detour[at], before, after)
                for at in range(length):
                    levels[n_links] = own[at]
                    ends[n_links, 0], ends[n_links, 1] = label[start + at], label[start + at - along]
                    n_links += (label[start + at] != label[start + at - along]) & (own[at] > detour[at])
            if run % RUN == 0:
                check_interrupt()
    return levels.base[:n_links], ends.base[:n_links]
