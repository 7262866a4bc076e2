"""The steps by which `hills` turns rows into segments, and segments into hills.

They are apart from their caller, because inlined there they would lose their registers.
"""

from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from .common cimport choose, find_root, index_t, key_t
from .flags cimport count_flags, list_flagged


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
