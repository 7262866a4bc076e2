"""Thin a component tree to a few nested regions, and list their pixels.

Regions form a tree in which children come before their parents. The last region is the root, and is no
candidate. A pixel's *owner* is the smallest region that holds it, or -1 if it is masked.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint16_t

from ..common cimport choose, index_t

from ..look_up import look_up


def thin_tree(index_t[::1] owner, const index_t[::1] parent, const uint16_t[::1] level, Py_ssize_t least_area,
              Py_ssize_t most_area, Py_ssize_t least_height, double growth):
    """Turn `owner` from the pixels' nodes into their regions; return the regions' parents and measures.

    A node within those areas, with a summit that high over its parent, is a region if it has grown by that
    factor since the last region under it, or if its parent is larger by the factor's square. Its measures are
    its area, its level, and the greatest and the mean level of its pixels.
    """
    cdef Py_ssize_t n_nodes = parent.shape[0], node
    # The first slot absorbs masked pixels.
    cdef index_t[::1] areas = np.zeros(n_nodes + 1, np.int32)
    cdef index_t* area = &areas[0] + 1
    cdef int64_t[::1] total = np.empty(n_nodes, np.int64)
    # The greatest area kept so far at or under each node.
    cdef index_t[::1] last = np.zeros(n_nodes, np.int32)
    cdef uint16_t[::1] summit = np.array(level)
    cdef uint8_t[::1] is_kept = np.zeros(n_nodes, np.uint8)
    cdef index_t above, size
    with nogil:
        count_owned(&owner[0], owner.shape[0], area)
        for node in range(n_nodes):
            total[node] = <int64_t>area[node] * level[node]
        for node in range(n_nodes):
            if (above := parent[node]) >= 0:
                area[above] += area[node]
                total[above] += total[node]
        for node in range(n_nodes):
            if (above := parent[node]) >= 0:
                size = area[node]
                is_kept[node] = (
                    (size >= least_area) & (size <= most_area) & (summit[node] - level[above] >= least_height)
                    & ((size >= growth * last[node]) | (area[above] >= growth * growth * size))
                )
                last[above] = max(last[above], choose(is_kept[node], size, last[node]))
                summit[above] = max(summit[above], summit[node])
    kept = np.flatnonzero(is_kept.base.view(np.bool_))
    sizes = areas.base[1:][kept]
    measures = sizes, np.take(level, kept), summit.base[kept], total.base[kept] / sizes
    return prune_tree(owner, parent, is_kept), np.array(measures, np.float32)


cdef void count_owned(const index_t* owner, Py_ssize_t n, index_t* area) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        area[owner[i]] += 1


def prune_tree(index_t[::1] owner, const index_t[::1] parent, const uint8_t[::1] is_kept):
    """Give each pixel to its nearest kept ancestor, or else to a new root; return the new tree's parents."""
    cdef Py_ssize_t n_nodes = parent.shape[0], node
    cdef index_t root = np.count_nonzero(is_kept), n_left = root
    # The first slot is that of the roots' parent, and then of masked pixels.
    cdef index_t[::1] places = np.full(n_nodes + 1, root, np.int32), parents = np.empty(root + 1, np.int32)
    cdef index_t* place = &places[0] + 1
    with nogil:
        for node in range(n_nodes - 1, -1, -1):
            # The slot of the next region to be found is overwritten until it is.
            parents[n_left - 1 if n_left else root] = place[parent[node]]
            n_left -= is_kept[node]
            place[node] = choose(is_kept[node], n_left, place[parent[node]])
        places[0] = parents[root] = -1
    look_up(places.base.view(np.uint32), 1, owner, np.asarray(owner).view(np.uint32))
    return parents.base


def list_pixels(const index_t[:, ::1] owner, const index_t[::1] parent, const index_t[::1] area,
                const uint8_t[::1] is_kept, const index_t[::1] row_names, index_t step):
    """List the pixels of the kept regions once, so that each region is a run; and return where those start.

    A pixel is listed as its row's name plus `step` for each column.
    """
    cdef Py_ssize_t root = parent.shape[0] - 1, region, row
    cdef index_t[::1] starts = np.zeros(root + 1, np.int32), next_place = np.zeros(root + 1, np.int32)
    # The nearest kept region at or above each, or the root. The first slot is that of masked pixels.
    cdef index_t[::1] holders = np.full(root + 2, root, np.int32)
    cdef index_t* holder = &holders[0] + 1
    cdef index_t above
    for region in range(root - 1, -1, -1):
        above = holder[region] = holder[parent[region]]
        if is_kept[region]:
            holder[region] = <index_t>region
            starts[region] = next_place[region] = next_place[above]
            next_place[above] += area[region]
    # The root's pixels all go to one spare place.
    cdef index_t[::1] listed = np.empty(next_place[root] + 1, np.int32)
    with nogil:
        for row in range(owner.shape[0] if next_place[root] else 0):
            list_row(&owner[row, 0], owner.shape[1], holder, <index_t>root, row_names[row], step,
                     &next_place[0], &listed[0])
    return listed.base[:next_place[root]], starts.base[:root]


cdef void list_row(const index_t* owner, Py_ssize_t n, const index_t* holder, index_t root, index_t name,
                   index_t step, index_t* next_place, index_t* listed) noexcept nogil:
    cdef Py_ssize_t x
    cdef index_t own, place
    for x in range(n):
        own = holder[owner[x]]
        place = next_place[own]
        listed[place], next_place[own] = name + step * <index_t>x, place + (own != root)
