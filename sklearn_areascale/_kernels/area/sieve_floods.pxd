"""The sieve's floods: extrema that sink again and again, as on a slope, and so remember their neighbours.

Invariant: each neighbour of a flood is in its queue at its present level, or in its `adjacent` list. The
neighbours of a maximum can only rise, so an entry that is out of date is too low, and comes after the right
one. Another flood would leave such an entry at every move; it is held as adjacent instead, and its level is
looked up. Whatever moves beside a flood puts itself in that flood's list.

In `0 1 2 7 8 9`, a flood from the 9 queues the 8, and then the 7. By the time it has taken that, a flood from
the 0 has taken the 2, and each finds the other in its list.
"""

from libc.stdint cimport uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from ..common cimport index_t, prefetch
from .sieve_queue cimport KNOWN_RANKS, List, Neighbour, append, free_queue, peek, pop, push, resized
from .sieve_zones cimport Cell, Flood, Zones, clear_seen, count_steps, find, prefetch_around


cdef inline int start_flood(Cell* root, uint64_t flip, index_t number) except -1 nogil:
    root.flood = <Flood*>memset(resized(NULL, sizeof(Flood)), 0, sizeof(Flood))
    root.flood.flip, root.flood.number = flip, number
    return 0


cdef inline void end_flood(Cell* root) noexcept nogil:
    if root.flood != NULL:
        free_queue(&root.flood.queue)
        free(root.flood.adjacent.items)
        free(root.flood)
        root.flood = NULL


cdef inline void prefetch_entry(Zones* zones, Neighbour* entry) noexcept nogil:
    if entry != NULL:
        prefetch_around(zones, entry.zone)


cdef inline void prefetch_parents(Zones* zones, Neighbour* entry) noexcept nogil:
    """Load the next step to the neighbours' roots, once `prefetch_entry` has had time."""
    cdef Py_ssize_t step
    if entry != NULL:
        for step in range(zones.n_offsets):
            prefetch(&zones.cells[max(zones.cells[entry.zone + zones.offsets[step]].parent, 0)], 0)


cdef inline int enqueue(Flood* flood, Zones* zones, index_t zone) except -1 nogil:
    cdef Cell* cells = zones.cells
    # A voxel is found from about three of its neighbours, but once is enough.
    if cells[zone].queued_by != flood.number:
        cells[zone].queued_by = flood.number
        if cells[zone].key ^ flood.flip >= flood.queue.top.floor and not zones.is_crowded:
            prefetch_around(zones, zone)
        push(&flood.queue, cells[zone].key ^ flood.flip, zone)
    return 0


cdef inline int add_found(Zones* zones, index_t zone) except -1 nogil:
    """Make the zones of the last scan known to this flood, and it to those that are floods."""
    cdef Flood* flood = zones.cells[zone].flood
    cdef Py_ssize_t i
    cdef index_t other
    for i in range(zones.found.size):
        count_steps(zones, 1)
        other = zones.found.items[i].zone
        if zones.cells[other].flood == NULL:
            enqueue(flood, zones, other)
        else:
            append(&flood.adjacent, 0, other)
            append(&zones.cells[other].flood.adjacent, 0, zone)
    return 0


cdef inline int take_highest(Zones* zones, index_t zone, List* highest) except -1 nogil:
    """List the flood's highest neighbours once each, and take them off its queue."""
    cdef Cell* cells = zones.cells
    cdef Flood* flood = cells[zone].flood
    cdef List* adjacent = &flood.adjacent
    cdef uint64_t level, top = 0
    cdef Py_ssize_t i, n_listed = adjacent.size
    cdef index_t other
    cdef Neighbour* entry
    count_steps(zones, 8 + n_listed)
    adjacent.size = 0
    for i in range(n_listed):
        other = find(cells, adjacent.items[i].zone)
        if other == zone or cells[other].seen:
            continue
        if cells[other].flood == NULL:
            enqueue(flood, zones, other)
        else:
            cells[other].seen = True
            level = cells[other].key ^ flood.flip
            append(adjacent, level, other)
            top = max(top, level)
    clear_seen(cells, adjacent)

    highest.size = 0
    entry = peek(&flood.queue, 0)
    while entry != NULL and entry.level >= top:
        count_steps(zones, 1)
        other = find(cells, entry.zone)
        if other != zone and not cells[other].seen:
            cells[other].seen = True
            top = entry.level
            append(highest, top, other)
        pop(&flood.queue)
        if not zones.is_crowded:
            prefetch_entry(zones, peek(&flood.queue, KNOWN_RANKS - 1))
        entry = peek(&flood.queue, 0)
    for i in range(adjacent.size):
        if adjacent.items[i].level == top and not cells[adjacent.items[i].zone].seen:
            append(highest, top, adjacent.items[i].zone)
    clear_seen(cells, highest)
    return 0
