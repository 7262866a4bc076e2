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
from libc.string cimport memcpy

from .common cimport check_interrupt, choose, find_root, index_t, key_t
from .flags cimport count_flags, list_flagged


cdef struct Forest:
    index_t* parent
    index_t n_segments
    # The two ends of each link, side by side.
    index_t* ends
    Py_ssize_t n_links
    bint flat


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


cdef inline void add_link(
    Forest* forest, index_t earlier, index_t later, key_t level, const key_t* summit, key_t* levels
) noexcept nogil:
    """Record a link, and hang a segment under the other if the link is at its summit.

    Equal summits hang under the earlier segment, so no cycle can form. Slot -1 takes the stores that are
    not wanted, which is quicker than deciding whether to store.
    """
    cdef bint earlier_hangs = summit[earlier] == level, later_hangs = summit[later] == level
    cdef index_t hung
    if forest.flat:
        hung = later | (<index_t>(earlier_hangs & later_hangs) - 1)
    else:
        hung = choose(later_hangs, later, earlier | (<index_t>earlier_hangs - 1))
    forest.parent[hung] = earlier ^ later ^ hung
    forest.ends[2 * forest.n_links] = earlier
    forest.ends[2 * forest.n_links + 1] = later
    levels[forest.n_links] = level
    forest.n_links += 1


cdef void cut_row(
    Forest* shared, const key_t* f, const key_t* before, const key_t* after, const uint8_t* ok,
    Py_ssize_t width, index_t* label, key_t* summit, key_t* levels, uint8_t* rises, uint8_t* flags,
    index_t* columns,
) noexcept nogil:
    """Label a row's segments, each of which rises and then falls, and link them in turn.

    `before` and `after` are the rows beside it, or NULL. A path through them can make a link needless.
    """
    # A local copy can live in registers, which stores through byte pointers would otherwise prevent.
    cdef Forest forest = shared[0]
    cdef Py_ssize_t x, i, n_found
    cdef index_t first = forest.n_segments

    # A segment starts where the row begins to rise, and peaks where it stops.
    rises[0] = 1
    if forest.flat:
        for x in range(1, width):
            rises[x] = f[x] != f[x - 1]
    else:
        for x in range(1, width):
            rises[x] = f[x] > f[x - 1]
    memcpy(flags, rises, width)
    if not forest.flat:
        for x in range(1, width):
            flags[x] = rises[x] & (1 ^ rises[x - 1])
    if ok != NULL:
        for x in range(1, width):
            flags[x] |= 1 ^ (ok[x] & ok[x - 1])
            rises[x] |= 1 ^ (ok[x] & ok[x - 1])
    count_flags(flags, width, first - 1, label)

    for x in range(width - 1):
        rises[x] &= flags[x + 1] | (1 ^ rises[x + 1])
    n_found = list_flagged(rises, width, columns)
    for i in range(n_found):
        summit[first + i] = f[columns[i]]
        forest.parent[first + i] = <index_t>(first + i)
    forest.n_segments += <index_t>n_found

    flags[0] = 0
    if before != NULL and forest.flat:
        for x in range(1, width):
            flags[x] &= (before[x - 1] != f[x - 1]) | (before[x] != f[x])
    elif before != NULL:
        for x in range(2, width):
            flags[x] &= (min(before[x - 2], before[x - 1]) < f[x - 1]) | (before[x] <= f[x - 1])
    if after != NULL and not forest.flat:
        # This path must be strictly higher, or two rows could each rely on the other.
        for x in range(2, width):
            flags[x] &= min(min(f[x - 2], after[x - 2]), min(after[x - 1], after[x])) <= f[x - 1]
    if ok != NULL:
        for x in range(1, width):
            flags[x] &= ok[x] & ok[x - 1]
    for i in range(list_flagged(flags, width, columns)):
        x = columns[i]
        add_link(&forest, label[x] - 1, label[x], min(f[x - 1], f[x]), summit, levels)
    shared[0] = forest


cdef void flag_straight(
    const key_t* f, const key_t* g, const uint8_t* f_ok, const uint8_t* g_ok, Py_ssize_t width,
    key_t* heights, uint8_t* flags,
) noexcept nogil:
    """Flag the pairs (f[x], g[x]) that need a link. A pair beside a higher pair needs none."""
    cdef Py_ssize_t x, last = width - 1
    for x in range(width):
        heights[x] = min(f[x], g[x])
    if f_ok == NULL:
        for x in range(1, last):
            flags[x] = (heights[x] > heights[x - 1]) & (heights[x] >= heights[x + 1])
        flags[0] = last == 0 or heights[0] >= heights[1]
        flags[last] = last == 0 or heights[last] > heights[last - 1]
        return
    for x in range(width):
        flags[x] = f_ok[x] & g_ok[x]
    for x in range(1, width):
        flags[x] &= (heights[x] > heights[x - 1]) | (1 ^ (f_ok[x - 1] & g_ok[x - 1]))
    for x in range(last):
        flags[x] &= (heights[x] >= heights[x + 1]) | (1 ^ (f_ok[x + 1] & g_ok[x + 1]))


