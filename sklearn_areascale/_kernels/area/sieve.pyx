"""The cascade of area filters through every integer scale, in one pass over the flat zones.

When the cascade reaches area s, no extremum is smaller than s, so the filter at s + 1 only moves the flat
zones that are extrema of exactly s pixels, each to the level of its nearest neighbour. Zones are kept in a
union-find and queued by area. Each has a ring of pixels that includes all of its boundary.

A zone that stops being an extremum can only become one again by joining a zone that moves later, which is
at least as large as it was at its own last move. So its ring is scanned afresh O(log n) times. What remains
is a zone that moves again and again, as on a ramp: it becomes a *runner*, with its neighbours in a heap.
Adjacent runners come towards each other, which would leave those heaps out of date, so each one *watches*
the other instead, and looks up its level at every move.

`flip` is 0 for maxima and all ones for minima: `key ^ flip` turns the second case into the first.
"""

import numpy as np

cimport cython
from libc.math cimport isinf
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy

from ..common cimport choose, index_t

cdef extern from *:
    """
    #ifdef __GNUC__
    #define prefetch(address) __builtin_prefetch(address)
    #else
    #define prefetch(address) ((void)(address))
    #endif
    """
    void prefetch(const void* address) noexcept nogil

ctypedef fused real_t:
    double
    long double

cdef enum:
    NONE = -1
    # A cell's place on the grid.
    INSIDE = 0
    BORDER = 1
    MASKED = 2
    # The sides on which it is known to have neighbours. They stay there until they join it.
    ABOVE = 1
    BELOW = 2
    # Up to this many pixels, a ring is cheaper to scan again than to keep as a heap.
    SHORT_RING = 12
    LOOKAHEAD = 4

cdef uint64_t MAXIMA = 0, MINIMA = ~MAXIMA, SIGN_BIT = (<uint64_t>1) << 63


# A pixel. At a zone's root, `key`, `runner`, `sides` and `seen` speak for the whole zone.
cdef struct Cell:
    uint64_t key
    # Minus the area at a root.
    index_t parent
    index_t next_in_ring
    index_t runner
    uint8_t place
    uint8_t sides
    uint8_t seen


cdef struct Neighbour:
    # The zone's key ^ flip when it was listed.
    uint64_t level
    index_t zone


cdef struct List:
    Neighbour* items
    Py_ssize_t size
    Py_ssize_t capacity


cdef struct Runner:
    List heap
    List watched
    uint64_t flip
    index_t next_free


cdef void* resized(void* block, size_t n_bytes) except NULL nogil:
    block = realloc(block, n_bytes)
    if block == NULL:
        with gil:
            raise MemoryError("Not enough memory for the granulometry.")
    return block


cdef inline int reserve(List* target, Py_ssize_t size) except -1 nogil:
    if size > target.capacity:
        size += size // 2 + 16
        target.items = <Neighbour*>resized(target.items, size * sizeof(Neighbour))
        target.capacity = size
    return 0


cdef inline int append(List* target, uint64_t level, index_t zone) except -1 nogil:
    reserve(target, target.size + 1)
    target.items[target.size] = Neighbour(level, zone)
    target.size += 1
    return 0


cdef inline void clear(List* target) noexcept nogil:
    free(target.items)
    target[0] = List(NULL, 0, 0)


cdef inline int push(List* heap, uint64_t level, index_t zone) except -1 nogil:
    cdef Py_ssize_t hole = heap.size
    append(heap, level, zone)
    while hole > 0 and heap.items[(hole - 1) >> 1].level < level:
        heap.items[hole] = heap.items[(hole - 1) >> 1]
        hole = (hole - 1) >> 1
    heap.items[hole] = Neighbour(level, zone)
    return 0


cdef inline void pop(List* heap) noexcept nogil:
    heap.size -= 1
    cdef Neighbour last = heap.items[heap.size]
    cdef Py_ssize_t hole = 0, child = 1
    while child < heap.size:
        # The slot past the end still holds `last`, so it is safe to read and never rises.
        child += heap.items[child + 1].level > heap.items[child].level
        if heap.items[child].level <= last.level:
            break
        heap.items[hole] = heap.items[child]
        hole = child
        child = 2 * hole + 1
    heap.items[hole] = last


