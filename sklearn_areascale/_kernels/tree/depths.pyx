"""The depths whose max-tree is the tree of shapes (Géraud, Carlinet, Crozet and Najman, 2013).

A front moves in from the frame round the image. At each step it takes one grey level, and runs on along that
level's lines, which pass between pixels from corner to corner. A pixel that it touches is *reached*, and
waits until the front takes its level: that step is its *depth*. The front then moves to the nearest level at
which a pixel waits, and turns round only if there is none ahead.

Invariant: the front never jumps a waiting pixel's level, so each region that it has not entered has all its
waiting pixels on one side of the front's level, and is a shape. Two neighbours that wait on opposite sides
are therefore in different shapes, which part at the step that reached the later of them. Any other two part
at the lesser of their depths. So the faces between pixels, which the paper stores, need no memory.

Example: the pixels 9 1 in a frame of 4. Step 1, at level 4, runs round the frame and between the two, which
then wait on opposite sides. Step 2 takes the 9, and step 3 the 1. They part at step 1, so both are children
of the root; by their depths alone, the 1 would be a hole in the 9.
"""

import numpy as np

from libc.stdint cimport int32_t, uint32_t, uint64_t

from ..common cimport check_interrupt, choose, index_t, key_t, prefetch
from .bit_sets cimport BitSet, empty_set, insert, next_above, next_below, remove, words_for


# A pixel of the framed image, and its corner that is first along every axis.
cdef struct Cell:
    # Its place among the pixels sorted by level, from 1; once taken, ~depth. Masked pixels and the frame have
    # -1. Compared as signed and as unsigned, a negative place is on both sides of every level.
    int32_t place
    # The step that reached it, times STEP, and the flags.
    uint32_t state

cdef enum:
    CORNER_PASSED = 1
    WAITED_BEFORE = 2
    STEP = 4
    # How many waiting pixels are taken together, so that their memory loads overlap.
    BATCH = 32
    # How far ahead in the list of corners memory is asked for.
    LEAD = 10
    WORK_BETWEEN_INTERRUPTS = 262144


# The offset of one step along each axis. There is a type for each dimension, so that loops unroll.
cdef struct Plane:
    index_t strides[2]
cdef struct Volume:
    index_t strides[3]
ctypedef fused grid_t:
    Plane
    Volume


cdef struct Front:
    Cell* cells
    # The places of the waiting pixels, and the first place of each level.
    BitSet waiting
    BitSet level_starts
    # The places of the front's level are first to end - 1.
    int32_t first
    int32_t end
    uint32_t step
    # The corners that the front has passed in this step, and how many of them it has left.
    index_t* corners
    Py_ssize_t n_corners
    Py_ssize_t n_done
    # Pixels are listed as they are taken, from the end, with their depths.
    index_t* taken
    uint32_t* depths
    Py_ssize_t n_untaken
    Py_ssize_t work


