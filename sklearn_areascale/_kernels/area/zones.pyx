"""Area filters on flat zones, of which there are fewer after every filter.

A flat zone is a connected set of equal pixels. Zones are numbered from the highest level to the lowest, and
zone z of n has the key n - 1 - z. Invariant: a filter only ever merges a zone into one that keeps its level,
so this order never needs sorting again, and grey levels are not needed at all. After each filter the
numbering is reversed, which turns the next opening into a closing.

These filters never reverse the order of two neighbours, so a hill stays a hill through all of them. The
graph of zones is therefore read once, and only the links between hills are kept from then on.

Example: the signal 9 5 5 1 has the zones 0, 1 and 2, of areas 1, 2 and 1. An opening at 2 merges zone 0 into
zone 1. Reversed, that leaves zone 0 (the 1) and zone 1 (three 5s) for the closing.
"""

import numpy as np

from libc.stdint cimport uint32_t

from ..common cimport area_t, choose, index_t, key_t
from ..hills cimport number_hills


def measure_zones(const key_t[::1] keys, const index_t[::1] zones, index_t n_zones):
    """The key and the area of each zone."""
    cdef key_t[::1] level = np.empty(n_zones, f"u{sizeof(key_t)}")
    cdef area_t[::1] area = np.zeros(n_zones, np.int64)
    cdef Py_ssize_t i
    cdef index_t zone
    with nogil:
        for i in range(keys.shape[0]):
            zone = zones[i]
            level[zone] = keys[i]
            area[zone] += 1
    return level.base, area.base


def find_zone_hills(const index_t[:, ::1] pairs, const index_t[::1] order, const index_t[::1] rank):
    """The hills for openings and those for closings, each as (zone's hill, count, link zones, link ends).

    `pairs` lists adjacent zones by their places in the image, which keeps the look-ups here close together.
    `order` lists those places from the highest zone to the lowest, and `rank` is its inverse.
    """
    cdef index_t n_zones = rank.shape[0], a, b, high, low, i, n_up = 0, n_down = 0
    cdef Py_ssize_t pair
    # For each place, these first hold any higher or lower neighbour, and then the hill that it leads to.
    cdef index_t[::1] up = np.arange(n_zones, dtype=np.int32), down = up.base.copy()
    cdef index_t[::1] up_hill = np.empty(n_zones, np.int32), down_hill = np.empty(n_zones, np.int32)
    with nogil:
        for pair in range(pairs.shape[0]):
            a, b = pairs[pair, 0], pairs[pair, 1]
            high = choose(rank[a] < rank[b], a, b)
            low = a ^ b ^ high
            up[low], down[high] = high, low
        for i in range(n_zones):
            a = order[i]
            b = up[a]
            up[a] = up_hill[i] = choose(a == b, n_up, up[b])
            n_up += a == b
            a = order[n_zones - 1 - i]
            b = down[a]
            down[a] = down_hill[n_zones - 1 - i] = choose(a == b, n_down, down[b])
            n_down += a == b
    return (
        (up_hill.base, n_up, *links_between(pairs, up, rank, True)),
        (down_hill.base, n_down, *links_between(pairs, down, rank, False)),
    )


cdef tuple links_between(
    const index_t[:, ::1] pairs, const index_t[::1] hill, const index_t[::1] rank, bint at_lower
):
    """The pairs whose zones are in different hills, as (the zone at each link's level, its two hills)."""
    cdef Py_ssize_t pair, n_links = 0
    cdef Py_ssize_t[::1] crossing = np.empty(pairs.shape[0], np.intp)
    cdef index_t a, b
    with nogil:
        for pair in range(pairs.shape[0]):
            crossing[n_links] = pair
            n_links += hill[pairs[pair, 0]] != hill[pairs[pair, 1]]
    cdef index_t[:, ::1] ends = np.empty((n_links, 2), np.int32)
    cdef index_t[::1] zones = np.empty(n_links, np.int32)
    with nogil:
        for pair in range(n_links):
            a, b = pairs[crossing[pair], 0], pairs[crossing[pair], 1]
            zones[pair] = max(rank[a], rank[b]) if at_lower else min(rank[a], rank[b])
            ends[pair, 0], ends[pair, 1] = hill[a], hill[b]
    return zones.base, ends.base


