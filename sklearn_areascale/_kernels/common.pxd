"""Types and small steps that the kernels share."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

# A pixel, hill or node.
ctypedef int32_t index_t
# Areas are added across tiles, so they may exceed any one tile's index range.
ctypedef int64_t area_t

# A grey level, mapped to an unsigned integer of the same order.
ctypedef fused key_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef extern from *:
    """
    #if defined(__GNUC__)
    #define areascale_prefetch(base, bytes) __builtin_prefetch((const void*)((uintptr_t)(base) + (bytes)))
    #else
    #define areascale_prefetch(base, bytes) ((void)0)
    #endif
    """
    # Start loading the memory that many bytes after `base`, which need not exist.
    void prefetch "areascale_prefetch"(const void* base, Py_ssize_t n_bytes) noexcept nogil


cdef inline index_t find_root(index_t* parent, index_t start) noexcept nogil:
    # Two steps are always taken: most paths are no longer, which keeps the loop's test predictable.
    cdef index_t root = parent[parent[start]]
    while parent[root] != root:
        parent[root] = parent[parent[root]]
        root = parent[root]
    parent[start] = root
    return root


cdef inline index_t choose(bint condition, index_t if_true, index_t if_false) noexcept nogil:
    # For conditions that depend on grey levels, where a branch would be mispredicted half of the time.
    return if_false ^ ((if_true ^ if_false) & -<index_t>condition)


cdef inline int check_interrupt() except -1 nogil:
    # Raises KeyboardInterrupt after Ctrl-C. It takes the GIL, so call it about once in a million steps.
    with gil:
        return PyErr_CheckSignals()