cdef void flag_diagonal(
    const key_t* f, const key_t* g, const uint8_t* f_ok, const uint8_t* g_ok, Py_ssize_t width, int shift,
    key_t* heights, uint8_t* flags,
) noexcept nogil:
    """Flag the pairs (f[x], g[x + shift]) that need a link: those that no equally high path joins."""
    cdef Py_ssize_t x, start = shift < 0, stop = width - (shift > 0)
    cdef key_t height
    flags[0] = flags[width - 1] = 0
    if f_ok == NULL:
        for x in range(start, stop):
            height = min(f[x], g[x + shift])
            heights[x] = height
            flags[x] = (height > f[x + shift]) & (height > g[x])
        return
    for x in range(start, stop):
        height = min(f[x], g[x + shift])
        heights[x] = height
        flags[x] = (f_ok[x] & g_ok[x + shift] & ((height > f[x + shift]) | (1 ^ f_ok[x + shift]))
                    & ((height > g[x]) | (1 ^ g_ok[x])))


cdef void flag_changes(
    const key_t* f, const key_t* g, const uint8_t* f_ok, const uint8_t* g_ok, Py_ssize_t width, int shift,
    key_t* heights, uint8_t* flags,
) noexcept nogil:
    """Flag the pairs (f[x], g[x + shift]) that do not join the same flat runs as the pair before."""
    cdef Py_ssize_t x, start = shift < 0, stop = width - (shift > 0)
    flags[0] = flags[width - 1] = 0
    if start >= stop:
        return
    for x in range(start, stop):
        heights[x] = min(f[x], g[x + shift])
    flags[start] = 1
    for x in range(start + 1, stop):
        flags[x] = (f[x] != f[x - 1]) | (g[x + shift] != g[x + shift - 1])
    if f_ok != NULL:
        for x in range(start + 1, stop):
            flags[x] |= 1 ^ (f_ok[x - 1] & g_ok[x + shift - 1])
        for x in range(start, stop):
            flags[x] &= f_ok[x] & g_ok[x + shift]


cdef void link_rows(
    Forest* shared, const index_t* label, const index_t* other_label, int shift, const index_t* columns,
    Py_ssize_t n_columns, const key_t* heights, const key_t* summit, key_t* levels,
) noexcept nogil:
    cdef Forest forest = shared[0]
    cdef Py_ssize_t i, x
    for i in range(n_columns):
        x = columns[i]
        add_link(&forest, other_label[x + shift], label[x], heights[x], summit, levels)
    shared.n_links = forest.n_links


cdef index_t number_hills(index_t* parent, index_t n_segments, index_t* scratch) noexcept nogil:
    """Replace each segment's parent by the number of its hill. `scratch` has a slot for each segment."""
    cdef index_t segment, n_hills = 0
    # Forward and backward passes shorten most paths to a step, and have no branch to mispredict.
    for segment in range(n_segments):
        parent[segment] = parent[parent[segment]]
        scratch[segment] = n_hills
        n_hills += parent[segment] == segment
    for segment in range(n_segments - 1, -1, -1):
        parent[segment] = parent[parent[segment]]
    for segment in range(n_segments):
        parent[segment] = parent[parent[segment]]
    for segment in range(n_segments - 1, -1, -1):
        find_root(parent, segment)
    relabel(parent, n_segments, scratch)
    return n_hills


cdef void relabel(index_t* label, Py_ssize_t n, const index_t* new_label) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        label[i] = new_label[label[i]]


cdef void drop_inner_links(Forest* forest, key_t* levels) noexcept nogil:
    """Restate the links between segments as links between different hills."""
    cdef Py_ssize_t i, n_kept = 0
    cdef const index_t* hill = forest.parent
    cdef index_t* ends = forest.ends
    cdef index_t a, b
    for i in range(forest.n_links):
        a, b = hill[ends[2 * i]], hill[ends[2 * i + 1]]
        ends[2 * n_kept], ends[2 * n_kept + 1] = a, b
        levels[n_kept] = levels[i]
        n_kept += a != b
    forest.n_links = n_kept
