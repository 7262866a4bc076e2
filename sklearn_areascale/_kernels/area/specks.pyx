"""The area opening at up to 4 pixels, from each pixel's surroundings alone, for neighbours along the axes.

At any level, a component has 2 pixels if one of them has a neighbour in it, and 3 if one has two. Since no
three pixels all touch, it has 4 if one has three neighbours, or if two that touch have two each. Those pixels
are its *core*. Invariant: every other pixel of such a component touches the core. Minima and maxima test this
for all levels at once.

Example, at 3 pixels: in 0 5 7 6 0 9 0 only the 7 has two neighbours above 0, and is in the core from level 5
down. It and its neighbours keep that level, which gives 0 5 5 5 0 0 0.
"""

import numpy as np

from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from ..common cimport key_t
from ..vectors cimport vectorised

cdef enum:
    BATCH = 1024


def remove_specks(const key_t[::1] keys, const int64_t[::1] strides, Py_ssize_t margin, int threshold):
    """The opening at a `threshold` from 2 to 4, of keys on a grid that is padded with zeros.

    `strides` lead to the next pixel along each axis. The result's margins are zero.
    """
    cdef Py_ssize_t n = keys.shape[0] - 2 * margin
    cdef key_t[:, ::1] planes = np.empty((2, keys.shape[0]), f"u{sizeof(key_t)}")
    cdef const key_t* f = &keys[margin]
    cdef key_t* two = &planes[0, margin]
    cdef key_t* three = &planes[1, margin]
    planes[:, :margin] = 0
    planes[:, margin + n:] = 0
    with nogil:
        if threshold == 2:
            memset(two, 0, n * sizeof(key_t))
            spread(f, f, strides, n, two)
        else:
            rank_neighbours(f, strides, n, two, three)
            if threshold == 3:
                memcpy(three, two, n * sizeof(key_t))
            else:
                spread(two, two, strides, n, three)
                memcpy(two, three, n * sizeof(key_t))
            spread(three, f, strides, n, two)
    return planes.base[0]


cdef vectorised rank_neighbours(
    const key_t* f, const int64_t[::1] strides, Py_ssize_t n, key_t* two, key_t* three
) noexcept nogil:
    """Write the highest level at which each pixel's component holds two of its neighbours, and three."""
    cdef key_t one[BATCH]
    cdef key_t high, low, first, second
    cdef Py_ssize_t axis, stride, x, size
    while n > 0:
        size, stride = min(n, BATCH), strides[0]
        for x in range(size):
            one[x] = min(f[x], max(f[x - stride], f[x + stride]))
            two[x] = min(f[x], min(f[x - stride], f[x + stride]))
        memset(three, 0, size * sizeof(key_t))
        for axis in range(1, strides.shape[0]):
            stride = strides[axis]
            for x in range(size):
                high = min(f[x], max(f[x - stride], f[x + stride]))
                low = min(f[x], min(f[x - stride], f[x + stride]))
                first, second = one[x], two[x]
                one[x] = max(first, high)
                two[x] = max(min(first, high), max(second, low))
                three[x] = max(three[x], max(min(second, high), min(first, low)))
        f, two, three, n = f + size, two + size, three + size, n - size


cdef vectorised spread(
    const key_t* source, const key_t* limit, const int64_t[::1] strides, Py_ssize_t n, key_t* out
) noexcept nogil:
    """Raise each pixel of `out` to its highest neighbour in `source`, but not above its `limit`."""
    cdef Py_ssize_t axis, stride, x
    for axis in range(strides.shape[0]):
        stride = strides[axis]
        for x in range(n):
            out[x] = max(out[x], min(limit[x], max(source[x - stride], source[x + stride])))