cdef inline double float_of(uint64_t key) noexcept nogil:
    cdef uint64_t bits = key - SIGN_BIT if key >= SIGN_BIT else (SIGN_BIT - key) | SIGN_BIT
    cdef double value
    memcpy(&value, &bits, sizeof(double))
    return value


@cython.final
@cython.auto_pickle(False)
cdef class Sieve:
    """The flat zones of an image, ready for one call of `run`.

    `keys` are the flattened image's, and stand for integers unless they are those of float64 values
    (`are_floats`) or index `levels`. `place` is 0 inside the grid, 1 on its border and 2 where masked.
    Each row of `steps` leads to a neighbour, and the first half of them to earlier pixels.
    """

    cdef object memory
    cdef Cell[::1] cells
    cdef const int64_t[::1] shape
    cdef const int64_t[:, ::1] steps
    cdef int64_t[::1] offsets, border_offsets, position
    cdef bint are_floats
    cdef const long double[::1] levels
    cdef bint has_levels
    # A linked list of entries for each area. Entry 0 ends a list. A move reuses its zone's entry.
    cdef index_t[::1] first_entry, next_entry, entry_zone
    cdef Runner* runners
    cdef index_t n_runners, first_free_runner
    cdef List found, joining
    # The heights of this scale's moves, and the same times `share` in case their plain sum overflows.
    cdef long double total, scaled_total, share

    def __init__(
        self,
        const uint64_t[::1] keys,
        const uint8_t[::1] place,
        const int64_t[::1] shape,
        const int64_t[:, ::1] steps,
        bint are_floats,
        const long double[::1] levels,
    ):
        cdef Py_ssize_t n_pixels = keys.shape[0], pixel
        self.memory = np.empty(n_pixels * (sizeof(Cell) // sizeof(uint64_t)), np.uint64)
        cdef uint64_t[::1] words = self.memory
        self.cells = <Cell[:n_pixels:1]><Cell*>&words[0]
        self.shape, self.steps, self.are_floats = shape, steps, are_floats
        self.levels, self.has_levels = levels, levels is not None
        strides = np.append(np.cumprod(np.asarray(shape)[:0:-1])[::-1], 1)
        self.offsets = np.asarray(steps) @ strides.astype(np.int64)
        self.border_offsets = np.empty(steps.shape[0], np.int64)
        self.position = np.empty(shape.shape[0], np.int64)
        self.first_free_runner = NONE
        with nogil:
            for pixel in range(n_pixels):
                self.cells[pixel] = Cell(keys[pixel], -1, <index_t>pixel, NONE, place[pixel], 0, False)
                if place[pixel] != MASKED:
                    self.join_earlier_pixels(<index_t>pixel)

    def __dealloc__(self):
        cdef index_t i
        for i in range(self.n_runners):
            clear(&self.runners[i].heap)
            clear(&self.runners[i].watched)
        free(self.runners)
        clear(&self.found)
        clear(&self.joining)

    def run(self, real_t[::1] bright, real_t[::1] dark, Py_ssize_t n_valid, bint open_first):
        """Add each scale's mean change by maxima to `bright`, and by minima to `dark`: one array or two."""
        cdef Py_ssize_t area, n_areas = min(bright.shape[0], n_valid)
        self.first_entry = np.zeros(n_areas, np.int32)
        self.next_entry = np.empty(self.cells.shape[0] + 1, np.int32)
        self.entry_zone = np.empty(self.cells.shape[0] + 1, np.int32)
        with nogil:
            self.queue_extrema()
            for area in range(1, n_areas):
                if self.first_entry[area] == 0:
                    continue
                self.share = <long double>area / n_valid
                if open_first:
                    bright[area] += <real_t>self.move_all(<index_t>area, MAXIMA)
                dark[area] += <real_t>self.move_all(<index_t>area, MINIMA)
                if not open_first:
                    bright[area] += <real_t>self.move_all(<index_t>area, MAXIMA)

    cdef inline index_t find(self, index_t pixel) noexcept nogil:
        # Two steps are taken without a branch: most paths are no longer, which keeps the tests predictable.
        cdef index_t above = self.cells[pixel].parent, root = choose(above < 0, pixel, above)
        above = self.cells[root].parent
        root = choose(above < 0, root, above)
        if self.cells[root].parent < 0:
            return root
        while self.cells[root].parent >= 0:
            root = self.cells[root].parent
        while pixel != root:
            above = self.cells[pixel].parent
            self.cells[pixel].parent = root
            pixel = above
        return root

    cdef inline index_t unite(self, index_t a, index_t b) noexcept nogil:
        """Join two roots and their rings, and return the new root."""
        cdef Cell* large = &self.cells[a]
        cdef Cell* small = &self.cells[b]
        if large.parent > small.parent:
            a, large, small = b, small, large
        large.parent += small.parent
        small.parent = a
        large.next_in_ring, small.next_in_ring = small.next_in_ring, large.next_in_ring
        return a

    cdef Py_ssize_t keep_steps_on_grid(self, index_t pixel, Py_ssize_t n_steps) noexcept nogil:
        """Put into `border_offsets` those of the first `n_steps` that stay on the grid, and count them."""
        cdef Py_ssize_t axis, step, n_kept = 0
        cdef bint stays
        for axis in range(self.shape.shape[0] - 1, -1, -1):
            self.position[axis] = pixel % <index_t>self.shape[axis]
            pixel = pixel // <index_t>self.shape[axis]
        for step in range(n_steps):
            stays = True
            for axis in range(self.shape.shape[0]):
                stays &= <uint64_t>(self.position[axis] + self.steps[step, axis]) < <uint64_t>self.shape[axis]
            self.border_offsets[n_kept] = self.offsets[step]
            n_kept += stays
        return n_kept

    cdef inline void join_earlier_pixels(self, index_t pixel) noexcept nogil:
        cdef Cell* cell = &self.cells[pixel]
        cdef Cell* other
        cdef Py_ssize_t step, n_steps = self.offsets.shape[0] // 2
        cdef const int64_t* offsets = &self.offsets[0]
        cdef index_t zone = pixel, other_zone
        if cell.place == BORDER:
            n_steps, offsets = self.keep_steps_on_grid(pixel, n_steps), &self.border_offsets[0]
        for step in range(n_steps):
            other = &self.cells[pixel + offsets[step]]
            if other.place == MASKED:
                continue
            cell.sides |= ABOVE * (other.key > cell.key) | BELOW * (other.key < cell.key)
            other.sides |= BELOW * (other.key > cell.key) | ABOVE * (other.key < cell.key)
            if other.key == cell.key:
                other_zone = self.find(<index_t>(pixel + offsets[step]))
                if other_zone != zone:
                    zone = self.unite(other_zone, zone)

    cdef void queue_extrema(self) noexcept nogil:
        cdef Py_ssize_t pixel
        cdef index_t n_entries = 0
        for pixel in range(self.cells.shape[0]):
            if self.cells[pixel].parent >= 0:
                self.cells[self.find(<index_t>pixel)].sides |= self.cells[pixel].sides
        for pixel in range(self.cells.shape[0]):
            if self.cells[pixel].parent < 0 and self.cells[pixel].sides in (ABOVE, BELOW):
                n_entries += 1
                self.queue(n_entries, <index_t>pixel)

    cdef inline void queue(self, index_t entry, index_t zone) noexcept nogil:
        cdef index_t area = -self.cells[zone].parent
        if area < self.first_entry.shape[0]:
            self.entry_zone[entry] = zone
            self.next_entry[entry] = self.first_entry[area]
            self.first_entry[area] = entry

    cdef long double move_all(self, index_t area, uint64_t flip) except -1 nogil:
        """Move the extrema of this area and polarity, and return the mean change. Other zones stay queued."""
        cdef index_t entry, zone, grown, following = self.first_entry[area]
        cdef index_t ahead = following
        cdef int n_ahead = 0
        self.first_entry[area] = 0
        self.total = self.scaled_total = 0
        while following != 0:
            # Zones of one area lie far apart, so time goes in waiting for memory unless it is asked early.
            while ahead != 0 and n_ahead < LOOKAHEAD:
                self.prefetch_around(self.entry_zone[ahead])
                ahead = self.next_entry[ahead]
                n_ahead += 1
            n_ahead -= 1
            entry = following
            following = self.next_entry[entry]
            zone = self.entry_zone[entry]
            if self.cells[zone].parent != -area:
                continue
            if self.cells[zone].sides & (ABOVE if flip == MAXIMA else BELOW):
                grown = zone
            elif self.cells[zone].runner == NONE:
                grown = self.move_by_scan(zone, flip)
            elif self.runners[self.cells[zone].runner].flip == flip:
                grown = self.move_runner(zone)
            else:
                grown = zone
            self.queue(entry, grown)
        return self.scaled_total if isinf(self.total) else self.total * self.share

    cdef inline void prefetch_around(self, index_t pixel) noexcept nogil:
        cdef Py_ssize_t step, last = self.cells.shape[0] - 1
        for step in range(self.offsets.shape[0]):
            prefetch(&self.cells[min(max(pixel + self.offsets[step], 0), last)])

    cdef Py_ssize_t scan(self, index_t zone, uint64_t flip) except -2 nogil:
        """List the zone's neighbours in `found` and return its ring's length, or NONE if one is higher.

        Pixels that are no longer on the boundary leave the ring, except the root, by which it is held.
        """
        cdef Cell* cells = &self.cells[0]
        cdef uint64_t level = cells[zone].key ^ flip, other_level, highest = 0
        cdef index_t pixel = zone, previous = zone, other
        cdef Py_ssize_t step, n_steps, n_found = 0, length = 0, first
        cdef const int64_t* offsets
        cdef Neighbour* found
        while True:
            if self.cells[pixel].place == BORDER:
                n_steps = self.keep_steps_on_grid(pixel, self.offsets.shape[0])
                offsets = &self.border_offsets[0]
            else:
                n_steps, offsets = self.offsets.shape[0], &self.offsets[0]
            reserve(&self.found, n_found + n_steps)
            found = self.found.items
            length += 1
            first = n_found
            for step in range(n_steps):
                other = self.find(<index_t>(pixel + offsets[step]))
                other_level = level if cells[other].place == MASKED else cells[other].key ^ flip
                highest = max(highest, other_level)
                found[n_found].zone, found[n_found].level = other, other_level
                n_found += other_level != level
            if highest > level:
                return NONE
            if n_found > first or pixel == zone:
                previous = pixel
            else:
                cells[previous].next_in_ring = cells[pixel].next_in_ring
            pixel = cells[pixel].next_in_ring
            if pixel == zone:
                break
        self.found.size = 0
        for step in range(n_found):
            other = found[step].zone
            found[self.found.size] = found[step]
            self.found.size += cells[other].seen == 0
            cells[other].seen = True
        self.forget(&self.found)
        return length

    cdef inline void forget(self, List* zones) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(zones.size):
            self.cells[zones.items[i].zone].seen = False

    cdef index_t move_by_scan(self, index_t zone, uint64_t flip) except -1 nogil:
        """Move the zone if it is an extremum, and return its root."""
        cdef Py_ssize_t i, length = self.scan(zone, flip)
        cdef uint64_t nearest = 0
        cdef uint8_t sides = 0, ahead = BELOW if flip == MAXIMA else ABOVE
        cdef index_t other
        if length == NONE or self.found.size == 0:
            return zone
        if length > SHORT_RING:
            self.start_run(zone, flip)
            self.track_found(zone)
            return self.move_runner(zone)
        for i in range(self.found.size):
            nearest = max(nearest, self.found.items[i].level)
        self.set_level(zone, nearest ^ flip)
        for i in range(self.found.size):
            other = self.found.items[i].zone
            if self.found.items[i].level == nearest:
                sides |= self.cells[other].sides & ahead
                self.end_run(other)
                zone = self.unite(zone, other)
                continue
            sides = ahead
            if self.cells[other].runner != NONE:
                append(&self.runners[self.cells[other].runner].watched, 0, zone)
        self.cells[zone].sides = sides
        return zone

    cdef index_t move_runner(self, index_t zone) except -1 nogil:
        """Move a runner, end its run unless it is still the same kind of extremum, and return its root."""
        cdef index_t runner = self.cells[zone].runner, area = -self.cells[zone].parent, other
        cdef uint64_t flip = self.runners[runner].flip
        cdef Py_ssize_t i
        self.find_nearest(zone)
        if self.joining.size == 0:
            self.end_run(zone)
            return zone
        self.set_level(zone, self.joining.items[0].level ^ flip)
        for i in range(self.joining.size):
            other = self.joining.items[i].zone
            self.end_run(other)
            if self.cells[zone].runner == NONE:
                continue
            # Scanning only smaller zones doubles the area around every pixel that is scanned here.
            if -self.cells[other].parent > area or self.scan(other, flip) == NONE:
                self.end_run(zone)
            else:
                self.track_found(zone)
        runner, self.cells[zone].runner = self.cells[zone].runner, NONE
        for i in range(self.joining.size):
            zone = self.unite(zone, self.joining.items[i].zone)
        self.cells[zone].runner, self.cells[zone].sides = runner, 0
        return zone

    cdef int find_nearest(self, index_t zone) except -1 nogil:
        """List in `joining` the runner's neighbours at the level nearest to its own."""
        cdef Runner* runner = &self.runners[self.cells[zone].runner]
        cdef List* heap = &runner.heap
        cdef List* watched = &runner.watched
        cdef uint64_t level, nearest = 0
        cdef Py_ssize_t i, n_listed = watched.size
        cdef index_t other
        watched.size = 0
        for i in range(n_listed):
            other = self.find(watched.items[i].zone)
            if other == zone or self.cells[other].seen:
                continue
            level = self.cells[other].key ^ runner.flip
            if self.cells[other].runner == NONE:
                push(heap, level, other)
            else:
                self.cells[other].seen = True
                append(watched, level, other)
                nearest = max(nearest, level)
        self.forget(watched)

        # An entry whose zone has moved is too low, so a newer one, or a watch, comes before it.
        self.joining.size = 0
        while heap.size > 0 and heap.items[0].level >= nearest:
            level, other = heap.items[0].level, self.find(heap.items[0].zone)
            pop(heap)
            if other != zone and not self.cells[other].seen:
                self.cells[other].seen = True
                append(&self.joining, level, other)
                nearest = level
        for i in range(watched.size):
            if watched.items[i].level == nearest and not self.cells[watched.items[i].zone].seen:
                append(&self.joining, nearest, watched.items[i].zone)
        self.forget(&self.joining)
        return 0

    cdef int track_found(self, index_t zone) except -1 nogil:
        """Make the zones in `found` known to this runner, and it to those that run."""
        cdef Runner* runner = &self.runners[self.cells[zone].runner]
        cdef Py_ssize_t i
        cdef index_t other
        for i in range(self.found.size):
            other = self.found.items[i].zone
            if self.cells[other].runner == NONE:
                push(&runner.heap, self.found.items[i].level, other)
            else:
                append(&runner.watched, 0, other)
                append(&self.runners[self.cells[other].runner].watched, 0, zone)
        return 0

    cdef int start_run(self, index_t zone, uint64_t flip) except -1 nogil:
        cdef index_t runner, n_runners = 2 * self.n_runners + 16
        if self.first_free_runner == NONE:
            self.runners = <Runner*>resized(self.runners, n_runners * sizeof(Runner))
            for runner in range(self.n_runners, n_runners):
                self.runners[runner] = Runner(List(NULL, 0, 0), List(NULL, 0, 0), 0, self.first_free_runner)
                self.first_free_runner = runner
            self.n_runners = n_runners
        runner = self.first_free_runner
        self.first_free_runner = self.runners[runner].next_free
        self.runners[runner].flip = flip
        self.cells[zone].runner = runner
        return 0

    cdef inline void end_run(self, index_t zone) noexcept nogil:
        cdef index_t runner = self.cells[zone].runner
        if runner != NONE:
            clear(&self.runners[runner].heap)
            clear(&self.runners[runner].watched)
            self.runners[runner].next_free = self.first_free_runner
            self.first_free_runner = runner
            self.cells[zone].runner = NONE

    cdef inline void set_level(self, index_t zone, uint64_t key) noexcept nogil:
        """Give the zone a new key, and count the change."""
        cdef uint64_t high = max(key, self.cells[zone].key), low = min(key, self.cells[zone].key)
        cdef long double top, bottom
        self.cells[zone].key = key
        if self.has_levels:
            top, bottom = self.levels[high], self.levels[low]
        elif self.are_floats:
            top, bottom = float_of(high), float_of(low)
        else:
            top, bottom = high - low, 0
        self.total += top - bottom
        self.scaled_total += top * self.share - bottom * self.share
