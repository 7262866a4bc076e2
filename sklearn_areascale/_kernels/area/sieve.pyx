"""The granulometry: the cascade of area filters through every integer scale, in one pass over the flat zones.

Invariant: when the cascade reaches area s, no extremum is smaller than s. So the filter at s + 1 only moves
the extrema of exactly s pixels, each to the level of its nearest neighbours, which it joins. Zones that may
be extrema wait in one list for each area.

In `0 0 0 0 5 3 3 0 0 0 0`, at area 1 the 5 sinks by 2, and the zone of three that it forms waits for area 3.
There it sinks by 3. The 11 pixels so lose 1 * 2 / 11 at area 1, and 3 * 3 / 11 at area 3.

A zone that stops being an extremum can only become one again by joining a zone that moves later, which is at
least as large as it was at its own last move. So its boundary is scanned afresh O(log n) times
(sieve_zones.pxd). One that stays an extremum becomes a flood (sieve_floods.pxd), which keeps its neighbours
in a queue (sieve_queue.pxd).
"""

import numpy as np

cimport cython
from libc.float cimport DBL_MAX_EXP, LDBL_MAX_EXP
from libc.math cimport isinf
from libc.stdint cimport int64_t, uint8_t, uint64_t, uintptr_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from ..common cimport index_t, prefetch
from .sieve_floods cimport add_found, end_flood, prefetch_entry, prefetch_parents, start_flood, take_highest
from .sieve_queue cimport List, append, peek, prefetch_end
from .sieve_zones cimport (
    ABOVE,
    BELOW,
    NOT_AN_EXTREMUM,
    Cell,
    Flood,
    Zones,
    count_steps,
    find,
    join_earlier_pixels,
    prefetch_around,
    scan,
    unite,
)

ctypedef fused real_t:
    double
    long double

cdef enum:
    # Up to this many pixels, a ring is cheaper to scan again than to keep as a queue.
    SHORT_RING = 12
    # Successive zones lie far apart in memory, so they are prefetched this many at a time.
    BATCH = 16
    FEW = 3
    CACHE_LINE = 64

cdef uint64_t MAXIMA = 0, MINIMA = ~MAXIMA, SIGN_BIT = (<uint64_t>1) << 63


cdef inline double float_of(uint64_t key) noexcept nogil:
    cdef uint64_t bits = key - SIGN_BIT if key >= SIGN_BIT else (SIGN_BIT - key) | SIGN_BIT
    cdef double value
    memcpy(&value, &bits, sizeof(double))
    return value


