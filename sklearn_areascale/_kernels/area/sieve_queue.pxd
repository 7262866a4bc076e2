"""The sieve's lists of neighbours, and a priority queue of them that gives the highest first.

A binary heap of millions waits for memory at every level, and cannot say what comes next. This queue is a
stack of *bands* of levels, of which only the top is sorted. Invariant: a band's entries are at or above its
floor, and none is above the floor of the next band. The top band is short: a long one is halved at the middle
of its levels. So an entry is copied, in order, about once for each bit of the queue's length. Entries for the
lower bands are *pending* until one of those is needed, so that most pushes touch no band.

If 2 were short, pushing 1, 9, 4, 7 would leave the bands [1, 4] with floor 0 and [7, 9] with floor 5. A 3 is
then pending, and joins the first band when 9 and 7 run out.
"""

from libc.stdint cimport uint64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy

from ..common cimport index_t, prefetch

cdef enum:
    SHORT_BAND = 24
    # The top band takes in the next one before it is shorter than this, so that these can be prefetched.
    KNOWN_RANKS = 8
    MOST_PENDING = 256


cdef struct Neighbour:
    # The zone's level when it was listed.
    uint64_t level
    index_t zone


cdef struct List:
    Neighbour* items
    Py_ssize_t size
    Py_ssize_t capacity


cdef struct Band:
    List entries
    uint64_t floor


# All zeros is an empty queue.
cdef struct Queue:
    Band top
    List pending
    Band* lower
    Py_ssize_t n_lower
    Py_ssize_t capacity


cdef inline void* resized(void* block, size_t n_bytes) except NULL nogil:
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


cdef inline void prefetch_end(const List* target, Py_ssize_t n_beyond) noexcept nogil:
    prefetch(target.items, (target.size + n_beyond) * <Py_ssize_t>sizeof(Neighbour))


cdef inline void free_queue(Queue* queue) noexcept nogil:
    cdef Py_ssize_t band
    for band in range(queue.n_lower):
        free(queue.lower[band].entries.items)
    free(queue.lower)
    free(queue.pending.items)
    free(queue.top.entries.items)


cdef inline void insert_sorted(Neighbour* items, Py_ssize_t last) noexcept nogil:
    """Move the `last` item to its place among those before it, which are in ascending order."""
    cdef Neighbour item = items[last]
    while last > 0 and items[last - 1].level > item.level:
        items[last] = items[last - 1]
        last -= 1
    items[last] = item


cdef inline int halve_top(Queue* queue) except -1 nogil:
    """Leave the upper part of the top band on top. Both parts keep their order."""
    cdef List whole = queue.top.entries, upper = List(NULL, 0, 0)
    cdef uint64_t low = whole.items[0].level, high = low, middle
    cdef Py_ssize_t i, n_lower = 0, n_upper = 0
    cdef bint is_upper
    cdef Neighbour item
    if queue.n_lower == queue.capacity:
        queue.lower = <Band*>resized(queue.lower, (2 * queue.capacity + 8) * sizeof(Band))
        queue.capacity = 2 * queue.capacity + 8
    upper.items, upper.capacity = <Neighbour*>resized(NULL, whole.size * sizeof(Neighbour)), whole.size
    for i in range(whole.size):
        low, high = min(low, whole.items[i].level), max(high, whole.items[i].level)
    middle = high - (high - low) // 2
    for i in range(whole.size):
        item = whole.items[i]
        # A band of one level is halved by count.
        is_upper = item.level >= middle if low < high else i & 1
        upper.items[n_upper] = whole.items[n_lower] = item
        n_upper += is_upper
        n_lower += 1 - is_upper
    whole.size, upper.size = n_lower, n_upper
    queue.lower[queue.n_lower] = Band(whole, queue.top.floor)
    queue.n_lower += 1
    queue.top = Band(upper, middle)
    return 0


cdef inline int push(Queue* queue, uint64_t level, index_t zone) except -1 nogil:
    cdef List* top = &queue.top.entries
    if level >= queue.top.floor:
        append(top, level, zone)
        insert_sorted(top.items, top.size - 1)
        if top.size > 2 * SHORT_BAND:
            halve_top(queue)
        return 0
    if queue.pending.size == MOST_PENDING:
        deal_pending(queue)
    return append(&queue.pending, level, zone)


cdef inline int deal_pending(Queue* queue) except -1 nogil:
    cdef Py_ssize_t i, band, n_bands, half
    cdef Neighbour item
    for i in range(queue.pending.size):
        item, band, n_bands = queue.pending.items[i], 0, queue.n_lower
        # The last band whose floor is not above the level. The first has floor 0.
        while n_bands > 1:
            half = n_bands // 2
            band += half * (queue.lower[band + half].floor <= item.level)
            n_bands -= half
        append(&queue.lower[band].entries, item.level, item.zone)
    queue.pending.size = 0
    return 0


cdef inline Neighbour* peek(Queue* queue, Py_ssize_t rank) noexcept nogil:
    """The highest entry at rank 0, which is NULL if there is none. Later ranks may not be known yet."""
    cdef List* top = &queue.top.entries
    return &top.items[top.size - 1 - rank] if rank < top.size else NULL


cdef inline int pop(Queue* queue) except -1 nogil:
    """Drop the highest entry."""
    cdef List* top = &queue.top.entries
    cdef Neighbour highest[KNOWN_RANKS]
    cdef Py_ssize_t i, n_highest = top.size - 1
    top.size -= 1
    if top.size > KNOWN_RANKS or not queue.n_lower:
        return 0
    deal_pending(queue)
    memcpy(highest, top.items, n_highest * sizeof(Neighbour))
    free(top.items)
    queue.n_lower -= 1
    queue.top = queue.lower[queue.n_lower]
    while top.size > SHORT_BAND:
        halve_top(queue)
    for i in range(1, top.size):
        insert_sorted(top.items, i)
    reserve(top, top.size + n_highest)
    memcpy(top.items + top.size, highest, n_highest * sizeof(Neighbour))
    top.size += n_highest
    return 0
