"""Reduce a pixel grid to hills and the links between them: the first stage of every filter and tree.

A *hill* is a set of pixels that each reach its summit without stepping below their own level: a catchment
basin of the negated image. A *link* (level, a, b) says that two hills touch from that level down.

Invariant: at any level, the pixels of a hill that are at least that high are connected, and two hills are
connected if and only if links at least that high join them. So union-find needs one element for each hill
rather than for each pixel, which on a photograph is a tenth as many.

Rows are cut at their valleys into *segments*, which are hills already. A segment whose summit touches a
segment at least as high then joins that one's hill. Example:

    1 5 2 | 4      The bar cuts the first row into two segments. The second row is one segment, and
    1 6 3   0      the 5 touches its 6. That leaves two hills, the 4 and all else, linked at level 2.

With `flat`, the sets are flat zones instead: each has one level, and every two that touch are linked. They
describe the image for closings as well as openings.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t

from .common cimport check_interrupt, index_t, key_t
from .flags cimport list_flagged
from .segments cimport (
    Forest, cut_row, drop_inner_links, flag_changes, flag_diagonal, flag_straight, link_rows, number_hills,
    relabel,
)


def find_hills(
    const key_t[:, ::1] keys,
    const uint8_t[:, ::1] valid,
    const int64_t[::1] row_grid,
    const int64_t[:, ::1] row_steps,
    const uint8_t[::1] with_diagonals,
    bint flat,
    index_t[:, ::1] label,
):
    """Write each pixel's hill to `label`, and return (number of hills, link levels, link ends).

    `keys` holds the image's rows, which lie on a grid of shape `row_grid`. Each of `row_steps` leads to an
    earlier row that a row touches: straight across, and also diagonally if `with_diagonals` says so.
    `valid` may be None. Each pixel that is not valid becomes a hill without links.
    """
    cdef Py_ssize_t n_rows = keys.shape[0], width = keys.shape[1], n_pixels = n_rows * width
    cdef Py_ssize_t row, other, step, n_found, last = row_grid.shape[0] - 1
    cdef int shift
    cdef index_t n_hills
    cdef const key_t* before = NULL
    cdef const key_t* after = NULL
    cdef const uint8_t* ok = NULL
    cdef const uint8_t* other_ok = NULL

    key_type = f"u{sizeof(key_t)}"
    cdef Py_ssize_t most_segments = n_pixels if flat or valid is not None else n_rows * (width // 2 + 1)
    # Room for every link of one more row is ensured before that row is read.
    cdef Py_ssize_t links_per_row = width * (1 + 3 * row_steps.shape[0])
    cdef Py_ssize_t room = 2 * most_segments + links_per_row
    # The large arrays share one allocation, which the allocator can hand out again without page faults.
    cdef Py_ssize_t n_slots = room + most_segments + 1
    block = np.empty(n_slots * (8 + sizeof(key_t)), np.uint8)
    index_slots, key_slots = block[:8 * n_slots].view(np.int32), block[8 * n_slots:].view(key_type)
    cdef index_t[:, ::1] ends = index_slots[:2 * room].reshape(room, 2)
    cdef index_t[::1] parent = index_slots[2 * room:], scratch = index_slots[2 * room + most_segments + 1:]
    cdef key_t[::1] levels = key_slots[:room], summit = key_slots[room:]
    cdef uint8_t[::1] rises = np.empty(width, np.uint8)
    cdef uint8_t[::1] flags = np.empty(width, np.uint8)
    cdef index_t[::1] columns = np.empty(width, np.int32)
    cdef key_t[::1] heights = np.empty(width, key_type)
    cdef int64_t[::1] position = np.zeros(row_grid.shape[0], np.int64)
    cdef Forest forest = Forest(&parent[1], 0, &ends[0, 0], 0, flat)

    with nogil:
        for row in range(n_rows):
            if forest.n_links + links_per_row > levels.shape[0]:
                with gil:
                    levels, ends = doubled(levels), doubled(ends)
                forest.ends = &ends[0, 0]
            if valid is not None:
                ok = &valid[row, 0]
            if valid is None and position.shape[0]:
                before = &keys[row - 1, 0] if position[last] > 0 else <const key_t*>NULL
                after = &keys[row + 1, 0] if position[last] < row_grid[last] - 1 else <const key_t*>NULL
            cut_row(&forest, &keys[row, 0], before, after, ok, width, &label[row, 0], &summit[0], &levels[0],
                    &rises[0], &flags[0], &columns[0])
            for step in range(row_steps.shape[0]):
                other = step_from(position, row_steps, step, row_grid)
                if other < 0:
                    continue
                if valid is not None:
                    other_ok = &valid[other, 0]
                for shift in range(-with_diagonals[step], with_diagonals[step] + 1):
                    if flat:
                        flag_changes(&keys[row, 0], &keys[other, 0], ok, other_ok, width, shift, &heights[0],
                                     &flags[0])
                    elif shift == 0:
                        flag_straight(&keys[row, 0], &keys[other, 0], ok, other_ok, width, &heights[0],
                                      &flags[0])
                    else:
                        flag_diagonal(&keys[row, 0], &keys[other, 0], ok, other_ok, width, shift,
                                      &heights[0], &flags[0])
                    n_found = list_flagged(&flags[0], width, &columns[0])
                    link_rows(&forest, &label[row, 0], &label[other, 0], shift, &columns[0], n_found,
                              &heights[0], &summit[0], &levels[0])
            advance(position, row_grid)
            if (row + 1) * width >> 20 != row * width >> 20:
                check_interrupt()
        n_hills = number_hills(forest.parent, forest.n_segments, &scratch[0])
        relabel(&label[0, 0], n_pixels, forest.parent)
        drop_inner_links(&forest, &levels[0])
    return n_hills, levels.base[:forest.n_links], ends.base[:forest.n_links]


cdef object doubled(array):
    array = np.asarray(array)
    larger = np.empty((2 * len(array), *array.shape[1:]), array.dtype)
    larger[:len(array)] = array
    return larger


cdef inline Py_ssize_t step_from(
    const int64_t[::1] position, const int64_t[:, ::1] steps, Py_ssize_t step, const int64_t[::1] grid
) noexcept nogil:
    """The row one step away, or -1 if that is outside the image."""
    cdef Py_ssize_t axis, row = 0
    cdef int64_t at
    for axis in range(grid.shape[0]):
        at = position[axis] + steps[step, axis]
        if at < 0 or at >= grid[axis]:
            return -1
        row = row * grid[axis] + at
    return row


cdef inline void advance(int64_t[::1] position, const int64_t[::1] grid) noexcept nogil:
    cdef Py_ssize_t axis
    for axis in range(grid.shape[0] - 1, -1, -1):
        position[axis] += 1
        if position[axis] < grid[axis]:
            return
        position[axis] = 0
