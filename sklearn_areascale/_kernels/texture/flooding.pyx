"""Find every slice of an 8-bit image by flooding its max-tree depth first, and hand them on to be measured.

This tree is never stored, which is several times as fast as measuring a `ComponentTree` (see
benchmarks/texture_speed.py). Small planes go to merging.pyx, which is faster still.

A slice is one node of the tree: a component, as thick as its step above its parent. The flood always climbs
to a higher neighbour before it does anything else, and leaves lower ones waiting on a stack for their level.

Invariant: the open nodes, those begun and not finished, lie on one path to the root. So each level has at
most one, and its sums live in a table by level. When the stack of the highest is empty its component is
whole, and its parent is at the next level down where a pixel waits.

Example: in 0 2 5 3 6 0, the flood starts on the 2, climbs to the 5 and closes it onto level 3, where the next
pixel waits. From the 3 it climbs to the 6 and closes that too. Then it closes 5 3 6, a fork, onto level 2,
and at last 2 5 3 6 onto level 0.
"""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from ..common cimport check_interrupt
from .relief cimport N_LEVELS, PIXELS_BETWEEN_INTERRUPTS, Outline, count_levels, find_outlines, rise_from
from .slices cimport (
    AREA, BASE, BATCH, DROP, IS_FORK, MAX_AXES, N_BINS, PERIMETER, POSITIONS, SUMMIT, SUMS, TOP,
    add_to, bin_slices, bin_width, n_products, sums_width,
)

cdef enum:
    # Up to this side, a pixel's row can be found without dividing.
    MAX_PLANE_SIDE = 32000
    RECIPROCAL_BITS = 45


# The flood is compiled twice: for 4-connected planes of ordinary size, with its loops unrolled, and for every
# other grid.
cdef struct Plane:
    int64_t stride
    int64_t reciprocal

cdef struct Grid:
    Py_ssize_t ndim
    const int64_t* strides
    Py_ssize_t n_neighbours
    const int64_t* neighbours

ctypedef fused layout_t:
    Plane
    Grid


cdef struct OpenNode:
    int n_children
    int summit


cdef struct Flood:
    # Each pixel's level above the floor until the flood reaches it, and then zero.
    uint8_t* unreached
    const Outline* outline
    # One stack of waiting pixels for each level.
    int64_t* bottom[N_LEVELS + 1]
    int64_t* top[N_LEVELS + 1]
    OpenNode nodes[N_LEVELS]
    double* sums
    double* batch
    Py_ssize_t n_batched
    double* bins
    double mean
    double deviation


