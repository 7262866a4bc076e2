"""A flat, padded 8-bit image, and what both ways of finding its slices need to know of each pixel."""

from libc.stdint cimport int16_t, int64_t, uint8_t
from libc.string cimport memset

from ..common cimport check_interrupt
from ..vectors cimport vectorised

cdef enum:
    N_LEVELS = 256
    PIXELS_BETWEEN_INTERRUPTS = 1 << 20
    # The bytes of `work` for each cell. There are 8 more at its end.
    WORK_PER_CELL = 13

cdef struct Relief:
    # The padding is not valid, and neither are masked pixels.
    Py_ssize_t n_cells
    const uint8_t* levels
    const uint8_t* valid
    Py_ssize_t n_valid
    Py_ssize_t ndim
    const int64_t* strides
    # Two steps for each axis longer than 1: to the next pixel, and to the one after, or 0 if it is too far.
    Py_ssize_t n_moving
    const int64_t* shifts
    # The step to each neighbour.
    Py_ssize_t n_neighbours
    const int64_t* neighbours
    # Top hats stand on the first floor, and bottom hats hang from the second. Heights count from `mean`, in
    # units of `deviation`.
    int floors[2]
    double mean
    double deviation
    # The bins (see slices.pxd) of the top and then of the bottom hats.
    double* bins
    # Room for a batch of slices, for a component's sums at each level, and for anything else.
    double* batch
    double* sums
    void* work

# A pixel's share of the perimeter of any component that holds it, and of the drop across that.
cdef struct Outline:
    int16_t perimeter
    int16_t drop


cdef inline int find_outlines(const Relief* relief, Outline* outline) except -1 nogil:
    cdef Py_ssize_t axis
    memset(outline, 0, relief.n_cells * sizeof(Outline))
    for axis in range(relief.n_moving):
        share_outlines(relief.levels, relief.valid, relief.shifts[2 * axis], relief.n_cells, outline)
        check_if_large(relief)
    return 0


cdef inline int check_if_large(const Relief* relief) except -1 nogil:
    # A check takes the GIL.
    return check_interrupt() if relief.n_cells > PIXELS_BETWEEN_INTERRUPTS else 0


cdef inline vectorised share_outlines(
    const uint8_t* level, const uint8_t* valid, Py_ssize_t stride, Py_ssize_t n, Outline* outline
) noexcept nogil:
    """Add each pixel's drops to its two neighbours along one axis, and their signs, to its outline.

    Inside a component these cancel, which leaves the drop across its outline and the outline's length: both
    negative for a bottom hat. What is added at pixels that are not valid has no meaning.
    """
    cdef Py_ssize_t i
    cdef int16_t ahead, back
    for i in range(stride, n - stride):
        ahead = (level[i] - level[i + stride]) * valid[i + stride]
        back = (level[i] - level[i - stride]) * valid[i - stride]
        outline[i].drop += ahead + back
        outline[i].perimeter += sign(ahead) + sign(back)


cdef inline int16_t sign(int16_t value) noexcept nogil:
    return (value > 0) - (value < 0)


cdef inline vectorised rise_from(
    uint8_t floor, bint downwards, const uint8_t* level, const uint8_t* valid, Py_ssize_t n, uint8_t* height
) noexcept nogil:
    """How far each valid pixel is beyond `floor`; zero for all others."""
    cdef uint8_t flip = 255 * downwards, value
    cdef Py_ssize_t i
    floor ^= flip
    for i in range(n):
        value = level[i] ^ flip
        height[i] = (max(value, floor) - floor) & -valid[i]


cdef inline void count_levels(const uint8_t* level, Py_ssize_t n, Py_ssize_t* count) noexcept nogil:
    """The histogram. Neighbours are often equal, so they take turns in four tables and do not wait."""
    cdef Py_ssize_t[4][N_LEVELS] tables
    cdef Py_ssize_t i, k
    for k in range(4):
        for i in range(N_LEVELS):
            tables[k][i] = 0
    for i in range(n // 4):
        for k in range(4):
            tables[k][level[4 * i + k]] += 1
    for i in range(n - n % 4, n):
        tables[0][level[i]] += 1
    for i in range(N_LEVELS):
        count[i] = tables[0][i] + tables[1][i] + tables[2][i] + tables[3][i]
