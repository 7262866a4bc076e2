"""The sieve's flat zones: a union-find on the padded grid, in which each zone can list its neighbours.

Invariant: a zone's *ring*, a circular list through its root, holds every pixel of its boundary. Joining two
zones splices their rings, and a scan drops the pixels that it finds to be inside. In `0 7 7 7 0` the ring of
the sevens has three pixels at first, and loses the middle one to the first scan unless that is the root.

A *level* is `key ^ flip`, where `flip` is 0 for a maximum and all ones for a minimum. So only maxima need be
thought of: they *sink* to their highest neighbour.
"""

from libc.stdint cimport int64_t, uint8_t, uint64_t

from ..common cimport check_interrupt, choose, index_t, prefetch
from .sieve_queue cimport List, Neighbour, Queue, reserve

cdef enum:
    # The sides on which a zone is known to have neighbours. They stay there until they join it.
    ABOVE = 1
    BELOW = 2
    NOT_AN_EXTREMUM = -2


# What a growing extremum knows of its neighbours: see sieve_floods.pxd.
cdef struct Flood:
    Queue queue
    List adjacent
    uint64_t flip
    # Floods are numbered from 1, and no number is reused.
    index_t number


# A pixel, in half a cache line. A zone's root cell holds the state of the whole zone.
cdef struct Cell:
    uint64_t key
    Flood* flood
    # Minus the area at a root.
    index_t parent
    index_t next_in_ring
    # The number of a flood that has the zone in its queue at this key, or 0.
    index_t queued_by
    # Padding or masked.
    uint8_t is_outside
    uint8_t sides
    # Set while a list is being cleared of repeats.
    uint8_t seen


cdef struct Zones:
    Cell* cells
    # To a pixel's neighbours. The first half lead to earlier pixels.
    const int64_t* offsets
    Py_ssize_t n_offsets
    # What the last scan found.
    List found
    # Steps taken since Ctrl-C was last looked for.
    Py_ssize_t n_steps
    # Whether many zones are moving in turn, so that what one loads for its next move would be gone by then.
    bint is_crowded


cdef inline int count_steps(Zones* zones, Py_ssize_t n_steps) except -1 nogil:
    zones.n_steps += n_steps
    if zones.n_steps > 1 << 21:
        zones.n_steps = 0
        check_interrupt()
    return 0


cdef inline index_t find(Cell* cells, index_t pixel) noexcept nogil:
    # Two steps are taken without a branch: most paths are no longer, which keeps the tests predictable.
    cdef index_t above = cells[pixel].parent, root = choose(above < 0, pixel, above)
    above = cells[root].parent
    root = choose(above < 0, root, above)
    if cells[root].parent < 0:
        return root
    while cells[root].parent >= 0:
        root = cells[root].parent
    while pixel != root:
        above = cells[pixel].parent
        cells[pixel].parent = root
        pixel = above
    return root


cdef inline index_t unite(Cell* cells, index_t a, index_t b) noexcept nogil:
    """Join two roots and their rings, and return the new root."""
    cdef Cell* large = &cells[a]
    cdef Cell* small = &cells[b]
    if large.parent > small.parent:
        a, large, small = b, small, large
    large.parent += small.parent
    small.parent = a
    large.next_in_ring, small.next_in_ring = small.next_in_ring, large.next_in_ring
    return a


cdef inline void join_earlier_pixels(Zones* zones, index_t pixel) noexcept nogil:
    """Unite a new pixel with the equal neighbours before it, and note the sides of the others."""
    cdef Cell* cell = &zones.cells[pixel]
    cdef Cell* other
    cdef Py_ssize_t step
    cdef index_t zone = pixel, other_zone
    for step in range(zones.n_offsets // 2):
        other = cell + zones.offsets[step]
        if other.is_outside:
            continue
        cell.sides |= ABOVE * (other.key > cell.key) | BELOW * (other.key < cell.key)
        other.sides |= BELOW * (other.key > cell.key) | ABOVE * (other.key < cell.key)
        if other.key == cell.key:
            other_zone = find(zones.cells, <index_t>(pixel + zones.offsets[step]))
            if other_zone != zone:
                zone = unite(zones.cells, other_zone, zone)


cdef inline void prefetch_around(Zones* zones, index_t pixel) noexcept nogil:
    cdef Py_ssize_t step
    prefetch(&zones.cells[pixel], 0)
    for step in range(zones.n_offsets):
        prefetch(&zones.cells[pixel + zones.offsets[step]], 0)


cdef inline void clear_seen(Cell* cells, List* listed) noexcept nogil:
    cdef const Neighbour* items = listed.items
    cdef Py_ssize_t i
    for i in range(listed.size):
        cells[items[i].zone].seen = False


cdef inline Py_ssize_t scan(Zones* zones, index_t zone, uint64_t flip) except -1 nogil:
    """List the zone's neighbours once each in `found`, and return the length of its ring.

    If one of them is higher, stop and return NOT_AN_EXTREMUM.
    """
    cdef Cell* cells = zones.cells
    cdef List* found = &zones.found
    cdef uint64_t level = cells[zone].key ^ flip, other_level, highest = 0
    cdef index_t pixel = zone, previous = zone, other
    cdef Py_ssize_t step, n_found = 0, length = 0, n_before, n_kept = 0
    cdef Neighbour* items
    while True:
        count_steps(zones, zones.n_offsets)
        reserve(found, n_found + zones.n_offsets)
        length += 1
        if cells[pixel].next_in_ring != zone:
            prefetch_around(zones, cells[pixel].next_in_ring)
        n_before, items = n_found, found.items
        for step in range(zones.n_offsets):
            other = find(cells, <index_t>(pixel + zones.offsets[step]))
            other_level = level if cells[other].is_outside else cells[other].key ^ flip
            highest = max(highest, other_level)
            items[n_found].zone, items[n_found].level = other, other_level
            n_found += other_level != level
        if highest > level:
            return NOT_AN_EXTREMUM
        if n_found > n_before or pixel == zone:
            previous = pixel
        else:
            cells[previous].next_in_ring = cells[pixel].next_in_ring
        pixel = cells[pixel].next_in_ring
        if pixel == zone:
            break
    for step in range(n_found):
        other = items[step].zone
        items[n_kept].zone, items[n_kept].level = other, items[step].level
        n_kept += cells[other].seen == 0
        cells[other].seen = True
    found.size = n_kept
    clear_seen(cells, found)
    return length