def merge_cut_hills(const index_t[::1] hill, const uint32_t[::1] cutoffs):
    """Merge each hill into that of the zone at its cutoff. Return their new numbers, and how many remain."""
    cdef index_t[::1] merged = np.empty(cutoffs.shape[0], np.int32)
    cdef index_t[::1] scratch = np.empty(cutoffs.shape[0], np.int32)
    cdef index_t n_zones = hill.shape[0], n_hills = cutoffs.shape[0], i
    with nogil:
        for i in range(n_hills):
            merged[i] = hill[n_zones - 1 - <index_t>cutoffs[i]]
        n_hills = number_hills(&merged[0], n_hills, &scratch[0])
    return merged.base, n_hills


def merge_links(uint32_t[::1] levels, index_t[:, ::1] ends, const index_t[::1] merged):
    """Restate sorted links in place for merged hills, and return how many are neither loops nor repeats."""
    cdef Py_ssize_t i, n_kept = 0
    cdef index_t a, b, last_a = -1, last_b = -1
    cdef uint32_t level, last_level = 0
    with nogil:
        for i in range(levels.shape[0]):
            a, b, level = merged[ends[i, 0]], merged[ends[i, 1]], levels[i]
            a, b = min(a, b), max(a, b)
            ends[n_kept, 0], ends[n_kept, 1], levels[n_kept] = a, b, level
            n_kept += (a != b) & ((a != last_a) | (b != last_b) | (level != last_level))
            last_a, last_b, last_level = a, b, level
    return n_kept


def merge_cut_zones(
    const index_t[::1] hill,
    const uint32_t[::1] cutoffs,
    const index_t[::1] merged,
    const index_t[::1] dual_hill,
    const area_t[::1] area,
):
    """Merge each zone above its hill's cutoff into the zone at that cutoff, and reverse the numbering.

    Return each old zone's new number, and each new zone's old number, merged hill, dual hill and area.
    """
    cdef index_t n_zones = hill.shape[0], n_kept
    cdef index_t[:, ::1] table = np.empty((4, n_zones), np.int32)
    cdef area_t[::1] new_area = np.empty(n_zones, np.int64)
    with nogil:
        n_kept = renumber(&hill[0], &cutoffs[0], &merged[0], &dual_hill[0], &area[0], n_zones, &table[0, 0],
                          &new_area[0])
    return table.base[0], *table.base[1:, :n_kept], new_area.base[:n_kept]


cdef index_t renumber(
    const index_t* hill, const uint32_t* cutoffs, const index_t* merged, const index_t* dual_hill,
    const area_t* area, Py_ssize_t n_zones, index_t* renumbered, area_t* new_area,
) noexcept nogil:
    # The zones that stay are listed from the start of this row, and the merged ones from its end.
    cdef index_t* listed = renumbered + n_zones
    cdef index_t* new_hill = listed + n_zones
    cdef index_t* new_dual_hill = new_hill + n_zones
    cdef Py_ssize_t i, zone, number, n_kept = 0, top = n_zones - 1
    for i in range(n_zones):
        zone = top - i
        renumbered[zone] = <index_t>n_kept
        listed[n_kept] = listed[zone + n_kept] = <index_t>zone
        n_kept += cutoffs[hill[zone]] >= <uint32_t>i
    for i in range(n_kept):
        zone = listed[i]
        new_hill[i], new_dual_hill[i], new_area[i] = merged[hill[zone]], dual_hill[zone], area[zone]
    for i in range(n_kept, n_zones):
        zone = listed[i]
        number = renumbered[top - cutoffs[hill[zone]]]
        renumbered[zone] = <index_t>number
        new_area[number] += area[zone]
    return <index_t>n_kept