@cython.final
@cython.auto_pickle(False)
cdef class Sieve:
    """The flat zones of an image, ready for one call of `run`.

    `keys` and `is_outside` are on a padded grid whose `offsets` lead to the neighbours. Keys stand for
    integers, unless they are those of float64 values (`are_floats`) or index `values`.
    """

    cdef Zones zones
    cdef Cell* cells
    cdef Py_ssize_t n_cells
    # The owners of the memory that `zones` points to.
    cdef uint8_t[::1] memory
    cdef const int64_t[::1] offsets
    cdef bint are_floats, has_values
    cdef const long double[::1] values
    # A linked list of entries for each area. Entry 0 ends a list. A move reuses its zone's entry.
    cdef index_t[::1] first_entry, next_entry, entry_zone
    cdef index_t n_floods
    cdef List joining
    # The heights of this area's moves, and the same times `share` in case their plain sum overflows.
    cdef long double total, scaled_total, share

    def __init__(
        self,
        const uint64_t[::1] keys,
        const uint8_t[::1] is_outside,
        const int64_t[::1] offsets,
        bint are_floats,
        const long double[::1] values,
    ):
        cdef index_t pixel
        self.memory = np.empty(keys.shape[0] * sizeof(Cell) + CACHE_LINE, np.uint8)
        self.cells = <Cell*>&self.memory[CACHE_LINE - <uintptr_t>&self.memory[0] % CACHE_LINE]
        self.offsets, self.are_floats = offsets, are_floats
        self.values, self.has_values = values, values is not None
        self.zones = Zones(self.cells, &offsets[0], offsets.shape[0], List(NULL, 0, 0), 0, False)
        with nogil:
            for pixel in range(<index_t>keys.shape[0]):
                count_steps(&self.zones, self.zones.n_offsets)
                self.cells[pixel] = Cell(keys[pixel], NULL, -1, pixel, 0, is_outside[pixel], 0, False)
                if not is_outside[pixel]:
                    join_earlier_pixels(&self.zones, pixel)
        self.n_cells = keys.shape[0]

    def __dealloc__(self):
        free(self.zones.found.items)
        free(self.joining.items)

    def run(self, real_t[::1] curve, Py_ssize_t n_pixels, bint open_first):
        """Add each area's mean change, over `n_pixels`, to the curve."""
        cdef index_t area, entry, n_areas = <index_t>min(curve.shape[0], n_pixels)
        cdef uint64_t first = MAXIMA if open_first else MINIMA
        self.first_entry = np.zeros(n_areas, np.int32)
        self.next_entry = np.empty(n_pixels + 1, np.int32)
        self.entry_zone = np.empty(n_pixels + 1, np.int32)
        cdef index_t n_entries = self.list_extrema()
        try:
            with nogil:
                for area in range(1, n_areas):
                    if self.first_entry[area] != 0:
                        self.share = <long double>area / n_pixels
                        curve[area] += <real_t>self.move_all(area, first)
                        curve[area] += <real_t>self.move_all(area, ~first)
        finally:
            # A flood is in the zone of the entry that it began from.
            for entry in range(1, n_entries + 1):
                end_flood(&self.cells[find(self.cells, self.entry_zone[entry])])

    cdef index_t list_extrema(self) except -1:
        """Give each extremum an entry, and return their number."""
        cdef index_t pixel, n_entries = 0
        with nogil:
            for pixel in range(<index_t>self.n_cells):
                count_steps(&self.zones, 1)
                if self.cells[pixel].parent >= 0:
                    self.cells[find(self.cells, pixel)].sides |= self.cells[pixel].sides
            for pixel in range(<index_t>self.n_cells):
                count_steps(&self.zones, 1)
                if self.cells[pixel].parent < 0 and self.cells[pixel].sides in (ABOVE, BELOW):
                    n_entries += 1
                    self.wait_for_area(n_entries, pixel)
        return n_entries

    cdef inline void wait_for_area(self, index_t entry, index_t zone) noexcept nogil:
        cdef index_t area = -self.cells[zone].parent
        self.entry_zone[entry] = zone
        if area < self.first_entry.shape[0]:
            self.next_entry[entry] = self.first_entry[area]
            self.first_entry[area] = entry

    cdef long double move_all(self, index_t area, uint64_t flip) except -1 nogil:
        """Move the extrema of this area and polarity, and return the mean change. Other zones wait on."""
        cdef index_t zone, following = self.first_entry[area]
        cdef index_t entries[BATCH]
        cdef Py_ssize_t i, n_entries
        cdef Cell* root
        self.first_entry[area] = 0
        self.total, self.scaled_total = 0, 0
        while following != 0:
            n_entries = 0
            while following != 0 and n_entries < BATCH:
                entries[n_entries] = following
                n_entries += 1
                prefetch(&self.cells[self.entry_zone[following]], 0)
                following = self.next_entry[following]
            self.prefetch_moves(entries, n_entries, area, flip)
            for i in range(n_entries):
                zone = self.entry_zone[entries[i]]
                root = &self.cells[zone]
                if root.parent != -area:
                    continue
                if root.sides & (ABOVE if flip == MAXIMA else BELOW):
                    pass
                elif root.flood == NULL:
                    zone = self.move_by_scan(zone, flip)
                elif root.flood.flip == flip:
                    zone = self.move_flood(zone)
                self.wait_for_area(entries[i], zone)
        return self.scaled_total if isinf(self.total) else self.total * self.share

    cdef void prefetch_moves(
        self, const index_t* entries, Py_ssize_t n_entries, index_t area, uint64_t flip
    ) noexcept nogil:
        """Load what these zones' moves will read. Each loop follows one pointer, so their waits overlap."""
        cdef index_t pixels[BATCH]
        cdef Flood* floods[BATCH]
        cdef Flood* flood
        cdef Cell* root
        cdef Py_ssize_t i, _, n_rings = 0, n_floods = 0, n_moving = 0
        self.zones.is_crowded = n_entries > FEW
        if not self.zones.is_crowded:
            return
        for i in range(n_entries):
            root = &self.cells[self.entry_zone[entries[i]]]
            if root.parent != -area or root.sides & (ABOVE if flip == MAXIMA else BELOW):
                continue
            if root.flood == NULL:
                pixels[n_rings] = self.entry_zone[entries[i]]
                n_rings += 1
                continue
            prefetch(root.flood, 0)
            prefetch(root.flood, CACHE_LINE)
            prefetch(root.flood, sizeof(Flood) - 1)
            floods[n_floods] = root.flood
            n_floods += 1
        for _ in range(min(area, SHORT_RING)):
            for i in range(n_rings):
                prefetch_around(&self.zones, pixels[i])
                pixels[i] = self.cells[pixels[i]].next_in_ring
        for i in range(n_floods):
            flood = floods[n_moving] = floods[i]
            if flood.flip != flip:
                continue
            n_moving += 1
            prefetch_end(&flood.queue.top.entries, -1)
            prefetch_end(&flood.queue.top.entries, -5)
            prefetch_end(&flood.queue.pending, 1)
            prefetch(flood.adjacent.items, 0)
        for i in range(n_moving):
            prefetch_entry(&self.zones, peek(&floods[i].queue, 0))
        for i in range(n_moving):
            prefetch_parents(&self.zones, peek(&floods[i].queue, 0))

    cdef index_t move_by_scan(self, index_t zone, uint64_t flip) except -1 nogil:
        """Move the zone if it is an extremum, and return its root."""
        cdef Py_ssize_t i, length = scan(&self.zones, zone, flip)
        cdef List* found = &self.zones.found
        cdef uint64_t highest = 0
        cdef uint8_t sides = 0, ahead = BELOW if flip == MAXIMA else ABOVE
        cdef index_t other
        if length == NOT_AN_EXTREMUM or found.size == 0:
            return zone
        if length > SHORT_RING:
            self.n_floods += 1
            start_flood(&self.cells[zone], flip, self.n_floods)
            add_found(&self.zones, zone)
            return self.move_flood(zone)
        for i in range(found.size):
            highest = max(highest, found.items[i].level)
        self.set_key(zone, highest ^ flip)
        for i in range(found.size):
            other = found.items[i].zone
            if found.items[i].level == highest:
                sides |= self.cells[other].sides & ahead
                end_flood(&self.cells[other])
                zone = unite(self.cells, zone, other)
                continue
            sides = ahead
            if self.cells[other].flood != NULL:
                append(&self.cells[other].flood.adjacent, 0, zone)
        self.cells[zone].sides = sides
        return zone

    cdef index_t move_flood(self, index_t zone) except -1 nogil:
        """Move a flood, end it unless it is still the same kind of extremum, and return its root."""
        cdef Cell* root = &self.cells[zone]
        cdef Flood* flood = root.flood
        cdef uint64_t flip = flood.flip
        cdef index_t other
        cdef Py_ssize_t i
        take_highest(&self.zones, zone, &self.joining)
        if self.joining.size == 0:
            end_flood(root)
            return zone
        for i in range(1, min(self.joining.size, BATCH)):
            prefetch_around(&self.zones, self.joining.items[i].zone)
        self.set_key(zone, self.joining.items[0].level ^ flip)
        for i in range(self.joining.size):
            other = self.joining.items[i].zone
            end_flood(&self.cells[other])
            if root.flood == NULL:
                continue
            # Scanning only smaller zones doubles the area around every pixel that is scanned here.
            if self.cells[other].parent < root.parent or scan(&self.zones, other, flip) == NOT_AN_EXTREMUM:
                end_flood(root)
            else:
                add_found(&self.zones, zone)
        flood, root.flood = root.flood, NULL
        for i in range(self.joining.size):
            zone = unite(self.cells, zone, self.joining.items[i].zone)
        self.cells[zone].flood, self.cells[zone].sides = flood, 0
        if flood != NULL and not self.zones.is_crowded:
            prefetch_parents(&self.zones, peek(&flood.queue, 2))
        return zone

    cdef inline void set_key(self, index_t zone, uint64_t key) noexcept nogil:
        """Give the zone a new key, and count the change."""
        cdef uint64_t high = max(key, self.cells[zone].key), low = min(key, self.cells[zone].key)
        cdef long double top, bottom
        self.cells[zone].key, self.cells[zone].queued_by = key, 0
        if self.has_values:
            top, bottom = self.values[high], self.values[low]
        elif self.are_floats:
            top, bottom = float_of(high), float_of(low)
        else:
            top, bottom = high - low, 0
        self.total += top - bottom
        if self.has_values or LDBL_MAX_EXP == DBL_MAX_EXP:
            self.scaled_total += top * self.share - bottom * self.share
