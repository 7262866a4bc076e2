"""Area filters on flat zones, of which there are fewer after every filter.

Zones are numbered from the highest level to the lowest. A filter only ever merges a zone into one that keeps
its level, so this order never needs sorting again, and grey levels are not needed at all: zone z of n has
the key n - 1 - z. After each filter the numbering is reversed, which turns the next opening into a closing.

These filters never reverse the order of two neighbours, so a hill stays a hill through all of them. The
graph of zones is therefore read once, and only the links between hills are kept from then on.
"""

import numpy as np

from libc.stdint cimport uint32_t

from ..common cimport area_t, choose, index_t, key_t
from ..segments cimport number_hills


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


def find_zone_hills(const index_t[:, ::1] edges, const index_t[::1] order, const index_t[::1] rank):
    """The hills for openings and those for closings, each as (zone's hill, count, link zones, link ends).

    `edges` join zones by their places in the image, which keeps the look-ups here close together. `order`
    lists those places from the highest zone to the lowest, and `rank` is its inverse.
    """
    cdef index_t n_zones = rank.shape[0], a, b, high, low, i, n_up = 0, n_down = 0
    cdef Py_ssize_t n_edges = edges.shape[0], edge, n_up_links = 0, n_down_links = 0
    # First a higher or a lower neighbour to go by (any will do), and then the hill that it leads to.
    cdef index_t[::1] up = np.arange(n_zones, dtype=np.int32), down = up.base.copy()
    cdef index_t[::1] up_hill = np.empty(n_zones, np.int32), down_hill = np.empty(n_zones, np.int32)
    cdef index_t[::1] up_zones = np.empty(n_edges, np.int32), down_zones = np.empty(n_edges, np.int32)
    cdef index_t[:, ::1] up_ends = np.empty((n_edges, 2), np.int32)
    cdef index_t[:, ::1] down_ends = np.empty((n_edges, 2), np.int32)
    with nogil:
        for edge in range(n_edges):
            a, b = edges[edge, 0], edges[edge, 1]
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
        for edge in range(n_edges):
            a, b = edges[edge, 0], edges[edge, 1]
            high, low = min(rank[a], rank[b]), max(rank[a], rank[b])
            n_up_links += put_link(&up_zones[n_up_links], &up_ends[n_up_links, 0], low, up[a], up[b])
            n_down_links += put_link(&down_zones[n_down_links], &down_ends[n_down_links, 0], high, down[a],
                                     down[b])
    return (
        (up_hill.base, n_up, up_zones.base[:n_up_links], up_ends.base[:n_up_links]),
        (down_hill.base, n_down, down_zones.base[:n_down_links],
         down_ends.base[:n_down_links]),
    )


cdef inline bint put_link(index_t* zone, index_t* ends, index_t at, index_t a, index_t b) noexcept nogil:
    """Write a link, and say whether it is worth keeping."""
    zone[0], ends[0], ends[1] = at, a, b
    return a != b


def merge_capped_hills(const index_t[::1] hill, const uint32_t[::1] caps):
    """Merge each hill into that of the zone at its cap. Return their new numbers, and how many remain."""
    cdef index_t[::1] merged = np.empty(caps.shape[0], np.int32)
    cdef index_t n_zones = hill.shape[0], n_hills = caps.shape[0], i
    with nogil:
        for i in range(n_hills):
            merged[i] = hill[n_zones - 1 - <index_t>caps[i]]
        n_hills = number_hills(&merged[0], n_hills)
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


def merge_capped_zones(
    const index_t[::1] hill,
    const uint32_t[::1] caps,
    const index_t[::1] merged,
    const index_t[::1] dual_hill,
    const area_t[::1] area,
):
    """Merge each zone above its hill's cap into the zone at that cap, and reverse the numbering.

    Return each old zone's new number, and each new zone's old number, merged hill, dual hill and area.
    """
    cdef index_t n_zones = hill.shape[0], zone, kept, number, n_kept = 0
    cdef index_t[::1] renumbered = np.empty(n_zones, np.int32)
    cdef index_t[::1] survivor = np.empty(n_zones, np.int32)
    cdef index_t[::1] new_hill = np.empty(n_zones, np.int32)
    cdef index_t[::1] new_dual_hill = np.empty(n_zones, np.int32)
    cdef area_t[::1] new_area = np.empty(n_zones, np.int64)
    # The zones that go are listed from the far end of `survivor`.
    cdef index_t first_gone = n_zones, i
    with nogil:
        for zone in range(n_zones - 1, -1, -1):
            kept = caps[hill[zone]] >= <uint32_t>(n_zones - 1 - zone)
            renumbered[zone] = n_kept
            survivor[n_kept] = survivor[first_gone - 1] = zone
            n_kept += kept
            first_gone -= 1 - kept
        for number in range(n_kept):
            zone = survivor[number]
            new_hill[number] = merged[hill[zone]]
            new_dual_hill[number] = dual_hill[zone]
            new_area[number] = area[zone]
        for i in range(first_gone, n_zones):
            zone = survivor[i]
            number = renumbered[n_zones - 1 - <index_t>caps[hill[zone]]]
            renumbered[zone] = number
            new_area[number] += area[zone]
    return (renumbered.base, survivor.base[:n_kept], new_hill.base[:n_kept],
            new_dual_hill.base[:n_kept], new_area.base[:n_kept])


def look_up(const key_t[::1] table, const index_t[::1] indices, key_t[::1] out):
    """`numpy.take` without its conversion of the indices."""
    if indices.shape[0]:
        with nogil:
            gather(&table[0], &indices[0], &out[0], indices.shape[0])


cdef void gather(const key_t* table, const index_t* indices, key_t* out, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = table[indices[i]]