def find_depths(const key_t[::1] levels, const index_t[::1] order, shape, Py_ssize_t start, bint forwards):
    """Return (cells, the pixels from the deepest, their depths, a pixel of the level of each step).

    `order` lists the unmasked pixels by their sorted `levels`, as flat indices into the image with a frame of
    one pixel, whose `shape` has 2 or 3 axes. The frame has the level at `start`. The front first moves
    `forwards` in the list, or backwards.
    """
    cdef Py_ssize_t n = order.shape[0], at
    strides = np.cumprod([1, *shape[:0:-1]])[::-1]
    # One more slice, for steps off the last corners.
    grid = np.empty((shape[0] + 1, *shape[1:], 2), np.int32)
    # Every cell starts masked and not reached. One write of both its halves is quicker than two.
    grid.view(np.int64)[...] = np.array([-1, 0], np.int32).view(np.int64)
    for axis, side in enumerate(shape):
        np.moveaxis(grid[..., 1], axis, 0)[side - 1] |= STEP
        np.moveaxis(grid[..., 1], axis, 0)[0] = STEP | CORNER_PASSED
    grid[shape[0], ..., 1] = CORNER_PASSED
    cdef int32_t[:, ::1] cells = grid.reshape(-1, 2)
    cdef uint64_t[:, ::1] words = np.zeros((2, words_for(n + 1)), np.uint64)
    cdef index_t[::1] corners = np.empty(cells.shape[0] + BATCH, np.int32)
    cdef index_t[::1] taken = np.empty(n, np.int32), examples = np.empty(n + 2, np.int32)
    cdef uint32_t[::1] depths = np.empty(n, np.uint32)
    cdef Front front = Front(
        <Cell*>&cells[0, 0], empty_set(&words[0, 0], n + 1), empty_set(&words[1, 0], n + 1), 0, 0, 0,
        &corners[0], 1, 0, &taken[0], &depths[0], n, 0,
    )
    with nogil:
        for at in range(n):
            prefetch(front.cells, sizeof(Cell) * <Py_ssize_t>order[min(at + 16, n - 1)])
            front.cells[order[at]].place = <int32_t>at + 1
            if at == 0 or levels[at] != levels[at - 1]:
                insert(&front.level_starts, at + 1)
            if at % (16 * WORK_BETWEEN_INTERRUPTS) == 0:
                check_interrupt()
        insert(&front.level_starts, n + 1)
    # The front starts at the image's first corner, and runs round the frame.
    corners[0], examples[0] = strides.sum(), 0
    cdef Plane plane
    cdef Volume volume
    if len(shape) == 2:
        plane.strides = strides
        sweep(plane, &front, &order[0], n, start + 1, forwards, &examples[0])
    else:
        volume.strides = strides
        sweep(volume, &front, &order[0], n, start + 1, forwards, &examples[0])
    return cells.base[:np.prod(shape)], taken.base, depths.base, examples.base[:front.step + 1]


cdef int sweep(grid_t grid, Front* front, const index_t* order, Py_ssize_t n, Py_ssize_t place, bint forwards,
               index_t* examples) except -1:
    cdef Py_ssize_t k, ahead, n_batch
    cdef index_t batch[BATCH]
    front.cells[front.corners[0]].state |= CORNER_PASSED
    with nogil:
        while place > 0:
            front.first = next_below(&front.level_starts, place + 1)
            front.end = next_above(&front.level_starts, place)
            front.step += 1
            examples[front.step] = order[place - 1]
            # With many levels a step takes one pixel, so the next steps' memory is asked for now.
            ahead = min(place + 5, n - 1) if forwards else max(place - 7, 0)
            prefetch_round(grid, front.cells + order[ahead])
            place = next_above(&front.waiting, front.first - 1)
            n_batch = 0
            while True:
                for k in range(n_batch):
                    take(front, batch[k])
                    add_corners(grid, front, batch[k])
                front.work += n_batch
                n_batch = 0
                while n_batch < BATCH and front.first <= place < front.end:
                    remove(&front.waiting, place)
                    batch[n_batch] = order[place - 1]
                    prefetch_round(grid, front.cells + batch[n_batch])
                    n_batch += 1
                    place = next_above(&front.waiting, place)
                follow_lines(grid, front, BATCH if n_batch else 0)
                if not n_batch:
                    break
            front.n_corners = front.n_done = 0
            for _ in range(2):
                place = (next_above(&front.waiting, front.first) if forwards
                         else next_below(&front.waiting, front.first))
                if place > 0:
                    break
                forwards = not forwards
    return 0


