"""Area filters on a graph of flat zones, which shrinks with every filter.

Zones are numbered from the highest level to the lowest, and an edge is a pair (higher zone, lower zone). A
filter only ever merges a zone into one that keeps its level, so this order never needs sorting again, and
grey levels are not needed at all: zone z of n has the key n - 1 - z.
"""

import numpy as np

from libc.stdint cimport uint32_t

from .common cimport area_t, choose, index_t, key_t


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
    return np.asarray(level), np.asarray(area)


def find_zone_basins(const index_t[:, ::1] edges, index_t n_zones):
    """Return (basin of each zone, number of basins, link levels, link ends), as `find_basins` does."""
    cdef Py_ssize_t n_edges = edges.shape[0], i, n_links = 0
    cdef index_t[::1] basin = np.arange(n_zones, dtype=np.int32)
    cdef uint32_t[::1] levels = np.empty(n_edges, np.uint32)
    cdef index_t[:, ::1] ends = np.empty((n_edges, 2), np.int32)
    cdef index_t zone, above, a, b, n_basins = 0
    with nogil:
        for i in range(n_edges):
            basin[edges[i, 1]] = min(basin[edges[i, 1]], edges[i, 0])
        for zone in range(n_zones):
            above = basin[zone]
            basin[zone] = choose(above == zone, n_basins, basin[above])
            n_basins += above == zone
        for i in range(n_edges):
            a, b = basin[edges[i, 0]], basin[edges[i, 1]]
            levels[n_links] = n_zones - 1 - edges[i, 1]
            ends[n_links, 0], ends[n_links, 1] = a, b
            n_links += a != b
    return np.asarray(basin), n_basins, np.asarray(levels)[:n_links], np.asarray(ends)[:n_links]


def merge_capped_zones(const index_t[::1] basin, const uint32_t[::1] caps, const area_t[::1] area):
    """Merge each zone above its basin's cap into the zone at that cap.

    Return each zone's new number, and each new zone's old number and area. The new numbers run the other
    way, from the lowest level up, which turns the next opening into a closing.
    """
    cdef index_t n_zones = basin.shape[0], zone, kept, number, n_kept = 0
    cdef index_t[::1] renumbered = np.empty(n_zones, np.int32)
    cdef index_t[::1] survivor = np.empty(n_zones, np.int32)
    cdef area_t[::1] new_area = np.zeros(n_zones, np.int64)
    cdef uint32_t key
    with nogil:
        for zone in range(n_zones - 1, -1, -1):
            key = n_zones - 1 - zone
            kept = n_zones - 1 - <index_t>min(key, caps[basin[zone]])
            renumbered[zone] = n_kept
            survivor[n_kept] = zone
            n_kept += kept == zone
            number = renumbered[zone] = renumbered[kept]
            new_area[number] += area[zone]
    return np.asarray(renumbered), np.asarray(survivor)[:n_kept], np.asarray(new_area)[:n_kept]


def renumber_edges(index_t[:, ::1] edges, const index_t[::1] renumbered, index_t n_zones):
    """Renumber the edges in place and return those that remain: loops go, and so do most repeats."""
    cdef index_t[::1] last_above = np.full(n_zones, -1, np.int32)
    cdef index_t[::1] last_below = np.full(n_zones, -1, np.int32)
    cdef Py_ssize_t i, n_kept = 0
    cdef index_t a, b, high, low
    with nogil:
        for i in range(edges.shape[0]):
            a, b = renumbered[edges[i, 0]], renumbered[edges[i, 1]]
            high = choose(a < b, a, b)
            low = a ^ b ^ high
            edges[n_kept, 0], edges[n_kept, 1] = high, low
            n_kept += (a != b) & (last_above[low] != high) & (last_below[high] != low)
            last_above[low], last_below[high] = high, low
    return np.asarray(edges)[:n_kept]


def paint_zones(const key_t[::1] values, const index_t[::1] zones, key_t[::1] out):
    """Give each element of `out` the value of its zone."""
    with nogil:
        gather(&values[0], &zones[0], &out[0], zones.shape[0])


cdef void gather(const key_t* values, const index_t* zones, key_t* out, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = values[zones[i]]