cdef int flood_hats(const Relief* relief) except -1 nogil:
    """Add the slices of the top and of the bottom hats to the bins."""
    cdef Py_ssize_t ndim = relief.ndim, n_cells = relief.n_cells, stride = relief.strides[0], polarity, i
    cdef int64_t* stacks = <int64_t*>relief.work
    cdef Outline* outline = <Outline*>(stacks + n_cells + 1)
    cdef Py_ssize_t[N_LEVELS] count
    cdef bint is_plane = (
        ndim == 2 and relief.n_neighbours == 4 and max(stride, n_cells // stride) <= MAX_PLANE_SIDE
    )
    cdef Flood flood
    cdef int floor, direction

    flood.unreached, flood.outline = <uint8_t*>(outline + n_cells), outline
    flood.sums, flood.batch, flood.deviation = relief.sums, relief.batch, relief.deviation
    find_outlines(relief, outline)
    count_levels(relief.levels, n_cells, &count[0])
    for polarity in range(2):
        floor, direction = relief.floors[polarity], 1 - 2 * polarity
        flood.mean = direction * (relief.mean - floor)
        flood.bins = relief.bins + polarity * N_BINS * bin_width(ndim)
        rise_from(floor, polarity, relief.levels, relief.valid, n_cells, flood.unreached)
        # Level 0 takes the pushes that are not wanted. It never looks empty, so searches end there.
        flood.bottom[0], flood.top[0], flood.bottom[1] = NULL, &stacks[0], &stacks[1]
        for i in range(1, N_LEVELS):
            flood.top[i] = flood.bottom[i + 1] = flood.bottom[i]
            if 0 <= floor + direction * i < N_LEVELS:
                flood.bottom[i + 1] += count[floor + direction * i]
        if is_plane:
            flood_all(&flood, Plane(stride, (<int64_t>1 << RECIPROCAL_BITS) // stride + 1), n_cells)
        else:
            flood_all(&flood, Grid(ndim, relief.strides, relief.n_neighbours, relief.neighbours), n_cells)
    return 0


cdef int flood_all(Flood* flood, layout_t layout, Py_ssize_t n_cells) except -1 nogil:
    """Flood each component of the pixels above level 0."""
    cdef Py_ssize_t ndim = count_axes(layout), start = 0, pixel, neighbour
    cdef size_t n_steps, here, there, highest, k
    cdef int64_t[4] plane_steps
    cdef const int64_t* steps
    cdef uint8_t* level = flood.unreached
    cdef size_t group = 4 if layout_t is Plane else 2, first, n_added = 0
    cdef int64_t* slots[4]

    memset(flood.sums, 0, N_LEVELS * sums_width(ndim) * sizeof(double))
    memset(flood.nodes, 0, sizeof(flood.nodes))
    flood.n_batched = 0
    if layout_t is Plane:
        plane_steps = [-layout.stride, layout.stride, -1, 1]
        steps, n_steps = plane_steps, 4
    else:
        steps, n_steps = layout.neighbours, layout.n_neighbours
    while True:
        start = next_nonzero(level, start, n_cells)
        if start == n_cells:
            break
        pixel, here = start, level[start]
        level[pixel] = 0
        while True:
            highest = 0
            for k in range(n_steps):
                highest = max(highest, level[pixel + steps[k]] * n_steps + k)
            if highest // n_steps > here:
                # Climb at once, and come back to this pixel when all that stands on it is done.
                flood.top[here][0] = pixel
                flood.top[here] += 1
                pixel += steps[highest % n_steps]
                here = highest // n_steps
                level[pixel] = 0
                continue
            add_pixel(flood, layout, pixel, flood.sums + here * sums_width(ndim))
            n_added += 1
            if n_added % PIXELS_BETWEEN_INTERRUPTS == 0:
                check_interrupt()
            # Slots are claimed for several neighbours before any is filled: a store to an address that is
            # still being loaded can hold up every load after it.
            for first in range(n_steps // group):
                for k in range(group):
                    neighbour = pixel + steps[first * group + k]
                    there = level[neighbour]
                    level[neighbour] = 0
                    slots[k] = flood.top[there]
                    # Level 0's cursor stays put: its update goes to a spare entry, which nothing waits on.
                    flood.top[<size_t><uint8_t>(there - 1) + 1] = slots[k] + 1
                for k in range(group):
                    slots[k][0] = pixel + steps[first * group + k]
            if flood.top[here] == flood.bottom[here]:
                there = here - 1
                while flood.top[there] == flood.bottom[there]:
                    there -= 1
                close_node(flood, layout, here, there)
                here = there
                if here == 0:
                    break
            flood.top[here] -= 1
            pixel = flood.top[here][0]
    bin_slices(flood.batch, flood.n_batched, ndim, flood.mean, flood.deviation, flood.bins)
    return 0


cdef inline Py_ssize_t count_axes(layout_t layout) noexcept nogil:
    if layout_t is Plane:
        return 2
    else:
        return layout.ndim


cdef inline Py_ssize_t next_nonzero(const uint8_t* values, Py_ssize_t at, Py_ssize_t n) noexcept nogil:
    cdef uint64_t eight
    while at + 8 <= n:
        memcpy(&eight, values + at, 8)
        if eight:
            break
        at += 8
    while at < n and values[at] == 0:
        at += 1
    return at


cdef inline void add_pixel(const Flood* flood, layout_t layout, int64_t pixel, double* sums) noexcept nogil:
    cdef Py_ssize_t ndim = count_axes(layout), a, b, k = POSITIONS + ndim
    cdef double[MAX_AXES] position
    cdef int64_t rest = pixel, coordinate
    for a in range(ndim - 1):
        if layout_t is Plane:
            coordinate = rest * layout.reciprocal >> RECIPROCAL_BITS
            rest -= coordinate * layout.stride
        else:
            coordinate = rest // layout.strides[a]
            rest %= layout.strides[a]
        position[a] = coordinate
    position[ndim - 1] = rest
    sums[AREA] += 1
    sums[PERIMETER] += flood.outline[pixel].perimeter
    sums[DROP] += flood.outline[pixel].drop
    for a in range(ndim):
        sums[POSITIONS + a] += position[a]
        for b in range(a, ndim):
            sums[k] += position[a] * position[b]
            k += 1


cdef inline void close_node(Flood* flood, layout_t layout, int level, int below) noexcept nogil:
    """Put the node that is open at `level` in the batch, and merge it into the one `below`."""
    cdef Py_ssize_t ndim = count_axes(layout), width = sums_width(ndim), k
    cdef Py_ssize_t above = POSITIONS + ndim + n_products(ndim)
    cdef double* own = flood.sums + level * width
    cdef double* parent = flood.sums + below * width
    cdef double* piece = flood.batch + flood.n_batched
    cdef OpenNode* nodes = flood.nodes
    cdef int summit = max(nodes[level].summit, level)
    cdef double thickness = level - below
    piece[TOP * BATCH], piece[BASE * BATCH] = level, below
    piece[SUMMIT * BATCH], piece[IS_FORK * BATCH] = summit, nodes[level].n_children > 1
    # A component without an outline is a whole region, and no part of a hat.
    flood.n_batched += own[PERIMETER] != 0

    for k in range(width):
        piece[(SUMS + k) * BATCH] = own[k]
    parent[above] += own[above] + thickness * own[AREA]
    for k in range(ndim):
        parent[above + 1 + k] += own[above + 1 + k] + thickness * own[POSITIONS + k]
    add_to(parent, own, 1, above)
    for k in range(width):
        own[k] = 0
    nodes[below].summit = max(nodes[below].summit, summit)
    nodes[below].n_children = min(nodes[below].n_children + 1, 2)
    nodes[level].summit = nodes[level].n_children = 0
    if flood.n_batched == BATCH:
        bin_slices(flood.batch, BATCH, ndim, flood.mean, flood.deviation, flood.bins)
        flood.n_batched = 0
