"""Hats on a component tree.

The nodes of two neighbouring pixels lie on one path to the root, and parents come after their children.
So the higher pixel has the smaller node number, and no kernel here needs a grey level.
"""

from libc.math cimport log2
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

import numpy as np

cdef enum:
    # An infinite reach: every hat above such a node ends at that node.
    EVERYTHING = 2147483647


def node_reach(const int32_t[::1] node, const uint32_t[::1] highest, const int32_t[::1] parent):
    """For each node, the lowest of its own pixels' highest neighbours; infinite at roots and forks.

    `highest` is, for each pixel, the least node number among it and its neighbours.
    """
    result = np.full(parent.shape[0], -1, dtype=np.int32)
    cdef int32_t[::1] reach = result
    cdef Py_ssize_t p, n
    cdef int32_t up
    with nogil:
        for n in range(parent.shape[0]):
            up = parent[n]
            if up < 0:
                reach[n] = EVERYTHING
            else:
                reach[up] = 0 if reach[up] < 0 else EVERYTHING
        for p in range(node.shape[0]):
            n = node[p]
            if n >= 0:
                reach[n] = max(reach[n], <int32_t>highest[p])
    return result


def cut_peaks(const int32_t[::1] parent, const int32_t[::1] reach):
    """The node that the connected top hat lowers each node to.

    Theta only rises towards a leaf, so the leaves' own theta decide the reconstruction. No walk passes a
    fork, so no node is walked twice.
    """
    result = np.arange(parent.shape[0], dtype=np.int32)
    cdef int32_t[::1] target = result
    cdef uint8_t[::1] has_child = np.zeros(parent.shape[0], dtype=np.uint8)
    cdef Py_ssize_t leaf
    cdef int32_t n, floor
    with nogil:
        for leaf in range(parent.shape[0]):
            floor = parent[leaf]
            if floor < 0:
                continue
            has_child[floor] = True
            if has_child[leaf]:
                continue
            while reach[floor] <= leaf:
                floor = parent[floor]
            n = <int32_t>leaf
            while n != floor:
                target[n] = floor
                n = parent[n]
    return result


def label_entries(const int32_t[::1] parent, const int32_t[::1] reach):
    """The entry that each node is part of (-1 for a root), and the first and last node of each entry."""
    cdef Py_ssize_t n, n_entries = 0
    cdef int32_t up
    with nogil:
        for n in range(parent.shape[0]):
            up = parent[n]
            n_entries += up >= 0 and reach[up] >= up
    entries = np.full(parent.shape[0], -1, dtype=np.int32)
    firsts, lasts = np.empty((2, n_entries), dtype=np.int32)
    cdef int32_t[::1] entry = entries, first = firsts, last = lasts
    with nogil:
        for n in range(parent.shape[0] - 1, -1, -1):
            up = parent[n]
            if up < 0:
                continue
            if reach[up] >= up:
                n_entries -= 1
                entry[n] = <int32_t>n_entries
                first[n_entries] = <int32_t>n
            else:
                entry[n] = entry[up]
            last[entry[n]] = <int32_t>n
    return entries, firsts, lasts


def measure_details(
    const int32_t[::1] parent,
    const int64_t[::1] area,
    const double[::1] step,
    const int32_t[::1] first,
    const int32_t[::1] last,
):
    """The mean and the entropy of each entry's detail. `step` is each node's height above its parent."""
    means, entropies = np.zeros((2, first.shape[0]))
    cdef double[::1] mean = means, entropy = entropies
    cdef Py_ssize_t e
    cdef int32_t n
    cdef int64_t above
    cdef double support, share
    with nogil:
        for e in range(first.shape[0]):
            n, above, support = last[e], 0, area[first[e]]
            while above < support:
                mean[e] += step[n] * (area[n] / support)
                share = (area[n] - above) / support
                entropy[e] -= share * log2(share)
                above = area[n]
                n = parent[n]
    return means, entropies
