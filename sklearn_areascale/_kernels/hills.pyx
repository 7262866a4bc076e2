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

Three passes go over the image in blocks (blocks.pxd): one numbers the segments, one joins them, and one lists
the links (links.pxd). Each compares all pixels in vector instructions, and visits only those that it flagged.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint16_t
from libc.string cimport memcpy, memset

from .blocks cimport BLOCK, Block, Pairs, advance, pair_up
from .common cimport find_root, index_t, key_t
from .flags cimport count_flags, list_flagged, replace_counts
from .links cimport flag_links
from .vectors cimport vectorised

cdef enum:
    # A segment looks for a higher one along this many steps at most, so that a byte can name the direction.
    MOST_STEPS = 127


def find_hills(
    const key_t[::1] keys,
    const uint8_t[::1] valid,
    const int64_t[::1] shape,
    const int64_t[:, ::1] steps,
    bint flat,
    index_t[::1] label,
):
    """Write each pixel's hill to `label`, and return (number of hills, link levels, link ends).

    The arrays hold an image of this `shape`, in C order. `steps` lead to a pixel's earlier neighbours, in
    lexical order. `valid` may be None. Each pixel that is not valid becomes a hill without links.
    """
    cdef Block block = Block(&shape[0], len(shape), len(keys), NULL, &steps[0, 0], len(steps), 0, 0)
    cdef Py_ssize_t step, offset, n_links = 0
    cdef index_t n_hills, n_segments = 0
    cdef uint8_t flags[BLOCK]
    if valid is not None:
        block.valid = &valid[0]
    with nogil:
        while advance(&block):
            flag_starts(&block, &keys[block.start], flat, flags)
            count_flags(flags, block.size, n_segments - 1, &label[block.start])
            n_segments = label[block.start + block.size - 1] + 1
    # `replace_counts` reads a little beyond the last segment.
    cdef index_t[::1] hill = np.arange(<Py_ssize_t>n_segments + 8, dtype=np.int32)
    # Most of this room is never touched. After one allocation that is larger than the later stages' arrays,
    # glibc keeps their memory for the next call, which otherwise spends a third of its time on page faults.
    cdef Py_ssize_t room = block.n_pixels * (6 if flat else 3) // 2 + BLOCK
    memory = np.empty(room * (8 + sizeof(key_t)), np.uint8)
    cdef index_t[:, ::1] ends = memory[:8 * room].view(np.int32).reshape(room, 2)
    cdef key_t[::1] levels = memory[8 * room:].view(f"u{sizeof(key_t)}")
    with nogil:
        while advance(&block):
            hang_segments(&block, &keys[block.start], flat, &label[block.start], &hill[0])
        n_hills = number_hills(&hill[0], n_segments, &ends[0, 0])
        while advance(&block):
            replace_counts(&label[block.start], block.size, &hill[0])
            for step in range(block.n_steps):
                if n_links + block.size > levels.shape[0]:
                    with gil:
                        levels, ends = doubled(levels), doubled(ends)
                offset = flag_links(&block, step, &keys[block.start], &label[block.start], flat, flags)
                n_links += add_links(flags, block.size, offset, &keys[block.start], &label[block.start],
                                     &levels[n_links], &ends[n_links, 0])
    return n_hills, levels.base[:n_links], ends.base[:n_links]


cdef object doubled(array):
    array = np.asarray(array)
    larger = np.empty((2 * len(array), *array.shape[1:]), array.dtype)
    larger[:len(array)] = array
    return larger


cdef vectorised flag_starts(const Block* block, const key_t* f, bint flat, uint8_t* starts) noexcept nogil:
    """Flag the first pixel of each segment. A segment rises strictly, and then never rises again."""
    cdef Pairs row
    cdef Py_ssize_t x, n = block.size
    pair_up(block, block.n_steps - 1, 1, &row)
    starts[0] = 1
    if flat:
        for x in range(1, n):
            starts[x] = (1 ^ row.exists[x]) | (f[x] != f[x - 1])
        return
    if n > 1:
        starts[1] = 1 ^ row.exists[1]
    for x in range(2, n):
        starts[x] = (1 ^ row.exists[x]) | (row.exists[x - 1] & (f[x] > f[x - 1]) & (f[x - 1] <= f[x - 2]))