cdef inline index_t offset_of(const grid_t grid, int corner) noexcept nogil:
    """From a pixel's cell to that of one of its corners, which has a bit for each axis."""
    cdef index_t offset = 0
    cdef int axis
    for axis in range(<int>(sizeof(grid_t) // sizeof(index_t))):
        offset += grid.strides[axis] * ((corner >> axis) & 1)
    return offset


cdef inline void prefetch_round(const grid_t grid, const Cell* cell) noexcept nogil:
    cdef int axis
    prefetch(cell, 0)
    for axis in range(<int>(sizeof(grid_t) // sizeof(index_t)) - 1):
        prefetch(cell, <Py_ssize_t>sizeof(Cell) * grid.strides[axis])
        prefetch(cell, -<Py_ssize_t>sizeof(Cell) * grid.strides[axis])


cdef inline void take(Front* front, index_t pixel) noexcept nogil:
    front.cells[pixel].place = ~<int32_t>front.step
    front.n_untaken -= 1
    front.taken[front.n_untaken], front.depths[front.n_untaken] = pixel, front.step


cdef inline void add_corners(const grid_t grid, Front* front, index_t pixel) noexcept nogil:
    cdef Py_ssize_t n = front.n_corners
    cdef int corner
    cdef index_t cell
    for corner in range(1 << <int>(sizeof(grid_t) // sizeof(index_t))):
        front.corners[n] = cell = pixel + offset_of(grid, corner)
        n += not front.cells[cell].state & CORNER_PASSED
        front.cells[cell].state |= CORNER_PASSED
    front.n_corners = n


cdef inline int follow_lines(const grid_t grid, Front* front, Py_ssize_t n_spared) except -1 nogil:
    """Run on from the listed corners, breadth first, wherever the pixels beside the way span the level.

    The last `n_spared` corners stay listed: with few lines to follow, each would wait for its memory.
    """
    cdef int ndim = sizeof(grid_t) // sizeof(index_t), corner, axis, side, n_new, k
    cdef Cell* cells = front.cells
    cdef index_t* corners = front.corners
    cdef int32_t first = front.first, end = front.end, place
    cdef uint32_t reached = STEP * front.step, not_after, not_before, beside, state, is_open
    cdef index_t here, cell
    cdef index_t new[9]
    cdef Py_ssize_t done = front.n_done, n_corners = front.n_corners
    while True:
        if front.work >= WORK_BETWEEN_INTERRUPTS:
            front.work = 0
            check_interrupt()
        if done + n_spared >= n_corners:
            front.n_done, front.n_corners = done, n_corners
            return 0
        here, not_after, not_before, n_new = corners[done], 0, 0, 0
        done += 1
        front.work += 1
        for corner in range(1 << ndim):
            new[n_new] = cell = here - offset_of(grid, corner)
            not_after |= <uint32_t>(cells[cell].place < end) << corner
            not_before |= <uint32_t>(<uint32_t>cells[cell].place >= <uint32_t>first) << corner
            n_new += cells[cell].state < STEP
        for axis in range(ndim):
            for side in range(2):
                # The pixels whose bit for this axis is `side`.
                beside = (0x55 if axis == 0 else 0x33 if axis == 1 else 0x0F) << (side << axis)
                corners[n_corners] = cell = here + (1 - 2 * side) * grid.strides[axis]
                state = cells[cell].state
                is_open = (not_after & beside != 0) & (not_before & beside != 0) & ~state & CORNER_PASSED
                cells[cell].state = state | is_open
                n_corners += is_open
        prefetch_round(grid, cells + corners[min(done + LEAD, n_corners - 1)])
        for k in range(n_new):
            cell = new[k]
            place = cells[cell].place
            cells[cell].state |= reached | (WAITED_BEFORE * (place < first))
            if place < 0:
                cells[cell].place = ~<int32_t>front.step
            elif <uint32_t>(place - first) < <uint32_t>(end - first):
                take(front, cell)
            else:
                insert(&front.waiting, place)


def find_partings(const int32_t[:, ::1] cells, const index_t[::1] strides):
    """From `find_depths`' cells: the depth at which each parts from the cell before it, along each axis."""
    cdef const Cell* grid = <const Cell*>&cells[0, 0]
    cdef index_t[:, ::1] partings = np.zeros((strides.shape[0], cells.shape[0]), np.int32)
    cdef Py_ssize_t axis, pixel, stride
    with nogil:
        for axis in range(strides.shape[0]):
            stride = strides[axis]
            for pixel in range(stride, cells.shape[0]):
                partings[axis, pixel] = parting(grid[pixel], grid[pixel - stride])
            check_interrupt()
    return partings.base


cdef inline index_t parting(Cell a, Cell b) noexcept nogil:
    """The depth of the smallest shape that holds two neighbours. It is 0 beside the frame."""
    cdef index_t depth = ~max(a.place, b.place)
    cdef index_t reached = max(a.state, b.state) // STEP
    return choose((a.state ^ b.state) & WAITED_BEFORE != 0, min(reached, depth), depth)
