"""The self-dual tree of a signal, where bright and dark components overlap and no level line runs round one.

A *zone* is a run of one level. The narrowest zone that is a peak or a pit, and the first of equals, becomes a
node. It then takes the level of its nearer neighbour, and joins it.

Invariant: no peak or pit is narrower than the width in hand. A zone becomes one only by growing, so it is
queued only then.

Example: in 4 4 9 1 9 9 4, the first 9 goes first, and joins the 4s. The 1 joins them too. The last 4
joins the 9s. That leaves 4 4 4 4 9 9 9, whose 9s go last.
"""

import numpy as np

from libc.stdint cimport uint64_t

from ..common cimport check_interrupt, find_root, index_t, key_t
from .bit_sets cimport BitSet, empty_set, insert, next_above, remove, words_for


def flatten_extrema(const key_t[::1] level, index_t[::1] width, index_t[::1] before, index_t[::1] after,
                    Py_ssize_t n_samples):
    """Return (the zones that became nodes, in order; the zone that each joined; each zone's twin).

    `before` and `after` are each zone's neighbours, or -1. Zones of one level that meet are twins, and the
    one that is its own twin stands for them. Widths and neighbours are overwritten.
    """
    cdef Py_ssize_t n = level.shape[0], n_entries = 0, n_nodes = 0, in_hand, place
    cdef index_t[::1] twin = np.arange(n, dtype=np.int32)
    cdef index_t[::1] nodes = np.empty(n, np.int32), joined = np.empty(n, np.int32)
    # For each width a list of zones, as pairs of a zone and the next entry.
    cdef index_t[::1] first_entry = np.full(n_samples + 1, -1, np.int32)
    cdef index_t[:, ::1] entries = np.empty((2 * n, 2), np.int32)
    cdef uint64_t[::1] words = np.zeros(words_for(n), np.uint64)
    # The zones of the width in hand, counted from 1.
    cdef BitSet due = empty_set(&words[0], n)
    cdef index_t zone, entry, left, right, target
    with nogil:
        for zone in range(n):
            entries[zone, 0], entries[zone, 1] = zone, first_entry[width[zone]]
            first_entry[width[zone]] = zone
        n_entries = n
        for in_hand in range(1, n_samples):
            entry, place = first_entry[in_hand], 0
            while entry >= 0:
                insert(&due, entries[entry, 0] + 1)
                entry = entries[entry, 1]
            while first_entry[in_hand] >= 0:
                place = next_above(&due, place)
                if place < 0:
                    break
                remove(&due, place)
                zone, left, right = <index_t>place - 1, before[place - 1], after[place - 1]
                if width[zone] != in_hand or max(left, right) < 0:
                    continue
                target = max(left, right)
                if min(left, right) >= 0:
                    if (level[left] < level[zone]) != (level[right] < level[zone]):
                        continue
                    target = left if (level[left] < level[right]) != (level[left] < level[zone]) else right
                nodes[n_nodes], joined[n_nodes] = zone, target
                n_nodes += 1
                absorb(target, zone, &width[0], &before[0], &after[0])
                if min(left, right) >= 0 and level[left] == level[right]:
                    twin[left + right - target] = target
                    absorb(target, left + right - target, &width[0], &before[0], &after[0])
                entries[n_entries, 0], entries[n_entries, 1] = target, first_entry[width[target]]
                first_entry[width[target]] = <index_t>n_entries
                n_entries += 1
                if n_nodes % 1048576 == 0:
                    check_interrupt()
        for zone in range(n):
            find_root(&twin[0], zone)
    return nodes.base[:n_nodes], joined.base[:n_nodes], twin.base


cdef inline void absorb(index_t zone, index_t other, index_t* width, index_t* before,
                        index_t* after) noexcept nogil:
    width[zone] += width[other]
    width[other] = 0
    if before[other] >= 0:
        after[before[other]] = after[other]
    if after[other] >= 0:
        before[after[other]] = before[other]
