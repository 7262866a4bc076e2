"""Which pairs of neighbouring pixels need a link: those of different hills that no other path joins as high.

Invariant: a pair is dropped only if it is the weakest of some cycle, so no component changes at any level.
A pair's strength is its lower pixel. Among equals, a diagonal pair is the weakest, and then the later one,
where a pair across rows counts as coming just after the next pixel of its later row.

    5 7      The pairs across the rows have the levels 3 and 6. The path 5 7 6 3 is as high as the
    3 6      first, which is dropped.

Between flat zones, a pair is dropped only if an earlier one joins the same two zones.
"""

from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memset

from .blocks cimport BLOCK, Block, Pairs, pair_up, shift_of
from .common cimport index_t, key_t
from .flags cimport list_flagged
from .vectors cimport vectorised


cdef inline Py_ssize_t flag_links(
    const Block* block, Py_ssize_t step, const key_t* f, const index_t* label, bint flat, uint8_t* flags
) noexcept nogil:
    """Flag the pixels of a block that need a link along this step, and return the step's offset."""
    cdef Pairs pairs, others
    cdef Py_ssize_t across, shift = shift_of(block, step), along = block.n_steps - 1
    pair_up(block, step, 1, &pairs)
    flag_borders(&pairs, label, block.size, flags)
    if step == along:
        across = along - 1
        while across >= 0 and shift_of(block, across) != 0:
            across -= 1
        if across >= 0:
            pair_up(block, across, 1, &others)
            drop_along(&others, &pairs, f, flat, flags)
        if across >= 0 and not flat:
            pair_up(block, across, -1, &others)
            drop_along(&others, &pairs, f, flat, flags)
    elif shift == 0 or flat:
        pair_up(block, along, 1, &others)
        drop_across(&pairs, &others, f, flat, flags)
    else:
        drop_diagonal(block, &pairs, shift, f, flags)
    return pairs.offset


cdef inline vectorised flag_borders(
    const Pairs* pairs, const index_t* label, Py_ssize_t n, uint8_t* flags
) noexcept nogil:
    cdef Py_ssize_t x, offset = pairs.offset
    memset(flags, 0, min(pairs.first, n))
    for x in range(pairs.first, n):
        flags[x] = pairs.exists[x] & (label[x] != label[x + offset])


cdef inline Py_ssize_t list_tests(
    const uint8_t* flags, Py_ssize_t n, size_t key_size, uint16_t* listed
) noexcept nogil:
    """How many of `n` pairs to test. Vectors hold few 64-bit keys, so then only the flagged are `listed`."""
    return list_flagged(flags, n, listed) if key_size == 8 else n


cdef inline vectorised drop_along(
    const Pairs* across, const Pairs* row, const key_t* f, bint flat, uint8_t* flags
) noexcept nogil:
    """Drop the pairs (f[x - 1], f[x]) that a path through another row joins."""
    cdef Py_ssize_t i, x, to = across.offset, first = across.first + 2
    cdef const uint8_t* ok = &across.exists[0]
    cdef uint16_t listed[BLOCK]
    cdef key_t level, earlier
    if flat:
        for x in range(across.first + 1, across.stop):
            flags[x] &= 1 ^ (ok[x - 1] & ok[x] & (f[x + to - 1] == f[x - 1]) & (f[x + to] == f[x]))
    elif first < across.stop:
        for i in range(list_tests(flags + first, across.stop - first, sizeof(key_t), listed)):
            x = first + (listed[i] if sizeof(key_t) == 8 else i)
            level, earlier = f[x - 1], min(f[x - 2], min(f[x + to - 2], f[x + to - 1]))
            flags[x] &= 1 ^ (row.exists[x - 1] & ok[x - 2] & ok[x - 1] & ok[x]
                             & (min(f[x], f[x + to]) > level)
                             & (earlier >= level if to < 0 else earlier > level))


cdef inline vectorised drop_across(
    const Pairs* across, const Pairs* row, const key_t* f, bint flat, uint8_t* flags
) noexcept nogil:
    """Drop the pairs across two rows that are beside a stronger pair."""
    cdef Py_ssize_t i, x, to = across.offset, first = across.first + 1
    cdef const uint8_t* ok = &across.exists[0]
    cdef uint16_t listed[BLOCK]
    cdef key_t level
    if flat:
        for x in range(first, across.stop):
            flags[x] &= 1 ^ (row.exists[x] & ok[x - 1] & (f[x] == f[x - 1]) & (f[x + to] == f[x + to - 1]))
    elif first < across.stop:
        for i in range(list_tests(flags + first, across.stop - 1 - first, sizeof(key_t), listed)):
            x = first + (listed[i] if sizeof(key_t) == 8 else i)
            level = min(f[x], f[x + to])
            flags[x] &= 1 ^ ((row.exists[x] & ok[x - 1] & (min(f[x - 1], f[x + to - 1]) >= level))
                             | (row.exists[x + 1] & ok[x + 1] & (min(f[x + 1], f[x + to + 1]) > level)))


cdef inline vectorised drop_diagonal(
    const Block* block, const Pairs* pairs, Py_ssize_t shift, const key_t* f, uint8_t* flags
) noexcept nogil:
    """Drop the diagonal pairs that a path round either corner joins."""
    cdef Py_ssize_t x, to = pairs.offset, first = pairs.first + 1, stop = pairs.stop - 1
    cdef const uint8_t* ok
    cdef key_t level
    if block.valid == NULL:
        for x in range(first, stop):
            flags[x] &= max(f[x + shift], f[x + to - shift]) < min(f[x], f[x + to])
        return
    ok = block.valid + block.start
    for x in range(first, stop):
        level = min(f[x], f[x + to])
        flags[x] &= 1 ^ ((ok[x + shift] & (f[x + shift] >= level))
                         | (ok[x + to - shift] & (f[x + to - shift] >= level)))
