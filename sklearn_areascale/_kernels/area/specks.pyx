"""The area opening at up to 4 pixels, from each pixel's surroundings alone, for neighbours along the axes.

At any level, a component has 2 pixels if one of them has a neighbour in it, and 3 if one has two. Since no
three pixels all touch, it has 4 if one has three neighbours, or if two that touch have two each. Those pixels
are its *core*. Invariant: every other pixel of such a component touches the core. Minima and maxima test this
for all levels at once.

Example, at 3 pixels: in 0 5 7 6 0 9 0 only the 7 has two neighbours above 0, and is in the core from level 5
down. It and its neighbours keep that level, which gives 0 5 5 5 0 0 0.
"""

import numpy as np

from libc.string cimport memcpy, memset

from ..common cimport key_t
from ..vectors cimport vectorised


def remove_specks(const key_t[:, :, ::1] keys, int threshold):
    """The opening at a `threshold` from 2 to 4. Axes of length 1 must come first."""
    # The work is on copies with zeros around each row and each plane. An axis of length 1 has the stride 0.
    cdef Py_ssize_t depth = keys.shape[0], height = keys.shape[1], width = keys.shape[2]
    cdef Py_ssize_t row = width + 1 if height > 1 else 0, plane = (height + 1) * row if depth > 1 else 0
    cdef Py_ssize_t z, y, n = max(depth * plane, height * (width + 1)), margin = max(1, row, plane)
    cdef key_t[:, ::1] work = np.empty((4, n + 2 * margin), f"u{sizeof(key_t)}")
    cdef key_t* f = &work[0, margin]
    cdef key_t* two = &work[1, margin]
    cdef key_t* core = &work[2, margin]
    cdef key_t* three = &work[3, margin]
    with nogil:
        for z in range(4):
            memset(&work[z, 0], 0, margin * sizeof(key_t))
            memset(&work[z, margin + n], 0, margin * sizeof(key_t))
        for z in range(depth):
            for y in range(height):
                memcpy(f + z * plane + y * row, &keys[z, y, 0], width * sizeof(key_t))
                f[z * plane + y * row + width] = 0
            memset(f + z * plane + height * row, 0, row * sizeof(key_t))
        if threshold == 2:
            memset(core, 0, n * sizeof(key_t))
            spread(f, f, core, row, plane, n, two)
        elif threshold == 3:
            rank_neighbours(f, row, plane, n, False, core)
            spread(core, f, core, row, plane, n, two)
        else:
            rank_neighbours(f, row, plane, n, False, two)
            rank_neighbours(f, row, plane, n, True, three)
            spread(two, two, three, row, plane, n, core)
            spread(core, f, core, row, plane, n, two)
    return work.base[1, margin:margin + n].reshape(depth, -1, width + 1)[:, :height, :width]


cdef vectorised rank_neighbours(
    const key_t* f, Py_ssize_t row, Py_ssize_t plane, Py_ssize_t n, bint of_three, key_t* out
) noexcept nogil:
    """Write the highest level at which each pixel's component holds two of its neighbours, or three."""
    # Masks and separate loops take the place of tests, which would keep the loops from being vectorised.
    cdef key_t has_rows = -<key_t>(row > 0), of_two = -<key_t>(not of_three)
    cdef key_t high, low, first, second, third
    cdef Py_ssize_t x
    if not plane:
        for x in range(n):
            high = min(max(f[x - 1], f[x + 1]), <key_t>(max(f[x - row], f[x + row]) & has_rows))
            low = max(min(f[x - 1], f[x + 1]), <key_t>(min(f[x - row], f[x + row]) & has_rows))
            out[x] = min(f[x], max(min(high, low), <key_t>(max(high, low) & of_two)))
        return
    for x in range(n):
        first, second = max(f[x - 1], f[x + 1]), min(f[x - 1], f[x + 1])
        high, low = max(f[x - row], f[x + row]), min(f[x - row], f[x + row])
        third = max(min(second, high), min(first, low))
        first, second = max(first, high), max(min(first, high), max(second, low))
        high, low = max(f[x - plane], f[x + plane]), min(f[x - plane], f[x + plane])
        third = max(third, max(min(second, high), min(first, low)))
        second = max(min(first, high), max(second, low)) & of_two
        out[x] = min(f[x], max(second, third))


cdef vectorised spread(
    const key_t* source, const key_t* limit, const key_t* floor, Py_ssize_t row, Py_ssize_t plane,
    Py_ssize_t n, key_t* out,
) noexcept nogil:
    """Write each pixel's highest neighbour in `source`, but not above its `limit` or below its `floor`."""
    cdef Py_ssize_t x
    cdef key_t highest
    row = max(row, 1)
    if not plane:
        for x in range(n):
            highest = max(max(source[x - 1], source[x + 1]), max(source[x - row], source[x + row]))
            out[x] = max(floor[x], min(limit[x], highest))
        return
    for x in range(n):
        highest = max(max(source[x - 1], source[x + 1]), max(source[x - row], source[x + row]))
        highest = max(highest, max(source[x - plane], source[x + plane]))
        out[x] = max(floor[x], min(limit[x], highest))