cdef vectorised hang_segments(
    const Block* block, const key_t* f, bint flat, const index_t* label, index_t* parent
) noexcept nogil:
    """Hang each segment under one that its summit touches, and that is higher, or as high and earlier."""
    cdef Pairs pairs
    # For each pixel: which of the `offsets` leads to such a neighbour, or 0.
    cdef uint8_t lead[BLOCK]
    cdef Py_ssize_t offsets[2 * MOST_STEPS + 2]
    cdef uint8_t peaks[BLOCK]
    cdef uint8_t on_summit[BLOCK]
    cdef uint8_t is_level[BLOCK]
    cdef uint8_t flags[BLOCK]
    cdef uint16_t listed[BLOCK]
    cdef Py_ssize_t i, x, step, offset, n = block.size, n_steps = min(block.n_steps - 1, MOST_STEPS)
    cdef uint8_t code = 1

    pair_up(block, block.n_steps - 1, 1, &pairs)
    is_level[0] = 0
    for x in range(1, n):
        is_level[x] = pairs.exists[x] & (f[x] == f[x - 1])
    if flat:
        memset(lead, 0, n)
        memset(on_summit, 1, n)
    else:
        # The first direction is along the row: a segment may end on a level run, below the next one.
        offsets[code], lead[n - 1] = 1, 0
        for x in range(n - 1):
            lead[x] = pairs.exists[x + 1] & (f[x + 1] > f[x])
        peaks[0] = 1 ^ lead[0]
        for x in range(1, n):
            peaks[x] = ((1 ^ pairs.exists[x]) | lead[x - 1]) & (1 ^ lead[x])
        # Only a summit's first four pixels are tried. Looking further would save few hills.
        memcpy(on_summit, peaks, min(n, 3))
        for x in range(3, n):
            on_summit[x] = peaks[x] | is_level[x] & (
                peaks[x - 1] | is_level[x - 1] & (peaks[x - 2] | is_level[x - 2] & peaks[x - 3])
            )
        for step in range(n_steps):
            pair_up(block, step, -1, &pairs)
            code += 1
            offset = offsets[code] = pairs.offset
            for x in range(pairs.first, pairs.stop):
                lead[x] = max(lead[x], <uint8_t>(code & -(pairs.exists[x] & (f[x + offset] > f[x]))))
    for step in range(n_steps):
        pair_up(block, step, 1, &pairs)
        code += 1
        offset = offsets[code] = pairs.offset
        if flat:
            for x in range(pairs.first, pairs.stop):
                lead[x] = max(lead[x], <uint8_t>(code & -(pairs.exists[x] & (f[x + offset] == f[x]))))
        else:
            for x in range(pairs.first, pairs.stop):
                lead[x] = max(lead[x], <uint8_t>(code & -(pairs.exists[x] & (f[x + offset] >= f[x]))))

    # Of a level run of pixels that lead somewhere, the first is enough.
    flags[0] = on_summit[0] & (lead[0] != 0)
    for x in range(1, n):
        flags[x] = on_summit[x] & (lead[x] != 0) & ((1 ^ is_level[x]) | (lead[x - 1] == 0))
    for i in range(list_flagged(flags, n, listed)):
        x = listed[i]
        parent[label[x]] = parent[label[x + offsets[lead[x]]]]


cdef index_t number_hills(index_t* parent, index_t n_segments, index_t* scratch) noexcept nogil:
    """Replace each segment's parent by the number of its hill. `scratch` has a slot for each segment."""
    cdef Py_ssize_t segment
    cdef index_t n_hills = 0
    # Backward and forward passes shorten most paths to a step, and have no branch to mispredict.
    for segment in range(n_segments - 1, -1, -1):
        parent[segment] = parent[parent[segment]]
    for segment in range(n_segments):
        parent[segment] = parent[parent[segment]]
        scratch[segment] = n_hills
        n_hills += parent[segment] == segment
    # A root keeps its number in `scratch`, and no other slot there is read.
    for segment in range(n_segments - 1, -1, -1):
        scratch[segment] = scratch[find_root(parent, <index_t>segment)]
    memcpy(parent, scratch, n_segments * sizeof(index_t))
    return n_hills


cdef Py_ssize_t add_links(
    const uint8_t* flags, Py_ssize_t n, Py_ssize_t offset, const key_t* f, const index_t* label,
    key_t* levels, index_t* ends,
) noexcept nogil:
    """Write a link from each flagged pixel to the one at `offset`, and return their number."""
    cdef uint16_t listed[BLOCK]
    cdef Py_ssize_t i, x, n_links = list_flagged(flags, n, listed)
    for i in range(n_links):
        x = listed[i]
        ends[2 * i], ends[2 * i + 1], levels[i] = label[x + offset], label[x], min(f[x], f[x + offset])
    return n_links
