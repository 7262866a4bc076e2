"""Runs of consecutive pixels, short enough for a few bytes about each to stay in the first cache.

A *block* may begin and end anywhere in a row, so loops over it are long whatever the image's shape. They test
no coordinates: a flag for each pixel says whether it has a neighbour in some direction. In an image of 2 x 3
pixels, the flags for the step to the left are 0 1 1 0 1 1.
"""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memset

from .common cimport check_interrupt
from .vectors cimport vectorised

cdef enum:
    BLOCK = 2048
    PIXELS_BETWEEN_INTERRUPTS = 1048576


cdef struct Block:
    # The image's shape, and whether each pixel is valid, or NULL if all are.
    const int64_t* shape
    Py_ssize_t ndim
    Py_ssize_t n_pixels
    const uint8_t* valid
    # Rows of `ndim` moves, each to an earlier neighbour. The last is the step along the row.
    const int64_t* steps
    Py_ssize_t n_steps
    Py_ssize_t start
    Py_ssize_t size


# The pixels of a block, each with its neighbour in one direction.
cdef struct Pairs:
    Py_ssize_t offset
    # From `first` until `stop`, the offset leads to some pixel of the image, which may be read.
    Py_ssize_t first
    Py_ssize_t stop
    # Whether that is a neighbour, and both are valid.
    uint8_t exists[BLOCK]


cdef inline bint advance(Block* block) except -1 nogil:
    """Go to the next block. After the last, return False and stand before the first again."""
    block.start += block.size
    block.size = min(BLOCK, block.n_pixels - block.start)
    if block.size == 0:
        block.start = 0
    elif (block.start + BLOCK) % PIXELS_BETWEEN_INTERRUPTS == 0:
        check_interrupt()
    return block.size > 0


cdef inline int64_t shift_of(const Block* block, Py_ssize_t step) noexcept nogil:
    """How far a step moves along the row."""
    return block.steps[(step + 1) * block.ndim - 1]


cdef inline void pair_up(const Block* block, Py_ssize_t step, int sign, Pairs* pairs) noexcept nogil:
    """Find the pairs for one of the steps, or with a `sign` of -1 for its opposite."""
    cdef Py_ssize_t axis, move, period, edge, at, first, stop, stride = 1
    pairs.offset = 0
    memset(pairs.exists, 1, block.size)
    for axis in range(block.ndim - 1, -1, -1):
        move, period = sign * block.steps[step * block.ndim + axis], stride * block.shape[axis]
        pairs.offset += move * stride
        edge = (period - stride if move > 0 else 0) - block.start % period
        while move and edge < block.size:
            first, stop = max(edge, 0), min(edge + stride, block.size)
            if stop - first == 1:
                pairs.exists[first] = 0
            elif stop > first:
                memset(pairs.exists + first, 0, stop - first)
            edge += period
        stride = period
    at = block.start + pairs.offset
    pairs.first, pairs.stop = max(-at, 0), min(block.n_pixels - at, block.size)
    if block.valid != NULL:
        drop_masked(block.valid + block.start, pairs.offset, pairs.first, pairs.stop, pairs.exists)


cdef inline vectorised drop_masked(
    const uint8_t* valid, Py_ssize_t offset, Py_ssize_t first, Py_ssize_t stop, uint8_t* exists
) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(first, stop):
        exists[x] &= valid[x] & valid[x + offset]
